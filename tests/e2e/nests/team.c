// One team of threads runs a whole time-step loop, and waits only where the dependences ask for it.
// RUN: %fresh && cp %s . && gcc team.c -o original
// RUN: %one_cpu %heddle tune team.c --args=40 --tolerance 0 --threads 2 --budget 1 \
// RUN:   $(grep -n '/\* team' team.c | sed 's/:.*/=team/; s/^/--force=team.c:/')
// RUN: patch -p1 < heddle-out/heddle.patch && grep -v '// [A-Z-]*:' team.c | FileCheck %s
// RUN: for n in 0 1 2 50; do ./original $n; done > expected
// RUN: for build in 'gcc -fopenmp' 'clang-19 -fopenmp' 'gcc -Wno-unknown-pragmas'; do \
// RUN:   $build -O1 -Wall -Werror -Wno-comment team.c -o new || exit 1; \
// RUN:   for n in 0 1 2 50; do OMP_WAIT_POLICY=passive OMP_NUM_THREADS=3 ./new $n; done | diff expected - || exit 1; done
#include <stdio.h>
#include <stdlib.h>

static unsigned a[64], b[64], c[64], d[64];

// CHECK-LABEL: void fields(
static void fields(int n)
{
    int t, i;
    // CHECK: #pragma omp parallel private(t)
    for (t = 0; t < 9; t++) { /* team */
        // The next loop shares nothing with this one.
        // CHECK: omp for schedule(static) nowait
        for (i = 1; i < n; i++)
            b[i] = a[i - 1] + a[i + 1];
        // The next loop reads what its own thread wrote.
        // CHECK: omp for schedule(static) nowait
        for (i = 1; i < n; i++)
            c[i] += a[i] * 3;
        // The next loop overwrites what a neighbour read two loops above.
        // CHECK: omp for schedule(static){{$}}
        for (i = 1; i < n; i++)
            d[i] = b[i] ^ c[i];
        // The next loop is dealt differently.
        // CHECK: omp for schedule(static){{$}}
        for (i = 1; i < n; i++)
            a[i] += d[i] + t;
        // CHECK: omp for schedule(static){{$}}
        for (i = 0; i < n; i++)
            c[i] += a[i];
    }
    printf("%d %u\n", t, a[n / 2] + c[n / 3]);
}

// CHECK-LABEL: void converge(
// CHECK: unsigned int change;
// CHECK: omp master
// CHECK: omp for schedule(static) reduction(+ : change)
static void converge(int n, unsigned *now, unsigned *next)
{
    int step;
    for (step = 0; step < 30; step++) { /* team */
        unsigned change = 0;
        for (int i = 0; i < n; i++) {
            next[i] = now[i] / 4 + now[i + 1] / 4;
            change += next[i] > 9;
        }
        unsigned *old = now;
        now = next;
        next = old;
        printf("%u\n", change);
        if (change == 0)
            break;
    }
    printf("%d\n", step);
}

// CHECK-LABEL: void settle(
// CHECK: while (left > 0) {
// CHECK-NEXT: omp barrier
static void settle(int n)
{
    int left = 1;
    while (left > 0) { /* team */
        left = 0;
        for (int i = 0; i < n; i++) {
            d[i] /= 16;
            left += d[i] > 0;
        }
        printf("%d\n", left);
    }
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]);
    for (int i = 0; i < 64; i++)
        a[i] = i * 2654435761U;
    fields(n);
    converge(n, a, b);
    settle(n);
    return 0;
}
