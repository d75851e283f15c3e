// Library calls, counters and stack blocks that only look like the usual ones.
// RUN: %fresh && cc -O2 -w %s -o plain && %heddle cc -O2 %s -o marked 2>&1 | FileCheck %s --implicit-check-not=warning
// RUN: ./plain > expected && env OMP_NUM_THREADS=2 HEDDLE_STRIP=64 ./marked | diff expected -
#include <alloca.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

enum { COUNT = 4000 };

typedef int Four __attribute__((vector_size(16)));

Four four;
wchar_t wide[COUNT][16];
char text[COUNT + 1], *volatile hidden = text;
long results[COUNT], *kept[COUNT];

static void report(void)
{
    long sum = four[0] + four[1];
    for (int i = 0; i < COUNT; i++)
        sum = sum * 31 % 1000003 + results[i];
    printf("%ld\n", sum);
}

__attribute__((noinline)) static int last_of(int *numbers, int count)
{
    for (int k = 0; k < count; k++)
        numbers[k] = k;
    return numbers[count - 1];
}

int main(int argc, char **argv)
{
    // CHECK: warning: {{.*}} calls `wcslen`
#pragma heddle parallel
    for (int i = 0; i < COUNT; i++) {
        for (int k = 0; k < i % 15; k++)
            wide[i][k] = L'a' + k;
        results[i] = (long)wcslen(wide[i]);
    }
    report();

    char *view = hidden;
#pragma heddle parallel
    for (int i = 0; i < COUNT; i++)
        for (int k = 0; k < i % 15; k++) {
            four += (Four){k, i, 1, 2};
            view[i] += (char)k;
        }
    report();

    memset(text, 'a', COUNT);
    size_t no_limit = -(size_t)argc;
#pragma heddle parallel
    for (int i = 0; i < COUNT; i++) {
        results[i] = (long)strnlen(view, no_limit);
        if (i % 50 == 0)
            text[COUNT - 1 - i] = 0;
    }
    report();

#pragma heddle parallel
    for (int i = 0; i < COUNT; i++) {
        int numbers[i % 5 + argc];
        results[i] = last_of(numbers, i % 5 + argc);
    }
    report();

    // CHECK: warning: {{.*}} it calls alloca
#pragma heddle parallel
    for (int i = 0; i < COUNT; i++) {
        {
            int numbers[i % 5 + argc];
            results[i] = last_of(numbers, i % 5 + argc);
        }
        kept[i] = alloca(argc * sizeof(long));
        *kept[i] = i;
    }
    for (int i = 0; i < COUNT; i++)
        results[i] += *kept[i];
    report();
}
