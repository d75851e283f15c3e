// Joins the facts about the copies of a loop, so that they hold for all of them.
#pragma once

#include "model/loop.h"

// For a copy that was traced, or any copy if none was. `loop->analysed` tells whether it has had one yet.
void merge_copy(Loop *loop, const Loop *copy);
// For a copy that never ran, though others did. What their traces showed of the shared source is trusted; what is
// particular to this copy, such as overlapping arguments, still counts.
void merge_untried_copy(Loop *loop, const Loop *copy);
// Replaces the sizes that were found in a smaller build by those of `copy`.
void merge_take_sizes(Loop *loop, const Loop *copy);
// What holds for two copies with these patterns.
Pattern merge_patterns(Pattern a, Pattern b);
