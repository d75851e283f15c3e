// What --json puts on standard output.
#pragma once

#include <jansson.h>

void cli_print_json(const json_t *json);
