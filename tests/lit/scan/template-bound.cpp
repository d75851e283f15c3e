// A template's loop is counted if its bound is a method of a constant object.
// RUN: %fresh && cp %s .
// RUN: %heddle scan template-bound.cpp --static | FileCheck %s
#include <cstdio>

static long squares[1000];

struct Graph {
    int nodes;
    int count() const { return nodes; }
    int shrink() { return nodes--; }
};

template <class G> void fill(const G &fixed, G *const changing)
{
    // CHECK: :[[@LINE+2]]:5: loop in fill
    // CHECK: moves parallel loop
    for (int i = 0; i < fixed.count(); i++)
        squares[i] = i * i;
    // CHECK: :[[@LINE+2]]:5: loop in fill
    // CHECK-NOT: moves parallel loop
    for (int i = 0; i < changing->shrink(); i++)
        squares[i] += i;
}

int main(int argc, char **)
{
    Graph graph = {argc * 100}, other = graph;
    fill(graph, &other);
    std::printf("%ld\n", squares[7]);
}
