#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct rng {
    const char *name;
    unsigned long long state;
};

static long park_seed = 42;

static double park_miller(void)
{
    park_seed = park_seed * 16807 % 2147483647;
    return park_seed / 2147483647.0;
}

static int kept_random(void)
{
    static unsigned next = 1;
    next = next * 1103515245 + 12345;
    return next >> 16 & 0x7fff;
}

static unsigned rng_draw(struct rng *rng)
{
    rng->state = rng->state * 6364136223846793005ULL + 1442695040888963407ULL;
    return rng->state >> 40;
}

static double real_random(double *x)
{
    *x = fmod(*x * 69069, 4294967296.0);
    return *x / 4294967296.0;
}

static void fill(struct rng *rng, double *out, int n)
{
    for (int i = n - 1; i >= 0; i--) // force leap
        out[i] = (double)rng_draw(rng) * rng_draw(rng);
}

int main(int argc, char **argv)
{
    int n = atoi(argv[argc - 1]), i;
    double *out = calloc(n + 1, sizeof *out), x = 12345;
    long hits = 0, total = 0;
    unsigned seed = 7;
    struct rng rng = {"first", 99};

    for (i = 0; i < n; i++) { // force leap
        double a = park_miller(), b = park_miller();
        hits += a * a + b * b < 1;
    }
    printf("%d %ld %ld\n", i, hits, park_seed);

    for (i = 0; i < n; i++) // force leap
        total += kept_random();
    printf("%ld %d\n", total, kept_random());

    fill(&rng, out, n);
    printf("%s %.0f %.0f %llu\n", rng.name, out[0], out[n / 2], rng.state);

    for (i = 0; i < n; i++) // force leap
        out[i] = real_random(&x);
    printf("%.9f %.0f\n", out[n / 3], x);

    // A rare extra draw makes the guesses wrong, so the sum and the array must be made again.
    for (i = 0; i < n; i++) { // force leap
        seed = seed * 1664525 + 1013904223;
        if (i % 97 == 50)
            seed = seed * 1664525 + 1013904223;
        total += seed >> 20;
        out[i] = seed;
    }
    printf("%ld %.0f %u\n", total, out[n - n / 4], seed);

    // These could not be run again after a wrong guess.
    for (i = 0; i < n; i++) { // refuse: it scales
        seed = seed * 1664525 + 1013904223;
        out[i] *= seed % 3;
    }
    for (i = 0; i < n; i++) { // refuse: it selects
        seed = seed * 1664525 + 1013904223;
        if (seed >> 31)
            out[i] = 1;
    }
    printf("%.0f %.0f\n", out[n / 2], out[n / 3]);
    free(out);
    return 0;
}
