// A guard keeps the patch right on an input that the trace never saw. An open hazard, or evidence below the level that
// was asked for, keeps the loop sequential until the user vouches for it.
// RUN: %fresh && cp %s prog.c && cc -O2 prog.c -o original -lm
// RUN: %heddle tune prog.c --args=0 --threads 2 --budget 1 --force prog.c:25=parallel | FileCheck %s --check-prefix=GUARD
// RUN: ./original 1 > expected && env OMP_NUM_THREADS=4 heddle-out/program 1 | diff expected -
// RUN: not %heddle tune prog.c --args=0 --threads 2 --budget 1 --force prog.c:25=parallel --evidence proven 2>&1 | FileCheck %s --check-prefix=WEAK
// RUN: not %heddle tune prog.c --args=0 --threads 2 --budget 1 --force prog.c:31=parallel 2>&1 | FileCheck %s --check-prefix=OPEN
// RUN: %heddle tune prog.c --args=0 --threads 2 --budget 1 --force prog.c:31=parallel --assume prog.c:31 | FileCheck %s --check-prefix=ASSUMED
// GUARD: prog.c:25 {{.*}}guarded
// WEAK: --force prog.c:25:
// OPEN: --force prog.c:31:
// ASSUMED: prog.c:31 {{.*}}assumed
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 40000 };

static double work(double x)
{
    return 0.999 * x + sin(x) / 8 + 1;
}

static void smooth(double *to, const double *from) {
    for (int i = 1; i < N; i++)
        to[i] = work(from[i - 1]);
}

static void relax(double *value, const int *partner)
{
    for (int i = 0; i < N; i++)
        value[i] = work(value[partner[i]]);
}

int main(int argc, char **argv)
{
    int in_place = argc > 1 && atoi(argv[1]);
    double *in = calloc(N, sizeof *in), *out = in_place ? in : calloc(N, sizeof *out), sum = 0;
    int *partner = calloc(N, sizeof *partner);
    for (int i = 0; i < N; i++)
        in[i] = partner[i] = i;
    smooth(out, in);
    relax(out, partner);
    for (int i = 0; i < N; i++)
        sum += out[i];
    printf("%.6f\n", sum);
}
