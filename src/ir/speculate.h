// Gives marked loops a distilled twin that runtime/speculate.h runs in parallel. docs/speculation.md has the scheme.
#pragma once

#include "ir/module.h"
#include "model/distillation.h"

// One `#pragma heddle parallel`.
typedef struct {
    Location where;   // the line on which its loop starts
    unsigned ordinal; // marks before it in its file
    Distillation *distillation;
    char *refusal; // set by speculate_module if a loop stays sequential: why, as a phrase for the user
    char *remark;  // set otherwise, unless no code was made for the loop: what was done
} Mark;

void mark_free(Mark *mark);

// `module` is one unit as clang emitted it, with line tables. `marks` are Marks; `resources` holds speculate.bc.
bool speculate_module(IrModule *module, const GPtrArray *marks, const char *resources, bool keep_debug_information,
                      GError **error);
