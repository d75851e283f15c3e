// Building blocks for the code that the distiller writes.
#include "base/each.h"
#include "ir/distil.h"

enum { MOST_ARGUMENTS = 8 };

void distil_start(Distiller *d, IrModule *module)
{
    d->module = module;
    d->builder = LLVMCreateBuilderInContext(module->context);
    d->word = LLVMInt64TypeInContext(module->context);
    d->half = LLVMInt32TypeInContext(module->context);
    d->pointer = LLVMPointerTypeInContext(module->context, 0);
    d->nothing = LLVMVoidTypeInContext(module->context);
}

LLVMValueRef distil_word(const Distiller *d, guint64 value)
{
    return LLVMConstInt(d->word, value, false);
}

LLVMValueRef distil_half(const Distiller *d, guint value)
{
    return LLVMConstInt(d->half, value, false);
}

guint64 distil_size(const Distiller *d, LLVMTypeRef type)
{
    return LLVMStoreSizeOfType(d->module->layout, type);
}

guint distil_words(const Distiller *d, LLVMValueRef value)
{
    return (guint)((distil_size(d, LLVMTypeOf(value)) + 7) / 8);
}

LLVMBuilderRef distil_before(const Distiller *d, LLVMValueRef instruction)
{
    LLVMPositionBuilderBefore(d->builder, instruction);
    return d->builder;
}

LLVMBuilderRef distil_at_start(const Distiller *d, LLVMBasicBlockRef block)
{
    LLVMValueRef first = LLVMGetFirstInstruction(block);
    while (LLVMIsAPHINode(first) || LLVMIsALandingPadInst(first))
        first = LLVMGetNextInstruction(first);
    return distil_before(d, first);
}

LLVMBuilderRef distil_new_block(const Distiller *d, LLVMValueRef function)
{
    LLVMPositionBuilderAtEnd(d->builder, LLVMAppendBasicBlockInContext(d->module->context, function, ""));
    LLVMSetCurrentDebugLocation2(d->builder, NULL);
    return d->builder;
}

LLVMValueRef distil_call(const Distiller *d, LLVMTypeRef result, const char *name, const LLVMValueRef *arguments)
{
    LLVMTypeRef types[MOST_ARGUMENTS];
    unsigned count = 0;
    for (; arguments[count]; count++)
        types[count] = LLVMTypeOf(arguments[count]);
    LLVMTypeRef type = LLVMFunctionType(result, types, count, false);
    LLVMValueRef function = LLVMGetNamedFunction(d->module->llvm, name);
    if (!function) {
        function = LLVMAddFunction(d->module->llvm, name, type);
        function_set_attribute(function, "nounwind", true);
    }
    g_assert(LLVMGlobalGetValueType(function) == type);
    LLVMValueRef call = LLVMBuildCall2(d->builder, type, function, (LLVMValueRef *)arguments, count, "");
    LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(function));
    return call;
}

LLVMValueRef distil_function(const Distiller *d, const char *name, unsigned parameters)
{
    LLVMTypeRef types[] = {d->pointer, d->pointer, d->pointer};
    LLVMValueRef function =
        LLVMAddFunction(d->module->llvm, name, LLVMFunctionType(d->nothing, types, parameters, false));
    LLVMAttributeIndex index = (LLVMAttributeIndex)LLVMAttributeFunctionIndex;
    unsigned count = LLVMGetAttributeCountAtIndex(d->iterate, index);
    g_autofree LLVMAttributeRef *attributes = g_new(LLVMAttributeRef, count + 1);
    LLVMGetAttributesAtIndex(d->iterate, index, attributes);
    for (unsigned i = 0; i < count; i++)
        if (LLVMIsStringAttribute(attributes[i]))
            LLVMAddAttributeAtIndex(function, index, attributes[i]);
    distil_new_block(d, function);
    return function;
}

LLVMValueRef distil_word_address(const Distiller *d, LLVMValueRef base, guint word)
{
    LLVMValueRef index = distil_word(d, word);
    return LLVMBuildGEP2(d->builder, d->word, base, &index, 1, "");
}

LLVMValueRef distil_load(const Distiller *d, LLVMTypeRef type, LLVMValueRef base, guint word)
{
    LLVMValueRef load = LLVMBuildLoad2(d->builder, type, distil_word_address(d, base, word), "");
    LLVMSetAlignment(load, sizeof(guint64));
    return load;
}

void distil_store(const Distiller *d, LLVMValueRef value, LLVMValueRef base, guint word)
{
    LLVMSetAlignment(LLVMBuildStore(d->builder, value, distil_word_address(d, base, word)), sizeof(guint64));
}

int distil_state_word(LLVMValueRef instruction, const char *prefix)
{
    if (!ir_calls(instruction, prefix))
        return -1;
    return (int)g_ascii_strtoll(ir_name(ir_callee(instruction)) + strlen(prefix), NULL, 10);
}

GPtrArray *distil_instructions(const Distiller *d, LLVMValueRef function)
{
    GPtrArray *instructions = g_ptr_array_new();
    EACH_FUNCTION (each, d->module)
        if (!function || each == function)
            EACH_BLOCK (block, each)
                EACH_INSTRUCTION (instruction, block)
                    g_ptr_array_add(instructions, instruction);
    return instructions;
}

GPtrArray *distil_users(LLVMValueRef value)
{
    GPtrArray *users = g_ptr_array_new();
    EACH_USE (use, value)
        list_add_once(users, LLVMGetUser(use));
    return users;
}

// Without a value, whatever still uses the instruction must be dead.
void distil_replace(LLVMValueRef instruction, LLVMValueRef value)
{
    if (LLVMGetFirstUse(instruction))
        LLVMReplaceAllUsesWith(instruction, value ? value : LLVMGetPoison(LLVMTypeOf(instruction)));
    LLVMInstructionEraseFromParent(instruction);
}

void distil_drop_attributes(LLVMValueRef value, const char *const *names)
{
    bool call = ir_is_call(value);
    int last = (int)(call ? LLVMGetNumArgOperands(value) : LLVMCountParams(value));
    for (const char *const *name = names; *name; name++) {
        unsigned kind = LLVMGetEnumAttributeKindForName(*name, strlen(*name));
        g_assert(kind != 0);
        for (int index = LLVMAttributeFunctionIndex; index <= last; index++)
            (call ? LLVMRemoveCallSiteEnumAttribute : LLVMRemoveEnumAttributeAtIndex)(value, (unsigned)index, kind);
    }
}

bool distil_is_plain(LLVMValueRef access)
{
    return !LLVMGetVolatile(access) && LLVMGetOrdering(access) == LLVMAtomicOrderingNotAtomic;
}
