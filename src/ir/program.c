#include "ir/program.h"

#include "ir/debug.h"
#include "ir/inlining.h"
#include "ir/markers.h"
#include "ir/statics.h"
#include "ir/types.h"

static void copy_free(LoopCopy *copy)
{
    g_ptr_array_unref(copy->entries);
    g_hash_table_unref(copy->cells);
    g_hash_table_unref(copy->in_memory);
    g_ptr_array_unref(copy->restored);
    g_free(copy);
}

static bool has_handler(const IrModule *module)
{
    LLVMValueRef begin = LLVMGetNamedFunction(module->llvm, "__cxa_begin_catch");
    if (!begin)
        return false;
    EACH_USE (use, begin)
        if (ir_is_call(LLVMGetUser(use)) && location_in_project(debug_location(module, LLVMGetUser(use))))
            return true;
    return false;
}

Program *program_new(const IrModule *module, const GPtrArray *loops, GError **error)
{
    g_autoptr(Program) program = g_new0(Program, 1);
    program->module = ir_module_clone(module);
    program->types = types_new(program->module);
    program->copies = g_ptr_array_new_with_free_func((GDestroyNotify)copy_free);
    program->cfgs = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)cfg_free);
    program->cells = g_ptr_array_new_with_free_func(g_free);
    program->catches = has_handler(program->module);
    program->steady_statics = statics_find_steady(program->module);
    markers_insert(program, loops);
    if (!inlining_flatten(program->module, error))
        return NULL;
    markers_collect(program);
    program->pointsto = pointsto_new(program->module);
    return g_steal_pointer(&program);
}

void program_free(Program *program)
{
    if (program->pointsto)
        pointsto_free(program->pointsto);
    g_ptr_array_unref(program->copies);
    g_hash_table_unref(program->cfgs);
    g_ptr_array_unref(program->cells);
    g_ptr_array_unref(program->steady_statics);
    types_free(program->types);
    ir_module_free(program->module);
    g_free(program);
}

Cfg *program_cfg(Program *program, LLVMValueRef function)
{
    Cfg *cfg = g_hash_table_lookup(program->cfgs, function);
    if (!cfg) {
        cfg = cfg_new(program->module, function);
        g_hash_table_insert(program->cfgs, function, cfg);
    }
    return cfg;
}
