// Where the number of draws depends on the work, iterations get streams of their own, but only if races are allowed.
// RUN: %fresh && cp %s .
// DEFINE: %{tune} = %heddle tune streams.c --args=4000 --threads=2 --tolerance=0.1 --budget=1 --goal=0.5 \
// DEFINE:     --force=streams.c:31=queue:streams
// RUN: not %{tune}
// RUN: %{tune} --allow-races | FileCheck %s
// RUN: env OMP_NUM_THREADS=1 heddle-out/program 4000 > one && env OMP_NUM_THREADS=7 heddle-out/program 4000 | cmp - one
// CHECK: streams.c:31 {{.*}} a random stream for each iteration{{.*}} [statistical]
#include <stdio.h>
#include <stdlib.h>

static unsigned long long state = 1;

static double uniform(void)
{
    state = state * 6364136223846793005ULL + 1;
    return (double)(state >> 11) / 9007199254740992.0;
}

static int escape_time(double width)
{
    int steps = 0;
    for (double x = 0; x * x < width; steps++)
        x += uniform() - 0.5;
    return steps;
}

int main(int argc, char **argv)
{
    long total = 0, n = atol(argv[argc - 1]);
    for (long i = 0; i < n; i++)
        total += escape_time(9 + i % 2);
    printf("%.3f\n", (double)total / (double)n);
    return 0;
}
