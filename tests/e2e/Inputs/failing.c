// Preloaded into heddle, it makes each spawn and each write fail in turn, all in one run. At every such call the process
// forks. The child meets the failure and runs to its end; the parent has `sh $JUDGE` look at what it left and put the
// files back, and then goes on as if no time had passed.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static const char *judge, *log_path;
static bool exploring = true;
static time_t paused;

__attribute__((constructor)) static void start(void)
{
    judge = getenv("JUDGE");
    log_path = getenv("CHILD_LOG");
    unsetenv("LD_PRELOAD");
}

static int await(pid_t pid)
{
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void consult(const char *step, int status, const char *call, const char *path)
{
    char number[16];
    snprintf(number, sizeof number, "%d", status);
    const char *argv[] = {"sh", judge, step, number, call, path, NULL};
    pid_t pid;
    if (REAL(posix_spawnp)(&pid, "sh", NULL, NULL, (char *const *)argv, environ) != 0 || await(pid) != 0)
        abort();
}

static bool is_new_stack(void)
{
    enum { MOST_FRAMES = 64, MOST_STACKS = 4096 };
    static size_t seen[MOST_STACKS], count;
    void *frames[MOST_FRAMES];
    size_t hash = 0;
    for (int depth = backtrace(frames, MOST_FRAMES); depth-- > 0;)
        hash = hash * 1000003 + (size_t)frames[depth];
    for (size_t i = 0; i < count; i++)
        if (seen[i] == hash)
            return false;
    if (count < MOST_STACKS)
        seen[count++] = hash;
    return true;
}

static bool fails(const char *call, const char *path)
{
    if (!exploring || !judge || !is_new_stack())
        return false;
    time_t begun = time(NULL);
    consult("save", 0, call, path);
    pid_t pid = fork();
    if (pid == 0) {
        exploring = false;
        int log = REAL(open)(log_path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
        errno = ENOSPC;
        return true;
    }
    consult("judge", await(pid), call, path);
    paused += time(NULL) - begun;
    return false;
}

// Whole seconds are taken off, and never so many that it runs backwards.
int clock_gettime(clockid_t clock, struct timespec *now)
{
    static struct timespec last;
    int result = REAL(clock_gettime)(clock, now);
    if (clock != CLOCK_MONOTONIC)
        return result;
    now->tv_sec -= paused;
    if (now->tv_sec < last.tv_sec || (now->tv_sec == last.tv_sec && now->tv_nsec < last.tv_nsec)) {
        paused--;
        now->tv_sec++;
    }
    last = *now;
    return result;
}

// The file is made or emptied, as on a full disk, and takes nothing.
static void fill_disk(int descriptor)
{
    int full = REAL(open)("/dev/full", O_WRONLY);
    dup2(full, descriptor);
    close(full);
}

int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    bool failing = (flags & O_ACCMODE) != O_RDONLY && fails("write", path);
    int descriptor = REAL(open)(path, flags, mode);
    if (failing && descriptor >= 0)
        fill_disk(descriptor);
    return descriptor;
}
int open64(const char *path, int flags, ...) __attribute__((alias("open")));

FILE *fopen(const char *path, const char *mode)
{
    bool failing = mode[0] != 'r' && fails("write", path);
    FILE *file = REAL(fopen)(path, mode);
    if (failing && file)
        fill_disk(fileno(file));
    return file;
}
FILE *fopen64(const char *path, const char *mode) __attribute__((alias("fopen")));

int mkdir(const char *path, mode_t mode)
{
    return access(path, F_OK) != 0 && fails("mkdir", path) ? -1 : REAL(mkdir)(path, mode);
}

int rename(const char *from, const char *to)
{
    return fails("rename", to) ? -1 : REAL(rename)(from, to);
}

int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const argv[], char *const environment[])
{
    return fails("spawn", file) ? EAGAIN : REAL(posix_spawnp)(pid, file, actions, attributes, argv, environment);
}
