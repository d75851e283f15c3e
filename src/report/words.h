// Phrases that the terminal reports and the HTML page share.
#pragma once

#include "model/verdict.h"

// "97%", or "0.4%" for a small one.
char *words_share(double share);
// "1.87x", or "no limit".
char *words_ratio(double ratio);
// "412 ms" or "3.2 s".
char *words_seconds(double seconds);
// "1 thread", "2 threads".
char *words_count(guint64 count, const char *noun);
// The strings (char *) of `items` with commas between them.
char *words_list(const GPtrArray *items);
// The same for the phrases of a plan, with like ones joined: "private `a` `b`, sum `c`".
char *words_moves(const GPtrArray *phrases);
// "1000 iterations", or "3 to 80 iterations (mean 41), entered 200 times".
char *words_trips(const Loop *loop);
// "map (static: unknown, trace: map)"
char *words_pattern(const Loop *loop);
// What the loop writes, each like "sum (reduction: +)", and its guards: sorted texts (char *), each once.
GPtrArray *words_storage(const Loop *loop);
GPtrArray *words_guards(const Loop *loop);
// What the build needs, such as "clang 19, `-O3`"; "no change" for empty settings.
char *words_settings(BuildSettings settings);
// The level's name, and what it means.
char *words_evidence(Evidence evidence);
