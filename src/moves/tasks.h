// What the files of the `tasks` shape share. A recursive function becomes three: the original under another name, a
// copy that makes tasks down to some depth and then calls the original, and an entry that starts the threads.
#pragma once

#include "moves/region.h"
#include "source/forks.h"

// A recursive function while it is being rewritten.
typedef struct {
    Region *region;
    const Node *function;
    const char *serial, *tasks, *depth; // the new names
    Edits *inner;                       // for the text that the shape replaces, in the copy
    Edits *copy;                        // for the rest of the copy
} Recursion;

// In tasks_function.c.

// Adds a reason if the function cannot be copied.
bool recursion_is_possible(const Site *site, const Node *function);
// The calls of the function in its own text. The array borrows them.
GPtrArray *recursion_calls(const Node *function);
// The shape will replace the statements in `replaced` by editing `copy`.
Recursion *recursion_new(Region *region, Span replaced);
// Makes a statement of the function atomic in the copy too.
void recursion_guard(const Recursion *recursion, Span replaced, const Node *statement, const char *directive);
// Writes the three functions, and frees `recursion`.
void recursion_finish(Recursion *recursion, const char *depth);

// In tasks_fork.c. `recursion` is NULL for calls of other functions.

Span fork_span(const GPtrArray *fork);
void fork_render(Region *region, const GPtrArray *fork, const Recursion *recursion);
// For a task that outlives the scope of a reference, which OpenMP would copy the object of: adds the declaration of a
// pointer to `before`, and that of a reference of the same name to `inside`. Returns the pointer's name.
const char *task_carry_reference(Region *region, const Decl *reference, GString *before, GString *inside);

// In tasks_loop.c: a loop whose iterations call the function that it stands in.

// Adds a reason if the iterations cannot be tasks.
bool spawning_is_possible(const Site *site);
// Whether the loop's own code takes care of the storage.
bool spawning_answers(const Site *site, const Storage *storage);
void spawning_render(const Recursion *recursion);
