#include "ir/instrument.h"

#include "base/error.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/DebugInfo.h>
#include <string.h>

enum { MOST_ARGUMENTS = 8 };

Instrumenter *instrumenter_new(const IrModule *module)
{
    Instrumenter *in = g_new0(Instrumenter, 1);
    in->module = ir_module_clone(module);
    in->builder = LLVMCreateBuilderInContext(module->context);
    in->i8 = LLVMInt8TypeInContext(module->context);
    in->i32 = LLVMInt32TypeInContext(module->context);
    in->i64 = LLVMInt64TypeInContext(module->context);
    in->pointer = LLVMPointerTypeInContext(module->context, 0);
    in->nothing = LLVMVoidTypeInContext(module->context);
    return in;
}

void instrumenter_free(Instrumenter *in)
{
    if (!in)
        return;
    LLVMDisposeBuilder(in->builder);
    ir_module_free(in->module);
    g_free(in);
}

LLVMValueRef instrument_u32(const Instrumenter *in, guint32 value)
{
    return LLVMConstInt(in->i32, value, false);
}

LLVMValueRef instrument_u64(const Instrumenter *in, guint64 value)
{
    return LLVMConstInt(in->i64, value, false);
}

LLVMValueRef instrument_define(const Instrumenter *in, const char *name, LLVMValueRef value)
{
    LLVMValueRef global = LLVMAddGlobal(in->module->llvm, LLVMTypeOf(value), name);
    LLVMSetInitializer(global, value);
    LLVMSetVisibility(global, LLVMHiddenVisibility);
    return global;
}

LLVMValueRef instrument_string(const Instrumenter *in, const char *text)
{
    LLVMValueRef bytes = LLVMConstStringInContext2(in->module->context, text, strlen(text), false);
    return instrument_define(in, "heddle_string", bytes);
}

static void add_attribute(const Instrumenter *in, LLVMValueRef function, const char *name, guint64 value)
{
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAttributeRef attribute = LLVMCreateEnumAttribute(in->module->context, kind, value);
    LLVMAddAttributeAtIndex(function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex, attribute);
}

// The optimizer is told that a probe leaves the program's memory alone, and costs nothing to inline, so that it
// treats the code around it as it would without.
static LLVMValueRef declare_probe(const Instrumenter *in, const char *name, LLVMTypeRef type)
{
    const guint64 inaccessible_memory_only = 3 << 2;
    LLVMValueRef probe = LLVMAddFunction(in->module->llvm, name, type);
    if (LLVMGetIntrinsicID(probe))
        return probe;
    LLVMSetVisibility(probe, LLVMHiddenVisibility);
    add_attribute(in, probe, "memory", inaccessible_memory_only);
    add_attribute(in, probe, "nounwind", 0);
    add_attribute(in, probe, "willreturn", 0);
    add_attribute(in, probe, "nocallback", 0);
    LLVMAddTargetDependentFunctionAttr(probe, "call-inline-cost", "0");
    return probe;
}

LLVMValueRef instrument_call(const Instrumenter *in, LLVMTypeRef result, const char *name, LLVMValueRef *arguments)
{
    LLVMTypeRef types[MOST_ARGUMENTS];
    unsigned count = 0;
    for (; arguments[count]; count++) {
        g_assert(count < MOST_ARGUMENTS);
        types[count] = LLVMTypeOf(arguments[count]);
    }
    LLVMTypeRef type = LLVMFunctionType(result, types, count, false);
    LLVMValueRef probe = LLVMGetNamedFunction(in->module->llvm, name);
    return LLVMBuildCall2(in->builder, type, probe ? probe : declare_probe(in, name, type), arguments, count, "");
}

static bool opens_block(LLVMValueRef instruction)
{
    return LLVMIsAPHINode(instruction) || LLVMIsALandingPadInst(instruction) ||
           (LLVMIsAAllocaInst(instruction) && LLVMIsAConstant(LLVMGetOperand(instruction, 0)));
}

void instrument_at_start(const Instrumenter *in, LLVMBasicBlockRef block)
{
    LLVMValueRef first = LLVMGetFirstInstruction(block);
    while (opens_block(first))
        first = LLVMGetNextInstruction(first);
    LLVMPositionBuilderBefore(in->builder, first);
}

// The C API cannot change a phi's blocks, so the phi is made anew.
static void redirect_phi(const Instrumenter *in, LLVMValueRef phi, LLVMBasicBlockRef from, LLVMBasicBlockRef between)
{
    LLVMPositionBuilderBefore(in->builder, phi);
    LLVMValueRef replacement = LLVMBuildPhi(in->builder, LLVMTypeOf(phi), "");
    bool redirected = false;
    for (unsigned i = 0, count = LLVMCountIncoming(phi); i < count; i++) {
        LLVMValueRef value = LLVMGetIncomingValue(phi, i);
        LLVMBasicBlockRef block = LLVMGetIncomingBlock(phi, i);
        if (block != from)
            LLVMAddIncoming(replacement, &value, &block, 1);
        else if (!redirected)
            LLVMAddIncoming(replacement, &value, &between, 1);
        redirected |= block == from;
    }
    LLVMReplaceAllUsesWith(phi, replacement);
    LLVMInstructionEraseFromParent(phi);
}

static void split_edge(const Instrumenter *in, LLVMBasicBlockRef from, LLVMBasicBlockRef to)
{
    LLVMBasicBlockRef between = LLVMInsertBasicBlockInContext(in->module->context, to, "");
    LLVMValueRef end = LLVMGetBasicBlockTerminator(from);
    for (unsigned i = 0, count = LLVMGetNumSuccessors(end); i < count; i++)
        if (LLVMGetSuccessor(end, i) == to)
            LLVMSetSuccessor(end, i, between);
    for (LLVMValueRef phi = LLVMGetFirstInstruction(to), next; LLVMIsAPHINode(phi); phi = next) {
        next = LLVMGetNextInstruction(phi);
        redirect_phi(in, phi, from, between);
    }
    LLVMPositionBuilderAtEnd(in->builder, between);
    LLVMPositionBuilderBefore(in->builder, LLVMBuildBr(in->builder, to));
}

bool instrument_on_edge(const Instrumenter *in, const CfgBlock *from, const CfgBlock *to)
{
    LLVMValueRef end = LLVMGetBasicBlockTerminator(from->llvm);
    if (LLVMIsAInvokeInst(end) && LLVMGetUnwindDest(end) == to->llvm)
        return false;
    if (!LLVMIsAIndirectBrInst(end)) {
        split_edge(in, from->llvm, to->llvm);
        return true;
    }
    instrument_at_start(in, to->llvm);
    return to->predecessors->len == 1;
}

void instrument_further_on_edge(const Instrumenter *in)
{
    LLVMBasicBlockRef block = LLVMGetInsertBlock(in->builder);
    split_edge(in, block, LLVMGetSuccessor(LLVMGetBasicBlockTerminator(block), 0));
}

void instrument_after(const Instrumenter *in, LLVMValueRef instruction)
{
    if (LLVMIsAInvokeInst(instruction))
        split_edge(in, LLVMGetInstructionParent(instruction), LLVMGetNormalDest(instruction));
    else
        LLVMPositionBuilderBefore(in->builder, LLVMGetNextInstruction(instruction));
}

bool instrument_is_jump_target(LLVMValueRef instruction)
{
    LLVMValueRef callee = ir_callee(instruction);
    if (!callee)
        return LLVMIsALandingPadInst(instruction);
    return ir_function_attribute(callee, "returns_twice");
}

bool instrument_is_project_loop(const CfgLoop *loop)
{
    if (!location_in_project(loop->where))
        return false;
    if (!loop->from_goto)
        return true;
    EACH_INSTRUCTION (instruction, loop->header->llvm)
        if (LLVMIsADbgLabelInst(instruction) || LLVMIsAIndirectBrInst(instruction))
            return true;
    return false;
}

bool instrument_optimize(const Instrumenter *in, const char *pipeline, GError **error)
{
    LLVMStripModuleDebugInfo(in->module->llvm);
    return ir_module_optimize(in->module, pipeline, error);
}

bool instrument_write(const Instrumenter *in, const char *path, GPtrArray *arguments, GError **error)
{
    // clang does not check its input, and would compile a mistake of ours into a wrong record.
    bool broken = LLVMVerifyModule(in->module->llvm, LLVMPrintMessageAction, NULL);
    g_assert(!broken);
    g_ptr_array_add(arguments, g_strdup(path));
    g_ptr_array_add(arguments, g_strdup("-Xclang"));
    g_ptr_array_add(arguments, g_strdup("-disable-llvm-passes"));
    // The user may have given -mcmodel when compiling only. The medium model serves for the large one too.
    if (LLVMGetModuleFlag(in->module->llvm, "Code Model", strlen("Code Model")))
        g_ptr_array_add(arguments, g_strdup("-mcmodel=medium"));
    return ir_module_write(in->module, path, error);
}
