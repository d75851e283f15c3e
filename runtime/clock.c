// A preloaded clock that makes a program's notion of time repeatable. HEDDLE_CLOCK holds "START STEP" in nanoseconds:
// the first reading of any clock is START after the epoch, and each reading is STEP later than the one before.
// Sleeps and timers keep real time.
//
// libfaketime does not serve here: it leaves clock() and getrusage() alone, hangs under ThreadSanitizer, and leaves
// files in /dev/shm when a process execs or is killed.
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

#define SECOND INT64_C(1000000000)
#define MICROSECOND 1000

static int64_t start, step;
static _Atomic int64_t readings;

// Readings from earlier constructors see the epoch.
__attribute__((constructor)) static void read_setting(void)
{
    char *setting = getenv("HEDDLE_CLOCK");
    if (setting) {
        start = strtoll(setting, &setting, 10);
        step = strtoll(setting, NULL, 10);
    }
}

static int64_t passed(void)
{
    // Wrapping keeps a program that polls the clock millions of times from overflowing it.
    return step ? step * (readings++ % (INT64_MAX / 2 / step)) : 0;
}

static int64_t date(void)
{
    return start + passed();
}

// For clocks that count from boot or from the program's start. It follows START, so that a seed taken from it shows.
static int64_t uptime(void)
{
    return start % (1000 * SECOND) + passed();
}

static struct timespec as_timespec(int64_t time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}

static struct timeval as_timeval(int64_t time)
{
    return (struct timeval){time / SECOND, time % SECOND / MICROSECOND};
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones.
time_t time(time_t *result)
{
    time_t now = date() / SECOND;
    if (result)
        *result = now;
    return now;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
    *now = as_timeval(date());
    if (zone)
        *(struct timezone *)zone = (struct timezone){0};
    return 0;
}

int clock_gettime(clockid_t which, struct timespec *now)
{
    *now = as_timespec(which == CLOCK_REALTIME || which == CLOCK_REALTIME_COARSE ? date() : uptime());
    return 0;
}

int timespec_get(struct timespec *now, int base)
{
    *now = as_timespec(date());
    return base;
}

clock_t clock(void)
{
    return uptime() / (SECOND / CLOCKS_PER_SEC);
}

clock_t times(struct tms *used)
{
    clock_t ticks = uptime() / (SECOND / sysconf(_SC_CLK_TCK));
    if (used) // Linux lets a caller ask for the ticks alone
        *used = (struct tms){.tms_utime = ticks, .tms_stime = ticks, .tms_cutime = ticks, .tms_cstime = ticks};
    return ticks;
}

// The counts of memory, faults and context switches vary by themselves too, so they follow the clock.
int getrusage(__rusage_who_t who, struct rusage *used)
{
    (void)who;
    struct timeval time = as_timeval(uptime());
    long count = step / SECOND;
    *used = (struct rusage){.ru_utime = time,
                            .ru_stime = time,
                            .ru_maxrss = count << 20,
                            .ru_minflt = count,
                            .ru_majflt = count,
                            .ru_nvcsw = count,
                            .ru_nivcsw = count};
    return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
