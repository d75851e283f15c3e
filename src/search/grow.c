// Decides which loops run in parallel: hottest first, outer before inner, and in groups when each gains little.
#include "search/state.h"

#include "base/each.h"

// Loops inside another go first if together they promise this many times its gain.
#define INNER_ADVANTAGE 1.25
#define INNER_ADVANTAGE_OVER_LAST_RESORT 0.5
// A loop disappoints if it saved less than this part of what the loops inside it promise.
#define DISAPPOINTING 0.6
// Batches of variations for a loop whose best guess is wrong or slow.
#define RESCUE_BATCHES 2
// Candidates that may fail their screening before a spent budget ends the search.
#define LEAST_CANDIDATES 3

// All loops at once make the plan if they save this part of what they promise.
#define AS_PROMISED 0.8
#define FEWEST_AT_ONCE 3

// A group is a list of Prospects, none inside another.
static double group_gain(const GPtrArray *group)
{
    double gain = 0;
    EACH (const Prospect, prospect, group)
        gain += prospect_gain(prospect);
    return gain;
}

static GPtrArray *group_versions(const GPtrArray *group)
{
    GPtrArray *versions = g_ptr_array_new();
    EACH (const Prospect, prospect, group)
        g_ptr_array_add(versions, prospect->version);
    return versions;
}

static Candidate *group_candidate(Search *search, const GPtrArray *group)
{
    g_autoptr(GPtrArray) versions = group_versions(group);
    return search_propose(search, versions);
}

static GPtrArray *group_half(const GPtrArray *group, guint half)
{
    GPtrArray *part = g_ptr_array_new();
    EACH (Prospect, prospect, group)
        if ((prospect_index >= group->len / 2) == half)
            g_ptr_array_add(part, prospect);
    return part;
}

static bool group_admits(const GPtrArray *group, const Prospect *prospect)
{
    EACH (const Prospect, member, group)
        if (prospects_nest(member, prospect))
            return false;
    return true;
}

static void group_retire(const GPtrArray *group, Outcome outcome, const Candidate *lost)
{
    EACH (Prospect, prospect, group)
        prospect_retire(prospect, outcome, lost);
}

// Times the group's candidate, which is fit, and adopts it if it wins.
static bool group_wins(Search *search, const GPtrArray *group, Proof proof)
{
    g_autoptr(GPtrArray) versions = group_versions(group);
    Candidate *candidate = search_propose(search, versions);
    if (!search_contest_one(search, candidate, proof))
        return false;
    search_adopt(search, candidate, versions);
    return true;
}

// Whether it could join the best plan, were `except` (may be NULL) not in it.
static bool is_free(const Search *search, const Prospect *prospect, const Prospect *except)
{
    if (!prospect_is_open(prospect))
        return false;
    EACH (const Prospect, other, search->prospects)
        if (other->chosen && other != except && prospects_nest(prospect, other))
            return false;
    return true;
}

// The outermost promising loops inside `outer`, and what they would gain there.
static GPtrArray *inner_group(const Search *search, const Prospect *outer, double *gain)
{
    GPtrArray *group = g_ptr_array_new();
    *gain = 0;
    EACH (Prospect, inner, search->prospects) {
        if (!prospect_inside(inner, outer) || prospect_gain(inner) <= 0 || !is_free(search, inner, outer) ||
            !group_admits(group, inner))
            continue;
        g_ptr_array_add(group, inner);
        // A callee's loop may spend most of its time under other callers.
        double share = inner->loop->share, limit = outer->loop->share;
        *gain += prospect_gain(inner) * (share > limit ? limit / share : 1);
    }
    return group;
}

static bool is_last_resort(const Prospect *prospect)
{
    return version_offer(prospect->version)->last_resort;
}

static bool yields_to_inner(const Search *search, const Prospect *prospect)
{
    double gain, advantage = is_last_resort(prospect) ? INNER_ADVANTAGE_OVER_LAST_RESORT : INNER_ADVANTAGE;
    g_ptr_array_unref(inner_group(search, prospect, &gain));
    return gain > 0 && gain > advantage * prospect_gain(prospect);
}

static int compare_gains(gconstpointer a, gconstpointer b)
{
    double first = prospect_gain(*(Prospect *const *)a), second = prospect_gain(*(Prospect *const *)b);
    return (first < second) - (first > second);
}

// The loops whose turn it is, as a group, the highest gain first.
static GPtrArray *ready_loops(const Search *search)
{
    GPtrArray *ready = g_ptr_array_new();
    EACH (Prospect, prospect, search->prospects) {
        while (prospect_is_open(prospect) && prospect_gain(prospect) <= 0)
            prospect_retire(prospect, OUTCOME_SMALL, NULL);
        if (is_free(search, prospect, NULL) && group_admits(ready, prospect) && !yields_to_inner(search, prospect))
            g_ptr_array_add(ready, prospect);
    }
    g_ptr_array_sort(ready, compare_gains);
    return ready;
}

// As many of the ready loops as make a clear gain, or more when time is short of a contest for each such group.
static GPtrArray *next_group(const Search *search)
{
    GPtrArray *group = ready_loops(search);
    // A last resort changes the compiler, and must not take other loops down with it.
    for (guint i = group->len; i-- > 1;)
        if (is_last_resort(group->pdata[i]) != is_last_resort(group->pdata[0]))
            g_ptr_array_remove_index(group, i);
    double contests = MAX(1, search_contests_left(search) / 2);
    double wanted = MAX(GAIN_CLEAR * search->time, group_gain(group) / contests);
    double gain = 0, total = group_gain(group);
    guint size = 0;
    while (size < group->len && gain < wanted) {
        double last = prospect_gain(group->pdata[size++]);
        gain += last;
        // Loops that could never show a gain must not ride on one that does.
        if (last >= GAIN_CLEAR * search->time && total - gain < GAIN_FAINT * search->time)
            break;
    }
    g_ptr_array_set_size(group, (gint)size);
    return group;
}

static double parallel_end(const Search *search)
{
    double reserve = search_reserve(search);
    return reserve > 0 ? budget_search_end(&search->budget, 1) - reserve : budget_end(&search->budget);
}

// Without a plan there is nothing to save the time for, and even a spent budget allows a few tries at one contest.
static bool may_go_on(const Search *search)
{
    if (search->error || !candidate_is_fit(search->best))
        return false;
    bool barely_begun = search->contests == 0 && search->result->candidates->len <= LEAST_CANDIDATES;
    if (search->best->number == 0 && (barely_begun || search_now(search) < parallel_end(search)))
        return true;
    return search_has_time(search);
}

// Accuracy first: looks for a version of the same shape that is right, and makes it the current one.
static bool repair(Search *search, Prospect *prospect)
{
    g_autoptr(Version) safest = version_safest(prospect->version);
    for (guint batch = 0; batch < RESCUE_BATCHES && (batch == 0 ? may_go_on(search) : search_has_time(search));
         batch++) {
        g_autoptr(GPtrArray) versions = prospect_variations(prospect, SEARCH_BATCH - (safest != NULL), PURPOSE_RESCUE);
        if (safest)
            g_ptr_array_insert(versions, 0, g_steal_pointer(&safest));
        g_autoptr(GPtrArray) candidates = g_ptr_array_new();
        Candidate *fit = search_screen_each(search, versions, candidates);
        guint index;
        if (fit && g_ptr_array_find(candidates, fit, &index)) {
            prospect_take(prospect, versions->pdata[index]);
            // What failed beside a wrong answer for another object may yet be right, and faster.
            g_hash_table_remove_all(prospect->tried);
            return true;
        }
    }
    return false;
}

// Adds to `sound` those loops of the group that build and give right results, finding the others by bisection.
static void sift(Search *search, const GPtrArray *group, GPtrArray *sound)
{
    Candidate *candidate = group_candidate(search, group);
    if (search_screen_one(search, candidate) || (group->len == 1 && repair(search, group->pdata[0]))) {
        g_ptr_array_extend(sound, (GPtrArray *)group, NULL, NULL);
    } else if (!search->error && group->len == 1) {
        group_retire(group, OUTCOME_FAILED, candidate);
    } else if (may_go_on(search)) {
        g_autoptr(GPtrArray) first = group_half(group, 0);
        g_autoptr(GPtrArray) second = group_half(group, 1);
        g_autoptr(GPtrArray) both = g_ptr_array_new();
        g_ptr_array_add(both, group_candidate(search, first));
        g_ptr_array_add(both, group_candidate(search, second));
        search_screen(search, both);
        sift(search, first, sound);
        sift(search, second, sound);
    }
}

// Then speed: varies a version that is right and no faster, at `ratio` times the best plan's speed. Two objects may
// each be a bottleneck, so the variations that lose by less are kept, and tried together.
static bool rescue(Search *search, Prospect *prospect, double ratio)
{
    g_autoptr(Version) combined = version_copy(prospect->version);
    guint improvements = 0;
    for (guint batch = 0; batch < RESCUE_BATCHES && search_has_time(search); batch++) {
        g_autoptr(GPtrArray) versions = prospect_variations(prospect, SEARCH_BATCH, PURPOSE_RESCUE);
        g_autoptr(GPtrArray) candidates = g_ptr_array_new();
        if (search_try_each(search, versions, candidates))
            return true;
        EACH (const Candidate, candidate, candidates)
            if (candidate_is_fit(candidate) && candidate->timing.ratio > (1 + GAIN_CLEAR) * ratio)
                improvements += version_merge(combined, prospect->version, versions->pdata[candidate_index]);
    }
    if (improvements < 2 || !search_has_time(search))
        return false;
    return search_try(search, combined);
}

static void try_group(Search *search, const GPtrArray *group);

static void try_halves(Search *search, const GPtrArray *group, const Candidate *lost)
{
    for (guint i = 0; i < 2 && search_has_time(search); i++) {
        g_autoptr(GPtrArray) half = group_half(group, i);
        if (group_gain(half) >= GAIN_FAINT * search->time)
            try_group(search, half);
        else
            group_retire(half, OUTCOME_NO_GAIN, lost);
    }
}

// Unless time runs out, every loop of the group ends up in the best plan, or moves on to its next offer.
static void try_group(Search *search, const GPtrArray *group)
{
    g_autoptr(GPtrArray) sound = g_ptr_array_new();
    sift(search, group, sound);
    if (search->error || !sound->len)
        return;
    Candidate *candidate = group_candidate(search, sound);
    if (search_screen_one(search, candidate) && group_wins(search, sound, PROOF_MEASURED))
        return;
    if (search->error || !candidate_is_fit(search->best))
        return;

    Prospect *only = sound->len == 1 ? sound->pdata[0] : NULL;
    if (!only)
        try_halves(search, sound, candidate);
    else if (!candidate_is_fit(candidate) && search_has_time(search))
        try_group(search, sound); // the timed workload showed it wrong, which sifting now sees
    else if (!candidate_is_fit(candidate))
        prospect_retire(only, OUTCOME_FAILED, candidate);
    else if (prospect_gain(only) < GAIN_CLEAR * search->time || !rescue(search, only, candidate->timing.ratio))
        prospect_retire(only, OUTCOME_NO_GAIN, candidate);
}

// Each contest is a chance to lose a good loop to noise, so a program of many is first tried with all of them.
// If that gains less than it should, and there is time to try them in pairs, returns copies of the versions, and in
// *time what they took; otherwise NULL.
static GPtrArray *try_all_at_once(Search *search, double *time)
{
    g_autoptr(GPtrArray) all = ready_loops(search), first = next_group(search), sound = g_ptr_array_new();
    for (guint i = all->len; i-- > 0;)
        if (prospect_gain(all->pdata[i]) < GAIN_FAINT / 4 || is_last_resort(all->pdata[i]))
            g_ptr_array_remove_index(all, i);
    if (search->contests || all->len < FEWEST_AT_ONCE || all->len <= first->len || !may_go_on(search))
        return NULL;
    sift(search, all, sound);
    g_autoptr(GPtrArray) versions = group_versions(sound);
    Candidate *candidate = search_propose(search, versions);
    if (!sound->len || !search_screen_one(search, candidate) || !search_contest_one(search, candidate, PROOF_MEASURED))
        return NULL;
    *time = 1 / candidate->timing.ratio;
    if (1 - *time >= AS_PROMISED * group_gain(sound) || 2 * search_contests_left(search) < sound->len) {
        search_adopt(search, candidate, versions);
        return NULL;
    }
    GPtrArray *copies = g_ptr_array_new_with_free_func((GDestroyNotify)version_free);
    EACH (const Version, version, versions)
        g_ptr_array_add(copies, version_copy(version));
    return copies;
}

static void grow_by_groups(Search *search)
{
    while (may_go_on(search)) {
        g_autoptr(GPtrArray) group = next_group(search);
        if (!group->len)
            return;
        if (group_gain(group) < GAIN_FAINT * search->time)
            group_retire(group, OUTCOME_SMALL, NULL);
        else
            try_group(search, group);
    }
}

void search_grow(Search *search)
{
    double time = 1;
    g_autoptr(GPtrArray) all = try_all_at_once(search, &time);
    grow_by_groups(search);
    if (!all || search->error || time > (1 - GAIN_FAINT) * search->time)
        return;
    Candidate *candidate = search_propose(search, all);
    if (candidate != search->best && search_screen_one(search, candidate) &&
        search_contest_one(search, candidate, PROOF_MEASURED))
        search_adopt(search, candidate, all);
}

static void try_inner_loops(Search *search, Prospect *outer)
{
    double promised;
    g_autoptr(GPtrArray) group = inner_group(search, outer, &promised);
    if (outer->saved >= DISAPPOINTING * promised || promised - outer->saved < GAIN_CLEAR * search->time)
        return;
    g_autoptr(GPtrArray) sound = g_ptr_array_new();
    sift(search, group, sound);
    if (sound->len && search_screen_one(search, group_candidate(search, sound)))
        group_wins(search, sound, PROOF_SIGNIFICANT);
}

// Another program can hold a core for the whole of a contest, which makes any parallel loop look useless.
static void time_again(Search *search, Prospect *prospect)
{
    g_autoptr(Version) version = g_steal_pointer(&prospect->runner_up);
    double gain = version_offer(version)->gain;
    EACH (const Prospect, other, search->prospects)
        if (other->chosen && prospects_nest(prospect, other))
            gain -= other->saved;
    if (gain >= GAIN_LARGE * search->time)
        search_try(search, version);
}

void search_reconsider(Search *search)
{
    EACH (Prospect, prospect, search->prospects) {
        if (!may_go_on(search))
            return;
        if (prospect->chosen)
            try_inner_loops(search, prospect);
        else if (prospect->runner_up)
            time_again(search, prospect);
    }
}
