// A state that each draw changes through its address. Inlining hides all but the last of those writes.
// RUN: %fresh && python3 %S/Inputs/split.py %heddle %s 40 0 1 13
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double draw(unsigned *state)
{
    *state = *state * 69069 + 1;
    return *state >> 16;
}

static double work(double x)
{
    for (int k = 0; k < 400; k++)
        x = sin(x) + 0.01 * k * x;
    return x;
}

int main(int argc, char **argv)
{
    int n = atoi(argv[argc - 1]);
    unsigned state = 5;
    double x, results[64] = {0};
    for (int i = 0; i < n; i++) { // force: queue
        x = draw(&state);
        x += draw(&state);
        x += draw(&state);
        results[i] = work(x) + x;
    }
    for (int i = 0; i < n; i++)
        printf("%g\n", results[i]);
    return 0;
}
