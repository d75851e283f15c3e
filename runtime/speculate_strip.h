// A strip is the window of iterations that may be in flight: a few chunks for each thread. Threads run chunks in any
// order. The thread that the loop belongs to commits them in the original one, and each commit is a checkpoint.
#pragma once

#include "speculate_chunk.h"

#include <fenv.h>
#include <signal.h>
#include <time.h>

#pragma GCC visibility push(hidden)

enum { MOST_THREADS = 256, CHUNKS_A_THREAD = 4, RING = MOST_THREADS * CHUNKS_A_THREAD };

typedef struct {
    uint64_t traps, conflicts;
} SiteCount;

// What speculation achieved since it was last judged.
typedef struct {
    uint64_t chunks, iterations;
    uint64_t wasted; // iterations that had to be run again
    int64_t nanoseconds;
} Trial;

// What the runtime has learned of one loop. It lasts as long as the process.
struct SpecRecord {
    const SpecLoop *loop;
    SpecRecord *next;
    uint64_t parallel, sequential, back_offs;
    SiteCount *counts;
    atomic_bool *lasting;
    bool careful;

    uint64_t strip;             // its length in iterations
    double iteration_ns;        // of distilled code
    int64_t longest_ns;         // of the recent chunks
    double sampled_ns, sampled; // recent time in the original code, and its iterations
    int64_t left_at, resume_at; // when the original last took over, and until when it goes on
    int64_t unsampled_ns;       // spent speculating since then
    unsigned failures;          // trials in a row
    Trial trial;
};

// From the environment.
typedef struct {
    uint64_t strip; // a fixed length, which also takes the clock out of every decision; or 0
    uint64_t seed;  // of forced rollbacks; or 0
} SpecSettings;

struct Strip {
    const SpecLoop *loop;
    const SpecVersion *version;
    const void *live;
    unsigned threads;
    fenv_t environment;
    uint64_t cells[2 * SPEC_CELLS];
    uint64_t cell_count;

    // The committing thread's alone.
    _Alignas(LINE_BYTES) uint64_t state[SPEC_STATE_WORDS + SPEC_CELLS];
    Range writes[SPEC_RANGES];
    uint64_t committed; // chunks
    uint64_t wait;      // iterations that the original must run next
    int error, float_flags;
    int64_t checked_at, judged_at;

    _Alignas(LINE_BYTES) atomic_flag claiming; // guards the next two
    uint64_t claimed;
    uint64_t predicted[SPEC_STATE_WORDS + SPEC_CELLS];

    _Alignas(LINE_BYTES) _Atomic uint64_t first_trap; // no chunk after this one is likely to be wanted
    _Atomic uint64_t chunk_length;
    _Atomic int64_t patience_ns; // with a chunk that may be doomed
    atomic_bool over;
    _Alignas(LINE_BYTES) Chunk *_Atomic finished[RING];
};

static inline int64_t spec_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

extern SpecSettings heddle_spec_settings;

// speculate_strip.c. Runs iterations until one needs the original code, or the pace says to stop. Returns how many
// the original must then run, which may be none.
uint64_t heddle_strip_run(const SpecLoop *loop, const void *live, uint64_t *state, unsigned threads);

// speculate_pace.c
// Notes that the original ran `last` iterations. Returns how many more it should run, or 0 to speculate.
uint64_t heddle_pace_wait(SpecRecord *record, uint64_t last);
void heddle_pace_chunk(SpecRecord *record, const Chunk *chunk, unsigned threads, bool committed);
uint64_t heddle_pace_chunk_length(const SpecRecord *record, unsigned threads);
int64_t heddle_pace_patience(const SpecRecord *record);
// Adds time to the trial. False if the original should take over for a while.
bool heddle_pace_judge(SpecRecord *record, int64_t nanoseconds);

// speculate_signals.c. In between, faults trap, and all other signals wait.
void heddle_signals_hold(void);
void heddle_signals_release(atomic_flag *lock);
// For each thread that helps.
void heddle_signals_join(void);
bool heddle_signals_waiting(void);

// speculate_counts.c. NULL if memory runs out.
SpecRecord *heddle_record_new(const SpecLoop *loop);
void heddle_records_forget(void);

#pragma GCC visibility pop
