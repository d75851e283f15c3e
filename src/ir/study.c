#include "ir/study.h"

#include "base/each.h"
#include "ir/conclusion.h"
#include "ir/debug.h"
#include "ir/nest.h"
#include "ir/pivot.h"
#include "ir/untried.h"

#include <llvm-c/DebugInfo.h>

struct Study {
    Footprint *footprint;
    GPtrArray *groups;
};

// Each pair of accesses is compared under all the conditions above both, as in a long chain of `else if`.
static bool is_too_deep(const Footprint *footprint)
{
    enum { MOST_CONDITIONS = 256 };
    if (footprint->effects->len <= MOST_CONDITIONS)
        return false;
    EACH (Effect, effect, footprint->effects) {
        guint depth = 0;
        for (const Fact *fact = effect->writes ? effect_facts(footprint->walk, effect) : NULL; fact; fact = fact->next)
            depth++;
        if (depth > MOST_CONDITIONS)
            return true;
    }
    return false;
}

Study *study_new(Program *program, const LoopCopy *copy)
{
    Study *study = g_new(Study, 1);
    study->footprint = footprint_new(program, copy);
    study->footprint->too_large = study->footprint->too_large || is_too_deep(study->footprint);
    study->groups = study->footprint->too_large ? g_ptr_array_new() : groups_new(study->footprint);
    return study;
}

void study_free(Study *study)
{
    g_ptr_array_unref(study->groups);
    footprint_free(study->footprint);
    g_free(study);
}

const LoopCopy *study_copy(const Study *study)
{
    return study->footprint->walk->copy;
}

void study_watch(const Study *study, GHashTable *watched, bool all)
{
    const Walk *walk = study->footprint->walk;
    EACH (Group, group, study->groups) {
        EACH (Effect, effect, group->effects)
            if (!effect->state && (all || group->rivals->len))
                g_hash_table_add(watched, effect->touch.site.value);
        // Whether scratch matters after the loop shows only in who reads it then.
        if (group->written && group_meets(group, group) && !group->op)
            uses_add_outsiders(walk, group, watched);
    }
}

static bool exit_ran(const Conclusion *conclusion, const Exit *exit)
{
    if (!conclusion->trace)
        return exit->kind == EXIT_JUMP && exit->to;
    if (!untried_ran(conclusion->trace, (Site){exit->context, LLVMGetBasicBlockTerminator(exit->from->llvm)}))
        return false;
    if (exit->to)
        return exit->to == exit->from || trace_took_edge(conclusion->trace, exit->from->llvm, exit->to->llvm);
    // A call that may throw has only done so if it was seen to unwind.
    return exit->kind == EXIT_JUMP ||
           (LLVMIsAInvokeInst(exit->site.value) &&
            trace_took_edge(conclusion->trace, exit->from->llvm, LLVMGetUnwindDest(exit->site.value)));
}

static void add_exit(Conclusion *conclusion, const Exit *exit)
{
    bool ran = exit_ran(conclusion, exit);
    if (!exit->site.value || (exit->kind == EXIT_ERROR && !ran))
        return;
    Access *access = conclusion_access(conclusion, exit->site, false);
    access->ran = ran;
    g_ptr_array_add(conclusion->loop->exits, access);
    if (ran)
        return;
    const char *message = exit->kind == EXIT_THROW ? "an exception could leave the loop from here, though none did"
                                                   : "this could end the loop early, though it never did";
    Hazard *hazard = conclusion_hazard(
        conclusion, HAZARD_EXIT, NULL, access_copy(access), NULL, g_strdup(message),
        g_strdup("check for this case before the loop, or note it in a flag and act on that afterwards"));
    conclusion_guard_untried(conclusion, hazard, exit->context, exit->to ? exit->from : NULL,
                             exit->to ? exit->to : exit->from);
}

static void add_unknown_call(Conclusion *conclusion, Site call)
{
    LLVMValueRef callee = ir_callee(call.value);
    char *message = ir_calls(call.value, "llvm.threadlocal")
                        ? g_strdup("`{0}` is thread-local, so each thread would see a different one")
                    : callee ? g_strdup_printf("what the call of `%s` reads and writes is not known", ir_name(callee))
                             : g_strdup("this may run code whose reads and writes are not known");
    Hazard *hazard = conclusion_hazard(conclusion, HAZARD_CALL, NULL, conclusion_access(conclusion, call, true), NULL,
                                       message, g_strdup("add its source to the build, or move it out of the loop"));
    if (!hazard->first->ran)
        conclusion_guard_untried(conclusion, hazard, call.context, NULL, site_block(call));
}

void study_add_callees(const Conclusion *conclusion)
{
    const Walk *walk = conclusion->walk;
    const IrModule *module = walk->program->module;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_hash_table_add(seen, walk->copy->subprogram);
    EACH (Context, context, walk->contexts) {
        if (context->parent)
            loop_add_callee(conclusion->loop, debug_function(module, context->cfg->function));
        EACH (CfgBlock, block, context->parent ? context->cfg->blocks : walk->copy->loop->blocks) {
            EACH_INSTRUCTION (instruction, block->llvm) {
                for (LLVMMetadataRef place = LLVMInstructionGetDebugLoc(instruction); place;
                     place = LLVMDILocationGetInlinedAt(place)) {
                    LLVMMetadataRef subprogram = debug_scope_subprogram(module, LLVMDILocationGetScope(place));
                    if (subprogram == walk->copy->subprogram)
                        break;
                    if (g_hash_table_add(seen, subprogram))
                        loop_add_callee(conclusion->loop, debug_subprogram(module, subprogram));
                }
            }
        }
    }
}

static void add_inputs(const Conclusion *conclusion)
{
    const Walk *walk = conclusion->walk;
    EACH (Value, entry, walk->copy->entries) {
        const Cell *cell = g_hash_table_lookup(walk->copy->cells, entry);
        g_autoptr(Name) name = naming_cell(walk, cell);
        if (!cell->is_address && !value_is_pointer(entry) && name->path->kind == ROOT_LOCAL &&
            !naming_phi_of(walk, entry) && LLVMGetFirstUse(entry) &&
            !LLVMIsAStoreInst(LLVMGetUser(LLVMGetFirstUse(entry))))
            g_ptr_array_add(conclusion->loop->inputs, path_copy(name->path));
    }
    EACH (Group, group, conclusion->groups) {
        const Type *type = group->name->type;
        bool leads_on = type && (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE || type_is_container(type));
        bool unnamed = group->name->path->kind == ROOT_UNKNOWN && !group->name->path->declared.file;
        if (!group->written && !leads_on && !unnamed)
            g_ptr_array_add(conclusion->loop->inputs, path_copy(group->name->path));
    }
}

static void describe_reductions(const Conclusion *conclusion)
{
    EACH (Group, group, conclusion->groups) {
        Storage *storage = g_hash_table_lookup(conclusion->storage, group);
        gint64 constant;
        if (storage && storage->role == ROLE_FOLLOWER) {
            storage->leader = g_hash_table_lookup(conclusion->storage, group->leader);
            storage->role = storage->leader && storage->leader->role == ROLE_REDUCTION ? ROLE_FOLLOWER : ROLE_CARRIED;
        } else if (storage && storage->role == ROLE_REDUCTION) {
            storage->op = group->op;
            storage->last_tie_wins = group->last_tie_wins;
            if (group->op == REDUCE_SET && value_constant(group->assigned_constant, &constant))
                storage->constant = g_strdup_printf("%" G_GINT64_FORMAT, constant);
        }
    }
}

static Pattern find_pattern(const Conclusion *conclusion)
{
    const Loop *loop = conclusion->loop;
    bool carried = false, unknown = false;
    EACH (Access, exit, loop->exits)
        if (exit->ran)
            return PATTERN_ORDERED;
    EACH (Storage, storage, loop->storage)
        carried |= storage->role == ROLE_CARRIED;
    if (carried || !loop->counted)
        return carried && shape_has_parallel_stage(conclusion) ? PATTERN_PIPELINE : PATTERN_ORDERED;
    EACH (Hazard, hazard, loop->hazards)
        unknown |= !conclusion->trace || (hazard->kind == HAZARD_CALL && hazard->first->ran);
    if (unknown)
        return PATTERN_UNKNOWN;
    return conclusion->reduces ? PATTERN_REDUCE : shape_reads_neighbours(conclusion) ? PATTERN_STENCIL : PATTERN_MAP;
}

Loop *study_conclude(const Study *study, Detector detector, const LoopTrace *trace)
{
    const Footprint *footprint = study->footprint;
    const LoopCopy *copy = study_copy(study);
    Loop *loop = loop_new(copy->where, debug_subprogram(footprint->walk->program->module, copy->subprogram).function);
    if (footprint->too_large)
        return loop;
    g_autoptr(GHashTable) storage = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) rests_on = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    Conclusion conclusion = {footprint, footprint->walk, study->groups, detector, trace,
                             loop,      storage,         rests_on,      false};
    loop->analysed = true;
    loop->counted = footprint->counter != NULL;
    loop->uneven = footprint->uneven;
    loop->traced = trace && trace->complete;
    EACH (Group, group, study->groups)
        if (group->phi || group->is_restored)
            registers_conclude(&conclusion, group);
    memory_conclude(&conclusion);
    handover_conclude(&conclusion);
    describe_reductions(&conclusion);
    for (guint i = 0; i < footprint->exits->len; i++)
        add_exit(&conclusion, &g_array_index(footprint->exits, Exit, i));
    for (guint i = 0; i < footprint->unknown_calls->len; i++)
        add_unknown_call(&conclusion, g_array_index(footprint->unknown_calls, Site, i));
    if (footprint->errno_test)
        conclusion_hazard(&conclusion, HAZARD_CALL, NULL,
                          conclusion_access(&conclusion, (Site){footprint->walk->root, footprint->errno_test}, false),
                          NULL,
                          g_strdup("`errno` is tested here for the whole loop, but each thread would have its own"),
                          g_strdup("test it inside the loop, and keep the result in a flag"));
    conclusion_check_guards(&conclusion);
    study_add_callees(&conclusion);
    add_inputs(&conclusion);
    loop->pattern = find_pattern(&conclusion);
    return loop;
}

Nest *study_nest(const Study *study)
{
    return nest_study(study->footprint, study->groups);
}

Pivot *study_pivot(const Study *study)
{
    return pivot_find(study->footprint, study->groups);
}

void study_crosswise(const Study *study, GArray *crosswise)
{
    nest_find_crosswise(study->footprint, study->groups, crosswise);
}
