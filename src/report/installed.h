// An installed program's status, for the terminal.
#pragma once

#include <jansson.h>

// `status` is the JSON of `heddle status`.
char *report_status(const json_t *status);
// Its "events", a line each, then what serves and what comes next.
char *report_events(const json_t *status);
// One line about it, for a list of programs.
char *report_status_line(const json_t *status);
