// Fields, arrays inside structs, and pointer arithmetic.
#include "claims.h"
#include <stdlib.h>
#include <string.h>

typedef struct { double c[3]; } Vector;
typedef struct { Vector pos[3], force[3]; int tag; } Molecule;
typedef struct { double mass, v[3], charge; } Particle;
struct Text { long length; char characters[]; };
struct Link { struct Link *next; };
struct Item { int key; struct Link link; int value; };
struct Table { int count; struct { int key, value; } rows[10]; int checksum; };

Particle particles[100];
double grid[10][10];

NOINLINE static double *slot(double *v, int k) { return v + k; }

int main(int n, char **argv)
{
    int i = atoi(argv[1]), j = atoi(argv[2]), k = atoi(argv[3]);
    Molecule *mol = malloc(n * sizeof *mol);
    CLAIM_TEXT(&mol[i].force[j].c[k], "main:malloc#1+72/152[3x24][3x8]");
    CLAIM_APART(mol[i].force[j].c[k], mol[j].pos[k].c[i]);
    CLAIM_APART(mol[i].force[j].c[0], mol[j].force[k].c[1]);
    CLAIM_MEET(mol[i].force[j].c[k], mol[0].force[2].c[2]);
    CLAIM_MEET(mol[i], mol[j].tag);
    CLAIM_MEET(((char *)mol)[i], mol[j].tag);

    CLAIM_APART(particles[i].v[k], particles[j].mass);
    CLAIM_APART(*slot(particles[i].v, k), particles[j].charge);
    CLAIM_MEET(*slot(particles[i].v, k), particles[j].v[2]);
    CLAIM_MEET((&particles[i].mass)[k], particles[j].charge);
    CLAIM_MEET(grid[0][k], grid[5][5]);

    Particle *one = malloc(sizeof *one);
    double *end = one->v + k;
    CLAIM_MEET(end[-1], one->v[2]);
    CLAIM_APART(end[-1], one->mass);
    CLAIM_RANGES("!overlap", one->v, &one->charge);
    CLAIM_RANGES("overlap", &one->mass, &one->charge);
    CLAIM_RANGES("share", one->v, &one->charge);
    CLAIM_RANGES("!share", one, mol);

    struct Text *text = malloc(n);
    CLAIM_APART(text->characters[i], text->length);
    CLAIM_MEET(text->characters[i], text->characters[1000]);
    CLAIM_MEET(((long *)text->characters)[-1], text->length);

    struct Item *item = malloc(sizeof *item);
    struct Item *container = (struct Item *)((char *)&item->link - offsetof(struct Item, link));
    CLAIM_MEET(container->value, item->value);

    struct Table *tables = malloc(n * sizeof *tables);
    CLAIM_APART(tables[i].rows[j].key, tables[j].rows[k].value);
    CLAIM_APART(tables[i].rows[j].value, tables[j].checksum);

    char *bytes = malloc(n), *cursor = bytes;
    while (*cursor)
        cursor += 12;
    CLAIM_MEET(*cursor, bytes[1200]);

    struct { int local, global; double *place, *force; } *atoms = malloc(sizeof *atoms);
    atoms->place = malloc(n), atoms->force = malloc(n);
    (&atoms->global)[i] = (&atoms->local)[i];
    CLAIM_APART(atoms->place[i], atoms->force[j]);

    CLAIM("block", mol);
    CLAIM("block", i ? mol : NULL);
    CLAIM("!block", mol + i);
    CLAIM("!block", particles);
    CLAIM("start", particles);
    CLAIM("!start", &one->charge);
    CLAIM("!start", argv[1]);
}
