// A hundred blocks that all lead to each other, beside two arrays that have nothing to do with them.
#include "claims.h"
#include <stdlib.h>

typedef struct Knot { struct Knot *left, *right; } Knot;
Knot *volatile any;

#define TEN(statement) statement statement statement statement statement statement statement statement statement statement

int main(int n, char **argv)
{
    Knot *first = any = malloc(sizeof *first);
    TEN(TEN(any = malloc(sizeof *any); any->left = any->right;))
    Knot *last = any->right = malloc(sizeof *last);
    CLAIM_MEET(*any, *first);
    CLAIM_MEET(*any->left, *last);
    CLAIM_MEET(first->right->left, last->left);

    double *x = malloc(n), *y = malloc(n);
    CLAIM_RANGES("!share", x, y);
    CLAIM_RANGES("!share", any->left, x);
}
