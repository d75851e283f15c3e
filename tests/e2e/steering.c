// --skip and --only choose loops, on the command line and in heddle.ini.
// RUN: %fresh && cp %s prog.c
// RUN: %heddle scan prog.c --static --skip prog.c:30 --json | FileCheck %s --check-prefix=SKIP
// SKIP: "outcome": "skipped"
// SKIP: "outcome": "parallel"

// RUN: printf 'source = prog.c\nonly = ./prog.c:30\n' > heddle.ini
// RUN: %heddle scan --static | FileCheck %s --check-prefix=ONLY
// ONLY: prog.c:30:5: loop in main
// ONLY: moves parallel
// ONLY: prog.c:32:5: loop in main
// ONLY: moves none: left out by --skip or --only

// RUN: not %heddle scan --static --skip prog.c:29 2>&1 | FileCheck %s --check-prefix=SLIP
// SLIP: --skip: no loop {{.*}} starts at prog.c:29; the nearest is on line 30

// RUN: (%heddle tune --force prog.c:32=parallel || echo "status $?") 2>&1 | FileCheck %s --check-prefix=BOTH
// BOTH: --force names the loop at prog.c:32, which --only leaves out
// BOTH: status 2

#include <stdio.h>

enum { COUNT = 2000 };

static long squares[COUNT];
static long cubes[COUNT];

int main(void)
{
    for (long i = 0; i < COUNT; i++)
        squares[i] = i * i;
    for (long i = 0; i < COUNT; i++)
        cubes[i] = i * i * i;
    printf("%ld %ld\n", squares[COUNT - 1], cubes[COUNT - 1]);
    return 0;
}
