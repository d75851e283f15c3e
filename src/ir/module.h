// A program, or part of one, as LLVM IR, and the ways to walk over it.
#pragma once

#include <glib.h>
#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <stdbool.h>

typedef struct IrContext IrContext;

// Debug information is in the form of intrinsic calls (llvm.dbg.declare), which the C API can read.
typedef struct {
    LLVMModuleRef llvm;
    LLVMContextRef context;   // shared with clones
    LLVMTargetDataRef layout; // borrowed from `llvm`
    char *root;               // the project's directory, canonical; debug paths below it are made relative
    IrContext *shared;        // private: owns `context`
    GHashTable *files;        // private: the name of each debug file that was asked for
} IrModule;

// Links the files at `paths` (char *; bitcode or textual IR; at least one), which were compiled under `root`.
IrModule *ir_module_load(const GPtrArray *paths, const char *root, GError **error);
// The copy has the same functions, blocks and instructions in the same order, and may outlive the original.
IrModule *ir_module_clone(const IrModule *module);
void ir_module_free(IrModule *module);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IrModule, ir_module_free)

// Links the file at `path` into the module.
bool ir_module_link(IrModule *module, const char *path, GError **error);
// `pipeline` is written as for `opt -passes=`.
bool ir_module_run_passes(IrModule *module, const char *pipeline, GError **error);
// The same, with the costs of the module's target and with vectorizers, as clang would run it.
bool ir_module_optimize(IrModule *module, const char *pipeline, GError **error);
// Writes bitcode.
bool ir_module_write(const IrModule *module, const char *path, GError **error);

// The function that a call or invoke names, through aliases; NULL for an indirect call, inline assembly and any
// other value.
LLVMValueRef ir_callee(LLVMValueRef call);
// Whether `value` is a call or an invoke.
bool ir_is_call(LLVMValueRef value);
// The symbol's name, borrowed; empty if it has none.
const char *ir_name(LLVMValueRef value);
// Whether `value` calls a function whose symbol starts with `prefix`, such as "llvm.memcpy.".
bool ir_calls(LLVMValueRef value, const char *prefix);
// The function that an instruction stands in.
LLVMValueRef ir_function_of(LLVMValueRef instruction);
// Whether the function is used other than by being called.
bool ir_address_is_taken(LLVMValueRef function);
// The C string that a constant global holds, borrowed; NULL for any other value.
const char *ir_constant_text(LLVMValueRef value);

// An attribute of a function, such as "cold"; or NULL.
LLVMAttributeRef ir_function_attribute(LLVMValueRef function, const char *name);
// The same for a parameter of a function, or an argument of a call.
LLVMAttributeRef ir_parameter_attribute(LLVMValueRef holder, unsigned index, const char *name);
// The type that such a parameter or argument is copied as; NULL if it is not passed by copy.
LLVMTypeRef ir_byval_type(LLVMValueRef holder, unsigned index);

// None of these allows the body to erase the current element. Declarations count as functions, and have no blocks.
// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name being declared.
#define EACH_FUNCTION(f, module)                                                                                       \
    for (LLVMValueRef f = LLVMGetFirstFunction((module)->llvm); f; f = LLVMGetNextFunction(f))
#define EACH_BLOCK(b, function)                                                                                        \
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b))
#define EACH_INSTRUCTION(i, block)                                                                                     \
    for (LLVMValueRef i = LLVMGetFirstInstruction(block); i; i = LLVMGetNextInstruction(i))
#define EACH_USE(u, value) for (LLVMUseRef u = LLVMGetFirstUse(value); u; u = LLVMGetNextUse(u))
// NOLINTEND(bugprone-macro-parentheses)
