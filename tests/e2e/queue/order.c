// Sequential heads and tails in C. Strips of 4 make 0, 1, 8 and 13 iterations the edge cases.
// RUN: %fresh && python3 %S/Inputs/split.py %heddle %s 60 0 1 8 13 "30 9" "30 0"
// RUN: sed '/^\/\//d' patched/order.c | FileCheck %s
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LARGER(a, b) ((a) > (b) ? (a) : (b))

static double work(double x)
{
    for (int k = 0; k < 400; k++)
        x = sin(x) + 0.01 * k;
    return x;
}

// CHECK-LABEL: static double sum(
// CHECK: #pragma omp parallel for
// CHECK: queue[slot].work_value = work(i);
// CHECK: total += queue[slot].work_value;
static double sum(int n)
{
    double total = 0;
    for (int i = 0; i < n; i++) // force: queue strip:4
        total += work(i);
    return total;
}

// CHECK-LABEL: static void report(
// CHECK: #pragma omp parallel for
// CHECK: /* Skip every fifth. */
// CHECK: work(
// CHECK: for (slot = 0; slot < filled; slot++)
// CHECK: /* The checksum depends on the order. */
static void report(int n)
{
    unsigned checksum = 0;
    int i, k;
    double x, samples[3];
    for (i = 0; i < n; i++) { // force: queue strip:4
        /* Skip every fifth. */
        if (i % 5 == 4)
            continue;
        for (k = 0; k < 3; k++)
            samples[k] = work(i + k);
        x = LARGER(samples[0], samples[1]);
        if (fmod(x * 1e6, 2) < 1) {
            printf("%d even\n", i);
            continue;
        } else if (i % 2) {
            x = -x;
        }
        /* The checksum depends on the order. */
        for (k = 0; k < 3; k++)
            checksum = checksum * 31 + (unsigned)(1e6 * samples[k]);
        printf("%d %.17g %u\n", i, x, checksum);
    }
    printf("ended at %d\n", i);
}

struct item {
    struct item *next;
    double value;
};

static void walk(int n)
{
    struct item *head = NULL, *item;
    for (int i = 0; i < n; i++) {
        item = malloc(sizeof *item);
        *item = (struct item){head, i};
        head = item;
    }
    item = head;
    while (item) { // force: queue:overlapped strip:4
        double before = item->value, after = work(before);
        if (before == 3) {
            item = item->next;
            continue;
        }
        printf("%g %.17g\n", before, after);
        item = item->next;
    }
    for (; head; head = item) {
        item = head->next;
        free(head);
    }
}

// CHECK-LABEL: static void scan(
// CHECK: #pragma omp parallel for
// CHECK: = work(i
// CHECK: running += current;
// CHECK: #pragma omp parallel for
// CHECK: out[i] = work(
static void scan(int n)
{
    double *out = calloc((size_t)n + 1, sizeof *out), running = 0, previous = 0;
    for (int i = 0; i < n; i++) { // force: queue strip:4
        double current = work(i * 0.1);
        running += current;
        out[i] = work(running + current - previous);
        previous = current;
    }
    for (int i = 0; i < n; i++)
        printf("%.17g\n", out[i]);
    free(out);
}

// Line `bad` ends the input early.
static int convert(FILE *in)
{
    char line[80];
    int number = 0;
    while (fgets(line, sizeof line, in)) { // force: queue strip:4
        double x;
        number++;
        if (line[0] == '#')
            continue;
        if (sscanf(line, "%lf", &x) != 1) {
            fprintf(stderr, "line %d: not a number: %s", number, line);
            return -1;
        }
        line[strcspn(line, "\n")] = '\0';
        printf("%d: %s gives %.17g\n", number, line, work(x));
    }
    return number;
}

static void pack(int n, int limit)
{
    size_t offset = 0;
    int i = 0;
    do { // force: queue strip:4
        if (i == limit)
            break;
        double *row = malloc(2 * sizeof *row);
        row[0] = work(i);
        row[1] = work(row[0]);
        printf("%zu %.17g %.17g\n", offset, row[0], row[1]);
        offset += row[1] > 3.5 ? 2 : 1;
        free(row);
    } while (++i < n);
    printf("packed %d\n", i);
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]), bad = argc > 2 ? atoi(argv[2]) : -1;
    printf("%.17g\n", sum(n));
    report(n);
    walk(n);
    scan(n);
    pack(n, bad);
    FILE *in = tmpfile();
    for (int i = 0; i < n; i++)
        fprintf(in, i == bad ? "oops %d\n" : i % 7 == 6 ? "# %d\n" : "%d.5\n", i);
    rewind(in);
    printf("%d lines\n", convert(in));
    fclose(in);
    return 0;
}
