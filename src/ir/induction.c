#include "ir/induction.h"

#include "base/each.h"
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

// The value as a number, if the phi's loop does not change it.
static const Poly *fixed_in_loop(Walk *walk, Site phi, LLVMValueRef value)
{
    const CfgLoop *loop = site_block(phi)->loop;
    const Poly *number = number_of(walk, (Site){phi.context, value});
    bool own = !phi.context->parent && loop == walk->copy->loop;
    Span span = walk_summary(walk, number).span;
    return span <= (own ? SPAN_LOOP : SPAN_ITERATION) || !cfg_loop_defines(loop, value_strip_copies(value)) ? number
                                                                                                            : NULL;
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
        for (unsigned i = 0; block->loop->header != block && i < LLVMCountIncoming(value); i++) {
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
