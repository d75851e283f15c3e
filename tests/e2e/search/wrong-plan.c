// --force never skips the check of results: reordering this sum changes its last digits, beyond the tolerance.
// RUN: %fresh && cp %s prog.c
// RUN: not %heddle tune prog.c --threads 2 --budget 1 --tolerance 1e-15 --force prog.c:14=schedule:block > log 2>&1
// RUN: FileCheck %s < log
// RUN: test ! -s heddle-out/heddle.patch && cmp heddle-out/program heddle-out/original
// CHECK: Nothing was changed
// CHECK: prog.c:14 (main) sequential: its parallel version failed the check of results
// CHECK-NEXT: a narrow miss: --tolerance {{.*}} would admit it
#include <stdio.h>

int main(void)
{
    float sum = 0;
    for (int i = 1; i < 100000; i++)
        sum += 1.0f / (float)i;
    printf("%.9f\n", sum);
}
