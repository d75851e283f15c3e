// The role of each kind of storage, through calls, containers and the other constructs of C++.
// RUN: %fresh && python3 %S/Inputs/facts.py %heddle %s --args=40 | FileCheck %s
#include <algorithm>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <vector>

struct Shape {
    virtual ~Shape() = default;
    virtual double area() const = 0;
};
struct Square : Shape {
    double side = 2;
    double area() const override { return side * side; }
};
struct Link {
    Link *next;
    int value;
};
class Tally {
    long total = 0;
    int lowest = 1 << 30;

  public:
    void add(int v) { total += v, lowest = std::min(lowest, v); }
    long sum() const { return total + lowest; }
};
extern "C" unsigned alarm(unsigned);
#define FOR(i, n) for (int i = 0; i < (n); i++)

static int depth(int v) { return v < 2 ? 0 : 1 + depth(v / 2); }

template <class Body> static void repeat(int n, Body body)
{
    for (int i = 0; i < n; ++i) // generic
        body(i);
}

int main(int, char **argv)
{
    const int n = std::atoi(argv[1]);
    std::vector<int> v(n), w(n), factors;
    std::vector<std::vector<double>> grid(n, std::vector<double>(n));
    FOR(i, n) // macro_recursion
        v[i] = depth(i * 37 % 101);
    repeat(n, [&](int i) { w[i] = v[i] + 1; });
    for (int i = 0; i < n; i++) // nested_vectors
        for (int j = 0; j < n; j++)
            grid[i][j] = i - j;
    for (int i = 0; i < n; i++) // transpose
        for (int j = 0; j < i; j++)
            grid[i][j] = grid[j][i];
    Tally tally;
    for (int x : v) // members
        tally.add(x);
    int best = -1, where = -1, second = -1, level = 0;
    for (int i = 0; i < n; i++) // last_maximum
        if (v[i] >= best)
            best = v[i], where = i;
    for (int i = 0; i < n; i++) // runner_up
        if (w[i] > best)
            second = best, best = w[i];
    for (int i = 0; i < n; i++) // saturating
        level = std::min(level + v[i] - 3, 9);
    bool any = false;
    int all = 1;
    for (int i = 0; i < n; i++) { // truth_values
        any = any || v[i] > 5;
        all = all && v[i] < 6;
    }
    level += any + all;
    std::vector<std::complex<double>> z(4);
    for (int i = 0; i < n; i++) // complex_bins
        z[v[i] % 4] += std::complex<double>(i, 1);
    for (int i = 0; i < n; i++) { // cleared
        factors.clear();
        for (int d = 1; d <= i + 1; d++)
            if ((i + 1) % d == 0)
                factors.push_back(d);
        w[i] = static_cast<int>(factors.size());
    }
    Square square;
    std::vector<Shape *> shapes(n, &square);
    double area = 0;
    for (const Shape *shape : shapes) // virtual_call
        area += shape->area();
    std::vector<bool> even(n);
    for (int i = 0; i < n; i++) // packed
        even[i] = v[i] % 2 == 0;
    for (int i = 0; i < n; i++) // unknown_call
        w[i] += alarm(0);
    for (int i = 0; i < n; i++) // generator
        w[i] = std::rand() % 7;
    for (int i = 0; i < 3; i++) // stream
        std::cout << std::setw(3) << w[i];
    Link links[3] = {{&links[1], 1}, {&links[2], 2}, {nullptr, 3}};
    for (Link *link = &links[n < 0]; link; link = link->next) // list
        link->value *= 2;
    int at = 0;
again: // jump
    w[at] *= 2;
    if (++at < n)
        goto again;
    do // bottom
        w[at - 1] += at;
    while (--at > 0);
    std::printf(" %ld %d %d %d %g %g %g %d %d\n", tally.sum(), where, second, level, z[1].real(), area, grid[3][1], w[5] + even[2], links[2].value);
}

// CHECK-LABEL: {{^}}generic:
// CHECK-SAME: map proven
// CHECK-NEXT: storage: body.w[]=disjoint i=counter{{$}}
// CHECK-LABEL: {{^}}macro_recursion:
// CHECK-SAME: map proven
// CHECK-NEXT: storage: i=counter v[]=disjoint{{$}}
// CHECK-LABEL: {{^}}nested_vectors:
// CHECK-SAME: map proven
// CHECK-NEXT: storage: grid[][]=disjoint i=counter{{$}}
// CHECK-LABEL: {{^}}transpose:
// CHECK-SAME: map none
// CHECK-NEXT: storage: grid[][]=disjoint i=counter{{$}}
// CHECK-NEXT: hazard index: open{{$}}
// CHECK: reason: which element `grid[i][j]` writes depends on data, so on another input a different iteration could reach it as `grid[j][i]`
// CHECK-LABEL: {{^}}members:
// CHECK-SAME: reduce proven
// CHECK-NEXT: storage: tally.lowest=reduction(min) tally.total=reduction(+){{$}}
// CHECK-LABEL: {{^}}last_maximum:
// CHECK-SAME: reduce proven
// CHECK-NEXT: storage: best=reduction(max) i=counter where=follower{{$}}
// CHECK-LABEL: {{^}}runner_up:
// CHECK-SAME: ordered
// CHECK-NEXT: storage: best=carried i=counter second=scratch+live{{$}}
// CHECK: reason: this reads `best`, and line {{[0-9]+}} wrote it in an earlier iteration
// CHECK-LABEL: {{^}}saturating:
// CHECK-SAME: ordered
// CHECK-NEXT: storage: i=counter level=carried{{$}}
// CHECK: reason: this reads `level`, and line {{[0-9]+}} wrote it in an earlier iteration
// CHECK-LABEL: {{^}}truth_values:
// CHECK-SAME: reduce proven
// CHECK-NEXT: storage: all=reduction(set) any=reduction(set) i=counter{{$}}
// CHECK-LABEL: {{^}}complex_bins:
// CHECK-SAME: reduce proven
// CHECK-NEXT: storage: i=counter z[]=reduction(+){{$}}
// CHECK-LABEL: {{^}}cleared:
// CHECK-SAME: map proven
// CHECK-NEXT: storage: factors=scratch+live factors[]=scratch i=counter w[]=disjoint{{$}}
// CHECK-LABEL: {{^}}virtual_call:
// CHECK-SAME: reduce proven
// CHECK-NEXT: storage: area=reduction(+){{$}}
// CHECK-LABEL: {{^}}packed:
// CHECK-SAME: ordered
// CHECK-NEXT: storage: even[]=carried i=counter{{$}}
// CHECK: reason: this reads `even[i]`, and line {{[0-9]+}} wrote `even[i]` in an earlier iteration
// CHECK-LABEL: {{^}}unknown_call:
// CHECK-SAME: unknown none
// CHECK-NEXT: storage: i=counter w[]=disjoint{{$}}
// CHECK-NEXT: hazard call: open{{$}}
// CHECK: reason: what the call of `alarm` reads and writes is not known
// CHECK-LABEL: {{^}}generator:
// CHECK-SAME: ordered
// CHECK-NEXT: storage: i=counter rand=carried w[]=disjoint{{$}}
// CHECK: reason: every iteration draws from the one random generator `rand`, which is the bottleneck
// CHECK-LABEL: {{^}}stream:
// CHECK-SAME: ordered
// CHECK-NEXT: storage: i=counter stdout=carried{{$}}
// CHECK: reason: this call uses stdout, and such calls do not commute
// CHECK-LABEL: {{^}}list:
// CHECK-SAME: ordered
// CHECK-NEXT: storage: link->value=disjoint link=carried{{$}}
// CHECK: reason: this reads `link`, and line {{[0-9]+}} wrote it in an earlier iteration
// CHECK-LABEL: {{^}}jump:
// CHECK-SAME: map proven
// CHECK-NEXT: storage: at=counter w[]=disjoint{{$}}
// CHECK-LABEL: {{^}}bottom:
// CHECK-SAME: map proven
// CHECK-NEXT: storage: at=counter w[]=disjoint{{$}}
