#include <stdio.h>

#include "plate.h"

int plate_draw(const Plate *plate, const char *path)
{
    FILE *file = fopen(path, "wb");
    if (!file)
        return -1;
    fprintf(file, "P5 %d %d 100\n", plate->size, plate->size);
    for (int at = 0; at < plate->size * plate->size; at++)
        fputc((int)plate->heat[at], file);
    return fclose(file);
}
