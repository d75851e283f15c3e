// Indirect calls, wrappers of malloc, unknown code, and who reads what.
#include "claims.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern int *mystery(void *);
extern void on_event(void (*)(int *));

int a, b, kept, lent, lent_too, printed, *early;
int *left(void) { return &a; }
int *right(void) { return &b; }
struct { int *(*first)(void), *(*second)(void); } table = {left, right};
struct { int read, unread, copied; char name[8]; } record;

__attribute__((constructor)) NOINLINE static void set_up(void) { early = &b; }
NOINLINE static void handler(int *event) { CLAIM_MEET(*event, lent); }

NOINLINE static void *xmalloc(size_t size)
{
    void *block = malloc(size);
    if (!block)
        exit(1);
    return block;
}

typedef struct { double *values; } Matrix;
NOINLINE static Matrix *matrix_new(int n)
{
    Matrix *matrix = xmalloc(sizeof *matrix);
    matrix->values = xmalloc(n);
    return matrix;
}

typedef struct Tree { struct Tree *child; } Tree;
NOINLINE static Tree *grow(int depth)
{
    Tree *tree = xmalloc(sizeof *tree);
    tree->child = depth ? grow(depth - 1) : NULL;
    return tree;
}

int main(int n, char **argv)
{
    CLAIM_CALLEES(table.second(), "right");
    CLAIM_CALLEES((n ? table.first : table.second)(), "left right");
    CLAIM_CALLEES(((int *(*)(void))mystery(0))(), "unknown");
    CLAIM_TEXT(early, "@b");

    CLAIM_RANGES("!share", xmalloc(n), xmalloc(n));
    Matrix *x = matrix_new(n), *y = matrix_new(n);
    CLAIM_RANGES("!share", x->values, y->values);
    CLAIM_RANGES("!share", x, x->values);
    CLAIM("block", x->values);
    Tree *tree = grow(n);
    CLAIM_MEET(*tree->child, *tree->child->child);

    int *box = &lent;
    CLAIM_MEET(*mystery(&box), lent);
    mystery(&lent_too);
    CLAIM_MEET(*box, lent_too);
    CLAIM_APART(*box, kept);
    CLAIM("escapes", &lent);
    CLAIM("!escapes", &kept);
    CLAIM_OF("read", lent);
    on_event(handler);

    char line[80];
    strtok(line, " ");
    CLAIM_MEET(*strtok(NULL, " "), line[9]);

    record.read = record.unread = record.copied = n;
    printf("%s", record.name);
    printf("%n", &printed);
    memcpy(x->values, &record.copied, sizeof record.copied);
    CLAIM_OF("read", record.read);
    CLAIM_OF("!read", record.unread);
    CLAIM_OF("read", record.copied);
    CLAIM_OF("read", record.name[5]);
    CLAIM_OF("written", printed);
    CLAIM_OF("!written", kept);
    return *(volatile int *)&record.read;
}
