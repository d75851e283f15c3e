// The queue does not grow with the iterations, and the loop does without it if it cannot be allocated.
// RUN: %fresh && python3 %S/Inputs/split.py %heddle %s 300 3000
// RUN: cc -fopenmp patched/bounds.c %S/Inputs/allocator.c -Wl,--wrap=malloc -o counted -lm
// RUN: ./counted 300 2>few >/dev/null && ./counted 3000 2>many >/dev/null && cmp few many
// RUN: FileCheck %s < many
// RUN: ./original 300 > expected && env NO_MEMORY=1 ./counted 300 | cmp - expected
// CHECK: allocating {{[1-9][0-9]*}} bytes
// CHECK-NOT: allocating
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 0;
    for (int i = 0; i < n; i++) { // force: queue strip:64
        double x = i;
        for (int k = 0; k < 200; k++)
            x = sin(x) + 0.01 * k;
        printf("%d %.17g\n", i, x);
    }
    return 0;
}
