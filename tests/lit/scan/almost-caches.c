// A table that is filled more than once, and a memo that other code reads, are no caches.
// RUN: %fresh && cp %s . && %heddle scan almost-caches.c --all --json > loops.json
// RUN: %python -c 'import json; [print(s["name"], s["role"]) \
// RUN:   for l in json.load(open("loops.json"))["loops"] for s in l["storage"]]' | FileCheck %s
// CHECK-DAG: calls carried
// CHECK-DAG: steps carried
// CHECK-DAG: state carried
// CHECK-DAG: doubles[] carried
// CHECK-DAG: triples[] carried
// CHECK-DAG: halves[] cache
#include <stdio.h>
#include <string.h>

// The flag is set only after some calls.
static int warming(void)
{
    static int warm, calls;
    if (!warm) {
        calls = calls * 3 % 101 + 1;
        if (calls == 40)
            warm = 1;
    }
    return calls;
}

// The flag's value comes from what earlier calls left.
static int settling(void)
{
    static int settled, steps;
    if (!settled) {
        steps = steps * 3 % 101 + 1;
        settled = steps == 40;
    }
    return steps;
}

// The value assigned leaves the test on.
static int endless(void)
{
    static int off, state;
    if (off == 0) {
        state = state * 3 % 101 + 1;
        off = 0;
    }
    return state;
}

// An increment elsewhere reads the memo.
static int doubles[8];
static int twice(int k)
{
    if (!doubles[k])
        doubles[k] = 2 * k + 1;
    return doubles[k];
}

// So does a call that resets something else.
static int triples[8];
static int thrice(int k)
{
    if (!triples[k])
        triples[k] = 3 * k + 1;
    return triples[k];
}

// This one is only reset.
static int halves[8];
static int half(int k)
{
    if (!halves[k])
        halves[k] = k / 2 + 1;
    return halves[k];
}

int main(void)
{
    long a = 0, b = 0, c = 0, d = 0, e = 0, f = 0;
    char bytes[4];
    for (int i = 0; i < 300; i++)
        a += warming() * i;
    for (int i = 0; i < 300; i++)
        b += settling() * i;
    for (int i = 0; i < 300; i++)
        c += endless() * i;
    for (int i = 0; i < 300; i++)
        d += twice(i % 8);
    for (int i = 0; i < 300; i++)
        e += thrice(i % 8);
    for (int i = 0; i < 300; i++)
        f += half(i % 8);
    memset(halves, 0, sizeof halves);
    halves[1] = 0;
    memset(bytes, triples[3], sizeof bytes);
    printf("%ld %ld %ld %ld %ld %ld %d %d\n", a, b, c, d, e, f, doubles[3]++, bytes[0]);
}
