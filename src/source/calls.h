// Inside src/source: whose code a call runs.
#pragma once

#include "source/syntax.h"

// Constructors and overloaded operators too.
bool node_is_call(const Node *node);
// The callee is known, and the project defines it.
bool call_is_own(const Node *call);
// It is a call, and of a known function that the project does not define.
bool call_is_library(const Node *call);
// Whether a library's function of this name writes nothing, and runs none of the project's code.
bool call_is_harmless(const Node *call);
