// What a task must not take with it, and what it must not outlive.
// RUN: %fresh && python3 %S/../queue/Inputs/split.py %heddle %s 5 0 1 6
// RUN: FileCheck %s < heddle-out/heddle.patch
#include <alloca.h>
#include <stdio.h>
#include <stdlib.h>

struct node {
    struct node *child, *next;
    unsigned value;
};

static struct node pool[8000];
static unsigned used, leaves;

static unsigned mix(unsigned x)
{
    for (int round = 0; round < 3000; round++)
        x = (x ^ x >> 13) * 2654435761u + 7u;
    return x;
}

static struct node *build(int depth)
{
    struct node *first = NULL;
    for (int i = 0; depth && i < 4; i++) {
        struct node *node = &pool[used++];
        node->value = used;
        node->next = first;
        node->child = build(depth - 1);
        first = node;
    }
    return first;
}

// CHECK-LABEL: walk_tasks(int
// CHECK: next = node->next;
// CHECK-NEXT: #pragma omp task
static unsigned walk(const struct node *first)
{
    unsigned total = 0;
    const struct node *node, *next;
    for (node = first; node; node = next) { // force: tasks
        next = node->next;
        total += mix(node->value) + walk(node->child);
    }
    return total;
}

// CHECK-LABEL: descend_tasks(int
// CHECK: #pragma omp taskwait
static void descend(int depth, const unsigned *above, unsigned turn)
{
    unsigned *here = alloca(sizeof *here);
    *here = mix(*above + turn);
    if (depth == 0) {
        leaves += *here;
        return;
    }
    descend(depth - 1, here, 1); // force: tasks
    descend(depth - 1, here, 2);
}

int main(int argc, char **argv)
{
    unsigned depth = atoi(argv[1]);
    printf("%u\n", walk(build(depth)));
    descend(2 * depth, &depth, 0);
    printf("%u\n", leaves);
    return 0;
}
