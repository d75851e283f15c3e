// What is true of one instance of a template must not be written into the text that all of them share.
// RUN: %fresh && cp %s .
// RUN: %heddle scan instances.cpp --all --json > loops.json
// RUN: %python -c 'import json; [print(s["name"], s["role"], s.get("constant")) \
// RUN:   for l in json.load(open("loops.json"))["loops"] for s in l["storage"]]' | sort | FileCheck %s
// CHECK: alike reduction 5
// CHECK: best[] carried
// CHECK: status reduction None
#include <cstdio>

int values[1000], bins[10];

template <int CODE> int find(int wanted)
{
    int status = 0, alike = 0;
    for (int i = 0; i < 1000; i++)
        if (values[i] == wanted) {
            status = CODE;
            alike = 5;
        }
    return status + alike;
}

template <class Better> void keep(int *best, Better better)
{
    for (int i = 0; i < 1000; i++)
        if (better(i, best[values[i]]))
            best[values[i]] = i;
}

int main(int argc, char **)
{
    for (int i = 0; i < 1000; i++)
        values[i] = i % 10;
    keep(bins, [](int a, int b) { return a > b; });
    std::printf("%d %d\n", find<5>(3), bins[3]);
    // The workload never comes here.
    if (argc > 1) {
        keep(bins, [](int a, int b) { return a < b; });
        std::printf("%d %d\n", find<7>(4), bins[3]);
    }
}
