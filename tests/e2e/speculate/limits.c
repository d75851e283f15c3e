// RUN: %fresh && %heddle cc --strict -O2 %s -o marked && export OMP_NUM_THREADS=2 HEDDLE_STRIP=1024
//
// Memory is bounded by the strip. This loop writes 48 MiB, a word in every line, and queues a term each time.
// RUN: env HEDDLE_COUNTS=long ./marked long | FileCheck %s --check-prefix=BOUNDED
// RUN: FileCheck %s --check-prefix=LONG < long
// BOUNDED: sum 309237252096, grew by under 4 MiB
// LONG: "parallel":786432,
//
// A loop that traps all the time backs off, and is probed again.
// RUN: env HEDDLE_COUNTS=traps ./marked traps && FileCheck %s --check-prefix=TRAPS < traps
// TRAPS: "parallel":0,"sequential":{{[0-9][0-9][0-9]+}},"back_offs":{{[1-9]}}
//
// An iteration that outgrows its buffer is left to the original code.
// RUN: env HEDDLE_COUNTS=full ./marked full | FileCheck %s --check-prefix=FILLED && FileCheck %s --check-prefix=FULL < full
// FILLED: last 3
// FULL: "site":"full"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { LINES = 786432 };

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

int main(int argc, char **argv)
{
    long *data = malloc(LINES * 64);
    memset(data, 1, LINES * 64);
    long before = peak_kib();
    if (!strcmp(argv[argc - 1], "long")) {
        double sum = 0;
#pragma heddle parallel
        for (long i = 0; i < LINES; i++)
            sum += data[8 * i] = data[8 * i + 1] % 1 + i;
        printf("sum %.0f, grew by %s 4 MiB\n", sum, peak_kib() - before < 4096 ? "under" : "over");
    } else if (!strcmp(argv[argc - 1], "traps")) {
#pragma heddle parallel
        for (long i = 0; i < 100000; i++)
            data[i] = data[i] ? rand() : 0;
    } else {
#pragma heddle parallel
        for (int i = 0; i < 4; i++)
            memset(data, i, LINES * 8);
        printf("last %d\n", *(char *)data);
    }
    return data[5] == -1;
}
