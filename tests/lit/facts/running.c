// An index that inner loops advance is a counter of the outer loop if they always run equally long.
// RUN: %fresh && python3 %S/Inputs/facts.py %heddle %s --args="12 5" | FileCheck %s
// RUN: %build/bin/test_exercise 3 "9 -2" "0 3" "7 1" -- running.c --args="12 5" --cflags=-O0 --threads=3 | FileCheck %s --check-prefix=TRIED
// TRIED: tried recompute
#include <stdio.h>
#include <stdlib.h>

static unsigned out[4000];

static unsigned mix(unsigned x)
{
    for (int round = 0; round < 300; round++)
        x = (x ^ x >> 13) * 2654435761u + 7u;
    return x;
}

int main(int argc, char **argv)
{
    int rows = atoi(argv[1]), width = atoi(argv[2]), at = 0;
    // CHECK: flat: map proven
    for (int i = 0; i < rows; i++) // flat
        for (int j = 0; j < width; j++)
            out[at++] = mix(i + j);
    // CHECK: deep: map proven
    for (int i = 0; i < rows; i++) // deep
        for (int j = width; j >= 0; j -= 2)
            for (int k = 1; k <= width; k++, at++)
                out[at] = mix(i + j + k);
    unsigned *to = out + at;
    // CHECK: pointer: map proven
    for (int i = 0; i < rows; i++) // pointer
        for (int j = 0; j != 3; j++)
            *to++ = mix(i * j);
    // CHECK: triangle: {{ordered|pipeline}} none
    for (int i = 0; i < rows; i++) // triangle
        for (int j = 0; j < i; j++)
            *to++ = mix(i * j);
    // CHECK: broken: {{ordered|pipeline}} none
    for (int i = 0; i < rows; i++) // broken
        for (int j = 0; j < 3; j++) {
            *to++ = mix(i * j);
            if (i == width)
                break;
        }
    // A running mean orders only its own updates.
    // CHECK: mean: pipeline
    // CHECK-NOT: this work needs
    unsigned mean = 0;
    for (int i = 0; i < rows; i++) { // mean
        unsigned delta = mix(i) - mean;
        mean += delta / 4;
    }
    for (int i = 0; i < 4000; i++)
        mean = mean * 31 + out[i];
    printf("%u %d %d\n", mean, at, (int)(to - out));
    return 0;
}
