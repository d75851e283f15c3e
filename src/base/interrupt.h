// Ctrl-C as a flag, so that a command can stop its work and still deliver what it has.
#pragma once

#include <glib.h>
#include <stdbool.h>

// From here on SIGINT, SIGTERM and SIGHUP set the flag. A running process is killed when they do.
// If the flag goes unanswered for some seconds, the next signal ends heddle.
void interrupt_install(void);

bool interrupt_requested(void);

// Returns false with HEDDLE_ERROR_INTERRUPTED while the flag is set.
bool interrupt_check(GError **error);

// Lowers the flag, so that processes can run again. Another Ctrl-C raises it again.
void interrupt_clear(void);
