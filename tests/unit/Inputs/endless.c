#include <stdio.h>
#include <stdlib.h>

double cells[1000], total;

int main(int argc, char **argv)
{
    int rounds = atoi(argv[1]);
    for (int round = 0; round < rounds; round++) // @rounds
        for (int i = 0; i < 1000; i++) // @cells
            cells[i] += i;
    for (int i = 0; i < 10 && rounds > 10; i++) // @late
        total += cells[i];
    printf("%g\n", total);
}
