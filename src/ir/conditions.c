#include "ir/conditions.h"

#include "base/each.h"
#include "ir/exits.h"
#include "ir/numbers.h"

LLVMValueRef conditions_of_edge(const CfgBlock *from, const CfgBlock *to, bool *holds)
{
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(from->llvm);
    if (!LLVMIsABranchInst(branch) || from->successors->len != 2)
        return NULL;
    *holds = LLVMGetSuccessor(branch, 0) == to->llvm;
    LLVMValueRef condition = LLVMGetCondition(branch);
    while (value_opcode(condition) == LLVMXor && LLVMIsAConstantInt(LLVMGetOperand(condition, 1)) &&
           !LLVMIsNull(LLVMGetOperand(condition, 1))) {
        condition = LLVMGetOperand(condition, 0);
        *holds = !*holds;
    }
    return condition;
}

static const Poly *compared(Walk *walk, Site compare, unsigned index)
{
    return number_of(walk, site_operand(compare, index));
}

// A difference that went below zero looks huge to an unsigned comparison.
static bool may_have_wrapped(const Walk *walk, const Poly *poly)
{
    bool subtracts = poly->constant < 0;
    for (guint i = 0; i < poly->count; i++)
        subtracts |= poly->terms[i].factor < 0;
    return subtracts && walk_summary(walk, poly).span != SPAN_LOOP;
}

// A loop that runs while its counter differs from a bound reaches that bound exactly, from one side.
static const Poly *short_of_bound(Walk *walk, Site header, const Poly *difference)
{
    const Poly *rest;
    const Poly *step =
        poly_factor_of(walk->algebra, difference, number_iteration(walk, header)->terms[0].atoms[0], &rest);
    if (!poly_is_constant(step) || !step->constant ||
        walk_summary(walk, rest).depth >= MAX(site_depth(walk, header), 1))
        return NULL;
    return poly_shift(walk->algebra, poly_scale(walk->algebra, difference, step->constant > 0 ? -1 : 1),
                      -ABS(step->constant));
}

static const Fact *add_comparison(Walk *walk, Site compare, bool holds, const CfgBlock *header, const Fact *facts)
{
    Algebra *algebra = walk->algebra;
    LLVMValueRef first = LLVMGetOperand(compare.value, 0);
    if (!value_is_pointer(first) && (!value_is_integer(first) || LLVMGetIntTypeWidth(LLVMTypeOf(first)) < 32))
        return facts;
    const Poly *left = compared(walk, compare, 0), *right = compared(walk, compare, 1);
    const Poly *difference = poly_subtract(algebra, left, right);
    LLVMIntPredicate predicate = LLVMGetICmpPredicate(compare.value);
    if (!difference)
        return facts;
    if (predicate == LLVMIntEQ || predicate == LLVMIntNE) {
        if ((predicate == LLVMIntEQ) == holds)
            return walk_fact(walk, difference, FACT_NATURAL,
                             walk_fact(walk, poly_scale(algebra, difference, -1), FACT_NATURAL, facts));
        Site test = {compare.context, header ? LLVMGetBasicBlockTerminator(header->llvm) : NULL};
        const Poly *room = header ? short_of_bound(walk, test, difference) : NULL;
        return walk_fact(walk, room ? room : difference, room ? FACT_NATURAL : FACT_NONZERO, facts);
    }
    bool greater, strict;
    value_order(compare.value, &greater, &strict);
    greater = greater == holds;
    strict = strict == holds;
    const Poly *larger = greater ? left : right;
    // `i-- > 0` stops before its counter wraps.
    bool stops = header && poly_is_constant(greater ? right : left);
    if (predicate < LLVMIntSGT && !value_is_pointer(first) && !stops && may_have_wrapped(walk, larger))
        return facts;
    if (predicate < LLVMIntSGT && (poly_is_constant(left) ? left : right)->constant < 0 &&
        (poly_is_constant(left) || poly_is_constant(right)))
        return facts;
    return walk_fact(walk, poly_shift(algebra, poly_scale(algebra, difference, greater ? 1 : -1), -strict),
                     FACT_NATURAL, facts);
}

const Fact *conditions_at(Walk *walk, Context *context, CfgBlock *block)
{
    if (!context->parent && block == walk->copy->loop->header)
        return NULL;
    if (!block->dominator)
        return conditions_at(walk, context->parent, site_block((Site){context->parent, context->call}));
    const Fact *facts;
    if (g_hash_table_lookup_extended(context->truths, block, NULL, (void **)&facts))
        return facts;
    CfgBlock *above = block->dominator;
    facts = conditions_at(walk, context, above);
    bool holds;
    LLVMValueRef condition = block->predecessors->len == 1 ? conditions_of_edge(above, block, &holds) : NULL;
    if (condition && LLVMIsAICmpInst(condition)) {
        bool is_test = above->loop && above->loop->header == above && cfg_loop_contains(above->loop, block) &&
                       exits_find_test(above->loop) == above;
        facts = add_comparison(walk, (Site){context, condition}, holds, is_test ? above : NULL, facts);
    }
    g_hash_table_insert(context->truths, block, (void *)facts);
    return facts;
}

static LLVMValueRef find_counter(Walk *walk, LLVMValueRef value)
{
    if (!cfg_loop_defines(walk->copy->loop, value) || LLVMIsALoadInst(value) || ir_is_call(value))
        return NULL;
    if (LLVMIsAPHINode(value))
        return LLVMGetInstructionParent(value) == walk->copy->loop->header->llvm ? value : NULL;
    LLVMValueRef counter = NULL;
    for (unsigned i = 0; !counter && i < (unsigned)LLVMGetNumOperands(value); i++)
        counter = find_counter(walk, LLVMGetOperand(value, i));
    return counter;
}

LLVMValueRef conditions_counter(Walk *walk, const CfgBlock *test)
{
    bool holds;
    Site compare = {walk->root, conditions_of_edge(test, test->successors->pdata[0], &holds)};
    if (!compare.value || !LLVMIsACmpInst(compare.value))
        return NULL;
    const Poly *sides[2];
    for (unsigned i = 0; i < 2; i++) {
        // As in i < 1e6.
        Site side = {walk->root, LLVMGetOperand(compare.value, i)};
        bool converted = LLVMIsASIToFPInst(side.value) || LLVMIsAUIToFPInst(side.value);
        sides[i] = converted ? compared(walk, side, 0) : number_of(walk, side);
    }
    const Poly *difference = poly_subtract(walk->algebra, sides[0], sides[1]);
    if (!difference || !poly_mentions(difference, walk->iteration))
        return NULL;
    EACH_ATOM (id, difference)
        if (id != walk->iteration && walk_find_atom(walk, id)->span != SPAN_LOOP)
            return NULL;
    return find_counter(walk, compare.value);
}

LLVMValueRef conditions_cursor(Walk *walk, const CfgBlock *test)
{
    bool holds;
    Site compare = {walk->root, conditions_of_edge(test, test->successors->pdata[0], &holds)};
    if (!compare.value || !LLVMIsAICmpInst(compare.value) || LLVMGetICmpPredicate(compare.value) > LLVMIntNE)
        return NULL;
    LLVMValueRef cursor = LLVMGetOperand(compare.value, 0);
    bool fixed = walk_summary(walk, compared(walk, compare, 1)).span == SPAN_LOOP;
    return fixed && value_is_pointer(cursor) && find_counter(walk, cursor) == cursor ? cursor : NULL;
}

static bool dominates_all(const CfgBlock *block, const GPtrArray *others, bool only_returns)
{
    EACH (CfgBlock, other, others)
        if ((!only_returns || LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(other->llvm))) &&
            !cfg_dominates(block, other))
            return false;
    return true;
}

bool conditions_always_runs(const Walk *walk, Site site)
{
    const CfgBlock *block = site_block(site);
    for (const CfgLoop *loop = block ? block->loop : NULL; loop; block = loop->header, loop = loop->parent) {
        if (!dominates_all(block, loop->latches, false))
            return false;
        if (!site.context->parent && loop == walk->copy->loop)
            return true;
    }
    return block && site.context->parent && dominates_all(block, site.context->cfg->blocks, true) &&
           conditions_always_runs(walk, site_caller(site));
}

static bool has_fixed_trips(Walk *walk, Context *context, const CfgLoop *loop)
{
    const CfgBlock *test = exits_find_test(loop);
    bool holds;
    Site compare = {context, test ? conditions_of_edge(test, test->successors->pdata[0], &holds) : NULL};
    if (!compare.value || !LLVMIsAICmpInst(compare.value) || !conditions_always_runs(walk, compare))
        return false;
    const Poly *difference = poly_subtract(walk->algebra, compared(walk, compare, 0), compared(walk, compare, 1));
    if (!difference)
        return false;
    EACH_ATOM (id, difference)
        if (walk_find_atom(walk, id)->span != SPAN_LOOP && walk_find_atom(walk, id)->kind != ATOM_COUNT)
            return false;
    return true;
}

bool conditions_uneven(Walk *walk)
{
    EACH (Context, context, walk->contexts) {
        if (context->callers->len > 1)
            return true;
        EACH (CfgLoop, loop, context->cfg->loops) {
            bool inside =
                context->parent || (loop != walk->copy->loop && cfg_loop_contains(walk->copy->loop, loop->header));
            if (inside && !has_fixed_trips(walk, context, loop))
                return true;
        }
    }
    return false;
}
