// Without main, a caller may pass anything, and may reach whatever is exported.
#include "claims.h"

int exported;
static int hidden;

NOINLINE void kernel(double *x, double *y, int *count)
{
    CLAIM_MEET(*x, *y);
    CLAIM_MEET(*count, exported);
    CLAIM_APART(*count, hidden);
    CLAIM("!start", x);
}
