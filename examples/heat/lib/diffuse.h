#ifndef DIFFUSE_H
#define DIFFUSE_H

#include <math.h>

// One time step. The metal conducts better where it is hotter.
static inline void diffuse(int size, const double *from, double *to)
{
    for (int row = 1; row < size - 1; row++) {
        for (int column = 1; column < size - 1; column++) {
            int at = row * size + column;
            double conductivity = 0.24 - 0.1 * exp(-from[at] / 40);
            to[at] = from[at] + conductivity * (from[at - 1] + from[at + 1] + from[at - size] + from[at + size] - 4 * from[at]);
        }
    }
}

#endif
