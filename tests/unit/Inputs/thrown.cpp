#include <cstdio>
#include <cstdlib>

#pragma GCC diagnostic ignored "-Wunused"
#include <numeric>

static unsigned cells[64];
static volatile int limit = 5;

struct Shape {
    virtual unsigned area(int i) = 0;
};
struct Square : Shape {
    unsigned area(int i) override { return i * i; }
};
struct Line : Shape {
    unsigned area(int) override { return 0; }
};
struct Point : Shape {
    unsigned area(int) override { return 1; }
};
static Square square;
static Line line;
static Point point;
Shape *shapes[] = {&square, &line, &point};

__attribute__((noinline)) static void check(int i)
{
    if (i == limit)
        throw i; // @throw
}

__attribute__((noinline)) static void fill()
{
    for (int i = 0; i < 64; i++) { // @fill
        check(i);
        cells[i] += i; // @cell
    }
}

template <typename T> __attribute__((noinline)) static T twice(T x, int n)
{
    for (int i = 0; i < n; i++) // @twice
        x += x;
    return x;
}

int main()
{
    unsigned total = 0;
    for (int attempt = 0; attempt < 3; attempt++) { // @attempts
        try {
            fill();
        } catch (int) {
            total++; // @caught
        }
        total += twice(1, limit) + twice(1.0, limit + 1);
    }
    for (int i = 0; i < limit; i++) // @shapes
        total += shapes[i % 2]->area(i) + std::accumulate(cells, cells + limit, 0u); // @virtual
    std::printf("%u\n", total);
}
