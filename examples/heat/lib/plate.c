#include "plate.h"

#include <stdlib.h>

#include "diffuse.h"

Plate plate_new(int size)
{
    Plate plate = {size, calloc((size_t)size * size, sizeof(double))};
    for (int column = 0; plate.heat && column < size; column++)
        plate.heat[column] = 100;
    return plate;
}

void plate_evolve(Plate *plate, Plate *spare, int steps)
{
    for (int step = 0; step < steps; step++) {
        diffuse(plate->size, plate->heat, spare->heat);
        double *newer = spare->heat;
        spare->heat = plate->heat;
        plate->heat = newer;
    }
}

double plate_mean(const Plate *plate)
{
    double total = 0;
    for (int at = 0; at < plate->size * plate->size; at++)
        total += plate->heat[at];
    return total / plate->size / plate->size;
}
