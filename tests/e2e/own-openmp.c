// A program's own OpenMP stays on if its build has -fopenmp, and off if not.
// RUN: %fresh && cp %s prog.c
// DEFINE: %{tune} = %heddle tune prog.c --threads 2 --budget 0.1 --goal 0.5 --force prog.c:$(grep -n 'int last' prog.c | tail -1 | cut -d: -f1)=parallel

// RUN: %heddle scan prog.c --cflags "-O2 -fopenmp" --static | grep -v '^ *[0-9]* |' > scan
// RUN: test $(grep -c 'none: it uses OpenMP already' scan) = 4
// RUN: grep 'calls `share`, which uses OpenMP already' scan && grep '`offset` is thread-local' scan
// RUN: %{tune} --cflags "-O2 -fopenmp" && not grep -i original_ heddle-out/heddle.patch

// RUN: %{tune} 2>&1 | FileCheck %s --check-prefix=OFF
// OFF: keeps off the OpenMP that your build ignores
// RUN: %heddle apply && gcc -E -fopenmp prog.c | grep '^ *#pragma omp' | count 1
#include <stdio.h>

#define PRAGMA(x) _Pragma(#x)
#define OMP(x) PRAGMA(omp x)
#define EACH_THREAD OMP(parallel for)

enum { COUNT = 2000 };
static long cells[COUNT], offset = 3;
#pragma omp threadprivate(offset)

static void share(int i)
{
#pragma omp single
    cells[i] += i;
}

int main(void)
{
#pragma omp parallel for
    for (int i = 0; i < COUNT; i++)
        cells[i] = i;
    PRAGMA(omp parallel for)
    for (int i = 0; i < COUNT; i++)
        cells[i] *= 3;
    EACH_THREAD
    for (int i = 0; i < COUNT; i++)
        cells[i] += 5;
    _Pragma("omp parallel for") for (int i = 0; i < COUNT; i++)
        cells[i] -= 2;
    for (int i = 0; i < COUNT; i++)
        share(i);
    for (int i = 0; i < COUNT; i++)
        cells[i] += offset;
    for (int last = 0; last < COUNT; last++)
        cells[last] *= last;
    printf("%ld\n", cells[777]);
    return 0;
}
