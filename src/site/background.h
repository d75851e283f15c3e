// A process that runs while its parent goes on, and gives way to everything else on the machine.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Background Background;

// Starts `argv` in a session of its own at the lowest CPU and disk priority. It runs in `directory`, and its streams go
// to the files "out" and "err" there. It is asked to end when its parent dies.
Background *background_start(const char *const *argv, char **environment, const char *directory, GError **error);

// Ends it and all of its session: first by asking, then by force.
void background_free(Background *background);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Background, background_free)

GPid background_session(const Background *background);

bool background_is_running(const Background *background);

// For one that has ended: its standard output if it succeeded, and otherwise an error with its last words.
char *background_output(const Background *background, GError **error);
