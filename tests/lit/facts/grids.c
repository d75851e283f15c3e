// Loops over grids, as numerical codes write them.
// RUN: %fresh && python3 %S/Inputs/facts.py %heddle %s --args="12" | FileCheck %s
#include <stdio.h>
#include <stdlib.h>

static double line[64], spare[64], pairs[64][2], sheet[4][16];

// CHECK-LABEL: sweep: map tested
// CHECK: hazard index: {{last >= 2$}}
// CHECK-NOT: open
// CHECK: end
static void sweep(double (*grid)[64], int rows, int last)
{
    for (int r = 0; r < rows; r++) { // sweep
        line[last] = 1;
        for (int i = 1; i < last; i++)
            line[i] = grid[r][i];
        line[last] += line[last - 1];
        grid[r][0] = line[last];
    }
}

// The strides are named only in the casts, and the neighbours share a range.
// CHECK-LABEL: coarsen: map guarded
// CHECK-NOT: open
// CHECK-COUNT-1: does not overlap
// CHECK-NOT: {{open|does not overlap}}
// CHECK: end
static void coarsen(void *from, int wide, void *to, int narrow, int rows, int columns)
{
    double(*fine)[wide] = from, (*coarse)[narrow] = to;
    for (int i = 1; i < rows; i++) // coarsen
        for (int j = 1; j < columns; j++)
            coarse[i][j] = fine[2 * i - 1][2 * j] + fine[2 * i][2 * j - 1] + fine[2 * i + 1][2 * j + 1];
}

// Here the variable no longer holds the stride, so no guard may name it.
// CHECK-LABEL: reassigned: {{.*}}
// CHECK: hazard overlap: open
static void reassigned(void *from, int wide, double *to, int rows)
{
    double(*fine)[wide] = from;
    wide = rows;
    for (int i = 0; i < wide; i++) // reassigned
        to[i] = fine[i][0];
}

// Skipping the second write leaves what the first one wrote. Skipping the only write does not.
// CHECK-LABEL: refined: map tested
// CHECK-NOT: hazard
// CHECK-LABEL: unfilled: map
// CHECK: hazard untried: open
static void refine(double (*grid)[64], int rows, int n)
{
    for (int r = 0; r < rows; r++) { // refined
        for (int i = 0; i < n; i++)
            line[i] = grid[r][i];
        if (grid[r][1] >= 0)
            for (int i = 0; i < n; i++)
                line[i] *= 2;
        for (int i = 0; i < n; i++)
            grid[r][i] = line[i];
    }
    for (int r = 0; r < rows; r++) { // unfilled
        if (grid[r][1] >= 0)
            for (int i = 0; i < n; i++)
                spare[i] = grid[r][i];
        for (int i = 0; i < n; i++)
            grid[r][i] += spare[i];
    }
}

// An earlier write stands in for a skipped one only if it always runs, and reaches the same elements.
// CHECK-LABEL: either: map
// CHECK: hazard untried: open
// CHECK-LABEL: halves: map
// CHECK: hazard untried: open
// CHECK-LABEL: alternatives: map
// CHECK: hazard untried: open
static void skip(double (*grid)[64], int rows, int n)
{
    for (int r = 0; r < rows; r++) { // either
        for (int i = 0; i < n; i++) {
            if (r % 2)
                spare[i] = i;
            else if (grid[r][i] >= 0)
                spare[i] = grid[r][i];
        }
        for (int i = 0; i < n; i++)
            grid[r][i] += spare[i];
    }
    for (int r = 0; r < rows; r++) { // halves
        for (int i = 0; i <= n; i++)
            pairs[i][0] = grid[r][i];
        if (grid[r][1] >= 0)
            for (int i = 0; i < n; i++)
                pairs[i][1] = r;
        for (int i = 0; i < n; i++)
            grid[r][i] = pairs[i][0] * pairs[i][1];
    }
    for (int r = 0; r < rows; r++) { // alternatives
        if (grid[r][1] >= 0 || r % 2)
            for (int i = 0; i < n; i++)
                spare[i] = r;
        for (int i = 0; i < n; i++)
            grid[r][i] += spare[i];
    }
}

// The range of a write holds the read, but another input leaves gaps in it.
// CHECK-LABEL: stepped: map
// CHECK: hazard index: open
// CHECK-LABEL: narrow: map tested
// CHECK: hazard index: {{.*}}n >= 8
static void leave_gaps(double (*grid)[64], int rows, int n, int step)
{
    for (int r = 0; r < rows; r++) { // stepped
        for (int i = 0; i < n; i += step)
            line[i] = r;
        for (int i = 0; i < n; i++)
            grid[r][i] = line[i] += 1;
    }
    for (int r = 0; r < rows; r++) { // narrow
        for (int k = 0; k < 4; k++)
            for (int i = 0; i < n; i++)
                sheet[k][i] = r;
        for (int k = 0; k < 3; k++)
            for (int i = 0; i < 8; i++)
                grid[r][i] += sheet[k][i] += 1;
    }
}

int main(int argc, char **argv)
{
    int n = atoi(argv[argc - 1]);
    double(*grid)[64] = calloc(64, sizeof *grid), *pool = calloc(8 * n * n, sizeof *pool);
    for (int i = 0; i < n * n; i++)
        pool[i] = grid[i / n][i % n] = i;
    sweep(grid, n, n);
    coarsen(pool, 2 * n, pool + 4 * n * n, n, n, n);
    reassigned(pool, n, pool + 6 * n * n, n - 1);
    refine(grid, n, n);
    skip(grid, n, n);
    leave_gaps(grid, n, n, argc - 1);
    printf("%g %g %g\n", grid[1][0], pool[4 * n * n + n + 1], pool[6 * n * n + 1]);
    return 0;
}
