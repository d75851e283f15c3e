// C++ loops: containers, temporaries, virtual calls, streams and exceptions all give the sequential results.
// RUN: %fresh && c++ -w %s -o plain && ./plain > expected
// RUN: %heddle c++ --strict -O2 %s -o marked
// RUN: env OMP_NUM_THREADS=3 HEDDLE_STRIP=48 HEDDLE_ROLLBACKS=7 HEDDLE_COUNTS=counts ./marked | diff expected -
// RUN: sort -t: -k5 counts | FileCheck %s
#include <algorithm>
#include <cstdio>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

struct Shape {
    virtual ~Shape() = default;
    virtual double area(int scale) const = 0;
};
struct Square : Shape {
    double area(int scale) const override
    {
        return scale * scale;
    }
};
struct Bent : Shape {
    double area(int scale) const override
    {
        if (scale % 250 == 249)
            throw std::domain_error("bent at " + std::to_string(scale));
        return scale / 3.0;
    }
};

// CHECK: "ordinal":0,"parallel":{{[1-9][0-9][0-9]}},{{.*}}"why":"throws"
static double areas(const std::vector<std::unique_ptr<Shape>> &shapes)
{
    double total = 0;
    int scale = 0;
#pragma heddle parallel
    for (const auto &shape : shapes) {
        try {
            total += shape->area(scale++);
        } catch (const std::domain_error &error) {
            std::cout << error.what() << '\n';
        }
    }
    return total;
}

// CHECK: "ordinal":1,"parallel":{{[1-9][0-9][0-9]}},
template <typename T> static std::vector<std::string> names(T count)
{
    std::vector<std::string> all(count);
#pragma heddle parallel
    for (T i = 0; i < count; ++i) {
        std::vector<int> digits;
        for (T rest = i * 7919; rest > 0; rest /= 3)
            digits.push_back(rest % 7);
        std::sort(digits.begin(), digits.end());
        std::string name = "a name too long to lie in place ";
        for (int digit : digits)
            name += char('0' + digit);
        all[i] = name;
        if (i % 50 == 0)
            std::cout << std::setw(5) << i << ' ' << name << std::endl;
    }
    return all;
}

// CHECK: "ordinal":2,"parallel":{{[1-9][0-9][0-9]}},
static std::vector<bool> marks(const std::vector<std::string> &all, std::vector<size_t> &found)
{
    std::vector<bool> odd(all.size());
    size_t i = 0;
#pragma heddle parallel
    for (auto name = all.begin(); name != all.end(); ++name, ++i) {
        odd[i] = name->back() % 2;
        if (name->find("0000") != std::string::npos)
            found.push_back(i);
    }
    return odd;
}

// CHECK: "ordinal":3,"parallel":{{[1-9][0-9][0-9]}},
static size_t tally(const std::unordered_map<std::string, int> &weights, const std::vector<std::string> &all,
                    std::map<int, int> &shared)
{
    size_t digest = 0;
#pragma heddle parallel
    for (size_t i = 0; i < all.size(); i++) {
        std::map<int, int> seen;
        for (size_t j = 1; j < 40; j++)
            seen[(i * j * j + weights.at(all[i])) % 53]++;
        size_t mixed = 0;
        for (auto each = seen.rbegin(); each != seen.rend(); ++each)
            mixed = mixed * 7 + each->first * each->second;
        for (const auto &each : seen)
            mixed = mixed * 3 + each.first;
        shared[mixed % 97] += 1;
        digest = digest * 31 + mixed;
    }
    return digest;
}

// Output whose effects the loop can see, or that throws, cannot wait for the commit.
struct Meter : std::streambuf {
    int count = 0, limit = 1 << 30;
    int overflow(int c) override
    {
        return ++count > limit ? throw 1 : c;
    }
};
static int depth;
static std::ostream &show_depth(std::ostream &out)
{
    return out << depth;
}

static void print_in_sight()
{
    static char text[400];
    Meter meter;
    long seen = 0;
    FILE *memory = fmemopen(text, sizeof text, "w");
    setbuf(memory, nullptr);
#pragma heddle parallel
    for (int i = 0; i < 300; i++) {
        fputc('a' + i % 26, memory);
        seen += text[i];
    }
    fclose(memory);
#pragma heddle parallel
    for (int i = 0; i < 300; i++) {
        depth = i;
        if (i % 50 == 0)
            std::cout << show_depth;
    }
    std::streambuf *usual = std::cout.rdbuf(&meter);
    for (int round = 0; round < 2; round++) {
        try {
#pragma heddle parallel
            for (int i = 0; i < 300; i++) {
                std::cout << i;
                seen += meter.count;
            }
        } catch (int) {
        }
        meter.limit = meter.count + 500;
        std::cout.exceptions(round ? std::ios::goodbit : std::ios::badbit);
    }
    std::cout.rdbuf(usual);
    std::cout << ' ' << seen << '\n';
}

int main()
{
    print_in_sight();
    std::vector<std::unique_ptr<Shape>> shapes;
    for (int i = 0; i < 800; i++)
        shapes.emplace_back(i % 2 ? static_cast<Shape *>(new Bent) : new Square);
    std::cout << std::setprecision(17) << areas(shapes) << '\n';
    std::vector<std::string> all = names(600L);
    std::vector<size_t> found;
    for (bool odd : marks(all, found))
        std::cout << odd;
    for (size_t i : found)
        std::cout << ' ' << all[i];
    std::unordered_map<std::string, int> weights;
    for (const std::string &name : all)
        weights[name] = name.size();
    std::map<int, int> shared;
    std::cout << tally(weights, all, shared);
    // The library's own code must find the tree sound.
    for (; !shared.empty(); shared.erase(shared.begin()))
        std::cout << ' ' << shared.begin()->first << ':' << shared.begin()->second;
}
