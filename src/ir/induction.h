// Variables that a loop advances by a fixed step.
#pragma once

#include "ir/symbolic.h"

// For a phi in a loop's header: what each iteration adds to it, if that is always the same; else NULL.
const Poly *induction_step(Walk *walk, Site phi);
// Its value on entry; NULL if it has several.
LLVMValueRef induction_start(Site phi);
