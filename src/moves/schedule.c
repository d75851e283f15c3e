// How iterations are dealt to threads.
#include "moves/region.h"

// A chunk this long makes taking it cost nothing, and keeps threads off each other's cache lines.
#define CHUNK_SECONDS 1e-4
// Below this, taking a chunk costs more than balance can win.
#define SHORTEST_CHUNK_SECONDS 2e-6
#define CHUNKS_PER_THREAD 32
// A loop this long outlasts the caches, and gains from absorbing a thread that is held up.
#define LONG_LOOP_SECONDS 2e-3
// Light iterations mostly move memory. Where such a loop runs often and briefly, blocks keep each thread's data in its
// cache, and its page faults away from the others' page tables.
#define LIGHT_ITERATION_SECONDS 5e-7
#define BRIEF_LOOP_SECONDS 2e-2
#define MANY_INVOCATIONS 16
#define LARGEST_CHUNK 65536

static guint chunk_size(const Site *site)
{
    double balanced = site_trips(site) / (CHUNKS_PER_THREAD * MAX(site->context->threads, 1));
    guint chunk = 1;
    while (chunk < LARGEST_CHUNK && 2 * chunk <= balanced && chunk * site_iteration_seconds(site) < CHUNK_SECONDS)
        chunk *= 2;
    return chunk;
}

static void add_schedule(Choice *choice, const char *kind, guint chunk, double cost)
{
    g_autofree char *argument = chunk > 1 ? g_strdup_printf("%s,%u", kind, chunk) : g_strdup(kind);
    choice_add_tuning(choice, "schedule", argument, cost);
}

static bool gains_from_balance(const Site *site)
{
    double iteration = site_iteration_seconds(site), whole = iteration * site_trips(site);
    bool streams = iteration < LIGHT_ITERATION_SECONDS && whole < BRIEF_LOOP_SECONDS &&
                   site->loop->invocations >= MANY_INVOCATIONS;
    return site->loop->uneven || (whole >= LONG_LOOP_SECONDS && !streams);
}

static void propose_schedule(const Site *site, const Storage *storage G_GNUC_UNUSED, Choice *choice)
{
    if (site->context->runtime_schedule) {
        add_schedule(choice, "runtime", 1, 0);
        return;
    }
    guint chunk = chunk_size(site);
    double iteration = site_iteration_seconds(site);
    bool uneven = site->loop->uneven, affordable = chunk * iteration >= SHORTEST_CHUNK_SECONDS;
    if (affordable)
        add_schedule(choice, "dynamic", chunk, gains_from_balance(site) ? 0 : 0.02);
    add_schedule(choice, "block", 1, 0.01);
    add_schedule(choice, "guided", affordable ? 1 : chunk, 0.03);
    if (uneven)
        add_schedule(choice, "cyclic", chunk, 0.04);
}

static bool accepts_schedule(const char *argument)
{
    return argument && g_regex_match_simple("^(block|runtime|(static|cyclic|dynamic|guided)(,[1-9][0-9]{0,8})?)$",
                                            argument, G_REGEX_RAW, 0);
}

static void emit_schedule(Region *region, const Storage *storage G_GNUC_UNUSED, const char *argument)
{
    g_auto(GStrv) parts = g_strsplit(argument, ",", 2);
    bool cyclic = g_str_equal(parts[0], "cyclic");
    const char *kind = cyclic || g_str_equal(parts[0], "block") ? "static" : parts[0];
    const char *chunk = parts[1] ? parts[1] : cyclic ? "1" : NULL;
    g_free(region->schedule);
    region->schedule = g_strjoin(", ", kind, chunk, NULL);
}

const Move move_schedule = {
    .name = "schedule",
    .kind = MOVE_TUNE,
    .summary = "schedule ${argument}",
    .propose = propose_schedule,
    .emit = emit_schedule,
    .accepts = accepts_schedule,
    .shapes = (const char *const[]){"parallel", "interchange", NULL},
};
