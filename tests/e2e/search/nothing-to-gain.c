// A true chain stays sequential, with its reason, and that is a success.
// RUN: %fresh && cp %s prog.c
// RUN: %heddle tune prog.c --threads 2 --budget 2 | FileCheck %s
// RUN: test ! -s heddle-out/heddle.patch && heddle-out/program && grep -q '"speedup": 1.0' heddle-out/result.json
// CHECK: Nothing was changed. No hot loop can safely run in parallel.
// CHECK: prog.c:13 (main) sequential: {{.*}}state
// CHECK-NEXT: in parallel it would gain up to
#include <stdio.h>

int main(void)
{
    unsigned long state = 1;
    for (int i = 0; i < 10000000; i++)
        state = state * state % 1000003 + 7;
    printf("%lu\n", state);
}
