// C++17. A comment that starts with @ gives the facts of the loop below it.
#include <cstdio>
#include <cstdlib>

struct Pair {
    int first, second;
};

int main(int, char **argv)
{
    auto [count, scale] = Pair{std::atoi(argv[1]), 3};
    Pair pairs[1000] = {};
    //@
    for (int i = 0; i < count; i++)
        pairs[i] = {i, i * scale};
    long sum = 0;
    //@ reduction sum add
    for (const auto &[left, right] : pairs)
        sum += left * right;
    std::printf("%ld\n", sum);
}
