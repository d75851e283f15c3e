// Scratch storage that is read after the loop: private copies, of which the last one written is kept.
#include "moves/private.h"
#include "moves/variable.h"

static const char keep_template[] = "#pragma omp critical\n"
                                    "if (${at} > ${last_at}) {\n"
                                    "\t${last_at} = ${at};\n"
                                    "\t${last} = ${name};\n"
                                    "}\n";

static void propose_lastprivate(const Site *site, const Storage *storage, Choice *choice)
{
    if (storage->role != ROLE_SCRATCH || !storage->live_out)
        return;
    const Type *type = variable_type(site, storage);
    bool named = type && !type->fixed_member;
    bool fits = storage->always_written ? named || private_root_fits(site, storage)
                                        : named && site->header && variable_writes_visible(site, storage);
    if (fits)
        choice_add(choice,
                   (Alternative){
                       .step = step_make("lastprivate", storage->name, storage->always_written ? NULL : "conditional"),
                       .evidence = storage->evidence,
                       .cost = private_cost(site, storage),
                   });
}

// Written out, because the compilers' own `lastprivate(conditional:)` takes only scalars and locks on each write.
static void emit_conditional(Region *region, const Storage *storage)
{
    const char *name = variable_for(region, storage), *at = variable_note_writes(region, storage, name);
    const char *last = region_name(region, "last_%s", name), *last_at = region_name(region, "last_%s", at);
    variable_initialize(region, storage);
    g_autofree char *subject = variable_subject(region->site, storage);
    region_comment(region, "`%s` keeps the value from the last iteration that sets it.", subject);
    region_declare(region, PART_BEFORE, region_copy(region, variable_type(region->site, storage), last, name));
    region_declare(region, PART_BEFORE, g_strdup_printf("long %s = -1;\n", last_at));
    region_clause(region, "firstprivate", name);
    region_add(region, PART_THREAD_END,
               code_fill(keep_template, "at", at, "last_at", last_at, "last", last, "name", name, NULL));
    variable_settle(region, g_strdup_printf("%s = %s;\n", name, last));
}

static void emit_lastprivate(Region *region, const Storage *storage, const char *argument)
{
    const Site *site = region->site;
    bool whole = private_root_fits(site, storage);
    if (!whole && !variable_claim(region, storage))
        return;
    if (argument) {
        emit_conditional(region, storage);
        return;
    }
    g_autofree char *name = whole ? variable_root_text(site, storage) : g_strdup(variable_for(region, storage));
    // With firstprivate too, a loop of no iterations leaves the value as it was.
    if (!whole || variable_used_before(site, site_root(site, storage))) {
        variable_initialize(region, storage);
        region_clause(region, "firstprivate", name);
    }
    region_clause(region, "lastprivate", name);
}

const Move move_lastprivate = {
    .name = "lastprivate",
    .kind = MOVE_STORAGE,
    .summary = "last value of `${subject}`",
    .propose = propose_lastprivate,
    .emit = emit_lastprivate,
};
