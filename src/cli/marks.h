// Finds `#pragma heddle` in a preprocessed unit, where #if, _Pragma and headers have all had their say.
#pragma once

#include "ir/speculate.h"

// The Marks, in order. One that is malformed, or that no loop follows, has its refusal already.
GPtrArray *marks_read(const char *preprocessed);
