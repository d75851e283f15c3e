#include "ir/exposure.h"

#include "base/each.h"
#include "ir/debug.h"
#include "ir/places.h"

#include <llvm-c/DebugInfo.h>

enum { MOST_CELLS = 100 };

// A search for the paths on which some bytes have not been written yet.
typedef struct {
    Walk *walk;
    GHashTable *effects; // an instruction to a GPtrArray of the group's effects
    gint64 offset, size;
    bool container;
    bool exposed;
    GPtrArray *running; // Context
} Search;

// The library's function that the project's own code called on the way to the site; NULL if there is none.
static const char *library_entry(const Walk *walk, Site site)
{
    g_autoptr(GArray) stack = site_stack(walk, site);
    guint library = stack->len;
    while (library > 0 && !location_in_project(g_array_index(stack, Frame, library - 1).where))
        library--;
    return library < stack->len ? g_array_index(stack, Frame, library).function : NULL;
}

// Whether the instruction is the debug record of `this` in a function that the project's own code called.
static bool records_receiver(const Walk *walk, Site site, const char *function)
{
    const IrModule *module = walk->program->module;
    LLVMMetadataRef place = LLVMInstructionGetDebugLoc(site.value);
    if (!ir_calls(site.value, "llvm.dbg.value") || debug_place_function(module, place) != function ||
        types_local(walk->program->types, LLVMValueAsMetadata(LLVMGetOperand(site.value, 1)))->kind != ROOT_THIS)
        return false;
    LLVMMetadataRef call = LLVMDILocationGetInlinedAt(place);
    if (!call && site.context->parent)
        call = LLVMInstructionGetDebugLoc(site.context->call);
    return location_in_project(debug_place_location(module, call));
}

// The places of the object that this member function, which the site lies in, was called on. NULL if they are unknown.
static const GArray *find_receiver(Walk *walk, Site site, const char *function)
{
    for (; site.context; site = site_caller(site)) {
        for (const CfgBlock *block = site_block(site); block; block = block->dominator) {
            LLVMValueRef at = block == site_block(site) ? site.value : LLVMGetLastInstruction(block->llvm);
            while (at && !records_receiver(walk, (Site){site.context, at}, function))
                at = LLVMGetPreviousInstruction(at);
            if (!at)
                continue;
            LLVMValueRef object = LLVMIsAValueAsMetadata(LLVMGetOperand(at, 0));
            return object ? places_of(walk, (Site){site.context, LLVMGetOperand(object, 0)}) : NULL;
        }
    }
    return NULL;
}

// These members of a container make its old contents irrelevant, though they look at its pointers to do so. They also
// write to the right side of `a = std::move(b)`, whose contents do matter.
static bool empties(const Search *search, const Effect *effect)
{
    static const char *const names[] = {"clear", "assign", "operator=", NULL};
    const char *function = library_entry(search->walk, effect->touch.site);
    if (!function || !g_strv_contains(names, function))
        return false;
    const GArray *places = find_receiver(search->walk, effect->touch.site, function);
    const Place *object = places && places->len == 1 ? &g_array_index(places, Place, 0) : NULL;
    return object && object->base == effect->place.base &&
           object->offset == poly_constant(search->walk->algebra, search->offset);
}

static bool overlaps(const Search *search, const Effect *effect)
{
    gint64 start = effect->place.offset->constant;
    return start < search->offset + search->size && search->offset < start + effect->size;
}

// Returns whether the instruction writes all the bytes.
static bool visit_effects(Search *search, Site site)
{
    const GPtrArray *effects = g_hash_table_lookup(search->effects, site.value);
    bool covers = false;
    for (guint i = 0; effects && i < effects->len; i++) {
        const Effect *effect = effects->pdata[i];
        gint64 start = effect->place.offset->constant, end = start + effect->size;
        if (effect->touch.site.context != site.context || !overlaps(search, effect))
            continue;
        if (search->container && empties(search, effect))
            return true;
        if (search->container || !effect->writes)
            search->exposed = true;
        covers |= effect->writes && !effect->partial && start <= search->offset && search->offset + search->size <= end;
    }
    return covers;
}

static bool passes_through(Search *search, Context *context);

static bool passes_block(Search *search, Context *context, const CfgBlock *block)
{
    EACH_INSTRUCTION (instruction, block->llvm) {
        if (visit_effects(search, (Site){context, instruction}))
            return false;
        const GPtrArray *callees = ir_is_call(instruction) ? g_hash_table_lookup(context->callees, instruction) : NULL;
        bool passes = !callees || !callees->len || !ir_callee(instruction) || LLVMIsDeclaration(ir_callee(instruction));
        for (guint i = 0; callees && i < callees->len; i++)
            passes |= passes_through(search, callees->pdata[i]);
        if (!passes)
            return false;
    }
    return true;
}

// Whether some path reaches the end of the iteration, or of the callee, without writing the bytes.
static bool passes_through(Search *search, Context *context)
{
    if (list_has(search->running, context))
        return true;
    g_ptr_array_add(search->running, context);
    const CfgLoop *loop = context->parent ? NULL : search->walk->copy->loop;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) todo = g_ptr_array_new();
    g_ptr_array_add(todo, loop ? loop->header : context->cfg->blocks->pdata[0]);
    bool passes = false;
    EACH (CfgBlock, block, todo) {
        if (!passes_block(search, context, block))
            continue;
        passes |= !loop && LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(block->llvm));
        EACH (CfgBlock, next, block->successors) {
            if (loop && next == loop->header)
                passes = true;
            else if ((!loop || cfg_loop_contains(loop, next)) && g_hash_table_add(seen, next))
                g_ptr_array_add(todo, next);
        }
    }
    g_ptr_array_set_size(search->running, (gint)search->running->len - 1);
    return passes;
}

static int compare_offsets(const void *a, const void *b)
{
    return (*(const gint64 *)a > *(const gint64 *)b) - (*(const gint64 *)a < *(const gint64 *)b);
}

// Bytes that nothing writes keep their first value. A container that is only read may still have its elements written.
static bool may_change(const Group *group, const Search *search)
{
    EACH (Effect, effect, group->effects)
        if ((effect->writes || search->container) && overlaps(search, effect))
            return true;
    return false;
}

// The offsets (gint64) at which accesses begin and end, in order. A container counts as a whole.
static GArray *find_cuts(const Group *group, bool container)
{
    GArray *cuts = g_array_new(FALSE, FALSE, sizeof(gint64));
    EACH (Effect, effect, group->effects) {
        guint64 within = 0;
        if (container)
            naming_type_at(effect->place, 1, &within);
        gint64 start = effect->place.offset->constant - (gint64)within;
        gint64 ends[] = {start,
                         start + (container ? MAX((gint64)group->name->type->size, effect->size) : effect->size)};
        g_array_append_vals(cuts, ends, 2);
    }
    g_array_sort(cuts, compare_offsets);
    return cuts;
}

Exposure exposure_of(Walk *walk, const Group *group)
{
    if (!group_is_fixed(group))
        return (Exposure){0};
    g_autoptr(GHashTable) effects = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    EACH (Effect, effect, group->effects) {
        if (!g_hash_table_contains(effects, effect->touch.site.value))
            g_hash_table_insert(effects, effect->touch.site.value, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(effects, effect->touch.site.value), effect);
    }
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    Search search = {
        .walk = walk, .effects = effects, .running = running, .container = type_is_container(group->name->type)};
    g_autoptr(GArray) cuts = find_cuts(group, search.container);
    bool always = true;
    // Between two cuts, every access covers all bytes or none, or they are one container.
    for (guint i = 1, cells = 0; i < cuts->len && !search.exposed; i++) {
        search.offset = g_array_index(cuts, gint64, i - 1);
        search.size = g_array_index(cuts, gint64, i) - search.offset;
        if (!search.size || !may_change(group, &search))
            continue;
        always &= !passes_through(&search, walk->root);
        search.exposed |= ++cells > MOST_CELLS;
    }
    return (Exposure){!search.exposed, !search.exposed && always};
}
