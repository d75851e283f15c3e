#include "ir/induction.h"

#include "base/each.h"
#include "ir/conditions.h"
#include "ir/numbers.h"

enum { DEEPEST_STEP = 24 };

LLVMValueRef induction_start(Site phi)
{
    const CfgBlock *header = site_block(phi);
    LLVMValueRef start = NULL;
    EACH (CfgBlock, from, header->predecessors) {
        LLVMValueRef value = value_incoming(phi.value, from->llvm);
        if (cfg_loop_contains(header->loop, from))
            continue;
        if (start && start != value)
            return NULL;
        start = value;
    }
    return start;
}

static bool is_fixed_in_loop(Walk *walk, Site phi, const Poly *number)
{
    bool own = !phi.context->parent && site_block(phi)->loop == walk->copy->loop;
    return number && walk_summary(walk, number).span <= (own ? SPAN_LOOP : SPAN_ITERATION);
}

// The value as a number, if the phi's loop does not change it.
static const Poly *fixed_in_loop(Walk *walk, Site phi, LLVMValueRef value)
{
    const Poly *number = number_of(walk, (Site){phi.context, value});
    return is_fixed_in_loop(walk, phi, number) || !cfg_loop_defines(site_block(phi)->loop, value_strip_copies(value))
               ? number
               : NULL;
}

// The block that the loop's test leads to when it goes on; NULL if the loop has another way into the rest of its
// parent.
static CfgBlock *only_way_on(const CfgLoop *loop)
{
    CfgBlock *body = NULL;
    EACH (CfgBlock, block, loop->blocks) {
        EACH (CfgBlock, next, block->successors) {
            bool stays = cfg_loop_contains(loop, next);
            if (block != loop->test && !stays && cfg_loop_contains(loop->parent, next))
                return NULL;
            body = block == loop->test && stays ? next : body;
        }
    }
    return body;
}

// How often the body of the phi's loop runs; NULL unless a counter in its test decides that.
static const Poly *trip_count(Walk *walk, Site phi)
{
    Algebra *algebra = walk->algebra;
    const CfgLoop *loop = site_block(phi)->loop;
    const CfgBlock *body = only_way_on(loop);
    bool holds, greater, strict;
    Site test = {phi.context, body ? conditions_of_edge(loop->test, body, &holds) : NULL};
    if (!test.value || !LLVMIsAICmpInst(test.value))
        return NULL;
    const Poly *room =
        poly_subtract(algebra, number_of(walk, site_operand(test, 1)), number_of(walk, site_operand(test, 0)));
    const Poly *step =
        room ? poly_factor_of(algebra, room, number_iteration(walk, phi)->terms[0].atoms[0], &room) : NULL;
    if (!poly_is_constant(step) || !step->constant || !holds)
        return NULL;
    bool ordered = value_order(test.value, &greater, &strict);
    if (ordered ? greater != (step->constant > 0) : LLVMGetICmpPredicate(test.value) != LLVMIntNE)
        return NULL;
    gint64 stride = ABS(step->constant);
    room = poly_shift(algebra, poly_scale(algebra, room, step->constant > 0 ? -1 : 1), ordered && !strict);
    const Poly *trips = room ? poly_divide_exactly(algebra, room, stride) : NULL;
    if (room && !trips)
        trips = number_quotient(walk, poly_shift(algebra, room, stride - 1), poly_constant(algebra, stride));
    return trips ? number_natural(walk, trips) : NULL;
}

static const Poly *distance(Walk *walk, Site phi, LLVMValueRef value, int depth);

static const Poly *gep_distance(Walk *walk, Site phi, LLVMValueRef gep, int depth)
{
    const Poly *sum = distance(walk, phi, LLVMGetOperand(gep, 0), depth);
    g_autoptr(GArray) steps = value_gep_steps(walk->program->module, gep);
    for (guint i = 0; sum && i < steps->len; i++) {
        GepStep step = g_array_index(steps, GepStep, i);
        sum = step.index ? poly_add_scaled(walk->algebra, sum, step.stride, fixed_in_loop(walk, phi, step.index))
                         : poly_shift(walk->algebra, sum, step.offset);
    }
    return sum;
}

// For a running index that an inner loop advances: how far it has come once that loop has ended.
static const Poly *distance_after_loop(Walk *walk, Site phi, Site inner, int depth)
{
    if (site_block(inner)->loop->parent != site_block(phi)->loop || !induction_start(inner))
        return NULL;
    const Poly *before = distance(walk, phi, induction_start(inner), depth);
    const Poly *step = before ? induction_step(walk, inner) : NULL;
    const Poly *trips = is_fixed_in_loop(walk, phi, step) ? trip_count(walk, inner) : NULL;
    return is_fixed_in_loop(walk, phi, trips) ? poly_add(walk->algebra, before, number_product(walk, step, trips))
                                              : NULL;
}

// `value` minus the phi, if that is the same on every path and in every iteration.
static const Poly *distance(Walk *walk, Site phi, LLVMValueRef value, int depth)
{
    if (value == phi.value)
        return poly_constant(walk->algebra, 0);
    if (depth++ > DEEPEST_STEP || !cfg_loop_defines(site_block(phi)->loop, value))
        return NULL;
    const Poly *sum = NULL;
    switch (value_opcode(value)) {
    case LLVMFreeze: return distance(walk, phi, LLVMGetOperand(value, 0), depth);
    case LLVMGetElementPtr: return gep_distance(walk, phi, value, depth);
    case LLVMTrunc:
    case LLVMSExt:
    case LLVMZExt:
        return LLVMGetIntTypeWidth(LLVMTypeOf(value)) < 32 ? NULL
                                                           : distance(walk, phi, LLVMGetOperand(value, 0), depth);
    case LLVMAdd:
        if ((sum = distance(walk, phi, LLVMGetOperand(value, 1), depth)))
            return poly_add(walk->algebra, sum, fixed_in_loop(walk, phi, LLVMGetOperand(value, 0)));
        G_GNUC_FALLTHROUGH;
    case LLVMSub:
        sum = distance(walk, phi, LLVMGetOperand(value, 0), depth);
        return sum ? poly_add_scaled(walk->algebra, sum, value_opcode(value) == LLVMAdd ? 1 : -1,
                                     fixed_in_loop(walk, phi, LLVMGetOperand(value, 1)))
                   : NULL;
    case LLVMPHI: {
        const CfgBlock *block = site_block((Site){phi.context, value});
        if (block->loop->header == block)
            return distance_after_loop(walk, phi, (Site){phi.context, value}, depth);
        for (unsigned i = 0; i < LLVMCountIncoming(value); i++) {
            const Poly *side = distance(walk, phi, LLVMGetIncomingValue(value, i), depth + 2);
            if (!side || (sum && side != sum))
                return NULL;
            sum = side;
        }
        return sum;
    }
    default: return NULL;
    }
}

const Poly *induction_step(Walk *walk, Site phi)
{
    const CfgBlock *header = LLVMIsAPHINode(phi.value) ? site_block(phi) : NULL;
    if (!header || !header->loop || header->loop->header != header || !induction_start(phi))
        return NULL;
    const Poly *step = NULL;
    EACH (CfgBlock, latch, header->loop->latches) {
        const Poly *moved = distance(walk, phi, value_incoming(phi.value, latch->llvm), 0);
        if (!moved || (step && moved != step))
            return NULL;
        step = moved;
    }
    if (step && value_is_integer(phi.value))
        EACH_ATOM (id, step)
            walk_find_atom(walk, id)->steps = true;
    return step;
}
