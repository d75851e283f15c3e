// A square metal plate whose top edge is kept hot.
#ifndef PLATE_H
#define PLATE_H

typedef struct {
    int size;
    double *heat;
} Plate;

// `heat` is NULL if there is not enough memory.
Plate plate_new(int size);
void plate_evolve(Plate *plate, Plate *spare, int steps);
double plate_mean(const Plate *plate);

// Writes a PGM picture. Returns 0 on success.
int plate_draw(const Plate *plate, const char *path);

#endif
