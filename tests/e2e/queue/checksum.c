// Work that only feeds a carried value leaves its statement, however deep in the expression it stands.
// RUN: %fresh && python3 %S/Inputs/split.py %heddle %s 60 0 1 9
// RUN: FileCheck %s < heddle-out/heddle.patch
// CHECK: sum = sum + queue[slot].work_value;
// CHECK: hash = (hash * 31 + queue[slot].{{.*}}) % 1000003;
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double work(double x)
{
    for (int k = 0; k < 400; k++)
        x = sin(x) + 0.01 * k;
    return 1000 * x;
}

static double add(int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++) // force: queue strip:4
        sum = sum + work(i);
    return sum;
}

static unsigned digest(int n)
{
    unsigned hash = 7;
    for (int i = 0; i < n; i++) // force: queue strip:4
        hash = (hash * 31 + (unsigned)work(i)) % 1000003;
    return hash;
}

int main(int argc, char **argv)
{
    printf("%a\n", add(atoi(argv[1])));
    printf("%u\n", digest(atoi(argv[1])));
    return 0;
}
