// The one iteration that orders a loop, such as the pivot's row in an elimination. It is proven that those before it
// are independent of each other, and so are those after it.
#pragma once

#include "model/path.h"

typedef struct {
    const char *value; // of the counter there: source text, valid before the loop; interned. It may be out of range.
    GPtrArray *apart;  // Path: the storage that this holds for
} Pivot;

Pivot *pivot_new(const char *value);
void pivot_free(Pivot *pivot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pivot, pivot_free)

bool pivot_covers(const Pivot *pivot, const Path *path);
bool pivot_equal(const Pivot *a, const Pivot *b);
