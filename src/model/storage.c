#include "model/storage.h"

#include "base/each.h"

static const char *const evidence_names[] = {"none", "assumed", "statistical", "tested", "guarded", "proven"};

Access *access_new(bool writes, GArray *stack)
{
    Access *access = g_new0(Access, 1);
    access->writes = writes;
    access->ran = true;
    access->stack = stack;
    for (guint i = 0; i < stack->len; i++) {
        Location where = g_array_index(stack, Frame, i).where;
        if (i == 0 || location_in_project(where))
            access->where = where;
    }
    return access;
}

Access *access_copy(const Access *access)
{
    Access *copy = g_memdup2(access, sizeof *access);
    g_array_ref(copy->stack);
    return copy;
}

void access_free(Access *access)
{
    if (!access)
        return;
    g_array_unref(access->stack);
    g_free(access);
}

bool access_same(const Access *a, const Access *b)
{
    bool same = a->writes == b->writes && a->stack->len == b->stack->len;
    for (guint i = a->stack->len; same && i-- > 0;)
        same = location_equal(g_array_index(a->stack, Frame, i).where, g_array_index(b->stack, Frame, i).where);
    return same;
}

Storage *storage_new(Path *path)
{
    Storage *storage = g_new0(Storage, 1);
    storage->path = path;
    storage->name = path_text(path);
    storage->ran = true;
    storage->arrays = g_ptr_array_new_with_free_func((GDestroyNotify)path_free);
    storage->accesses = g_ptr_array_new_with_free_func((GDestroyNotify)access_free);
    storage->overlaps = g_ptr_array_new_with_free_func((GDestroyNotify)access_free);
    storage->rivals = g_ptr_array_new_with_free_func((GDestroyNotify)access_free);
    storage->handed = g_ptr_array_new_with_free_func((GDestroyNotify)access_free);
    storage->takers = g_ptr_array_new_with_free_func((GDestroyNotify)access_free);
    return storage;
}

static GPtrArray *copy_accesses(const GPtrArray *accesses)
{
    GPtrArray *copies = g_ptr_array_new_with_free_func((GDestroyNotify)access_free);
    EACH (Access, access, accesses)
        g_ptr_array_add(copies, access_copy(access));
    return copies;
}

Storage *storage_copy(const Storage *storage)
{
    Storage *copy = g_memdup2(storage, sizeof *storage);
    copy->name = g_strdup(storage->name);
    copy->path = path_copy(storage->path);
    copy->step = g_strdup(storage->step);
    copy->constant = g_strdup(storage->constant);
    copy->extent = g_strdup(storage->extent);
    copy->leader = NULL;
    copy->arrays = g_ptr_array_new_with_free_func((GDestroyNotify)path_free);
    EACH (Path, array, storage->arrays)
        g_ptr_array_add(copy->arrays, path_copy(array));
    copy->accesses = copy_accesses(storage->accesses);
    copy->overlaps = copy_accesses(storage->overlaps);
    copy->rivals = copy_accesses(storage->rivals);
    copy->handed = copy_accesses(storage->handed);
    copy->takers = copy_accesses(storage->takers);
    return copy;
}

void storage_free(Storage *storage)
{
    if (!storage)
        return;
    g_free(storage->name);
    path_free(storage->path);
    g_free(storage->step);
    g_free(storage->constant);
    g_free(storage->extent);
    g_ptr_array_unref(storage->arrays);
    g_ptr_array_unref(storage->accesses);
    g_ptr_array_unref(storage->overlaps);
    g_ptr_array_unref(storage->rivals);
    g_ptr_array_unref(storage->handed);
    g_ptr_array_unref(storage->takers);
    g_free(storage);
}

bool storage_named_in_callee(const Storage *storage)
{
    if (storage->path->kind != ROOT_GLOBAL && storage->path->kind != ROOT_STATIC)
        return false;
    EACH (Access, access, storage->accesses)
        for (guint i = 1; i < access->stack->len; i++)
            if (location_in_project(g_array_index(access->stack, Frame, i).where))
                return true;
    return false;
}

static bool names_generator(const char *name)
{
    static const char *const words[] = {"rand", "rng", "seed", "lcg", "mersenne"};
    for (gsize i = 0; name && i < G_N_ELEMENTS(words); i++)
        if (strcasestr(name, words[i]))
            return true;
    return false;
}

bool storage_looks_like_generator(const Storage *storage)
{
    bool named = names_generator(storage->name);
    EACH (Access, access, storage->accesses)
        for (guint i = 1; i < access->stack->len; i++) {
            const Frame *frame = &g_array_index(access->stack, Frame, i);
            named |= names_generator(frame->function) ||
                     (frame->where.file && g_str_has_suffix(frame->where.file, "/bits/random.tcc"));
        }
    return named && storage->value != VALUE_POINTER;
}

bool storage_lists(const Storage *storage, const Access *access)
{
    EACH (Access, known, storage->accesses)
        if (access_same(known, access))
            return true;
    return false;
}

double storage_density(const Storage *storage)
{
    double density = 0;
    EACH (Access, access, storage->accesses)
        density = MAX(density, access->density);
    return density;
}

const char *evidence_name(Evidence evidence)
{
    return evidence_names[evidence];
}

bool evidence_parse(const char *name, Evidence *evidence)
{
    for (Evidence level = EVIDENCE_ASSUMED; level <= EVIDENCE_PROVEN; level++) {
        if (g_str_equal(name, evidence_names[level])) {
            *evidence = level;
            return true;
        }
    }
    return false;
}

const char *role_name(Role role)
{
    static const char *const names[] = {"disjoint", "counter", "scratch", "reduction", "follower", "cache", "carried"};
    return names[role];
}

const char *reduce_op_name(ReduceOp op)
{
    static const char *const names[] = {"none", "+", "*", "&", "|", "^", "min", "max", "set"};
    return names[op];
}
