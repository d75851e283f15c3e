#include "ir/untried.h"

#include "base/each.h"
#include "ir/conditions.h"
#include "ir/exits.h"
#include "ir/numbers.h"

typedef struct {
    const Speller *speller;
    GPtrArray *conditions;
    GHashTable *decided; // a block to whether it is cut off
} Cut;

bool untried_ran(const LoopTrace *trace, Site site)
{
    for (; trace && site.context; site = site_caller(site))
        if (!trace_ran_block(trace, LLVMGetInstructionParent(site.value)))
            return false;
    return true;
}

// The switch goes to one of the cases that the trace saw, or at least not to this one.
static char *avoid_case(const Speller *speller, Site choice, const CfgBlock *to)
{
    Walk *walk = speller->footprint->walk;
    g_autofree char *value = spell_poly(speller, number_of(walk, site_operand(choice, 0)));
    bool is_default = LLVMGetSwitchDefaultDest(choice.value) == to->llvm;
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 1; value && i < LLVMGetNumSuccessors(choice.value); i++) {
        gint64 label;
        if ((LLVMGetSuccessor(choice.value, i) == to->llvm) == is_default)
            continue;
        if (!value_constant(LLVMGetOperand(choice.value, 2 * i), &label) || label < 0)
            return NULL;
        g_string_append(text, !text->len ? "" : is_default ? " || " : " && ");
        g_string_append_printf(text, "%s %s %" G_GINT64_FORMAT, value, is_default ? "==" : "!=", label);
    }
    return text->len ? g_string_free(g_steal_pointer(&text), FALSE) : NULL;
}

static char *avoid_edge(const Speller *speller, Context *context, const CfgBlock *from, const CfgBlock *to)
{
    LLVMValueRef last = LLVMGetBasicBlockTerminator(from->llvm);
    if (LLVMIsASwitchInst(last))
        return avoid_case(speller, (Site){context, last}, to);
    bool holds;
    LLVMValueRef condition = conditions_of_edge(from, to, &holds);
    return condition ? spell_condition(speller, (Site){context, condition}, !holds) : NULL;
}

static bool cut_block(Cut *cut, Context *context, CfgBlock *block);

// The cut goes as early as it can: there the trace has shown the condition to hold.
static bool cut_edge(Cut *cut, Context *context, CfgBlock *from, CfgBlock *to)
{
    const LoopTrace *trace = cut->speller->trace;
    if (trace_took_edge(trace, from->llvm, to->llvm))
        return false;
    if (exits_is_unwind(to) || cut_block(cut, context, from))
        return true;
    char *condition = avoid_edge(cut->speller, context, from, to);
    if (condition)
        g_ptr_array_add(cut->conditions, condition);
    return condition != NULL;
}

static bool cut_block(Cut *cut, Context *context, CfgBlock *block)
{
    Site call = {context->parent, context->call};
    if (context->parent && !untried_ran(cut->speller->trace, call) && cut_block(cut, call.context, site_block(call)))
        return true;
    void *decided;
    if (trace_ran_block(cut->speller->trace, block->llvm) || !block->dominator || context->cfg->irreducible ||
        block == cut->speller->footprint->walk->copy->loop->header)
        return false;
    if (g_hash_table_lookup_extended(cut->decided, block, NULL, &decided))
        return decided != NULL;
    bool all = true;
    EACH (CfgBlock, from, block->predecessors)
        all = all && (cfg_dominates(block, from) || cut_edge(cut, context, from, block));
    g_hash_table_insert(cut->decided, block, GINT_TO_POINTER(all));
    return all;
}

GPtrArray *untried_conditions(const Speller *speller, Context *context, CfgBlock *from, CfgBlock *to)
{
    g_autoptr(GPtrArray) conditions = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) decided = g_hash_table_new(NULL, NULL);
    Cut cut = {speller, conditions, decided};
    bool cut_off =
        from ? cut_block(&cut, context, from) || cut_edge(&cut, context, from, to) : cut_block(&cut, context, to);
    return cut_off ? g_steal_pointer(&conditions) : NULL;
}
