// A result in sentences, for the terminal summary and the HTML page alike.
#pragma once

#include "model/result.h"
#include "report/diagnostic.h"

// A line of a table.
typedef struct {
    const char *label; // static
    char *text;
} StoryRow;

// "1.87x faster on 2 threads", or that nothing changed.
char *story_headline(const Result *result);
// How the speedup was measured, or why there is none.
char *story_measurement(const Result *result);

// Whether a summary should mention the loop.
bool story_mentions(const Verdict *verdict);
// One line on what became of the loop.
char *story_loop(const Verdict *verdict);
// The further speedup, at best, if the loop ran in parallel in place of those inside it.
double story_further_gain(const Result *result, const Loop *loop);
// The options or edits that could make a sequential loop parallel, as sentences (char *).
GPtrArray *story_unlocking(const Verdict *verdict, const Listing *listing);
// The two together, but only where they are worth a line of a summary. Sentences (char *); often none.
GPtrArray *story_prospects(const Result *result, const Verdict *verdict, const Listing *listing);

// StoryRows: remarks on the run, how sure the result is, what its speed is made of, what became of each
// sequential move, and what to do next. `out` is the user's --out.
GPtrArray *story_notes(const Result *result);
GPtrArray *story_assurance(const Result *result);
GPtrArray *story_gains(const Result *result);
GPtrArray *story_sequential_moves(const Result *result);
GPtrArray *story_next_steps(const Result *result, const char *out);
