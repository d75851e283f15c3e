// A lock is never held across a call that may take one: on some inputs this loop calls itself.
// RUN: %fresh && cp %s prog.c
// RUN: not %heddle tune prog.c --threads 2 --budget 0.1 --goal 0.5 --force prog.c:11=lock 2>&1 | FileCheck %s
// CHECK: --force
// RUN: %heddle tune prog.c --threads 2 --budget 0.1 --goal 0.5 --force prog.c:11=atomic
#include <stdio.h>

static unsigned count(int depth)
{
    unsigned total = 0;
    for (int i = 0; i < 40 * depth; i++)
        total += count(depth - 1) + 1;
    return total;
}

int main(int argc, char **argv)
{
    printf("%u\n", count(argc));
    return 0;
}
