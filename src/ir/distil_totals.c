// Integers that are only added to need no queue for each term: wrapping sums come out the same in any order.
#include "base/each.h"
#include "ir/distil.h"
#include "runtime/speculate.h"

static bool passes_total_on(LLVMValueRef instruction, const GPtrArray *totals)
{
    guint count = (guint)LLVMGetNumOperands(instruction), among = 0;
    for (guint i = 0; i < count; i++)
        among += list_has(totals, LLVMGetOperand(instruction, i));
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMAdd: return among == 1;
    case LLVMSub: return among == 1 && list_has(totals, LLVMGetOperand(instruction, 0));
    case LLVMPHI: return among == count;
    case LLVMSelect: return among == 2;
    default: return false;
    }
}

void distil_total_terms(const Distiller *d, LLVMValueRef in)
{
    g_autoptr(GPtrArray) totals = g_ptr_array_new();
    g_ptr_array_add(totals, in);
    LLVMValueRef out = NULL;
    EACH (Value, total, totals)
        EACH_USE (use, total) {
            LLVMValueRef user = LLVMGetUser(use);
            if (!out && distil_state_word(user, DISTIL_OUT) == distil_state_word(in, DISTIL_IN))
                out = user;
            else
                list_add_once(totals, user);
        }
    if (!out || value_width(in) < 8)
        return;
    EACH (Value, total, totals)
        if (total != in && !passes_total_on(total, totals))
            return;
    EACH (Value, total, totals)
        if (LLVMIsABinaryOperator(total)) {
            LLVMSetNSW(total, false);
            LLVMSetNUW(total, false);
        }
    LLVMReplaceAllUsesWith(in, LLVMConstNull(LLVMTypeOf(in)));
    LLVMSetOperand(out, 0, LLVMBuildAdd(distil_before(d, out), in, LLVMGetOperand(out, 0), ""));
}

// For `counter += term` on an integer global, the load; else NULL.
static LLVMValueRef counted_load(LLVMValueRef store, LLVMValueRef *term)
{
    LLVMValueRef sum = LLVMIsAStoreInst(store) ? LLVMGetOperand(store, 0) : NULL;
    if (!sum || value_opcode(sum) != LLVMAdd || !LLVMIsAInstruction(sum) || !value_is_integer(sum) ||
        value_width(sum) > 64 || value_width(sum) % 8 || !LLVMIsAConstant(distil_address(store)) ||
        LLVMGetVolatile(store) || LLVMGetNextUse(LLVMGetFirstUse(sum)))
        return NULL;
    for (unsigned side = 0; side < 2; side++) {
        LLVMValueRef load = LLVMGetOperand(sum, side), between = load;
        if (!LLVMIsALoadInst(load) || distil_address(load) != distil_address(store) || LLVMGetVolatile(load) ||
            LLVMGetNextUse(LLVMGetFirstUse(load)))
            continue;
        while (between && !LLVMIsAStoreInst(between) && !ir_is_call(between))
            between = LLVMGetNextInstruction(between);
        *term = LLVMGetOperand(sum, !side);
        return between == store ? load : NULL;
    }
    return NULL;
}

// The stores of all updates of the counter, if nothing else seems to touch it.
static GPtrArray *only_updates(const Distiller *d, LLVMValueRef store, const GPtrArray *instructions)
{
    Spot spot = distil_spot(d, store, distil_address(store));
    g_autoptr(GPtrArray) stores = g_ptr_array_new();
    guint accesses = 0;
    EACH (Value, other, instructions) {
        LLVMValueRef term = NULL;
        if (!distil_address(other))
            continue;
        Spot its = distil_spot(d, other, distil_address(other));
        accesses += spots_likely_meet(&spot, &its);
        if (distil_address(other) == distil_address(store) && its.size == spot.size && counted_load(other, &term))
            g_ptr_array_add(stores, other);
    }
    return accesses == 2 * stores->len ? g_steal_pointer(&stores) : NULL;
}

static void total_counter(const Distiller *d, const GPtrArray *stores, guint number)
{
    LLVMValueRef address = distil_address(stores->pdata[0]);
    Spot spot = distil_spot(d, stores->pdata[0], address);
    distil_at_start(d, LLVMGetEntryBasicBlock(d->iterate));
    distil_call(d, d->nothing, "heddle_spec_counter",
                VALUES(distil_half(d, number), address, distil_word(d, (guint64)spot.size),
                       distil_half(d, distil_store_range(d, &spot))));
    EACH (Value, store, stores) {
        LLVMValueRef term = NULL, load = counted_load(store, &term), sum = LLVMGetOperand(store, 0);
        LLVMValueRef wide = LLVMBuildZExt(distil_before(d, store), term, d->word, "");
        distil_call(d, d->nothing, "heddle_spec_count", VALUES(distil_half(d, number), wide));
        distil_replace(store, NULL);
        distil_replace(sum, NULL);
        distil_replace(load, NULL);
    }
}

// Takes one counter, which changes the code; false if there is none.
static bool total_next_counter(const Distiller *d, guint number)
{
    g_autoptr(GPtrArray) instructions = distil_instructions(d, NULL);
    g_autoptr(Cfg) cfg = cfg_new(d->module, d->iterate);
    EACH (Value, store, instructions) {
        LLVMValueRef term = NULL;
        const CfgBlock *block = cfg_block(cfg, LLVMGetInstructionParent(store));
        // One update an iteration is left to the queue, where its term may be ordered too.
        g_autoptr(GPtrArray) stores =
            (!block || block->loop) && counted_load(store, &term) ? only_updates(d, store, instructions) : NULL;
        if (stores) {
            total_counter(d, stores, number);
            return true;
        }
    }
    return false;
}

void distil_total_counters(const Distiller *d)
{
    for (guint number = 0; number < SPEC_COUNTERS && total_next_counter(d, number);)
        number++;
}
