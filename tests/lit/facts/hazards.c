// Every loop here runs without a conflict on the traced input. Each must get the guard, or keep the open hazard,
// that another input calls for.
// RUN: %fresh && python3 %S/Inputs/facts.py %heddle %s --args="64 0" | FileCheck %s
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

struct options {
    int verbose, mode;
};
struct node {
    double value;
    struct node *friend;
};
double scratch[16];
int k, negatives, largest, largest_at;

static void shift(double *to, const double *from, int n)
{
    for (int i = 1; i < n; i++) // overlap
        to[i] = from[i - 1];
}

static void lagged(double *v, int n, int lag)
{
    for (int i = 0; i < n; i++) // lag
        v[i + lag] = v[i] * 5;
}

static void rows(double *a, int n, int width, int stride)
{
    for (int i = 0; i < n; i++) // stride
        for (int j = 0; j < width; j++)
            a[i * stride + j] += i;
}

static void blocks(double *a, int count, int across, int width)
{
    for (int b = 0; b < count; b++) // digits
        for (int i = 0; i < 4; i++)
            a[(b / across * 2 + i / 2) * width + b % across * 2 + i % 2] = b;
}

static void butterflies(double *a, int n, int length)
{
    for (int i = 0; i < n; i += length) // halves
        for (int j = 0; j < length / 2; j++)
            a[i + j] -= a[i + j + length / 2];
}

static void scatter(double *a, const int *index, int n)
{
    for (int i = 0; i < n; i++) // index
        a[index[i]] = a[index[i]] * 3 + i;
    for (int i = 0; i < n; i++) // two_indices
        a[index[i]] = a[index[i] % n] + 1;
}

static void gather(double *to, const double *from, const int *index, int n)
{
    for (int i = 0; i < n; i++) // gather
        to[i] = from[index[i]];
}

static void sparse(double *values, const int *start, int n)
{
    for (int i = 0; i < n; i++) // own_ranges
        for (int at = start[i]; at < start[i + 1]; at++)
            values[at] = values[at] / 2 + i;
}

static void table(double **row, int n, int width)
{
    for (int i = 0; i < n; i++) // shared_rows
        for (int j = 0; j < width; j++)
            row[i][j] = row[i][j] / 2 + 1;
}

static void flags(double *a, int n, const struct options *options)
{
    double gain = 2;
    for (int i = 0; i < n; i++) { // flag
        if (options->mode == 3)
            gain *= 2;
        a[i] *= gain;
    }
    for (int i = 0; i < n; i++) { // printing
        if (a[i] < -1e30)
            printf("odd\n");
        a[i] += 1;
    }
    for (int i = 0; i < n; i++) { // error_exit
        if (a[i] < -1e30) {
            fprintf(stderr, "bad\n");
            exit(1);
        }
        a[i] += 1;
    }
    for (int i = 0; i < n; i++) { // success_exit
        if (a[i] < -1e30)
            exit(0);
        a[i] += 1;
    }
    for (int i = 0; i < n; i++) { // unused_break
        if (a[i] < -1e30)
            break;
        a[i] += 1;
    }
}

static void reuse(double *a, const int *index, int n, int keep)
{
    for (int i = 0; i < n; i++) { // skipped_reset
        if (!keep)
            for (int j = 0; j < 16; j++)
                scratch[j] = 0;
        scratch[index[i] % 16] += 1;
        a[i] = scratch[i % 16];
    }
    for (int i = 0; i < n; i++) { // sparse_scratch
        scratch[index[i] & 15] = i;
        a[i] = scratch[(index[i] + keep) & 15];
    }
    for (int i = 0; i < n; i++) { // short_fill
        for (int j = 0; j < 8 - keep * index[i]; j++)
            scratch[j] = i + j;
        for (int j = 0; j < 8; j++)
            a[i] += scratch[j];
    }
    for (int i = 0; i < n; i++) { // missing_case
        if (index[i] < 9)
            scratch[0] = 1;
        else if (index[i] < n)
            scratch[0] = 2;
        for (int j = 0; j <= keep; j++)
            a[i] += scratch[j];
    }
    errno = 0;
    for (int i = 0; i < n; i++) // range_error
        a[i] = strtod("1e3", NULL);
    if (errno)
        puts("out of range");
    double last = 0;
    for (int i = 0; i < n; i++) { // skipped_assignment
        if (a[i] > -1e30)
            last = a[i];
        a[i] = last * 2;
    }
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]), odd = atoi(argv[2]);
    struct options options = {odd, odd};
    double *a = calloc(16 * n, sizeof *a), **row = calloc(n, sizeof *row);
    int *index = calloc(n + 1, sizeof *index), *start = calloc(n + 1, sizeof *start);
    struct node *nodes = calloc(n, sizeof *nodes);
    for (k = 0; k < n; k++) { // global_counter
        index[k] = k * (5 + odd) % n;
        start[k + 1] = 3 * (k + 1 + odd);
        row[k] = a + (4 - odd) * k;
        nodes[k].friend = &nodes[(k + odd) % n];
    }
    shift(a + n - odd, a + 2 * odd, n);
    lagged(a, n, odd);
    rows(a, n, 4, 4 - odd);
    blocks(a, n, 8 + odd, 16 - odd);
    butterflies(a, n, 4 + odd);
    scatter(a, index, n);
    gather(a + n - odd, a + odd, index, n);
    sparse(a, start, n);
    table(row, n, 4 + odd);
    flags(a, n, &options);
    reuse(a, index, n, odd);
    for (int i = 0; i < n; i++) { // global_totals
        negatives += a[i] < 0;
        if (index[i] > largest)
            largest = index[i], largest_at = i;
    }
    for (int i = 0; i < n; i++) // neighbours
        nodes[i].value = nodes[i].friend->value + 1;
    printf("%g %g\n", a[3], nodes[1].value);
    return argc < 3;
}

// CHECK-LABEL: {{^}}overlap:
// CHECK-SAME: map guarded
// CHECK-NEXT: storage: i=counter to[]=disjoint{{$}}
// CHECK-NEXT: hazard overlap: [to + 1, to + n) does not overlap [from, from + (n - 1)){{$}}
// CHECK-LABEL: {{^}}lag:
// CHECK-SAME: map guarded
// CHECK-NEXT: storage: i=counter v[]=disjoint{{$}}
// CHECK-NEXT: hazard overlap: lag == 0 || 0 >= lag + n || lag >= n{{$}}
// CHECK-LABEL: {{^}}stride:
// CHECK-SAME: map guarded
// CHECK-NEXT: storage: a[]=disjoint i=counter{{$}}
// CHECK-NEXT: hazard overlap: stride >= width{{$}}
// CHECK-LABEL: {{^}}digits:
// CHECK-SAME: map guarded
// CHECK-NEXT: storage: a[]=disjoint b=counter{{$}}
// CHECK-NEXT: hazard index: width >= 2L * across{{$}}
// CHECK-LABEL: {{^}}halves:
// CHECK-SAME: proven
// CHECK-LABEL: {{^}}index:
// CHECK-SAME: map guarded
// CHECK-NEXT: storage: a[]=disjoint i=counter{{$}}
// CHECK-NEXT: hazard index: index[i] differs in every iteration{{$}}
// CHECK-LABEL: {{^}}two_indices:
// CHECK-SAME: map none
// CHECK-NEXT: storage: a[]=disjoint i=counter{{$}}
// CHECK-NEXT: hazard index: open{{$}}
// CHECK: reason: which element `a[index[i]]` writes depends on data, so on another input a different iteration could reach it as `a[index[i] % n]`
// CHECK-LABEL: {{^}}gather:
// CHECK-SAME: map none
// CHECK-NEXT: storage: i=counter to[]=disjoint{{$}}
// CHECK-NEXT: hazard overlap: open{{$}}
// CHECK-LABEL: {{^}}own_ranges:
// CHECK-SAME: map guarded
// CHECK-NEXT: storage: i=counter values[]=disjoint{{$}}
// CHECK-NEXT: hazard index: the 8L * start[i + 1] - 8L * start[i] bytes at values + start[i] are apart in every iteration{{$}}
// CHECK-LABEL: {{^}}shared_rows:
// CHECK-SAME: map guarded
// CHECK-NEXT: storage: i=counter row[][]=disjoint{{$}}
// CHECK-NEXT: hazard index: the 8L * width bytes at row[i] are apart in every iteration{{$}}
// CHECK-LABEL: {{^}}flag:
// CHECK-SAME: map guarded
// CHECK-NEXT: storage: a[]=disjoint gain=disjoint i=counter{{$}}
// CHECK-NEXT: hazard untried: options->mode != 3{{$}}
// CHECK-LABEL: {{^}}printing:
// CHECK-SAME: map none
// CHECK-NEXT: storage: a[]=disjoint i=counter stdout=disjoint{{$}}
// CHECK-NEXT: hazard untried: open{{$}}
// CHECK: reason: this call never ran, and would use stdout, which keeps order
// CHECK-LABEL: {{^}}error_exit:
// CHECK-SAME: map proven
// CHECK-NEXT: storage: a[]=disjoint i=counter{{$}}
// CHECK-LABEL: {{^}}success_exit:
// CHECK-SAME: map none
// CHECK-NEXT: storage: a[]=disjoint i=counter{{$}}
// CHECK-NEXT: hazard exit: open{{$}}
// CHECK-LABEL: {{^}}unused_break:
// CHECK-SAME: map none
// CHECK-NEXT: storage: a[]=disjoint i=counter{{$}}
// CHECK-NEXT: hazard exit: open{{$}}
// CHECK-LABEL: {{^}}skipped_reset:
// CHECK-SAME: map tested
// CHECK-NEXT: storage: a[]=disjoint i=counter scratch[]=scratch{{$}}
// CHECK-NEXT: hazard untried: !keep{{$}}
// CHECK-LABEL: {{^}}sparse_scratch:
// CHECK-SAME: map none
// CHECK-NEXT: storage: a[]=disjoint i=counter scratch[]=scratch{{$}}
// CHECK-NEXT: hazard index: open{{$}}
// CHECK: reason: on another input, `scratch[(index[i] + keep) & 15]` could be an element that only an earlier iteration wrote, as `scratch[index[i] & 15]`
// CHECK-LABEL: {{^}}short_fill:
// CHECK: hazard index: open
// CHECK-LABEL: {{^}}missing_case:
// CHECK: hazard untried: open
// CHECK-LABEL: {{^}}range_error:
// CHECK: hazard call: open
// CHECK-LABEL: {{^}}skipped_assignment:
// CHECK-SAME: map none
// CHECK-NEXT: storage: a[]=disjoint i=counter last=scratch{{$}}
// CHECK-NEXT: hazard untried: open{{$}}
// CHECK: reason: on a path that never ran, `last` keeps an earlier iteration's value up to here
// CHECK-LABEL: {{^}}global_counter:
// CHECK-SAME: map proven
// CHECK-NEXT: storage: index[]=disjoint k=counter nodes[].friend=disjoint row[]=disjoint start[]=disjoint{{$}}
// CHECK-LABEL: {{^}}global_totals:
// CHECK-SAME: reduce proven
// CHECK-NEXT: storage: i=counter largest=reduction(max) largest_at=follower negatives=reduction(+){{$}}
// CHECK-LABEL: {{^}}neighbours:
// CHECK-SAME: map none
// CHECK-NEXT: storage: i=counter nodes[].value=disjoint{{$}}
// CHECK-NEXT: hazard index: open{{$}}
// CHECK: reason: which element `nodes[i].value` writes depends on data, so on another input a different iteration could reach it as `nodes[i].friend->value`
