#include "search/tuning.h"

#include "base/cpus.h"
#include "base/each.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "base/strings.h"
#include "model/overview.h"
#include "project/workload.h"
#include "search/adviser.h"
#include "search/forcing.h"
#include "source/openmp.h"
#include "trial/thread_time.h"

Budget tuning_budget(const Survey *survey, double start)
{
    guint count = reference_count(survey->reference);
    g_autofree double *seconds = g_new(double, count);
    for (guint i = 0; i < count; i++)
        seconds[i] = reference_seconds(survey->reference, i);
    return budget_make(start, project_options(survey->project)->budget, seconds, count,
                       project_build_seconds(survey->project));
}

static guint count_warm_loops(const Survey *survey)
{
    guint count = 0;
    EACH (const Loop, loop, survey->moves.loops)
        count += loop->analysed && loop->share >= LOOP_HOT_SHARE && loop->pattern != PATTERN_ORDERED;
    return count;
}

static void describe_run(const Survey *survey, const Budget *budget, Result *result)
{
    const Options *options = project_options(survey->project);
    const GPtrArray *workloads = project_workloads(survey->project);
    result->root = g_strdup(project_root(survey->project));
    result->options = options_to_json(options);
    result->method = g_intern_string(options->guarantee);
    result->threads = project_threads(survey->project);
    result->budget = budget->seconds;
    result->reference = reference_json(survey->reference);
    if (budget->workload != CONTEST_ALL_WORKLOADS)
        result->timed_workload = g_strdup(((Workload *)workloads->pdata[budget->workload])->name);
    EACH (const char, note, reference_notes(survey->reference))
        g_ptr_array_add(result->notes, g_strdup(note));
}

// They may be those of an earlier patch, whose gain the user expects to keep.
static void note_dormant_openmp(const Survey *survey, Result *result)
{
    g_autoptr(GArray) places = openmp_dormant_places(survey->moves.sources);
    if (!places->len)
        return;
    Location first = g_array_index(places, Location, 0);
    g_ptr_array_add(
        result->notes,
        g_strdup_printf("the patch keeps off the OpenMP that your build ignores, from %s:%u on; to use that too, "
                        "add -fopenmp to your build and tune again",
                        first.file, first.line));
}

static bool describe_patch(Tuning *tuning, GError **error)
{
    Result *result = tuning->result;
    const GPtrArray *files = workshop_files(tuning->workshop, result->winner);
    EACH (const EditedFile, file, files)
        result_add_file(result, file->name, file->before, file->after);
    if (result->winner->plan->loops->len) {
        result->build_advice = project_build_advice(tuning->survey->project);
        note_dormant_openmp(tuning->survey, result);
    }
    const Options *options = project_options(tuning->survey->project);
    g_autofree char *out = g_canonicalize_filename(options->out, options->directory);
    g_autoptr(GPtrArray) commands = workshop_commands(tuning->workshop, result->winner, out);
    strings_extend(result->build_commands, commands);
    // The search is over, and a Ctrl-C must not cost its result.
    interrupt_clear();
    result->patch = edited_files_diff(files, error);
    return result->patch != NULL;
}

// The breakdown only explains the result, so it is skipped when time is short, and its failure is no failure.
static void measure_breakdown(Tuning *tuning, const Budget *budget)
{
    Result *result = tuning->result;
    double lateness = progress_now() - budget_end(budget);
    if (!result->winner->plan->loops->len || result->interrupted ||
        lateness > (result->forced ? 0 : budget->seconds / 10))
        return;
    progress_status("measuring where the threads' time goes");
    result->breakdown =
        thread_time_measure(tuning->survey->reference, workshop_build(tuning->workshop, result->winner), NULL);
}

// Threads gain nothing without free cores, and the user should know when that may be why a loop lost.
static void note_busy_machine(Tuning *tuning)
{
    double load = cpus_overload();
    EACH (const Verdict, verdict, tuning->result->verdicts)
        tuning->disturbed |= load > 0 && verdict->outcome == OUTCOME_NO_GAIN && verdict->loop->share >= LOOP_HOT_SHARE;
    if (tuning->disturbed)
        g_ptr_array_add(
            tuning->result->notes,
            g_strdup_printf(
                "the machine was busy (load average %.1f), which can hide a gain; tune again when it is quiet", load));
}

static bool tune(Tuning *tuning, const GArray *forces, Adviser *adviser, double start, GError **error)
{
    Survey *survey = tuning->survey;
    journal_begin(tuning->journal, survey->project);
    if (!certify_check_options(survey->project, error) ||
        !(survey->reference = reference_record(survey->project, project_original(survey->project), error)))
        return false;
    Budget budget = tuning_budget(survey, start);
    progress_set_deadline(budget_end(&budget));

    DiscoverRequest request = {.all = forces->len > 0 || tuning->given,
                               .trace_all = project_options(survey->project)->trace_all,
                               .seconds = budget_for_discovery(&budget)};
    g_autoptr(GArray) forced = NULL;
    bool forcing = project_options(survey->project)->force->len > 0;
    if (!survey_discover(survey, &request, error) || (forcing && !(forced = forcing_plan(survey, forces, error))))
        return false;
    if (tuning->given && !(forced = forcing_repeat(survey, tuning->given, error)))
        return false;

    budget_allow_for_loops(&budget, count_warm_loops(survey));
    progress_set_deadline(budget_end(&budget));
    describe_run(survey, &budget, tuning->result);
    tuning->workshop = workshop_new(survey);
    workshop_use_journal(tuning->workshop, tuning->journal);
    adviser_attach(adviser, survey);
    workshop_lab(tuning->workshop)->adviser = adviser;
    if (!search_run(workshop_lab(tuning->workshop), &budget, survey->moves.loops, forced, tuning->result, error))
        return false;
    workshop_lab(tuning->workshop)->adviser = NULL;
    note_busy_machine(tuning);
    measure_breakdown(tuning, &budget);
    EACH (Verdict, verdict, tuning->result->verdicts)
        survey_explain(survey, verdict);
    tuning->result->seconds = progress_now() - start;
    return describe_patch(tuning, error);
}

static Tuning *conduct(const Options *options, Journal *journal, const Plan *given, GError **error)
{
    double start = progress_now();
    g_autoptr(GArray) forces = forcing_parse(options, error);
    g_autoptr(Adviser) adviser = !forces ? NULL : given ? adviser_repeat(given) : adviser_new(options, error);
    g_autoptr(Tuning) tuning = g_new0(Tuning, 1);
    *tuning = (Tuning){.result = result_new(), .journal = journal, .given = given};
    bool done =
        adviser && (tuning->survey = survey_open(options, error)) && tune(tuning, forces, adviser, start, error);
    progress_set_deadline(0);
    return done ? g_steal_pointer(&tuning) : NULL;
}

Tuning *tuning_resume(const Options *options, Journal *journal, GError **error)
{
    return conduct(options, journal, NULL, error);
}

Tuning *tuning_check(const Options *options, const Plan *plan, GError **error)
{
    g_assert(options->force->len == 0);
    return conduct(options, NULL, plan, error);
}

void tuning_free(Tuning *tuning)
{
    result_free(tuning->result);
    g_clear_pointer(&tuning->workshop, workshop_free);
    survey_free(tuning->survey);
    g_free(tuning);
}

const char *tuning_program(const Tuning *tuning)
{
    return workshop_build(tuning->workshop, tuning->result->winner)->executable;
}

const char *tuning_original(const Tuning *tuning)
{
    return project_original(tuning->survey->project)->executable;
}

bool tuning_forced_loops(const Survey *survey, GArray **forced, GError **error)
{
    g_autoptr(GArray) forces = forcing_parse(project_options(survey->project), error);
    *forced = forces && forces->len ? forcing_plan(survey, forces, error) : NULL;
    return forces && (forces->len == 0 || *forced);
}
