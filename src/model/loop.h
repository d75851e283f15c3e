// What is known about one loop of the source. Inlined copies and template instantiations are merged, so every fact
// holds for all of them.
#pragma once

#include "model/nest.h"
#include "model/pivot.h"

typedef enum {
    PATTERN_UNKNOWN,
    PATTERN_MAP,
    PATTERN_STENCIL,
    PATTERN_REDUCE,
    PATTERN_PIPELINE,
    PATTERN_ORDERED,
} Pattern;

typedef enum { DEPENDENCE_FLOW, DEPENDENCE_ANTI, DEPENDENCE_OUTPUT } DependenceKind;

// Between two different iterations.
typedef struct {
    DependenceKind kind;
    Storage *storage; // borrowed from the loop
    Access *from, *to;
    guint64 count;    // times seen; 0 if only analysis found it
    guint64 distance; // the shortest, in iterations; 0 if unknown
} Dependence;

// A "no", or a remark, at a place in the source. In `message`, "{0}" and "{1}" stand for the expressions at `where`
// and `other` until loop_spell_reasons fills them in.
typedef struct {
    Location where;
    Location other; // the second access; its file is NULL if there is none
    char *variable; // may be NULL
    char *message;
    char *advice; // may be NULL
} Reason;

typedef struct Loop Loop;
struct Loop {
    Location where;       // where the statement starts; for a macro, where it is used
    const char *function; // interned
    GArray *calls;        // Extent. NULL unless it is no loop but a fork: calls in a row, each of them an iteration

    // From the profile, over all workloads.
    double share;        // of run time, callees included
    double seconds;      // likewise
    guint64 invocations; // times the loop was entered
    guint64 iterations;  // over all invocations
    guint64 fewest_trips, most_trips;
    GPtrArray *parents; // Loop, borrowed: those directly around it at run time, through calls too

    // From analysis and traces; set only if `analysed`.
    bool analysed;
    Pattern pattern;         // as it ran
    Pattern static_pattern;  // what proof alone says
    Pattern dynamic_pattern; // what the trace alone says; unknown if it was not traced
    Evidence evidence;       // for running it in parallel, guards included; none if it is ordered or a hazard is open
    bool traced;             // at least one trace of it was complete
    bool counted;            // the number of iterations is fixed when the loop starts, `exits` aside
    bool uneven;             // iterations may differ much in cost
    GPtrArray *storage;      // Storage
    GPtrArray *dependences;  // Dependence
    GPtrArray *hazards;      // Hazard
    GPtrArray *exits;        // Access: break, return, goto or throw that can leave the loop, error exits aside
    GPtrArray *inputs;       // Path: what it reads and does not write, one for each leaf
    GPtrArray *callees;      // Frame: where each project function that it may call is defined
    GPtrArray *reasons;      // Reason
    Nest *nest;              // dependences over it and the loops directly inside; NULL if they allow no tiles
    Pivot *pivot;            // the one iteration that orders the others, or NULL
    GArray *crosswise;       // Location: inner loops that jump through memory which this one steps along
};

Loop *loop_new(Location where, const char *function);
void loop_free(Loop *loop);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Loop, loop_free)

Loop *loops_find(const GPtrArray *loops, Location where);
Storage *loop_find_storage(const Loop *loop, const char *name);
// Whether `inner` ever runs inside `outer`.
bool loop_inside(const Loop *inner, const Loop *outer);
bool loop_has_open_hazard(const Loop *loop);
// Takes `dependence`, and counts it in with an equal one.
void loop_add_dependence(Loop *loop, Dependence *dependence);
// Ignores a function that is listed already, or is not the project's.
void loop_add_callee(Loop *loop, Frame callee);
// Adds the reason unless the loop has it already. Takes `reason`.
void loop_add_reason(Loop *loop, Reason *reason);
// `spell` returns the source text of the expression at a place, or NULL; the reason's variable stands in for that.
void loop_spell_reasons(Loop *loop, char *(*spell)(Location where, void *data), void *data);

Reason *reason_new(Location where, const char *variable, const char *format, ...) G_GNUC_PRINTF(3, 4);
void reason_free(Reason *reason);
void dependence_free(Dependence *dependence);

const char *pattern_name(Pattern pattern);
bool pattern_is_parallel(Pattern pattern);
const char *dependence_kind_name(DependenceKind kind);
