// From real facts to a patch that is right with both compilers, with and without OpenMP, also for 0 and 1 iterations.
// RUN: %fresh && cp %s . && gcc basic.c -o original
// RUN: %heddle tune basic.c --args=300 --tolerance 0 --threads 2 --budget 1 \
// RUN:   $(grep -n '^ *for (' basic.c | sed 's/:.*/=parallel/; s/^/--force=basic.c:/')
// RUN: FileCheck %s < heddle-out/heddle.patch && patch -p1 < heddle-out/heddle.patch
// RUN: for n in 0 1 2 1000; do ./original $n; done > expected
// RUN: for cc in gcc clang-19; do for flag in -fopenmp -Wno-unknown-pragmas; do \
// RUN:   $cc -O1 -Wall -Werror -Wno-comment $flag basic.c -o new || exit 1; \
// RUN:   for n in 0 1 2 1000; do OMP_NUM_THREADS=3 ./new $n; done | diff expected - || exit 1; done; done
#include <stdio.h>
#include <stdlib.h>

struct point {
    int x, y;
};

static void shift(int *dst, const int *src, int n)
{
    // CHECK: {{^\+.*if .*dst.*src}}
    for (int i = 1; i < n; i++)
        dst[i] = src[i - 1] * 3 % 1001 + 1;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 0, i, k = 3, last = -1, best = 99, where = -1;
    int *a = calloc(n + 1, sizeof *a), *b = n % 2 || n > 500 ? a : calloc(n + 1, sizeof *b);
    struct point sum = {0, 0}, found = {-1, -1};

    // CHECK: {{^\+}}{{.*}}lastprivate(last)
    // CHECK: {{^\+}}{{.*}}k = k_first +
    for (i = 0; (i < n); i++) {
        last = k * 7 % 13;
        a[i] = last;
        k += 2;
    }
    printf("%d %d %d\n", i, k, last);

    // CHECK: {{^\+}}{{.*}}the earliest iteration wins
    // CHECK: {{^\+}}{{.*}}reduction(+ : sum_x)
    for (int j = 0; j < n; j++) {
        struct point here = {j, a[j]};
        sum.x += a[j];
        if (a[j] < best) {
            best = a[j];
            where = j;
        }
        if (a[j] == 5)
            found = here;
    }
    printf("%d %d %d %d %d\n", sum.x, best, where, found.x, found.y);

    shift(b, a, n);
    printf("%d\n", b[n / 2]);
    return 0;
}
