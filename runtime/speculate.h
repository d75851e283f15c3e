// What distilled code and the runtime of speculation agree on. docs/speculation.md describes the scheme.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    SPEC_STATE_WORDS = 128, // for the values that pass from one iteration to the next
    SPEC_CELLS = 16,
    SPEC_COUNTERS = 8,
    SPEC_RANGES = 64, // one bit each in a word of rivals
};

// The first sites of every loop.
enum {
    SPEC_SITE_END,     // the loop's own test ended it
    SPEC_SITE_FAULT,   // a signal such as SIGSEGV
    SPEC_SITE_OVERRUN, // it ran too long, or was no longer wanted
    SPEC_SITE_FULL,    // a buffer or the stack ran out
    SPEC_SITE_STATE,   // a carried value was not the predicted one
    SPEC_SITE_OVERLAP, // storage that was taken to be apart was not
    SPEC_FIRST_SITE,
};

// What chunks do with a word of state.
enum {
    SPEC_WORD_WRITTEN,   // they only write it
    SPEC_WORD_PREDICTED, // they read it, so each must be shown to have started from the right value
    SPEC_WORD_ORDERED,   // they leave it to the replay
};

// `live` holds the values that the loop uses and does not change. `state` holds those that it carries.
typedef void (*SpecStep)(const void *live, uint64_t *state);

typedef struct {
    SpecStep iterate; // one iteration of the distilled loop
    // Does the ordered work that iterations left in the queue. May be NULL.
    void (*replay)(uint64_t *state, const uint64_t *queue, const uint64_t *end);
    const uint64_t *rivals; // for each watched range, the ranges of writes that it must not meet
} SpecVersion;

typedef struct SpecRecord SpecRecord;

// Every member is one word, which is how src/ir/speculate.c writes it.
typedef struct {
    SpecRecord *record;       // the runtime's own
    const char *identity;     // members of a JSON object, for the counts
    const char *const *sites; // likewise
    uint64_t site_count;
    uint64_t state_words;
    const char *kinds; // for each word of state
    SpecStep predict;  // advances the state and the cells, which follow it, by one iteration
    // Cells are scalars in memory that are predicted like state. This gives the address and the size of each.
    void (*locate)(const void *live, uint64_t *cells);
    uint64_t cell_count;
    SpecVersion bold;    // takes reads to be apart from writes where they look it, and checks their ranges
    SpecVersion careful; // validates every read that analysis could not clear
} SpecLoop;

// The original loop calls this before an iteration. It runs none or more iterations, advances `state` past them, and
// returns how many the original must run before it calls again. `last` is what it returned before, or 0 as the loop
// starts.
uint64_t heddle_spec_run(SpecLoop *loop, const void *live, uint64_t *state, uint64_t last);
