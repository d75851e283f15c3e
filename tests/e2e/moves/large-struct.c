// A struct that is only assigned whole is still too large for a thread's stack.
// RUN: %fresh && cp %s prog.c
// RUN: not %heddle tune prog.c --cflags=-O0 --threads=2 --budget=1 --force 'prog.c:15=private(big)' 2>&1 | FileCheck %s
// CHECK: private(big) does not apply
#include <stdio.h>

static struct {
    unsigned x;
    char rest[1 << 20];
} big, bigs[2] = {{1}, {2}};
static unsigned out[8];

int main(void)
{
    for (int i = 0; i < 8; i++) {
        big = bigs[i & 1];
        out[i] += big.x;
    }
    printf("%u\n", out[3]);
    return 0;
}
