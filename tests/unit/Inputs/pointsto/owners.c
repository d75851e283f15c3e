// Tables whose entries do, or do not, each own a block.
#include "claims.h"
#include <stdlib.h>
#include <string.h>

extern void mystery(void *);
typedef struct { long state; } Rng;
typedef struct { const char *name; Rng *rng; } Point;

double row[4];
double *fixed[] = {row, row};
static void *last;

NOINLINE static void *xcalloc(size_t n) { void *p = calloc(n, 1); if (!p) exit(1); return p; }
NOINLINE static Rng *rng_create(int seed) { Rng *r = xcalloc(sizeof *r); r->state = seed; return r; }
NOINLINE static void *cached(size_t n) { return last ? last : (last = malloc(n)); }
NOINLINE static double *also_stored(double **cell) { return *cell = malloc(8); }

#define TABLE(name) double **name = calloc(n, sizeof *name); for (int i = 0; i < n; i++)

int main(int n, char **argv)
{
    int k = atoi(argv[1]);
    TABLE(image) image[i] = calloc(n, 8);
    TABLE(sparse) sparse[i] = i % 2 ? malloc(n) : NULL;
    TABLE(lined) posix_memalign((void **)&lined[i], 64, n);
    Point *points = malloc(n * sizeof *points);
    for (int i = 0; i < n; i++)
        points[i].name = "point", points[i].rng = rng_create(i);
    free(sparse[1]), sparse[1] = NULL;

    double *block = malloc(n * n), *shared = malloc(n), *current = NULL;
    TABLE(rows) rows[i] = block + i * n;
    TABLE(same) same[i] = shared;
    TABLE(patched) patched[i] = malloc(n);
    patched[3] = patched[k];
    TABLE(moved) moved[i] = malloc(n);
    memmove(moved + 1, moved, k);
    TABLE(twice) twice[i] = twice[n - i] = malloc(n);
    TABLE(stale) stale[i] = current = i % 2 ? current : malloc(n);
    TABLE(banded) {
        double *band = malloc(n);
        for (int j = 0; j < k; j++)
            banded[i * k + j] = band;
    }
    TABLE(memo) memo[i] = cached(n);
    TABLE(leaked) leaked[i] = also_stored(&leaked[k]);
    TABLE(lent) lent[i] = malloc(n);
    mystery(lent);

    CLAIM("owner", image[k]);
    CLAIM("owner", sparse[k]);
    CLAIM("owner", lined[k]);
    CLAIM("owner", points[k].rng);
    CLAIM("!owner", points[k].name);
    CLAIM("!owner", rows[k]);
    CLAIM("!owner", same[k]);
    CLAIM("!owner", patched[k]);
    CLAIM("!owner", moved[k]);
    CLAIM("!owner", twice[k]);
    CLAIM("!owner", stale[k]);
    CLAIM("!owner", banded[k]);
    CLAIM("!owner", memo[k]);
    CLAIM("!owner", leaked[k]);
    CLAIM("!owner", lent[k]);
    CLAIM("!owner", fixed[k]);
    CLAIM("!owner", argv[k]);
}
