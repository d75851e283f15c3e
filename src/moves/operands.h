// The hot code of a program, and the operands in it that a compiler could use better if they were constants.
// The probes bin their values, and `specialize` clones code for them.
#pragma once

#include "moves/moves.h"
#include "source/effects.h"

typedef enum {
    OPERAND_DIVISOR,
    OPERAND_BOUND,
    OPERAND_FLAG,
    OPERAND_FACTOR,   // of a product, or the count of a shift
    OPERAND_EXPONENT, // of pow; the one role of a floating-point value, which must be a whole number
    OPERAND_CALLEE,
    OPERAND_ROLES,
} OperandRole;

// One use of a variable or a field.
typedef struct {
    const Node *use;
    const char *text; // interned: how it is spelled
    OperandRole role;
    const Node *effect; // where it has that role: `use`, or a use of a local copy of it
    // The outermost loop around it that cannot change it; else its function's body; else its own statement.
    // Its value is binned on the way in.
    const Node *stretch;
} Operand;

// The NODE_FUNCTIONs that hold a hot loop or are called from one, each once, without those that may not be edited.
// If much of the time is spent outside loops, all that `main` calls counts too.
GPtrArray *operands_hot_functions(const MoveContext *context);
// The Operands of a function.
GPtrArray *operands_find(const MoveContext *context, Effects *effects, const Node *function);

// `f->width` for a variable, or a field that is reached from one without indexing. Interned; NULL for any other node.
const char *operand_text(const Node *node);
bool operand_is_body(const Node *stretch);
// Whether a statement may be written twice, or put in braces.
bool operand_stretch_is_free(Sources *sources, const Node *stretch);
// Adds to `tests` (char *), once each, the pointers that must not be null for `use` to be read ahead of `stretch`.
void operand_add_pointer_tests(const Node *use, const Node *stretch, GPtrArray *tests);
// Guarded if reading it there is known to be harmless, none if it would follow a pointer that may be unset, and
// otherwise tested.
Evidence operand_evidence(const Effects *effects, const Node *use, const Node *stretch);
// The one function of that name whose address is taken and that a call at file level can name, or NULL.
const Decl *operand_callee(const Effects *effects, const char *name);
