// Points-to sets as text, for tests and for finding out where precision was lost.
#include "base/each.h"
#include "base/strings.h"
#include "ir/pointsto_query.h"

// Calls are numbered for each callee and allocas among themselves, in the order of the function.
static void name_instructions(PointsTo *pt, LLVMValueRef function)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    EACH_BLOCK (block, function)
        EACH_INSTRUCTION (instruction, block) {
            if (!ir_is_call(instruction) && !LLVMIsAAllocaInst(instruction))
                continue;
            LLVMValueRef callee = ir_callee(instruction);
            const char *kind = callee ? ir_name(callee) : ir_is_call(instruction) ? "call" : "local";
            guint number = GPOINTER_TO_UINT(g_hash_table_lookup(counts, kind)) + 1;
            g_hash_table_insert(counts, (gpointer)kind, GUINT_TO_POINTER(number));
            g_hash_table_insert(pt->names, instruction, g_strdup_printf("%s:%s#%u", ir_name(function), kind, number));
        }
}

static char *target_text(PointsTo *pt, const Target *target)
{
    const Object *object = target->object;
    LLVMValueRef value = object->value;
    GString *text = g_string_new(object->label);
    if (value && LLVMIsAInstruction(value)) {
        if (!g_hash_table_contains(pt->names, value))
            name_instructions(pt, ir_function_of(value));
        g_string_append(text, g_hash_table_lookup(pt->names, value));
    } else if (value && LLVMIsAArgument(value)) {
        g_string_append_printf(text, "%s:byval", ir_name(LLVMGetParamParent(value)));
    } else if (value) {
        g_string_append_printf(text, object->kind == OBJECT_LIBRARY ? "%s:..." : "@%s", ir_name(value));
    }
    if (object->kind == OBJECT_VARIABLE || object->kind == OBJECT_BLOCK || object->kind == OBJECT_COPY)
        place_print(&target->place, text);
    return g_string_free(text, false);
}

char *pointsto_text(PointsTo *pt, LLVMValueRef pointer)
{
    const TargetSet *set = query_set(pt, pointer);
    if (!set->targets->len)
        return g_strdup(set->id ? "nothing" : "anything");
    g_autoptr(GPtrArray) parts = strings_new();
    EACH (Target, target, set->targets)
        g_ptr_array_add(parts, target_text(pt, target));
    strings_sort(parts);
    GString *text = g_string_new(NULL);
    EACH (char, part, parts)
        if (!part_index || !g_str_equal(part, parts->pdata[part_index - 1]))
            g_string_append_printf(text, "%s%s", part_index ? ", " : "", part);
    return g_string_free(text, false);
}

static void dump_instruction(PointsTo *pt, LLVMValueRef instruction, GString *out)
{
    unsigned line = LLVMGetDebugLocLine(instruction);
    if (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction)) {
        bool stores = LLVMIsAStoreInst(instruction) != NULL;
        g_autofree char *text = pointsto_text(pt, LLVMGetOperand(instruction, stores));
        g_string_append_printf(out, "  %u: %s %s\n", line, stores ? "store" : "load", text);
    } else if (ir_is_call(instruction) && !ir_callee(instruction)) {
        const GPtrArray *callees = pointsto_callees(pt, instruction);
        g_string_append_printf(out, "  %u: call%s", line, callees ? "" : " unknown");
        for (guint i = 0; callees && i < callees->len; i++)
            g_string_append_printf(out, " @%s", ir_name(callees->pdata[i]));
        g_string_append_c(out, '\n');
    }
}

char *pointsto_dump(PointsTo *pt)
{
    GString *out = g_string_new(NULL);
    for (LLVMValueRef f = LLVMGetFirstFunction(pt->builder->module); f; f = LLVMGetNextFunction(f)) {
        if (!g_hash_table_contains(pt->builder->instances, f))
            continue;
        g_string_append_printf(out, "%s\n", ir_name(f));
        EACH_BLOCK (block, f)
            EACH_INSTRUCTION (instruction, block)
                dump_instruction(pt, instruction, out);
    }
    return g_string_free(out, false);
}
