#include "ir/speculate.h"

#include "base/each.h"
#include "base/error.h"
#include "base/strings.h"
#include "ir/speculate_hook.h"
#include "runtime/speculate.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/Linker.h>

// Enough to bring iterators and small callees into registers, and little enough to keep each loop's shape.
#define PREPARE "function(sroa),cgscc(devirt<2>(inline,function(sroa,early-cse))),function(" DISTIL_TIDY ")"
// The first half of -O2: all but vectorizing and unrolling.
#define SIMPLIFY "function(simplifycfg),globaldce,thinlto-pre-link<O2>"

typedef struct {
    Distiller original; // builds in the unit itself
    GPtrArray *twins;   // IrModule: to be linked in
    GHashTable *locals; // name -> the linkage to restore once they are
    guint loops;
} Speculation;

void mark_free(Mark *mark)
{
    g_clear_pointer(&mark->distillation, distillation_free);
    g_free(mark->refusal);
    g_free(mark->remark);
    g_free(mark);
}

static void distiller_clear(Distiller *d)
{
    LLVMDisposeBuilder(d->builder);
    g_clear_pointer(&d->sites, g_ptr_array_unref);
    g_clear_pointer(&d->stores, g_ptr_array_unref);
    g_clear_pointer(&d->kinds, g_byte_array_unref);
    g_free(d->refusal);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Distiller, distiller_clear)

// Debug information may name directories otherwise than the preprocessor does.
static Mark *find_mark(const GPtrArray *marks, const CfgLoop *loop)
{
    if (!loop->where.file || (loop->parent && loop->parent->where.line == loop->where.line))
        return NULL;
    g_autofree char *name = g_path_get_basename(loop->where.file);
    EACH (Mark, mark, marks) {
        g_autofree char *marked = g_path_get_basename(mark->where.file);
        if (mark->where.line == loop->where.line && g_str_equal(name, marked))
            return mark;
    }
    return NULL;
}

static GPtrArray *marked_headers(const IrModule *module, LLVMValueRef function, const GPtrArray *marks)
{
    GPtrArray *headers = g_ptr_array_new();
    if (LLVMIsDeclaration(function) || LLVMGetLinkage(function) == LLVMAvailableExternallyLinkage)
        return headers;
    g_autoptr(Cfg) cfg = cfg_new(module, function);
    EACH (const CfgLoop, loop, cfg->loops)
        if (find_mark(marks, loop))
            g_ptr_array_add(headers, loop->header->llvm);
    return headers;
}

static bool prepare(IrModule *module, const GPtrArray *marks, GError **error)
{
    g_autoptr(GPtrArray) held = strings_new();
    EACH_FUNCTION (function, module) {
        g_autoptr(GPtrArray) headers = marked_headers(module, function, marks);
        bool holds = headers->len > 0 || (!LLVMIsDeclaration(function) && distil_is_opaque(function));
        if (holds && !ir_function_attribute(function, "noinline") && !ir_function_attribute(function, "alwaysinline")) {
            function_set_attribute(function, "noinline", true);
            strings_add(held, ir_name(function));
        }
    }
    if (!ir_module_run_passes(module, PREPARE, error))
        return false;
    EACH (const char, name, held)
        if (LLVMGetNamedFunction(module->llvm, name))
            function_set_attribute(LLVMGetNamedFunction(module->llvm, name), "noinline", false);
    return true;
}

static GPtrArray *all_globals(const IrModule *module)
{
    GPtrArray *globals = g_ptr_array_new();
    EACH_FUNCTION (function, module)
        g_ptr_array_add(globals, function);
    for (LLVMValueRef each = LLVMGetFirstGlobal(module->llvm); each; each = LLVMGetNextGlobal(each))
        g_ptr_array_add(globals, each);
    for (LLVMValueRef each = LLVMGetFirstGlobalAlias(module->llvm); each; each = LLVMGetNextGlobalAlias(each))
        g_ptr_array_add(globals, each);
    return globals;
}

// Twins refer to the unit's statics by name, so for a while those are visible.
static void expose_locals(const Speculation *speculation)
{
    g_autoptr(GPtrArray) globals = all_globals(speculation->original.module);
    EACH (Value, global, globals) {
        LLVMLinkage linkage = LLVMGetLinkage(global);
        if (linkage != LLVMInternalLinkage && linkage != LLVMPrivateLinkage)
            continue;
        if (!*ir_name(global))
            LLVMSetValueName2(global, "unnamed", strlen("unnamed"));
        g_hash_table_insert(speculation->locals, g_strdup(ir_name(global)), GINT_TO_POINTER(linkage));
        LLVMSetLinkage(global, LLVMExternalLinkage);
    }
}

static void restore_locals(const Speculation *speculation)
{
    g_autoptr(GPtrArray) globals = all_globals(speculation->original.module);
    EACH (Value, global, globals) {
        gpointer linkage = g_hash_table_lookup(speculation->locals, ir_name(global));
        if (linkage)
            LLVMSetLinkage(global, (LLVMLinkage)GPOINTER_TO_INT(linkage));
    }
}

static LLVMValueRef add_constant(const Distiller *d, LLVMValueRef value)
{
    LLVMValueRef global = LLVMAddGlobal(d->module->llvm, LLVMTypeOf(value), "heddle.data");
    LLVMSetInitializer(global, value);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    return global;
}

static LLVMValueRef add_text(const Distiller *d, const void *text, size_t length)
{
    return add_constant(d, LLVMConstStringInContext2(d->module->context, text, length, false));
}

// The unit's declaration of a function that a twin module defines; null for NULL.
static LLVMValueRef import(const Speculation *speculation, LLVMValueRef function)
{
    const Distiller *original = &speculation->original;
    if (!function)
        return LLVMConstNull(original->pointer);
    g_hash_table_insert(speculation->locals, g_strdup(ir_name(function)), GINT_TO_POINTER(LLVMInternalLinkage));
    return LLVMAddFunction(original->module->llvm, ir_name(function), LLVMGlobalGetValueType(function));
}

static bool link_fast_paths(const Distiller *d, GError **error)
{
    g_autofree char *path = g_build_filename(d->resources, "speculate.bc", NULL);
    if (!ir_module_link(d->module, path, error))
        return false;
    EACH_FUNCTION (function, d->module)
        if (!LLVMIsDeclaration(function) && g_str_has_prefix(ir_name(function), "heddle_spec_")) {
            function_set_attribute(function, "alwaysinline", true);
            // The polls come after the optimizer.
            if (!g_str_equal(ir_name(function), "heddle_spec_turn"))
                LLVMSetLinkage(function, LLVMInternalLinkage);
        }
    return true;
}

// Makes `d->module` ready to link, and gives the members of a SpecVersion.
static bool finish_version(const Speculation *speculation, Distiller *d, bool bold, LLVMValueRef members[3],
                           GError **error)
{
    guint64 rivals[SPEC_RANGES] = {0};
    distil_track(d, bold, rivals);
    distil_lower_state(d);
    LLVMValueRef words[SPEC_RANGES];
    for (int i = 0; i < SPEC_RANGES; i++)
        words[i] = distil_word(d, rivals[i]);
    members[0] = import(speculation, d->iterate);
    members[2] = add_constant(&speculation->original, LLVMConstArray2(d->word, words, SPEC_RANGES));
    g_autofree char *name = g_strdup(ir_name(d->iterate));
    LLVMStripModuleDebugInfo(d->module->llvm);
    if (!link_fast_paths(d, error) || !ir_module_optimize(d->module, "verify,default<O2>", error))
        return false;
    d->iterate = LLVMGetNamedFunction(d->module->llvm, name);
    LLVMSetCurrentDebugLocation2(d->builder, NULL);
    distil_add_polls(d);
    LLVMSetLinkage(LLVMGetNamedFunction(d->module->llvm, "heddle_spec_turn"), LLVMInternalLinkage);
    return ir_module_run_passes(d->module, "always-inline,globaldce", error);
}

// A copy of the module that keeps only the iteration, under another name.
static IrModule *clone_iteration(const Distiller *d, const char *name)
{
    IrModule *clone = ir_module_clone(d->module);
    LLVMSetValueName2(LLVMGetNamedFunction(clone->llvm, ir_name(d->iterate)), name, strlen(name));
    EACH_FUNCTION (function, clone)
        if (!LLVMIsDeclaration(function) && !g_str_equal(ir_name(function), name))
            LLVMSetLinkage(function, LLVMInternalLinkage);
    return clone;
}

static LLVMValueRef add_identity(const Distiller *original, const Mark *mark)
{
    g_autofree char *name = g_filename_display_basename(mark->where.file);
    json_auto_t *members = json_pack("{ss si si}", "file", name, "line", mark->where.line, "ordinal", mark->ordinal);
    char *text = json_dumps(members, JSON_COMPACT | JSON_EMBED);
    LLVMValueRef identity = add_text(original, text, strlen(text));
    free(text);
    return identity;
}

static LLVMValueRef add_sites(const Distiller *original, const GPtrArray *sites)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    EACH (const char, site, sites)
        g_ptr_array_add(texts, add_text(original, site, strlen(site)));
    return add_constant(original, LLVMConstArray2(original->pointer, (LLVMValueRef *)texts->pdata, texts->len));
}

#define MEMBER(name) (offsetof(SpecLoop, name) / sizeof(uint64_t))

// Finishes both versions, and returns the SpecLoop.
static LLVMValueRef describe(const Speculation *speculation, Distiller *d, const char *name, GError **error)
{
    const Distiller *original = &speculation->original;
    LLVMValueRef members[sizeof(SpecLoop) / sizeof(uint64_t)] = {
        [MEMBER(record)] = LLVMConstNull(d->pointer),
        [MEMBER(identity)] = add_identity(original, d->mark),
        [MEMBER(state_words)] = distil_word(d, d->kinds->len),
        [MEMBER(kinds)] = add_text(original, d->kinds->data, d->kinds->len),
        [MEMBER(predict)] = import(speculation, d->predict),
        [MEMBER(locate)] = import(speculation, d->locate),
        [MEMBER(cell_count)] = distil_word(d, d->cell_count),
        [MEMBER(bold.replay)] = import(speculation, d->replay),
    };
    g_autofree char *careful_name = g_strconcat(name, ".careful", NULL);
    g_autoptr(IrModule) careful = clone_iteration(d, careful_name);
    if (!finish_version(speculation, d, true, members + MEMBER(bold), error))
        return NULL;
    memcpy(members + MEMBER(careful), members + MEMBER(bold), sizeof(SpecVersion));
    if (d->watched > 0) {
        d->module = careful;
        d->iterate = LLVMGetNamedFunction(careful->llvm, careful_name);
        g_ptr_array_add(speculation->twins, g_steal_pointer(&careful));
        if (!finish_version(speculation, d, false, members + MEMBER(careful), error))
            return NULL;
    }
    members[MEMBER(sites)] = add_sites(original, d->sites);
    members[MEMBER(site_count)] = distil_word(d, d->sites->len);
    LLVMValueRef descriptor =
        add_constant(original, LLVMConstStructInContext(d->module->context, members, G_N_ELEMENTS(members), false));
    LLVMSetGlobalConstant(descriptor, false);
    return descriptor;
}

// Stops early, and still returns true, if the loop is refused.
static bool distil(Distiller *d, const Interface *interface, const char *name, GError **error)
{
    if (!distil_outline(d, interface, name, error))
        return false;
    distil_cut_cold_paths(d, true);
    if (d->refusal || !ir_module_optimize(d->module, SIMPLIFY, error))
        return d->refusal != NULL;
    distil_cut_cold_paths(d, false);
    if (d->refusal || !ir_module_run_passes(d->module, "function(simplifycfg,loop-simplify),globaldce", error))
        return d->refusal != NULL;
    LLVMValueRef trap = LLVMGetNamedFunction(d->module->llvm, DISTIL_TRAP);
    for (LLVMUseRef use = trap ? LLVMGetFirstUse(trap) : NULL; use; use = LLVMGetNextUse(use))
        d->traps++;
    distil_list_stores(d);
    distil_total_counters(d);
    g_autoptr(GHashTable) ordered = distil_split(d, name);
    distil_queue(d, ordered, name);
    return true;
}

static bool speculate_loop(Speculation *speculation, const CfgLoop *loop, Mark *mark, GError **error)
{
    interface_expose_errno(&speculation->original, loop);
    g_autoptr(Interface) interface = interface_new(loop);
    g_autofree char *name = g_strdup_printf("heddle.loop%u", speculation->loops++);
    expose_locals(speculation);
    g_autoptr(IrModule) copy = ir_module_clone(speculation->original.module);
    g_auto(Distiller) d = {.mark = mark,
                           .resources = speculation->original.resources,
                           .sites = strings_new(),
                           .kinds = g_byte_array_new(),
                           .stores = g_ptr_array_new_with_free_func(g_free),
                           .refusal = g_strdup(interface_obstacle(&speculation->original, interface))};
    distil_start(&d, copy);
    if (!d.refusal && !distil(&d, interface, name, error))
        return false;
    if (d.refusal) {
        g_free(mark->refusal);
        mark->refusal = g_steal_pointer(&d.refusal);
        return true;
    }
    g_ptr_array_add(speculation->twins, g_steal_pointer(&copy));
    LLVMValueRef descriptor = describe(speculation, &d, name, error);
    if (!descriptor)
        return false;
    interface_hook(&speculation->original, interface, descriptor);
    g_free(mark->remark);
    mark->remark = g_strdup_printf("traps: %u; values predicted: %u; operations in order: %u; reads cleared: %u, "
                                   "watched: %u, validated: %u",
                                   d.traps, d.predicted, d.ordered, d.cleared, d.watched, d.validated);
    return true;
}

static bool speculate_loops(Speculation *speculation, const GPtrArray *marks, GError **error)
{
    IrModule *module = speculation->original.module;
    EACH_FUNCTION (function, module) {
        g_autoptr(GPtrArray) headers = marked_headers(module, function, marks);
        EACH (struct LLVMOpaqueBasicBlock, header, headers) {
            g_autoptr(Cfg) cfg = cfg_new(module, function);
            const CfgLoop *loop = cfg_block(cfg, header)->loop;
            Mark *mark = find_mark(marks, loop);
            if (mark && !speculate_loop(speculation, loop, mark, error))
                return false;
        }
    }
    return true;
}

static bool link_twins(const Speculation *speculation, GError **error)
{
    IrModule *module = speculation->original.module;
    bool linked = true;
    EACH (IrModule, twin, speculation->twins)
        linked = linked && !LLVMLinkModules2(module->llvm, g_steal_pointer(&twin->llvm));
    restore_locals(speculation);
    char *message = NULL;
    bool sound = linked && !LLVMVerifyModule(module->llvm, LLVMReturnStatusAction, &message);
    if (!sound)
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "the distilled code does not fit its unit: %s",
                    message ? message : "it cannot be linked");
    LLVMDisposeMessage(message);
    return sound;
}

bool speculate_module(IrModule *module, const GPtrArray *marks, const char *resources, bool keep_debug_information,
                      GError **error)
{
    if (LLVMPointerSize(module->layout) != sizeof(uint64_t)) {
        g_set_error_literal(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "speculation needs 64-bit pointers");
        return false;
    }
    g_autoptr(GPtrArray) twins = g_ptr_array_new_with_free_func((GDestroyNotify)ir_module_free);
    g_autoptr(GHashTable) locals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Speculation speculation = {.original.resources = resources, .twins = twins, .locals = locals};
    distil_start(&speculation.original, module);
    bool done = prepare(module, marks, error) && speculate_loops(&speculation, marks, error);
    distiller_clear(&speculation.original);
    if (done && !keep_debug_information)
        LLVMStripModuleDebugInfo(module->llvm);
    return done && link_twins(&speculation, error);
}
