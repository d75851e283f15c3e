// Every form of loop header. A comment that starts with @ gives the facts of the loop below it.
#include <stdio.h>
#include <stdlib.h>

#define SIZE 4100
static int a[SIZE], b[SIZE];
int global_i;

static void show(const char *name, long value)
{
    unsigned long digest = 0;
    for (int i = 0; i < SIZE; i++) {
        digest = digest * 31 + (unsigned long)a[i];
        a[i] = 0;
    }
    printf("%s %lu %ld\n", name, digest, value);
}

static void counted(int n, int step)
{
    int i;
    size_t size = (size_t)n;
    //@ expect #pragma omp parallel for schedule(monotonic : dynamic, 4); force schedule:dynamic,4
    for (int j = 0; j < n; j++)
        a[j] = j; // stays
    show("plain", 0);
    //@ counter i live
    for (i = 3; (i < n); i += 2)
        a[i] = i;
    show("parentheses", i);
    //@ counter i live; force schedule:cyclic
    for (i = n; 2 <= i; i = i - step)
        a[i] = i;
    show("downward", i);
    //@ counter i live
    for (i = 0; i != 2 * n; i += 2)
        a[i] = i;
    show("unequal", i);
    //@ counter i live
    for (i = 0; i + 4 <= n; i += 4)
        a[i] = a[i + 3] = i;
    show("offset", i);
    //@ counter i live
    for (i = 1; (long)i < n; i++)
        a[i] = i;
    show("cast", i);
    //@ counter i live
    for (i = 0; i < n * 0.3; i++)
        a[i] = i;
    show("fraction", i);
    //@ counter i live
    for (i = n; i > n * 0.5; i += -step)
        a[i] = i;
    show("negative step", i);
    //@ counter i live
    for (; i < n; i++)
        a[i] = i;
    show("no start", i);
    //@
    for (size_t u = size; u-- > 0;)
        a[u] = (int)u + 1;
    show("post-decrement", 0);
    //@ counter i live
    for (i = n; --i >= 0;)
        a[i] = i + 1;
    show("pre-decrement", i);
    //@ counter global_i live
    for (global_i = 0; global_i < n; ++global_i)
        a[global_i] = 2;
    show("global", global_i);
}

static void pointers(int n, int stride)
{
    int i, k = 5, *p, *dst = a;
    const int *src = b;
    //@ counter p live
    for (p = a; p != a + n; p++)
        *p = (int)(p - a);
    show("pointer", p - a);
    //@ counter i; counter p live
    for (i = 0, p = a + 1; i < n; i++, p += stride)
        *p = i;
    show("comma", p - a);
    //@
    for (int low = 0, high = n - 1; low < n / 2; low++, high--) {
        a[low] = high;
        a[high] = low;
    }
    show("two declared", 0);
    //@ counter i; counter k live; counter dst live
    for (i = 2; i < n; i++) {
        *dst++ = k;
        k += stride;
    }
    show("secondary", k * 10000L + (dst - a));
    //@ counter i; counter k live step=2
    for (i = 0; i < n; i++) {
        a[k++ % 2 + 2 * i] = i;
        k++;
    }
    show("twice", k);
    i = 1;
    //@ counter i live
    while (i < n) {
        a[i] = i;
        i += 3;
    }
    show("while", i);
    dst = a;
    //@ counter n live; counter dst; counter src
    while (n--) *dst++ = *src++ + 1;
    show("countdown", n);
}

static void places(int n)
{
    int i = -1;
    if (n > 1)
        //@ counter i live
        for (i = 0; i < n; i++)
            a[i] = 1;
    else
        a[0] = 7;
    show("bare then", i);
    if (n < 1) a[0] = 3; else /*@ force threshold:4 */ for (int j = 0; j < n; j++) if (j % 2) a[j] = j;
    show("bare else", 0);
    for (int row = 0; row < 2; row++)
        //@ force threshold:8
        for (int j = 0; j < n; j++) {
#ifdef _OPENMP
            a[j]++;
#endif
#pragma omp critical
            a[j] += j;
        }
    show("bare body", 0);
#pragma GCC unroll 4
    //@
    for (int j = 0; j < n; j++)
        a[j] = 2 * j;
    show("hint", 0);
    switch (n) {
    case 7:
        //@ counter i live
        for (i = 0; i < n; i += 2)
            a[i] = 1;
        break;
    default: break;
    }
    show("case", i);
}

static void tuned(int n)
{
    int i, j;
    long sum = 0;
    //@ force order:reverse; expect i >= 1; counter i live
    for (i = 1; i <= n; i++)
        a[i] += i;
    show("reverse", i);
    //@ force order:reverse
    for (unsigned u = 0; u < (unsigned)n; u += 3)
        a[u] += 1;
    show("reverse unsigned", 0);
    //@ force order:reverse,spread
    for (int k = 2; k < n; k++)
        a[k] += k;
    show("reverse spread", 0);
    //@ force order:spread; force schedule:guided,2
    for (int k = 0; k < n; k++)
        a[k] += k;
    show("spread", 0);
    //@ force collapse; expect collapse(2); counter i; scratch j tested; reduction sum add
    for (i = 0; i < 3; i++) {
        //@ inner; counter j; reduction sum add
        for (j = 0; j < n; j++)
            sum += a[i * n + j] = i + j;
    }
    show("collapse", sum);
}

static void search(int n, int stop)
{
    int i;
    //@ counter i live; exit !stop
    for (i = 0; i < n; i++) {
        if (stop && b[i] == 3)
            break;
        a[i] = b[i];
    }
    show("guarded break", i);
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 0;
    //@ expect exit(2 + i);
    for (int i = 0; i < SIZE; i++) {
        b[i] = i * 7 % 13;
        if (b[i] < 0)
            return 2 + i;
    }
    search(n, 0);
    search(n, 1);
    counted(n, 3);
    pointers(n, 2);
    places(n);
    tuned(n);
    return 0;
}
