// Scratch storage that nothing reads after the loop gets a copy in each thread.
#include "moves/private.h"

#include "base/each.h"
#include "moves/variable.h"

#define BYTES_PER_SECOND 5e9

// Whether a copy of the root holds a copy of the storage.
static bool root_owns(const Path *path)
{
    for (guint i = 0; i < path->steps->len; i++)
        if (path_step(path, i)->kind == PATH_POINTER || path_step(path, i)->kind == PATH_REFERENCE)
            return false;
    return true;
}

bool private_root_fits(const Site *site, const Storage *storage)
{
    const Decl *root = site_root(site, storage);
    if (!root || !root_owns(storage->path) || (root->kind != DECL_VARIABLE && root->kind != DECL_PARAMETER) ||
        root->per_thread || root->owner || !root->type->copyable || root->type->size > VARIABLE_MOST_BYTES ||
        (root->type->kind == TYPE_ARRAY && root->type->size < 0 && root->scope != SCOPE_LOCAL))
        return false;
    EACH (Storage, other, site->loop->storage) {
        if (!path_same_root(other->path, storage->path) || !root_owns(other->path))
            continue;
        bool lost = other->live_out && (!other->always_written || root->type->fixed_member);
        if (other->role != ROLE_SCRATCH || other->in_callee || other->aliased || lost)
            return false;
    }
    return true;
}

double private_cost(const Site *site, const Storage *storage)
{
    const Decl *root = site_root(site, storage);
    double bytes = root ? (double)MAX(root->type->size, 0) : 0;
    return site->loop->seconds > 0 && bytes > 1024
               ? bytes / BYTES_PER_SECOND * (double)site->loop->invocations / site->loop->seconds
               : 0;
}

static void propose_private(const Site *site, const Storage *storage, Choice *choice)
{
    if (storage->role != ROLE_SCRATCH || storage->live_out)
        return;
    if (private_root_fits(site, storage) || variable_type(site, storage))
        choice_add(choice, (Alternative){.step = step_make("private", storage->name, NULL),
                                         .evidence = storage->evidence,
                                         .cost = private_cost(site, storage)});
}

// Parts of an aggregate that the loop only reads must come along, and so must a value that only a trace calls unread.
static bool needs_value(const Site *site, const Storage *storage)
{
    const Decl *root = site_root(site, storage);
    if (root->type->kind == TYPE_ARRAY || root->type->kind == TYPE_RECORD || root->type->kind == TYPE_DEPENDENT)
        return variable_used_before(site, root);
    return storage->evidence != EVIDENCE_PROVEN && variable_has_value(site, root);
}

// Whether the storage is in a struct that is assigned whole, and that lastprivate takes care of.
static bool covered_by_live_member(const Site *site, const Storage *storage)
{
    g_autofree char *subject = variable_subject(site, storage);
    EACH (Storage, other, site->loop->storage) {
        g_autofree char *its_subject = other->live_out ? variable_subject(site, other) : NULL;
        if (g_strcmp0(its_subject, subject) == 0)
            return true;
    }
    return false;
}

static void emit_private(Region *region, const Storage *storage, const char *argument G_GNUC_UNUSED)
{
    if (!private_root_fits(region->site, storage)) {
        if (!covered_by_live_member(region->site, storage) && variable_claim(region, storage))
            region_clause(region, "firstprivate", variable_for(region, storage));
        return;
    }
    g_autofree char *root = variable_root_text(region->site, storage);
    region_clause(region, needs_value(region->site, storage) ? "firstprivate" : "private", root);
}

const Move move_private = {
    .name = "private",
    .kind = MOVE_STORAGE,
    .summary = "private `${subject}`",
    .propose = propose_private,
    .emit = emit_private,
};
