// A template's loop is counted if the call in its bound turns out to have no effect.
// RUN: %fresh && cp %s .
// RUN: %heddle scan template-bound.cpp --static | FileCheck %s
#include <cstdio>

static long squares[1000];

struct Graph {
    int nodes, asked;
    int count() const { return nodes; }
    int count_aloud() { return asked++, nodes; }
};

template <class G> void fill(G &graph)
{
    // CHECK: :[[@LINE+2]]:5: loop in fill
    // CHECK: moves parallel loop
    for (int i = 0; i < graph.count(); i++)
        squares[i] = i * i;
    // CHECK: :[[@LINE+2]]:5: loop in fill
    // CHECK: its bound may have side effects
    for (int i = 0; i < graph.count_aloud(); i++)
        squares[i] += i;
}

int main(int argc, char **)
{
    Graph graph = {argc * 100, 0};
    fill(graph);
    std::printf("%ld %d\n", squares[7], graph.asked);
}
