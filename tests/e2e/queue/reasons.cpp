// Loops that must not be split say why.
// RUN: %fresh && cp %s . && %heddle scan reasons.cpp --args=200 --all --tolerance=0 > scan.txt
// RUN: FileCheck %s < scan.txt
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double work(double x)
{
    for (int k = 0; k < 400; k++)
        x = sin(x) + 0.01 * k;
    return x;
}

static void chain(int n)
{
    double vector = 0;
    for (int i = 0; i < n; i++) {
        // CHECK-DAG: reasons.cpp:[[@LINE+1]]:{{.*}} the chain goes on here, through `guess`
        double guess = vector + i;
        // CHECK-DAG: reasons.cpp:[[@LINE+2]]:{{.*}} needs the `vector` of the previous iteration
        // CHECK-DAG: could then run up to {{[0-9.]+}} times as fast
        double found = work(guess);
        // CHECK-DAG: reasons.cpp:[[@LINE+1]]:{{.*}} the chain closes here: `vector`
        vector = found / 2;
        printf("%g\n", vector);
    }
}

static double wander(double x)
{
    // CHECK-DAG: reasons.cpp:[[@LINE+1]]:{{.*}} how often and how `rand` is used here
    while (work(x) < 3.6 && rand() % 4)
        x += 1;
    return x;
}

static double checked(int i, int n)
{
    if (i > n / 2 + 1000)
        throw i;
    return work(i);
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

int main(int, char **argv)
{
    int n = atoi(argv[1]);
    chain(n);
    for (int i = 0; i < n; i++)
        printf("%g\n", wander(i));
    try {
        for (int i = 0; i < n; i++)
            // CHECK-DAG: reasons.cpp:[[@LINE+1]]:{{.*}} this may throw or jump out when later iterations have begun
            printf("%g\n", checked(i, n));
    } catch (int i) {
        printf("stopped at %d\n", i);
    }
    static int keys[500];
    for (int i = 0; i < n; i++) {
        keys[i] = keys[499] + i * 7919 % 101;
        // CHECK-DAG: reasons.cpp:[[@LINE+1]]:{{.*}} `qsort` holds much of this loop's time
        qsort(keys, 500, sizeof *keys, compare);
    }
    printf("%d\n", keys[499]);
}
