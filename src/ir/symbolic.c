#include "ir/symbolic.h"

#include "base/each.h"
#include "ir/debug.h"
#include "ir/library.h"

#include <string.h>

enum { KEY_ATOM = 0x100, KEY_BASE = 0x200, KEY_FACT = 0x300 };

static guint key_hash(gconstpointer pointer)
{
    const Key *key = pointer;
    guintptr hash = (guintptr)(key->kind * 61 + key->variant);
    for (gsize i = 0; i < G_N_ELEMENTS(key->parts); i++)
        hash = hash * 1000003 + ((guintptr)key->parts[i] >> 3);
    return (guint)(hash ^ hash >> 32);
}

static gboolean key_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(Key)) == 0;
}

static Context *context_new(Walk *walk, Site call, Cfg *cfg)
{
    Context *context = g_new0(Context, 1);
    *context = (Context){.parent = call.context,
                         .call = call.value,
                         .cfg = cfg,
                         .callers = g_array_new(FALSE, FALSE, sizeof(Site)),
                         .callees = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
                         .numbers = g_hash_table_new(NULL, NULL),
                         .places = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                         .truths = g_hash_table_new(NULL, NULL),
                         .cycles = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref)};
    if (call.context) {
        g_array_append_val(context->callers, call);
        context->repeats = site_span(walk, call) == SPAN_MOMENT || library_lookup_call(call.value);
    }
    g_ptr_array_add(walk->contexts, context);
    return context;
}

static void context_free(Context *context)
{
    GHashTable *tables[] = {context->callees, context->numbers, context->places, context->truths, context->cycles};
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_array_unref(context->callers);
    g_free(context);
}

static void base_free(Base *base)
{
    if (base->stored)
        g_array_unref(base->stored);
    g_free(base);
}

Walk *walk_new(Program *program, const LoopCopy *copy)
{
    Walk *walk = g_new0(Walk, 1);
    *walk = (Walk){.program = program,
                   .copy = copy,
                   .algebra = algebra_new(),
                   .contexts = g_ptr_array_new_with_free_func((GDestroyNotify)context_free),
                   .atoms = g_ptr_array_new_with_free_func(g_free),
                   .bases = g_ptr_array_new_with_free_func((GDestroyNotify)base_free),
                   .shared = g_hash_table_new_full(key_hash, key_equal, g_free, NULL),
                   .owned = g_ptr_array_new_with_free_func(g_free),
                   .provisional = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                   .answers = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
                   .writes = g_array_new(FALSE, FALSE, sizeof(Touch))};
    walk->root = context_new(walk, (Site){0}, copy->loop->cfg);
    Atom *iteration =
        walk_atom(walk, (Key){.kind = ATOM_ITERATION}, (Atom){.kind = ATOM_ITERATION, .span = SPAN_ITERATION}, NULL);
    iteration->facts = walk_fact(walk, poly_atom(walk->algebra, iteration->id), FACT_NATURAL, NULL);
    walk->iteration = iteration->id;
    return walk;
}

void walk_free(Walk *walk)
{
    g_ptr_array_unref(walk->contexts);
    g_ptr_array_unref(walk->atoms);
    g_ptr_array_unref(walk->bases);
    g_ptr_array_unref(walk->owned);
    g_ptr_array_unref(walk->provisional);
    g_hash_table_unref(walk->shared);
    g_hash_table_unref(walk->answers);
    g_array_unref(walk->writes);
    algebra_free(walk->algebra);
    g_free(walk);
}

void walk_next_round(Walk *walk)
{
    walk->changed = false;
    g_ptr_array_set_size(walk->provisional, 0);
    EACH (Context, context, walk->contexts) {
        context->repeats |= context->parent && context->parent->repeats;
        g_hash_table_remove_all(context->numbers);
        g_hash_table_remove_all(context->places);
        g_hash_table_remove_all(context->truths);
    }
}

void *walk_allocate(Walk *walk, gsize bytes)
{
    void *memory = g_malloc0(bytes);
    g_ptr_array_add(walk->owned, memory);
    return memory;
}

// A function that is already running is not entered again: the call joins that context's callers.
static Context *enter(Walk *walk, Site call, LLVMValueRef function)
{
    for (Context *running = call.context; running->parent; running = running->parent) {
        if (running->cfg->function == function) {
            g_array_append_val(running->callers, call);
            running->repeats = walk->changed = true;
            return running;
        }
    }
    return context_new(walk, call, program_cfg(walk->program, function));
}

const GPtrArray *walk_callees(Walk *walk, Site call)
{
    GPtrArray *contexts = g_hash_table_lookup(call.context->callees, call.value);
    if (contexts)
        return contexts;
    contexts = g_ptr_array_new();
    g_hash_table_insert(call.context->callees, call.value, contexts);
    const LibraryCall *library = library_lookup_call(call.value);
    if (library && (library->callback == LIBRARY_NO_ARGUMENT || library->callback_deferred))
        return contexts;
    const GPtrArray *functions = library ? pointsto_callbacks(walk->program->pointsto, call.value)
                                         : pointsto_callees(walk->program->pointsto, call.value);
    LLVMValueRef direct = library ? NULL : ir_callee(call.value);
    if (direct && !LLVMIsDeclaration(direct))
        g_ptr_array_add(contexts, enter(walk, call, direct));
    else if (functions)
        EACH (Value, function, functions)
            if (!LLVMIsDeclaration(function))
                g_ptr_array_add(contexts, enter(walk, call, function));
    return contexts;
}

CfgBlock *site_block(Site site)
{
    return LLVMIsAInstruction(site.value) ? cfg_block(site.context->cfg, LLVMGetInstructionParent(site.value)) : NULL;
}

Site site_operand(Site site, unsigned index)
{
    return (Site){site.context, LLVMGetOperand(site.value, index)};
}

Site site_caller(Site site)
{
    return (Site){site.context->parent, site.context->call};
}

Site site_in(Site site, const Context *context)
{
    while (site.context && site.context != context)
        site = site_caller(site);
    return site;
}

bool site_is_outside(const Walk *walk, Site site)
{
    return LLVMIsAConstant(site.value) || (!site.context->parent && !cfg_loop_defines(walk->copy->loop, site.value));
}

bool site_is_own_phi(const Walk *walk, Site site)
{
    return !site.context->parent && LLVMIsAPHINode(site.value) && site_block(site) == walk->copy->loop->header;
}

guint site_depth(const Walk *walk, Site site)
{
    const CfgBlock *block = site_block(site);
    guint depth = block && block->loop ? block->loop->depth : 0;
    if (site.context->parent)
        return depth + site_depth(walk, site_caller(site));
    return depth > walk->copy->loop->depth ? depth - walk->copy->loop->depth : 0;
}

Span site_span(const Walk *walk, Site site)
{
    if (site_is_outside(walk, site))
        return SPAN_LOOP;
    bool repeats = site.context->repeats || site.context->cfg->irreducible || site_depth(walk, site);
    return repeats ? SPAN_MOMENT : SPAN_ITERATION;
}

// Phis and the like have no place; what stands near them does.
static LLVMValueRef placed_near(const IrModule *module, LLVMValueRef instruction)
{
    for (LLVMValueRef next = instruction; next; next = LLVMGetNextInstruction(next))
        if (debug_location(module, next).line && !ir_calls(next, "llvm.dbg."))
            return next;
    return instruction;
}

GArray *site_stack(const Walk *walk, Site site)
{
    const IrModule *module = walk->program->module;
    GArray *own = debug_stack(module, placed_near(module, site.value));
    if (!site.context->parent) {
        g_array_remove_range(own, 0, MIN(walk->copy->frames_above, own->len));
        if (!own->len) {
            Frame frame = {walk->copy->where, debug_subprogram(module, walk->copy->subprogram).function};
            g_array_append_val(own, frame);
        }
        return own;
    }
    GArray *stack = site_stack(walk, site_caller(site));
    g_array_append_vals(stack, own->data, own->len);
    g_array_unref(own);
    return stack;
}

static void remember(Walk *walk, Key key, void *value)
{
    g_hash_table_insert(walk->shared, g_memdup2(&key, sizeof key), value);
}

Atom *walk_atom(Walk *walk, Key key, Atom model, bool *fresh)
{
    key.kind += KEY_ATOM;
    key.variant = key.variant * 4 + model.span;
    Atom *atom = g_hash_table_lookup(walk->shared, &key);
    if (fresh)
        *fresh = !atom;
    if (!atom) {
        atom = g_memdup2(&model, sizeof model);
        g_ptr_array_add(walk->atoms, atom);
        atom->id = walk->atoms->len;
        remember(walk, key, atom);
    }
    return atom;
}

Base *walk_base(Walk *walk, Key key, Base model)
{
    key.kind = KEY_BASE + model.kind;
    key.variant = (key.variant * 4 + model.span) * 2 + model.clobbered;
    Base *base = g_hash_table_lookup(walk->shared, &key);
    if (!base) {
        base = g_memdup2(&model, sizeof model);
        base->stored = base->kind == BASE_LOCAL ? g_array_new(FALSE, FALSE, sizeof(Stored)) : NULL;
        g_ptr_array_add(walk->bases, base);
        remember(walk, key, base);
    }
    return base;
}

Atom *walk_find_atom(const Walk *walk, AtomId id)
{
    return walk->atoms->pdata[(id & ~ATOM_OTHER) - 1];
}

const Fact *walk_fact(Walk *walk, const Poly *poly, FactKind kind, const Fact *next)
{
    if (!poly || (poly_is_constant(poly) && kind != FACT_NONZERO && poly->constant >= 0))
        return next;
    Key key = {KEY_FACT, kind, {poly, next}};
    Fact *fact = g_hash_table_lookup(walk->shared, &key);
    if (!fact) {
        fact = walk_allocate(walk, sizeof *fact);
        *fact = (Fact){poly, kind, next};
        remember(walk, key, fact);
    }
    return fact;
}

char *touch_kind(const Walk *walk, Touch touch)
{
    return g_strdup_printf("%u %" G_GUINT64_FORMAT " %p", pointsto_class(walk->program->pointsto, touch.pointer),
                           touch.bytes, (const void *)value_access_type(touch.site.value));
}

bool touch_may_overlap(const Walk *walk, Touch a, Touch b)
{
    if (!pointsto_may_overlap(walk->program->pointsto, a.pointer, a.bytes, b.pointer, b.bytes))
        return false;
    const char *first = value_access_type(a.site.value), *second = value_access_type(b.site.value);
    return !first || !second || first == second;
}

Atom walk_summary(const Walk *walk, const Poly *poly)
{
    Atom summary = {0};
    EACH_ATOM (id, poly) {
        const Atom *atom = walk_find_atom(walk, id);
        summary.span = MAX(summary.span, atom->span);
        summary.depth = MAX(summary.depth, atom->depth);
        summary.loaded |= atom->loaded;
        summary.irregular |= atom->irregular;
        summary.counts |= atom->counts;
    }
    return summary;
}
