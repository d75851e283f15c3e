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
// For a loop that stayed sequential: what it would gain, and what would unlock it. Sentences (char *); often none.
GPtrArray *story_prospects(const Result *result, const Verdict *verdict, const Listing *listing);

// StoryRows on how sure the result is, and on what to do next. `out` is the user's --out.
GPtrArray *story_assurance(const Result *result);
GPtrArray *story_next_steps(const Result *result, const char *out);
