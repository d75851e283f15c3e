// Prices American put options on a binomial lattice.
#pragma once

#include <vector>

struct Option {
    double spot, strike, years, volatility;
    double price;
};

// Sets each option's price.
void price_all(std::vector<Option> &options, int steps);
