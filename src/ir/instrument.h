// What the profiler and the tracer share: adding probes, which are calls of a runtime, to a copy of a module.
#pragma once

#include "ir/cfg.h"

typedef struct {
    IrModule *module;
    LLVMBuilderRef builder;
    LLVMTypeRef i8, i32, i64, pointer, nothing;
} Instrumenter;

// Works on a clone of `module`.
Instrumenter *instrumenter_new(const IrModule *module);
void instrumenter_free(Instrumenter *in);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Instrumenter, instrumenter_free)

LLVMValueRef instrument_u32(const Instrumenter *in, guint32 value);
LLVMValueRef instrument_u64(const Instrumenter *in, guint64 value);
// A pointer to a new C string.
LLVMValueRef instrument_string(const Instrumenter *in, const char *text);
// A variable for the runtime to find by name.
LLVMValueRef instrument_define(const Instrumenter *in, const char *name, LLVMValueRef value);

// Calls `name` at the builder's place, and declares it if need be. `arguments` ends with NULL.
LLVMValueRef instrument_call(const Instrumenter *in, LLVMTypeRef result, const char *name, LLVMValueRef *arguments);
#define PROBE(in, name, ...) instrument_call(in, (in)->nothing, name, (LLVMValueRef[]){__VA_ARGS__, NULL})

// Each of these moves the builder. The start of a block is past its phis, landing pad and fixed allocas.
void instrument_at_start(const Instrumenter *in, LLVMBasicBlockRef block);
// Returns false for an edge that cannot carry code: one that unwinds, or a computed goto to a shared label.
bool instrument_on_edge(const Instrumenter *in, const CfgBlock *from, const CfgBlock *to);
// From a block that stands on an edge, to a new one after it.
void instrument_further_on_edge(const Instrumenter *in);
// For an invoke, where it returns normally.
void instrument_after(const Instrumenter *in, LLVMValueRef instruction);

// Whether control can come back to the place after `instruction` by a jump: it is a landing pad, or calls setjmp.
bool instrument_is_jump_target(LLVMValueRef instruction);
// Whether a loop stands in the project's source, unlike one in a system header or one that the compiler made.
bool instrument_is_project_loop(const CfgLoop *loop);

// Drops debug information, which would only slow the build, and runs `pipeline` tuned for the module's target.
bool instrument_optimize(const Instrumenter *in, const char *pipeline, GError **error);
// Adds to `arguments` (owned strings) what clang needs to compile the module at `path` as it stands.
bool instrument_write(const Instrumenter *in, const char *path, GPtrArray *arguments, GError **error);
