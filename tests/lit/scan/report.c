// The report gives each loop's facts, and reasons as diagnostics. The output varies and the run is short: no matter.
// RUN: %fresh && cp %s prog.c
// RUN: %heddle scan prog.c --all --trace-all --threads 4 | FileCheck %s
#include <stdio.h>
#include <unistd.h>

static double a[500], b[500];

int main(void)
{
    double sum = 0;
    // CHECK: prog.c:[[@LINE+8]]:5: loop in main, {{.*}}% of the run time
    // CHECK-NEXT: trips 500 iterations
    // CHECK-NEXT: pattern reduce (static: reduce, trace: reduce)
    // CHECK-NEXT: evidence proven
    // CHECK-NEXT: inputs b[]
    // CHECK-NEXT: outputs a[], sum
    // CHECK-NEXT: storage a[] (disjoint), {{.*}}sum (reduction
    // CHECK: at best {{.*}}x on 4 threads
    for (int i = 0; i < 500; i++) {
        a[i] = b[i] + i;
        sum += b[i] * i;
    }
    // CHECK: prog.c:[[@LINE+6]]:5: loop in main
    // CHECK: pattern ordered
    // CHECK: moves none
    // CHECK: prog.c:[[@LINE+4]]:{{[0-9]+}}: note: {{.*}}a[i - 1]
    // CHECK-NEXT: [[@LINE+3]] | a[i] = a[i - 1] * a[i] + 1;
    // CHECK-NEXT: | ^
    for (int i = 1; i < 500; i++)
        a[i] = a[i - 1] * a[i] + 1;
    b[getpid() % 500] = 1;
    printf("%g %g %d\n", sum, a[9], (int)getpid());
}
// CHECK: 1 of 2 loops can run in parallel.

// RUN: %heddle scan prog.c --static --json | FileCheck %s --check-prefix=JSON
// JSON: "format": 1
// JSON: "line": 20,
// JSON: "function": "main"
// JSON: "pattern": "reduce"
// JSON: "outcome": "parallel"
// JSON: "line": 30,
// JSON: "outcome": "refused"
