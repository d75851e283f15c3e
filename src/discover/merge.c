#include "discover/merge.h"

#include "base/each.h"

Pattern merge_patterns(Pattern a, Pattern b)
{
    if (MAX(a, b) >= PATTERN_PIPELINE)
        return MAX(a, b);
    return a == PATTERN_UNKNOWN || b == PATTERN_UNKNOWN ? PATTERN_UNKNOWN : MAX(a, b);
}

static bool same_access(const Access *a, const Access *b)
{
    return !a || !b ? a == b : access_same(a, b);
}

static void add_accesses(GPtrArray *accesses, const GPtrArray *more)
{
    EACH (Access, access, more) {
        Access *same = NULL;
        EACH (Access, known, accesses)
            same = same_access(known, access) ? known : same;
        if (!same) {
            g_ptr_array_add(accesses, access_copy(access));
            continue;
        }
        same->ran |= access->ran;
        same->count += access->count;
        same->density += access->density;
    }
}

// `*p` in one copy is `p[]` in another.
static Storage *find_storage(const Loop *loop, const Storage *storage)
{
    Storage *named = loop_find_storage(loop, storage->name);
    EACH (Storage, known, loop->storage)
        if (!named && known->path->steps->len == storage->path->steps->len &&
            path_starts_with(known->path, storage->path) && storage->path->kind != ROOT_UNKNOWN &&
            !g_str_has_suffix(storage->name, ")"))
            return known;
    return named;
}

static void keep_if_equal(char **text, const char *other)
{
    if (g_strcmp0(*text, other) != 0)
        g_clear_pointer(text, g_free);
}

// Whether `own` has all the accesses of `other`, so that what is true of its source text covers both.
static bool is_covered(const Storage *own, const Storage *other)
{
    EACH (Access, access, other->accesses)
        if (!storage_lists(own, access))
            return false;
    return true;
}

// A reduction is right for elements that happen not to be shared; any other disagreement means order.
static void merge_role(Storage *own, const Storage *other)
{
    bool same = own->role == other->role && own->op == other->op && own->last_tie_wins == other->last_tie_wins;
    if (same)
        keep_if_equal(&own->constant, other->constant);
    if (same || (other->role == ROLE_DISJOINT && !other->ran))
        return;
    if (own->role == ROLE_REDUCTION && other->role == ROLE_DISJOINT && is_covered(own, other))
        return;
    bool updated_alike = other->role == ROLE_REDUCTION && is_covered(other, own);
    if (own->role == ROLE_DISJOINT && (!own->ran || other->role == ROLE_CARRIED || updated_alike)) {
        own->role = other->role;
        own->op = other->op;
        own->last_tie_wins = other->last_tie_wins;
        own->constant = own->constant ? own->constant : g_strdup(other->constant);
        return;
    }
    own->role = ROLE_CARRIED;
}

static void merge_path(Storage *own, const Storage *other)
{
    for (guint i = 0; i < own->path->steps->len && i < other->path->steps->len; i++) {
        PathStep *step = path_step(own->path, i);
        const PathStep *more = path_step(other->path, i);
        step->indexed |= more->indexed;
        step->whole_block &= more->whole_block;
        step->count = step->count == more->count ? step->count : 0;
        step->type = step->type == more->type ? step->type : NULL;
    }
    own->path->type = own->path->type == other->path->type ? own->path->type : NULL;
    own->value = own->value == other->value || own->value == VALUE_FLOAT ? own->value
                 : other->value == VALUE_FLOAT                           ? VALUE_FLOAT
                                                                         : VALUE_OTHER;
    if (!other->arrays->len)
        g_ptr_array_set_size(own->arrays, 0);
    EACH (Path, array, other->arrays)
        if (own->arrays->len)
            g_ptr_array_add(own->arrays, path_copy(array));
    own->overwritten &= other->overwritten;
    own->in_register |= other->in_register;
    own->aliased |= other->aliased;
    own->live_out |= other->live_out;
    own->in_callee |= other->in_callee;
    own->steers |= other->steers;
}

static void merge_storage(Loop *loop, const Storage *other)
{
    Storage *own = find_storage(loop, other);
    if (!own) {
        g_ptr_array_add(loop->storage, storage_copy(other));
        return;
    }
    merge_role(own, other);
    merge_path(own, other);
    own->evidence = MIN(own->evidence, other->evidence);
    own->ran |= other->ran;
    own->always_written &= other->always_written;
    keep_if_equal(&own->step, other->step);
    keep_if_equal(&own->extent, other->extent);
    add_accesses(own->accesses, other->accesses);
    add_accesses(own->overlaps, other->overlaps);
    add_accesses(own->rivals, other->rivals);
    add_accesses(own->handed, other->handed);
    add_accesses(own->takers, other->takers);
}

static void merge_hazard(Loop *loop, const Hazard *hazard)
{
    Storage *storage = hazard->storage ? find_storage(loop, hazard->storage) : NULL;
    g_autofree char *guard = hazard->guard ? guard_text(hazard->guard) : NULL;
    EACH (Hazard, known, loop->hazards) {
        g_autofree char *other = known->guard ? guard_text(known->guard) : NULL;
        if (known->kind == hazard->kind && known->storage == storage && same_access(known->first, hazard->first) &&
            same_access(known->second, hazard->second) && g_strcmp0(guard, other) == 0)
            return;
    }
    g_ptr_array_add(loop->hazards, hazard_copy(hazard, storage));
}

static void merge_names(Loop *loop, const Loop *copy)
{
    EACH (Path, input, copy->inputs)
        if (!paths_contain(loop->inputs, input))
            g_ptr_array_add(loop->inputs, path_copy(input));
    EACH (Frame, callee, copy->callees)
        loop_add_callee(loop, *callee);
}

static void merge_lists(Loop *loop, const Loop *copy)
{
    EACH (Storage, storage, copy->storage)
        if (storage->leader && !find_storage(loop, storage)->leader)
            find_storage(loop, storage)->leader = find_storage(loop, storage->leader);
    merge_names(loop, copy);
    loop->counted &= copy->counted;
    loop->uneven |= copy->uneven;
}

void merge_copy(Loop *loop, const Loop *copy)
{
    if (!loop->analysed) {
        loop->analysed = loop->counted = true;
        loop->pattern = copy->pattern;
    }
    loop->pattern = merge_patterns(loop->pattern, copy->pattern);
    loop->traced |= copy->traced;
    EACH (Storage, storage, copy->storage)
        merge_storage(loop, storage);
    EACH (Hazard, hazard, copy->hazards)
        merge_hazard(loop, hazard);
    EACH (Dependence, dependence, copy->dependences) {
        Dependence own = *dependence;
        own.storage = find_storage(loop, dependence->storage);
        own.from = access_copy(dependence->from);
        own.to = access_copy(dependence->to);
        loop_add_dependence(loop, g_memdup2(&own, sizeof own));
    }
    add_accesses(loop->exits, copy->exits);
    merge_lists(loop, copy);
}

void merge_take_sizes(Loop *loop, const Loop *copy)
{
    EACH (Storage, own, loop->storage) {
        const Storage *real = find_storage(copy, own);
        g_free(own->extent);
        own->extent = real ? g_strdup(real->extent) : NULL;
        if (real) {
            path_free(own->path);
            own->path = path_copy(real->path);
        }
    }
}

static bool has_hazard_at(const Loop *loop, const Access *access)
{
    EACH (Hazard, hazard, loop->hazards)
        if (same_access(hazard->first, access) || same_access(hazard->second, access))
            return true;
    return false;
}

static void add_untried(Loop *loop, Storage *storage, const Access *access)
{
    Hazard hazard = {.kind = HAZARD_UNTRIED,
                     .first = (Access *)access,
                     .message = "when the loop is reached by a call that never ran, this orders its iterations",
                     .advice = ADVICE_UNTRIED};
    g_ptr_array_add(loop->hazards, hazard_copy(&hazard, storage));
}

static void merge_untried_storage(Loop *loop, const Storage *other)
{
    Storage *own = find_storage(loop, other);
    bool covered = own && is_covered(own, other);
    if (!own)
        g_ptr_array_add(loop->storage, own = storage_copy(other));
    bool answered = other->role == ROLE_DISJOINT || own->role == other->role || own->role == ROLE_SCRATCH || !own->ran;
    // The same text may reduce in another way in each instance of a template.
    bool both_reduce = own->role == ROLE_REDUCTION && other->role == ROLE_REDUCTION;
    if ((!covered || !answered) && other->role == ROLE_CARRIED && other->accesses->len)
        add_untried(loop, own, other->accesses->pdata[0]);
    else if (!covered || !answered || both_reduce)
        merge_role(own, other);
    merge_path(own, other);
    keep_if_equal(&own->step, other->step);
    if (other->role == own->role)
        keep_if_equal(&own->extent, other->extent);
}

void merge_untried_copy(Loop *loop, const Loop *copy)
{
    EACH (Storage, storage, copy->storage)
        merge_untried_storage(loop, storage);
    EACH (Hazard, hazard, copy->hazards) {
        const Storage *own = hazard->storage ? find_storage(loop, hazard->storage) : NULL;
        bool with_itself = own && hazard->second && storage_lists(own, hazard->second);
        // Without coverage this copy could not find the guard, or the role, that the traced ones have.
        bool answered =
            (with_itself && own->role != ROLE_DISJOINT) ||
            (!hazard->guard && (with_itself ? own->evidence == EVIDENCE_TESTED || has_hazard_at(loop, hazard->first)
                                            : !own && has_hazard_at(loop, hazard->first)));
        if (!answered)
            merge_hazard(loop, hazard);
    }
    add_accesses(loop->exits, copy->exits);
    merge_lists(loop, copy);
}
