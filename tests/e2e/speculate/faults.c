// What goes wrong for real does so at the same iteration, after the same output, and reaches the program's handlers.
// RUN: %fresh && cc -w %s -o plain -lm && %heddle cc --strict -O2 %s -o marked -lm
// RUN: export OMP_NUM_THREADS=3 HEDDLE_STRIP=96 HEDDLE_COUNTS=counts
// RUN: for kind in null constant zero exit errno fork cleared; do \
// RUN:     ./plain $kind > expected && ./marked $kind > got && diff expected got || exit 1; done
// RUN: FileCheck %s < counts
// CHECK-COUNT-4: "parallel":{{6[0-9][0-9]}},{{.*}}"traps":1,
// CHECK-COUNT-2: "parallel":1000,
//
// With no handler, the signal ends the program.
// RUN: ulimit -c 0; not --crash ./marked unhandled
//
// A signal from outside stops a loop that would never end, and its handler sees whole iterations only.
// RUN: ./marked alarm | FileCheck %s --check-prefix=ALARM
// ALARM: stopped between iterations
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COUNT = 1000, BAD = 700 };

static const int constant = 1;
int values[COUNT], *targets[COUNT], divisors[COUNT], stop_at = -1;
double inputs[COUNT], logarithms[COUNT];
static sigjmp_buf recovery;
static volatile sig_atomic_t alarms;

static void on_fault(int number)
{
    siglongjmp(recovery, number);
}

static void on_alarm(int number)
{
    alarms += number == SIGALRM;
}

__attribute__((noinline)) static void run(void)
{
#pragma heddle parallel
    for (int i = 0; i < COUNT; i++) {
        if (i % 100 == 0)
            printf("at %d\n", i);
        if (i == stop_at)
            exit(0);
        *targets[i] = 1000 + i / divisors[i];
        logarithms[i] = log(inputs[i]);
    }
}

// The optimizer looks errno up once, before the loop.
static void clear_errno_late(void)
{
    errno = 0;
#pragma heddle parallel
    for (int i = 0; i < COUNT; i++) {
        logarithms[i] = log(inputs[i]);
        if (i == BAD + 21)
            values[i] = errno, errno = 0;
    }
}

static void run_until_alarms(void)
{
    static unsigned long first[64], second[64];
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
#pragma heddle parallel
    for (unsigned long i = 0; alarms < 5; i++)
        first[i % 64] = second[i % 64] = i;
    puts(memcmp(first, second, sizeof first) ? "torn" : "stopped between iterations");
}

int main(int argc, char **argv)
{
    const char *kind = argv[argc - 1];
    for (int i = 0; i < COUNT; i++)
        targets[i] = &values[i], divisors[i] = 1, inputs[i] = 1;
    if (!strcmp(kind, "alarm"))
        return run_until_alarms(), 0;
    if (!strcmp(kind, "null") || !strcmp(kind, "unhandled"))
        targets[BAD] = NULL;
    if (!strcmp(kind, "constant"))
        targets[BAD] = (int *)&constant;
    divisors[BAD] = strcmp(kind, "zero") != 0;
    stop_at = strcmp(kind, "exit") ? -1 : BAD;
    // Only a doomed iteration gets this far, unless the kind is errno.
    inputs[BAD + 20] = -1;
    if (strcmp(kind, "unhandled"))
        signal(SIGSEGV, on_fault), signal(SIGFPE, on_fault);
    puts(kind);
    errno = 0;
    int number = sigsetjmp(recovery, 1);
    if (!number)
        run();
    if (!strcmp(kind, "cleared"))
        clear_errno_late();
    printf("signal %d, errno %d, invalid %d\n", number, errno, !number && fetestexcept(FE_INVALID));
    if (!strcmp(kind, "fork") && (fflush(stdout), fork() == 0))
        return run(), 0;
    wait(NULL);
    for (int i = 0; i < COUNT; i++)
        printf("%d\n", values[i]);
    return 0;
}
