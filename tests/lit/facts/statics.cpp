// The initializer of a local static orders iterations only if its result could depend on which of them runs it.
// RUN: %fresh && python3 %S/Inputs/facts.py %heddle %s --args=40 | FileCheck %s
// RUN: python3 %S/Inputs/facts.py %heddle %s --args=40 --cflags=-fno-threadsafe-statics | FileCheck %s --check-prefix=BARE
// BARE: range: {{ordered|pipeline}}
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

static double scale;

struct Range {
    double low, high;
    Range(double low, double high) : low(low), high(high) {}
};

static double clamp(double x)
{
    static const Range range(0, std::sqrt(scale));
    return x < range.low ? range.low : x > range.high ? range.high : x;
}

static double weight(int i)
{
    static const std::vector<double> table = {1, 2, 3};
    return table[i % 3];
}

static double from_first(double x)
{
    static const double first = x;
    return x - first;
}

static double rescaled(double x)
{
    static const double factor = scale;
    return x * factor;
}

static double drawn(double x)
{
    static const int offset = std::rand();
    return x + offset;
}

int main(int, char **argv)
{
    int n = std::atoi(argv[1]);
    scale = n;
    std::vector<double> out(n);
    // CHECK: range: map proven
    for (int i = 0; i < n; i++) // range
        out[i] = clamp(i);
    // CHECK: table: map proven
    for (int i = 0; i < n; i++) // table
        out[i] += weight(i);
    // CHECK: argument: {{ordered|pipeline}} none
    for (int i = 0; i < n; i++) // argument
        out[i] += i % 2 ? from_first(1) : from_first(2);
    // CHECK: scratch: {{ordered|pipeline}} none
    for (int i = 0; i < n; i++) { // scratch
        scale = i;
        out[i] += rescaled(i);
    }
    // CHECK: draw: {{ordered|pipeline}} none
    for (int i = 0; i < n; i++) // draw
        out[i] += drawn(i);
    std::printf("%g\n", out[n - 1]);
}
