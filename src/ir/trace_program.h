// A program instrumented for tracing, and the gathering of its runs into a Trace.
#pragma once

#include "ir/trace.h"
#include "runtime/trace.h"

// In the original module. A function's entry is an edge from NULL.
typedef struct {
    LLVMBasicBlockRef from, to;
} TraceEdge;

// The arrays turn the runtime's numbers back into parts of the original module.
typedef struct {
    GPtrArray *loops;        // CfgLoop
    GPtrArray *instructions; // LLVMValueRef, in the module's order; the first is number 1
    GPtrArray *targets;      // LLVMValueRef: functions; likewise
    GArray *edges;           // TraceEdge
    GHashTable *unfollowed;  // CfgLoops with an edge that no probe can stand on
    guint repeaters;
    char *directory;
    GPtrArray *link; // char *, then NULL: what clang must link to make the program
} TraceProgram;

// Writes an instrumented copy of `module` into `directory`, where its runs will leave their records. `loops` holds
// CfgLoops. `watched` is a set of instructions, or NULL for all.
TraceProgram *trace_program_new(const IrModule *module, const GPtrArray *loops, GHashTable *watched,
                                const char *directory, GError **error);
void trace_program_free(TraceProgram *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceProgram, trace_program_free)

guint32 trace_ticks(double seconds);
// `loop_seconds` is the time for each loop, or 0 to trace in full. The memory allowed is a third of the machine's.
TraceLimits trace_limits(double seconds, double loop_seconds);
// Sets the limits of the next run.
bool trace_program_limit(const TraceProgram *program, TraceLimits limits, GError **error);

typedef struct {
    TraceEnd end;          // why the run was not traced whole, if it was not
    guint64 touched_bytes; // of the program's memory, in the shadow's pages
    guint64 used_bytes;    // by shadow, histories and steps
    bool too_deep;         // some loop ran inside too many others to be traced
} TraceOutcome;

// A trace of `loops` (CfgLoop) in which nothing has run.
Trace *trace_new(const GPtrArray *loops);
// Adds what the last run recorded, and removes its records. `program` has the trace's loops, in the same order.
bool trace_add_run(Trace *trace, const TraceProgram *program, TraceOutcome *outcome, GError **error);

#define TRACE_LIMITS_FILE "limits"
#define TRACE_RECORD_PREFIX "record-"
