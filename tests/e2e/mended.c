// Loops on which random programs once showed a move to be wrong, through every move that is offered for them.
// RUN: %fresh && cp %s mended.c
// RUN: %build/bin/test_exercise 4 "200 1" -- mended.c --args="40 0" --cflags=-O0 --threads=3 | FileCheck %s
// CHECK: tried queue
// RUN: %heddle tune mended.c --args="40 0" --cflags=-O0 --threads=2 --budget=1 --goal=0.2 --force mended.c:78=lock
// RUN: FileCheck %s --check-prefix=LOCKED < heddle-out/heddle.patch
// LOCKED: HEDDLE_LOCK(&most);
// LOCKED-NEXT: if (value >= most)
//
#include <stdio.h>
#include <stdlib.h>

static unsigned in[1000], out[1000], more[1000], total;
static union { unsigned char low; unsigned whole; } masks[4] = {{255}, {255}, {255}, {255}};

static unsigned mix(unsigned x)
{
    for (int round = 0; round < 300; round++)
        x = (x ^ x >> 13) * 2654435761u + 7u;
    return x;
}

// A stage once lost the `omp atomic` or the lock above a statement of its own.
static void update_in_stage(int n)
{
    for (int i = 0; i < n; i++) {
        total += mix(i);
        printf("%u\n", mix(i + 1));
    }
}

// The queue's copies of `row` once began without its last element.
static void partly_filled(int n, int flag)
{
    unsigned row[4] = {1, 2, 3, 4};
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < 4 - flag; j++)
            row[j] = mix(i + j);
        printf("%u\n", row[3]);
    }
}

// Here an earlier iteration's element shows through.
static void unevenly_filled(int n, int flag)
{
    unsigned row[4] = {0};
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < 4 - flag * (i % 4); j++)
            row[j] = mix(i + j);
        out[i] = row[3];
    }
}

// The read once moved ahead of the same iteration's write.
static void two_names(int n, unsigned *same)
{
    unsigned last = 1;
    for (int i = 0; i < n; i++) {
        in[i] = last;
        last = mix(same[i]);
    }
}

// The optimizer folds this read into the write, and the facts then lack it.
static void folded_read(int n, unsigned *cells)
{
    unsigned last = 1;
    for (int i = 0; i < n; i++) {
        cells[i] = last;
        last = mix(cells[i]);
    }
}

// The lock once went around the assignment, and left the test outside.
static void greatest(int n)
{
    unsigned most = 0;
    for (int i = 0; i < n; i++) {
        unsigned value = in[i] + i;
        if (value >= most)
            most = value;
    }
    printf("%u\n", most);
}

// Copies were once merged by `&=` on whole unions.
static void in_union(int n)
{
    for (int i = 0; i < n; i++)
        masks[i % 4].low &= mix(i) | 0xf0;
}

// Of two reads of `same[i]` the optimizer keeps the later, and the other once lost its place after the write.
static void folded_overlap(int n, const unsigned *same)
{
    unsigned sums[8] = {0};
    int next = 2;
    for (int i = 1; i <= n; i += 2) {
        more[next++] = i;
        sums[mix(same[i] + i) % 8] += same[i];
    }
    for (int i = 0; i < 8; i++)
        printf("%u\n", sums[i]);
}

static void count_odd(unsigned value)
{
    out[value % 8] += value & 1;
}

// The lock's macro once stood below the callee that uses it.
static void locked_twice(int n)
{
    unsigned char all = 0;
    for (int i = 0; i < n; i++) {
        all += (unsigned char)i;
        count_odd(mix(i));
    }
    printf("%u\n", all);
}

// A struct with a constant in it was once assigned, by `lastprivate` and into a queue's slot.
static void constant_member(int n)
{
    struct scaled { const unsigned factor; unsigned value; } last = {3, 0};
    unsigned state = 1;
    for (int i = 0; i < n; i++) {
        last.value = mix(i);
        out[i] = last.value * last.factor;
    }
    for (int i = 0; i < n; i++) {
        struct scaled item = {state = state * 5 + 1, i};
        out[i] += mix(item.factor + item.value);
    }
    printf("%u\n", last.value);
}

// The store once ran in a parallel stage, after later iterations had moved its block.
static void grown_block(int n)
{
    unsigned *log = NULL, hash = 0;
    for (int i = 0; i < n; i++) {
        log = realloc(log, sizeof *log * (i + 1) * 9);
        log[i] = mix(i);
    }
    for (int i = 0; i < n; i++)
        hash = hash * 31 + log[i];
    printf("%u\n", hash);
}

// Likewise, after later iterations had read the node.
static void filled_after_linking(int n, int flag)
{
    struct node { unsigned value; struct node *next; } *head = NULL;
    unsigned hash = 0;
    for (int i = 0; i < n; i++) {
        struct node *made = calloc(1, sizeof *made);
        if (head && i % 64 == 63 - flag)
            hash = hash * 31 + head->value;
        made->next = head;
        head = made;
        made->value = mix(i);
    }
    printf("%u\n", hash);
}

// What the scratch held at the end was once lost to a loop that also writes it, but that no trace ran.
static void scratch_updated_later(int n, int flag)
{
    unsigned *row = calloc(8, sizeof *row);
    for (int i = 0; i < n; i++) {
        for (int k = 0; k < 8; k++)
            row[k] = mix(i + k);
        out[i] = row[i % 8];
    }
    for (int k = 1; flag && k < 8; k++)
        printf("%u\n", row[k] += row[k - 1]);
}

static unsigned folded(const unsigned *row, int count)
{
    unsigned hash = count > 1 ? folded(row, count - 1) : 0;
    return mix(hash) ^ row[count - 1];
}

// Likewise to a call of the function that reads it in the loop.
static void scratch_passed_later(int n, int flag)
{
    unsigned *row = calloc(8, sizeof *row);
    for (int i = 0; i < n; i++) {
        for (int k = 0; k < 8; k++)
            row[k] = mix(i + k);
        more[i] += folded(row, 8);
    }
    if (flag)
        printf("%u\n", folded(row, 8));
}

// Likewise to a loop that refilled it on every traced input.
static void scratch_refilled_later(int n, int flag)
{
    unsigned *row = calloc(8, sizeof *row);
    for (int i = 0; i < n; i++) {
        for (int k = 0; k < 8; k++)
            row[k] = mix(i + k);
        out[i] += row[i % 8];
    }
    for (int round = 0; round < 3; round++) {
        for (int k = 0; k < 8 - flag; k++)
            row[k] = round;
        printf("%u\n", row[7]);
    }
}

// A write through a table was once taken to fill all of the range that it stays in.
static void scattered_refill(int n, int flag)
{
    unsigned *row = calloc(8, sizeof *row);
    int place[8];
    for (int k = 0; k < 8; k++)
        place[k] = flag ? k / 2 : 7 - k;
    for (int i = 0; i < n; i++) {
        for (int k = 0; k < 8; k++)
            row[(place[k] + i) % 8] = mix(i + k);
        for (int k = 0; k < 8; k++)
            out[i] += row[k];
    }
}

// The guard once checked the keys one step ahead, and under a queue before the counter was set.
static void stepped_in_test(int n, int flag)
{
    int keys[1001] = {2000}, i = 7, width = 0, *key = keys + 1;
    for (int k = 0; k < n; k++)
        key[k] = flag && k == n - 1 ? 0 : k;
    for (i = n; i-- > 0;)
        out[key[i]] = mix(i) + (i == n - 1 ? mix(mix(mix(i))) : 0);
    for (int rest = n; rest--;) {
        more[key[rest]] += mix(more[key[rest]]);
        printf("%d\n", rest);
    }
    for (i = 0, width = 1 - flag; i < n; i++) {
        in[i * width] = mix(in[i * width]);
        printf("%d\n", i);
    }
}

// A copy that cannot be assigned was once assigned back.
static void constant_in_union(int n)
{
    static union { const int low : 7; char whole; } mask;
    for (int i = 0; i < n; i++) {
        mask.whole = (char)mix(i);
        out[i] += mask.low;
    }
    printf("%d\n", mask.low);
}

// What is read and what is written were once taken to stay apart.
static void lagging_scratch(int n, int flag)
{
    int lag = flag ? 0 : n;
    for (int step = 0; step < 9; step++)
        for (int i = 0; i < n; i++)
            in[i + lag] = mix(in[i]);
}

// An update of the element was once held back as a count of its index.
static void running_index(int n)
{
    int at = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i % 3; j++) {
            out[at] += mix(j);
            at += 2;
        }
    printf("%d\n", at);
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]), flag = atoi(argv[2]);
    update_in_stage(n);
    partly_filled(n, flag);
    unevenly_filled(n, flag);
    two_names(n, in);
    folded_read(n, more);
    greatest(n);
    in_union(n);
    folded_overlap(n, more);
    locked_twice(n);
    constant_member(n);
    grown_block(n);
    filled_after_linking(n, flag);
    scratch_updated_later(n, flag);
    scratch_passed_later(n, flag);
    scattered_refill(n, flag);
    stepped_in_test(n, flag);
    constant_in_union(n);
    running_index(n);
    lagging_scratch(n, flag);
    scratch_refilled_later(n, flag);
    for (int i = 0; i < n; i++)
        printf("%u %u %u %u\n", in[i] + more[i], out[i], total, masks[i % 4].low);
    return 0;
}
