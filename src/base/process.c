#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cpus.h"
#include "base/each.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "base/strings.h"

enum { STREAMS = 2, SHOWN_LINES = 40, SHOWN_BYTES = 8000, TICK_NANOSECONDS = 50 * 1000 * 1000 };

// A slot for one running process. It is free while `pid` is 0.
typedef struct {
    const Process *process;
    ProcessResult *result;
    pid_t pid;
    int pipes[STREAMS]; // -1 once closed
    double start;
} Job;

void process_result_free(ProcessResult *result)
{
    if (!result)
        return;
    g_string_free(result->out, TRUE);
    g_string_free(result->err, TRUE);
    g_free(result);
}

bool process_succeeded(const ProcessResult *result)
{
    return result->end == PROCESS_EXITED && result->status == 0;
}

char *process_describe_end(const ProcessResult *result)
{
    switch (result->end) {
    case PROCESS_EXITED: return g_strdup_printf("exited with status %d", result->status);
    case PROCESS_SIGNALLED:
        return g_strdup_printf("was killed by signal %d (%s)", result->status, g_strsignal(result->status));
    case PROCESS_TIMED_OUT: return g_strdup_printf("timed out after %.1f s", result->wall_seconds);
    case PROCESS_FLOODED: return g_strdup_printf("printed more than %zu bytes", result->out->len + result->err->len);
    }
    g_assert_not_reached();
}

static GStrv environment_with(const char *const *changes)
{
    GStrv environment = g_get_environ();
    for (; changes && *changes; changes++) {
        g_auto(GStrv) parts = g_strsplit(*changes, "=", 2);
        environment = parts[1] ? g_environ_setenv(environment, parts[0], parts[1], TRUE)
                               : g_environ_unsetenv(environment, parts[0]);
    }
    return environment;
}

// Returns 0 or an errno value.
static int spawn(const Process *process, int out, int err, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (process->directory)
        posix_spawn_file_actions_addchdir_np(&actions, process->directory);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, process->input ? process->input : "/dev/null", O_RDONLY,
                                     0);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);

    g_auto(GStrv) environment = environment_with(process->environment);
    if (process->directory && g_path_is_absolute(process->directory))
        environment = g_environ_setenv(environment, "PWD", process->directory, TRUE);
    int failure = posix_spawnp(pid, process->argv[0], &actions, &attributes, (char *const *)process->argv, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static void close_pipe(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

static void explain_failure_to_start(const Process *process, int failure, GError **error)
{
    const char *name = process->argv[0];
    g_autofree char *found = g_find_program_in_path(name);
    if (!found && !strchr(name, '/'))
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "cannot find the program '%s': install it, or add it to PATH", name);
    else
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot run '%s': %s", name, g_strerror(failure));
}

static bool job_start(Job *job, const Process *process, ProcessResult *result, GError **error)
{
    int out[2] = {-1, -1}, err[2] = {-1, -1};
    pid_t pid = 0;
    double start = progress_now();
    int failure = pipe2(out, O_CLOEXEC) || pipe2(err, O_CLOEXEC) ? errno : spawn(process, out[1], err[1], &pid);
    close_pipe(&out[1]);
    close_pipe(&err[1]);
    if (failure) {
        close_pipe(&out[0]);
        close_pipe(&err[0]);
        explain_failure_to_start(process, failure, error);
        return false;
    }
    if (process->file_limit)
        prlimit(pid, RLIMIT_FSIZE, &(struct rlimit){process->file_limit, process->file_limit}, NULL);
    fcntl(out[0], F_SETFL, O_NONBLOCK);
    fcntl(err[0], F_SETFL, O_NONBLOCK);
    *job = (Job){.process = process, .result = result, .pid = pid, .pipes = {out[0], err[0]}, .start = start};
    return true;
}

static bool job_flooded(const Job *job)
{
    size_t limit = job->process->output_limit ? job->process->output_limit : PROCESS_OUTPUT_LIMIT;
    return job->result->out->len + job->result->err->len > limit;
}

// Reads once from each stream. Returns whether there was anything.
static bool job_read(Job *job)
{
    GString *texts[STREAMS] = {job->result->out, job->result->err};
    bool any = false;
    for (int stream = 0; stream < STREAMS; stream++) {
        if (job->pipes[stream] < 0)
            continue;
        char buffer[1 << 16];
        ssize_t count = read(job->pipes[stream], buffer, sizeof buffer);
        if (count > 0) {
            g_string_append_len(texts[stream], buffer, count);
            any = true;
        } else if (count == 0) {
            close_pipe(&job->pipes[stream]);
        }
    }
    return any;
}

// Leaves the process unreaped, so that its number cannot be reused before its group is killed.
static bool job_exited(const Job *job)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)job->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / G_USEC_PER_SEC;
}

static void job_finish(Job *job, bool timed_out)
{
    ProcessResult *result = job->result;
    result->wall_seconds = progress_now() - job->start;
    kill(-job->pid, SIGKILL);
    kill(job->pid, SIGKILL); // it may have left its group
    int status = 0;
    struct rusage usage = {0};
    while (wait4(job->pid, &status, 0, &usage) < 0 && errno == EINTR)
        continue;
    while (!job_flooded(job) && job_read(job))
        continue;

    result->end = job_flooded(job)    ? PROCESS_FLOODED
                  : timed_out         ? PROCESS_TIMED_OUT
                  : WIFEXITED(status) ? PROCESS_EXITED
                                      : PROCESS_SIGNALLED;
    result->status = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    result->cpu_seconds = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
    result->peak_bytes = (size_t)usage.ru_maxrss * 1024;
    for (int stream = 0; stream < STREAMS; stream++)
        close_pipe(&job->pipes[stream]);
    job->pid = 0;
}

// Returns whether the job has ended.
static bool job_advance(Job *job)
{
    job_read(job);
    bool exited = job_exited(job);
    bool late = job->process->timeout > 0 && progress_now() - job->start > job->process->timeout;
    if (exited || late || job_flooded(job))
        job_finish(job, late && !exited);
    return job->pid == 0;
}

// Sleeps until there is output, a child ends, a signal comes or a tick passes.
static void wait_for_news(const Job *jobs, size_t slots, const sigset_t *mask)
{
    g_autofree struct pollfd *watched = g_new(struct pollfd, slots * STREAMS);
    nfds_t count = 0;
    for (size_t slot = 0; slot < slots; slot++)
        for (int stream = 0; jobs[slot].pid && stream < STREAMS; stream++)
            watched[count++] = (struct pollfd){.fd = jobs[slot].pipes[stream], .events = POLLIN};
    ppoll(watched, count, &(struct timespec){.tv_nsec = TICK_NANOSECONDS}, mask);
}

static bool run_jobs(const Process *processes, GPtrArray *results, const sigset_t *mask, GError **error)
{
    size_t slots = results->len == 1 ? 1 : (size_t)cpus_available();
    g_autofree Job *jobs = g_new0(Job, slots);
    size_t started = 0, ended = 0;
    bool ok = true;
    while (ok && ended < results->len) {
        ok = interrupt_check(error);
        for (size_t slot = 0; ok && slot < slots && started < results->len; slot++) {
            if (!jobs[slot].pid) {
                ok = job_start(&jobs[slot], &processes[started], results->pdata[started], error);
                started++;
            }
        }
        if (ok)
            wait_for_news(jobs, slots, mask);
        for (size_t slot = 0; slot < slots; slot++)
            ended += jobs[slot].pid && job_advance(&jobs[slot]);
    }
    for (size_t slot = 0; slot < slots; slot++)
        if (jobs[slot].pid)
            job_finish(&jobs[slot], false);
    return ok;
}

static bool is_own_child(const char *number)
{
    g_autofree char *path = g_build_filename("/proc", number, "status", NULL);
    g_autofree char *parent_line = g_strdup_printf("\nPPid:\t%d\n", getpid());
    g_autofree char *status = NULL;
    return g_file_get_contents(path, &status, NULL, NULL) && strstr(status, parent_line);
}

// The process numbers of heddle's children, as text.
static GPtrArray *list_children(void)
{
    GPtrArray *children = strings_new();
    siginfo_t info;
    bool has_children = waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
    g_autoptr(GDir) processes = has_children ? g_dir_open("/proc", 0, NULL) : NULL;
    for (const char *name; processes && (name = g_dir_read_name(processes));)
        if (g_ascii_isdigit(name[0]) && is_own_child(name))
            strings_add(children, name);
    return children;
}

// A descendant that left its process group, as Ninja's do, becomes heddle's child once its parent is dead.
// Children that heddle had before, such as a shell's process substitution, are not its to end.
static void end_orphans(const GPtrArray *earlier_children)
{
    for (bool any = true; any;) {
        any = false;
        g_autoptr(GPtrArray) children = list_children();
        EACH (const char, child, children) {
            pid_t pid = (pid_t)g_ascii_strtoll(child, NULL, 10);
            if (!strings_contain(earlier_children, child) && kill(pid, SIGKILL) == 0)
                any |= waitpid(pid, NULL, 0) == pid;
        }
    }
}

static void wake_up(int number G_GNUC_UNUSED)
{
}

GPtrArray *process_run_all(const Process *processes, size_t count, GError **error)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func((GDestroyNotify)process_result_free);
    for (size_t i = 0; i < count; i++) {
        ProcessResult *result = g_new0(ProcessResult, 1);
        result->out = g_string_new(NULL);
        result->err = g_string_new(NULL);
        g_ptr_array_add(results, result);
    }

    // SIGCHLD is let through only inside ppoll, so that an exit is never missed and is timed exactly.
    sigset_t child_signal, before;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = wake_up, .sa_flags = SA_RESTART}, NULL);
    pthread_sigmask(SIG_BLOCK, &child_signal, &before);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    g_autoptr(GPtrArray) earlier_children = list_children();

    bool ok = run_jobs(processes, results, &before, error);

    end_orphans(earlier_children);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return ok ? g_steal_pointer(&results) : NULL;
}

ProcessResult *process_run(const Process *process, GError **error)
{
    g_autoptr(GPtrArray) results = process_run_all(process, 1, error);
    return results ? g_ptr_array_steal_index(results, 0) : NULL;
}

// A compiler's first error is the cause, and a build's last lines say where it stopped. So a long text is shown
// from just before its first error, or else from near its end.
static char *excerpt(const GString *text)
{
    g_autofree char *valid = g_utf8_make_valid(text->str, (gssize)text->len);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(valid), "\n", -1);
    guint count = g_strv_length(lines);
    guint first = count > SHOWN_LINES ? count - SHOWN_LINES : 0;
    for (guint i = 0; i < first; i++)
        if (strstr(lines[i], "error:"))
            first = i > 2 ? i - 2 : 0;

    GString *shown = g_string_new(NULL);
    for (guint i = first; i < MIN(count, first + SHOWN_LINES) && shown->len < SHOWN_BYTES; i++) {
        g_autofree char *line = g_utf8_substring(lines[i], 0, MIN(g_utf8_strlen(lines[i], -1), SHOWN_BYTES / 10));
        g_string_append_printf(shown, "\n%s", line);
    }
    return g_string_free(shown, FALSE);
}

bool process_check(const ProcessResult *result, const char *what, GError **error)
{
    if (process_succeeded(result))
        return true;
    // Ninja passes the compiler's messages on to standard output.
    bool cause_in_output = strstr(result->out->str, "error:") && !strstr(result->err->str, "error:");
    g_autofree char *printed = excerpt(cause_in_output || result->err->len == 0 ? result->out : result->err);
    g_autofree char *end = process_describe_end(result);
    if (*printed && result->end == PROCESS_EXITED)
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "%s failed:%s", what, printed);
    else
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "%s failed: it %s%s", what, end, printed);
    return false;
}

ProcessResult *process_run_checked(const Process *process, const char *what, GError **error)
{
    g_autoptr(ProcessResult) result = process_run(process, error);
    return result && process_check(result, what, error) ? g_steal_pointer(&result) : NULL;
}
