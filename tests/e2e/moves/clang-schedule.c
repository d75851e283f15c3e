// clang must not be told that a thread's own iterations are independent: here they share its copy of the bins.
// RUN: %fresh && cp %s prog.c
// RUN: %heddle tune prog.c --threads 2 --budget 0.1 --goal 0.5 --force prog.c:14=schedule:dynamic,64 && %heddle apply
// RUN: clang-19 -O2 -fopenmp -Xclang -disable-llvm-passes -S -emit-llvm prog.c -o - \
// RUN:   | FileCheck %s --implicit-check-not=parallel_accesses
// CHECK: __kmpc_dispatch_init
#include <stdio.h>

static unsigned bins[64];

int main(void)
{
    unsigned hash = 0;
    for (unsigned i = 0; i < 20000; i++)
        bins[i * 2654435761u >> 26] += i;
    for (int bin = 0; bin < 64; bin++)
        hash = hash * 31 + bins[bin];
    printf("%u\n", hash);
    return 0;
}
