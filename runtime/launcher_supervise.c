// The launcher stays as the program's parent, since nobody else can learn how a process ended. To its own caller it
// must look like the program: it passes signals on, stops when the program stops, and ends as the program ended.
//
// A signal to the whole process group has reached the program already, and must not reach it twice. The kernel does not
// say to whom a signal was addressed, so an idle witness sits in the group: what it got too was for everyone.
#include "runtime/launcher_run.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

// A batch system signals a job's processes one after another.
enum { WITNESS_PATIENCE_NANOSECONDS = 2 * 1000 * 1000, STATUS_SIGNAL_BASE = 128 };

// What the caller set up, and the program inherits.
typedef struct {
    sigset_t mask;
    struct sigaction on_child;
} Inheritance;

typedef struct {
    pid_t process;
    int socket;
} Witness;

static double monotonic_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static sigset_t only(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static void restore(const Inheritance *inheritance)
{
    sigaction(SIGCHLD, &inheritance->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
}

// SIGKILL cannot be passed on, so the kernel is asked to do it.
static bool die_with(pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return getppid() == parent;
}

// The child makes only system calls.
// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork,bugprone-unsafe-functions)
static pid_t start(const char *executable, char **arguments, char **environment, const Inheritance *inheritance)
{
    static volatile bool failed;
    pid_t parent = getpid(), child = vfork();
    if (child == 0) {
        restore(inheritance);
        if (die_with(parent))
            execve(executable, arguments, environment);
        failed = true;
        _exit(EXIT_FAILURE);
    }
    if (child < 0 || !failed)
        return child;
    waitpid(child, NULL, 0);
    return -1;
}
// NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork,bugprone-unsafe-functions)

// A reader sees the end of a pipe only when the launcher's copy is closed too.
static void close_files(const int *kept, size_t count)
{
    unsigned first = 0;
    for (size_t i = 0; i <= count; i++) {
        unsigned end = i < count ? (unsigned)kept[i] : UINT_MAX;
        if (first < end && close_range(first, end - 1, 0) != 0)
            for (unsigned file = first; file < end && file <= STDERR_FILENO; file++)
                close((int)file);
        first = end + 1;
    }
}

static Witness witness_start(void)
{
    int ends[2], number = 0;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0)
        return (Witness){-1, -1};
    pid_t process = fork();
    close(ends[process == 0 ? 0 : 1]);
    if (process != 0)
        return (Witness){process, ends[0]};
    while (read(ends[1], &number, sizeof number) == sizeof number) {
        sigset_t set = only(number);
        bool got = sigtimedwait(&set, NULL, &(struct timespec){.tv_nsec = WITNESS_PATIENCE_NANOSECONDS}) == number;
        send(ends[1], &got, sizeof got, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}

static bool witness_got(Witness witness, int number)
{
    bool got = false;
    return send(witness.socket, &number, sizeof number, MSG_NOSIGNAL) == sizeof number &&
           read(witness.socket, &got, sizeof got) == sizeof got && got;
}

static void witness_end(Witness witness)
{
    if (witness.process > 0 && kill(witness.process, SIGKILL) == 0)
        waitpid(witness.process, NULL, 0);
}

static bool is_job_stop(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static bool is_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE || number == SIGABRT ||
           number == SIGTRAP || number == SIGSYS;
}

// Takes the default action of a signal that is blocked.
static void suffer(int number)
{
    sigset_t set = only(number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static void pass_on(pid_t child, const siginfo_t *info)
{
    if (info->si_code == SI_QUEUE)
        sigqueue(child, info->si_signo, info->si_value);
    else
        kill(child, info->si_signo);
}

static void wait_for(Run *run, pid_t child, Witness witness)
{
    sigset_t all, received;
    sigfillset(&all);
    sigemptyset(&received);
    for (bool stop_asked = false;;) {
        siginfo_t info;
        int number = sigwaitinfo(&all, &info);
        if (number > 0 && (number != SIGCHLD || info.si_code <= 0)) {
            sigaddset(&received, number);
            stop_asked = is_job_stop(number) || (stop_asked && number != SIGCONT);
            // A program that has left the group has missed what the group got. Two SIGCONTs are as good as one.
            if (number == SIGCONT || !witness_got(witness, number) || getpgid(child) != getpgrp())
                pass_on(child, &info);
            if (number == SIGCONT && witness.process > 0)
                kill(witness.process, SIGCONT);
        }
        if (wait4(child, &run->status, WNOHANG | WUNTRACED, &run->usage) != child)
            continue;
        if (!WIFSTOPPED(run->status))
            break;
        // Whoever sends SIGSTOP to the program alone will not know to wake the launcher.
        if (stop_asked || is_job_stop(WSTOPSIG(run->status)))
            suffer(WSTOPSIG(run->status));
    }
    run->crashed =
        WIFSIGNALED(run->status) && is_fault(WTERMSIG(run->status)) && !sigismember(&received, WTERMSIG(run->status));
}

bool supervise(Run *run, const char *executable, char **environment, const int *kept, size_t kept_count)
{
    Inheritance inheritance;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &inheritance.mask);
    // With SIGCHLD ignored, the kernel would throw the exit status away.
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inheritance.on_child);
    double begun = monotonic_seconds();
    pid_t child = start(executable, run->arguments, environment, &inheritance);
    if (child < 0) {
        restore(&inheritance);
        return false;
    }
    close_files(kept, kept_count);
    Witness witness = witness_start();
    wait_for(run, child, witness);
    run->seconds = monotonic_seconds() - begun;
    witness_end(witness);
    return true;
}

void supervise_end(const Run *run)
{
    if (WIFEXITED(run->status))
        _exit(WEXITSTATUS(run->status));
    // The launcher's core must not replace the program's.
    prctl(PR_SET_DUMPABLE, 0);
    suffer(WTERMSIG(run->status));
    _exit(STATUS_SIGNAL_BASE + WTERMSIG(run->status));
}
