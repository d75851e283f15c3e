// The copy is compiled as it stands afterwards, so every probe stays where it was put.
#include "ir/trace_control.h"

#include "base/each.h"
#include "ir/trace_access.h"
#include "ir/trace_gather.h"
#include "ir/trace_twin.h"
#include "ir/values.h"

// Values in the fields and tables are the copy's, unless they say otherwise.
typedef struct {
    Instrumenter *in;
    TraceProgram *program;
    GHashTable *originals; // function or block -> the original's
    GHashTable *watched;   // set
    GPtrArray *numbered;   // watched instructions and indirect calls, in the order of their numbers
    GHashTable *traced;    // the original's header of each traced loop -> its place in the program's loops, plus 1
    GHashTable *reached;   // the original's functions that a traced loop may call
    GHashTable *tracing;   // the original's functions that hold a traced loop, or call one that does
    GHashTable *numbers;   // of the numbered instructions that still need their probes
    GHashTable *repeaters; // CfgLoop of the current function -> its number, from 1
    GHashTable *gathers;   // CfgLoop of the current function -> its TraceGathers
    LLVMValueRef marks;    // the variable that points to the current table of edges
    LLVMValueRef base;     // the depth on entry to the current function
} Work;

static gpointer original(const Work *work, gconstpointer copy)
{
    return g_hash_table_lookup(work->originals, copy);
}

static bool is_indirect_call(LLVMValueRef instruction)
{
    return ir_is_call(instruction) && !ir_callee(instruction) && !LLVMIsAInlineAsm(LLVMGetCalledValue(instruction));
}

static void pair_block(Work *work, LLVMBasicBlockRef block, LLVMBasicBlockRef copy, GHashTable *watched)
{
    g_hash_table_insert(work->originals, copy, block);
    LLVMValueRef twin = LLVMGetFirstInstruction(copy);
    EACH_INSTRUCTION (instruction, block) {
        bool watch = (!watched || g_hash_table_contains(watched, instruction)) && trace_can_watch(instruction);
        if (watch)
            g_hash_table_add(work->watched, twin);
        if (watch || is_indirect_call(instruction)) {
            g_ptr_array_add(work->program->instructions, instruction);
            g_ptr_array_add(work->numbered, twin);
            g_hash_table_insert(work->numbers, twin, GUINT_TO_POINTER(work->numbered->len));
        }
        twin = LLVMGetNextInstruction(twin);
    }
}

static void pair_with_copy(Work *work, const IrModule *module, GHashTable *watched)
{
    LLVMValueRef twin = LLVMGetFirstFunction(work->in->module->llvm);
    EACH_FUNCTION (function, module) {
        g_hash_table_insert(work->originals, twin, function);
        LLVMBasicBlockRef copy = LLVMGetFirstBasicBlock(twin);
        EACH_BLOCK (block, function) {
            pair_block(work, block, copy, watched);
            copy = LLVMGetNextBasicBlock(copy);
        }
        twin = LLVMGetNextFunction(twin);
    }
}

// The table of the functions that an indirect call can reach.
static LLVMValueRef define_targets(Work *work)
{
    g_autoptr(GPtrArray) targets = g_ptr_array_new();
    EACH_FUNCTION (function, work->in->module) {
        if (!LLVMGetIntrinsicID(function) && ir_address_is_taken(function)) {
            g_ptr_array_add(targets, function);
            g_ptr_array_add(work->program->targets, original(work, function));
        }
    }
    return instrument_define(work->in, "heddle_trace_targets",
                             LLVMConstArray2(work->in->pointer, (LLVMValueRef *)targets->pdata, targets->len));
}

static void reach_callees(Work *work, LLVMBasicBlockRef block, GPtrArray *pending)
{
    EACH_INSTRUCTION (instruction, block) {
        LLVMValueRef callee = ir_callee(instruction);
        if (callee && g_hash_table_add(work->reached, callee))
            g_ptr_array_add(pending, callee);
    }
}

// In the original. A library may call back any function whose address is taken.
static void find_reached(Work *work)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_copy(work->program->targets, NULL, NULL);
    EACH (Value, function, pending)
        g_hash_table_add(work->reached, function);
    EACH (CfgLoop, loop, work->program->loops)
        EACH (CfgBlock, block, loop->blocks)
            reach_callees(work, block->llvm, pending);
    EACH (Value, function, pending)
        EACH_BLOCK (block, function)
            reach_callees(work, block, pending);
}

static void find_tracing(Work *work)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    EACH (CfgLoop, loop, work->program->loops)
        if (g_hash_table_add(work->tracing, loop->cfg->function))
            g_ptr_array_add(found, loop->cfg->function);
    EACH (Value, function, found) {
        EACH_USE (use, function) {
            LLVMValueRef user = LLVMGetUser(use);
            LLVMValueRef caller = ir_is_call(user) ? ir_function_of(user) : NULL;
            if (caller && g_hash_table_add(work->tracing, caller))
                g_ptr_array_add(found, caller);
        }
    }
}

// From 1; 0 if it is not traced.
static guint loop_number(const Work *work, const CfgLoop *loop)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(work->traced, original(work, loop->header->llvm)));
}

// How many traced loops of its function hold both blocks.
static guint loops_around(const Work *work, const CfgBlock *a, const CfgBlock *b)
{
    guint count = 0;
    for (const CfgLoop *loop = a->loop; loop; loop = loop->parent)
        count += loop_number(work, loop) && cfg_loop_contains(loop, b);
    return count;
}

static bool may_run_traced_loop(const Work *work, const CfgLoop *loop)
{
    EACH (CfgBlock, block, loop->blocks) {
        if (block->loop != loop && loop_number(work, block->loop))
            return true;
        EACH_INSTRUCTION (instruction, block->llvm)
            if (is_indirect_call(instruction) ||
                g_hash_table_contains(work->tracing, original(work, ir_callee(instruction))))
                return true;
    }
    return false;
}

// Gates need blocks of their own on the loop's edges.
static bool has_computed_goto(const Cfg *cfg)
{
    EACH (CfgBlock, block, cfg->blocks)
        if (LLVMIsAIndirectBrInst(LLVMGetBasicBlockTerminator(block->llvm)))
            return true;
    return false;
}

// Inside a traced loop nothing may be left out.
static void find_repeaters(const Work *work, const Cfg *cfg)
{
    g_hash_table_remove_all(work->repeaters);
    if (has_computed_goto(cfg))
        return;
    EACH (CfgLoop, loop, cfg->loops)
        if (!(loop->parent && loops_around(work, loop->parent->header, loop->parent->header)) &&
            may_run_traced_loop(work, loop))
            g_hash_table_insert(work->repeaters, loop, GUINT_TO_POINTER(++work->program->repeaters));
}

static void probe_gathered_reads(const Work *work, const Cfg *cfg)
{
    g_hash_table_remove_all(work->gathers);
    bool plain_edges = !has_computed_goto(cfg);
    EACH (CfgLoop, loop, cfg->loops) {
        if (loop_number(work, loop) || !plain_edges)
            continue;
        g_autoptr(GPtrArray) loads = trace_gather_choose(work->in->module, loop, work->watched);
        if (!loads->len)
            continue;
        GPtrArray *gathers = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(work->gathers, loop, gathers);
        EACH (Value, load, loads) {
            guint number = GPOINTER_TO_UINT(g_hash_table_lookup(work->numbers, load));
            g_ptr_array_add(gathers, trace_gather_new(work->in, loop, load, number));
            g_hash_table_remove(work->numbers, load);
        }
    }
}

static LLVMValueRef depth(const Work *work, guint loops)
{
    return LLVMBuildAdd(work->in->builder, work->base, instrument_u32(work->in, loops), "");
}

static LLVMValueRef add_edge(const Work *work, LLVMBasicBlockRef from, LLVMBasicBlockRef to)
{
    TraceEdge edge = {from ? original(work, from) : NULL, original(work, to)};
    g_array_append_val(work->program->edges, edge);
    return instrument_u64(work->in, work->program->edges->len - 1);
}

static void mark_edge(const Work *work, LLVMValueRef number)
{
    const Instrumenter *in = work->in;
    LLVMValueRef table = LLVMBuildLoad2(in->builder, in->pointer, work->marks, "");
    LLVMValueRef mark = LLVMBuildGEP2(in->builder, in->i8, table, &number, 1, "");
    trace_twin_omit(in, LLVMBuildStore(in->builder, LLVMConstInt(in->i8, 1, false), mark));
}

// A phi tells a block which edge it came by, whatever the kind of edge. It needs an entry for each branch to the
// block, even from code that cannot be reached.
static LLVMValueRef arrival_edge(const Work *work, const CfgBlock *block)
{
    const Instrumenter *in = work->in;
    if (block->predecessors->len < 2) {
        const CfgBlock *from = block->predecessors->len ? block->predecessors->pdata[0] : NULL;
        return add_edge(work, from ? from->llvm : NULL, block->llvm);
    }
    LLVMPositionBuilderBefore(in->builder, LLVMGetFirstInstruction(block->llvm));
    LLVMValueRef phi = LLVMBuildPhi(in->builder, in->i64, "");
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    EACH_USE (use, LLVMBasicBlockAsValue(block->llvm)) {
        if (!LLVMIsAInstruction(LLVMGetUser(use)))
            continue;
        LLVMBasicBlockRef from = LLVMGetInstructionParent(LLVMGetUser(use));
        LLVMValueRef number = g_hash_table_lookup(numbers, from);
        if (!number)
            g_hash_table_insert(numbers, from, number = add_edge(work, from, block->llvm));
        LLVMAddIncoming(phi, &number, &from, 1);
    }
    return phi;
}

static void probe_arrival(const Work *work, const CfgBlock *block, bool reached)
{
    bool wanted = reached || loops_around(work, block, block);
    EACH (CfgBlock, from, block->predecessors)
        wanted = wanted || loops_around(work, from, from);
    EACH_INSTRUCTION (instruction, block->llvm)
        wanted = wanted || g_hash_table_contains(work->watched, instruction) ||
                 (ir_callee(instruction) && !LLVMIsDeclaration(ir_callee(instruction)));
    if (!wanted)
        return;
    LLVMValueRef number = arrival_edge(work, block);
    instrument_at_start(work->in, block->llvm);
    mark_edge(work, number);
}

static void probe_jump_targets(const Work *work, const CfgBlock *block)
{
    EACH_INSTRUCTION (instruction, block->llvm) {
        if (instrument_is_jump_target(instruction) && !LLVMIsAInvokeInst(instruction)) {
            instrument_after(work->in, instruction);
            PROBE(work->in, "heddle_trace_leave", depth(work, loops_around(work, block, block)),
                  instrument_u32(work->in, 0));
        }
    }
}

static void give_up_loops_around(const Work *work, const CfgBlock *block)
{
    for (const CfgLoop *loop = block->loop; loop; loop = loop->parent)
        if (loop_number(work, loop))
            g_hash_table_add(work->program->unfollowed, work->program->loops->pdata[loop_number(work, loop) - 1]);
}

static LLVMValueRef repeater_number(const Work *work, const CfgLoop *loop)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(work->repeaters, loop));
    return number ? instrument_u32(work->in, number) : NULL;
}

static const CfgLoop *loop_headed_by(const CfgBlock *block)
{
    return block->loop && block->loop->header == block ? block->loop : NULL;
}

static bool is_followed(const Work *work, const CfgLoop *loop)
{
    return loop_number(work, loop) || repeater_number(work, loop) || g_hash_table_contains(work->gathers, loop);
}

static bool needs_probes(const Work *work, const CfgBlock *from, const CfgBlock *to)
{
    for (const CfgLoop *left = from->loop; left && !cfg_loop_contains(left, to); left = left->parent)
        if (is_followed(work, left))
            return true;
    return loop_headed_by(to) && is_followed(work, to->loop);
}

static void probe_gathers(const Work *work, const CfgLoop *loop, void probe(const Instrumenter *, const TraceGather *))
{
    const GPtrArray *gathers = g_hash_table_lookup(work->gathers, loop);
    for (guint i = 0; gathers && i < gathers->len; i++)
        probe(work->in, gathers->pdata[i]);
}

static void probe_exits(const Work *work, const CfgBlock *from, const CfgBlock *to)
{
    const Instrumenter *in = work->in;
    const CfgLoop *innermost = NULL; // of the traced loops that end
    for (const CfgLoop *left = from->loop; left && !cfg_loop_contains(left, to); left = left->parent) {
        probe_gathers(work, left, trace_gather_flush);
        if (repeater_number(work, left))
            trace_twin_gate(in, "heddle_trace_end_rounds", (LLVMValueRef[]){repeater_number(work, left), NULL});
        if (!innermost && loop_number(work, left))
            innermost = left;
    }
    if (innermost) {
        mark_edge(work, add_edge(work, from->llvm, to->llvm));
        PROBE(in, "heddle_trace_leave", depth(work, loops_around(work, from, to)),
              instrument_u32(in, cfg_exit_skips_body(innermost, from)));
    }
}

static void probe_entry(const Work *work, const CfgLoop *loop)
{
    const Instrumenter *in = work->in;
    guint number = loop_number(work, loop), loops = loops_around(work, loop->header, loop->header);
    if (repeater_number(work, loop))
        trace_twin_gate(in, "heddle_trace_begin_rounds", (LLVMValueRef[]){repeater_number(work, loop), NULL});
    if (number && loops <= 2) // the repeater may be traced too
        PROBE(in, "heddle_trace_pass", instrument_u32(in, number - 1));
    if (number)
        PROBE(in, "heddle_trace_enter", depth(work, loops), instrument_u32(in, number - 1));
    probe_gathers(work, loop, trace_gather_start);
}

static void probe_back_edge(const Work *work, const CfgLoop *loop)
{
    const Instrumenter *in = work->in;
    guint loops = loops_around(work, loop->header, loop->header);
    if (repeater_number(work, loop))
        trace_twin_gate(
            in, "heddle_trace_round",
            (LLVMValueRef[]){repeater_number(work, loop), loops ? depth(work, loops) : instrument_u32(in, 0), NULL});
    if (loop_number(work, loop))
        PROBE(in, "heddle_trace_next", depth(work, loops));
}

static void probe_edge(const Work *work, const CfgBlock *from, const CfgBlock *to)
{
    if (!needs_probes(work, from, to))
        return;
    const CfgLoop *headed = loop_headed_by(to);
    if (!instrument_on_edge(work->in, from, to)) {
        if (headed || !LLVMIsAInvokeInst(LLVMGetBasicBlockTerminator(from->llvm))) {
            give_up_loops_around(work, from);
            give_up_loops_around(work, to);
        }
        return;
    }
    probe_exits(work, from, to);
    if (headed)
        (cfg_loop_contains(headed, from) ? probe_back_edge : probe_entry)(work, headed);
}

// Each stage puts its probes in front of those of the stage before.
static void probe_function(Work *work, LLVMValueRef function)
{
    const Instrumenter *in = work->in;
    g_autoptr(Cfg) cfg = cfg_new(in->module, function);
    function_set_attribute(function, "optnone", false);
    find_repeaters(work, cfg);
    probe_gathered_reads(work, cfg);
    trace_probe_storage(in, function, work->watched);
    instrument_at_start(in, LLVMGetEntryBasicBlock(function));
    work->base = instrument_call(in, in->i32, "heddle_trace_depth", (LLVMValueRef[]){NULL});
    bool reached = g_hash_table_contains(work->reached, original(work, function));
    EACH (CfgBlock, block, cfg->blocks) {
        probe_jump_targets(work, block);
        probe_arrival(work, block, reached);
    }
    EACH (CfgBlock, block, cfg->blocks)
        EACH (CfgBlock, next, block->successors)
            probe_edge(work, block, next);
    if (!LLVMGetFirstUse(work->base))
        LLVMInstructionEraseFromParent(work->base);
}

static void probe_instructions(const Work *work)
{
    const Instrumenter *in = work->in;
    EACH (Value, instruction, work->numbered) {
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(work->numbers, instruction));
        if (!number)
            continue;
        if (is_indirect_call(instruction)) {
            LLVMPositionBuilderBefore(in->builder, instruction);
            PROBE(in, "heddle_trace_indirect_call", instrument_u32(in, number * 4 + TRACE_INDIRECT_CALL),
                  LLVMGetCalledValue(instruction));
        }
        if (g_hash_table_contains(work->watched, instruction))
            trace_probe_access(in, instruction, number);
    }
}

// These end the process without running the destructor that writes the record.
static void probe_quick_exits(const Instrumenter *in)
{
    for (const char *const *name = (const char *const[]){"_exit", "_Exit", "quick_exit", NULL}; *name; name++) {
        LLVMValueRef function = LLVMGetNamedFunction(in->module->llvm, *name);
        for (LLVMUseRef use = function ? LLVMGetFirstUse(function) : NULL; use; use = LLVMGetNextUse(use)) {
            if (ir_callee(LLVMGetUser(use)) == function) {
                LLVMPositionBuilderBefore(in->builder, LLVMGetUser(use));
                instrument_call(in, in->nothing, "heddle_trace_finish", (LLVMValueRef[]){NULL});
            }
        }
    }
}

static void define_settings(const Work *work, LLVMValueRef targets)
{
    const Instrumenter *in = work->in;
    const TraceProgram *program = work->program;
    LLVMTypeRef table = LLVMArrayType2(in->i8, program->edges->len + 1);
    LLVMSetInitializer(work->marks, instrument_define(in, "heddle_trace_unread_edges", LLVMConstNull(table)));

    g_autofree char *limits = g_build_filename(program->directory, TRACE_LIMITS_FILE, NULL);
    g_autofree char *record = g_build_filename(program->directory, TRACE_RECORD_PREFIX "XXXXXX", NULL);
    LLVMValueRef fields[] = {instrument_string(in, limits),
                             instrument_string(in, record),
                             targets,
                             instrument_u32(in, program->targets->len),
                             instrument_u32(in, program->loops->len),
                             instrument_u32(in, program->edges->len),
                             instrument_u32(in, program->repeaters)};
    instrument_define(in, "heddle_trace_settings",
                      LLVMConstStructInContext(in->module->context, fields, G_N_ELEMENTS(fields), false));
}

void trace_add_probes(Instrumenter *in, TraceProgram *program, const IrModule *module, GHashTable *asked)
{
    g_autoptr(GHashTable) originals = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) watched = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) traced = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) numbered = g_ptr_array_new();
    g_autoptr(GHashTable) tracing = g_hash_table_new(NULL, NULL), numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) repeaters = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) gathers = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    Work work = {in,      program, originals, watched, numbered, traced, reached,
                 tracing, numbers, repeaters, gathers, NULL,     NULL};
    EACH (CfgLoop, loop, program->loops)
        g_hash_table_insert(traced, loop->header->llvm, GUINT_TO_POINTER(loop_index + 1));
    pair_with_copy(&work, module, asked);
    LLVMValueRef targets = define_targets(&work);
    find_reached(&work);
    find_tracing(&work);

    work.marks = instrument_define(in, "heddle_trace_edges", LLVMConstNull(in->pointer));
    EACH_FUNCTION (function, in->module)
        if (!LLVMIsDeclaration(function))
            probe_function(&work, function);
    probe_instructions(&work);
    probe_quick_exits(in);
    define_settings(&work, targets);
}
