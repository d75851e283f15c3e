// A child of fork has none of OpenMP's threads, even if its parent forked before any marked loop ran.
// RUN: %fresh && cc -w %s -o plain && %heddle cc --strict -O2 -fopenmp %s -o marked
// RUN: export OMP_NUM_THREADS=3 HEDDLE_STRIP=96 HEDDLE_COUNTS=counts
// RUN: ./plain fork > expected && timeout 60 ./marked fork > got && diff expected got
// RUN: FileCheck %s --check-prefix=FORK < counts
// FORK: "parallel":1000,
// FORK-NOT: parallel
//
// Output waits for the commit, but a change to the file system does not: the next call may look for it.
// RUN: rm counts && ./plain unlink > expected && ./marked unlink > got && diff expected got
// RUN: FileCheck %s --check-prefix=UNLINK < counts
// UNLINK: "parallel":{{[1-9]}}{{.*}}unlink
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COUNT = 1000, REMOVER = 700 };

long values[COUNT];
int remover = -1;

__attribute__((noinline)) static void run(void)
{
#pragma heddle parallel
    for (int i = 0; i < COUNT; i++) {
        values[i] = 3L * i;
        if (i == remover)
            unlink("mark");
        if (i == remover - 1 || (i == remover + 1 && i))
            values[i] = access("mark", F_OK);
    }
}

static void report(const char *who)
{
    run();
    printf("%s: %ld %ld %ld\n", who, values[REMOVER - 1], values[REMOVER + 1], values[COUNT - 1]);
}

// As a library might, before the first marked loop.
static void start_threads(void)
{
#pragma omp parallel
    getpid();
}

int main(int argc, char **argv)
{
    if (!strcmp(argv[argc - 1], "unlink")) {
        fclose(fopen("mark", "w"));
        remover = REMOVER;
    } else {
        start_threads();
        if (fork() == 0)
            return report("child"), 0;
        wait(NULL);
    }
    report("parent");
    return 0;
}
