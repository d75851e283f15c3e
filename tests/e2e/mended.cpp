// As mended.c, for C++.
// RUN: %fresh && cp %s mended.cpp
// RUN: %build/bin/test_exercise 4 "200 1" -- mended.cpp --args="40 0" --cflags=-O0 --threads=3 | FileCheck %s
// CHECK: tried queue
#include <stdio.h>
#include <stdlib.h>

static unsigned out[1000];

static unsigned mix(unsigned x)
{
    for (int round = 0; round < 300; round++)
        x = (x ^ x >> 13) * 2654435761u + 7u;
    return x;
}

template <typename Work> __attribute__((noinline)) static void run(Work work) { work(); }

// A queue once made the captured variable private.
static void captured(int n)
{
    unsigned last = 5;
    run([&] {
        for (int i = 0; i < n; i++) {
            out[i] = mix(i);
            last = out[i] - last;
        }
    });
    printf("%u\n", last);
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]);
    captured(n);
    for (int i = 0; i < n; i++)
        printf("%u\n", out[i]);
}
