// A watched read goes straight to memory, and only widens a range. Most need not do even that each time.
#include "base/each.h"
#include "ir/distil.h"

enum { DEEPEST_SUM = 8 };

// How a value narrower than an address gets widened, and so must not wrap.
typedef enum { WIDE, SIGNED, UNSIGNED } Widening;

static LLVMBasicBlockRef preheader(const CfgLoop *loop)
{
    LLVMBasicBlockRef found = NULL;
    EACH (const CfgBlock, block, loop->header->predecessors) {
        if (cfg_loop_contains(loop, block))
            continue;
        if (found)
            return NULL;
        found = block->llvm;
    }
    return found;
}

static bool never_wraps(LLVMValueRef operation, Widening widening)
{
    return widening == WIDE || (widening == SIGNED ? LLVMGetNSW(operation) : LLVMGetNUW(operation));
}

static bool steps_evenly(const CfgLoop *loop, LLVMValueRef phi, Widening widening)
{
    if (LLVMGetInstructionParent(phi) != loop->header->llvm || loop->latches->len != 1)
        return false;
    LLVMValueRef next = value_incoming(phi, ((CfgBlock *)loop->latches->pdata[0])->llvm);
    bool adds = value_opcode(next) == LLVMAdd ? never_wraps(next, widening) : value_opcode(next) == LLVMGetElementPtr;
    return adds && LLVMGetNumOperands(next) == 2 && LLVMGetOperand(next, 0) == phi &&
           !cfg_loop_defines(loop, LLVMGetOperand(next, 1));
}

// Whether it changes by the same amount in each turn of the loop, so that its first and last values bound it.
static bool is_linear(const CfgLoop *loop, LLVMValueRef value, Widening widening, int depth)
{
    if (!cfg_loop_defines(loop, value))
        return true;
    if (depth == DEEPEST_SUM)
        return false;
    LLVMOpcode code = LLVMGetInstructionOpcode(value);
    switch (code) {
    case LLVMPHI: return steps_evenly(loop, value, widening);
    case LLVMSExt: return widening == WIDE && is_linear(loop, LLVMGetOperand(value, 0), SIGNED, depth + 1);
    case LLVMZExt:
        return widening == WIDE &&
               is_linear(loop, LLVMGetOperand(value, 0), LLVMGetNNeg(value) ? SIGNED : UNSIGNED, depth + 1);
    case LLVMMul:
    case LLVMShl:
        if (cfg_loop_defines(loop, LLVMGetOperand(value, 1)) &&
            (code == LLVMShl || cfg_loop_defines(loop, LLVMGetOperand(value, 0))))
            return false;
        G_GNUC_FALLTHROUGH;
    case LLVMAdd:
    case LLVMSub:
        if (!never_wraps(value, widening))
            return false;
        break;
    case LLVMGetElementPtr: break;
    default: return false;
    }
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(value); i++) {
        LLVMValueRef operand = LLVMGetOperand(value, i);
        bool narrow_index = code == LLVMGetElementPtr && i > 0 && value_width(operand) < 64;
        if (!is_linear(loop, operand, narrow_index ? SIGNED : widening, depth + 1))
            return false;
    }
    return true;
}

static LLVMValueRef first_value(const Distiller *d, const CfgLoop *loop, LLVMValueRef value)
{
    if (!cfg_loop_defines(loop, value))
        return value;
    if (LLVMIsAPHINode(value))
        return value_incoming(value, preheader(loop));
    LLVMValueRef copy = LLVMInstructionClone(value);
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(value); i++)
        LLVMSetOperand(copy, i, first_value(d, loop, LLVMGetOperand(value, i)));
    LLVMInsertIntoBuilder(d->builder, copy);
    return copy;
}

// The blocks that the loop leaves to, traps aside. NULL unless `block` has just run whenever one of them is reached.
static GPtrArray *exits_after(const CfgLoop *loop, const CfgBlock *block)
{
    g_autoptr(GPtrArray) exits = g_ptr_array_new();
    EACH (const CfgBlock, from, loop->blocks)
        EACH (CfgBlock, to, from->successors) {
            if (cfg_loop_contains(loop, to) || LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(to->llvm)))
                continue;
            if (!cfg_dominates(block, from) || !cfg_dominates(block, to))
                return NULL;
            g_ptr_array_add(exits, to);
        }
    return g_steal_pointer(&exits);
}

void distil_watch(const Distiller *d, const Cfg *cfg, LLVMValueRef load, LLVMValueRef chunk, guint range)
{
    LLVMValueRef address = distil_address(load);
    Spot spot = distil_spot(d, load, address);
    LLVMValueRef size = distil_word(d, (guint64)spot.size), number = distil_half(d, range);
    LLVMTypeRef whole = spot.kind == ROOT_OF_GLOBAL ? LLVMGlobalGetValueType(spot.base) : NULL;
    // An array that is defined elsewhere may be declared without its size.
    if (whole && !spot.fixed && LLVMGetTypeKind(whole) == LLVMArrayTypeKind && LLVMGetArrayLength2(whole) > 1) {
        address = spot.base;
        size = distil_word(d, distil_size(d, whole));
    }
    const CfgBlock *block = cfg_block(cfg, LLVMGetInstructionParent(load));
    const CfgLoop *loop = block ? block->loop : NULL;
    distil_before(d, load);
    if (loop && preheader(loop) && cfg_loop_defines(loop, address) && is_linear(loop, address, WIDE, 0)) {
        g_autoptr(GPtrArray) exits = exits_after(loop, block);
        for (guint i = 0; exits && i < exits->len; i++) {
            distil_at_start(d, ((CfgBlock *)exits->pdata[i])->llvm);
            distil_call(d, d->nothing, "heddle_spec_watch", VALUES(chunk, address, size, number));
        }
        if (exits) {
            distil_before(d, LLVMGetBasicBlockTerminator(preheader(loop)));
            address = first_value(d, loop, address);
            loop = loop->parent;
        }
    }
    for (; loop && preheader(loop) && !cfg_loop_defines(loop, address); loop = loop->parent)
        distil_before(d, LLVMGetBasicBlockTerminator(preheader(loop)));
    distil_call(d, d->nothing, "heddle_spec_watch", VALUES(chunk, address, size, number));
}
