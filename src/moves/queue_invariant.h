// Expressions that keep their value throughout a loop, spelled so that the loop itself can evaluate them.
#pragma once

#include "moves/queue_flow.h"

// A call on the way from the loop to an expression in a callee.
typedef struct Activation Activation;
struct Activation {
    const Node *call, *function;
    const Activation *caller; // NULL if the call is in the loop's body
};

// The text of `expression` with arguments in the place of parameters; NULL if its value may change while the loop
// runs, or the loop cannot name it. An object that is passed by address may change. `inside` is NULL in the body.
char *invariant_spell(const Flow *flow, const Node *expression, const Activation *inside);
// Likewise for the object and the arguments of a call, which itself may do anything.
char *invariant_spell_call(const Flow *flow, const Node *call, const Activation *inside);
// The text in parentheses, unless it binds as tightly as a name. Takes `text`, which may be NULL.
char *invariant_operand(char *text);
