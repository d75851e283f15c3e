// Finds the paths that the distilled loop leaves out, and names the sites at which it traps.
#include "base/each.h"
#include "base/strings.h"
#include "ir/debug.h"
#include "ir/distil.h"
#include "runtime/speculate.h"

#include <llvm-c/DebugInfo.h>

// __builtin_expect gives 2000 to 1.
#define UNLIKELY_ODDS 1000

typedef struct {
    Distiller *d;
    GHashTable *stops;  // block -> its first instruction that is impossible or cold
    GHashTable *chosen; // instruction -> the site that makes it cold (char *)
    GHashTable *alive;  // blocks from which their function can return
} Paths;

static char *place_name(const Distiller *d, LLVMMetadataRef place)
{
    LLVMMetadataRef subprogram = debug_scope_subprogram(d->module, LLVMDILocationGetScope(place));
    Frame function = debug_subprogram(d->module, subprogram);
    Location where = debug_place_location(d->module, place);
    return subprogram == d->subprogram ? distillation_site(NULL, d->mark->where.line, where)
                                       : distillation_site(function.function, function.where.line, where);
}

static char *site_name(const Distiller *d, LLVMValueRef instruction)
{
    LLVMMetadataRef place = LLVMInstructionGetDebugLoc(instruction);
    return place ? place_name(d, place) : g_strdup("+0:0");
}

// Takes `members`.
static LLVMValueRef add_site(Distiller *d, json_t *members)
{
    json_auto_t *owned = members;
    char *text = json_dumps(owned, JSON_COMPACT | JSON_EMBED);
    guint index = d->sites->len;
    if (!g_ptr_array_find_with_equal_func(d->sites, text, g_str_equal, &index))
        strings_add(d->sites, text);
    free(text);
    return distil_half(d, index);
}

static json_t *site_members(const Distiller *d, LLVMValueRef instruction, const char *why)
{
    g_autofree char *name = site_name(d, instruction), *valid = g_utf8_make_valid(why, -1);
    return json_pack("{ss ss}", "site", name, "why", valid);
}

LLVMValueRef distil_site(Distiller *d, LLVMValueRef instruction, const char *why)
{
    return add_site(d, site_members(d, instruction, why));
}

void distil_add_fixed_sites(Distiller *d)
{
    static const char *const fixed[SPEC_FIRST_SITE][2] = {
        [SPEC_SITE_END] = {"end", "ends the loop"},
        [SPEC_SITE_FAULT] = {"fault", "faults"},
        [SPEC_SITE_OVERRUN] = {"overrun", "was stopped before its end"},
        [SPEC_SITE_FULL] = {"full", "needs more memory than a chunk has"},
        [SPEC_SITE_STATE] = {"state", "carries a value that was not predicted"},
        [SPEC_SITE_OVERLAP] = {"overlap", "reaches the same storage in two ways"},
    };
    for (int i = 0; i < SPEC_FIRST_SITE; i++)
        add_site(d, json_pack("{ss ss}", "site", fixed[i][0], "why", fixed[i][1]));
}

void distil_trap(Distiller *d, LLVMValueRef site)
{
    distil_call(d, d->nothing, DISTIL_TRAP, VALUES(site));
}

LLVMValueRef distil_block_trap(LLVMBasicBlockRef block)
{
    LLVMValueRef first = LLVMGetFirstInstruction(block);
    return ir_calls(first, DISTIL_TRAP) ? LLVMIsAConstantInt(LLVMGetOperand(first, 0)) : NULL;
}

// The first of `sites` that names the instruction, or a call that it was inlined at.
static char *find_named(const Distiller *d, LLVMValueRef instruction, const GPtrArray *sites)
{
    for (LLVMMetadataRef place = sites->len ? LLVMInstructionGetDebugLoc(instruction) : NULL; place;
         place = LLVMDILocationGetInlinedAt(place)) {
        g_autofree char *name = place_name(d, place);
        if (strings_contain(sites, name))
            return g_steal_pointer(&name);
    }
    return NULL;
}

static bool is_unlikely(const Distiller *d, LLVMBasicBlockRef block)
{
    LLVMUseRef use = LLVMGetFirstUse(LLVMBasicBlockAsValue(block));
    LLVMValueRef branch = use && !LLVMGetNextUse(use) ? LLVMIsABranchInst(LLVMGetUser(use)) : NULL;
    LLVMValueRef weights =
        branch ? LLVMGetMetadata(branch, LLVMGetMDKindIDInContext(d->module->context, "prof", strlen("prof"))) : NULL;
    if (!weights || !LLVMIsConditional(branch))
        return false;
    unsigned first = LLVMGetMDNodeNumOperands(weights) - 2, side = LLVMGetSuccessor(branch, 1) == block;
    gint64 here = 0, there = 0;
    return value_constant(LLVMGetOperand(weights, first + side), &here) &&
           value_constant(LLVMGetOperand(weights, first + !side), &there) && there >= UNLIKELY_ODDS * here;
}

static bool looks_cold(const Distiller *d, LLVMValueRef instruction)
{
    LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
    if (instruction == LLVMGetBasicBlockTerminator(block))
        return is_unlikely(d, block);
    LLVMValueRef callee = ir_callee(instruction);
    const LibraryCall *entry = library_lookup(callee);
    if (entry)
        return entry->state.output && g_strcmp0(library_state_name(entry, instruction), "stderr") == 0;
    // A vector that outlives the iterations seldom grows. Without that path, appending to it can be queued.
    if (ir_calls(instruction, "_ZNSt6vector") && strstr(ir_name(callee), "_M_realloc_")) {
        RootOf owner = distil_spot(d, instruction, LLVMGetOperand(instruction, 0)).kind;
        return owner == ROOT_OF_LIVE || owner == ROOT_OF_GLOBAL;
    }
    return callee && ir_function_attribute(callee, "cold");
}

static bool is_choice(LLVMValueRef instruction)
{
    return LLVMIsAStoreInst(instruction) || ir_is_call(instruction);
}

static void find_stop(Paths *paths, LLVMBasicBlockRef block, bool named, bool guess)
{
    const Distiller *d = paths->d;
    EACH_INSTRUCTION (instruction, block) {
        bool impossible = ir_calls(instruction, DISTIL_TRAP) || distil_call_kind(instruction) == CALL_IMPOSSIBLE;
        char *site = named && !impossible && is_choice(instruction)
                         ? find_named(d, instruction, d->mark->distillation->cold)
                         : NULL;
        if (!site && !impossible && guess && looks_cold(d, instruction)) {
            g_autofree char *hot = find_named(d, instruction, d->mark->distillation->hot);
            site = hot ? NULL : site_name(d, instruction);
        }
        if (site)
            g_hash_table_insert(paths->chosen, instruction, site);
        if ((site || impossible) && !g_hash_table_contains(paths->stops, block))
            g_hash_table_insert(paths->stops, block, instruction);
    }
}

static LLVMBasicBlockRef callee_entry(LLVMValueRef instruction)
{
    LLVMValueRef callee = ir_callee(instruction);
    return callee && !LLVMIsDeclaration(callee) ? LLVMGetEntryBasicBlock(callee) : NULL;
}

static bool can_return(const Paths *paths, LLVMBasicBlockRef block)
{
    LLVMValueRef jump = LLVMGetBasicBlockTerminator(block);
    bool leads_on = LLVMIsAReturnInst(jump) != NULL;
    for (unsigned i = 0; i < LLVMGetNumSuccessors(jump); i++)
        leads_on |= g_hash_table_contains(paths->alive, LLVMGetSuccessor(jump, i));
    if (!leads_on || g_hash_table_contains(paths->stops, block))
        return false;
    EACH_INSTRUCTION (instruction, block)
        if (callee_entry(instruction) && !g_hash_table_contains(paths->alive, callee_entry(instruction)))
            return false;
    return true;
}

// Whether an iteration can still run to its end.
static bool survey(Paths *paths, bool named, bool guess)
{
    g_hash_table_remove_all(paths->stops);
    g_hash_table_remove_all(paths->chosen);
    g_hash_table_remove_all(paths->alive);
    EACH_FUNCTION (function, paths->d->module)
        EACH_BLOCK (block, function)
            find_stop(paths, block, named, guess);
    for (bool grew = true; grew;) {
        grew = false;
        EACH_FUNCTION (function, paths->d->module)
            for (LLVMBasicBlockRef b = LLVMGetLastBasicBlock(function); b; b = LLVMGetPreviousBasicBlock(b))
                if (!g_hash_table_contains(paths->alive, b) && can_return(paths, b))
                    grew |= g_hash_table_add(paths->alive, b);
    }
    return g_hash_table_contains(paths->alive, LLVMGetEntryBasicBlock(paths->d->iterate));
}

// The impossible and cold instructions that dead blocks lead to from `start`, nearest first.
static GPtrArray *find_causes(const Paths *paths, LLVMBasicBlockRef start)
{
    GPtrArray *causes = g_ptr_array_new();
    g_autoptr(GPtrArray) blocks = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_ptr_array_add(blocks, start);
    EACH (struct LLVMOpaqueBasicBlock, block, blocks) {
        if (g_hash_table_contains(paths->alive, block) || !g_hash_table_add(seen, block))
            continue;
        EACH_INSTRUCTION (instruction, block) {
            if (instruction == g_hash_table_lookup(paths->stops, block) ||
                g_hash_table_contains(paths->chosen, instruction))
                g_ptr_array_add(causes, instruction);
            if (callee_entry(instruction))
                g_ptr_array_add(blocks, callee_entry(instruction));
        }
        LLVMValueRef jump = LLVMGetBasicBlockTerminator(block);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(jump); i++)
            g_ptr_array_add(blocks, LLVMGetSuccessor(jump, i));
    }
    return causes;
}

// A site lists all the choices that made its path cold, so that one round of counts can take them all back.
static LLVMValueRef site_of_path(const Paths *paths, LLVMBasicBlockRef block)
{
    g_autoptr(GPtrArray) causes = find_causes(paths, block);
    if (causes->len == 0)
        return distil_site(paths->d, LLVMGetBasicBlockTerminator(block), "never ends");
    LLVMValueRef first = causes->pdata[0];
    if (ir_calls(first, DISTIL_TRAP))
        return LLVMGetOperand(first, 0);
    g_autofree char *why =
        g_hash_table_contains(paths->chosen, first) ? g_strdup("is cold") : distil_impossible_text(first);
    json_t *members = site_members(paths->d, first, why), *cold = json_array();
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (Value, cause, causes) {
        char *name = g_hash_table_lookup(paths->chosen, cause);
        if (name && g_hash_table_add(listed, name))
            json_array_append_new(cold, json_string(name));
    }
    json_object_set_new(members, "cold", cold);
    return add_site(paths->d, members);
}

// The innermost place that is not in a system header.
static unsigned user_line(const Distiller *d, LLVMValueRef instruction)
{
    g_autoptr(GArray) stack = debug_stack(d->module, instruction);
    for (guint i = stack->len; i-- > 0;) {
        Location where = g_array_index(stack, Frame, i).where;
        if (i == 0 || (where.file && !g_str_has_prefix(where.file, "/usr/")))
            return where.line;
    }
    return d->mark->where.line;
}

// Blames an instruction that no iteration gets around, if there is one.
static char *explain(Paths *paths)
{
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(paths->d->iterate);
    g_autoptr(GPtrArray) causes = find_causes(paths, entry);
    LLVMValueRef culprit = NULL;
    EACH (Value, cause, causes) {
        const LibraryCall *known = library_lookup_call(cause);
        bool ends_anyway = LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(cause)));
        if (!culprit && !ends_anyway && (!known || known->leaves == LEAVES_RETURNING))
            culprit = cause;
    }
    if (!culprit)
        return g_strdup("no iteration can reach its end without leaving the loop or calling unknown code");
    g_autofree char *text = distil_impossible_text(culprit);
    return g_strdup_printf("no iteration can be speculated to its end: line %u %s", user_line(paths->d, culprit), text);
}

static void cut_dead_blocks(const Paths *paths)
{
    g_autoptr(GPtrArray) cuts = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    EACH_FUNCTION (function, paths->d->module)
        EACH_BLOCK (block, function) {
            LLVMValueRef jump = LLVMGetBasicBlockTerminator(block);
            for (unsigned i = 0; g_hash_table_contains(paths->alive, block) && i < LLVMGetNumSuccessors(jump); i++) {
                LLVMBasicBlockRef next = LLVMGetSuccessor(jump, i);
                if (g_hash_table_contains(paths->alive, next) || !g_hash_table_add(seen, next) ||
                    ir_calls(LLVMGetFirstInstruction(next), DISTIL_TRAP))
                    continue;
                g_ptr_array_add(cuts, next);
                g_ptr_array_add(cuts, site_of_path(paths, next));
            }
        }
    for (guint i = 0; i < cuts->len; i += 2) {
        distil_at_start(paths->d, cuts->pdata[i]);
        distil_trap(paths->d, cuts->pdata[i + 1]);
    }
}

void distil_cut_cold_paths(Distiller *d, bool guess)
{
    g_autoptr(GHashTable) stops = g_hash_table_new(NULL, NULL), alive = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) chosen = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Paths paths = {d, stops, chosen, alive};
    // What every iteration does is not cold, whatever it looks like.
    if ((guess && (survey(&paths, true, true) || survey(&paths, true, false))) || survey(&paths, false, false))
        cut_dead_blocks(&paths);
    else
        d->refusal = explain(&paths);
}
