// Places in the source's terms: the type that lies there, and the path that leads there.
#pragma once

#include "ir/symbolic.h"

// The smallest member or element of `type` that holds all `size` bytes at `offset`. A container is not looked into;
// *within then gets the offset inside it.
const Type *naming_type_in(const Type *type, guint64 offset, guint64 size, guint64 *within);
const Type *naming_type_at(Place place, guint64 size, guint64 *within);
// The size of the array, or with `whole` of the object, that a pointer to this place stays in; 0 if unknown.
guint64 naming_room_at(Place place, bool whole);
// For an integer type.
bool naming_is_unsigned(const Type *type);

typedef struct {
    Path *path;
    const Type *type; // at its end
    bool exact;       // the types account for the access; otherwise the path only leads near it
    bool packed;      // a bit-field, or the words of a vector<bool>
    // For each step, its index where that is known and not always 0; for spelling.
    GPtrArray *indices;
    const Poly *rest; // the part of the offset that no index accounts for
} Name;

// With `current`, a pointer that counts the loop's iterations means its value in this iteration.
Name *naming_place(Walk *walk, Place place, guint64 size, bool current);
Name *naming_cell(const Walk *walk, const Cell *cell);
// For a library's hidden state, and for a value that the compiler keeps for itself.
Name *naming_state(const char *state);
Name *naming_temporary(void);
void name_free(Name *name);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Name, name_free)

// The phi of the loop's header that `entry` starts, or NULL.
LLVMValueRef naming_phi_of(const Walk *walk, LLVMValueRef entry);
