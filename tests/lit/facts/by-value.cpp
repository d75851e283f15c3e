// The copy that is made for an argument belongs to its iteration, also once the loop's function is inlined.
// RUN: %fresh && python3 %S/Inputs/facts.py %heddle %s --args=40 | FileCheck %s --implicit-check-not=pointer --implicit-check-not=temporary
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

struct Point {
    float weight;
    float *place;
    long group;
    float cost;
};

static float distance(Point a, Point b)
{
    float sum = 0;
    for (int k = 0; k < 50; k++)
        sum += (a.place[k] - b.place[k]) * (a.place[k] - b.place[k]);
    return sum;
}

static unsigned digest(std::string text)
{
    unsigned hash = 0;
    for (char letter : text)
        hash = hash * 31 + letter;
    return hash;
}

static void tire(Point *point, int times)
{
    for (int k = 0; k < times; k++)
        point->cost = point->cost / 2 + k;
}

struct Vector {
    float x, y, z;
    Vector operator+(Vector other) const { return {x + other.x, y + other.y, z + other.z}; }
};

static void measure(int n, const Point *points, float *out, const std::string &name)
{
    // CHECK: plain: map proven
    for (int i = 0; i < n; i++) // plain
        out[i] = distance(points[i], points[0]);
    // CHECK: text: map proven
    for (int i = 0; i < n; i++) // text
        out[i] += digest(name) % 7;
    // CHECK: packed: map proven
    for (int i = 0; i < n; i++) { // packed
        Vector sum;
        for (int k = 0; k < n; k++)
            sum = k ? sum + Vector{1, 2, 3} : Vector{out[i], 1, 2};
        out[i] = sum.x * sum.y;
    }
    Point kept = {}, *at = &kept;
    // CHECK: kept: {{ordered|pipeline}} none
    for (int i = 0; i < n; i++) { // kept
        tire(at, i);
        out[i] += at->cost;
    }
}

struct Run {
    int steps;
    std::vector<int> path;
};

static Run simulate(int steps)
{
    Run run = {steps, {}};
    for (int step = 0; step < steps; step++)
        run.path.push_back(step);
    return run;
}

static int collect(int n)
{
    std::vector<Run> runs(n);
    // CHECK: moved: map {{proven|tested}}
    for (int i = 0; i < n; i++) // moved
        runs[i] = simulate(i);
    return runs[n - 1].path[1];
}

// These two live in the caller's memory, and keep their names.
static std::vector<int> count(std::vector<int> seen, int n)
{
    std::vector<int> bins(8);
    // CHECK: named: reduce proven
    // CHECK-NEXT: bins[]=reduction(+) i=counter seen[]=reduction(+)
    for (int i = 0; i < n; i++) // named
        bins[i * i % 8]++, seen[i % 2]++;
    bins[0] += seen[1];
    return bins;
}

int main(int, char **argv)
{
    int n = std::atoi(argv[1]);
    std::vector<float> places(n + 50, 1), out(n);
    std::vector<Point> points(n);
    for (int i = 0; i < n; i++)
        points[i].place = &places[i];
    measure(n, points.data(), out.data(), argv[0]);
    std::printf("%g\n", out[n - 1] + count({0, 0}, n)[0] + collect(n));
}
