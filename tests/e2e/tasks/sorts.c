// Recursion that cuts a range in two.
// RUN: %fresh && python3 %S/../queue/Inputs/split.py %heddle %s 300 0 1 7 1001
// RUN: FileCheck %s < heddle-out/heddle.patch
// CHECK: +static void merge_sort_tasks(int levels, int *a, int *tmp, int lo, int hi)
// CHECK: + #pragma omp taskwait
// CHECK: + inversions += inversions2;
// CHECK: +static void lomuto_tasks
// CHECK-NOT: taskwait
// CHECK: + lomuto_tasks(3, a, lo, hi);
// CHECK: + if (!(j < i))
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void merge(int *a, int *tmp, int lo, int mid, int hi)
{
    int i = lo, j = mid + 1, k = lo;
    while (i <= mid && j <= hi)
        tmp[k++] = a[i] <= a[j] ? a[i++] : a[j++];
    while (i <= mid)
        tmp[k++] = a[i++];
    while (j <= hi)
        tmp[k++] = a[j++];
    for (i = lo; i <= hi; i++)
        a[i] = tmp[i];
}

void merge_sort(int *a, int *tmp, int lo, int hi)
{
    if (lo < hi) {
        int mid = lo + (hi - lo) / 2;
        merge_sort(a, tmp, lo, mid); // force: tasks
        merge_sort(a, tmp, mid + 1, hi);
        merge(a, tmp, lo, mid, hi);
    }
}

// Counts inversions too.
static long halves(int a[], size_t n, int *tmp)
{
    if (n < 2)
        return 0;
    size_t half = n / 2, i = 0, j = half, k = 0;
    long inversions = 0;
    inversions += halves(a, half, tmp); // force: tasks
    inversions += halves(a + half, n - half, tmp + half);
    while (i < half && j < n) {
        if (a[j] < a[i])
            inversions += half - i;
        tmp[k++] = a[j] < a[i] ? a[j++] : a[i++];
    }
    memcpy(tmp + k, a + i, (half - i) * sizeof *a);
    memcpy(a, tmp, j * sizeof *a);
    return inversions;
}

static void swap(int *x, int *y)
{
    int kept = *x;
    *x = *y;
    *y = kept;
}

static int partition(int *a, int lo, int hi)
{
    int i = lo - 1;
    for (int j = lo; j < hi; j++)
        if (a[j] < a[hi])
            swap(&a[++i], &a[j]);
    swap(&a[i + 1], &a[hi]);
    return i + 1;
}

static void lomuto(int *a, int lo, int hi)
{
    if (lo >= hi)
        return;
    int p = partition(a, lo, hi);
    lomuto(a, lo, p - 1); // force: tasks cutoff:3
    lomuto(a, p + 1, hi);
}

static void hoare(int *a, int lo, int hi)
{
    int i = lo, j = hi, pivot = a[(lo + hi) / 2];
    while (i <= j) {
        while (a[i] < pivot)
            i++;
        while (a[j] > pivot)
            j--;
        if (i <= j)
            swap(&a[i++], &a[j--]);
    }
    if (lo < j) // force: tasks
        hoare(a, lo, j);
    if (i < hi)
        hoare(a, i, hi);
}

static int *numbers(int n, unsigned seed)
{
    int *a = malloc((n + 1) * sizeof *a);
    for (int i = 0; i <= n; i++)
        a[i] = (int)((seed = seed * 1664525 + 1013904223) >> 8);
    return a;
}

static void show(const int *a, int n)
{
    unsigned hash = 0;
    for (int i = 0; i < n; i++)
        hash = hash * 31 + a[i];
    printf("%u\n", hash);
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 0;
    int *tmp = numbers(n, 0), *a = numbers(n, 1), *b = numbers(n, 2), *c = numbers(n, 3), *d = numbers(n, 4);
    merge_sort(a, tmp, 0, n - 1);
    show(a, n);
    printf("%ld\n", halves(b, n, tmp));
    show(b, n);
    lomuto(c, 0, n - 1);
    show(c, n);
    hoare(d, 0, n);
    show(d, n);
    free(tmp), free(a), free(b), free(c), free(d);
    return 0;
}
