// The statements that update a reduction, in the loop's body or in its callees: what the moves `atomic`, `lock` and
// `racy` work on. Those leave the storage where it is, so they are right however it is reached.
#pragma once

#include "moves/region.h"

// One statement that holds a write and all the reads that lead to it.
typedef struct {
    Node *statement; // an expression or an `if`
    Node *target;    // the lvalue that is written; NULL if a macro or a library call hides it
    // Set if the statement is just `target op= term`, `target = target op term` or `target++`, on a built-in type.
    const char *op; // "+", "-", "*", "&", "|" or "^"; "=" for a plain assignment of a constant
    Node *term;     // NULL for 1
} Update;

// The Updates of a storage with ROLE_REDUCTION; NULL if some access belongs to no statement that could be guarded.
GPtrArray *updates_find(const Site *site, const Storage *storage);
// Whether it is in the loop's own text, and in no inner loop.
bool update_stands_in_body(const Site *site, const Update *update);
// Whether each of them has an `op`.
bool updates_are_simple(const GPtrArray *updates);
// The directive that makes an update with an `op` atomic.
const char *update_atomic_directive(const Update *update);
// Whether the order of the updates can change the last digits of the result.
bool updates_round(const Storage *storage);
// Whether updates in an arbitrary order are acceptable: nothing is recorded alongside the value, and the same bits are
// not asked for.
bool updates_may_interleave(const Site *site, const Storage *storage);
// The share of time that synchronizing adds is a guess: `scale` is that for updates spread over an array.
double updates_cost(const Storage *storage, double scale);

// The Updates of all storage that the plan answers with `move`, each statement once, if `storage` is the first of
// them; otherwise none. Rules the plan out if storage that may overlap is guarded in different ways.
GPtrArray *updates_of_plan(Region *region, const char *move, const Storage *storage);
// Whether the statement is still to be guarded. If another loop has done that in a different `way`, the plan is ruled
// out.
bool updates_claim(Region *region, const char *way, const Node *statement);
// Where edits of the statement go.
Edits *updates_edits(Region *region, const Node *statement);
