// A lazy table may be filled from a template's parameter, but not from a binding of an argument.
// RUN: %fresh && cp %s . && %heddle scan lazy-tables.cpp --all --json > loops.json
// RUN: %python -c 'import json; [print(s["name"], s["role"]) \
// RUN:   for l in json.load(open("loops.json"))["loops"] for s in l["storage"]]' | FileCheck %s
// CHECK-DAG: table[] cache
// CHECK-DAG: first carried
#include <cstdio>
#include <utility>

template <int N> int square(int k)
{
    static int ready, table[N];
    if (!ready) {
        for (int j = 0; j < N; j++)
            table[j] = j * j;
        ready = 1;
    }
    return table[k];
}

static int first_seen(std::pair<int, int> both)
{
    static int ready, first;
    auto [low, high] = both;
    if (!ready) {
        first = low;
        ready = 1;
    }
    return first + high;
}

int main()
{
    long pure = 0, biased = 0;
    for (int i = 0; i < 300; i++)
        pure += square<16>(i % 16);
    for (int i = 0; i < 300; i++)
        biased += first_seen({i + 2, i});
    std::printf("%ld %ld\n", pure, biased);
}
