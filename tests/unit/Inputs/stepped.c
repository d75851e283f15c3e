#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 20000, CELLS = 4000 };

int cells[CELLS], checks, total;

__attribute__((noinline)) static void report(int steps, int *counts, const char *ending)
{
    printf("%d %d %d\n", steps, counts[0], checks / 4);
    if (strcmp(ending, "exit") == 0)
        exit(0);
}

int main(int argc, char **argv)
{
    int counts[argc];
    counts[0] = 0;
    for (int step = 1; step <= STEPS; step++) { // @steps
        for (int i = 0; i < CELLS; i++) // @cells
            cells[i]++;
        counts[0] = cells[step % CELLS];
        for (int i = 0; step > STEPS - 200 && i < 4; i++)
            checks++;
        if (step > STEPS / 2 && step % 1000 == 1)
            for (int i = 0; i < 4; i++) // @rare
                total += cells[i];
        if (step == STEPS)
            report(step, counts, argv[1]);
    }
    for (int i = 0; i < 4; i++) // @late
        total += cells[i];
}
