// Keeps short runs of a loop on one thread. It takes a real if/else: an `if` clause still pays for the region.
#include "moves/region.h"

// Shorter runs do not repay starting the threads.
#define SHORTEST_RUN_SECONDS 1e-5

static void propose_threshold(const Site *site, const Storage *storage G_GNUC_UNUSED, Choice *choice)
{
    const Loop *loop = site->loop;
    // Which branch runs would decide the order of a sum.
    if (!site->header || loop->seconds <= 0 || !site_may_repeat(site) || site->context->reproducible)
        return;
    guint64 least = 2;
    while ((double)least * site_iteration_seconds(site) < SHORTEST_RUN_SECONDS && least <= loop->most_trips)
        least *= 2;
    if (loop->fewest_trips >= least || loop->most_trips < least)
        return;
    g_autofree char *argument = g_strdup_printf("%" G_GUINT64_FORMAT, least);
    bool mostly_short = site_trips(site) < 2 * (double)least;
    choice_add_tuning(choice, NULL, NULL, 0.01);
    choice_add_tuning(choice, "threshold", argument, mostly_short ? 0 : 0.02);
}

static bool accepts_threshold(const char *argument)
{
    return argument && g_ascii_string_to_unsigned(argument, 10, 1, G_MAXINT32, NULL, NULL);
}

static void emit_threshold(Region *region, const Storage *storage G_GNUC_UNUSED, const char *argument)
{
    g_autofree char *condition = g_strdup_printf("%s >= %s", region_trips(region), argument);
    region_comment(region, "Short runs are faster on one thread.");
    region_require(region, condition);
}

const Move move_threshold = {
    .name = "threshold",
    .kind = MOVE_TUNE,
    .summary = "from ${argument} iterations up",
    .propose = propose_threshold,
    .emit = emit_threshold,
    .accepts = accepts_threshold,
    .shapes = (const char *const[]){"parallel", "interchange", "pivot", "wavefront", "bins", "leap", NULL},
};
