// After its name, each loop lists all its dependences as "kind source>sink distance".
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPAQUE __attribute__((noinline))
enum { N = 20 };
double a[N + 3], b[N + 3], scratch, last, found, dead, total;
char text[64], letters[N];
int numbers[N], bins[4], exponent;
jmp_buf escape;
typedef struct { double x[8]; } Big;

OPAQUE double by_value(Big big, int i) { return big.x[i % 8] += i; }
OPAQUE double in_frame(int i) { volatile double own[2]; own[0] = i; return own[0]; }
OPAQUE int variadic(int n, ...) { va_list list; va_start(list, n); n += va_arg(list, int); va_end(list); return n; }
OPAQUE void jump_at(int i) { if (i == 3) longjmp(escape, 1); }
int compare(const void *x, const void *y) { return *(const int *)x - *(const int *)y; }

OPAQUE void walk(int depth)
{
    for (int child = 0; child < 2; child++) { // @recursive: flow leaf>leaf 1, output leaf>leaf 1
        if (depth)
            walk(depth - 1);
        else
            total += 1; // @leaf
    }
}

int main(int argc, char **argv)
{
    for (int i = 0; i < N; i++) // @map:
        a[i] = b[i] + i;
    for (int i = 0; i < N; i++) // @recurrence: flow step>step 3
        a[i + 3] = a[i] + 1; // @step
    for (int i = 0; i < N; i++) { // @shift: anti ahead>shifted 2
        double x = a[i + 2]; // @ahead
        a[i] += x; // @shifted
    }
    for (int t = 0; t < 3; t++) // @time: flow update>update 1, output update>update 1
        for (int i = 0; i < N; i++) // @space:
            b[i] += t; // @update
    for (int i = 0; i < N; i++) // @bytes:
        letters[i] = (char)('a' + i);
    for (int i = 0; i < N; i++) { // @private: output set>set 1, anti use>set 1
        scratch = i; // @set
        b[i] = scratch + a[i]; // @use
    }
    for (int i = 0; i < N; i++) { // @outliving: output always>always 1, output sometimes>sometimes 5, output unread>unread 1
        last = i; // @always
        if (i % 5 == 0)
            found = i; // @sometimes
        dead = i; // @unread
    }
    dead = 0;
    printf("%g %g %g\n", last, found, dead);
    for (int i = 0; i < N; i++) { // @histogram: flow bin>bin 4, output bin>bin 4
        bins[i % 4]++; // @bin
        numbers[i] = N - i; // @own
    }

    Big big = {{0}};
    for (int i = 0; i < N; i++) { // @fresh:
        volatile double local[4], sized[argc + 1];
        volatile int *block = malloc(40), *zeroed = calloc(300, 4);
        block[1] = local[1] = sized[1] = zeroed[200]++; // @zeroed
        block = realloc((void *)block, 4000);
        a[i] = block[1] + local[1] + sized[1] + by_value(big, i) + in_frame(i) + variadic(i, i);
        free((void *)block);
        free((void *)zeroed);
    }

    for (int i = 1; i < N; i++) // @copying: flow copy>copy 1
        memcpy(&a[i], &a[i - 1], sizeof *a); // @copy
    for (int i = 0; i < 8; i++) // @fields:
        numbers[i] = snprintf(text + 4 * i, sizeof text - 4 * i, "%d", i) + strncmp(text + 4 * i, "1", 9);
    for (int i = 0; i < N; i++) { // @formatting: output print>print 1, anti measure>print 1
        sprintf(text, "%d", i); // @print
        numbers[i] = (int)strlen(text); // @measure
    }
    for (int i = 0; i < 8; i++) { // @scanning: flow scan>upper 1
        numbers[i] = ((char *)&b[i])[7]; // @upper
        sscanf("x 1.5", "%*s %lf", &b[i + 1]); // @scan
    }
    for (int i = 0; i < 8; i++) // @measuring: output measure>measure 1
        sscanf("12", "%d%n", &numbers[i], &exponent); // @measure
    for (int i = 0; i < 8; i++) // @remeasuring: output after>after 1
        sscanf("12", "%n%d", &numbers[i], &exponent); // @after
    for (int i = 0; i < N; i++) // @splitting: output split>split 1
        a[i] = frexp(i, &exponent); // @split
    for (int i = 0; i < 2; i++) // @sorting: flow sort>sort 1, output sort>sort 1
        qsort(numbers + i, 1 + 1 - i, sizeof *numbers, compare); // @sort

    walk(6);
    if (!setjmp(escape))
        for (int i = 0; i < N; i++) // @abandoned: output before>before 1
            jump_at(last = i); // @before
    last = 0;
    for (int i = 0; i < N; i++) { // @exiting: flow count>count 1, output count>count 1
        if (exponent++ > 8) // @count
            exit(0);
        if (argc > 5)
            puts("never"); // @never
    }
}
