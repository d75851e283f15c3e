// Values a book of options. Usage: pricing OPTIONS STEPS
#include <cstdio>
#include <cstdlib>

#include "lattice.hpp"

int main(int argc, char **argv)
{
    const int count = argc == 3 ? std::atoi(argv[1]) : 0;
    const int steps = argc == 3 ? std::atoi(argv[2]) : 0;
    if (count < 1 || steps < 1) {
        std::fputs("usage: pricing OPTIONS STEPS\n", stderr);
        return 2;
    }
    std::vector<Option> book;
    for (int i = 0; i < count; i++)
        book.push_back({100, 80.0 + i % 41, 0.25 * (1 + i % 8), 0.1 + 0.01 * (i % 29), 0});
    price_all(book, steps);

    double total = 0;
    for (const Option &option : book)
        total += option.price;
    std::printf("%d options, worth %.6f\n", count, total);
}
