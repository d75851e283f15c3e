// With --allow-races, updates of an array's elements stay unsynchronized, and one is lost when two threads collide.
// A plain racy `+=` would be undefined, and could keep the element in a register for long; this one loads and stores
// once, each atomically.
#include "base/each.h"
#include "moves/updates.h"

#include <string.h>

#define COST 0.05

static const char racy_template[] =
    "#ifndef HEDDLE_RACY\n"
    "// Deliberately not synchronized: if two threads update the same element at once, one\n"
    "// update is lost. Relaxed atomic loads and stores keep the behaviour defined.\n"
    "#define HEDDLE_RACY(target, op, term) do { \\\n"
    "\t__typeof__((target) + (term)) heddle_term = (term); \\\n"
    "\t__typeof__(&(target)) heddle_address = &(target); \\\n"
    "\t__typeof__(target) heddle_value; \\\n"
    "\t__atomic_load(heddle_address, &heddle_value, __ATOMIC_RELAXED); \\\n"
    "\theddle_value op heddle_term; \\\n"
    "\t__atomic_store(heddle_address, &heddle_value, __ATOMIC_RELAXED); \\\n"
    "} while (0)\n"
    "#endif\n";

static void propose(const Site *site, const Storage *storage, Choice *choice)
{
    // On a single variable collisions are the rule.
    if (!site->context->allow_races || site->context->reproducible || storage->steers ||
        storage->value == VALUE_POINTER || storage->op == REDUCE_SET || !strstr(storage->name, "[]"))
        return;
    g_autoptr(GPtrArray) updates = updates_may_interleave(site, storage) ? updates_find(site, storage) : NULL;
    if (!updates || !updates_are_simple(updates))
        return;
    choice_add(choice, (Alternative){
                           .step = step_make("racy", storage->name, NULL),
                           .evidence = EVIDENCE_STATISTICAL,
                           .cost = COST,
                           .reorders = updates_round(storage),
                           .races = true,
                       });
}

static void emit(Region *region, const Storage *storage, const char *argument G_GNUC_UNUSED)
{
    region_comment(region, "Races are allowed on %s: a few updates may be lost, so results vary.", storage->name);
    g_autoptr(GPtrArray) updates = updates_of_plan(region, "racy", storage);
    EACH (Update, update, updates) {
        if (!updates_claim(region, "racy", update->statement))
            continue;
        rewrite_helper(region->rewrite, update->statement, "HEDDLE_RACY", racy_template);
        g_autofree char *target = node_text(update->target);
        g_autofree char *term = update->term ? node_text(update->term) : g_strdup("1");
        g_autofree char *text = g_strdup_printf("HEDDLE_RACY(%s, %s=, %s)", target, update->op, term);
        edits_replace(updates_edits(region, update->statement), update->statement->file, update->statement->span, text);
    }
}

const Move move_racy = {
    .name = "racy",
    .kind = MOVE_STORAGE,
    .summary = "RACES ALLOWED: updates of `${subject}` may be lost",
    .propose = propose,
    .emit = emit,
};
