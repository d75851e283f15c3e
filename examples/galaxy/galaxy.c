// A disc of stars under their own gravity. Usage: galaxy STARS STEPS
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define SOFTENING 0.01
#define TIME_STEP 0.001

typedef struct {
    double x, y;
    double vx, vy;
    double ax, ay;
    double mass;
} Star;

static void place(Star *stars, int count)
{
    for (int i = 0; i < count; i++) {
        double radius = sqrt((i + 0.5) / count);
        double angle = 2.399963229728653 * i;
        stars[i].x = radius * cos(angle);
        stars[i].y = radius * sin(angle);
        stars[i].vx = -stars[i].y;
        stars[i].vy = stars[i].x;
        stars[i].mass = 1.0 / count;
    }
}

static void accelerate(Star *stars, int count)
{
    for (int i = 0; i < count; i++) {
        double ax = 0, ay = 0;
        for (int j = 0; j < count; j++) {
            double dx = stars[j].x - stars[i].x;
            double dy = stars[j].y - stars[i].y;
            double square = dx * dx + dy * dy + SOFTENING;
            double pull = stars[j].mass / (square * sqrt(square));
            ax += pull * dx;
            ay += pull * dy;
        }
        stars[i].ax = ax;
        stars[i].ay = ay;
    }
}

static void advance(Star *stars, int count)
{
    for (int i = 0; i < count; i++) {
        stars[i].vx += TIME_STEP * stars[i].ax;
        stars[i].vy += TIME_STEP * stars[i].ay;
        stars[i].x += TIME_STEP * stars[i].vx;
        stars[i].y += TIME_STEP * stars[i].vy;
    }
}

static double kinetic_energy(const Star *stars, int count)
{
    double energy = 0;
    for (int i = 0; i < count; i++)
        energy += 0.5 * stars[i].mass * (stars[i].vx * stars[i].vx + stars[i].vy * stars[i].vy);
    return energy;
}

int main(int argc, char **argv)
{
    int count = argc == 3 ? atoi(argv[1]) : 0;
    Star *stars = count > 0 ? calloc(count, sizeof *stars) : NULL;
    if (!stars) {
        fprintf(stderr, "usage: galaxy STARS STEPS\n");
        return 2;
    }
    place(stars, count);
    for (int step = 1, steps = atoi(argv[2]); step <= steps; step++) {
        accelerate(stars, count);
        advance(stars, count);
        printf("step %d: kinetic energy %.9f\n", step, kinetic_energy(stars, count));
    }
    free(stars);
    return 0;
}
