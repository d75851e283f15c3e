#include "lattice.hpp"

#include <algorithm>
#include <cmath>

static double price(const Option &option, int steps)
{
    const double rate = 0.03, step = option.years / steps;
    const double up = std::exp(option.volatility * std::sqrt(step));
    const double growth = std::exp(rate * step);
    const double chance = (growth - 1 / up) / (up - 1 / up);

    std::vector<double> values(steps + 2, 0.0);
    for (int time = steps; time >= 0; time--) {
        double spot = option.spot * std::pow(up, -time);
        for (int node = 0; node <= time; node++) {
            double held = (chance * values[node + 1] + (1 - chance) * values[node]) / growth;
            values[node] = std::max(held, option.strike - spot);
            spot *= up * up;
        }
    }
    return values[0];
}

void price_all(std::vector<Option> &options, int steps)
{
    for (Option &option : options)
        option.price = price(option, steps);
}
