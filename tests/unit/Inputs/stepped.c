#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 20000, CELLS = 4000 };

int cells[CELLS], checks, total;

static void report(int steps, int *counts)
{
    printf("%d %d %d\n", steps, counts[0], checks / 4);
}

int main(int argc, char **argv)
{
    int counts[argc], step;
    counts[0] = 0;
    for (step = 1; step <= STEPS; step++) { // @steps
        for (int i = 0; i < CELLS; i++) // @cells
            cells[i]++;
        counts[0] = cells[step % CELLS];
        for (int i = 0; step > STEPS - 200 && i < 4; i++)
            checks++;
        if (step > STEPS / 2 && step % 1000 == 1)
            for (int i = 0; i < 4; i++) // @rare
                total += cells[i];
        if (step == STEPS && strcmp(argv[1], "exit") == 0) {
            report(step, counts);
            exit(0);
        }
    }
    for (int i = 0; i < 4; i++) // @late
        total += cells[i];
    report(step - 1, counts);
}
