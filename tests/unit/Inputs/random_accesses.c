// Random accesses in a random nest of loops. It prints all that it does, for a brute-force check:
//   "E line", "I line", "X line": a loop is entered, begins an iteration, or is left
//   "R line offset bytes", "W line offset bytes"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Alignas(4096) char arena[1024];
static unsigned long state;
static unsigned narrowest, span;

static unsigned below(unsigned n)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 33) % n;
}

// Around the boundary of two shadow pages.
static char *place(char kind, int line, unsigned bytes, unsigned alignment)
{
    unsigned offset = (512 - span / 2 + below(span)) / alignment * alignment;
    printf("%c %d %u %u\n", kind, line, offset, bytes);
    return arena + offset;
}

// `count` reads, each `stride` bytes after the last.
static char *run(int line, unsigned bytes, unsigned stride, unsigned count)
{
    char *first = place('R', line, bytes, bytes);
    for (unsigned i = 1; i < count; i++)
        printf("R %d %ld %u\n", line, first - arena + i * stride, bytes);
    return first;
}

// These loops are not traced, so their reads are gathered.
#define SWEEP(type, step) if (sizeof(type) >= narrowest && !below(8)) { \
    unsigned count = 1 + below(9); \
    type volatile *first = (type *)run(__LINE__, sizeof(type), step * sizeof(type), count); \
    for (unsigned i = 0; i < count; i++) (void)*(step ? first + i : first); }
#define AT(kind, type, alignment) (*(type volatile *)place(kind, __LINE__, sizeof(type), alignment))
#define READ(type) if (sizeof(type) >= narrowest && !below(6)) (void)AT('R', type, sizeof(type))
#define WRITE(type) if (sizeof(type) >= narrowest && !below(12)) AT('W', type, sizeof(type)) = 1
#define FILL if (!below(40)) memset(place('W', __LINE__, 24, narrowest), 0, 24)
#define LOOP(most) for (int left = (printf("E %d\n", __LINE__), below(most)); printf("%c %d\n", left ? 'I' : 'X', __LINE__), left--;)
typedef long Unaligned __attribute__((aligned(1)));

__attribute__((noinline)) static void callee(void)
{
    READ(int);
    LOOP(4) {
        READ(long);
        WRITE(short);
        READ(char);
        SWEEP(char, 1);
    }
    WRITE(long);
}

int main(int argc, char **argv)
{
    state = atoi(argv[1]);
    narrowest = 1u << state % 4;
    span = 16u << state / 4 % 4;
    for (int round = 0; round < 2; round++) {
        LOOP(8) {
            WRITE(int);
            LOOP(6) {
                READ(long);
                LOOP(4) {
                    READ(short);
                    WRITE(long);
                    LOOP(3)
                        callee();
                    WRITE(char);
                    SWEEP(int, 1);
                    READ(long);
                }
                SWEEP(long, 1);
                SWEEP(short, 0);
                FILL;
                SWEEP(long, 0);
                if (narrowest == 1 && !below(6)) (void)AT('R', Unaligned, 1);
            }
            READ(long);
            callee();
        }
        READ(long);
        WRITE(long);
        callee();
        READ(int);
    }
}
