// A minimum or maximum with what is recorded alongside it, such as its index. Each thread finds its own and notes the
// iteration; the iterations then decide ties just as the original order did.
#include "base/each.h"
#include "moves/variable.h"

static const char merge_template[] = "#pragma omp critical\n"
                                     "if (${at} >= 0 && (${own} ${better} ${best} ||\n"
                                     "\t(${own} == ${best} && ${at} ${tie} ${best_at}))) {\n"
                                     "\t${best_at} = ${at};\n"
                                     "\t${copies}\n"
                                     "}\n";

static bool in_group(const Storage *storage, const Storage *leader)
{
    return storage == leader || (storage->role == ROLE_FOLLOWER && storage->leader == leader);
}

// A follower whose writes can be noted, if all of the group can be copied for each thread; otherwise NULL.
static const Storage *witness_of(const Site *site, const Storage *leader)
{
    const Storage *witness = NULL;
    EACH (Storage, storage, site->loop->storage) {
        if (!in_group(storage, leader))
            continue;
        if (!variable_type(site, storage))
            return NULL;
        if (!witness && storage != leader && variable_writes_visible(site, storage))
            witness = storage;
    }
    return witness;
}

static void propose_extremum(const Site *site, const Storage *storage, Choice *choice)
{
    const Storage *leader = storage->role == ROLE_FOLLOWER ? storage->leader : storage;
    if (site->header && leader && leader->role == ROLE_REDUCTION &&
        (leader->op == REDUCE_MIN || leader->op == REDUCE_MAX) && witness_of(site, leader))
        choice_add(choice, (Alternative){
                               .step = step_make("extremum", storage->name,
                                                 storage != leader          ? "follower"
                                                 : leader->op == REDUCE_MIN ? "minimum"
                                                                            : "maximum"),
                               .evidence = storage->evidence,
                           });
}

// Gives each thread its own copy, and adds to `copies` the statement that publishes it. Sets `names` to the thread's
// value and the overall one.
static void copy_for_threads(Region *region, const Storage *storage, GString *copies, const char *names[2])
{
    if (!variable_claim(region, storage))
        return;
    g_autofree char *subject = variable_subject(region->site, storage);
    const char *own = variable_for(region, storage), *best = region_name(region, "overall_%s", subject);
    variable_initialize(region, storage);
    region_declare(region, PART_BEFORE, region_copy(region, variable_type(region->site, storage), best, own));
    region_clause(region, "firstprivate", own);
    g_string_append_printf(copies, "%s = %s;\n", best, own);
    variable_settle(region, g_strdup_printf("%s = %s;\n", own, best));
    // The rest of the name is a member, if the variable is a whole struct.
    g_autofree char *own_value = g_strconcat(own, storage->name + strlen(subject), NULL);
    g_autofree char *best_value = g_strconcat(best, storage->name + strlen(subject), NULL);
    names[0] = g_intern_string(own_value);
    names[1] = g_intern_string(best_value);
}

static void emit_extremum(Region *region, const Storage *leader, const char *argument G_GNUC_UNUSED)
{
    if (leader->role == ROLE_FOLLOWER)
        return;
    g_autoptr(GString) copies = g_string_new(NULL);
    const char *names[2] = {0}, *follower_names[2];
    copy_for_threads(region, leader, copies, names);
    EACH (Storage, storage, region->site->loop->storage)
        if (storage != leader && in_group(storage, leader))
            copy_for_threads(region, storage, copies, follower_names);
    const char *at = variable_note_writes(region, witness_of(region->site, leader), leader->name);
    const char *best_at = region_name(region, "%s_at", names[1]);
    region_declare(region, PART_BEFORE, g_strdup_printf("long %s = -1;\n", best_at));
    region_comment(region, "Each thread finds its own `%s`; among equals, the %s iteration wins.", leader->name,
                   leader->last_tie_wins ? "latest" : "earliest");
    region_add(region, PART_THREAD_END,
               code_fill(merge_template, "at", at, "own", names[0], "best", names[1], "best_at", best_at, "better",
                         leader->op == REDUCE_MIN ? "<" : ">", "tie", leader->last_tie_wins ? ">" : "<", "copies",
                         copies->str, NULL));
}

static char *describe_extremum(Step step)
{
    bool follows = g_strcmp0(step.argument, "follower") == 0;
    return g_strdup_printf("%s `%s`", follows ? "with its" : step.argument, step.subject);
}

const Move move_extremum = {
    .name = "extremum",
    .kind = MOVE_STORAGE,
    .describe = describe_extremum,
    .propose = propose_extremum,
    .emit = emit_extremum,
};
