// The program's handlers must only ever see sequential states. So while a strip runs, a fault discards its chunk and
// then happens again in the original code, and any other signal waits for the next checkpoint.
#include "speculate_strip.h"

#include <pthread.h>

static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
enum { FAULT_COUNT = sizeof faults / sizeof *faults };

static struct sigaction actions[FAULT_COUNT]; // the program's
static sigset_t program_mask;
static atomic_uint sent; // a bit for each fault that came from kill()

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    int index = 0;
    while (faults[index] != number)
        index++;
    if (info->si_code <= 0)
        sent |= 1U << index;
    else if (heddle_spec_chunk)
        heddle_spec_trap(SPEC_SITE_FAULT);
    else
        sigaction(number, &actions[index], NULL); // the instruction now faults again, for the program
}

static void block_all_but_faults(sigset_t *before)
{
    sigset_t blocked;
    sigfillset(&blocked);
    for (int i = 0; i < FAULT_COUNT; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, before);
}

void heddle_signals_hold(void)
{
    // The handler jumps out, and so must not leave its signal blocked.
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART};
    for (int i = 0; i < FAULT_COUNT; i++)
        sigaction(faults[i], &action, &actions[i]);
    block_all_but_faults(&program_mask);
}

void heddle_signals_join(void)
{
    static _Thread_local bool joined;
    if (!joined)
        block_all_but_faults(NULL);
    joined = true;
}

bool heddle_signals_waiting(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&pending, number) == 1 && sigismember(&program_mask, number) == 0)
            return true;
    return sent != 0;
}

void heddle_signals_release(atomic_flag *lock)
{
    for (int i = 0; i < FAULT_COUNT; i++)
        sigaction(faults[i], &actions[i], NULL);
    unsigned owed = atomic_exchange(&sent, 0);
    sigset_t mask = program_mask;
    atomic_flag_clear(lock);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    for (int i = 0; i < FAULT_COUNT; i++)
        if (owed >> i & 1)
            raise(faults[i]);
}
