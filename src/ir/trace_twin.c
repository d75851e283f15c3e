// The twin's blocks stand in the same function, so that a gate can cross between the two. While they are copied, every
// value that outlives its block is in memory.
#include "ir/trace_twin.h"

#include "base/each.h"
#include "ir/values.h"

#include <string.h>

static unsigned omitted_kind(const Instrumenter *in)
{
    return LLVMGetMDKindIDInContext(in->module->context, "heddle.omitted", strlen("heddle.omitted"));
}

LLVMValueRef trace_twin_omit(const Instrumenter *in, LLVMValueRef instruction)
{
    LLVMContextRef context = in->module->context;
    LLVMSetMetadata(instruction, omitted_kind(in),
                    LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, NULL, 0)));
    return instruction;
}

void trace_twin_gate(const Instrumenter *in, const char *name, LLVMValueRef *arguments)
{
    instrument_call(in, LLVMInt1TypeInContext(in->module->context), name, arguments);
    instrument_further_on_edge(in);
}

static bool is_gate(LLVMValueRef instruction)
{
    return ir_calls(instruction, "heddle_trace_") && value_width(instruction) == 1;
}

static bool is_omitted(const Instrumenter *in, LLVMValueRef instruction)
{
    if (ir_calls(instruction, "heddle_trace_"))
        return LLVMTypeOf(instruction) == in->nothing && !ir_calls(instruction, "heddle_trace_finish") &&
               !ir_calls(instruction, "heddle_trace_pass");
    return LLVMGetMetadata(instruction, omitted_kind(in));
}

static bool has_probes(const Instrumenter *in, LLVMValueRef function)
{
    EACH_BLOCK (block, function)
        EACH_INSTRUCTION (instruction, block)
            if (is_gate(instruction) || is_omitted(in, instruction))
                return true;
    return false;
}

// A new entry block takes the fixed allocas, which both halves share.
static void add_prologue(const Instrumenter *in, LLVMValueRef function)
{
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(function);
    LLVMBasicBlockRef prologue = LLVMInsertBasicBlockInContext(in->module->context, entry, "");
    LLVMPositionBuilderAtEnd(in->builder, prologue);
    for (LLVMValueRef instruction = LLVMGetFirstInstruction(entry), next; instruction; instruction = next) {
        next = LLVMGetNextInstruction(instruction);
        if (LLVMIsAAllocaInst(instruction) && LLVMIsAConstant(LLVMGetOperand(instruction, 0))) {
            LLVMInstructionRemoveFromParent(instruction);
            LLVMInsertIntoBuilder(in->builder, instruction);
        }
    }
    LLVMBuildBr(in->builder, entry);
}

// A computed goto leads back to code with probes, which do nothing during a rest.
static void copy_block(const Instrumenter *in, LLVMBasicBlockRef block, GHashTable *twins, GPtrArray *gates)
{
    LLVMPositionBuilderAtEnd(in->builder, g_hash_table_lookup(twins, LLVMBasicBlockAsValue(block)));
    EACH_INSTRUCTION (instruction, block) {
        if (is_omitted(in, instruction))
            continue;
        LLVMValueRef copy = LLVMInstructionClone(instruction);
        LLVMInsertIntoBuilder(in->builder, copy);
        g_hash_table_insert(twins, instruction, copy);
        for (unsigned i = 0, count = (unsigned)LLVMGetNumOperands(copy); i < count; i++) {
            LLVMValueRef operand = LLVMGetOperand(copy, i), twin = g_hash_table_lookup(twins, operand);
            if (twin && !(LLVMIsAIndirectBrInst(copy) && LLVMValueIsBasicBlock(operand)))
                LLVMSetOperand(copy, i, twin);
        }
        if (is_gate(instruction))
            g_ptr_array_add(gates, instruction);
    }
}

static LLVMBasicBlockRef block_after(LLVMValueRef gate)
{
    return LLVMGetSuccessor(LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(gate)), 0);
}

static void branch_on(const Instrumenter *in, LLVMValueRef gate, LLVMBasicBlockRef resting, LLVMBasicBlockRef watched)
{
    LLVMBasicBlockRef block = LLVMGetInstructionParent(gate);
    LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(block));
    LLVMPositionBuilderAtEnd(in->builder, block);
    LLVMBuildCondBr(in->builder, gate, resting, watched);
}

static void double_function(const Instrumenter *in, LLVMValueRef function, LLVMValueRef resting)
{
    g_autoptr(GHashTable) twins = g_hash_table_new(NULL, NULL); // of blocks and instructions
    g_autoptr(GPtrArray) blocks = g_ptr_array_new(), gates = g_ptr_array_new();
    LLVMBasicBlockRef prologue = LLVMGetEntryBasicBlock(function);
    EACH_BLOCK (block, function)
        if (block != prologue)
            g_ptr_array_add(blocks, block);
    EACH (struct LLVMOpaqueBasicBlock, block, blocks)
        g_hash_table_insert(twins, block, LLVMAppendBasicBlockInContext(in->module->context, function, ""));
    EACH (struct LLVMOpaqueBasicBlock, block, blocks)
        copy_block(in, block, twins, gates);

    EACH (Value, gate, gates) {
        LLVMBasicBlockRef next = block_after(gate);
        branch_on(in, gate, g_hash_table_lookup(twins, next), next);
        branch_on(in, g_hash_table_lookup(twins, gate), g_hash_table_lookup(twins, next), next);
    }
    LLVMPositionBuilderBefore(in->builder, LLVMGetBasicBlockTerminator(prologue));
    LLVMValueRef start = LLVMBuildIsNotNull(in->builder, LLVMBuildLoad2(in->builder, in->i8, resting, ""), "");
    branch_on(in, start, g_hash_table_lookup(twins, block_after(start)), block_after(start));
}

bool trace_twin_add(const Instrumenter *in, GError **error)
{
    LLVMSetCurrentDebugLocation2(in->builder, NULL);
    EACH_FUNCTION (function, in->module)
        if (has_probes(in, function))
            add_prologue(in, function);
    if (!instrument_optimize(in, "globaldce,function(reg2mem)", error))
        return false;
    LLVMValueRef resting = LLVMAddGlobal(in->module->llvm, in->i8, "heddle_trace_resting");
    LLVMSetThreadLocalMode(resting, LLVMLocalExecTLSModel);
    LLVMSetVisibility(resting, LLVMHiddenVisibility);
    EACH_FUNCTION (function, in->module)
        if (has_probes(in, function))
            double_function(in, function, resting);
    return true;
}
