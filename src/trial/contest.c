#include "trial/contest.h"

#include "base/each.h"
#include "base/error.h"
#include "base/progress.h"
#include "trial/record.h"

#define USUAL_MOST_ROUNDS 15
#define ROUNDS_TO_WIN 3
#define MOST_ALLOCATIONS 3
// A lead that a rival may have without being worth another round. It grows, since a close contest matters little.
#define INDIFFERENCE_PER_ROUND 0.02

static void entrant_free(gpointer data)
{
    Entrant *entrant = data;
    g_array_unref(entrant->seconds);
    trial_clear(&entrant->failed);
    g_free(entrant);
}

static bool is_running(const Entrant *entrant)
{
    return entrant->failed.outcome == TRIAL_PASSED && !entrant->dropped;
}

static const double *samples(const Entrant *entrant)
{
    return (const double *)entrant->seconds->data;
}

// Over the rounds that both ran. Each has run at least one.
static SpeedComparison compare(const Entrant *baseline, const Entrant *candidate)
{
    guint rounds = MIN(baseline->seconds->len, candidate->seconds->len);
    return speed_compare(samples(baseline), rounds, samples(candidate), rounds);
}

guint contest_leader(const GPtrArray *entrants)
{
    guint leader = 0;
    double best = G_MAXDOUBLE;
    for (guint i = 0; i < entrants->len; i++) {
        const Entrant *entrant = entrants->pdata[i];
        if (is_running(entrant) && entrant->seconds->len > 0 &&
            speed_typical(samples(entrant), entrant->seconds->len) < best) {
            best = speed_typical(samples(entrant), entrant->seconds->len);
            leader = i;
        }
    }
    return leader;
}

static bool time_entrant(const Reference *reference, int workload, Entrant *entrant, GError **error)
{
    double seconds = 0;
    for (guint i = 0; i < reference_count(reference); i++) {
        if (workload != CONTEST_ALL_WORKLOADS && (guint)workload != i)
            continue;
        if (!trial_run(reference, entrant->build, i, reference_threads(reference), &entrant->failed, error))
            return false;
        if (entrant->failed.outcome != TRIAL_PASSED)
            return true;
        seconds += entrant->failed.seconds;
    }
    g_array_append_val(entrant->seconds, seconds);
    return true;
}

static bool run_round(const Reference *reference, int workload, const GPtrArray *entrants, GError **error)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    EACH (Entrant, entrant, entrants)
        if (is_running(entrant))
            g_ptr_array_add(waiting, entrant);
    while (waiting->len > 0) {
        guint next = (guint)g_random_int_range(0, (gint32)waiting->len);
        if (!time_entrant(reference, workload, g_ptr_array_steal_index_fast(waiting, next), error))
            return false;
    }
    return true;
}

static void update_speedups(const GPtrArray *entrants)
{
    const Entrant *baseline = entrants->pdata[0];
    EACH (Entrant, entrant, entrants) {
        guint rounds = MIN(baseline->seconds->len, entrant->seconds->len);
        if (rounds == 0)
            continue;
        SpeedComparison speed = compare(baseline, entrant);
        bool unproven =
            speed.verdict == SPEED_FASTER && (rounds < ROUNDS_TO_WIN || entrant->failed.outcome != TRIAL_PASSED);
        entrant->verdict = unproven ? SPEED_UNKNOWN : speed.verdict;
        entrant->speedup = (Speedup){speed.ratio,
                                     speed.low,
                                     speed.high,
                                     speed_typical(samples(baseline), rounds),
                                     speed_typical(samples(entrant), rounds),
                                     rounds};
    }
}

static void drop_losers(const GPtrArray *entrants)
{
    const Entrant *leader = entrants->pdata[contest_leader(entrants)];
    for (guint i = 1; i < entrants->len; i++) {
        Entrant *entrant = entrants->pdata[i];
        if (is_running(entrant) && compare(leader, entrant).verdict == SPEED_SLOWER)
            entrant->dropped = true;
    }
}

static bool is_decided(const GPtrArray *entrants, unsigned rounds)
{
    guint leader_index = contest_leader(entrants);
    const Entrant *leader = entrants->pdata[leader_index];
    if (leader_index != 0 && leader->verdict != SPEED_FASTER)
        return false;
    for (guint i = 1; i < entrants->len; i++) {
        const Entrant *rival = entrants->pdata[i];
        if (i != leader_index && is_running(rival) && compare(leader, rival).high > 1 + INDIFFERENCE_PER_ROUND * rounds)
            return false;
    }
    return true;
}

static bool has_challenger(const GPtrArray *entrants)
{
    for (guint i = 1; i < entrants->len; i++)
        if (is_running(entrants->pdata[i]))
            return true;
    return false;
}

static bool next_round_fits(const GPtrArray *entrants, gint64 deadline)
{
    double seconds = 0;
    EACH (const Entrant, entrant, entrants)
        if (is_running(entrant))
            seconds += spread_of(samples(entrant), entrant->seconds->len).mean;
    return deadline == 0 || (gint64)((progress_now() + seconds) * G_USEC_PER_SEC) <= deadline;
}

// Stops early if the allocation changes.
static GPtrArray *run_rounds(const Reference *reference, const Build *const *builds, guint count,
                             const ContestRules *rules, GError **error)
{
    const Executor *executor = project_executor(reference->project);
    guint allocation = executor_allocation(executor);
    g_autoptr(GPtrArray) entrants = g_ptr_array_new_with_free_func(entrant_free);
    for (guint i = 0; i < count; i++) {
        Entrant *entrant = g_new(Entrant, 1);
        *entrant = (Entrant){.build = builds[i], .seconds = g_array_new(FALSE, FALSE, sizeof(double))};
        g_ptr_array_add(entrants, entrant);
    }
    unsigned most_rounds = rules->most_rounds ? rules->most_rounds : USUAL_MOST_ROUNDS;
    for (unsigned rounds = 1;; rounds++) {
        if (!run_round(reference, rules->workload, entrants, error))
            return NULL;
        update_speedups(entrants);
        if (!is_running(entrants->pdata[0]) || executor_allocation(executor) != allocation)
            break;
        drop_losers(entrants);
        if (count > 1 && !has_challenger(entrants))
            break;
        if (rounds >= rules->least_rounds &&
            (rounds >= most_rounds || is_decided(entrants, rounds) || !next_round_fits(entrants, rules->deadline)))
            break;
    }
    return g_steal_pointer(&entrants);
}

GPtrArray *contest_run(const Reference *reference, const Build *const *builds, guint count, const ContestRules *rules,
                       GError **error)
{
    g_assert(count > 0);
    Executor *executor = project_executor(reference->project);
    ContestRules shifted = *rules;
    double start = progress_now();
    for (int attempt = 0; attempt < MOST_ALLOCATIONS; attempt++) {
        if (!executor_hold(executor, error))
            return NULL;
        guint allocation = executor_allocation(executor);
        g_autoptr(GPtrArray) entrants = run_rounds(reference, builds, count, &shifted, error);
        if (!entrants || executor_allocation(executor) == allocation)
            return g_steal_pointer(&entrants);
        progress_step("the timing starts again, since times from different jobs are not compared");
        if (rules->deadline)
            shifted.deadline = rules->deadline + (gint64)((progress_now() - start) * G_USEC_PER_SEC);
    }
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                "%d Slurm jobs in a row ended before one timing could: raise --time-limit, or choose smaller workloads",
                MOST_ALLOCATIONS);
    return NULL;
}
