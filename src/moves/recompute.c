// A second counter in the body, such as `k++` or `*dst++`, is computed from the number of the iteration.
#include "moves/counter.h"

static void propose_recompute(const Site *site, const Storage *storage, Choice *choice)
{
    if (storage->role != ROLE_COUNTER || !site->header || !site_clause_reaches(site, storage))
        return;
    const Decl *variable = site_root(site, storage);
    Advance advance;
    bool whole = storage->path->steps->len == 0;
    if (type_jumps(variable->type) && (advance_find(site->statement, variable, &advance) || (storage->step && whole)))
        choice_add(choice,
                   (Alternative){.step = step_make("recompute", storage->name, NULL), .evidence = storage->evidence});
}

static void emit_recompute(Region *region, const Storage *storage, const char *argument G_GNUC_UNUSED)
{
    const Decl *variable = site_root(region->site, storage);
    Advance advance;
    if (advance_find(region->site->statement, variable, &advance)) {
        counter_add_advance(region, &advance);
        return;
    }
    bool bare = g_regex_match_simple("^\\w+$", storage->step, G_REGEX_RAW, 0);
    g_autofree char *stride = g_strdup_printf(bare ? "%s" : "(%s)", storage->step);
    counter_add(region, variable, g_str_equal(stride, "1") ? NULL : stride, false);
}

const Move move_recompute = {
    .name = "recompute",
    .kind = MOVE_STORAGE,
    .summary = "`${subject}` computed from the counter",
    .propose = propose_recompute,
    .emit = emit_recompute,
};
