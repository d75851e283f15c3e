// Nests that tiles or a team would get wrong, each beside a like one that they get right.
// RUN: %fresh && cp %s . && %heddle scan nests.c --args=40 --all --threads 2 > scan
// RUN: grep -n '/\* \(tiled\|parallel\|refused\) \*/' nests.c | while IFS=: read -r line text; do \
// RUN:   moves=$(sed -n "/^nests.c:$line:[0-9]*: loop/,/^$/s/^  moves *//p" scan); \
// RUN:   case "$text:$moves" in *tiled*:wavefront* | *parallel*:parallel\ loop* | *refused*:none* | *refused*:*stages*) ;; \
// RUN:   *) echo "$line: $moves"; exit 1;; esac; done
// A loop that --skip names is not cut into strips by the one around it.
// RUN: line=$(grep -n -m1 '/\* tiled' nests.c | cut -d: -f1) && %heddle scan nests.c --args=40 --all --skip nests.c:$((line + 1)) |\
// RUN:   sed -n "/^nests.c:$line:[0-9]*: loop/,/^$/p" | grep 'moves *none'
#include <stdio.h>
#include <stdlib.h>

enum { N = 48 };
static unsigned a[N][N], b[N][N], seed;
static int order[N];

static void own_loops(int n)
{
    for (int i = 1; i < n; i++) /* tiled */
        for (int j = 1; j < n; j++)
            a[i][j] = a[i - 1][j + 4] + a[i][j - 1];
    // The distance has no bound.
    for (int i = 1; i < n; i++) /* refused */
        for (int j = 1; j < n; j++)
            a[i][j] = a[i - 1][n - j] + a[i][j - 1];
    for (int i = 1; i < n; i++) /* refused */
        for (int j = 1; j < n; j++)
            a[i][j] = a[i - 1][order[j]] + a[i][j - 1];
    // A variable carries a value along the row.
    for (int i = 1; i < n; i++) { /* refused */
        unsigned last = 1;
        for (int j = 1; j < n; j++)
            a[i][j] = last = a[i - 1][j] + last * 3;
    }
    // One carries it through the whole table.
    for (int i = 1; i < n; i++) /* refused */
        for (int j = 1; j < n; j++)
            a[i][j] = a[i - 1][j] + a[i][j - 1] + (seed = seed * 5 + a[i][j]);
    // A row may end early.
    for (int i = 1; i < n; i++) /* refused */
        for (int j = 1; j < n; j++) {
            a[i][j] = a[i - 1][j] + a[i][j - 1];
            if (a[i][j] % 64 == 0)
                break;
        }
}

static void plain_row(int n, int i)
{
    for (int j = 1; j < n; j++)
        a[i][j] += a[i - 1][j] * a[i][j - 1];
}

static void row_with_scalar(int n, int i)
{
    unsigned last = 1;
    for (int j = 1; j < n; j++)
        a[i][j] += last = a[i - 1][j] + last * 3;
}

static void row_with_array(int n, int i)
{
    unsigned history[4] = {1, 2, 3, 4};
    for (int j = 1; j < n; j++)
        a[i][j] += history[j % 4] = a[i - 1][j] + history[(j + 1) % 4];
}

static void row_with_edge(int n, int i)
{
    a[i][0]++;
    for (int j = 1; j < n; j++)
        a[i][j] += a[i - 1][j] * a[i][j - 1];
}

static void row_backwards(int n, int i)
{
    for (int j = n - 1; j >= 1; j--)
        b[i][j] += b[i][j + 1] * a[i][j];
}

static void called_loops(int n)
{
    for (int i = 1; i < n; i++) /* tiled */
        plain_row(n, i);
    for (int i = 1; i < n; i++) /* refused */
        row_with_scalar(n, i);
    for (int i = 1; i < n; i++) /* refused */
        row_with_array(n, i);
    // Every tile would repeat the increment.
    for (int i = 1; i < n; i++) /* refused */
        row_with_edge(n, i);
    // Each of the two needs its own direction.
    for (int i = 1; i < n; i++) { /* refused */
        plain_row(n, i);
        row_backwards(n, i);
    }
}

static void triangles(int n, unsigned (*mirror)[N])
{
    for (int i = 0; i < n; i++) /* parallel */
        for (int j = i; j < n; j++)
            mirror[j][i] = mirror[i][j] = a[i][j];
}

// Two rows order the others, so no one pivot will do.
static void pivots(int n)
{
    for (int k = 1; k < n; k++)
        for (int i = 0; i < n; i++) /* refused */
            b[i][0] += b[k][0] * b[k - 1][0] + 1;
}

// The threads of a team must all leave at one place.
static void steps(int n)
{
    for (int t = 0; t < 9; t++) { /* refused */
        for (int i = 0; i < n; i++)
            b[0][i] = b[1][order[i]];
        if (seed++ % 5 == 0)
            continue;
        for (int i = 0; i < n; i++)
            b[1][i] += b[0][order[i]];
    }
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 0;
    for (int i = 0; i < N * N; i++) {
        a[i / N][i % N] = i * 2654435761U >> 9;
        order[i % N] = i * 7 % N;
    }
    own_loops(n);
    called_loops(n);
    triangles(n, b);
    pivots(n);
    steps(n);
    printf("%u %u\n", a[n - 1][n - 1], b[1][1]);
    return 0;
}
