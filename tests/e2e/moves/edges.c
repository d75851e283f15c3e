// Headers that a move evaluates more often, or earlier, than the original does, and state that threads cannot have.
// RUN: %fresh && cp %s . && gcc edges.c -o original
// DEFINE: %{tune} = %heddle tune edges.c --args="40 30" --cflags=-O1 --threads=2 --budget=1 --goal=0.2
// RUN: %{tune} $(grep -n '/\* force' edges.c | sed -E 's/:.*force (.*) \*.*/=\1/; s/^/--force=edges.c:/')
// RUN: patch -o new.c edges.c heddle-out/heddle.patch && (./original 40 0 && ./original 9 5) > expected
// RUN: for cc in gcc clang-19; do $cc -O1 -fopenmp new.c -o new || exit 1; \
// RUN:   (export OMP_NUM_THREADS=3; ./new 40 0 && ./new 9 5) | diff expected - || exit 1; done
// RUN: for force in $(grep -n '/\* refuse' edges.c | sed -E 's/:.*refuse (.*) \*.*/=\1/'); do \
// RUN:   not %{tune} --force=edges.c:$force 2>&1; done | FileCheck %s
#include <stdio.h>
#include <stdlib.h>

static unsigned out[100], grid[40][40], other[40][40];
static int marks[100];
static __thread unsigned salt;

static unsigned mix(unsigned x)
{
    for (int round = 0; round < 300; round++)
        x = (x ^ x >> 13) * 2654435761u + 7u;
    return x;
}

static int overwritten_start(int n)
{
    int i;
    for (i = marks[0]; i < n; i++) /* force parallel */
        marks[i] = 5 + mix(i) % 7;
    return i;
}

static void loose_start(int n, int step)
{
    for (int i = step & 1; i < n; i++) /* force order:reverse */
        out[i] += mix(i);
}

static void bound_in_header(int size)
{
    for (int i = 1, n = size - 1; i < n; i++) /* force parallel */
        out[i] ^= mix(n - i);
}

static void divided_bound(int n, int total)
{
    for (int i = 0; i < n; i++) /* force collapse:2 */
        for (int j = 0; j < total / n; j++)
            grid[i][j] += mix(i + j);
}

// CHECK: no independent loop inside {{.*}} can be swapped
static void counter_after_swap(int n, int depth)
{
    for (int i = 0; i < n; i++) { /* refuse swap */
        int j = -7;
        for (j = 0; j < n; j++)
            for (int k = 0; k < depth; k++)
                grid[i][j] += other[k][j] * 3;
        out[i] += j;
    }
}

// CHECK: no move applies
// CHECK: `salt` is thread-local
static void salted_sweep(int n)
{
    for (int i = 1; i < n; i++) /* refuse wavefront */
        for (int j = 1; j < n; j++)
            other[i][j] = other[i - 1][j] * 3 + other[i][j - 1] + salt;
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]), m = atoi(argv[2]);
    salt = n;
    printf("%d\n", overwritten_start(n));
    loose_start(n, m);
    bound_in_header(n);
    divided_bound(m, 100);
    salted_sweep(n);
    counter_after_swap(n, m);
    unsigned sum = 0;
    for (int i = 0; i < 1600; i++)
        sum = sum * 31 + out[i % 40] + marks[i % 40] + grid[i % 40][i / 40] + other[i % 40][i / 40];
    printf("%u\n", sum);
    return 0;
}
