// A variable that the body or a callee declares without a value does not get that of the iteration before.
// RUN: %fresh && python3 %S/Inputs/facts.py %heddle %s --args=64 | FileCheck %s --implicit-check-not=temporary
#include <stdio.h>
#include <stdlib.h>

static void find(double *a, int count, double **found)
{
    for (int j = 0; j < count; j++) {
        if (a[j] >= 0) {
            *found = &a[j];
            return;
        }
    }
}

static double first_natural(double *a, int count)
{
    double *p;
    find(a, count, &p);
    return *p;
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]);
    double *a = calloc(2 * n, sizeof *a), *b = calloc(n, sizeof *b);
    // CHECK-LABEL: in_callee: stencil proven
    for (int i = 0; i < n; i++) // in_callee
        b[i] += first_natural(a + i, n);
    // CHECK-LABEL: in_body: map proven
    for (int i = 0; i < n; i++) { // in_body
        double *p;
        if (i % 3)
            p = a + i;
        for (int j = 0; j < i % 3; j++)
            b[i] += *p;
    }
    printf("%f\n", b[3]);
}
