// From the profiler's record to Loops. Shares come from samples. Where there are none to go by (a tiny loop, a brief
// one, or a whole program that is too short), they come from the work done: trips times instructions.
#include "base/each.h"
#include "base/files.h"
#include "ir/profile.h"
#include "runtime/profile.h"

// With this many samples, they count for as much as the estimate from work. Their weight grows with the square.
#define SAMPLES_WORTH_ESTIMATE 4.0

typedef struct Tally Tally;
struct Tally {
    Loop *loop;
    guint64 samples;
    double own_work, tiny_work; // the second is the part of the first that its tiny copies did
    double work;                // inner loops included
    GPtrArray *children;        // Tally
    GPtrArray *parents;         // Tally
    bool outermost;             // it also ran outside any loop
    bool summing, summed, shared;
};

typedef struct {
    const Profiler *profiler;
    const guint8 *record;
    Tally *tallies; // by site number; only the first copy of a loop that ran has a Loop
    double samples, work;
} Reading;

static const ProfileCounts *counts_of(const Reading *reading, guint site)
{
    return (const ProfileCounts *)reading->record + site;
}

static void add_runs(Loop *loop, guint64 runs, guint64 trips, guint64 fewest, guint64 most)
{
    if (!runs)
        return;
    loop->fewest_trips = loop->invocations ? MIN(loop->fewest_trips, fewest) : fewest;
    loop->most_trips = MAX(loop->most_trips, most);
    loop->invocations += runs;
    loop->iterations += trips;
}

static bool entered_from(const Reading *reading, guint row, const ProfiledSite *site)
{
    return reading->record[profiler_nesting_offset(reading->profiler, row, site->number)];
}

static bool ended(const ProfileCounts *counts)
{
    for (guint trips = 0; trips < PROFILE_SHORT_TRIPS; trips++)
        if (counts->short_runs[trips])
            return true;
    return counts->long_runs;
}

// The tally of a site that is known to have run.
static Tally *tally_of(Reading *reading, const ProfiledSite *site)
{
    Tally *tally = &reading->tallies[site->first->number];
    if (!tally->loop) {
        tally->loop = loop_new(site->source.where, site->source.function);
        tally->samples = counts_of(reading, site->first->number)->samples;
        tally->children = g_ptr_array_new();
        tally->parents = g_ptr_array_new();
    }
    return tally;
}

static void add_nesting(Tally *outer, Tally *inner)
{
    if (outer == inner || list_has(inner->parents, outer))
        return;
    g_ptr_array_add(inner->parents, outer);
    g_ptr_array_add(outer->children, inner);
    g_ptr_array_add(inner->loop->parents, outer->loop);
}

static void read_counts(Reading *reading, const ProfiledSite *site)
{
    const ProfileCounts *counts = counts_of(reading, site->number);
    if (!ended(counts))
        return;
    Tally *tally = tally_of(reading, site);
    Loop *loop = tally->loop;
    guint64 before = loop->iterations + loop->invocations;
    for (guint trips = 0; trips < PROFILE_SHORT_TRIPS; trips++)
        add_runs(loop, counts->short_runs[trips], counts->short_runs[trips] * trips, trips, trips);
    add_runs(loop, counts->long_runs, counts->long_trips, counts->long_fewest, counts->long_most);

    double work = (double)(loop->iterations + loop->invocations - before) * site->size;
    reading->work += work;
    tally->own_work += work;
    tally->tiny_work += site->kind == PROFILED_TINY ? work : 0;
    if (site->parent)
        add_nesting(tally_of(reading, site->parent), tally);
}

// `caller` is NULL for the row of what ran outside any loop.
static void read_nesting(Reading *reading, const ProfiledSite *caller)
{
    EACH (ProfiledSite, site, reading->profiler->sites) {
        if (!entered_from(reading, caller ? caller->row : 0, site))
            continue;
        if (caller)
            add_nesting(tally_of(reading, caller), tally_of(reading, site));
        else
            tally_of(reading, site)->outermost = true;
    }
}

// The record does not say how a loop's work divides among the places it ran in, so they get equal parts.
static double part_in_each_parent(const Tally *tally)
{
    return 1.0 / MAX(tally->parents->len + tally->outermost, 1);
}

static double sum_work(Tally *tally)
{
    if (tally->summing)
        return 0; // recursion
    if (!tally->summed) {
        tally->summing = true;
        tally->work = tally->own_work;
        EACH (Tally, child, tally->children)
            tally->work += sum_work(child) * part_in_each_parent(child);
        tally->summing = false;
        tally->summed = true;
    }
    return tally->work;
}

static double settle_share(const Reading *reading, Tally *tally);

// The share that some of a loop's work comes to, at the pace of the loops around it.
static double share_of_work(const Reading *reading, const Tally *tally, double work)
{
    double pace = tally->outermost ? 1 / MAX(reading->work, 1) : 0;
    EACH (Tally, parent, tally->parents)
        pace += settle_share(reading, parent) / MAX(parent->work, 1);
    return work * pace * part_in_each_parent(tally);
}

static double settle_share(const Reading *reading, Tally *tally)
{
    if (tally->shared)
        return tally->loop->share;
    tally->shared = true;
    double estimate = MIN(tally->work / MAX(reading->work, 1), 1);
    tally->loop->share = estimate; // for a cycle of recursion to see

    double samples = MAX(reading->samples, 1);
    double sampled = tally->samples ? (double)tally->samples / samples : MIN(estimate, 0.5 / samples);
    if (tally->tiny_work > 0) {
        double tiny = share_of_work(reading, tally, tally->work * tally->tiny_work / tally->own_work);
        sampled = (double)tally->samples / samples + tiny;
    }
    double trust = reading->samples * reading->samples;
    trust /= trust + SAMPLES_WORTH_ESTIMATE * SAMPLES_WORTH_ESTIMATE;
    double share = MIN(trust * sampled + (1 - trust) * estimate, 1);

    double around = 0;
    EACH (Tally, parent, tally->parents)
        around += settle_share(reading, parent);
    return tally->loop->share = tally->outermost || !tally->parents->len ? share : MIN(share, around);
}

// An outer loop comes before an inner one that takes all of its time.
static int hotter_first(gconstpointer a, gconstpointer b)
{
    const Tally *x = *(Tally *const *)a, *y = *(Tally *const *)b;
    if (x->loop->share != y->loop->share)
        return x->loop->share > y->loop->share ? -1 : 1;
    if (x->work != y->work)
        return x->work > y->work ? -1 : 1;
    return location_compare(x->loop->where, y->loop->where);
}

GPtrArray *profiler_loops(const Profiler *profiler, double seconds, GError **error)
{
    g_autoptr(GBytes) record = files_read(profiler->record, error);
    if (!record)
        return NULL;
    g_assert(g_bytes_get_size(record) >= profiler_nesting_offset(profiler, profiler->rows, 0));
    g_autofree Tally *tallies = g_new0(Tally, profiler->sites->len + 1);
    Reading reading = {profiler, g_bytes_get_data(record, NULL), tallies, 0, 0};
    reading.samples = (double)counts_of(&reading, 0)->samples;
    read_nesting(&reading, NULL);
    EACH (ProfiledSite, site, profiler->sites) {
        read_counts(&reading, site);
        if (site->kind == PROFILED_CALLING)
            read_nesting(&reading, site);
    }

    g_autoptr(GPtrArray) ran = g_ptr_array_new();
    for (guint site = 1; site <= profiler->sites->len; site++)
        if (tallies[site].loop)
            g_ptr_array_add(ran, &tallies[site]);
    EACH (Tally, tally, ran)
        sum_work(tally);
    EACH (Tally, tally, ran) {
        tally->loop->seconds = settle_share(&reading, tally) * seconds;
        tally->loop->invocations = MAX(tally->loop->invocations, 1); // _exit may have cut its only one short
    }
    g_ptr_array_sort(ran, hotter_first);

    GPtrArray *loops = g_ptr_array_new_with_free_func((GDestroyNotify)loop_free);
    EACH (Tally, tally, ran) {
        g_ptr_array_add(loops, tally->loop);
        g_ptr_array_unref(tally->children);
        g_ptr_array_unref(tally->parents);
    }
    return loops;
}
