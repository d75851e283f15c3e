// Wavefronts and interchanges keep every bit: with both compilers, without OpenMP, and with fewer rows than threads.
// RUN: %fresh && cp %s . && gcc tiles.c -o original
// RUN: %one_cpu %heddle tune tiles.c --args=60 --tolerance 0 --threads 2 --budget 1 \
// RUN:   $(grep -n '/\* force' tiles.c | sed -E 's/:.*force (.*) \*.*/=\1/; s/^/--force=tiles.c:/')
// RUN: patch -p1 < heddle-out/heddle.patch && grep -v '// [A-Z-]*:' tiles.c | FileCheck %s
// RUN: for n in 0 1 2 3 5 37; do ./original $n; done > expected
// RUN: for build in 'gcc -fopenmp' 'clang-19 -fopenmp' 'gcc -Wno-unknown-pragmas'; do \
// RUN:   $build -O1 -Wall -Werror -Wno-comment tiles.c -o new || exit 1; \
// RUN:   for n in 0 1 2 3 5 37; do OMP_WAIT_POLICY=passive OMP_NUM_THREADS=3 ./new $n; done | diff expected - || exit 1; done
#include <stdio.h>
#include <stdlib.h>

enum { N = 64 };
static unsigned a[N][N], b[N][N], cube[N][N][N], plane[N][N], x[N];
static int verbose;

static void show(const char *name)
{
    unsigned sum = 0;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            sum = sum * 31 + a[i][j] + 3 * b[i][j] + 5 * x[j] + cube[i][j][(i + j) % 7];
    printf("%s %u\n", name, sum);
}

// CHECK-LABEL: void sweep(
// CHECK: reduction(+ : total)
static void sweep(int n)
{
    int i, j;
    unsigned total = 0;
    for (i = 1; i < n; i++) /* force wavefront */
        for (j = 1; j < n; j++) {
            a[i][j] = a[i - 1][j] * 3 + a[i][j - 1] + a[i - 1][j + 1];
            total += a[i][j];
        }
    printf("%d %u\n", i, total);
}

// CHECK-LABEL: void backwards(
static void backwards(int n, unsigned *grid)
{
    for (int i = n - 2; i >= 0; i--) /* force wavefront */
        for (int j = n - 2; j >= 0; j--)
            grid[i * n + j] += grid[(i + 1) * n + j] * 5 + grid[i * n + j + 1];
}

// CHECK-LABEL: void steps(
// CHECK: clip(left{{.*}} - 2 * t - 1,
static void steps(int n)
{
    for (int t = 0; t < 9; t++) { /* force wavefront */
        for (int i = 1; i < n - 1; i++)
            for (int j = 0; j < n; j++)
                b[i][j] = a[i - 1][j] + a[i + 1][j] * 3;
        for (int i = 1; i < n - 1; i++)
            for (int j = 0; j < n; j++)
                a[i][j] = b[i - 1][j] * 7 + b[i + 1][j];
    }
}

// The statements around the inner loop run in the tiles that hold its ends.
// CHECK-LABEL: void solve(
// CHECK: if (left{{.*}} <= i && i < right
static void solve(int n)
{
    for (int i = 0; i < n; i++) { /* force wavefront */
        x[i] = b[i][1];
        for (int j = 0; j < i; j++)
            x[i] -= a[i][j] * x[j];
        x[i] *= 3;
    }
}

// CHECK-LABEL: void down_columns(
// CHECK: a thread takes a strip of them through every `i`
static void down_columns(int n)
{
    for (int i = 1; i < n; i++) /* force interchange:out */
        for (int j = 0; j < n; j++)
            b[i][j] += b[i - 1][j] * 3;
}

// CHECK-LABEL: void filter(
// CHECK: last_of[256]
static void filter(int n)
{
    for (int j = 0; j < n; j++) { /* force interchange:in */
        unsigned last = x[j];
        for (int i = 0; i < n; i++) {
            last = last * 5 + a[i][j];
            b[i][j] = last;
        }
        x[j] = last;
    }
}

// CHECK-LABEL: void multiply(
// CHECK: `j` runs innermost
static void multiply(int n)
{
    for (int i = 0; i < n; i++) /* force swap */
        for (int j = 0; j < n; j++) {
            plane[i][j] = 1;
            for (int k = 0; k < n; k++)
                plane[i][j] += a[i][k] * b[k][j];
        }
    x[0] += plane[n / 2][n / 3];
}

// Row k changes here, and the rows on each side of it must see it as they did.
// CHECK-LABEL: void eliminate(
// CHECK: clip(k, 1, n), clip(k + 1, 1, n)
static void eliminate(int n)
{
    int i = 0, j;
    for (int k = 0; k < n; k++)
        for (i = 1; i < n; i++) /* force pivot */
            for (j = 0; j < n; j++)
                a[i][j] += a[i][k] * a[k][j] + 1;
    printf("%d\n", i);
}

// CHECK-LABEL: static void prepare_part(int n, int k, long part_from, long part_to)
static void prepare(int n, int k)
{
    unsigned scale = 2 * k + 1;
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            plane[j][i] = a[j][i] * scale;
}

static void substitute(int n, int k, unsigned (*v)[N][N]);

// The loop in `prepare` runs the other way, and a statement that never runs is left out.
// CHECK-LABEL: void planes(
// CHECK: if (!verbose)
// CHECK-NOT: printf
// CHECK: prepare_part(n, k, -right{{.*}} + 1, -left{{.*}} + 1);
static void planes(int n)
{
    for (int k = n - 1; k >= 0; k--) { /* force wavefront */
        if (verbose)
            printf("plane %d\n", k);
        prepare(n, k);
        substitute(n, k, cube);
    }
}

static void substitute(int n, int k, unsigned (*v)[N][N])
{
    unsigned pair[2];
    int i, j;
    for (j = n - 1; j >= 0; j--)
        for (i = 0; i < n; i++)
            v[k][j][i] += v[k + 1][j][i] * plane[j][i] + 1;
    for (j = n - 1; j >= 0; j--) {
        for (i = 0; i < n; i++) {
            for (int m = 0; m < 2; m++)
                pair[m] = v[k][j + m][i] + plane[j][i];
            v[k][j][i] = pair[i % 2] * 3 + pair[1];
        }
    }
}

// CHECK-LABEL: void relax_part(
// CHECK: clip(part_from - 1,
static void relax(size_t n, unsigned (*from)[N], unsigned (*to)[N])
{
    for (size_t i = 1; i < n; i++)
        for (size_t j = 0; j < n; j++)
            to[i][j] = from[i - 1][j] + from[i + 1][j] * 3;
    for (size_t i = 1; i < n; i++)
        for (size_t j = 0; j < n; j++)
            from[i][j] += to[i][j];
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]);
    verbose = n == 5;
    for (int i = 0; i < N * N; i++)
        a[i / N][i % N] = i * 2654435761U >> 7;
    sweep(n), show("sweep");
    unsigned *grid = calloc(n * n + 1, sizeof *grid);
    grid[n * n - (n > 1 ? 2 : 0)] = 1;
    backwards(n, grid), printf("%u\n", grid[0]);
    steps(n), show("steps");
    solve(n), show("solve");
    down_columns(n), show("down_columns");
    filter(n), show("filter");
    multiply(n), show("multiply");
    eliminate(n), show("eliminate");
    planes(n), show("planes");
    for (int t = 0; t < 7; t++) /* force wavefront */
        relax(n, a, b);
    show("relax");
    return 0;
}
