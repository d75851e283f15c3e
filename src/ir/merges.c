#include "ir/merges.h"

#include "base/each.h"
#include "ir/induction.h"
#include "ir/library.h"

enum { MOST_SOURCES = 200 };

static void add_operand(GArray *sources, Site site, unsigned index)
{
    Site source = site_operand(site, index);
    g_array_append_val(sources, source);
}

static bool add_arguments(GArray *sources, Site parameter)
{
    unsigned index = value_parameter_index(parameter.value);
    for (guint i = 0; i < parameter.context->callers->len; i++) {
        Site call = g_array_index(parameter.context->callers, Site, i);
        if (library_lookup_call(call.value) || index >= LLVMGetNumArgOperands(call.value))
            return false;
        add_operand(sources, call, index);
    }
    return true;
}

static bool add_results(Walk *walk, GArray *sources, Site call)
{
    const LibraryCall *library = library_lookup_call(call.value);
    if (library) {
        if (library->result == RESULT_ARGUMENT)
            add_operand(sources, call, (unsigned)library->result_argument);
        return library->result == RESULT_ARGUMENT;
    }
    const GPtrArray *targets = pointsto_callees(walk->program->pointsto, call.value);
    const GPtrArray *callees = walk_callees(walk, call);
    EACH (Context, callee, callees) {
        EACH (CfgBlock, block, callee->cfg->blocks) {
            LLVMValueRef last = LLVMGetBasicBlockTerminator(block->llvm);
            if (LLVMIsAReturnInst(last) && LLVMGetNumOperands(last))
                add_operand(sources, (Site){callee, last}, 0);
        }
    }
    return targets && targets->len == callees->len;
}

// Whether the value only passes on one of some others, which are then added to `sources`.
static bool find_sources(Walk *walk, GArray *sources, Site site)
{
    if (site_is_outside(walk, site) || site_is_own_phi(walk, site))
        return false;
    if (LLVMIsAArgument(site.value))
        return add_arguments(sources, site);
    if (ir_is_call(site.value))
        return add_results(walk, sources, site);
    LLVMOpcode opcode = value_opcode(site.value);
    if (opcode != LLVMPHI && opcode != LLVMSelect && opcode != LLVMFreeze)
        return false;
    for (unsigned i = opcode == LLVMSelect; i < (unsigned)LLVMGetNumOperands(site.value); i++)
        add_operand(sources, site, i);
    return true;
}

static bool has_site(const GArray *sites, Site site)
{
    for (guint i = 0; i < sites->len; i++)
        if (g_array_index(sites, Site, i).value == site.value && g_array_index(sites, Site, i).context == site.context)
            return true;
    return false;
}

// The values that a merge passes on in the end. With `through_offsets`, those that it starts from.
static GArray *find_origins(Walk *walk, Site merge, bool through_offsets, bool *returns)
{
    GArray *origins = g_array_new(FALSE, FALSE, sizeof(Site));
    g_autoptr(GArray) seen = g_array_new(FALSE, FALSE, sizeof(Site));
    g_autoptr(GArray) todo = g_array_new(FALSE, FALSE, sizeof(Site));
    find_sources(walk, todo, merge);
    for (guint i = 0; i < todo->len; i++) {
        Site site = g_array_index(todo, Site, i);
        if (site.value == merge.value && site.context == merge.context) {
            *returns = true;
            continue;
        }
        if (has_site(seen, site))
            continue;
        g_array_append_val(seen, site);
        guint before = todo->len;
        if (through_offsets && LLVMIsAGetElementPtrInst(site.value) && !site_is_outside(walk, site)) {
            add_operand(todo, site, 0);
        } else if ((!through_offsets && induction_step(walk, site)) || !find_sources(walk, todo, site)) {
            g_array_set_size(todo, before);
            g_array_append_val(origins, site);
        }
    }
    return origins;
}

// Whether one of the origins is an offset from the merge itself, as in a pointer that moves now and then.
static bool drifts(Walk *walk, Site merge, const GArray *origins)
{
    for (guint i = 0; i < origins->len; i++) {
        Site origin = g_array_index(origins, Site, i);
        while (LLVMIsAGetElementPtrInst(origin.value))
            origin.value = LLVMGetOperand(origin.value, 0);
        bool returns = origin.value == merge.value && origin.context == merge.context;
        g_autoptr(GArray) sources = g_array_new(FALSE, FALSE, sizeof(Site));
        g_array_append_val(sources, origin);
        for (guint k = 0; k < sources->len && !returns && sources->len < MOST_SOURCES; k++) {
            Site site = g_array_index(sources, Site, k);
            g_autoptr(GArray) next = g_array_new(FALSE, FALSE, sizeof(Site));
            if (LLVMIsAGetElementPtrInst(site.value))
                add_operand(next, site, 0);
            else
                find_sources(walk, next, site);
            returns = has_site(next, merge);
            for (guint n = 0; n < next->len; n++)
                if (!has_site(sources, g_array_index(next, Site, n)))
                    g_array_append_val(sources, g_array_index(next, Site, n));
        }
        if (returns)
            return true;
    }
    return false;
}

bool merge_find(Walk *walk, Site site, Merge *merge)
{
    g_autoptr(GArray) sources = g_array_new(FALSE, FALSE, sizeof(Site));
    if (!find_sources(walk, sources, site))
        return false;
    bool cyclic = false;
    g_autoptr(GArray) exact = find_origins(walk, site, false, &cyclic);
    merge->drifts = drifts(walk, site, exact);
    merge->origins = merge->drifts ? find_origins(walk, site, true, &cyclic) : g_array_ref(exact);
    const CfgBlock *block = LLVMIsAPHINode(site.value) ? site_block(site) : NULL;
    merge->kept = cyclic || merge->drifts || (block && block->loop && block->loop->header == block) ||
                  (LLVMIsAArgument(site.value) && site.context->callers->len > 1);
    return true;
}
