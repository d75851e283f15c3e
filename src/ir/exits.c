#include "ir/exits.h"

#include "base/each.h"

#include <string.h>

// An error path is short.
enum { LONGEST_ERROR_PATH = 200, DEEPEST_ERROR_CALL = 4 };

typedef struct {
    Program *program;
    GHashTable *after; // set of the blocks that follow the loop's usual end; may be NULL
    bool jumps;
    LLVMValueRef thrower, ender; // the first call on the way that leads to a throw, or to exit()
} Departure;

bool exits_is_unwind(const CfgBlock *to)
{
    LLVMValueRef first = LLVMGetFirstInstruction(to->llvm);
    while (LLVMIsAPHINode(first))
        first = LLVMGetNextInstruction(first);
    return LLVMIsALandingPadInst(first) != NULL;
}

static void follow(Departure *departure, CfgBlock *start, LLVMValueRef via, int depth);

static bool is_success(LLVMValueRef call)
{
    gint64 status;
    return LLVMGetNumArgOperands(call) == 1 && value_constant(LLVMGetOperand(call, 0), &status) && status == 0;
}

// Returns whether the call never comes back. `via` is the call in the first function that led here.
static bool follow_call(Departure *departure, LLVMValueRef call, LLVMValueRef via, int depth)
{
    const LibraryCall *library = library_lookup_call(call);
    LLVMValueRef callee = ir_callee(call);
    if (!library) {
        if (!callee || LLVMIsDeclaration(callee) || depth > DEEPEST_ERROR_CALL)
            return false;
        Departure inner = {.program = departure->program};
        follow(&inner, program_cfg(departure->program, callee)->blocks->pdata[0], via, depth + 1);
        if (inner.jumps)
            return false;
        departure->thrower = departure->thrower ? departure->thrower : inner.thrower;
        departure->ender = departure->ender ? departure->ender : inner.ender;
        return true;
    }
    bool rethrows = ir_calls(call, "__cxa_rethrow");
    if (library->leaves == LEAVES_THROWING && !rethrows && !departure->thrower)
        departure->thrower = via;
    bool exits = library->leaves == LEAVES_EXITING && strstr(ir_name(callee), "xit");
    if (exits && !departure->ender)
        departure->ender = via;
    departure->jumps |= library->leaves == LEAVES_JUMPING || (exits && is_success(call));
    return library->leaves != LEAVES_RETURNING;
}

static void follow(Departure *departure, CfgBlock *start, LLVMValueRef via, int depth)
{
    g_autoptr(GPtrArray) blocks = g_ptr_array_new();
    g_ptr_array_add(blocks, start);
    EACH (CfgBlock, block, blocks) {
        bool ends = false;
        departure->jumps |=
            blocks->len > LONGEST_ERROR_PATH || (departure->after && g_hash_table_contains(departure->after, block));
        EACH_INSTRUCTION (instruction, block->llvm) {
            if (departure->jumps)
                return;
            if (!ends && ir_is_call(instruction))
                ends = follow_call(departure, instruction, via ? via : instruction, depth);
            departure->jumps |= !ends && LLVMIsAReturnInst(instruction);
        }
        EACH (CfgBlock, next, block->successors)
            if (!ends && !exits_is_unwind(next))
                list_add_once(blocks, next);
    }
}

// The blocks that can be reached from `start` without passing `barrier`, forwards or backwards.
static void reach(GHashTable *reached, CfgBlock *start, const CfgBlock *barrier, bool forwards)
{
    g_autoptr(GPtrArray) todo = g_ptr_array_new();
    g_ptr_array_add(todo, start);
    while (todo->len) {
        CfgBlock *block = g_ptr_array_steal_index_fast(todo, todo->len - 1);
        if (block != barrier && g_hash_table_add(reached, block))
            g_ptr_array_extend(todo, forwards ? block->successors : block->predecessors, NULL, NULL);
    }
}

static CfgBlock *exit_of(const CfgLoop *loop, const CfgBlock *block)
{
    EACH (CfgBlock, next, block->successors)
        if (!cfg_loop_contains(loop, next) && !exits_is_unwind(next))
            return next;
    return NULL;
}

static bool leads_nowhere(const CfgBlock *block)
{
    return LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(block->llvm)) != NULL;
}

CfgBlock *exits_find_test(const CfgLoop *loop)
{
    CfgBlock *test = NULL;
    EACH (CfgBlock, block, loop->blocks) {
        bool passed = block->loop == loop && LLVMIsABranchInst(LLVMGetBasicBlockTerminator(block->llvm));
        EACH (CfgBlock, latch, loop->latches)
            passed &= cfg_dominates(block, latch);
        const CfgBlock *out = passed ? exit_of(loop, block) : NULL;
        if (out && (block == loop->header || !leads_nowhere(out)))
            return block;
        test = test || !out ? test : block;
    }
    return test;
}

static void note_edge(Footprint *footprint, Context *context, CfgBlock *from, CfgBlock *to, GHashTable *after)
{
    Departure departure = {.program = footprint->walk->program, .after = after};
    follow(&departure, to, NULL, 0);
    Exit exit = {.context = context, .from = from, .to = to, .site.context = context};
    if (departure.jumps) {
        exit.site.value = LLVMGetBasicBlockTerminator(from->llvm);
    } else if (departure.thrower && footprint->walk->program->catches) {
        exit.kind = EXIT_THROW;
        exit.site.value = departure.thrower;
    } else {
        exit.kind = EXIT_ERROR;
        exit.site.value = departure.ender;
    }
    g_array_append_val(footprint->exits, exit);
}

GPtrArray *exits_body(Footprint *footprint, Context *context)
{
    const CfgLoop *loop = context->parent ? NULL : footprint->walk->copy->loop;
    g_autoptr(GHashTable) inside = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) after = g_hash_table_new(NULL, NULL);
    if (loop && footprint->test)
        reach(after, exit_of(loop, footprint->test), loop->header, true);
    EACH (CfgBlock, block, loop ? loop->blocks : context->cfg->blocks) {
        if (loop)
            g_hash_table_add(inside, block);
        else if (LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(block->llvm)))
            reach(inside, block, NULL, false);
    }
    GPtrArray *body = g_ptr_array_new();
    EACH (CfgBlock, block, loop ? loop->blocks : context->cfg->blocks) {
        if (!g_hash_table_contains(inside, block))
            continue;
        g_ptr_array_add(body, block);
        EACH (CfgBlock, next, block->successors)
            if (!g_hash_table_contains(inside, next) && !exits_is_unwind(next) && !(loop && block == footprint->test))
                note_edge(footprint, context, block, next, after);
    }
    // A callee that never returns leaves at once.
    if (!body->len)
        note_edge(footprint, context, context->cfg->blocks->pdata[0], context->cfg->blocks->pdata[0], NULL);
    return body;
}

void exits_note_call(Footprint *footprint, Site call, const LibraryCall *library)
{
    bool throws = library->may_throw || (library->leaves == LEAVES_THROWING && !ir_calls(call.value, "__cxa_rethrow"));
    bool exits = library->leaves == LEAVES_EXITING && is_success(call.value);
    Exit exit = {throws ? EXIT_THROW : EXIT_JUMP, call, call.context, site_block(call), NULL};
    if ((throws && footprint->walk->program->catches) || library->leaves == LEAVES_JUMPING || exits)
        g_array_append_val(footprint->exits, exit);
}

bool exits_is_dead_end(const Footprint *footprint, const Context *context, const CfgBlock *from, const CfgBlock *to)
{
    for (guint i = 0; i < footprint->exits->len; i++) {
        const Exit *exit = &g_array_index(footprint->exits, Exit, i);
        if (exit->context == context && exit->from == from && exit->to == to)
            return true;
    }
    return exits_is_unwind(to);
}
