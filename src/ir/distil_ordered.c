// Finds the work that can wait for the commit and be done there in order: sums, appends, output, and tests that only
// ever lead to a trap. The rest of the iteration must not depend on it.
#include "base/each.h"
#include "base/process.h"
#include "ir/distil.h"

enum { MOST_ORDERED = 256 };

typedef struct {
    const Distiller *d;
    GHashTable *before; // ordered already
    GHashTable *added;
    GPtrArray *pending;
    GPtrArray *instructions; // all of the module's
} Growth;

static bool is_ordered(const Growth *growth, LLVMValueRef value)
{
    return g_hash_table_contains(growth->before, value) || g_hash_table_contains(growth->added, value);
}

static void add(Growth *growth, LLVMValueRef instruction)
{
    if (!g_hash_table_contains(growth->before, instruction) && g_hash_table_add(growth->added, instruction))
        g_ptr_array_add(growth->pending, instruction);
}

static bool is_check(LLVMValueRef branch)
{
    return !distil_block_trap(LLVMGetSuccessor(branch, 0)) != !distil_block_trap(LLVMGetSuccessor(branch, 1));
}

// The iteration's own storage is gone by the commit.
static bool is_lasting_access(const Distiller *d, LLVMValueRef access)
{
    RootOf kind = distil_spot(d, access, distil_address(access)).kind;
    return kind != ROOT_OF_VARIABLE && kind != ROOT_OF_FRAME && kind != ROOT_OF_HEAP && distil_is_plain(access);
}

// What it prints from memory is copied during the iteration, so pointers and sizes must be known by then.
static bool has_known_bytes(const Growth *growth, LLVMValueRef call)
{
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        LibraryArgument argument = distil_argument(call, i);
        LibraryExtent extent = argument.extent;
        if (argument.access &&
            (is_ordered(growth, LLVMGetOperand(call, i)) ||
             ((extent.kind == EXTENT_ARGUMENT || extent.kind == EXTENT_PRODUCT) &&
              is_ordered(growth, LLVMGetOperand(call, (unsigned)extent.count))) ||
             (extent.kind == EXTENT_PRODUCT && is_ordered(growth, LLVMGetOperand(call, (unsigned)extent.factor)))))
            return false;
    }
    return true;
}

static bool can_wait(const Distiller *d, LLVMValueRef instruction)
{
    if (distil_address(instruction))
        return is_lasting_access(d, instruction);
    if (LLVMIsABranchInst(instruction))
        return is_check(instruction);
    CallKind kind = distil_call_kind(instruction);
    if (ir_is_call(instruction))
        return kind == CALL_PURE || kind == CALL_OUTPUT || ir_calls(instruction, "heddle.");
    return !LLVMIsATerminatorInst(instruction) && !LLVMIsAAllocaInst(instruction);
}

// Outside the iteration's own function, a recursive call could overwrite a value that waits.
static bool is_used_at_once(LLVMValueRef instruction, LLVMValueRef user)
{
    for (LLVMValueRef next = instruction; next && distil_call_kind(next) != CALL_TWIN;
         next = LLVMGetNextInstruction(next))
        if (next == user)
            return !LLVMIsAPHINode(user);
    return false;
}

// All accesses to one piece of storage wait, or none. So do the two ends of a word of state.
static void add_partners(Growth *growth, LLVMValueRef instruction)
{
    int word = MAX(distil_state_word(instruction, DISTIL_IN), distil_state_word(instruction, DISTIL_OUT));
    LLVMValueRef address = distil_address(instruction);
    if (word < 0 && !address)
        return;
    Spot spot = address ? distil_spot(growth->d, instruction, address) : (Spot){0};
    EACH (Value, other, growth->instructions) {
        if (word >= 0 && (distil_state_word(other, DISTIL_IN) == word || distil_state_word(other, DISTIL_OUT) == word))
            add(growth, other);
        if (!address || is_ordered(growth, other))
            continue;
        bool copies = ir_calls(other, "llvm.mem"), writes = copies || LLVMIsAStoreInst(other);
        if ((!copies && !distil_address(other)) || (!writes && !LLVMIsAStoreInst(instruction)))
            continue;
        Spot its = distil_spot(growth->d, other, copies ? LLVMGetOperand(other, 0) : distil_address(other));
        if (spots_likely_meet(&spot, &its))
            add(growth, other);
    }
}

// In an inner loop only accumulating is cheap enough. Anything more is the work that threads are meant to share.
static bool is_light(const Growth *growth, LLVMValueRef instruction)
{
    if (ir_calls(instruction, "llvm.fmuladd."))
        return !is_ordered(growth, LLVMGetOperand(instruction, 0)) &&
               !is_ordered(growth, LLVMGetOperand(instruction, 1));
    if (ir_is_call(instruction))
        return distil_call_kind(instruction) == CALL_OUTPUT || LLVMGetIntrinsicID(ir_callee(instruction));
    LLVMOpcode code = LLVMGetInstructionOpcode(instruction);
    return code != LLVMMul && code != LLVMFMul && code != LLVMFDiv && code != LLVMUDiv && code != LLVMSDiv &&
           code != LLVMURem && code != LLVMSRem && code != LLVMLShr;
}

static bool is_affordable(const Growth *growth)
{
    g_autoptr(Cfg) cfg = cfg_new(growth->d->module, growth->d->iterate);
    EACH (Value, instruction, growth->instructions) {
        if (!is_ordered(growth, instruction))
            continue;
        const CfgBlock *block = cfg_block(cfg, LLVMGetInstructionParent(instruction));
        if ((block && block->loop && !is_light(growth, instruction)) ||
            (distil_call_kind(instruction) == CALL_OUTPUT && !has_known_bytes(growth, instruction)))
            return false;
    }
    return true;
}

guint distil_order(const Distiller *d, GHashTable *ordered, LLVMValueRef seed)
{
    g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) pending = g_ptr_array_new(), instructions = distil_instructions(d, NULL);
    Growth growth = {d, ordered, added, pending, instructions};
    add(&growth, seed);
    EACH (Value, instruction, pending) {
        if (pending->len > MOST_ORDERED || !can_wait(d, instruction))
            return 0;
        EACH_USE (use, instruction) {
            if (ir_function_of(instruction) != d->iterate && !is_used_at_once(instruction, LLVMGetUser(use)))
                return 0;
            add(&growth, LLVMGetUser(use));
        }
        add_partners(&growth, instruction);
    }
    if (!is_affordable(&growth))
        return 0;
    EACH (Value, instruction, pending)
        g_hash_table_add(ordered, instruction);
    return pending->len;
}
