// Recasts library calls that could only trap into ones that can be speculated.
#include "base/each.h"
#include "ir/distil.h"

#define TWIN_PREFIX "twin."

static void use_twin(const Distiller *d, LLVMValueRef twin)
{
    LLVMValueRef function = LLVMGetNamedFunction(d->module->llvm, ir_name(twin) + strlen(TWIN_PREFIX));
    if (!function || !LLVMIsDeclaration(function))
        return;
    g_autoptr(GPtrArray) users = distil_users(function);
    EACH (Value, call, users)
        if (ir_callee(call) == function && LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(twin))
            LLVMSetOperand(call, (unsigned)LLVMGetNumOperands(call) - 1, twin);
}

// How much sprintf writes is known once snprintf has measured it.
static void measure_first(const Distiller *d, LLVMValueRef call)
{
    LLVMTypeRef type = LLVMFunctionType(d->half, (LLVMTypeRef[]){d->pointer, d->word, d->pointer}, 3, true);
    LLVMValueRef bounded = LLVMGetNamedFunction(d->module->llvm, "snprintf");
    if (!bounded)
        bounded = LLVMAddFunction(d->module->llvm, "snprintf", type);
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    g_ptr_array_add(arguments, LLVMConstNull(d->pointer));
    g_ptr_array_add(arguments, distil_word(d, 0));
    for (unsigned i = 1; i < LLVMGetNumArgOperands(call); i++)
        g_ptr_array_add(arguments, LLVMGetOperand(call, i));
    LLVMValueRef *values = (LLVMValueRef *)arguments->pdata;
    LLVMValueRef length = LLVMBuildCall2(distil_before(d, call), type, bounded, values, arguments->len, "");
    values[0] = LLVMGetOperand(call, 0);
    values[1] = LLVMBuildAdd(d->builder, LLVMBuildSExt(d->builder, length, d->word, ""), distil_word(d, 1), "");
    distil_replace(call, LLVMBuildCall2(d->builder, type, bounded, values, arguments->len, ""));
}

// Such an argument's attribute would be lost.
static bool has_wide_argument(LLVMValueRef call)
{
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
        if (ir_byval_type(call, i))
            return true;
    return false;
}

bool distil_supply_library(const Distiller *d, GError **error)
{
    g_autofree char *path = g_build_filename(d->resources, "speculate_library.bc", NULL);
    if (!ir_module_link(d->module, path, error))
        return false;
    EACH_FUNCTION (function, d->module)
        if (g_str_has_prefix(ir_name(function), TWIN_PREFIX))
            use_twin(d, function);
    LLVMValueRef unbounded = LLVMGetNamedFunction(d->module->llvm, "sprintf");
    g_autoptr(GPtrArray) users =
        unbounded && LLVMIsDeclaration(unbounded) ? distil_users(unbounded) : g_ptr_array_new();
    EACH (Value, call, users)
        if (ir_callee(call) == unbounded && LLVMTypeOf(call) == d->half && !has_wide_argument(call))
            measure_first(d, call);
    return true;
}
