// Dependences and strides over a loop and the loops directly inside it. All of it is proof; no trace is used.
#pragma once

#include "ir/groups.h"
#include "model/nest.h"

// NULL if there is no inner loop that counts in ones, or if some dependence may point any distance to the left.
// `groups` (Group) are the footprint's.
Nest *nest_study(const Footprint *footprint, const GPtrArray *groups);
// Appends the Location of each innermost loop, directly inside this one, that jumps through more arrays than this one
// would in its place.
void nest_find_crosswise(const Footprint *footprint, const GPtrArray *groups, GArray *crosswise);
