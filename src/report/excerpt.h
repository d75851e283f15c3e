// A loop's source, with its dependences drawn between the lines, and marks on the code that never ran.
#pragma once

#include "model/verdict.h"
#include "report/diagnostic.h"

// Lines elsewhere that the facts point to, such as those of callees, are shown too.
void excerpt_put(GString *html, const Verdict *verdict, Listing *listing);
