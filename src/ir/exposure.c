#include "ir/exposure.h"

#include "base/each.h"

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

// These members of a container make its old contents irrelevant, though they look at its pointers to do so.
static bool empties(const Walk *walk, const Effect *effect)
{
    static const char *const names[] = {"clear", "assign", "operator=", NULL};
    g_autoptr(GArray) stack = site_stack(walk, effect->touch.site);
    guint library = stack->len;
    while (library > 0 && !location_in_project(g_array_index(stack, Frame, library - 1).where))
        library--;
    const char *function = library < stack->len ? g_array_index(stack, Frame, library).function : NULL;
    if (!function || !g_strv_contains(names, function))
        return false;
    // The right side of an assignment is read in the same call; a group that is written there is the left one.
    EACH (Effect, other, effect->group->effects) {
        g_autoptr(GArray) own = other->writes ? site_stack(walk, other->touch.site) : NULL;
        if (own && own->len > library &&
            location_equal(g_array_index(own, Frame, library - 1).where,
                           g_array_index(stack, Frame, library - 1).where))
            return true;
    }
    return false;
}

// Returns whether the instruction writes all the bytes.
static bool visit_effects(Search *search, Site site)
{
    const GPtrArray *effects = g_hash_table_lookup(search->effects, site.value);
    bool covers = false;
    for (guint i = 0; effects && i < effects->len; i++) {
        const Effect *effect = effects->pdata[i];
        gint64 start = effect->place.offset->constant, end = start + effect->size;
        if (effect->touch.site.context != site.context)
            continue;
        if (search->container && empties(search->walk, effect))
            return true;
        if (search->container || (!effect->writes && start < search->offset + search->size && search->offset < end))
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

static bool is_written_at(const Group *group, gint64 offset)
{
    EACH (Effect, effect, group->effects)
        if (effect->writes && effect->place.offset->constant <= offset &&
            offset < effect->place.offset->constant + effect->size)
            return true;
    return false;
}

Exposure exposure_of(Walk *walk, const Group *group)
{
    if (!group_is_fixed(group))
        return (Exposure){0};
    g_autoptr(GHashTable) effects = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GArray) cuts = g_array_new(FALSE, FALSE, sizeof(gint64));
    EACH (Effect, effect, group->effects) {
        if (!g_hash_table_contains(effects, effect->touch.site.value))
            g_hash_table_insert(effects, effect->touch.site.value, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(effects, effect->touch.site.value), effect);
        gint64 ends[] = {effect->place.offset->constant, effect->place.offset->constant + effect->size};
        g_array_append_vals(cuts, ends, 2);
    }
    g_array_sort(cuts, compare_offsets);
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    Search search = {
        .walk = walk, .effects = effects, .running = running, .container = type_is_container(group->name->type)};
    bool always = true;
    // Between two cuts, every access covers all bytes or none. Bytes that nothing writes keep their first value.
    for (guint i = 1, cells = 0; i < cuts->len && !search.exposed && !(search.container && cells); i++) {
        search.offset = g_array_index(cuts, gint64, i - 1);
        search.size = g_array_index(cuts, gint64, i) - search.offset;
        if (!search.size || !is_written_at(group, search.offset))
            continue;
        always &= !passes_through(&search, walk->root);
        search.exposed |= ++cells > MOST_CELLS;
    }
    return (Exposure){!search.exposed, !search.exposed && always};
}
