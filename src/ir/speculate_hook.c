#include "ir/speculate_hook.h"

#include "base/each.h"
#include "runtime/speculate.h"

#include <llvm-c/DebugInfo.h>

static bool precedes(const Cfg *cfg, LLVMValueRef first, LLVMValueRef second)
{
    LLVMBasicBlockRef above = LLVMGetInstructionParent(first), below = LLVMGetInstructionParent(second);
    if (above != below)
        return cfg_dominates(cfg_block(cfg, above), cfg_block(cfg, below));
    while (first && first != second)
        first = LLVMGetNextInstruction(first);
    return first != NULL;
}

// `start` is a call of lifetime.start, or an alloca in the loop.
static bool ends_life(const CfgLoop *loop, LLVMValueRef instruction, LLVMValueRef start)
{
    if (!LLVMIsAAllocaInst(start))
        return ir_calls(instruction, "llvm.lifetime.end") && LLVMGetOperand(instruction, 1) == LLVMGetOperand(start, 1);
    LLVMValueRef saved = ir_calls(instruction, "llvm.stackrestore") ? LLVMGetOperand(instruction, 0) : NULL;
    return saved && cfg_loop_defines(loop, saved) && ir_calls(saved, "llvm.stacksave") &&
           precedes(loop->cfg, saved, start);
}

// Whether the next iteration can begin while the variable that `start` brings to life is still alive.
static bool survives(const CfgLoop *loop, LLVMValueRef start)
{
    g_autoptr(GPtrArray) places = g_ptr_array_new();
    g_ptr_array_add(places, start);
    EACH (Value, place, places) {
        LLVMValueRef each = place;
        while (each && !ends_life(loop, each, start))
            each = LLVMGetNextInstruction(each);
        if (each)
            continue;
        EACH (const CfgBlock, next, cfg_block(loop->cfg, LLVMGetInstructionParent(place))->successors) {
            if (next == loop->header)
                return true;
            LLVMValueRef first = LLVMGetFirstInstruction(next->llvm);
            if (cfg_loop_contains(loop, next) && !list_has(places, first))
                g_ptr_array_add(places, first);
        }
    }
    return false;
}

static bool is_private(const CfgLoop *loop, LLVMValueRef value)
{
    if (!LLVMIsAAllocaInst(value) || !LLVMIsAConstant(LLVMGetOperand(value, 0)))
        return false;
    bool starts = false;
    EACH_USE (use, value) {
        LLVMValueRef user = LLVMGetUser(use);
        const CfgBlock *block = cfg_block(loop->cfg, LLVMGetInstructionParent(user));
        if (block && !cfg_dominates(loop->header, block))
            return false;
        if (!ir_calls(user, "llvm.lifetime.start"))
            continue;
        if (!cfg_loop_contains(loop, block) || survives(loop, user))
            return false;
        starts = true;
    }
    return starts;
}

static void note_operand(Interface *interface, LLVMValueRef value, GHashTable *seen)
{
    if ((!LLVMIsAInstruction(value) && !LLVMIsAArgument(value)) || cfg_loop_defines(interface->loop, value) ||
        !g_hash_table_add(seen, value))
        return;
    g_ptr_array_add(is_private(interface->loop, value) ? interface->privates : interface->live, value);
}

static bool locates_errno(LLVMValueRef value)
{
    const LibraryCall *entry = library_lookup_call(value);
    return entry && entry->meaning == MEANS_ERRNO;
}

void interface_expose_errno(const Distiller *d, const CfgLoop *loop)
{
    EACH (const CfgBlock, block, loop->blocks)
        EACH_INSTRUCTION (access, block->llvm) {
            LLVMValueRef address = distil_address(access);
            if (!address || !locates_errno(address))
                continue;
            LLVMValueRef copy = LLVMInstructionClone(address);
            LLVMInsertIntoBuilder(distil_before(d, access), copy);
            LLVMSetOperand(access, LLVMIsAStoreInst(access) ? 1 : 0, copy);
        }
}

static bool errno_escapes(const Distiller *d)
{
    g_autoptr(GPtrArray) instructions = distil_instructions(d, NULL);
    EACH (Value, call, instructions)
        for (LLVMUseRef use = locates_errno(call) ? LLVMGetFirstUse(call) : NULL; use; use = LLVMGetNextUse(use))
            if (distil_address(LLVMGetUser(use)) != call)
                return true;
    return false;
}

Interface *interface_new(const CfgLoop *loop)
{
    Interface *interface = g_new(Interface, 1);
    *interface = (Interface){loop, g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new()};
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    EACH (const CfgBlock, block, loop->blocks)
        EACH_INSTRUCTION (instruction, block->llvm) {
            bool phi = LLVMIsAPHINode(instruction) != NULL;
            if (phi && block == loop->header)
                g_ptr_array_add(interface->state, instruction);
            for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(instruction); i++)
                if (!phi || cfg_loop_contains(loop, cfg_block(loop->cfg, LLVMGetIncomingBlock(instruction, i))))
                    note_operand(interface, LLVMGetOperand(instruction, i), seen);
        }
    return interface;
}

void interface_free(Interface *interface)
{
    g_ptr_array_unref(interface->state);
    g_ptr_array_unref(interface->live);
    g_ptr_array_unref(interface->privates);
    g_free(interface);
}

static guint total_words(const Distiller *d, const GPtrArray *values)
{
    guint words = 0;
    EACH (Value, value, values)
        words += distil_words(d, value);
    return words;
}

const char *interface_obstacle(const Distiller *d, const Interface *interface)
{
    EACH_BLOCK (block, interface->loop->cfg->function) {
        LLVMOpcode jump = LLVMGetInstructionOpcode(LLVMGetBasicBlockTerminator(block));
        if (jump == LLVMIndirectBr || jump == LLVMCallBr)
            return "its function has a computed goto";
    }
    if (errno_escapes(d))
        return "its file keeps a pointer to errno";
    // The distiller takes two names for two objects.
    for (LLVMValueRef alias = LLVMGetFirstGlobalAlias(d->module->llvm); alias; alias = LLVMGetNextGlobalAlias(alias))
        if (LLVMGetFirstUse(alias) && LLVMGetTypeKind(LLVMGlobalGetValueType(alias)) != LLVMFunctionTypeKind)
            return "its file uses an alias of a variable";
    // A block from alloca() outlives its iteration, unlike an array of variable length.
    EACH (const CfgBlock, block, interface->loop->blocks)
        EACH_INSTRUCTION (instruction, block->llvm)
            if (LLVMIsAAllocaInst(instruction) && survives(interface->loop, instruction))
                return "it calls alloca";
    return total_words(d, interface->state) > SPEC_STATE_WORDS ? "it carries more than 1 KiB of variables" : NULL;
}

static LLVMValueRef make_words(const Distiller *d, const CfgLoop *loop, const GPtrArray *values)
{
    distil_at_start(d, LLVMGetEntryBasicBlock(loop->cfg->function));
    return LLVMBuildAlloca(d->builder, LLVMArrayType2(d->word, total_words(d, values) + 1), "");
}

static void store_all(const Distiller *d, const GPtrArray *values, LLVMValueRef words)
{
    guint word = 0;
    EACH (Value, value, values) {
        distil_store(d, value, words, word);
        word += distil_words(d, value);
    }
}

static void add_incoming(LLVMValueRef phi, LLVMValueRef value, LLVMBasicBlockRef block)
{
    LLVMAddIncoming(phi, &value, &block, 1);
}

// Sends the header's edges to `top`, where `counters` are 0 as the loop starts and `turned` after an iteration.
static void redirect_edges(const Distiller *d, const CfgLoop *loop, LLVMBasicBlockRef top, LLVMValueRef counters[2],
                           LLVMValueRef turned[2])
{
    EACH (const CfgBlock, from, loop->header->predecessors) {
        LLVMValueRef jump = LLVMGetBasicBlockTerminator(from->llvm);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(jump); i++) {
            if (LLVMGetSuccessor(jump, i) != loop->header->llvm)
                continue;
            LLVMSetSuccessor(jump, i, top);
            for (int k = 0; k < 2; k++)
                add_incoming(counters[k], cfg_loop_contains(loop, from) ? turned[k] : distil_word(d, 0), from->llvm);
        }
    }
}

// top:    the header's phis; if (wait == 0) { store them; wait = last = heddle_spec_run(..., last); load them; }
// header: wait--; and on as before
void interface_hook(const Distiller *d, const Interface *interface, LLVMValueRef descriptor)
{
    const CfgLoop *loop = interface->loop;
    LLVMBuilderRef builder = d->builder;
    LLVMValueRef live = make_words(d, loop, interface->live), state = make_words(d, loop, interface->state);
    LLVMBasicBlockRef header = loop->header->llvm, top = LLVMInsertBasicBlockInContext(d->module->context, header, "");
    LLVMBasicBlockRef run = LLVMInsertBasicBlockInContext(d->module->context, header, "");
    LLVMPositionBuilderAtEnd(builder, top);
    LLVMSetCurrentDebugLocation2(builder, loop->place);
    EACH (Value, phi, interface->state) {
        LLVMInstructionRemoveFromParent(phi);
        LLVMInsertIntoBuilder(builder, phi);
    }
    g_autoptr(GPtrArray) merged = g_ptr_array_new();
    EACH (Value, phi, interface->state) {
        g_ptr_array_add(merged, LLVMBuildPhi(distil_at_start(d, header), LLVMTypeOf(phi), ""));
        LLVMReplaceAllUsesWith(phi, merged->pdata[phi_index]);
    }
    LLVMValueRef wait = LLVMBuildPhi(distil_at_start(d, header), d->word, ""),
                 last = LLVMBuildPhi(builder, d->word, "");
    LLVMValueRef turned[2] = {LLVMBuildSub(builder, wait, distil_word(d, 1), ""), last};

    LLVMPositionBuilderAtEnd(builder, top);
    LLVMSetCurrentDebugLocation2(builder, loop->place);
    LLVMValueRef counters[2] = {LLVMBuildPhi(builder, d->word, ""), LLVMBuildPhi(builder, d->word, "")};
    redirect_edges(d, loop, top, counters, turned);
    LLVMBuildCondBr(builder, LLVMBuildIsNull(builder, counters[0], ""), run, header);

    LLVMPositionBuilderAtEnd(builder, run);
    store_all(d, interface->live, live);
    store_all(d, interface->state, state);
    LLVMValueRef answer = distil_call(d, d->word, DISTIL_RUN, VALUES(descriptor, live, state, counters[1]));
    guint word = 0;
    EACH (Value, phi, interface->state) {
        add_incoming(merged->pdata[phi_index], phi, top);
        add_incoming(merged->pdata[phi_index], distil_load(d, LLVMTypeOf(phi), state, word), run);
        word += distil_words(d, phi);
    }
    LLVMBuildBr(builder, header);
    add_incoming(wait, counters[0], top);
    add_incoming(wait, answer, run);
    add_incoming(last, counters[1], top);
    add_incoming(last, answer, run);
}
