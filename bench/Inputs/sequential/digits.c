// Splits numbers into digits, each depending on the one before.
// usage: digits ROUNDS BASE DIGITS
#include <stdio.h>
#include <stdlib.h>
struct codec { int base; int digits; long state; unsigned char *out; };
static int parse(const char *s, int *v) { char *e; *v = (int)strtol(s, &e, 10); return *e == 0; }
static int digit_sum(unsigned v, unsigned base)
{
    int s = 0;
    while (v) { s += v % base; v /= base; }
    return s;
}
static void encode(struct codec *c, const int *in, int n)
{
    for (int i = 0; i < n; i++) {
        int v = in[i] + c->state;
        for (int d = 0; d < c->digits; d++) {
            c->out[i * c->digits + d] = v % c->base;
            v /= c->base;
        }
        c->state = (c->state + digit_sum(in[i] + v, c->base)) & 1023;
    }
}
int main(int argc, char **argv)
{
    struct codec *c = calloc(1, sizeof *c);
    int n, in[512];
    if (argc != 4 || !parse(argv[1], &n) || !parse(argv[2], &c->base) || !parse(argv[3], &c->digits)) return 1;
    c->out = malloc(512 * c->digits);
    for (int i = 0; i < 512; i++) in[i] = i * 7919;
    unsigned h = 0;
    while (n--) { encode(c, in, 512); h = h * 31 + c->out[n % 512]; }
    printf("%u\n", h);
    free(c->out); free(c);
}
