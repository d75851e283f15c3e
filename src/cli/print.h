// What --json puts on standard output.
#pragma once

#include <jansson.h>

// Reals get ten digits, which suits measurements. A time of day needs all of its own.
void cli_print_json(const json_t *json);
void cli_print_json_unrounded(const json_t *json);
