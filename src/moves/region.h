// Builders for the code of a plan. Steps emit into a Region, which a shape assembles into one parallel loop; a Rewrite
// holds what all the loops of a plan share. All text is code in the sense of source/code.h, in whole lines.
//
//     SETUP                              declarations first, if the file is C89
//     if (conditions) {
//         BEFORE
//         #pragma omp parallel clauses   `parallel for` if there is no THREAD part
//         {
//             THREAD_START
//             #pragma omp for clauses
//             for (...) { ITERATION_START  body  ITERATION_END }
//             THREAD_END
//         }
//         AFTER
//     } else
//         the original loop
//     CLEANUP
//
// Each part's leading declarations are gathered above its statements, if they are given with region_declare.
#pragma once

#include "moves/move.h"
#include "source/code.h"

struct Rewrite {
    const MoveContext *context;
    Edits *edits;       // of any file, outside the loops' own text
    GPtrArray *helpers; // wait for rewrite_finish, in the order of their first use
    GHashTable *done;   // the keys of rewrite_once
    GHashTable *names;  // given out by rewrite_name
    char *failure;
};

Rewrite *rewrite_new(const MoveContext *context);
void rewrite_free(Rewrite *rewrite);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rewrite, rewrite_free)
// True the first time it is asked about `key` for this file.
bool rewrite_once(Rewrite *rewrite, const SourceFile *file, const char *key);
// Asks for file-level code, once for each file and `key`. It will stand above the outermost declaration around the
// earliest of its users.
void rewrite_helper(Rewrite *rewrite, const Node *user, const char *key, const char *code);
// Likewise for a template with a ${name}, and perhaps a ${storage} class. Returns its name, from rewrite_name.
const char *rewrite_named_helper(Rewrite *rewrite, const Node *user, const char *wanted, const char *template);
// An unused file-level name like `wanted`; the same each time it is asked for. Interned.
const char *rewrite_name(Rewrite *rewrite, const SourceFile *file, const char *wanted);
// Adds the helpers to the edits, and checks those.
void rewrite_finish(Rewrite *rewrite);
// Rules the plan out if two of the edits overlap.
void rewrite_check(Rewrite *rewrite, const Edits *edits);
// Rules the plan out.
void rewrite_fail(Rewrite *rewrite, const char *format, ...) G_GNUC_PRINTF(2, 3);

typedef enum {
    PART_SETUP,
    PART_BEFORE,
    PART_THREAD_START,
    PART_ITERATION_START,
    PART_ITERATION_END, // also reached by `continue`
    PART_THREAD_END,    // after the loop's barrier, unless region->nowait
    PART_AFTER,
    PART_CLEANUP,
    PART_COUNT,
} Part;

struct Region {
    const Site *site;
    Rewrite *rewrite;
    const LoopPlan *plan; // set by region_emit
    Edits *body;          // inside the loop's body; the original loop in the `else` does not get them
    char *schedule;       // the clause's argument, or NULL
    char *fixed_schedule; // likewise, where the results depend on it; it wins over `schedule`
    unsigned collapse;    // loops joined; 0 or 1 for none
    bool reverse;         // run the iterations from the last to the first
    bool spread;          // keep iterations that run at the same time apart
    bool nowait;          // THREAD_END need not wait for the other threads
    bool ascending;       // each thread must get its iterations in their original order

    // The rest is the builder's own.
    GString *declarations[PART_COUNT], *statements[PART_COUNT];
    GPtrArray *clauses, *conditions, *comments;
    GPtrArray *counters; // Counter (see moves/counter.h)
    const char *index, *trips, *range;
    char *init;    // the header's init statement, once it has moved above SETUP
    bool branches; // a condition needs a real if/else, which an `if` clause is not
};

Region *region_new(const Site *site, Rewrite *rewrite);
void region_free(Region *region);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Region, region_free)

// Calls `emit` for each storage and tuning step of the plan.
void region_emit(Region *region, const LoopPlan *plan);

// A local name that is free here, made from the printf format: "grid->sum_part" gives `grid_sum_part`. Interned.
const char *region_name(Region *region, const char *format, ...) G_GNUC_PRINTF(2, 3);
// `clause` is "private", "firstprivate", "lastprivate", "copyin" or "reduction(OP)" as in "reduction(+)". A variable
// that is both private and first- or lastprivate keeps the latter. With a NULL variable, `clause` is put as it is on
// the `parallel` directive: "num_threads(n)".
void region_clause(Region *region, const char *clause, const char *variable);
// Removes the variable from all clauses.
void region_drop_clauses(Region *region, const char *variable);
// Both take `code`, which suits code_fill.
void region_declare(Region *region, Part part, char *code);
void region_add(Region *region, Part part, char *code);
// The parallel version runs only if `condition` holds, and otherwise the original loop. It is evaluated after SETUP.
void region_require(Region *region, const char *condition);
// The declaration of `name` as a copy of `value`, which has that type.
char *region_copy(const Region *region, const Type *type, const char *name, const char *value);
// One line above the loop, for what is not obvious.
void region_comment(Region *region, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Adds the check for each guard of the loop's hazards.
void region_guard(Region *region);
// The same for these Hazards.
void region_guard_hazards(Region *region, const GPtrArray *hazards);

// For a counted loop: expressions of type long for the number of iterations (valid from SETUP on; 0 if there are
// none), and for the number of this iteration in the original order, counted from 0. They are interned.
const char *region_trips(Region *region);
const char *region_index(Region *region);
// Expressions that work with and without OpenMP: the most threads that the region can have, and this thread's number.
const char *region_thread_count(Region *region);
const char *region_thread_number(Region *region);

// For a shape with loops of its own: the code from BEFORE to AFTER around a loop with the canonical `header`, such as
// "for (long k = 0; k < n; k++)", and the statements `body`. SETUP, CLEANUP and the conditions are left to the shape.
char *region_loop(Region *region, const char *header, const char *body);
// Likewise around a whole loop statement. `extra` is one more clause for the `parallel` directive, or NULL.
char *region_wrap(Region *region, const char *loop, const char *extra);
// Sets the counters of the site's loop, whose init has been hoisted, at the start of iteration number `index`.
void region_number_counters(Region *region, const char *index);
// `body` with the code for the start and the end of an iteration.
char *region_iteration(const Region *region, const char *body);
// A part's declarations and statements.
char *region_part(const Region *region, Part part);
// The conditions joined by &&, or NULL if there are none.
char *region_condition(const Region *region);
// The comments, as code.
char *region_comments(const Region *region);
// Replaces the site's own counted loop by all of the above.
void region_assemble(Region *region);
// The same, with the shape's own code from BEFORE to AFTER.
void region_assemble_own(Region *region, const char *parallel);
// The directive `#pragma omp NAME`, with all the clauses for data and, if NAME ends in "for", those for the loop.
char *region_directive(const Region *region, const char *name);
