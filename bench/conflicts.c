// The loop that bench/conflicts times. Usage: conflicts ITERATIONS RATE REACH
// With probability RATE, an iteration updates the same cell as one of the REACH before it. All others get a fresh one.
#include <stdio.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wunknown-pragmas"

enum { STEPS = 1500 };

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    long count = atol(argv[1]), reach = atol(argv[3]);
    double rate = atof(argv[2]), digest = 0;
    long *target = malloc((size_t)count * sizeof *target);
    double *cells = calloc((size_t)count, sizeof *cells);
    if (!target || !cells)
        return 1;
    srand48(1);
    for (long i = 0; i < count; i++)
        target[i] = i >= reach && drand48() < rate ? target[i - 1 - lrand48() % reach] : i * 7919 % count;

#pragma heddle parallel
    for (long i = 0; i < count; i++) {
        double x = cells[target[i]] + (double)(i % 97);
        for (int step = 0; step < STEPS; step++)
            x = x * 0.999 + 0.25;
        cells[target[i]] = x;
    }

    for (long i = 0; i < count; i++)
        digest = digest * 0.9999 + cells[i];
    printf("%a\n", digest);
    free(target);
    free(cells);
    return 0;
}
