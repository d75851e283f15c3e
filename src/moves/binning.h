// Recognizes the second half of a counting sort, `out[next[key]++] = value`, in the ways that people write it.
#pragma once

#include "moves/move.h"

typedef struct {
    const Storage *cursors; // `next`
    Node *step;             // its one increment or decrement
    Node *element;          // the operand of that: `next[key]`
    GPtrArray *run;         // Node: adjoining statements that hold every use of the cursors, and every shared store
} Binning;

// NULL unless the cursors alone order the loop, and each of their values picks an element of its own.
Binning *binning_find(const Site *site);
void binning_free(Binning *binning);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binning, binning_free)

// The expressions in the loop's body that are one of the cursors. The array borrows them.
GPtrArray *binning_elements(const Site *site, const Binning *binning);
