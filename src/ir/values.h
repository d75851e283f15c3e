// Small questions about LLVM values that the analyses share.
#pragma once

#include "ir/module.h"

// What an LLVMValueRef points to, for EACH.
typedef struct LLVMOpaqueValue Value;

// The opcode of an instruction or a constant expression; 0 for any other value.
LLVMOpcode value_opcode(LLVMValueRef value);
bool value_is_pointer(LLVMValueRef value);
bool value_is_integer(LLVMValueRef value);
bool value_is_float(LLVMValueRef value);
// Whether it is an integer constant of at most 64 bits.
bool value_constant(LLVMValueRef value, gint64 *number);
// Through freezes.
LLVMValueRef value_strip_copies(LLVMValueRef value);
// Through getelementptr with constant indices, whose offsets are summed into *offset.
LLVMValueRef value_strip_offsets(const IrModule *module, LLVMValueRef pointer, gint64 *offset);
// The value that a phi takes on the edge from `block`.
LLVMValueRef value_incoming(LLVMValueRef phi, LLVMBasicBlockRef block);

// The scalar type that the language requires of the bytes of a load or store, interned; NULL if any will do.
const char *value_access_type(LLVMValueRef instruction);

// The value as debug records name it; its users are those records.
LLVMValueRef value_in_records(LLVMValueRef value);

unsigned value_parameter_index(LLVMValueRef parameter);

// For a comparison by <, <=, > or >=: whether it is true for a greater first operand, and false for equal ones.
bool value_order(LLVMValueRef compare, bool *greater, bool *strict);
// Bits of an integer; 0 for any other value.
unsigned value_width(LLVMValueRef value);

// One index of a getelementptr: the address moves by `index` times `stride`, or by `offset` into a struct.
typedef struct {
    LLVMValueRef index; // NULL for a field
    gint64 stride, offset;
    guint64 bound; // the length of the array that it indexes; 0 for pointer arithmetic and open arrays
} GepStep;

GArray *value_gep_steps(const IrModule *module, LLVMValueRef gep);

// For an attribute without a value, such as "nounwind".
void function_set_attribute(LLVMValueRef function, const char *name, bool present);
