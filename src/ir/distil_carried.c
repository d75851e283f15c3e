// A value that passes between iterations is predicted ahead of the work, as a counter or a random generator is, or is
// left for after it, as a sum is. Failing both, it is predicted not to change. A wrong prediction only costs time.
#include "base/each.h"
#include "ir/debug.h"
#include "ir/distil.h"
#include "runtime/speculate.h"

enum { LARGEST_PREDICTION = 200, DEEPEST_ADDRESS = 6 };

// A word of state, or a cell: a scalar at an address that the loop does not change.
typedef struct {
    LLVMValueRef in, out; // calls, or a load and a store; `out` is NULL if there is no single one
    guint word;
    bool predicted;
} Carried;

typedef struct {
    Distiller *d;
    Cfg *cfg;
    GPtrArray *own;     // the iteration's instructions, each after those that dominate it
    GPtrArray *carried; // Carried
    GHashTable *ordered;
    GHashTable *copies; // in the function being written
} Split;

static bool is_unwritten(const Distiller *d, LLVMValueRef load)
{
    Spot spot = distil_spot(d, load, distil_address(load));
    return distil_is_plain(load) && spot.kind != ROOT_OF_VARIABLE && !distil_likely_written(d, &spot);
}

static bool is_invariant(const Distiller *d, LLVMValueRef value, int depth)
{
    if (!LLVMIsAInstruction(value))
        return LLVMIsAConstant(value) || value == LLVMGetParam(d->iterate, 0);
    bool simple = LLVMIsAGetElementPtrInst(value) || LLVMIsACastInst(value) || LLVMIsABinaryOperator(value);
    if (depth == DEEPEST_ADDRESS || !(simple || (LLVMIsALoadInst(value) && is_unwritten(d, value))))
        return false;
    for (int i = 0; i < LLVMGetNumOperands(value); i++)
        if (!is_invariant(d, LLVMGetOperand(value, (unsigned)i), depth + 1))
            return false;
    return true;
}

static bool reads_alike(LLVMValueRef a, LLVMValueRef b)
{
    return LLVMIsALoadInst(a) && LLVMIsALoadInst(b) && distil_address(a) == distil_address(b) &&
           LLVMTypeOf(a) == LLVMTypeOf(b);
}

static Carried *carried_from(const Split *split, LLVMValueRef value)
{
    int word = distil_state_word(value, DISTIL_IN);
    EACH (Carried, carried, split->carried)
        if (reads_alike(carried->in, value) || (word >= 0 && distil_state_word(carried->in, DISTIL_IN) == word))
            return carried;
    return NULL;
}

static bool always_runs(const Split *split, LLVMValueRef instruction)
{
    const CfgBlock *block = cfg_block(split->cfg, LLVMGetInstructionParent(instruction));
    EACH (const CfgBlock, end, split->cfg->blocks)
        if (LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(end->llvm)) && !cfg_dominates(block, end))
            return false;
    return !block->loop;
}

static bool gives(LLVMValueRef out, LLVMValueRef in)
{
    if (LLVMIsALoadInst(in))
        return LLVMIsAStoreInst(out) && distil_address(out) == distil_address(in) &&
               LLVMTypeOf(LLVMGetOperand(out, 0)) == LLVMTypeOf(in);
    return distil_state_word(out, DISTIL_OUT) == distil_state_word(in, DISTIL_IN);
}

// For a second read of a cell, what the iteration last stored there, if anything. Else `value` itself.
static LLVMValueRef forwarded(const Split *split, LLVMValueRef value)
{
    LLVMValueRef stored = value;
    for (guint i = 0; LLVMIsALoadInst(value) && split->own->pdata[i] != value; i++)
        if (gives(split->own->pdata[i], value) && always_runs(split, split->own->pdata[i]))
            stored = LLVMGetOperand(split->own->pdata[i], 0);
    return stored == value ? value : forwarded(split, stored);
}

static void list_carried(Split *split)
{
    const GPtrArray *instructions = split->own;
    const Distiller *d = split->d;
    g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL);
    EACH (Value, in, instructions) {
        int word = distil_state_word(in, DISTIL_IN);
        LLVMValueRef address = distil_address(in);
        bool cell = address && g_hash_table_add(addresses, address) && LLVMIsALoadInst(in) && distil_is_plain(in) &&
                    distil_words(d, in) == 1 && LLVMGetAlignment(in) >= distil_size(d, LLVMTypeOf(in)) &&
                    !is_unwritten(d, in) && is_invariant(d, address, 0);
        if ((word < 0 && !cell) || carried_from(split, in))
            continue;
        Carried carried = {.in = in, .word = (guint)word};
        EACH (Value, out, instructions)
            if (gives(out, in) && always_runs(split, out))
                carried.out = out;
        g_ptr_array_add(split->carried, g_memdup2(&carried, sizeof carried));
    }
}

// Gathers in `slice` what computes `value`. False if that takes a branch, a real call or storage that the loop writes.
static bool gather(const Split *split, LLVMValueRef value, GHashTable *slice)
{
    value = forwarded(split, value);
    if (!LLVMIsAInstruction(value) || !g_hash_table_add(slice, value))
        return true;
    if (g_hash_table_size(slice) > LARGEST_PREDICTION || g_hash_table_contains(split->ordered, value))
        return false;
    const Carried *carried = carried_from(split, value);
    if (carried)
        return carried->in != value
                   ? gather(split, carried->in, slice)
                   : carried->predicted || (carried->out && gather(split, LLVMGetOperand(carried->out, 0), slice));
    if (LLVMIsAPHINode(value) || LLVMIsAAllocaInst(value) ||
        (LLVMIsALoadInst(value) && !is_unwritten(split->d, value)) ||
        (ir_is_call(value) && (distil_call_kind(value) != CALL_PURE || !LLVMGetIntrinsicID(ir_callee(value)))))
        return false;
    for (int i = 0; i < LLVMGetNumOperands(value); i++)
        if (!gather(split, LLVMGetOperand(value, (unsigned)i), slice))
            return false;
    return true;
}

static GHashTable *copy_set(GHashTable *set)
{
    GHashTable *copy = g_hash_table_new(NULL, NULL);
    GHashTableIter each;
    gpointer member = NULL;
    for (g_hash_table_iter_init(&each, set); g_hash_table_iter_next(&each, &member, NULL);)
        g_hash_table_add(copy, member);
    return copy;
}

// Predicts it, and all that it rests on, if that is less work than doing it in order.
static void try_predicting(Split *split, const Carried *candidate)
{
    g_autoptr(GHashTable) slice = g_hash_table_new(NULL, NULL), trial = copy_set(split->ordered);
    if (!gather(split, candidate->in, slice))
        return;
    guint in_order = distil_order(split->d, trial, candidate->in), cells = 0;
    EACH (const Carried, carried, split->carried)
        cells += LLVMIsALoadInst(carried->in) && (carried->predicted || g_hash_table_contains(slice, carried->in));
    if ((in_order > 0 && in_order < g_hash_table_size(slice)) || cells > SPEC_CELLS)
        return;
    EACH (Carried, carried, split->carried)
        carried->predicted |= g_hash_table_contains(slice, carried->in);
}

static void try_ordering(Split *split, LLVMValueRef seed)
{
    g_autoptr(GHashTable) trial = copy_set(split->ordered);
    if (distil_order(split->d, trial, seed) == 0)
        return;
    EACH (const Carried, carried, split->carried)
        if (carried->predicted && g_hash_table_contains(trial, carried->in))
            return;
    g_hash_table_unref(split->ordered);
    split->ordered = g_steal_pointer(&trial);
}

// Whether the address is computed from data, so that two iterations may well share it.
static bool is_scattered(const Distiller *d, LLVMValueRef value, int depth)
{
    if (!LLVMIsAInstruction(value) || LLVMIsAPHINode(value) || ir_calls(value, DISTIL_IN) || depth > DEEPEST_ADDRESS ||
        is_invariant(d, value, 0))
        return false;
    if (LLVMIsALoadInst(value))
        return !value_is_pointer(value) || is_scattered(d, distil_address(value), depth + 1);
    switch (LLVMGetInstructionOpcode(value)) {
    case LLVMGetElementPtr:
    case LLVMAdd:
    case LLVMSub:
    case LLVMMul:
    case LLVMShl:
    case LLVMSExt:
    case LLVMZExt:
    case LLVMTrunc:
        for (int i = 0; i < LLVMGetNumOperands(value); i++)
            if (is_scattered(d, LLVMGetOperand(value, (unsigned)i), depth + 1))
                return true;
        return false;
    default: return true;
    }
}

// Such as `total += x` and `bins[k]++`: one operation between a load and a store to the same address.
static bool is_update(const Distiller *d, LLVMValueRef load)
{
    LLVMUseRef use = LLVMIsALoadInst(load) ? LLVMGetFirstUse(load) : NULL;
    if (!use || LLVMGetNextUse(use) ||
        !(is_invariant(d, distil_address(load), 0) || is_scattered(d, distil_address(load), 0)))
        return false;
    LLVMUseRef next = LLVMGetFirstUse(LLVMGetUser(use));
    return next && !LLVMGetNextUse(next) && gives(LLVMGetUser(next), load);
}

static LLVMValueRef copy_value(Split *split, LLVMValueRef value)
{
    const Distiller *d = split->d;
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInsertBlock(d->builder));
    value = forwarded(split, value);
    if (!LLVMIsAInstruction(value))
        return LLVMIsAArgument(value) ? LLVMGetParam(function, 0) : value;
    LLVMValueRef copy = g_hash_table_lookup(split->copies, value);
    if (copy)
        return copy;
    const Carried *carried = carried_from(split, value);
    if (carried) {
        copy = distil_load(d, LLVMTypeOf(value), LLVMGetParam(function, 1), carried->word);
    } else {
        copy = LLVMInstructionClone(value);
        for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(value); i++)
            LLVMSetOperand(copy, i, copy_value(split, LLVMGetOperand(value, i)));
        LLVMInsertIntoBuilder(d->builder, copy);
    }
    g_hash_table_insert(split->copies, value, copy);
    return copy;
}

static LLVMValueRef start_function(Split *split, const char *name, const char *suffix)
{
    g_autofree char *full = g_strconcat(name, suffix, NULL);
    g_hash_table_remove_all(split->copies);
    return distil_function(split->d, full, 2);
}

static void write_locate(Split *split, const char *name)
{
    Distiller *d = split->d;
    d->locate = start_function(split, name, ".locate");
    EACH (Carried, cell, split->carried) {
        if (!cell->predicted || !LLVMIsALoadInst(cell->in))
            continue;
        LLVMValueRef cells = LLVMGetParam(d->locate, 1);
        distil_store(d, copy_value(split, distil_address(cell->in)), cells, 2 * d->cell_count);
        distil_store(d, distil_word(d, distil_size(d, LLVMTypeOf(cell->in))), cells, 2 * d->cell_count + 1);
        cell->word = d->kinds->len + d->cell_count++;
    }
    LLVMBuildRetVoid(d->builder);
}

static void write_predict(Split *split, const char *name)
{
    Distiller *d = split->d;
    d->predict = start_function(split, name, ".predict");
    // All of the old state is read before any of the new is written.
    for (int writing = 0; writing < 2; writing++)
        EACH (const Carried, carried, split->carried) {
            LLVMValueRef next = carried->predicted ? copy_value(split, LLVMGetOperand(carried->out, 0)) : NULL;
            if (next && writing) {
                distil_store(d, next, LLVMGetParam(d->predict, 1), carried->word);
                d->predicted++;
            }
        }
    LLVMBuildRetVoid(d->builder);
}

// Whether `value` can be other than a new function of `in`: that very value, or one that starts afresh.
static bool may_stay(LLVMValueRef value, LLVMValueRef in, GHashTable *seen)
{
    if (value == in || !LLVMIsAInstruction(value))
        return true;
    if (!g_hash_table_add(seen, value) || LLVMIsAUnaryOperator(value))
        return false;
    // Adding or merging in a term that is mostly zero leaves it too, and so does a maximum.
    LLVMOpcode code = LLVMGetInstructionOpcode(value);
    if (code == LLVMMul || code == LLVMFMul || code == LLVMFAdd || code == LLVMFDiv || ir_calls(value, "llvm.fmuladd."))
        return false;
    if (code == LLVMAdd && LLVMIsAConstant(LLVMGetOperand(value, 1)))
        return false;
    if (code != LLVMPHI && code != LLVMSelect)
        return true;
    for (int i = code == LLVMSelect; i < LLVMGetNumOperands(value); i++)
        if (may_stay(LLVMGetOperand(value, (unsigned)i), in, seen))
            return true;
    return false;
}

static void classify_words(const Split *split, const GPtrArray *instructions)
{
    Distiller *d = split->d;
    for (guint i = 0; i < d->kinds->len; i++)
        d->kinds->data[i] = SPEC_WORD_WRITTEN;
    EACH (Value, instruction, instructions) {
        int in = distil_state_word(instruction, DISTIL_IN), word = MAX(in, distil_state_word(instruction, DISTIL_OUT));
        bool ordered = g_hash_table_contains(split->ordered, instruction);
        if (word >= 0 && (ordered || in >= 0))
            memset(d->kinds->data + word, ordered ? SPEC_WORD_ORDERED : SPEC_WORD_PREDICTED,
                   distil_words(d, in >= 0 ? instruction : LLVMGetOperand(instruction, 0)));
    }
    EACH (const Carried, carried, split->carried) {
        g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
        if (d->refusal || carried->predicted || !carried->out || g_hash_table_contains(split->ordered, carried->in) ||
            may_stay(LLVMGetOperand(carried->out, 0), carried->in, seen))
            continue;
        LLVMValueRef value = LLVMGetOperand(carried->out, 0);
        unsigned line = LLVMIsAInstruction(value) ? debug_location(d->module, value).line : 0;
        d->refusal = g_strdup_printf("each iteration needs a value that the one before works out, at line %u",
                                     line ? line : d->mark->where.line);
    }
}

GHashTable *distil_split(Distiller *d, const char *name)
{
    g_autoptr(Cfg) cfg = cfg_new(d->module, d->iterate);
    g_autoptr(GPtrArray) carried = g_ptr_array_new_with_free_func(g_free), own = g_ptr_array_new();
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    Split split = {d, cfg, own, carried, g_hash_table_new(NULL, NULL), copies};
    EACH (const CfgBlock, block, cfg->blocks)
        EACH_INSTRUCTION (instruction, block->llvm)
            g_ptr_array_add(own, instruction);
    list_carried(&split);
    EACH (const Carried, each, carried)
        if (!each->predicted)
            try_predicting(&split, each);
    EACH (const Carried, each, carried) {
        if (!each->predicted && each->out && !LLVMIsALoadInst(each->in))
            distil_total_terms(d, each->in);
        if (!each->predicted)
            try_ordering(&split, each->in);
    }
    g_autoptr(GPtrArray) all = distil_instructions(d, NULL);
    EACH (Value, instruction, all) {
        if (distil_call_kind(instruction) == CALL_OUTPUT)
            g_hash_table_add(split.ordered, instruction);
        else if (is_update(d, instruction))
            try_ordering(&split, instruction);
    }
    classify_words(&split, own);
    write_locate(&split, name);
    write_predict(&split, name);
    return split.ordered;
}
