// Doomed iterations that would spin, abort or tell the threads apart change nothing.
// RUN: %fresh && cc -O2 -w %s -o plain && %heddle cc -O2 -D_FORTIFY_SOURCE=2 %s -o marked 2>&1 | FileCheck %s
// RUN: export OMP_NUM_THREADS=3 HEDDLE_STRIP=96
// RUN: ./plain > expected && timeout 100 ./marked | diff expected -
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { COUNT = 1000, LAST = 500 };

unsigned long starts[COUNT];
int levels[COUNT], lengths[COUNT], sums[COUNT];
char text[2 * COUNT];
pthread_t owners[COUNT];

// The exit is queued, and the sequence from 0 never ends.
__attribute__((noinline)) static long steps_until(long limit)
{
    long sum = 0;
#pragma heddle parallel
    for (int i = 0; i < COUNT; i++) {
        int steps = 0;
        for (unsigned long value = starts[i]; value != 1; steps++)
            value = value & 1 ? 3 * value + 1 : value / 2;
        if ((sum += steps) >= limit)
            break;
    }
    return sum;
}

__attribute__((noinline)) void raise_all(int *to, const int *from, int count)
{
#pragma heddle parallel
    for (int i = 0; i < count; i++)
        while (from[i] < 100)
            to[i] = to[i] * 3 % 101 + 1 + to[i];
}

__attribute__((noinline)) static void sum_words(void)
{
#pragma heddle parallel
    for (int i = 0; i < COUNT; i++) {
        if (lengths[i] == 0)
            break;
        char word[32];
        memcpy(word, text + i, lengths[i]);
        for (int j = 0; j < 20000; j++)
            sums[i] = sums[i] % 1000 * 3 + word[j % lengths[i]];
    }
}

int main(void)
{
    for (int i = 0; i < COUNT; i++) {
        starts[i] = i <= LAST ? 4 : 0;
        lengths[i] = i < LAST ? 1 + i % 32 : i == LAST ? 0 : COUNT;
        text[i] = (char)(i % 100);
    }
    printf("%ld\n", steps_until(2 * (LAST + 1)));
    raise_all(levels, levels, COUNT);
    sum_words();
    // CHECK-NOT: warning
    // CHECK: doomed.c:[[#@LINE+2]]: warning: {{.*}} calls `pthread_self`
#pragma heddle parallel
    for (int i = 0; i < COUNT; i++)
        owners[i] = pthread_self();
    for (int i = 0; i < COUNT; i++)
        printf("%d %d %d\n", levels[i], sums[i], owners[i] == pthread_self());
}
