// Whether running a statement can change a variable or a field, told from the syntax of the whole project. Code outside
// the project is taken to write only what it is handed, and only during the call.
#pragma once

#include "source/source.h"

typedef struct Effects Effects;

// Parses every unit. `sources` must outlive it.
Effects *effects_new(Sources *sources);
void effects_free(Effects *effects);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Effects, effects_free)

// False only if neither `statement` nor anything that it calls can write `decl`; for a field, in any object.
bool effects_may_change(Effects *effects, const Node *statement, const Decl *decl);
// Whether the project does arithmetic on pointers to this type, so that one may point past the end of an array.
bool effects_steps_over(const Effects *effects, const Type *type);
// The NODE_NAMEs that name a function without calling it.
const GPtrArray *effects_function_addresses(const Effects *effects);
