#include "moves/copy_fallback.h"

#include "base/each.h"
#include "moves/origin.h"
#include "moves/rebind.h"
#include "moves/updates.h"

// More would bury the loop's own logic.
#define MOST_UPDATES 4

// A statement that is rewritten to reach the copy cannot be replaced as well.
static bool keeps_its_text(const Site *site, const Storage *storage)
{
    Origin origin;
    if (!origin_find(site, storage, &origin) || !origin.variable || origin.in_callee)
        return false;
    g_autofree char *shadow = rebind_shadow(site->body, origin.variable, "", origin.type->kind == TYPE_POINTER);
    return shadow != NULL;
}

// The Updates of all the storage; NULL if one of them is out of reach.
static GPtrArray *body_updates(const Site *site, const GPtrArray *copied)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
    EACH (Storage, storage, copied) {
        bool possible = updates_may_interleave(site, storage) && keeps_its_text(site, storage);
        GPtrArray *updates = possible ? updates_find(site, storage) : NULL;
        if (!updates)
            return NULL;
        g_ptr_array_extend_and_steal(all, updates);
    }
    // In an inner loop the test would slow the usual case, and atomic updates would lose to the original loop.
    EACH (Update, update, all)
        if (!update_stands_in_body(site, update))
            return NULL;
    return updates_are_simple(all) && all->len <= MOST_UPDATES ? g_steal_pointer(&all) : NULL;
}

bool copy_fallback_possible(const Site *site, const GPtrArray *copied)
{
    g_autoptr(GPtrArray) updates = body_updates(site, copied);
    return updates != NULL;
}

static const char either_template[] = "if (${has_copies}) {\n"
                                      "\t${update};\n"
                                      "} else {\n"
                                      "\t${atomic}\n"
                                      "\t${update};\n"
                                      "}\n";

void copy_fallback_emit(Region *region, const GPtrArray *copied, const char *has_copies)
{
    g_autoptr(GPtrArray) updates = body_updates(region->site, copied);
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    EACH (Update, update, updates) {
        if (!g_hash_table_add(done, update->statement))
            continue;
        g_autofree char *text = code_quote(update->statement->file, update->statement->span, NULL);
        g_autofree char *code = code_fill(either_template, "has_copies", has_copies, "update", text, "atomic",
                                          update_atomic_directive(update), NULL);
        code_replace(region->body, update->statement, code, true);
    }
}
