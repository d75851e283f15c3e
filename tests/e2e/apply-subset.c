// apply takes some loops after checking them by themselves, and verify --rebuild then guards the edited sources.
// RUN: %fresh && cp %s prog.c
// RUN: %heddle tune prog.c --threads 2 --budget 0.1 --goal 0.5 --force prog.c:59=parallel --force prog.c:61=parallel

// RUN: not %heddle apply --only prog.c:60 2>&1 | FileCheck %s --check-prefix=SLIP
// SLIP: the patch changes no loop at prog.c:60; its loops are: prog.c:59, prog.c:61
// RUN: not %heddle apply --skip prog.c:59 --skip prog.c:61 2>&1 | FileCheck %s --check-prefix=NONE
// NONE: leave none of the patch's loops
// RUN: not %heddle verify --rebuild 2>&1 | FileCheck %s --check-prefix=SEQUENTIAL
// SEQUENTIAL: the program has no parallel region

// A subset that fails its checks is not applied.
// RUN: not env SKEW=1 %heddle apply --only prog.c:61 2>&1 | FileCheck %s --check-prefix=WRONG && cmp prog.c %s
// WRONG: no file was touched, since the subset failed the check of results

// RUN: %heddle apply --only prog.c:61 2>&1 | FileCheck %s --check-prefix=SUBSET
// SUBSET: verifying the subset: prog.c:61
// SUBSET: fresh runs matched the original
// SUBSET: Patched
// RUN: grep -A1 '^ *#pragma omp' prog.c > pragmas && test "$(grep -c omp pragmas)" = 1 && rm pragmas
// RUN: grep -A2 '^ *#pragma omp' prog.c | grep cubes
// RUN: %heddle apply --skip prog.c:59 | grep 'already applied'
// RUN: not %heddle apply 2>&1 | grep 'a part of the patch is applied'
// RUN: %heddle verify | FileCheck %s --check-prefix=TUNED --implicit-check-not=edited
// TUNED: Accepted

// A checkout without results.
// RUN: mkdir checkout && cp prog.c checkout && cd checkout
// RUN: %heddle verify --rebuild prog.c --threads 2 --goal 0.5 | FileCheck %s --check-prefix=CLEAN
// CLEAN: Accepted: 5 of 5
// CLEAN: Race check: ThreadSanitizer found no race
// RUN: sed -i 's/^        cubes.i. = /&(last = i) * 0 + /; s/ schedule(.*)//' prog.c
// RUN: not %heddle verify --rebuild prog.c --threads 2 --json | FileCheck %s --check-prefix=RACE
// RACE: "accepted": false
// RACE: "outcome": "race"
// RUN: not %heddle verify prog.c 2>&1 | grep 'only with --rebuild'

// RUN: cd .. && %heddle apply --reverse && cmp prog.c %s

#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 2000 };

// With SKEW set, the result depends on whether OpenMP's runtime is linked in.
extern void GOMP_barrier(void) __attribute__((weak));

#define SKEW (getenv("SKEW") && GOMP_barrier)

static long squares[COUNT];

static long cubes[COUNT];
long last;

int main(void)
{
    long skew = SKEW;

    for (long i = 0; i < COUNT; i++)
        squares[i] = i * i;
    for (long i = 0; i < COUNT; i++)
        cubes[i] = i * i * i;
    printf("%ld %ld\n", squares[COUNT - 1], cubes[COUNT - 1] + skew);
    return 0;
}
