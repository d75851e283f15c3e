#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

static volatile unsigned sink;
static jmp_buf escape;
static int scale;

__attribute__((noinline)) static void spin(int n)
{
    for (int i = 0; i < n; i++) // @spin
        sink += i;
}

static void walk(int depth)
{
    for (int child = 0; child < 2 && depth > 0; child++) // @walk
        walk(depth - 1);
}

__attribute__((noinline)) static void jump_at(int n)
{
    for (int i = 0;; i++) // @jumping
        if (i == n)
            longjmp(escape, 1);
}

__attribute__((noinline)) static void quit_at(int i)
{
    if (i == 6) {
        printf("%u\n", sink);
        exit(0);
    }
}

int main(int argc, char **argv)
{
    scale = atoi(argv[1]);
    for (int round = 0; round < 30; round++) // @heavy
        spin(scale);
    for (int round = 0; round < 3; round++) // @light
        spin(scale);

    for (int i = 0; i < 100; i++) { // @triangle
        for (int j = 0; j < i; j++) // @row
            sink++;
        for (int k = 0; k < 3; k++) // @tiny
            sink++;
    }
    for (int i = 0; i < 1000; i++) { // @broken
        if (sink++, i == 4)
            break;
    }
    int n = 0;
    do { // @bottom
        sink++;
    } while (++n < 5);
again: // @label
    if (sink++, --n > 0)
        goto again;
    if (argc > 5)
        while (sink) // @unused
            sink--;

    walk(4);
    for (volatile int attempt = 0; attempt < 4; attempt++) // @retry
        if (!setjmp(escape))
            jump_at(9);
    for (int i = 0; i < 100; i++) // @quitting
        quit_at(i);
}
