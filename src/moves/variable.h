// Storage as a variable that a clause can name: the user's own, or a temporary that stands in for a member.
#pragma once

#include "moves/region.h"

// Copies lie on the threads' stacks, which can be as small as 1 MiB or less.
#define VARIABLE_MOST_BYTES (128 << 10)

// The type of the storage, if it is one scalar or struct that can have such a variable; otherwise NULL.
const Type *variable_type(const Site *site, const Storage *storage);
// What the variable stands for: the storage, or the struct around it if that is only ever assigned whole.
char *variable_subject(const Site *site, const Storage *storage);
// False if another member of that struct has been dealt with, which covers this one.
bool variable_claim(Region *region, const Storage *storage);
// The variable's name. A temporary is loaded before the loop, and stored after it if the value may be read.
const char *variable_for(Region *region, const Storage *storage);
// Adds what must run in AFTER before the temporary is stored. Takes `code`.
void variable_settle(Region *region, char *code);

// The root as a clause spells it.
char *variable_root_text(const Site *site, const Storage *storage);
// Whether the variable surely has a value when the loop starts.
bool variable_has_value(const Site *site, const Decl *variable);
// Whether anything other than the loop may have given it one.
bool variable_used_before(const Site *site, const Decl *variable);
// Gives the storage's variable an initializer if it may lack a value, so that copying it draws no warning.
void variable_initialize(Region *region, const Storage *storage);

// Whether each write to the storage is made by a statement of the loop's own body, where it can be noted.
bool variable_writes_visible(const Site *site, const Storage *storage);
// Makes each thread note the last of its iterations that wrote the storage, or -1, in the variable that is returned.
const char *variable_note_writes(Region *region, const Storage *storage, const char *name);
