// The `rph` attributes that `scan --annotate` puts above a loop.
#pragma once

#include "model/loop.h"

// "[[rph::map, rph::in(a, n), rph::out(b)]]", or NULL for a loop that has no parallel pattern.
char *annotation_text(const Loop *loop);
