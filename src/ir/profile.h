// The loop profiler: instruments a program, and turns the record of its runs into Loops.
#pragma once

#include "ir/module.h"
#include "model/loop.h"

// How much a copy of a loop is made to tell, by what it can afford.
typedef enum {
    PROFILED_TINY,    // a few trips, always the same: only counted, so that it can be unrolled as usual
    PROFILED_LEAF,    // reaches no loop through a call, and ends only by its own exits: marked, and counted at its end
    PROFILED_CALLING, // any other: has a frame on the runtime's stack
} ProfiledKind;

// One copy of a project loop.
typedef struct ProfiledSite ProfiledSite;
struct ProfiledSite {
    guint number; // from 1
    Frame source;
    ProfiledKind kind;
    const ProfiledSite *first;  // the first copy of the same source loop
    const ProfiledSite *parent; // the one around it in its function, or NULL
    guint row;                  // a calling site's row of the nesting table, from 1
    guint trips;                // of a tiny one
    guint size;                 // instructions in one iteration, inner sites aside
};

typedef struct {
    GPtrArray *sites; // ProfiledSite, outer before inner
    guint rows;       // of the nesting table
    char *record;     // the file that runs add to
    GPtrArray *link;  // char *, then NULL: what clang must link to make the program
} Profiler;

// Writes an instrumented copy of `module`, which no pass has touched, and an empty record into `directory`.
Profiler *profiler_new(const IrModule *module, const char *directory, GError **error);
void profiler_free(Profiler *profiler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profiler, profiler_free)

// Where a site's byte lies in the record, for one row of the nesting table.
gsize profiler_nesting_offset(const Profiler *profiler, guint row, guint site);

// The loops that have run so far (Loop), hottest first. `seconds` is the plain program's time for the same runs.
GPtrArray *profiler_loops(const Profiler *profiler, double seconds, GError **error);
