// From IR back to the source: places, inlined calls and the names of functions.
#pragma once

#include "ir/module.h"
#include "model/location.h"

// Where the instruction was written; for inlined code, the innermost place. Unknown (a NULL file) without debug
// information. The line is 0 for code that the compiler made up or merged.
Location debug_location(const IrModule *module, LLVMValueRef instruction);
// Frames, outermost first: the calls that were inlined, then the instruction itself. Each names the function that
// its place lies in. Empty without debug information.
GArray *debug_stack(const IrModule *module, LLVMValueRef instruction);
// The same two for a debug location (DILocation), which may be NULL.
Location debug_place_location(const IrModule *module, LLVMMetadataRef place);
GArray *debug_place_stack(const IrModule *module, LLVMMetadataRef place);
// The interned source name of the function that a debug location lies in; NULL for a NULL place.
const char *debug_place_function(const IrModule *module, LLVMMetadataRef place);

// Where the function is defined (column 0), and its interned source name, without scope or template arguments.
// Without debug information the place is unknown, and the name is the symbol's.
Frame debug_function(const IrModule *module, LLVMValueRef function);
// The same for a DISubprogram.
Frame debug_subprogram(const IrModule *module, LLVMMetadataRef subprogram);
// The DISubprogram around a local scope.
LLVMMetadataRef debug_scope_subprogram(const IrModule *module, LLVMMetadataRef scope);

// The name of a DIFile, as Location wants it; NULL for NULL.
const char *debug_file(const IrModule *module, LLVMMetadataRef file);
// Operand `index` of a metadata node; NULL if the node is NULL or has no such operand.
LLVMMetadataRef debug_operand(const IrModule *module, LLVMMetadataRef node, unsigned index);
// The same for an operand that is a string, interned.
const char *debug_string_operand(const IrModule *module, LLVMMetadataRef node, unsigned index);
