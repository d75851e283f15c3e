/* A line that is marked "constant" must get one in a clone. The other marked lines must not: there the value is the
 * same on every entry to the loop, and changes inside it. The argument changes every value. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 1000 };
typedef enum { PLAIN, DOUBLED } Mode;
struct codec { int base, digits, state; Mode mode; unsigned char out[8]; };
struct drifting { int by_name, by_pointer; };
struct whole { int step; };
struct punned { int step; };
union both { int step; unsigned bits; };

static unsigned long modulus;
static int drift, aliased, *alias = &aliased, sorted;
static long (*mix)(long);

static unsigned long reduce(unsigned long x)
{
    return x * x % modulus; /* constant */
}

static long encode(struct codec *c, unsigned char *out, int n)
{
    long sum = 0;
    int i, d;
    for (i = 0; i < n; i++) {
        int v = i + c->state;
        for (d = 0; d < c->digits; d++) { /* constant */
            out[d] = (unsigned char)(v % c->base); /* constant */
            v /= 2;
        }
        if (c->mode == DOUBLED) /* constant */
            sum *= 2;
        c->state = out[0];
        sum = sum % 1000 + mix(out[1]); /* constant */
    }
    return sum;
}

static long negate(long x) { return -x; }
static long twice(long x) { return 2 * x; }

static double power(double exponent)
{
    double sum = 0;
    int i;
    for (i = 0; i < N; i++)
        sum += pow(i, exponent); /* constant */
    return sum;
}

static long one_statement(int seed)
{
    long sum = 0;
    int i;
    for (i = 0; i < N; i++) {
        int d = i < 0 ? 1 : seed;
        sum += i / d; /* constant */
    }
    return sum;
}

static int bump(void) { return drift++ & 1; }
static int compare(const void *a, const void *b) { return sorted++, *(const int *)a - *(const int *)b; }

static long through_pointer(struct drifting *d, int *p)
{
    long sum = 0;
    int i;
    for (i = 0; i < N; i++) {
        ++*p;
        sum += N / d->by_pointer; /* varies */
    }
    return sum;
}

static long changes(int start)
{
    struct drifting d;
    struct whole w, other;
    struct punned p;
    union both u;
    int i, pair[2] = {2, 1}, *inside = (int *)&p, local = start;
    long sum = 0;
    drift = aliased = sorted = d.by_name = d.by_pointer = w.step = p.step = u.step = start;
    for (i = 0; i < N; i++) {
        sum += bump();
        sum += N / drift; /* varies */
    }
    for (i = 0; i < N; i++) {
        ++*alias;
        sum += N / aliased; /* varies */
    }
    for (i = 0; i < N; i++) {
        qsort(pair, 2, sizeof(int), compare);
        sum += N / sorted; /* varies */
    }
    for (i = 0; i < N; i++) {
        sum += N / d.by_name; /* varies */
        d.by_name++;
    }
    for (i = 0; i < N; i++) {
        other.step = i + 1;
        sum += N / w.step; /* varies */
        memcpy(&w, &other, sizeof w);
    }
    for (i = 0; i < N; i++) {
        ++*inside;
        sum += N / p.step; /* varies */
    }
    for (i = 0; i < N; i++) {
        u.bits++;
        sum += N / u.step; /* varies */
    }
    for (i = 0; i < N; i++) {
        sum += N / local; /* varies */
        local += i & 1;
    }
    return sum + through_pointer(&d, &d.by_pointer);
}

struct listed { int step; };
struct called { int step; };
struct fresh { int step; };
struct numbered { int step; };
struct handed { int step; };
struct handle { void *data; };
static int cleaned;
#define RAISE(x) ((x) += 1)

static void raise_first(void *data) { ++*(int *)data; }
static void clean(int *unused) { cleaned += unused != NULL; }

static long changes_unseen(int start)
{
    static struct listed l;
    struct handle handle = {&l};
    struct called c;
    struct numbered n;
    struct handed h;
    void (*callback)(void *) = raise_first;
    void *buffer = malloc(sizeof(struct fresh));
    struct fresh *f = buffer;
    size_t address = (size_t)&n;
    int i, by_macro = start, *returned = memset(&h, 0, sizeof h);
    long sum = 0;
    cleaned = l.step = c.step = f->step = n.step = h.step = start;
    for (i = 0; i < N; i++) {
        raise_first(handle.data);
        sum += N / l.step; /* varies */
    }
    for (i = 0; i < N; i++) {
        callback(&c);
        sum += N / c.step; /* varies */
    }
    for (i = 1; i < N; i++) {
        sum += N / f->step; /* varies */
        memcpy(buffer, &i, sizeof i);
    }
    for (i = 0; i < N; i++) {
        ++*(int *)address;
        sum += N / n.step; /* varies */
    }
    for (i = 0; i < N; i++) {
        ++*returned;
        sum += N / h.step; /* varies */
    }
    for (i = 0; i < N; i++) {
        RAISE(by_macro);
        sum += N / by_macro; /* varies */
    }
    for (i = 0; i < N; i++) {
        int scoped __attribute__((cleanup(clean))) = i;
        sum += scoped / cleaned; /* varies */
    }
    free(buffer);
    return sum;
}

int main(int argc, char **argv)
{
    struct codec *c = calloc(1, sizeof *c);
    int seed = argc > 1 ? atoi(argv[1]) : 0, i;
    unsigned long x = 3;
    sscanf(seed == 3 ? "1000003" : "97", "%lu", &modulus);
    c->base = seed + 7;
    c->digits = seed + 1;
    c->mode = seed == 3 ? PLAIN : DOUBLED;
    mix = seed == 3 ? negate : twice;
    for (i = 0; i < N; i++)
        x = reduce(x + 1);
    printf("%lu %ld %ld\n", x, encode(c, c->out, N), encode(NULL, NULL, 0));
    printf("%.1f %ld %ld %d\n", power(seed - 1), one_statement(seed), changes(seed) + changes_unseen(seed), __LINE__ > 0);
    free(c);
    return 0;
}
