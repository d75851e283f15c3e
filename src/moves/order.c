// The order in which a few long iterations are started. Starting from the end keeps a costly last one from running
// alone. Spreading them keeps threads that write to neighbouring elements off each other's cache lines.
#include "base/each.h"
#include "moves/region.h"

// With more, the last iteration is too small a part to matter, and chunks keep threads apart.
#define MOST_TRIPS_PER_THREAD 64
#define SHORTEST_ITERATION_SECONDS 1e-4
// Writes to one element in one iteration, beyond which sharing its cache line shows.
#define MANY_WRITES 4

// Whether iterations keep writing to one small element each.
static bool hammers_neighbours(const Loop *loop)
{
    EACH (Storage, storage, loop->storage) {
        const Path *path = storage->path;
        bool field = path->steps->len > 0 && path_step(path, path->steps->len - 1)->kind == PATH_FIELD;
        guint indices = 0;
        for (guint i = 0; i < path->steps->len; i++)
            indices += path_step(path, i)->indexed;
        EACH (Access, access, storage->accesses)
            if (storage->role == ROLE_DISJOINT && field && indices <= 1 && access->writes &&
                (access->count > MANY_WRITES * loop->iterations || (!loop->traced && access->stack->len > 1)))
                return true;
    }
    return false;
}

static bool depends_on_order(const Loop *loop)
{
    EACH (Storage, storage, loop->storage)
        if (storage->role == ROLE_FOLLOWER || (storage->role == ROLE_SCRATCH && storage->live_out))
            return true;
    return false;
}

static void propose_order(const Site *site, const Storage *storage G_GNUC_UNUSED, Choice *choice)
{
    if (site_trips(site) > MOST_TRIPS_PER_THREAD * site->context->threads || site->context->reproducible ||
        site_iteration_seconds(site) < SHORTEST_ITERATION_SECONDS || depends_on_order(site->loop))
        return;
    bool uneven = site->loop->uneven, crowded = hammers_neighbours(site->loop);
    if (!uneven && !crowded)
        return;
    choice_add_tuning(choice, NULL, NULL, 0.01);
    if (crowded)
        choice_add_tuning(choice, "order", uneven ? "reverse,spread" : "spread", 0);
    if (uneven)
        choice_add_tuning(choice, "order", "reverse", 0.02);
}

static bool accepts_order(const char *argument)
{
    return argument && g_regex_match_simple("^(reverse|spread|reverse,spread)$", argument, G_REGEX_RAW, 0);
}

static void emit_order(Region *region, const Storage *storage G_GNUC_UNUSED, const char *argument)
{
    if (depends_on_order(region->site->loop))
        rewrite_fail(region->rewrite, "the results of the loop at %s:%u depend on the order of its iterations",
                     region->site->file->name, region->site->statement->where.line);
    region->reverse = strstr(argument, "reverse") != NULL;
    region->spread = strstr(argument, "spread") != NULL;
}

const Move move_order = {
    .name = "order",
    .kind = MOVE_TUNE,
    .summary = "order ${argument}",
    .propose = propose_order,
    .emit = emit_order,
    .accepts = accepts_order,
    .shapes = (const char *const[]){"parallel", NULL},
};
