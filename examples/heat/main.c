// Heat spreading through a plate. Usage: heat SIZE STEPS
#include <stdio.h>
#include <stdlib.h>

#include "plate.h"

int main(int argc, char **argv)
{
    int size = argc == 3 ? atoi(argv[1]) : 0;
    if (size < 3) {
        fprintf(stderr, "usage: heat SIZE STEPS\n");
        return 2;
    }
    Plate plate = plate_new(size), spare = plate_new(size);
    if (!plate.heat || !spare.heat) {
        fprintf(stderr, "heat: out of memory\n");
        return 1;
    }
    plate_evolve(&plate, &spare, atoi(argv[2]));
    printf("mean temperature %.9f\n", plate_mean(&plate));
    int failed = plate_draw(&plate, "plate.pgm");
    if (failed)
        perror("plate.pgm");
    free(plate.heat);
    free(spare.heat);
    return failed != 0;
}
