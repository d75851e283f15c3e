// The roles of variables that live in registers. A trace cannot see them, but its coverage tells which of their
// assignments and uses ran.
#include "base/each.h"
#include "ir/conclusion.h"
#include "ir/debug.h"
#include "ir/induction.h"
#include "ir/numbers.h"
#include "ir/untried.h"

#include <llvm-c/DebugInfo.h>

// A way from one block to another; `from` is NULL for reaching `to` at all.
typedef struct {
    CfgBlock *from, *to;
    LLVMValueRef instruction; // what stands at its end
} Way;

static CfgBlock *block_of(const Conclusion *conclusion, LLVMValueRef instruction)
{
    return site_block((Site){conclusion->walk->root, instruction});
}

static CfgBlock *source_of(const Conclusion *conclusion, LLVMValueRef phi, unsigned index)
{
    return cfg_block(conclusion->walk->root->cfg, LLVMGetIncomingBlock(phi, index));
}

static bool took(const Conclusion *conclusion, const CfgBlock *from, const CfgBlock *to)
{
    return !conclusion->trace || trace_took_edge(conclusion->trace, from->llvm, to->llvm);
}

static bool is_copy(LLVMValueRef value)
{
    return LLVMIsAPHINode(value) || LLVMIsAFreezeInst(value);
}

// Follows the value that the iteration starts with. Returns the first instruction that looked at it, and adds to
// `untried` the ways that would have carried it further.
static LLVMValueRef find_use(const Conclusion *conclusion, LLVMValueRef phi, GArray *untried)
{
    const CfgLoop *loop = conclusion->walk->copy->loop;
    g_autoptr(GPtrArray) copies = g_ptr_array_new();
    g_ptr_array_add(copies, phi);
    LLVMValueRef first = NULL;
    EACH (Value, copy, copies) {
        EACH_USE (use, copy) {
            LLVMValueRef user = LLVMGetUser(use);
            CfgBlock *block = block_of(conclusion, user);
            if (user == phi || !cfg_loop_contains(loop, block))
                continue;
            bool reached =
                !LLVMIsAPHINode(user) && untried_ran(conclusion->trace, (Site){conclusion->walk->root, user});
            Way way = {NULL, block, user};
            if (!reached && !LLVMIsAPHINode(user))
                g_array_append_val(untried, way);
            for (unsigned i = 0; LLVMIsAPHINode(user) && i < LLVMCountIncoming(user); i++) {
                way.from = source_of(conclusion, user, i);
                if (LLVMGetIncomingValue(user, i) != copy || !way.from)
                    continue;
                if (took(conclusion, way.from, block))
                    reached = true;
                else
                    g_array_append_val(untried, way);
            }
            if (reached && is_copy(user) && block != loop->header)
                list_add_once(copies, user);
            else if (reached && (!first || block->index <= block_of(conclusion, first)->index))
                first = user;
        }
    }
    return first;
}

// Whether anything in the loop could look at the value, were all ways open.
static bool is_looked_at(const Conclusion *conclusion, LLVMValueRef value, LLVMValueRef phi)
{
    const CfgLoop *loop = conclusion->walk->copy->loop;
    g_autoptr(GPtrArray) copies = g_ptr_array_new();
    g_ptr_array_add(copies, value);
    EACH (Value, copy, copies) {
        if (!is_copy(copy) || (copy != phi && block_of(conclusion, copy) == loop->header && LLVMIsAPHINode(copy)))
            return true;
        EACH_USE (use, copy)
            if (LLVMGetUser(use) != phi && cfg_loop_defines(loop, LLVMGetUser(use)))
                list_add_once(copies, LLVMGetUser(use));
    }
    return false;
}

// The ways by which a new value, rather than the old one, reaches the next iteration. Returns whether the old one
// can too.
static bool find_assignments(const Conclusion *conclusion, LLVMValueRef phi, GArray *ways, GPtrArray *web)
{
    const CfgLoop *loop = conclusion->walk->copy->loop;
    bool keeps = false;
    g_ptr_array_add(web, phi);
    EACH (Value, merge, web) {
        for (unsigned i = 0; i < LLVMCountIncoming(merge); i++) {
            LLVMValueRef value = LLVMGetIncomingValue(merge, i);
            while (LLVMIsAFreezeInst(value) && cfg_loop_defines(loop, value))
                value = LLVMGetOperand(value, 0);
            Way way = {source_of(conclusion, merge, i), block_of(conclusion, merge), value};
            if (!cfg_loop_contains(loop, way.from))
                continue;
            if (value == phi)
                keeps = true;
            else if (LLVMIsAPHINode(value) && cfg_loop_defines(loop, value) &&
                     block_of(conclusion, value) != loop->header)
                list_add_once(web, value);
            else
                g_array_append_val(ways, way);
        }
    }
    return keeps;
}

// The debug record that an assignment leaves behind, on the way back from where its value is merged.
static LLVMValueRef find_record(const Conclusion *conclusion, const Group *group, Way way)
{
    const CfgLoop *loop = conclusion->walk->copy->loop;
    const Cell *cell = g_hash_table_lookup(conclusion->walk->copy->cells, group->phi);
    for (const CfgBlock *block = way.from; cell && cfg_loop_contains(loop, block); block = block->dominator)
        for (LLVMValueRef at = LLVMGetLastInstruction(block->llvm); at; at = LLVMGetPreviousInstruction(at))
            if (ir_calls(at, "llvm.dbg.value") &&
                types_local(conclusion->walk->program->types, LLVMValueAsMetadata(LLVMGetOperand(at, 1))) ==
                    cell->variable)
                return at;
    return NULL;
}

static Access *assignment_access(const Conclusion *conclusion, const Group *group, Way way)
{
    LLVMValueRef at = find_record(conclusion, group, way);
    // The record has no line; the value that it follows, or else the next statement, does.
    LLVMValueRef before = at ? LLVMGetPreviousInstruction(at) : NULL;
    bool computed_here =
        cfg_loop_defines(conclusion->walk->copy->loop, way.instruction) && !LLVMIsAPHINode(way.instruction);
    if (computed_here && (!at || before == way.instruction))
        at = way.instruction;
    Site site = {conclusion->walk->root, at ? at : LLVMGetBasicBlockTerminator(way.from->llvm)};
    Access *access = conclusion_access(conclusion, site, true);
    access->ran = took(conclusion, way.from, way.to);
    return access;
}

// Whether code after the loop may look at any of the variable's values.
static bool is_live_out(const Conclusion *conclusion, const GPtrArray *web, const GArray *assignments)
{
    const CfgLoop *loop = conclusion->walk->copy->loop;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) values = g_ptr_array_copy((GPtrArray *)web, NULL, NULL);
    for (guint i = 0; i < assignments->len; i++)
        if (cfg_loop_defines(loop, g_array_index(assignments, Way, i).instruction) &&
            !LLVMIsAPHINode(g_array_index(assignments, Way, i).instruction))
            g_ptr_array_add(values, g_array_index(assignments, Way, i).instruction);
    guint own = values->len;
    EACH (Value, value, values) {
        EACH_USE (use, value) {
            LLVMValueRef user = LLVMGetUser(use);
            if (value_index < own && cfg_loop_defines(loop, user))
                continue;
            if (!is_copy(user))
                return true;
            if (g_hash_table_add(seen, user))
                g_ptr_array_add(values, user);
        }
    }
    return false;
}

static char *spell_step(const Conclusion *conclusion, const Group *group, const Poly *step)
{
    const Type *type = group->name->type;
    if (value_is_pointer(group->phi))
        step = type && type->element && type->element->size
                   ? poly_divide_exactly(conclusion->walk->algebra, step, (gint64)type->element->size)
                   : NULL;
    return spell_poly(&(Speller){.footprint = conclusion->footprint}, step);
}

static void add_untried(Conclusion *conclusion, Storage *storage, Way way, Access *access)
{
    char *message =
        access->writes
            ? g_strdup_printf("`%s` is assigned here, in code that never ran, and later iterations would read it",
                              storage->name)
            : g_strdup_printf("on a path that never ran, `%s` keeps an earlier iteration's value up to here",
                              storage->name);
    Hazard *hazard =
        conclusion_hazard(conclusion, HAZARD_UNTRIED, storage, access, NULL, message, g_strdup(ADVICE_UNTRIED));
    conclusion_guard_untried(conclusion, hazard, conclusion->walk->root, way.from, way.to);
}

// For a variable whose old value can be looked at.
static void conclude_exposed(Conclusion *conclusion, const Group *group, Storage *storage, const GArray *assignments)
{
    g_autoptr(GArray) untried = g_array_new(FALSE, FALSE, sizeof(Way));
    LLVMValueRef use = find_use(conclusion, group->phi, untried);
    Site site = {conclusion->walk->root, use};
    if (use)
        g_ptr_array_add(storage->accesses, conclusion_access(conclusion, site, false));
    storage->role = !storage->ran ? ROLE_DISJOINT : use ? ROLE_CARRIED : ROLE_SCRATCH;
    for (guint i = 0; !storage->ran && i < assignments->len; i++)
        add_untried(conclusion, storage, g_array_index(assignments, Way, i), access_copy(storage->accesses->pdata[i]));
    for (guint i = 0; storage->role == ROLE_SCRATCH && i < untried->len; i++) {
        Way way = g_array_index(untried, Way, i);
        site.value = way.from ? LLVMGetBasicBlockTerminator(way.from->llvm) : way.instruction;
        if (is_looked_at(conclusion, way.instruction, group->phi))
            add_untried(conclusion, storage, way, conclusion_access(conclusion, site, false));
    }
    EACH (Access, write, storage->accesses) {
        if (storage->role != ROLE_CARRIED || !write->writes || !write->ran)
            continue;
        conclusion_dependence(conclusion, (Dependence){.kind = DEPENDENCE_FLOW,
                                                       .storage = storage,
                                                       .from = access_copy(write),
                                                       .to = conclusion_access(conclusion, site, false),
                                                       .distance = 1});
    }
}

void registers_conclude(Conclusion *conclusion, const Group *group)
{
    if (group->is_restored) {
        conclusion_storage(conclusion, group)->role = ROLE_SCRATCH;
        return;
    }
    bool looked_at = is_looked_at(conclusion, group->phi, group->phi);
    const Poly *step = induction_step(conclusion->walk, (Site){conclusion->walk->root, group->phi});
    // The compiler's own variables, such as a range-for's iterator, need no answer from a move.
    if (group->name->path->kind == ROOT_UNKNOWN && (!looked_at || step))
        return;
    Storage *storage = conclusion_storage(conclusion, group);
    g_autoptr(GArray) assignments = g_array_new(FALSE, FALSE, sizeof(Way));
    g_autoptr(GPtrArray) web = g_ptr_array_new();
    storage->always_written = !find_assignments(conclusion, group->phi, assignments, web);
    storage->live_out = storage->path->kind == ROOT_GLOBAL || storage->path->kind == ROOT_STATIC ||
                        is_live_out(conclusion, web, assignments);
    storage->ran = false;
    for (guint i = 0; i < assignments->len; i++) {
        Access *access = assignment_access(conclusion, group, g_array_index(assignments, Way, i));
        storage->ran |= access->ran;
        g_ptr_array_add(storage->accesses, access);
    }
    if (group->leader) {
        storage->role = ROLE_FOLLOWER;
    } else if (group->op && (group->op != REDUCE_SET || storage->live_out || looked_at)) {
        storage->role = ROLE_REDUCTION;
        conclusion->reduces |= storage->ran;
    } else if (!looked_at) {
        storage->role = ROLE_SCRATCH;
    } else if (step &&
               (value_is_pointer(group->phi) || storage->size >= 4 || group->phi == conclusion->footprint->counter)) {
        storage->role = ROLE_COUNTER;
        storage->step = spell_step(conclusion, group, step);
    } else {
        conclude_exposed(conclusion, group, storage, assignments);
    }
}
