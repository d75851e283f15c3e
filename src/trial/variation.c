#include "trial/variation.h"

#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "trial/label.h"

#include <math.h>

// Settings for runtime/clock.c. The dates, in January 2011 and July 2013, differ in every field down to the
// nanoseconds, but start in the same eighth of a second, so that whole seconds pass alike from both. The leap,
// 1 h 7 min 13.375 s, changes every field of a duration and is exact in binary.
#define FIRST_DATE "1295243001250123456"
#define SECOND_DATE "1373043954318765431"
#define LEAP "4033375000000"
#define LEAP_SECONDS 4033.375
// How much further clock() and the monotonic clock have come on the second date.
#define UPTIME_GAP_SECONDS 953.068642
#define CLOCK_LEAPING "HEDDLE_CLOCK=" FIRST_DATE " " LEAP
#define CLOCK_LEAPING_LATER "HEDDLE_CLOCK=" SECOND_DATE " " LEAP
#define CLOCK_STOPPED "HEDDLE_CLOCK=" FIRST_DATE " 0"

// A third run of a quicker workload is cheap, and may catch a rare difference.
#define CHEAP_SECONDS 0.25
// A run that uses less than this share of the real one's processor time was ended by the clock.
#define CUT_SHORT_SHARE 0.2
#define CUT_SHORT_LEAST_SECONDS 0.05
// A timing with more digits than this does not print the same twice.
#define COARSE_STEPS 1000
// Beyond this many, a number may be a multiple of the leap by chance.
#define MOST_LEAPS 100

typedef struct {
    Reference *reference;
    Record *record;
    Mask *moving;      // tokens that differ between two runs on the real clock; NULL until the second
    char *unexplained; // the first difference that the current pass could not mask
} Probe;

static void probe_clear(Probe *probe)
{
    g_clear_pointer(&probe->moving, g_hash_table_unref);
    g_free(probe->unexplained);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Probe, probe_clear)

static GStrv clock_environment(const char *clock, GError **error)
{
    g_autofree char *library = files_resource("libheddle_clock.so", error);
    return library ? execute_preload(ARGV(clock), library) : NULL;
}

// Runs the original on a fake clock, or on the real one if `clock` is NULL.
static Execution *run_on(const Probe *probe, const char *clock, GError **error)
{
    g_auto(GStrv) environment = NULL;
    if (clock && !(environment = clock_environment(clock, error)))
        return NULL;
    Job job = record_job(probe->reference, probe->record, probe->reference->original);
    job.environment = (const char *const *)environment;
    return execute(probe->reference->project, &job, error);
}

static bool fail_as_unrepeatable(const Probe *probe, const char *difference, GError **error)
{
    g_autofree char *name = record_name(probe->record);
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                "the results of %s differ from run to run, and the clock is not the cause: %s.\n"
                "Give the program a fixed seed and look for uninitialized variables; or leave such lines out with "
                "--ignore REGEX, or allow the change with --tolerance, --distortion or --check.",
                name, difference);
    return false;
}

// Like run_on, for a run that has ended well before.
static Execution *repeat_on(const Probe *probe, const char *clock, GError **error)
{
    g_autoptr(Execution) run = run_on(probe, clock, error);
    if (!run)
        return NULL;
    if (run->end != PROCESS_EXITED) {
        g_autofree char *difference = g_strconcat("one run ", run->ending, NULL);
        fail_as_unrepeatable(probe, difference, error);
        return NULL;
    }
    probe->record->seconds = MIN(probe->record->seconds, run->seconds);
    return g_steal_pointer(&run);
}

static bool is_round_off(const Probe *probe, const Difference *difference)
{
    return compare_numbers(probe->reference->accuracy, difference->expected, difference->actual);
}

static void mask_if(bool explained, Probe *probe, const Difference *difference)
{
    if (explained)
        mask_add(probe->record->mask, difference->place);
    else if (!probe->unexplained && !is_round_off(probe, difference))
        probe->unexplained = difference_text(difference);
}

static void mask_incidental(const Difference *difference, void *probe)
{
    mask_if(label_is_incidental(difference->expected_line, difference->expected), probe, difference);
}

// Whether `value`, as precise as `printed`, is `seconds` times 1 to `most`, in seconds or a decimal part of one.
static bool is_duration(long double value, Token printed, double seconds, double most)
{
    long double precision = token_step(printed) > 0 ? token_step(printed) : 1;
    for (int power = 0; power <= 9 && printed.kind != TOKEN_WORD; power += 3) {
        long double unit = seconds * pow(10, power), count = roundl(value / unit);
        if (count >= 1 && count <= most && fabsl(value - count * unit) <= MIN(precision + 1e-6 * unit, 2e-3 * unit))
            return true;
    }
    return false;
}

// Masks dates, and readings of the clock that are printed without subtracting a start.
static void mask_date(const Difference *difference, void *probe)
{
    bool date = label_is_date(difference->expected_line, difference->expected) &&
                label_is_date(difference->actual_line, difference->actual);
    long double gap = token_value(difference->actual) - token_value(difference->expected);
    mask_if(date || is_duration(gap, difference->actual, UPTIME_GAP_SECONDS, 1), probe, difference);
}

static bool is_coarse(Token token)
{
    long double value = token.kind == TOKEN_WORD ? 1 : ABS(token_value(token));
    return value == 0 ||
           (token.kind == TOKEN_REAL && !(value >= COARSE_STEPS * token_step(token) && value < G_MAXDOUBLE));
}

static void mask_timing(const Difference *difference, void *data)
{
    Probe *probe = data;
    bool timing = difference->expected.kind == TOKEN_WORD
                      ? label_is_time_unit(difference->expected)
                      : label_is_timing(difference->expected_line) && !is_round_off(probe, difference);
    if (probe->moving && difference->expected.kind != TOKEN_WORD && !is_round_off(probe, difference))
        timing = timing || mask_has(probe->moving, difference->place) || is_coarse(difference->expected);
    timing = timing || is_duration(token_value(difference->actual), difference->actual, LEAP_SECONDS, MOST_LEAPS);
    mask_if(timing || label_is_date(difference->actual_line, difference->actual), probe, difference);
}

static void note_moving(const Difference *difference, void *probe)
{
    mask_add(((Probe *)probe)->moving, difference->place);
}

// Runs one pass over the differences. Returns whether it explained them all.
static bool explain(Probe *probe, const Execution *a, const Execution *b, DifferenceVisitor pass)
{
    g_clear_pointer(&probe->unexplained, g_free);
    g_autofree char *mismatch =
        difference_walk(a->output, b->output, &probe->reference->accuracy->filter, probe->record->mask, pass, probe);
    if (!probe->unexplained)
        probe->unexplained = g_steal_pointer(&mismatch);
    return !probe->unexplained;
}

// Two runs that differ in nothing the program can see must pass the user's accuracy test. `noisy` (may be NULL) is set
// if they do so only thanks to --distortion or --check.
static bool require_same(Probe *probe, const Execution *a, const Execution *b, bool *noisy, GError **error)
{
    bool explained = explain(probe, a, b, mask_incidental);
    if (noisy)
        *noisy = !explained;
    g_auto(Comparison) comparison = {0};
    if (!compare_outputs(probe->reference->accuracy, a->output, b->output, probe->record->mask, &comparison, error))
        return false;
    if (comparison.failure && explained && probe->reference->accuracy->check) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "the original's own output fails the test: %s.\nThe command gets the files with the reference's "
                    "and the candidate's standard output, and must exit with status 0 to accept.",
                    comparison.failure);
        return false;
    }
    return !comparison.failure || fail_as_unrepeatable(probe, comparison.failure, error);
}

static bool require_repeatable(Probe *probe, const Execution *first, const char *clock, bool *noisy, GError **error)
{
    g_autoptr(Execution) again = repeat_on(probe, clock, error);
    return again && require_same(probe, first, again, noisy, error);
}

static bool clock_changed_course(const Execution *real, const Execution *faked)
{
    return faked->end != PROCESS_EXITED ||
           (real->cpu_seconds > CUT_SHORT_LEAST_SECONDS && faked->cpu_seconds < CUT_SHORT_SHARE * real->cpu_seconds);
}

static void mask_nothing(const Difference *difference, void *probe)
{
    mask_if(false, probe, difference);
}

// Masks the timings. Those without a label must show themselves in a second run on the real clock.
static bool probe_timings(Probe *probe, const Execution *leaping, char **pin, GError **error)
{
    const Execution *real = probe->record->run;
    if (explain(probe, real, leaping, mask_timing))
        return true;
    g_autoptr(Execution) again = repeat_on(probe, NULL, error);
    if (!again)
        return false;
    probe->moving = mask_new();
    explain(probe, real, again, note_moving);
    if (!explain(probe, real, leaping, mask_timing)) {
        *pin = g_steal_pointer(&probe->unexplained);
        return true;
    }
    return require_same(probe, real, again, NULL, error);
}

// Fills the record's mask, or sets `pin` to the reason why only a pinned clock will do.
static bool probe_clock(Probe *probe, char **pin, GError **error)
{
    const Execution *real = probe->record->run;
    g_autoptr(Execution) leaping = run_on(probe, CLOCK_LEAPING, error);
    if (!leaping)
        return false;
    if (clock_changed_course(real, leaping)) {
        *pin = g_strdup("the program takes another course when time passes faster");
        return true;
    }
    if (explain(probe, real, leaping, mask_nothing)) {
        probe->record->seconds = MIN(probe->record->seconds, leaping->seconds);
        return real->seconds < CHEAP_SECONDS ? require_repeatable(probe, real, NULL, NULL, error)
                                             : require_same(probe, real, leaping, NULL, error);
    }

    g_autoptr(Execution) later = repeat_on(probe, CLOCK_LEAPING_LATER, error);
    if (!later)
        return false;
    if (!explain(probe, leaping, later, mask_date)) {
        bool noisy;
        if (!require_repeatable(probe, leaping, CLOCK_LEAPING, &noisy, error))
            return false;
        // Noise hides what the clock does. Pinning it takes its share away, whatever that is.
        if (!explain(probe, leaping, later, mask_date) || noisy) {
            *pin = g_strdup(noisy ? "the results vary within the bound given" : probe->unexplained);
            return true;
        }
    }
    if (!probe_timings(probe, leaping, pin, error))
        return false;
    return *pin || require_same(probe, real, real, NULL, error);
}

static bool fail_as_unpinnable(const Probe *probe, const Execution *run, GError **error)
{
    g_autofree char *name = record_name(probe->record);
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                "the results of %s depend on the clock, and with the clock pinned it %s.\n"
                "Give it a fixed seed and a fixed amount of work, not a time to run for.",
                name, run->ending);
    return false;
}

// Records every workload anew on `clock`. Sets `crashed`, unless that is NULL, instead of failing for a crash.
static bool record_pinned(Reference *reference, const char *clock, bool *crashed, GError **error)
{
    EACH (Record, record, reference->records) {
        g_auto(Probe) probe = {reference, record, NULL, NULL};
        g_autoptr(Execution) run = run_on(&probe, clock, error);
        if (!run)
            return false;
        if (run->end == PROCESS_SIGNALLED && crashed)
            return *crashed = true;
        if (run->end != PROCESS_EXITED || run->output->status != record->run->output->status)
            return fail_as_unpinnable(&probe, run, error);
        g_hash_table_remove_all(record->mask);
        execution_free(record->run);
        record->run = g_steal_pointer(&run);
        record->seconds = record->run->seconds;
        if (!require_repeatable(&probe, record->run, clock, NULL, error))
            return false;
    }
    g_strfreev(reference->environment);
    reference->environment = clock_environment(clock, error);
    return reference->environment != NULL;
}

// A stopped clock does not care how often it is read. But a program may divide by the time that has passed.
static bool pin_clock(Reference *reference, GError **error)
{
    bool crashed = false;
    return record_pinned(reference, CLOCK_STOPPED, &crashed, error) &&
           (!crashed || record_pinned(reference, CLOCK_LEAPING, NULL, error));
}

// Masks what would change in a faster run or on other threads, though no run of the original shows it.
static void mask_companions(TokenPlace start, Line line, const GArray *tokens, void *data)
{
    const Probe *probe = data;
    bool counts_threads = project_uses_openmp(probe->reference->project) && label_is_threads(line);
    bool after_mask = false;
    for (TokenPlace place = start; place.token < tokens->len; place.token++) {
        Token token = g_array_index(tokens, Token, place.token);
        if ((after_mask && label_is_time_unit(token)) || (counts_threads && token.kind == TOKEN_INTEGER &&
                                                          token_value(token) == reference_threads(probe->reference)))
            mask_add(probe->record->mask, place);
        after_mask = mask_has(probe->record->mask, place);
    }
}

bool variation_find(Reference *reference, char **pinned_because, GError **error)
{
    EACH (Record, record, reference->records) {
        g_auto(Probe) probe = {reference, record, NULL, NULL};
        if (!*pinned_because && !probe_clock(&probe, pinned_because, error))
            return false;
    }
    if (*pinned_because && !pin_clock(reference, error))
        return false;
    EACH (Record, record, reference->records)
        difference_each_line(record->run->output, &reference->accuracy->filter, mask_companions,
                             &(Probe){reference, record, NULL, NULL});
    return true;
}
