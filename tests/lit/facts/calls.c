// Recursion that looks independent, or was on this input, and what stands in the way.
// RUN: %fresh && cp %s . && %heddle scan calls.c --args=4096 --all --threads=2 | FileCheck %s
#include <stdio.h>
#include <stdlib.h>

typedef struct Graph {
    struct Graph *left, *right;
    long value;
} Graph;

static int spare[1 << 16], slots[1 << 16];
static long known[64];

// CHECK-LABEL: calls in shared_buffer
// CHECK: moves none
// CHECK: this overwrites `spare[i - lo]`, and line {{[0-9]+}} wrote `spare[i - lo]` in an earlier one of the calls
static void shared_buffer(int *a, int lo, int hi)
{
    if (hi - lo < 2)
        return;
    int mid = (lo + hi) / 2;
    shared_buffer(a, lo, mid);
    shared_buffer(a, mid, hi);
    for (int i = lo; i < hi; i++)
        spare[i - lo] = a[hi - 1 - (i - lo)];
    for (int i = lo; i < hi; i++)
        a[i] = spare[i - lo];
}

// The halves overlap when n is odd.
// CHECK-LABEL: calls in rounded_up
// CHECK: evidence tested
// CHECK-NEXT: guard a + ((n + 1) / 2) <= (a + n / 2)
static void rounded_up(int *a, int n)
{
    if (n < 2) {
        a[0] = a[0] * 3 + 1;
        return;
    }
    rounded_up(a, (n + 1) / 2);
    rounded_up(a + n / 2, (n + 1) / 2);
}

// CHECK-LABEL: calls in scatter
// CHECK: moves none
// CHECK: `a[slots[lo]]` is written here, and on another input
static void scatter(int *a, int lo, int hi)
{
    if (hi - lo < 2) {
        a[slots[lo]] = lo;
        return;
    }
    scatter(a, lo, (lo + hi) / 2);
    scatter(a, (lo + hi) / 2, hi);
}

// CHECK-LABEL: calls in spill
// CHECK: moves none
// CHECK: `a[lo + i]` is written here, and on another input
static void spill(int *a, int lo, int hi, int width)
{
    if (hi - lo < 2) {
        for (int i = 0; i < width; i++)
            a[lo + i] = lo;
        return;
    }
    spill(a, lo, (lo + hi) / 2, width);
    spill(a, (lo + hi) / 2, hi, width);
}

// CHECK-LABEL: calls in rarely
// CHECK: moves none
// CHECK: this access to `a[lo + 1]` never ran
static void rarely(int *a, int lo, int hi)
{
    if (hi - lo < 2) {
        if (a[lo] < -5)
            a[lo + 1] = 0;
        a[lo] = lo;
        return;
    }
    rarely(a, lo, (lo + hi) / 2);
    rarely(a, (lo + hi) / 2, hi);
}

// The parts meet only eleven levels down.
// CHECK-LABEL: calls in deep
// CHECK: moves none
// CHECK: this reads `a[lo]`, and line {{[0-9]+}} wrote `a[hi]`
static void deep(int *a, int lo, int hi)
{
    if (hi - lo < 2)
        return;
    deep(a, lo, (lo + hi) / 2);
    deep(a, (lo + hi) / 2, hi);
    if (hi - lo == 2 && lo == 0)
        a[hi] = a[lo];
    a[lo] += 1;
}

// CHECK-LABEL: calls in remembered
// CHECK: moves none
// CHECK: this reads `known[n]`
static long remembered(int n)
{
    if (n >= 2 && !known[n])
        known[n] = remembered(n - 1) + remembered(n - 2);
    return n < 2 ? n : known[n];
}

// CHECK-LABEL: calls in towers
// CHECK: moves none
// CHECK: more than one of the calls uses stdout
static void towers(int n, int from, int to)
{
    if (n == 0) {
        printf("%d%d", from, to);
        return;
    }
    towers(n - 1, from, 3 - from - to);
    towers(n - 1, 3 - from - to, to);
}

// CHECK-LABEL: calls in threaded
// CHECK: moves none
// CHECK: this uses `state`, as line {{[0-9]+}} does
static long threaded(int n, long state)
{
    if (n == 0)
        return state * 3 % 1001;
    state = threaded(n - 1, state);
    state = threaded(n - 1, state + 1);
    return state;
}

static Graph *grow(int depth, int share)
{
    Graph *node = calloc(1, sizeof *node);
    if (depth > 0) {
        node->left = grow(depth - 1, share);
        node->right = share ? node->left : grow(depth - 1, share);
    }
    return node;
}

// CHECK-LABEL: calls in visit
// CHECK: moves none
// CHECK: `node->value` is written here, and on another input
static void visit(Graph *node, long path)
{
    if (!node)
        return;
    node->value = path;
    visit(node->left, 2 * path);
    visit(node->right, 2 * path + 1);
}

// CHECK-LABEL: loop in backtrack
// CHECK: moves none
// CHECK: the recursive calls cannot be tasks, because they share `board[]`
static long backtrack(int *board, int n, int row)
{
    long count = row == n;
    for (int c = 0; c < n && row < n; c++) {
        board[row] = c;
        if (row == 0 || abs(board[row - 1] - c) > 1)
            count += backtrack(board, n, row + 1);
    }
    return count;
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]), *a = calloc(2 * n, sizeof *a), board[8];
    for (int i = 0; i < n; i++)
        slots[i] = i / (argc - 1);
    shared_buffer(a, 0, n);
    rounded_up(a, n);
    scatter(a, 0, n);
    spill(a, 0, n, argc - 1);
    rarely(a, 0, n);
    deep(a, 0, n);
    towers(4, 0, 1);
    Graph *graph = grow(6, argc > 2);
    visit(graph, 1);
    printf("%d %ld\n", a[n / 3], graph->left->value);
    printf("%ld\n", remembered(30));
    printf("%ld\n", threaded(8, 1));
    printf("%ld\n", backtrack(board, 5, 0));
}
