// The inside of the tracer's runtime.
//
// A clock ticks whenever an iteration of a traced loop begins. Each loop that is running is a level, and has two
// bounds: when its invocation began, and when its iteration did. The number of bounds that an earlier time has
// reached is its relation to now: 2k + 1 means an earlier iteration of level k, and 2k means the current iteration of
// k levels but no part of the current invocation of any deeper one.
//
// Each cell of memory has a shadow with the time of its last access and a history: who wrote it last and who has read
// it since, each placed relative to that time. Histories hold no times, so few distinct ones arise, and they are
// interned. An access is then a step of an automaton: history, site, context and relation fix both the next history
// and all that the access shows. Steps are memoized and counted, and turned into facts at the end.
#pragma once

#include "runtime/trace.h"

#include <stdbool.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)

enum {
    MOST_LEVELS = TRACE_MOST_LEVELS,
    MOST_CONTEXTS = TRACE_MOST_NESTINGS + 1,
    GUESSES = 1 << 12,
    // The fields of a step's key; the relation is the lowest.
    KEY_CONTEXT = 6,
    KEY_SITE = 18,
    KEY_HISTORY = 40,
};

typedef struct {
    uint32_t start, last_iteration;
} Invocation;

// One way in which traced loops were nested at run time. Context 0 is outside them all.
typedef struct Context Context;
struct Context {
    uint32_t number, depth;
    uint32_t loops[MOST_LEVELS]; // outermost first
    uint32_t repeats;            // a bit for each level whose loop is also at an outer one
    Context *parent, *first_child, *next_sibling;
    uint8_t *edges;         // a byte for each edge that was taken
    uint32_t fresh_history; // of storage created here
    uint64_t invocations, iterations;
    Invocation *recent; // a ring of the invocations that ended last
};

// A narrow cell has only the first two fields; `time` then stands in for the others.
typedef struct {
    uint32_t time;
    uint32_t history; // 0 if nothing in its past matters
    uint32_t written; // when it was last written
    uint32_t earlier; // when it was last touched before the innermost iteration of `time`
} Cell;

typedef struct {
    uint64_t key;
    uint64_t count;
    uint32_t next;   // history
    uint32_t extra;  // times taken for the later parts of an access; saturates
    uint32_t checks; // the first of what still depends on exact times, or 0
    uint32_t chain;  // the next step in its bucket, or 0
} Step;

// The step that a site took last from some history, if it has no checks.
typedef struct {
    uint64_t key; // the step's, without its relation
    Step *step;
    uint32_t next, relation; // of the step
    Step *other;             // the one it took before, at another relation; or the same
} Guess;

// What every access needs, side by side.
typedef struct {
    // 0, the levels' bounds, then UINT32_MAX: a time has relation r if it lies from bounds[r] up to bounds[r + 1].
    uint32_t bounds[2 * MOST_LEVELS + 2];
    uint32_t iteration; // the last of the levels' bounds
    uint32_t clock;
    uint64_t context_key;
    Step *steps; // from 1, in the order of first use, which is much the order of later use
    uint32_t *step_buckets, step_mask;
    Context *context;
    Guess guesses[GUESSES] __attribute__((aligned(64)));
} Now;

extern Now heddle_trace_now __attribute__((aligned(64)));
// Whether accesses are looked at. Never set in any thread but the first.
extern __thread bool heddle_trace_awake __attribute__((tls_model("local-exec")));
// Whether the program runs its twin without probes. Likewise.
extern __thread bool heddle_trace_resting __attribute__((tls_model("local-exec")));
extern __thread bool heddle_trace_first_thread __attribute__((tls_model("local-exec")));
extern const TraceSettings heddle_trace_settings;
extern TraceLimits heddle_trace_limits;
extern uint64_t heddle_trace_shadowed; // bytes of the program's memory

// trace_run.c: memory, limits and the record

// Zeroed and aligned to 32 bytes. Mapped memory counts towards the limit only as far as it is charged.
void *heddle_trace_map(size_t bytes);
void *heddle_trace_allocate(size_t bytes);
void heddle_trace_charge(ptrdiff_t bytes);
// Finds or makes it. Its address never changes.
TraceFact *heddle_trace_fact(TraceFactKind kind, uint32_t loop, uint32_t source, uint32_t sink);
// Whether a loop may be traced now: this is the first thread, and the loop has time left or lies in one that has.
bool heddle_trace_admits(uint32_t loop);
// Writes the record and ends the process.
_Noreturn void heddle_trace_stop(TraceEnd why);
// Set while tables are being changed, so that the timer leaves them alone.
extern volatile bool heddle_trace_busy;
// Set by the timer when the outermost running loop has used up its time.
extern volatile bool heddle_trace_overdue;
extern volatile uint32_t heddle_trace_ticks;
extern bool heddle_trace_rested;

// trace_rounds.c: leaving out rounds

void heddle_trace_start_rounds(void);

// trace_loops.c: levels and contexts

void heddle_trace_start_loops(void);
// Ends the running loops, and adds counts and coverage to the facts.
void heddle_trace_harvest_loops(void);
Context *heddle_trace_context(uint32_t number);
// For each loop, whether it has been traced.
extern bool *heddle_trace_entered;
// If the only level is the loop at `depth`, ends it for good and returns true.
bool heddle_trace_abandon(uint32_t depth);
// How many iterations of `level` ago `time` was; at least 1, and at most `known`.
uint64_t heddle_trace_distance(uint32_t level, uint32_t time, uint64_t known);
// Whether `time` is known to lie in the last iteration of an ended invocation of the context's innermost loop.
bool heddle_trace_in_last_iteration(const Context *context, uint32_t time);

// trace_history.c: the automaton

void heddle_trace_start_steps(void);
Step *heddle_trace_add_step(uint64_t key);
// Runs the step's checks on a cell that is about to take it.
void heddle_trace_check(Step *step, Cell cell);
uint32_t heddle_trace_fresh_history(uint32_t depth);
// Adds the steps' counts to the facts.
void heddle_trace_harvest_steps(void);
// Accesses are about to be left out, after which nothing can be said of values that outlive a loop.
void heddle_trace_give_up_liveness(void);

static inline uint32_t *heddle_trace_step_bucket(uint64_t key)
{
    return &heddle_trace_now.step_buckets[((key ^ key >> 29) * 0x9e3779b97f4a7c15U) >> 36 & heddle_trace_now.step_mask];
}

static inline Step *heddle_trace_step(uint64_t key)
{
    Step *steps = heddle_trace_now.steps;
    for (uint32_t number = *heddle_trace_step_bucket(key); number; number = steps[number].chain)
        if (__builtin_expect(steps[number].key == key, 1))
            return &steps[number];
    return heddle_trace_add_step(key);
}

static inline uint64_t heddle_trace_key(uint32_t history, uint32_t site, uint32_t relation)
{
    return (uint64_t)history << KEY_HISTORY | (uint64_t)site << KEY_SITE | heddle_trace_now.context_key | relation;
}

// The probes. `depth` counts the traced loops that are running, whether or not each has a level.

// Where blocks mark the edge they came by. The program defines it, with room for the marks made outside loops.
extern uint8_t *heddle_trace_edges;
uint32_t heddle_trace_depth(void);
void heddle_trace_enter(uint32_t depth, uint32_t loop);
void heddle_trace_next(uint32_t depth);
// `skipped` is 1 if the innermost loop's last iteration only tested its condition.
void heddle_trace_leave(uint32_t depth, uint32_t skipped);

// The gates of a repeater: at its start, before each later round, and at its end. Each says whether to rest. `depth` is
// that inside the repeater if it is traced, and otherwise 0.
bool heddle_trace_begin_rounds(uint32_t number);
bool heddle_trace_round(uint32_t number, uint32_t depth);
bool heddle_trace_end_rounds(uint32_t number);
// A loop is about to run, in the twin or not.
void heddle_trace_pass(uint32_t loop);

// `stride` is 0 or `bytes`, which is 1, 2, 4 or 8.
void heddle_trace_start_gathering(Gathered *reads);
void heddle_trace_gather(Gathered *reads, uint32_t site, uint32_t bytes, uint32_t stride, const void *address);
void heddle_trace_flush(Gathered *reads, uint32_t site, uint32_t bytes, uint32_t stride);
void heddle_trace_reads(uint32_t site, uintptr_t address, uint32_t bytes, uint32_t stride, uint64_t count);

void heddle_trace_read1(uint32_t site, uintptr_t address);
void heddle_trace_read2(uint32_t site, uintptr_t address);
void heddle_trace_read4(uint32_t site, uintptr_t address);
void heddle_trace_read8(uint32_t site, uintptr_t address);
void heddle_trace_write1(uint32_t site, uintptr_t address);
void heddle_trace_write2(uint32_t site, uintptr_t address);
void heddle_trace_write4(uint32_t site, uintptr_t address);
void heddle_trace_write8(uint32_t site, uintptr_t address);
// These four do nothing for a null address.
void heddle_trace_range(uint32_t site, uintptr_t address, uint64_t bytes);
void heddle_trace_string(uint32_t site, const char *text, uint64_t most_bytes);
void heddle_trace_block(uint32_t site, void *block);
void heddle_trace_fresh(uintptr_t address, uint64_t bytes);

void heddle_trace_call(uint32_t site);
void heddle_trace_indirect_call(uint32_t site, const void *target);
void heddle_trace_finish(void);

#pragma GCC visibility pop
