#include <stdio.h>
#include <stdlib.h>

struct matrix {
    int *start, *column, *next;
    double *value;
};

static unsigned long digest(const int *values, int n)
{
    unsigned long sum = 0;
    for (int i = 0; i < n; i++)
        sum = sum * 31 + values[i];
    return sum;
}

// Rows of two entries each.
static void transpose(int rows, const int *column, struct matrix *t)
{
    for (int row = 0; row < rows; row++) // force bins
        for (int j = 2 * row; j < 2 * row + 2; j++) {
            double weight = 0.5 * j;
            int place = t->next[column[j]];
            t->column[place] = row;
            t->value[place] = weight;
            t->next[column[j]]++;
        }
}

int main(int argc, char **argv)
{
    int n = atoi(argv[argc - 1]), i, k, next[8], end[8], tight[8];
    int *keys = calloc(2 * n + 1, sizeof *keys), *out = calloc(8 * n + 9, sizeof *out), *rank = calloc(n + 1, sizeof *rank);
    struct matrix t;
    t.next = calloc(8, sizeof(int));
    t.column = calloc(16 * n + 1, sizeof(int));
    t.value = calloc(16 * n + 1, sizeof(double));
    for (i = 0; i < 2 * n; i++)
        keys[i] = (i * i / 3 + i) % 8;
    for (k = 0; k < 8; k++) {
        next[k] = k * n;
        end[k] = (k + 1) * n;
        t.next[k] = 2 * k * n;
        tight[k] = n == 300 ? k * n : k;
    }

    for (i = 0; i < n; i++) { // force bins
        k = keys[i];
        if (k == 3)
            continue;
        out[next[k]++] = i;
    }
    printf("%d %lu %lu\n", i, digest(out, 8 * n), digest(next, 8));

    for (i = n - 1; i >= 0; i--) { // force bins
        int place = --end[keys[i]];
        out[place] = i;
        rank[i] = place;
    }
    printf("%lu %lu %lu\n", digest(out, 8 * n), digest(rank, n), digest(end, 8));

    // On the inputs that are not tuned on, these bins run into each other.
    for (i = 0; i < n; i++) // force bins
        out[tight[keys[i]]++] = i;
    printf("%lu %lu\n", digest(out, 8 * n), digest(tight, 8));

    transpose(n, keys, &t);
    printf("%lu %lu %g\n", digest(t.column, 16 * n), digest(t.next, 8), t.value[n]);

    for (k = 0; k < 8; k++)
        next[k] = end[k] = tight[k] = k * n;
    for (i = 0; i < n; i++) // refuse: two positions may share an element
        out[next[keys[i]]++ % (8 * n)] = i;
    for (i = 0; i < n; i++) // refuse: the position decides whether the cursor moves
        if (end[keys[i]] < 7 * n)
            out[end[keys[i]]++] = i;
    for (i = 0; i < n; i++) { // refuse: it reads what it writes
        int place = tight[keys[i]]++;
        out[place] += i;
    }
    printf("%lu\n", digest(out, 8 * n));
    return 0;
}
