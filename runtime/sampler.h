// A periodic signal, for the runtimes. It goes to the kernel directly, past a library that fakes the clock. Unlike
// an interval timer, it does not follow the program through exec.
#pragma once

#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// `nanoseconds` is under a second.
static inline void heddle_sampler_start(clockid_t clock, long nanoseconds, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF};
    struct itimerspec period = {.it_interval.tv_nsec = nanoseconds, .it_value.tv_nsec = nanoseconds};
    int timer = 0;
    if (sigaction(SIGPROF, &action, NULL) == 0 && syscall(SYS_timer_create, clock, &event, &timer) == 0)
        syscall(SYS_timer_settime, timer, 0, &period, NULL);
}
