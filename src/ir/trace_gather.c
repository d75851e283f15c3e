#include "ir/trace_gather.h"

#include "base/each.h"
#include "ir/values.h"
#include "runtime/trace.h"

enum { DEEPEST_EXPRESSION = 8, LARGEST_SLOPE = 1 << 20 };

struct TraceGather {
    LLVMValueRef state, site, bytes, stride;
};

// A slope is how much a value seems to grow in each iteration. The probes check it, so a wrong one only costs time.
typedef struct {
    const IrModule *module;
    const CfgLoop *loop;
    bool unknown;
} Guess;

static gint64 slope_of(Guess *guess, LLVMValueRef value, guint depth);

static gint64 scaled(Guess *guess, gint64 slope, gint64 factor)
{
    guess->unknown |= slope && (ABS(slope) > LARGEST_SLOPE || factor > LARGEST_SLOPE || factor < -LARGEST_SLOPE);
    return guess->unknown ? 0 : slope * factor;
}

static gint64 slope_of_counter(Guess *guess, LLVMValueRef phi)
{
    const CfgBlock *latch = guess->loop->latches->pdata[0];
    gint64 step = 0;
    if (LLVMGetInstructionParent(phi) == guess->loop->header->llvm) {
        LLVMValueRef next = value_incoming(phi, latch->llvm);
        if (value_is_pointer(phi) ? value_strip_offsets(guess->module, next, &step) == phi
                                  : value_opcode(next) == LLVMAdd && LLVMGetOperand(next, 0) == phi &&
                                        value_constant(LLVMGetOperand(next, 1), &step))
            return scaled(guess, 1, step);
    }
    guess->unknown = true;
    return 0;
}

static gint64 slope_of_address(Guess *guess, LLVMValueRef gep, guint depth)
{
    gint64 slope = slope_of(guess, LLVMGetOperand(gep, 0), depth);
    g_autoptr(GArray) steps = value_gep_steps(guess->module, gep);
    for (guint i = 0; i < steps->len; i++) {
        GepStep step = g_array_index(steps, GepStep, i);
        slope += step.index ? scaled(guess, slope_of(guess, step.index, depth), step.stride) : 0;
    }
    return slope;
}

static gint64 slope_of(Guess *guess, LLVMValueRef value, guint depth)
{
    if (guess->unknown || !cfg_loop_defines(guess->loop, value))
        return 0;
    guess->unknown = depth++ > DEEPEST_EXPRESSION;
    switch (value_opcode(value)) {
    case LLVMPHI: return slope_of_counter(guess, value);
    case LLVMGetElementPtr: return slope_of_address(guess, value, depth);
    case LLVMSExt:
    case LLVMZExt:
    case LLVMFreeze: return slope_of(guess, LLVMGetOperand(value, 0), depth);
    case LLVMAdd:
        return slope_of(guess, LLVMGetOperand(value, 0), depth) + slope_of(guess, LLVMGetOperand(value, 1), depth);
    case LLVMSub:
        return slope_of(guess, LLVMGetOperand(value, 0), depth) - slope_of(guess, LLVMGetOperand(value, 1), depth);
    default:
        for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(value); i++)
            if (slope_of(guess, LLVMGetOperand(value, i), depth))
                guess->unknown = true;
        return 0;
    }
}

static guint32 bytes_of(const IrModule *module, LLVMValueRef load)
{
    return (guint32)LLVMStoreSizeOfType(module->layout, LLVMTypeOf(load));
}

// The load's size if it walks through an array, 0 if it stays in place, and otherwise -1.
static gint64 stride_of(const IrModule *module, const CfgLoop *loop, LLVMValueRef load)
{
    LLVMValueRef address = LLVMGetOperand(load, 0);
    guint32 bytes = bytes_of(module, load);
    Guess guess = {module, loop, LLVMGetPointerAddressSpace(LLVMTypeOf(address)) || !bytes || 8 % bytes};
    gint64 slope = slope_of(&guess, address, 0);
    return !guess.unknown && (!slope || slope == bytes) ? slope : -1;
}

// Whether reads may be put off past it: it changes no shadow, and control leaves it only by edges that can hold probes.
static bool is_harmless(LLVMValueRef instruction, GHashTable *watched)
{
    if (g_hash_table_contains(watched, instruction))
        return LLVMIsALoadInst(instruction);
    if (ir_is_call(instruction))
        return LLVMIsAIntrinsicInst(instruction) && !ir_calls(instruction, "llvm.lifetime.");
    return !LLVMIsAAllocaInst(instruction) && !LLVMIsAIndirectBrInst(instruction) && !LLVMIsACallBrInst(instruction);
}

GPtrArray *trace_gather_choose(const IrModule *module, const CfgLoop *loop, GHashTable *watched)
{
    GPtrArray *loads = g_ptr_array_new();
    bool possible = !loop->children->len;
    for (guint i = 0; possible && i < loop->blocks->len; i++) {
        EACH_INSTRUCTION (instruction, ((const CfgBlock *)loop->blocks->pdata[i])->llvm) {
            possible = possible && is_harmless(instruction, watched);
            if (possible && g_hash_table_contains(watched, instruction) && stride_of(module, loop, instruction) >= 0)
                g_ptr_array_add(loads, instruction);
        }
    }
    if (!possible)
        g_ptr_array_set_size(loads, 0);
    return loads;
}

TraceGather *trace_gather_new(const Instrumenter *in, const CfgLoop *loop, LLVMValueRef load, guint number)
{
    LLVMTypeRef type = LLVMArrayType2(in->i64, sizeof(Gathered) / sizeof(guint64));
    instrument_at_start(in, LLVMGetEntryBasicBlock(loop->cfg->function));
    TraceGather *gather = g_new(TraceGather, 1);
    *gather = (TraceGather){LLVMBuildAlloca(in->builder, type, ""), instrument_u32(in, number * 4 + TRACE_READ),
                            instrument_u32(in, bytes_of(in->module, load)),
                            instrument_u32(in, (guint32)stride_of(in->module, loop, load))};
    LLVMPositionBuilderBefore(in->builder, load);
    PROBE(in, "heddle_trace_gather", gather->state, gather->site, gather->bytes, gather->stride,
          LLVMGetOperand(load, 0));
    return gather;
}

void trace_gather_start(const Instrumenter *in, const TraceGather *gather)
{
    PROBE(in, "heddle_trace_start_gathering", gather->state);
}

void trace_gather_flush(const Instrumenter *in, const TraceGather *gather)
{
    PROBE(in, "heddle_trace_flush", gather->state, gather->site, gather->bytes, gather->stride);
}
