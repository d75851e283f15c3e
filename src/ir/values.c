#include "ir/values.h"

#include <string.h>

LLVMOpcode value_opcode(LLVMValueRef value)
{
    if (LLVMIsAInstruction(value))
        return LLVMGetInstructionOpcode(value);
    return LLVMIsAConstantExpr(value) ? LLVMGetConstOpcode(value) : 0;
}

bool value_is_pointer(LLVMValueRef value)
{
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMPointerTypeKind;
}

bool value_is_integer(LLVMValueRef value)
{
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind;
}

bool value_is_float(LLVMValueRef value)
{
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
    return kind >= LLVMHalfTypeKind && kind <= LLVMPPC_FP128TypeKind;
}

bool value_constant(LLVMValueRef value, gint64 *number)
{
    if (!LLVMIsAConstantInt(value) || LLVMGetIntTypeWidth(LLVMTypeOf(value)) > 64)
        return false;
    *number = LLVMConstIntGetSExtValue(value);
    return true;
}

LLVMValueRef value_strip_copies(LLVMValueRef value)
{
    while (value_opcode(value) == LLVMFreeze)
        value = LLVMGetOperand(value, 0);
    return value;
}

GArray *value_gep_steps(const IrModule *module, LLVMValueRef gep)
{
    GArray *steps = g_array_new(FALSE, FALSE, sizeof(GepStep));
    LLVMTypeRef type = LLVMGetGEPSourceElementType(gep);
    for (unsigned i = 1; i < (unsigned)LLVMGetNumOperands(gep); i++) {
        GepStep step = {.index = LLVMGetOperand(gep, i)};
        if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
            unsigned field = (unsigned)LLVMConstIntGetZExtValue(step.index);
            step = (GepStep){.offset = (gint64)LLVMOffsetOfElement(module->layout, type, field)};
            type = LLVMStructGetTypeAtIndex(type, field);
        } else {
            if (i > 1) {
                // An array of one element at the end of a struct is the old way to leave its length open.
                guint64 length = LLVMGetTypeKind(type) == LLVMArrayTypeKind ? LLVMGetArrayLength2(type) : 0;
                step.bound = length > 1 ? length : 0;
                type = LLVMGetElementType(type);
            }
            step.stride = (gint64)LLVMABISizeOfType(module->layout, type);
        }
        g_array_append_val(steps, step);
    }
    return steps;
}

LLVMValueRef value_strip_offsets(const IrModule *module, LLVMValueRef pointer, gint64 *offset)
{
    *offset = 0;
    while (value_opcode(pointer) == LLVMGetElementPtr) {
        g_autoptr(GArray) steps = value_gep_steps(module, pointer);
        gint64 moved = 0;
        for (guint i = 0; i < steps->len; i++) {
            GepStep step = g_array_index(steps, GepStep, i);
            gint64 index = 0;
            if (step.index && !value_constant(step.index, &index))
                return pointer;
            moved += step.offset + index * step.stride;
        }
        *offset += moved;
        pointer = LLVMGetOperand(pointer, 0);
    }
    return pointer;
}

LLVMValueRef value_incoming(LLVMValueRef phi, LLVMBasicBlockRef block)
{
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++)
        if (LLVMGetIncomingBlock(phi, i) == block)
            return LLVMGetIncomingValue(phi, i);
    g_assert_not_reached();
}

void function_set_attribute(LLVMValueRef function, const char *name, bool present)
{
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAttributeIndex index = (LLVMAttributeIndex)LLVMAttributeFunctionIndex;
    LLVMContextRef context = LLVMGetModuleContext(LLVMGetGlobalParent(function));
    if (present)
        LLVMAddAttributeAtIndex(function, index, LLVMCreateEnumAttribute(context, kind, 0));
    else
        LLVMRemoveEnumAttributeAtIndex(function, index, kind);
}

// clang leaves these tags out under -fno-strict-aliasing.
const char *value_access_type(LLVMValueRef instruction)
{
    enum { TBAA = 1, TAG_ACCESS_TYPE = 1 };
    LLVMValueRef tag =
        LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction) ? LLVMGetMetadata(instruction, TBAA) : NULL;
    unsigned length = 0;
    const char *name = tag ? LLVMGetMDString(LLVMGetOperand(LLVMGetOperand(tag, TAG_ACCESS_TYPE), 0), &length) : NULL;
    static const char *const told_apart[] = {"double", "float", "any pointer", "int", "long", NULL};
    for (const char *const *type = told_apart; name && *type; type++)
        if (strlen(*type) == length && strncmp(*type, name, length) == 0)
            return g_intern_static_string(*type);
    return NULL;
}

LLVMValueRef value_in_records(LLVMValueRef value)
{
    return LLVMMetadataAsValue(LLVMGetTypeContext(LLVMTypeOf(value)), LLVMValueAsMetadata(value));
}

unsigned value_parameter_index(LLVMValueRef parameter)
{
    unsigned index = 0;
    while ((parameter = LLVMGetPreviousParam(parameter)))
        index++;
    return index;
}

bool value_order(LLVMValueRef compare, bool *greater, bool *strict)
{
    // Each of the four families of predicates runs >, >=, <, <=.
    int index = -1;
    if (LLVMIsAICmpInst(compare) && LLVMGetICmpPredicate(compare) >= LLVMIntUGT)
        index = ((int)LLVMGetICmpPredicate(compare) - LLVMIntUGT) % 4;
    else if (LLVMIsAFCmpInst(compare))
        index = (int)LLVMGetFCmpPredicate(compare) % 8 - LLVMRealOGT;
    *greater = index < 2;
    *strict = index % 2 == 0;
    return index >= 0 && index < 4;
}

unsigned value_width(LLVMValueRef value)
{
    return value_is_integer(value) ? LLVMGetIntTypeWidth(LLVMTypeOf(value)) : 0;
}
