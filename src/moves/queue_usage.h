// What the syntax alone says about a use of a variable. When in doubt, the answer is the one that allows the least.
#pragma once

#include "source/source.h"

typedef enum {
    USAGE_READ,
    USAGE_LEND,   // its address is handed out, for reading only
    USAGE_KILL,   // all of it is assigned
    USAGE_WRITE,  // it is updated, or a part of it is assigned
    USAGE_ESCAPE, // its address is handed out, and may be written through
} Usage;

// What is done to the object that `expression` names.
Usage usage_of(const Node *expression);
// What is done to the memory that a pointer or an iterator leads to.
Usage usage_of_target(const Node *pointer);
bool usage_writes(Usage usage);
bool usage_takes_address(Usage usage);
// Whether the object, a member of it or the address of either goes straight to a call.
bool usage_is_argument(const Node *expression);
// Whether an operand is evaluated exactly once whenever its parent is, and may be evaluated first.
bool usage_unconditional(const Node *operand);
// For a USAGE_KILL: the node in which everything after the assignment is sure to come after it has run.
const Node *usage_kill_scope(const Node *target);
// Whether `name` is one of the space-separated `words`. It may be NULL.
bool name_among(const char *name, const char *words);
bool type_is_arithmetic(const Type *type);
// Whether it is a class of namespace std with one of these space-separated names.
bool type_is_standard(const Type *type, const char *names);
