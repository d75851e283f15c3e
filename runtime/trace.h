// What the tracer's runtime shares with heddle: settings, and the record that a run leaves.
#pragma once

#include <stdint.h>

enum {
    TRACE_MOST_INSTRUCTIONS = (1 << 20) - 1, // watched in one program
    TRACE_MOST_DISTANCE = (1 << 16) - 1,     // a longer one is given as this
    TRACE_MOST_LEVELS = 30,                  // traced loops inside each other
    TRACE_MOST_NESTINGS = (1 << 12) - 1,     // different ones, in one run
    TRACE_TICK_NANOSECONDS = 10000000,
};

// A site is an instruction's number (from 1) times four, plus one of these.
typedef enum { TRACE_READ, TRACE_WRITE, TRACE_CALL, TRACE_INDIRECT_CALL } TraceOperation;

// Defined by the instrumented program.
typedef struct {
    const char *limits;         // a file that holds the TraceLimits of this run
    const char *record;         // a template for mkstemp
    const void *const *targets; // the functions whose address is taken, numbered from 1
    uint32_t target_count, loop_count, edge_count, repeater_count;
} TraceSettings;

// Times are in ticks of CPU time.
typedef struct {
    uint64_t bytes;      // for the tracer's own memory
    uint32_t ticks;      // for the whole run
    uint32_t loop_ticks; // for each loop, after which it runs untraced; 0 for no limit
    // Pages that are accessed byte by byte get cells of half the size after this many. Distances there are bounds.
    uint32_t exact_byte_pages;
    // For one invocation of a repeater, after which most of its rounds are left out; 0 for no limit.
    uint32_t repeater_ticks, traced_repeater_ticks;
    // Levels that a loop may have inside itself. Deeper recursion counts as part of the innermost one's iteration.
    uint32_t recursion;
} TraceLimits;

// Reads by one load that are yet to be reported.
typedef struct {
    uint64_t next; // the address that would continue them
    uint64_t count;
} Gathered;

typedef enum {
    TRACE_END_WHOLE,   // nothing was left out
    TRACE_END_THINNED, // only whole rounds of repeaters were left out
    TRACE_END_RESTING, // the process ended in such a round
    TRACE_END_SAMPLED, // some loop used up its time
    TRACE_END_TIME,    // stopped at the time limit
    TRACE_END_MEMORY,  // stopped at the memory limit
    TRACE_END_CLOCK,   // stopped because iterations could not be numbered any more
    TRACE_END_THREADS, // a loop ran in a second thread or a forked process
    TRACE_END_FAILED,  // the process left no record
} TraceEnd;

// `source` and `sink` are sites. A kind that is about one site has it as `sink`.
typedef enum {
    FACT_FLOW,
    FACT_ANTI,
    FACT_OUTPUT,
    FACT_OVERWRITE,      // like FACT_OUTPUT, within one iteration
    FACT_FIRST_WRITE,    // of these bytes in this invocation
    FACT_RAN,            //
    FACT_EXPOSED,        //
    FACT_INITIAL,        //
    FACT_LIVE_OUT,       //
    FACT_LIVE_OUT_EARLY, //
    FACT_TARGET,         // `source` is a function's number, or 0 for an unknown one
    FACT_EDGE,           // `sink` is an edge's number
    FACT_REACHED,        // likewise, for an edge that was taken inside any loop or none
    FACT_INVOCATIONS,    //
    FACT_ITERATIONS,     //
    FACT_TOO_DEEP,       // the loop ran inside too many others to be traced
    FACT_THINNED,        // rounds of the loop itself were left out
    FACT_END,            // closes the record: `sink` is a TraceEnd, `count` the bytes used, `distance` those shadowed
} TraceFactKind;

// A record is an array of these.
typedef struct {
    uint32_t kind, loop, source, sink;
    uint64_t count;
    uint64_t distance;
} TraceFact;
