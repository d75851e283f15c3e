// Loops that look as if a callee's output or draws could be queued, or a flag be tested once. Whatever is offered for
// them must be right.
// RUN: %fresh && cp %s doubts.c
// RUN: %build/bin/test_exercise 2 "200 1" -- doubts.c --args="40 0" --cflags=-O1 --threads=3 | FileCheck %s
// CHECK: tried queue
#include <stdio.h>
#include <stdlib.h>

static unsigned out[1000], serial;
static int chained;
static FILE *journal;
static struct stream { unsigned level; } streams[1000];

static unsigned mix(unsigned x)
{
    for (int round = 0; round < 3000; round++)
        x = (x ^ x >> 13) * 2654435761u + 7u;
    return x;
}

static unsigned numbered(unsigned x)
{
    x = mix(x);
    if (x % 3 == 0)
        printf("%u: %u\n", serial++, x);
    if (x % 5 == 0)
        puts("five");
    return x;
}

static void state_in_argument(int n)
{
    for (int i = 0; i < n; i++)
        out[i] = numbered(i);
}

static unsigned logged(unsigned x)
{
    x = mix(x);
    if (x % 3 == 0) {
        printf("begin %u\n", x);
        fprintf(journal, "between\n");
        printf("end\n");
    }
    return x;
}

static void two_streams_of_one_file(int n)
{
    for (int i = 0; i < n; i++)
        out[i] += logged(i);
}

static unsigned retried(void)
{
    unsigned tries = 0, x;
again:
    tries++;
    x = mix(rand());
    if (x % 4 == 0)
        goto again;
    return tries + x;
}

static void draw_after_label(int n)
{
    for (int i = 0; i < n; i++)
        out[i] += retried();
}

static void carried_in_sizeof(int n)
{
    unsigned total = 0;
    for (int i = 0; i < n; i++) {
        unsigned char bytes[sizeof total];
        total = total * 3 + mix(i);
        bytes[1] = total >> 8;
        printf("%d\n", bytes[1]);
    }
}

__attribute__((noinline)) void flag_with_two_names(int n, int setting, int *flag)
{
    unsigned last = 1;
    for (int i = 0; i < n; i++) {
        if (i == 20)
            *flag = setting;
        unsigned x = i;
        if (chained)
            x = last;
        last = mix(x);
        printf("%u\n", last);
    }
}

static unsigned checked(unsigned x)
{
    x = mix(x);
    if (x == 12345) {
        fprintf(stderr, "bad\n");
        exit(1);
    }
    return x;
}

// The search for stages must end, though the work may exit and seems to print.
static void exit_beside_own_stream(int n)
{
    unsigned seed = 1;
    for (int i = 0; i < n; i++) {
        seed = seed * seed + 3;
        streams[i].level = checked(seed);
    }
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]), unused;
    journal = stdout;
    state_in_argument(n);
    two_streams_of_one_file(n);
    draw_after_label(n);
    carried_in_sizeof(n);
    flag_with_two_names(n, atoi(argv[2]), argc > 2 ? &chained : &unused);
    exit_beside_own_stream(n);
    for (int i = 0; i < n; i++)
        printf("%u %u\n", out[i], streams[i].level);
    return 0;
}
