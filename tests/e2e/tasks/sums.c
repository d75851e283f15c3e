// Recursion that combines results, walks a tree or loops over its calls; and plain calls in a row.
// RUN: %fresh && python3 %S/../queue/Inputs/split.py %heddle %s 6 0 1 8
// RUN: FileCheck %s < heddle-out/heddle.patch
// CHECK: + return part1 + part2;
// CHECK: + #pragma omp task default(shared) firstprivate(count, bit)
// CHECK: +static void place_tasks
// CHECK: #pragma omp atomic
// CHECK-NEXT: solutions++;
// CHECK: + #pragma omp parallel sections
// CHECK-COUNT-2: #pragma omp section
// CHECK-NOT: #pragma omp section
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Tree {
    struct Tree *left, *right;
    int key, size;
    double weight;
} Tree;

static long solutions;

long fib(int n)
{
    if (n < 2)
        return n;
    return fib(n - 1) + fib(n - 2); // force: tasks
}

static double area(double from, double to, int depth)
{
    if (depth == 0)
        return (to - from) * sin(from);
    const double middle = (from + to) / 2;
    const double lower = area(from, middle, depth - 1); // force: tasks
    const double upper = area(middle, to, depth - 1);
    return lower + upper;
}

static long queens(unsigned all, unsigned columns, unsigned rising, unsigned falling)
{
    if (columns == all)
        return 1;
    long count = 0;
    unsigned open = all & ~(columns | rising | falling);
    while (open) { // force: tasks
        unsigned bit = open & -open;
        open -= bit;
        count += queens(all, columns | bit, (rising | bit) << 1, (falling | bit) >> 1);
    }
    return count;
}

static void place(int n, int row, unsigned columns, unsigned rising, unsigned falling)
{
    if (row == n) {
        solutions++;
        return;
    }
    for (int c = 0; c < n; c++) { // force: tasks
        if ((columns | rising | falling) >> c & 1)
            continue;
        place(n, row + 1, columns | 1u << c, (rising | 1u << c) << 1, (falling | 1u << c) >> 1);
    }
}

static Tree *insert(Tree *tree, int key)
{
    if (!tree) {
        tree = calloc(1, sizeof *tree);
        tree->key = key;
    } else if (key < tree->key) {
        tree->left = insert(tree->left, key);
    } else {
        tree->right = insert(tree->right, key);
    }
    return tree;
}

static int weigh(Tree *tree)
{
    if (!tree)
        return 0;
    for (int i = 0; i < 20; i++)
        tree->weight += sin(tree->key + i);
    tree->size = 1 + weigh(tree->left) + weigh(tree->right); // force: tasks
    return tree->size;
}

static double release(Tree *tree)
{
    if (!tree)
        return 0;
    double weight = tree->weight;
    if (tree->left) // force: tasks
        weight += release(tree->left);
    if (tree->right)
        weight += release(tree->right);
    free(tree);
    return weight;
}

static double orbit(double x, long steps)
{
    for (long i = 0; i < steps; i++)
        x = sin(x) + 1;
    return x;
}

static void spin(double *x, long steps)
{
    for (long i = 0; i < steps; i++)
        *x = cos(*x) * 1.9;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 0;
    printf("%ld %.17g\n", fib(2 * n), area(0, 3, n));
    printf("%ld\n", queens((1u << n) - 1, 0, 0, 0));
    place(n, 0, 0, 0, 0);
    Tree *tree = NULL;
    for (unsigned i = 0, key = 1; i < 1u << n; i++)
        tree = insert(tree, (int)((key = key * 1664525 + 1013904223) >> 8));
    printf("%ld %d\n", solutions, weigh(tree));
    printf("%.17g\n", release(tree));
    double y = 0.5;
    double x = orbit(0.1, 400L << n); // force: tasks
    spin(&y, 400L << n);
    spin(&x, 400L << n);
    printf("%.17g %.17g\n", x, y);
    return 0;
}
