// A program's gain over time, as SVG.
#pragma once

#include "site/exchange.h"

// Adds a figure with a stepped line for each machine type. `gains` has rows of "time", "machine", "version" and
// "gain", oldest first. Adds nothing if there are none.
void chart_add(GString *page, const char *title, const json_t *gains, double now);
