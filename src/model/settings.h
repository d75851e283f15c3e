// What a plan asks of the build, beyond its edits.
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

// Each can do all that the one before it can.
typedef enum {
    TOOLCHAIN_USER,
    TOOLCHAIN_CLANG,  // clang 19 in place of the user's compiler
    TOOLCHAIN_HEDDLE, // `heddle cc` and `heddle c++`, which drive clang 19
} Toolchain;

// All zero: the user's own build. Strings are interned words, quoted as for a shell, or NULL.
typedef struct {
    Toolchain toolchain;
    const char *flags;     // after the user's, when compiling and linking
    const char *libraries; // last, when linking
    bool profile_guided;   // built twice, with a run of the workloads between
} BuildSettings;

bool settings_empty(BuildSettings settings);
// What both ask for.
BuildSettings settings_join(BuildSettings first, BuildSettings second);
// Whether the executable may use instructions that only this machine's type of CPU has.
bool settings_native(BuildSettings settings);
// A list of words, such as `flags`, split. Never NULL.
GStrv settings_words(const char *words);

json_t *settings_to_json(BuildSettings settings);
// False if `json` is malformed. NULL stands for empty settings.
bool settings_from_json(const json_t *json, BuildSettings *settings);
