// Probes go in before the optimizer has reshaped any loop, but stay opaque to it and are inlined only afterwards.
// Counters are local variables, which it can turn into closed forms. So inner loops compile as they would without.
#include "ir/profile.h"

#include "base/each.h"
#include "base/files.h"
#include "ir/debug.h"
#include "ir/instrument.h"
#include "ir/library.h"
#include "runtime/profile.h"

#include <unistd.h>

enum { TINY_TRIPS = 16, LIBRARY_CALL_SIZE = 20 };

// Inlining first shows which loops really call others, and which have constant bounds. It keeps every loop.
static const char *const PREPARE = "function(sroa,early-cse),cgscc(inline,function(sroa,early-cse)),globaldce";

// A site while its function is being instrumented.
typedef struct Probed Probed;
struct Probed {
    ProfiledSite *site;
    const CfgLoop *loop;
    Probed *parent;
    guint frames;         // that its function has on the runtime's stack inside it
    LLVMValueRef counter; // visits of its header; for a tiny loop, invocations
    GPtrArray *guests;    // Probed: the tiny loops whose counts it reports when it ends
};

typedef struct {
    Instrumenter *in;
    Profiler *profiler;
    GPtrArray *cfgs;
    GHashTable *loud;   // functions that may run a project loop, or not return
    GHashTable *probed; // CfgLoop -> Probed
    GHashTable *firsts; // Location -> ProfiledSite
    LLVMValueRef base;  // the stack's depth on entry to the current function
} Work;

static void probed_free(gpointer data)
{
    Probed *probed = data;
    g_ptr_array_unref(probed->guests);
    g_free(probed);
}

// Running out of memory does not count as leaving.
static bool is_loud_call(const Work *work, LLVMValueRef call)
{
    if (!ir_is_call(call) || LLVMIsAIntrinsicInst(call) || LLVMIsAInlineAsm(LLVMGetCalledValue(call)))
        return false;
    LLVMValueRef callee = ir_callee(call);
    if (callee && !LLVMIsDeclaration(callee))
        return g_hash_table_contains(work->loud, callee);
    const LibraryCall *entry = library_lookup_call(call);
    return !entry || entry->may_throw || entry->callback != LIBRARY_NO_ARGUMENT ||
           (entry->leaves != LEAVES_RETURNING && entry->leaves != LEAVES_OUT_OF_MEMORY);
}

static bool has_loud_call(const Work *work, const GPtrArray *blocks)
{
    EACH (CfgBlock, block, blocks)
        EACH_INSTRUCTION (instruction, block->llvm)
            if (is_loud_call(work, instruction))
                return true;
    return false;
}

static void find_loud_functions(Work *work)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    EACH (Cfg, cfg, work->cfgs) {
        bool loud = has_loud_call(work, cfg->blocks);
        EACH (CfgLoop, loop, cfg->loops)
            loud = loud || instrument_is_project_loop(loop);
        if (loud && g_hash_table_add(work->loud, cfg->function))
            g_ptr_array_add(found, cfg->function);
    }
    EACH (struct LLVMOpaqueValue, function, found) {
        EACH_USE (use, function) {
            LLVMValueRef user = LLVMGetUser(use);
            LLVMValueRef caller = ir_is_call(user) ? ir_function_of(user) : NULL;
            if (caller && g_hash_table_add(work->loud, caller))
                g_ptr_array_add(found, caller);
            else if (LLVMIsAGlobalAlias(user))
                g_ptr_array_add(found, user);
        }
    }
}

static bool has_one_exit(const CfgLoop *loop)
{
    guint exits = 0;
    EACH (CfgBlock, block, loop->blocks)
        EACH (CfgBlock, next, block->successors)
            exits += !cfg_loop_contains(loop, next);
    return exits == 1;
}

// The trips of `for (i = a; i < b; i += c)` and its kin if they are constant and few; otherwise 0.
static guint tiny_trips(const Instrumenter *in, const CfgLoop *loop)
{
    if (loop->test != loop->header || loop->header->predecessors->len != 2 || !has_one_exit(loop))
        return 0;
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(loop->header->llvm);
    LLVMValueRef test = LLVMIsAICmpInst(LLVMGetCondition(branch));
    LLVMValueRef counter = test ? LLVMIsAPHINode(LLVMGetOperand(test, 0)) : NULL;
    if (!counter || LLVMGetInstructionParent(counter) != loop->header->llvm || LLVMCountIncoming(counter) != 2)
        return 0;
    unsigned back = cfg_loop_contains(loop, cfg_block(loop->cfg, LLVMGetIncomingBlock(counter, 1)));
    LLVMValueRef value = LLVMGetIncomingValue(counter, !back), next = LLVMGetIncomingValue(counter, back);
    LLVMValueRef bound = LLVMGetOperand(test, 1);
    if (LLVMIsABinaryOperator(bound) && LLVMGetInstructionOpcode(bound) == LLVMAdd && LLVMGetNSW(bound) &&
        LLVMGetOperand(bound, 0) == value) { // i = a; i < a + 16
        bound = LLVMGetOperand(bound, 1);
        value = LLVMConstNull(LLVMTypeOf(value));
    }
    if (!LLVMIsAConstantInt(value) || !LLVMIsAConstantInt(bound) || !LLVMIsABinaryOperator(next) ||
        LLVMGetInstructionOpcode(next) != LLVMAdd || LLVMGetOperand(next, 0) != counter ||
        !LLVMIsAConstantInt(LLVMGetOperand(next, 1)))
        return 0;
    bool stays_if = cfg_loop_contains(loop, cfg_block(loop->cfg, LLVMGetSuccessor(branch, 0)));
    for (guint trips = 0; trips <= TINY_TRIPS; trips++) {
        // The builder folds constants, and so emits nothing.
        if (LLVMIsNull(LLVMBuildICmp(in->builder, LLVMGetICmpPredicate(test), value, bound, "")) == stays_if)
            return trips;
        value = LLVMConstAdd(value, LLVMGetOperand(next, 1));
    }
    return 0;
}

static Probed *probed_around(const Work *work, const CfgLoop *loop)
{
    Probed *probed = NULL;
    for (; loop && !probed; loop = loop->parent)
        probed = g_hash_table_lookup(work->probed, loop);
    return probed;
}

static void add_site(Work *work, const CfgLoop *loop)
{
    ProfiledSite *site = g_new0(ProfiledSite, 1);
    g_ptr_array_add(work->profiler->sites, site);
    site->number = work->profiler->sites->len;
    site->source = (Frame){loop->where, debug_place_function(work->in->module, loop->place)};
    if (!g_hash_table_contains(work->firsts, &loop->where))
        g_hash_table_insert(work->firsts, &site->source.where, site);
    site->first = g_hash_table_lookup(work->firsts, &loop->where);

    Probed *probed = g_new0(Probed, 1);
    *probed = (Probed){site, loop, probed_around(work, loop), .guests = g_ptr_array_new()};
    g_hash_table_insert(work->probed, (gpointer)loop, probed);
    site->parent = probed->parent ? probed->parent->site : NULL;
    probed->frames = probed->parent ? probed->parent->frames : 0;
    if (has_loud_call(work, loop->blocks)) {
        site->kind = PROFILED_CALLING;
        site->row = work->profiler->rows++;
        probed->frames++;
        return;
    }
    site->trips = tiny_trips(work->in, loop);
    site->kind = site->trips ? PROFILED_TINY : PROFILED_LEAF;
    // Only a nest of tiny loops is tiny.
    for (Probed *outer = probed->parent; outer && site->kind == PROFILED_LEAF; outer = outer->parent)
        if (outer->site->kind == PROFILED_TINY)
            outer->site->kind = PROFILED_LEAF;
}

static guint block_size(LLVMBasicBlockRef block)
{
    guint size = 0;
    EACH_INSTRUCTION (instruction, block) {
        if (ir_is_call(instruction) && !LLVMIsAIntrinsicInst(instruction))
            size += LIBRARY_CALL_SIZE;
        else
            size += !LLVMIsADbgInfoIntrinsic(instruction);
    }
    return size;
}

static void add_sites(Work *work, const Cfg *cfg)
{
    EACH (CfgLoop, loop, cfg->loops)
        if (instrument_is_project_loop(loop))
            add_site(work, loop);
    EACH (CfgBlock, block, cfg->blocks) {
        Probed *probed = probed_around(work, block->loop);
        if (probed)
            probed->site->size += block_size(block->llvm);
    }
}

// The stack's depth inside `probed`, which may be NULL.
static LLVMValueRef depth_inside(const Work *work, const Probed *probed)
{
    return LLVMBuildAdd(work->in->builder, work->base, instrument_u32(work->in, probed ? probed->frames : 0), "");
}

static LLVMValueRef counter_value(const Instrumenter *in, const Probed *probed)
{
    return LLVMBuildLoad2(in->builder, in->i64, probed->counter, "");
}

static void counter_increment(const Instrumenter *in, const Probed *probed)
{
    LLVMValueRef more = LLVMBuildNUWAdd(in->builder, counter_value(in, probed), instrument_u64(in, 1), "");
    LLVMBuildStore(in->builder, more, probed->counter);
}

static void probe_save(const Work *work, const Probed *probed)
{
    PROBE(work->in, "heddle_profile_save", depth_inside(work, probed), counter_value(work->in, probed));
}

static void probe_entry(const Work *work, const Probed *probed)
{
    const Instrumenter *in = work->in;
    const ProfiledSite *site = probed->site;
    LLVMValueRef number = instrument_u32(in, site->number);
    if (!site->parent)
        PROBE(in, "heddle_profile_nest", instrument_u64(in, profiler_nesting_offset(work->profiler, 0, site->number)));
    EACH (Probed, guest, probed->guests)
        LLVMBuildStore(in->builder, instrument_u64(in, 0), guest->counter);
    switch (site->kind) {
    case PROFILED_TINY: counter_increment(in, probed); break;
    case PROFILED_LEAF:
        LLVMBuildStore(in->builder, instrument_u64(in, 0), probed->counter);
        PROBE(in, "heddle_profile_mark", number);
        break;
    case PROFILED_CALLING:
        if (probed->parent)
            probe_save(work, probed->parent);
        LLVMBuildStore(in->builder, instrument_u64(in, 0), probed->counter);
        PROBE(in, "heddle_profile_push", depth_inside(work, probed), number,
              instrument_u32(in, site->row * (work->profiler->sites->len + 1)));
        break;
    }
}

static void probe_exit(const Work *work, const Probed *probed, const CfgBlock *from)
{
    const Instrumenter *in = work->in;
    const ProfiledSite *site = probed->site;
    LLVMValueRef number = instrument_u32(in, site->number);
    LLVMValueRef skipped = instrument_u64(in, cfg_exit_skips_body(probed->loop, from));
    LLVMValueRef trips = LLVMBuildSub(in->builder, counter_value(in, probed), skipped, "");
    if (site->kind == PROFILED_CALLING)
        PROBE(in, "heddle_profile_pop", depth_inside(work, probed), number, trips);
    if (site->kind == PROFILED_LEAF) {
        PROBE(in, "heddle_profile_count", number, trips);
        bool in_leaf = site->parent && site->parent->kind == PROFILED_LEAF;
        PROBE(in, "heddle_profile_mark", instrument_u32(in, in_leaf ? site->parent->number : 0));
    }
    EACH (Probed, guest, probed->guests)
        PROBE(in, "heddle_profile_count_tiny", instrument_u32(in, guest->site->number),
              instrument_u64(in, guest->site->trips), counter_value(in, guest));
}

static void probe_edge(const Work *work, const CfgBlock *from, const CfgBlock *to)
{
    const Probed *left = probed_around(work, from->loop), *entered = probed_around(work, to->loop);
    if (left == entered || !instrument_on_edge(work->in, from, to))
        return;
    for (; left && !cfg_loop_contains(left->loop, to); left = left->parent)
        probe_exit(work, left, from);
    if (entered != left)
        probe_entry(work, entered);
}

static void probe_header(const Work *work, Probed *probed)
{
    const Instrumenter *in = work->in;
    instrument_at_start(in, LLVMGetEntryBasicBlock(probed->loop->cfg->function));
    probed->counter = LLVMBuildAlloca(in->builder, in->i64, "");
    if (probed->site->kind != PROFILED_TINY) {
        instrument_at_start(in, probed->loop->header->llvm);
        counter_increment(in, probed);
        return;
    }
    Probed *host = probed;
    while (host->parent && host->parent->site->kind != PROFILED_CALLING)
        host = host->parent;
    g_ptr_array_add(host->guests, probed);
}

// Comes before the block's other probes, which would pass for loud calls.
static void probe_first_loud_call(const Work *work, const CfgBlock *block)
{
    const Probed *probed = probed_around(work, block->loop);
    EACH_INSTRUCTION (instruction, block->llvm) {
        if (probed && is_loud_call(work, instruction)) {
            LLVMPositionBuilderBefore(work->in->builder, instruction);
            probe_save(work, probed);
            return;
        }
    }
}

static void probe_jump_targets(const Work *work, const CfgBlock *block)
{
    EACH_INSTRUCTION (instruction, block->llvm) {
        if (instrument_is_jump_target(instruction) && !LLVMIsAInvokeInst(instruction)) {
            instrument_after(work->in, instruction);
            PROBE(work->in, "heddle_profile_unwind", depth_inside(work, probed_around(work, block->loop)));
        }
    }
}

static void probe_function(Work *work, const Cfg *cfg)
{
    const Instrumenter *in = work->in;
    instrument_at_start(in, LLVMGetEntryBasicBlock(cfg->function));
    work->base = instrument_call(in, in->i32, "heddle_profile_depth", (LLVMValueRef[]){NULL});
    EACH (CfgLoop, loop, cfg->loops) {
        Probed *probed = g_hash_table_lookup(work->probed, loop);
        if (probed)
            probe_header(work, probed);
    }
    EACH (CfgBlock, block, cfg->blocks)
        probe_first_loud_call(work, block);
    EACH (CfgBlock, block, cfg->blocks) {
        probe_jump_targets(work, block);
        EACH (CfgBlock, next, block->successors)
            probe_edge(work, block, next);
    }
    if (!LLVMGetFirstUse(work->base))
        LLVMInstructionEraseFromParent(work->base);
}

gsize profiler_nesting_offset(const Profiler *profiler, guint row, guint site)
{
    return (profiler->sites->len + 1) * (sizeof(ProfileCounts) + row) + site;
}

static bool define_record(const Instrumenter *in, const Profiler *profiler, GError **error)
{
    g_autoptr(GPtrArray) fields = g_ptr_array_new();
    g_ptr_array_add(fields, instrument_u32(in, 0));
    g_ptr_array_add(fields, instrument_u32(in, 0));
    EACH (ProfiledSite, site, profiler->sites) {
        g_ptr_array_add(fields, instrument_u32(in, site->first->number));
        g_ptr_array_add(fields, instrument_u32(in, site->parent ? site->parent->number : 0));
    }
    instrument_define(in, "heddle_profile_sites", LLVMConstArray2(in->i32, (LLVMValueRef *)fields->pdata, fields->len));

    gsize page = (gsize)getpagesize();
    gsize bytes = (profiler_nesting_offset(profiler, profiler->rows, 0) / page + 1) * page;
    LLVMValueRef record = instrument_define(in, "heddle_profile_record", LLVMConstNull(LLVMArrayType2(in->i8, bytes)));
    LLVMSetAlignment(record, (unsigned)page);
    LLVMValueRef settings[] = {instrument_string(in, profiler->record), instrument_u64(in, bytes)};
    instrument_define(in, "heddle_profile_settings",
                      LLVMConstStructInContext(in->module->context, settings, G_N_ELEMENTS(settings), false));
    g_autofree char *zeros = g_malloc0(bytes);
    return files_write(profiler->record, zeros, (gssize)bytes, error);
}

static void add_probes(Instrumenter *in, Profiler *profiler)
{
    g_autoptr(GPtrArray) cfgs = g_ptr_array_new_with_free_func((GDestroyNotify)cfg_free);
    g_autoptr(GHashTable) loud = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) probed = g_hash_table_new_full(NULL, NULL, NULL, probed_free);
    g_autoptr(GHashTable) firsts = g_hash_table_new(location_hash, location_key_equal);
    Work work = {in, profiler, cfgs, loud, probed, firsts, NULL};
    EACH_FUNCTION (function, in->module)
        if (!LLVMIsDeclaration(function))
            g_ptr_array_add(cfgs, cfg_new(in->module, function));
    find_loud_functions(&work);
    EACH (Cfg, cfg, cfgs)
        add_sites(&work, cfg);
    EACH (Cfg, cfg, cfgs)
        probe_function(&work, cfg);
}

Profiler *profiler_new(const IrModule *module, const char *directory, GError **error)
{
    g_autoptr(Profiler) profiler = g_new0(Profiler, 1);
    profiler->sites = g_ptr_array_new_with_free_func(g_free);
    profiler->rows = 1;
    profiler->record = g_build_filename(directory, "profile.record", NULL);
    profiler->link = g_ptr_array_new_null_terminated(0, g_free, TRUE);

    g_autoptr(Instrumenter) in = instrumenter_new(module);
    g_autofree char *runtime = files_resource("profile.bc", error);
    if (!runtime || !ir_module_run_passes(in->module, PREPARE, error))
        return NULL;
    add_probes(in, profiler);
    g_autofree char *path = g_build_filename(directory, "profile.bc", NULL);
    if (!define_record(in, profiler, error) || !instrument_optimize(in, "default<O2>", error) ||
        !ir_module_link(in->module, runtime, error) ||
        !instrument_optimize(in, "always-inline,function(instsimplify,early-cse,simplifycfg)", error) ||
        !instrument_write(in, path, profiler->link, error))
        return NULL;
    return g_steal_pointer(&profiler);
}

void profiler_free(Profiler *profiler)
{
    if (!profiler)
        return;
    g_ptr_array_unref(profiler->sites);
    g_ptr_array_unref(profiler->link);
    g_free(profiler->record);
    g_free(profiler);
}
