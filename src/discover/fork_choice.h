// Which forks of a program are worth studying, judged from its syntax and from the profile of its loops.
#pragma once

#include "source/forks.h"

// The forks (GPtrArray of Node) among calls that lead to a hot loop or to recursion. `loops` (Loop) have their shares.
GPtrArray *forks_choose(Sources *sources, const GPtrArray *loops);
// Whether parallel loops that are long enough to pay for threads leave little for tasks to gain.
bool loops_leave_little(const GPtrArray *loops);
