// What tracing saw of some loops: dependences between iterations, and which code ran. Everything is in terms of the
// values and blocks of the module that was handed to the tracer, which must outlive the trace.
//
// An iteration runs from one visit of the loop's header to the next. A loop that recursion enters more than three times
// over is traced as part of the third's iteration. Storage is fresh, and carries no dependence, from
// the moment it is created: by lifetime.start, a call's frame, alloca, a byval argument or an allocator.
#pragma once

#include "ir/cfg.h"
#include "model/loop.h"

// Between two different iterations of one invocation, on at least one byte. The ends are loads, stores, atomic
// operations, or calls of functions without a body.
typedef struct {
    DependenceKind kind;
    LLVMValueRef source, sink;
    guint64 count;    // executions of the sink that showed it
    guint64 distance; // the shortest seen, in iterations; for an anti-dependence, a lower bound
} TraceDependence;

// One watched instruction, inside one loop. A library call may both read and write.
typedef struct {
    LLVMValueRef instruction;
    guint64 count;       // executions
    bool exposed;        // it read a byte that its own iteration had not written or created
    bool read_initial;   // it read a byte that no iteration had written yet: a value from before the loop
    double density;      // interference: over its executions, the sum of other iterations' writes to the same address
    bool live_out;       // a value that it left was read after the invocation ended
    bool live_out_early; // such a value was not the last iteration's, although several iterations wrote that byte
} TraceAccess;

typedef struct TraceCoverage TraceCoverage;

typedef struct {
    const CfgLoop *loop;
    guint64 invocations, iterations; // as far as traced
    bool complete;                   // some workload entered it, and was traced to its end but for rounds of repeaters
    GPtrArray *dependences;          // TraceDependence, in the module's order of sinks, then of sources
    GPtrArray *accesses;             // TraceAccess, those that ran, in the module's order
    TraceCoverage *coverage;         // private
} LoopTrace;

typedef struct Trace Trace;

void trace_free(Trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trace, trace_free)

// Never NULL for a loop that was asked for; one that never ran has no invocations.
const LoopTrace *trace_loop(const Trace *trace, const CfgLoop *loop);
// NULL if the instruction is not watched, or never ran inside the loop.
const TraceAccess *trace_access(const LoopTrace *loop, LLVMValueRef instruction);

// Coverage is of every function, and counts what ran while the loop was being traced. The loop's exit edges count,
// but not the blocks that they lead to.
bool trace_ran_block(const LoopTrace *loop, LLVMBasicBlockRef block);
bool trace_took_edge(const LoopTrace *loop, LLVMBasicBlockRef from, LLVMBasicBlockRef to);
// Whether a watched instruction, or a call of a function with a body, ran anywhere in a run that was traced in full.
bool trace_reached(const LoopTrace *loop, LLVMValueRef instruction);
// The functions (LLVMValueRef) that an indirect call reached, with or without a body. `*unknown` is set if it also
// reached one that the module does not name.
GPtrArray *trace_call_targets(const LoopTrace *loop, LLVMValueRef call, bool *unknown);
