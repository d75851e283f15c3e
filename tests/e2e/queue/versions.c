// A flag that changes the structure, and storage that a parallel stage needs moves for.
// RUN: %fresh && python3 %S/Inputs/split.py %heddle %s "30 0,30 1" "0 0" "1 1" "13 0" "13 1"
// RUN: sed '/^\/\//d' patched/versions.c | FileCheck %s
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct encoder {
    int rate_control;
    double step;
    long bits;
};

static double work(double x)
{
    for (int k = 0; k < 400; k++)
        x = sin(x) + 0.01 * k;
    return x;
}

static double quantize(const struct encoder *e, double x)
{
    return work(x / e->step);
}

// CHECK-LABEL: static void encode(
// CHECK: if ({{.*}}!e->rate_control)
// CHECK: #pragma omp parallel for
// CHECK-NOT: for (slot
// CHECK: for (slot
// CHECK-NOT: for (slot
// CHECK: quantize(
// CHECK: } else {
// CHECK: #pragma omp parallel for
// CHECK: for (slot
// CHECK: for (slot
// CHECK: quantize(
// CHECK: e->step =
static void encode(struct encoder *e, int n)
{
    for (int i = 0; i < n; i++) { // force: queue strip:4
        double coefficient = work(i);
        double level = quantize(e, coefficient);
        e->bits = e->bits * 3 % 1000003 + (long)(1e6 * level);
        if (e->rate_control)
            e->step = 1 + e->bits % 5;
    }
    printf("%ld\n", e->bits);
}

// CHECK-LABEL: static void draw_rows(
// CHECK: ordered schedule(monotonic : dynamic)
// CHECK: #pragma omp ordered
static void draw_rows(int n, int width)
{
    unsigned char *row = malloc((size_t)width);
    for (int y = 0; y < n; y++) { // force: queue:overlapped strip:4
        for (int x = 0; x < width; x++)
            row[x] = (unsigned char)('a' + (long)(1e9 * work(x + y)) % 26);
        fwrite(row, 1, (size_t)width, stdout);
    }
    free(row);
}

// CHECK-LABEL: static void count(
// CHECK: reduction(+ : hits)
static void count(int n)
{
    long hits = 0;
    for (int i = 0; i < n; i++) { // force: queue strip:4
        double x = i;
        for (int k = 0; k < 400; k++) {
            x = sin(x) + 0.01 * k;
            hits += x > 2;
        }
        printf("%.17g\n", x);
    }
    printf("%ld\n", hits);
}

int main(int argc, char **argv)
{
    struct encoder e = {argc > 2 && atoi(argv[2]), 2, 0};
    int n = atoi(argv[1]);
    encode(&e, n);
    draw_rows(n, n % 3 + 2);
    count(n);
    return 0;
}
