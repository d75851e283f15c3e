#include "site/background.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/ioprio.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/progress.h"
#include "site/load.h"

#define GRACE_SECONDS 5.0

enum { LOWEST_NICE = 19, TICK_MICROSECONDS = 20000, LAST_WORDS = 400 };

#define ERROR_MARK "heddle: error: "

struct Background {
    GPid process;
    char *directory;
};

// Runs between fork and exec.
static void give_way(void *parent)
{
    setsid();
    setpriority(PRIO_PROCESS, 0, LOWEST_NICE);
    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, IOPRIO_PRIO_VALUE(IOPRIO_CLASS_IDLE, 0));
    // Where the kernel groups by session, a new session would otherwise get as much CPU as any other: see sched(7).
    int group = open("/proc/self/autogroup", O_WRONLY | O_CLOEXEC);
    G_GNUC_UNUSED ssize_t written = write(group, "19", 2);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != GPOINTER_TO_INT(parent))
        raise(SIGKILL);
}

static int open_stream(const char *directory, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    int stream = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (stream < 0)
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot write %s: %s", path, g_strerror(errno));
    return stream;
}

Background *background_start(const char *const *argv, char **environment, const char *directory, GError **error)
{
    int out = open_stream(directory, "out", error), err = out < 0 ? -1 : open_stream(directory, "err", error);
    Background background;
    bool started =
        err >= 0 && g_spawn_async_with_fds(directory, (char **)argv, environment, G_SPAWN_DO_NOT_REAP_CHILD, give_way,
                                           GINT_TO_POINTER(getpid()), &background.process, -1, out, err, error);
    if (out >= 0)
        close(out);
    if (err >= 0)
        close(err);
    background.directory = started ? g_strdup(directory) : NULL;
    return started ? g_memdup2(&background, sizeof background) : NULL;
}

GPid background_session(const Background *background)
{
    return background->process;
}

// Leaves it unreaped, so that no other session can take its number.
static bool has_ended(const Background *background, siginfo_t *end)
{
    *end = (siginfo_t){0};
    return waitid(P_PID, (id_t)background->process, end, WEXITED | WNOHANG | WNOWAIT) != 0 || end->si_pid != 0;
}

bool background_is_running(const Background *background)
{
    siginfo_t end;
    return !has_ended(background, &end);
}

char *background_output(const Background *background, GError **error)
{
    siginfo_t end;
    bool exited = has_ended(background, &end) && end.si_code == CLD_EXITED, succeeded = exited && end.si_status == 0;
    g_autofree char *path = g_build_filename(background->directory, succeeded ? "out" : "err", NULL), *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error) || succeeded)
        return g_steal_pointer(&text);
    const char *message = g_strrstr(g_strstrip(text), ERROR_MARK);
    if (!exited)
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "it was killed by signal %d", end.si_status);
    else
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "it exited with status %d: %s", end.si_status,
                    message ? message + strlen(ERROR_MARK) : text + strlen(text) - strnlen(text, LAST_WORDS));
    return NULL;
}

void background_free(Background *background)
{
    if (!background)
        return;
    kill(background->process, SIGTERM);
    for (double limit = progress_now() + GRACE_SECONDS; background_is_running(background) && progress_now() < limit;)
        g_usleep(TICK_MICROSECONDS);
    g_autoptr(GArray) members = load_session("/proc", background->process);
    for (guint i = 0; i < members->len; i++)
        kill(g_array_index(members, GPid, i), SIGKILL);
    waitpid(background->process, NULL, 0);
    g_free(background->directory);
    g_free(background);
}
