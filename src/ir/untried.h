// Code that no trace reached, and the conditions under which it stays out of reach.
#pragma once

#include "ir/spelling.h"

// Whether the trace saw the instruction run, by this way of calls. True without a trace.
bool untried_ran(const LoopTrace *trace, Site site);
// Conditions (char *) that hold before the loop and, together, keep control from ever taking the edge; with a NULL
// `from`, from reaching `to` at all. NULL if there are none. The speller must have a trace.
GPtrArray *untried_conditions(const Speller *speller, Context *context, CfgBlock *from, CfgBlock *to);
