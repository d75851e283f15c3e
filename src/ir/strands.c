#include "ir/strands.h"

#include "base/each.h"
#include "ir/conclusion.h"
#include "ir/debug.h"
#include "ir/parts.h"

enum { MOST_PAIRS = 200000 };

typedef enum {
    CLASH_DIVIDED, // each stays in its own part, as a trace must confirm
    CLASH_UPDATES, // both only update one integer reduction
    CLASH_OPEN,
} ClashKind;

// Two effects of different strands that proof has not kept apart. The first writes.
typedef struct {
    Effect *write, *other;
    ClashKind kind;
} Clash;

struct Strands {
    const GArray *extents;
    Footprint *footprint;
    GPtrArray *groups;
    Parts *parts; // NULL unless the strands all call one function that was not inlined
    GArray *clashes;
    GHashTable *numbers; // Effect -> its strand, plus 1
    GHashTable *settled; // set of texts: two groups and two strands that have a clash that is not divided
    guint pairs;
};

// -1 if that is not known.
static int strand_at(const Strands *strands, Site site)
{
    const Walk *walk = strands->footprint->walk;
    g_autoptr(GArray) stack = debug_stack(walk->program->module, site_in(site, walk->root).value);
    guint own = walk->copy->frames_above;
    int strand = own < stack->len ? extents_find(strands->extents, g_array_index(stack, Frame, own).where) : -1;
    return strand < (int)strands->extents->len ? strand : -1;
}

static int strand_of(const Strands *strands, const Effect *effect)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(strands->numbers, effect)) - 1;
}

static Parts *find_parts(const Strands *strands)
{
    Walk *walk = strands->footprint->walk;
    g_autoptr(GPtrArray) calls = g_ptr_array_new();
    g_ptr_array_set_size(calls, (gint)strands->extents->len);
    guint found = 0;
    LLVMValueRef function = NULL;
    EACH (Context, context, walk->contexts) {
        if (context->parent != walk->root)
            continue;
        int strand = strand_at(strands, (Site){walk->root, context->call});
        function = function ? function : context->cfg->function;
        if (strand < 0 || calls->pdata[strand] || ir_callee(context->call) != function)
            return NULL;
        calls->pdata[strand] = context;
        found++;
    }
    return found == calls->len ? parts_new(walk, calls) : NULL;
}

static bool is_integer_reduction(const Group *group)
{
    return group->op && !group->leads->len && group->name->type && group->name->type->kind == TYPE_INTEGER &&
           !(group->name->path->kind == ROOT_LOCAL && path_in_place(group->name->path));
}

static bool states_meet(const char *a, const char *b)
{
    return a == b || (g_str_equal(a, "a file") && g_str_has_prefix(b, "std")) ||
           (g_str_equal(b, "a file") && g_str_has_prefix(a, "std"));
}

static void judge_pair(Strands *strands, Effect *write, Effect *other)
{
    Walk *walk = strands->footprint->walk;
    int first = strand_of(strands, write), second = strand_of(strands, other);
    if (!write->writes || (first == second && first >= 0) || ++strands->pairs > MOST_PAIRS)
        return;
    g_autofree char *key = g_strdup_printf("%p %p %d %d", (void *)write->group, (void *)other->group, first, second);
    bool settled = g_hash_table_contains(strands->settled, key);
    if ((settled && !strands->parts) ||
        (!write->state && conflict_between(walk, side_of(walk, write), side_of(walk, other)) == CONFLICT_NONE))
        return;
    Clash clash = {write, other, CLASH_OPEN};
    if (!write->state && strands->parts && parts_divide(strands->parts, write, other))
        clash.kind = CLASH_DIVIDED;
    else if (write->group == other->group && is_integer_reduction(write->group))
        clash.kind = CLASH_UPDATES;
    if (clash.kind != CLASH_DIVIDED)
        g_hash_table_add(strands->settled, g_steal_pointer(&key));
    g_array_append_val(strands->clashes, clash);
}

static bool may_meet(const Group *group, const Group *other)
{
    const Effect *a = group->effects->len ? group->effects->pdata[0] : NULL;
    const Effect *b = other->effects->len ? other->effects->pdata[0] : NULL;
    if (!a || !b || !group->written || !a->state != !b->state)
        return false;
    return a->state ? states_meet(a->state, b->state) : group_meets(group, other);
}

static void find_clashes(Strands *strands)
{
    EACH (Effect, effect, strands->footprint->effects)
        g_hash_table_insert(strands->numbers, effect, GINT_TO_POINTER(strand_at(strands, effect->touch.site) + 1));
    EACH (Group, group, strands->groups)
        EACH (Group, rival, strands->groups)
            for (guint i = 0; may_meet(group, rival) && i < group->effects->len && strands->pairs <= MOST_PAIRS; i++)
                EACH (Effect, other, rival->effects)
                    judge_pair(strands, group->effects->pdata[i], other);
}

Strands *strands_new(Program *program, const LoopCopy *copy, const GArray *extents)
{
    Strands *strands = g_new(Strands, 1);
    *strands = (Strands){.extents = extents,
                         .footprint = footprint_new(program, copy),
                         .clashes = g_array_new(FALSE, FALSE, sizeof(Clash)),
                         .numbers = g_hash_table_new(NULL, NULL),
                         .settled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    strands->groups = strands->footprint->too_large ? g_ptr_array_new() : groups_new(strands->footprint);
    if (!strands->footprint->too_large) {
        strands->parts = find_parts(strands);
        find_clashes(strands);
    }
    return strands;
}

void strands_free(Strands *strands)
{
    g_clear_pointer(&strands->parts, parts_free);
    g_array_unref(strands->clashes);
    g_hash_table_unref(strands->numbers);
    g_hash_table_unref(strands->settled);
    g_ptr_array_unref(strands->groups);
    footprint_free(strands->footprint);
    g_free(strands);
}

const LoopCopy *strands_copy(const Strands *strands)
{
    return strands->footprint->walk->copy;
}

bool strands_watch(const Strands *strands, GHashTable *watched)
{
    bool any = false;
    for (guint i = 0; i < strands->clashes->len; i++) {
        Clash clash = g_array_index(strands->clashes, Clash, i);
        if (clash.write->state || clash.kind == CLASH_UPDATES)
            continue;
        g_hash_table_add(watched, clash.write->touch.site.value);
        g_hash_table_add(watched, clash.other->touch.site.value);
        any = true;
    }
    return any;
}

static void add_dependence(Conclusion *conclusion, Storage *storage, const Effect *from, const Effect *to,
                           guint64 count)
{
    DependenceKind kind = !from->writes ? DEPENDENCE_ANTI : to->writes ? DEPENDENCE_OUTPUT : DEPENDENCE_FLOW;
    storage->role = ROLE_CARRIED;
    conclusion_dependence(conclusion, (Dependence){kind, storage, effect_access(conclusion, from),
                                                   effect_access(conclusion, to), count, 0});
}

static bool add_seen(Conclusion *conclusion, Storage *storage, Clash clash)
{
    bool seen = false;
    EACH (TraceDependence, found, conclusion->trace->dependences) {
        for (int turned = 0; turned < 2; turned++) {
            const Effect *from = turned ? clash.other : clash.write, *to = turned ? clash.write : clash.other;
            if (found->source != from->touch.site.value || found->sink != to->touch.site.value)
                continue;
            if (storage->role != ROLE_CARRIED || found->kind == DEPENDENCE_FLOW)
                add_dependence(conclusion, storage, from, to, found->count);
            seen = true;
        }
    }
    return seen;
}

// Where the project's own text leads to the effect.
static char *place_of(const Conclusion *conclusion, const Effect *effect)
{
    Access *access = effect_access(conclusion, effect);
    char *text = location_text(access->where);
    access_free(access);
    return text;
}

// Coverage leaves out the block after the loop, which recursion does run inside it.
static bool was_reached(const Conclusion *conclusion, const Effect *effect)
{
    return effect_ran(conclusion, effect) || trace_access(conclusion->trace, effect->touch.site.value);
}

// A library's code, such as that of std::sort, counts as run if any access of the same call did.
static GHashTable *find_cold_effects(const Conclusion *conclusion)
{
    GHashTable *cold = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) reached = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    EACH (Effect, effect, conclusion->footprint->effects)
        if (conclusion->trace && was_reached(conclusion, effect))
            g_hash_table_add(reached, place_of(conclusion, effect));
    EACH (Effect, effect, conclusion->footprint->effects) {
        g_autofree char *place = was_reached(conclusion, effect) ? NULL : place_of(conclusion, effect);
        Location where = debug_location(conclusion->walk->program->module, effect->touch.site.value);
        if (place && (location_in_project(where) || !g_hash_table_contains(reached, place)))
            g_hash_table_add(cold, effect);
    }
    return cold;
}

static bool is_new(const Strands *strands, GHashTable *told, Clash clash, HazardKind kind)
{
    return g_hash_table_add(told, g_strdup_printf("%p %d %d %d", (void *)clash.write->group, kind,
                                                  strand_of(strands, clash.write), strand_of(strands, clash.other)));
}

static void conclude_clash(const Strands *strands, Conclusion *conclusion, Clash clash, GHashTable *told,
                           GHashTable *never_ran)
{
    Storage *storage = conclusion_storage(conclusion, clash.write->group);
    if (clash.write->state) {
        if (is_new(strands, told, clash, HAZARD_CALL))
            add_dependence(conclusion, storage, clash.write, clash.other, 0);
    } else if (clash.kind == CLASH_UPDATES) {
        storage->role = storage->role == ROLE_CARRIED ? ROLE_CARRIED : ROLE_REDUCTION;
        storage->op = clash.write->group->op;
    } else if (conclusion->trace && add_seen(conclusion, storage, clash)) {
        return;
    } else if (clash.kind == CLASH_OPEN && is_new(strands, told, clash, HAZARD_INDEX)) {
        conclusion_hazard(
            conclusion, HAZARD_INDEX, storage, effect_access(conclusion, clash.write),
            effect_access(conclusion, clash.other),
            g_strdup("`{0}` is written here, and on another input another of the calls could reach it as `{1}`"),
            g_strdup("give each call its own array, range or subtree, and index by that alone; or vouch "
                     "for the calls with --assume"));
    } else if (clash.kind == CLASH_DIVIDED) {
        storage->evidence = EVIDENCE_TESTED;
        const Effect *cold = g_hash_table_contains(never_ran, clash.write) ? clash.write : clash.other;
        if (g_hash_table_contains(never_ran, cold) && is_new(strands, told, clash, HAZARD_UNTRIED))
            conclusion_hazard(conclusion, HAZARD_UNTRIED, storage, effect_access(conclusion, cold), NULL,
                              g_strdup("this access to `{0}` never ran, and could touch another call's part"),
                              g_strdup(ADVICE_UNTRIED));
    }
}

static void add_hazard_at(Conclusion *conclusion, HazardKind kind, Site site, const char *message, const char *advice)
{
    conclusion_hazard(conclusion, kind, NULL, conclusion_access(conclusion, site, false), NULL, g_strdup(message),
                      g_strdup(advice));
}

static void add_escapes(Conclusion *conclusion)
{
    const Footprint *footprint = conclusion->footprint;
    for (guint i = 0; i < footprint->exits->len; i++) {
        const Exit *exit = &g_array_index(footprint->exits, Exit, i);
        if (exit->site.value && exit->kind != EXIT_ERROR)
            add_hazard_at(conclusion, HAZARD_EXIT, exit->site,
                          "this can throw or jump out of one of the calls, and the later ones must then not run",
                          "return a flag instead, and act on it after the calls");
    }
    for (guint i = 0; i < footprint->unknown_calls->len; i++)
        add_hazard_at(conclusion, HAZARD_CALL, g_array_index(footprint->unknown_calls, Site, i),
                      "this uses thread-local storage, or runs code whose reads and writes are not known",
                      "add its source to the build, or move it out of the calls");
    if (footprint->errno_test)
        add_hazard_at(conclusion, HAZARD_CALL, (Site){footprint->walk->root, footprint->errno_test},
                      "`errno` is tested here for all the calls, but each thread would have its own",
                      "test it inside the calls, and return a flag");
}

static void add_seam(const Strands *strands, Conclusion *conclusion, Seam seam, SpellArgument spell, void *data)
{
    g_autofree char *begin = spell(seam.before, seam.begin, seam.parameters, data);
    g_autofree char *end = spell(seam.before, seam.end, seam.parameters, data);
    g_autofree char *next = spell(seam.after, seam.begin, seam.parameters, data);
    GArray *stack = g_array_new(FALSE, FALSE, sizeof(Frame));
    Frame frame = {g_array_index(strands->extents, Extent, seam.after).begin, conclusion->loop->function};
    Hazard *hazard =
        conclusion_hazard(conclusion, HAZARD_OVERLAP, NULL, access_new(true, g_array_append_val(stack, frame)), NULL,
                          g_strdup("the ranges that the calls get could overlap"),
                          g_strdup("compute the ends of the ranges before the calls"));
    if (!begin || !end || !next)
        return;
    hazard->guard = guard_of_condition(seam.counted ? g_strdup_printf("%s + %s <= %s", begin, end, next)
                                                    : g_strdup_printf("%s < %s", end, next));
}

static void add_storage(Conclusion *conclusion)
{
    EACH (Group, group, conclusion->groups) {
        bool is_variable = !group->effects->len;
        RootKind root = group->name->path->kind;
        if (group->written && !(is_variable && root == ROOT_UNKNOWN))
            conclusion_storage(conclusion, group)->role = !is_variable         ? ROLE_DISJOINT
                                                          : root == ROOT_LOCAL ? ROLE_SCRATCH
                                                                               : ROLE_CARRIED;
    }
}

Loop *strands_conclude(const Strands *strands, const LoopTrace *trace, SpellArgument spell, void *data)
{
    const Footprint *footprint = strands->footprint;
    const LoopCopy *copy = strands_copy(strands);
    Loop *loop = loop_new(copy->where, debug_subprogram(footprint->walk->program->module, copy->subprogram).function);
    if (footprint->too_large || strands->pairs > MOST_PAIRS)
        return loop;
    g_autoptr(GHashTable) storage = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Conclusion conclusion = {.footprint = footprint,
                             .walk = footprint->walk,
                             .groups = strands->groups,
                             .trace = trace,
                             .loop = loop,
                             .storage = storage};
    loop->analysed = loop->counted = true;
    loop->traced = trace && trace->complete;
    add_storage(&conclusion);
    g_autoptr(GHashTable) never_ran = find_cold_effects(&conclusion);
    for (guint i = 0; i < strands->clashes->len; i++)
        conclude_clash(strands, &conclusion, g_array_index(strands->clashes, Clash, i), told, never_ran);
    for (guint i = 0; strands->parts && i < parts_seams(strands->parts)->len; i++)
        add_seam(strands, &conclusion, g_array_index(parts_seams(strands->parts), Seam, i), spell, data);
    add_escapes(&conclusion);
    study_add_callees(&conclusion);
    return loop;
}
