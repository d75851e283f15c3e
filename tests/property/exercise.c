// exercise PLANS [ARGUMENTS...] -- OPTION...
//
// Puts one program, given by the OPTIONs of `heddle tune`, through instrumentation, the proposals of the moves that
// --with names, and every alternative of every offer, in at most PLANS builds for each setting. No search stands
// between a move and its check: each build must print what the original prints, also with the ARGUMENTS, which
// discovery never sees.
//
// Prints "tried MOVE" for each step that ran and "FAULT: ..." for each difference. Exits 1 if there was one, and 3 if
// the original is of no use.
#include "base/each.h"
#include "base/files.h"
#include "base/strings.h"
#include "project/workload.h"
#include "search/probing.h"
#include "search/workshop.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// The file of what all generated programs share. Its loops would take most of the turns.
#define FRAME "frame.h"

enum { STATUS_UNUSABLE = 3, RUN_SECONDS = 30 };

// Moves are offered by what the profile says, so the profile is made up: that also keeps the test from timings.
typedef struct {
    double iteration_seconds;
    bool races, reproducible;
    bool cloned; // the loops lie in and around the clones of `specialize`
} Setting;

static const Setting settings[] = {{.iteration_seconds = 1e-3},
                                   {.iteration_seconds = 1e-8},
                                   {.iteration_seconds = 1e-3, .reproducible = true},
                                   {.iteration_seconds = 1e-3, .races = true},
                                   {.iteration_seconds = 1e-3, .cloned = true}};

typedef struct {
    Loop *loop;
    LoopPlan *plan;
    bool races;   // it is right on one thread only
    bool differs; // it changes the results on purpose
} Version;

typedef struct {
    Survey *survey;
    Workshop *workshop;
    GPtrArray *inputs;   // the arguments of each run
    GPtrArray *expected; // the original's ProcessResult for each
    GHashTable *seen;    // loop, shape and step, as text
    GHashTable *faulty;  // Loop: one fault is enough for each
    GRand *random;
    Plan *clones; // the first proposal of `specialize`, if it was right
    bool cloned;  // plans start from it
    guint built, faults;
} Bench;

static GPtrArray *instrumented; // of each run that discovery makes: how it ended, and what it printed

static char *outcome_of(const ProcessResult *result)
{
    g_autofree char *end = process_describe_end(result);
    return g_strdup_printf("it %s\n%s", end, result->out->str);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
__typeof__(stage_run) __real_stage_run, __wrap_stage_run;

ProcessResult *__wrap_stage_run(Stage *stage, const Process *process, GError **error)
{
    ProcessResult *result = __real_stage_run(stage, process, error);
    if (result)
        g_ptr_array_add(instrumented, outcome_of(result));
    return result;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

static char *run(const Build *build, const char *arguments, const char *threads)
{
    g_autoptr(GPtrArray) argv = strings_new();
    strings_add(argv, build->executable);
    strings_split(argv, arguments, "", NULL);
    g_autofree char *count = g_strconcat("OMP_NUM_THREADS=", threads, NULL);
    g_autoptr(GError) error = NULL;
    Process process = {
        .argv = strings_vector(argv), .environment = ARGV(count, "OMP_WAIT_POLICY=passive"), .timeout = RUN_SECONDS};
    g_autoptr(ProcessResult) result = process_run(&process, &error);
    g_assert_no_error(error);
    return outcome_of(result);
}

// The first of `lines` lines that differs, or NULL.
static char *difference(const char *expected, const char *actual, guint lines)
{
    g_auto(GStrv) wanted = g_strsplit(expected, "\n", -1);
    g_auto(GStrv) got = g_strsplit(actual, "\n", -1);
    for (guint i = 0; i < lines && (wanted[i] || got[i]); i++)
        if (g_strcmp0(wanted[i], got[i]) != 0)
            return g_strdup_printf("\"%s\" instead of \"%s\"", got[i] ? got[i] : "", wanted[i] ? wanted[i] : "");
    return NULL;
}

static void version_free(void *data)
{
    loop_plan_free(((Version *)data)->plan);
    g_free(data);
}

static bool has_news(Bench *bench, const LoopPlan *plan)
{
    g_autofree char *shape = step_text(loop_plan_step(plan, 0));
    bool news = false;
    for (guint i = 0; i < plan->steps->len; i++) {
        g_autofree char *step = step_text(loop_plan_step(plan, i));
        news |= g_hash_table_add(bench->seen, g_strdup_printf("%s:%u:%u %s %s", plan->where.file, plan->where.line,
                                                              plan->where.column, shape, step));
    }
    return news;
}

// Goes round the alternatives of all choices together, from a random start, until each has had its turn.
static void add_versions(Bench *bench, Loop *loop, const Offer *offer, GPtrArray *versions)
{
    g_autofree guint *picks = g_new0(guint, offer->choices->len + 1);
    guint turns = 1;
    EACH (const Choice, choice, offer->choices) {
        picks[choice_index] = (guint)g_rand_int_range(bench->random, 0, (gint32)choice->alternatives->len);
        turns = MAX(turns, choice->alternatives->len);
    }
    while (turns-- > 0) {
        Version version = {.loop = loop, .differs = offer->evidence == EVIDENCE_STATISTICAL};
        EACH (const Choice, choice, offer->choices) {
            picks[choice_index] = (picks[choice_index] + 1) % choice->alternatives->len;
            version.races |= choice_alternative(choice, picks[choice_index])->races;
        }
        version.plan = offer_plan(offer, picks);
        if (has_news(bench, version.plan))
            g_ptr_array_insert(versions, g_rand_int_range(bench->random, 0, (gint32)versions->len + 1),
                               g_memdup2(&version, sizeof version));
        else
            loop_plan_free(version.plan);
    }
}

static void adopt(Bench *bench, const Setting *setting)
{
    MoveContext *context = &bench->survey->moves;
    bench->cloned = setting->cloned;
    context->allow_races = setting->races;
    context->reproducible = setting->reproducible;
    EACH (Loop, loop, context->loops) {
        loop->seconds = setting->iteration_seconds * (double)loop->iterations;
        loop->share = 1;
    }
}

static GPtrArray *list_versions(Bench *bench)
{
    GPtrArray *versions = g_ptr_array_new_with_free_func(version_free);
    EACH (Loop, loop, bench->survey->moves.loops) {
        if (g_str_has_suffix(loop->where.file, FRAME))
            continue;
        g_autoptr(GPtrArray) offers = survey_offer(bench->survey, loop);
        EACH (const Offer, offer, offers)
            add_versions(bench, loop, offer, versions);
    }
    return versions;
}

static Plan *plan_of(const Bench *bench, Version *const *group, guint count)
{
    Plan *plan = bench->cloned ? plan_copy(bench->clones) : plan_new();
    for (guint i = 0; i < count; i++)
        plan_set(plan, loop_plan_copy(group[i]->plan));
    return plan;
}

static bool may_join(const GPtrArray *group, const Version *version)
{
    EACH (const Version, member, group)
        if (member->loop == version->loop || loop_inside(member->loop, version->loop) ||
            loop_inside(version->loop, member->loop) || member->races != version->races ||
            member->differs != version->differs)
            return false;
    return true;
}

// Takes as many versions as can stand in one plan.
static GPtrArray *take_group(const Bench *bench, GPtrArray *versions)
{
    GPtrArray *group = g_ptr_array_new_with_free_func(version_free);
    for (guint i = 0; i < versions->len; i++) {
        if (!may_join(group, versions->pdata[i]))
            continue;
        if (g_hash_table_contains(bench->faulty, ((Version *)versions->pdata[i])->loop)) {
            g_ptr_array_remove_index(versions, i--);
            continue;
        }
        g_autoptr(Plan) plan = plan_of(bench, (Version *const *)group->pdata, group->len);
        plan_set(plan, loop_plan_copy(((Version *)versions->pdata[i])->plan));
        g_autoptr(GPtrArray) files = moves_render(&bench->survey->moves, plan, NULL);
        if (files)
            g_ptr_array_add(group, g_ptr_array_steal_index(versions, i--));
        else if (group->len == 0)
            g_ptr_array_remove_index(versions, i--);
    }
    return group;
}

static char *find_difference(const Bench *bench, const Build *build, bool races, bool differs)
{
    for (const char *const *threads = races ? ARGV("1") : ARGV("3", "1"); *threads; threads++) {
        EACH (const char, input, bench->inputs) {
            g_autofree char *actual = run(build, input, *threads);
            g_autofree char *line = difference(bench->expected->pdata[input_index], actual, differs ? 1 : G_MAXUINT);
            if (line)
                return g_strdup_printf("with arguments \"%s\" and %s threads: %s", input, *threads, line);
        }
    }
    return NULL;
}

// What is wrong with the plan, which this takes, or NULL. The sources of a wrong one are left in the current directory.
static char *try_plan(Bench *bench, Plan *plan, bool races, bool differs)
{
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func((GDestroyNotify)candidate_free);
    Candidate *candidate = candidate_new(++bench->built, plan);
    g_ptr_array_add(candidates, candidate);
    Lab *lab = workshop_lab(bench->workshop);
    g_autoptr(GError) error = NULL;
    lab->build(lab, candidates, &error);
    g_assert_no_error(error);
    char *fault = candidate_is_fit(candidate)
                      ? find_difference(bench, workshop_build(bench->workshop, candidate), races, differs)
                      : g_strdup(candidate->failure);
    g_autoptr(GPtrArray) files = fault ? moves_render(&bench->survey->moves, plan, NULL) : NULL;
    for (guint i = 0; files && i < files->len; i++) {
        const EditedFile *file = files->pdata[i];
        g_autofree char *path = g_strdup_printf("build-%u/%s", bench->built, file->name);
        files_write_bytes(path, file->after, NULL);
    }
    return fault;
}

static void report_fault(Bench *bench, guint build, const Plan *plan, const char *fault)
{
    g_autoptr(Plan) shown = plan_copy(plan);
    if (plan->loops->len)
        g_array_set_size(shown->program, 0);
    g_autofree char *key = plan_key(shown);
    printf("FAULT: build-%u: %s: %s\n", build, g_strdelimit(key, "\n", ' '), fault);
    bench->faults++;
}

// A fault is narrowed down by halves, and then by leaving out the clones.
static void try_group(Bench *bench, Version *const *group, guint count)
{
    g_autofree char *fault = try_plan(bench, plan_of(bench, group, count), group[0]->races, group[0]->differs);
    guint build = bench->built, before = bench->faults;
    if (fault && count > 1) {
        try_group(bench, group, count / 2);
        if (bench->faults == before)
            try_group(bench, group + count / 2, count - count / 2);
    } else if (fault && bench->cloned) {
        bench->cloned = false;
        try_group(bench, group, count);
        bench->cloned = true;
    }
    g_autoptr(Plan) plan = plan_of(bench, group, count);
    if (fault && bench->faults == before)
        report_fault(bench, build, plan, fault);
    if (fault && count == 1)
        g_hash_table_add(bench->faulty, group[0]->loop);
}

static void try_loop_moves(Bench *bench, const Setting *setting, guint plans)
{
    if (setting->cloned && !bench->clones)
        return;
    if (setting->cloned)
        g_hash_table_remove_all(bench->seen);
    adopt(bench, setting);
    g_autoptr(GPtrArray) versions = list_versions(bench);
    while (versions->len > 0 && plans-- > 0) {
        g_autoptr(GPtrArray) group = take_group(bench, versions);
        if (group->len > 0)
            try_group(bench, (Version *const *)group->pdata, group->len);
        EACH (const Version, version, group)
            for (guint i = 0; i < version->plan->steps->len; i++)
                printf("tried %s\n", loop_plan_step(version->plan, i).move);
    }
}

// Checks the runs made since the last call. The first is of the build `first`.
static void check_instrumented(Bench *bench, const char *first)
{
    EACH (const char, outcome, instrumented) {
        g_autofree char *line = difference(bench->expected->pdata[0], outcome, G_MAXUINT);
        const char *name = outcome_index == 0 ? first : "trace";
        printf("tried %s\n", name);
        if (line)
            printf("FAULT: the %s build: %s\n", name, line);
        bench->faults += line != NULL;
    }
    g_ptr_array_set_size(instrumented, 0);
}

// Whether the steps are right. A fault is narrowed down by halves.
static bool try_steps(Bench *bench, const ProgramStep *steps, guint count)
{
    g_autoptr(Plan) plan = plan_new();
    g_array_append_vals(plan->program, steps, count);
    g_autofree char *fault = try_plan(bench, plan_copy(plan), false, false);
    guint build = bench->built;
    if (fault &&
        (count == 1 || (try_steps(bench, steps, count / 2) && try_steps(bench, steps + count / 2, count - count / 2))))
        report_fault(bench, build, plan, fault);
    return !fault;
}

static void try_proposal(Bench *bench, const Proposal *proposal)
{
    const ProgramStep *steps = (const ProgramStep *)proposal->steps->data;
    if (try_steps(bench, steps, proposal->steps->len) && !bench->clones && g_str_equal(proposal->move, "specialize")) {
        bench->clones = plan_new();
        g_array_append_vals(bench->clones->program, steps, proposal->steps->len);
    }
    for (guint i = 0; i < proposal->steps->len; i++)
        printf("tried %s\n", proposal->move);
}

static bool try_sequential_moves(Bench *bench, const Options *options, guint plans, GError **error)
{
    g_autoptr(SequentialMoves) moves = sequential_moves_new(options->with, options->directory, error);
    if (!moves || !sequential_names(moves)->len)
        return moves != NULL;
    adopt(bench, &settings[0]);
    g_autoptr(Readings) readings = probing_measure(bench->survey, PROBE_ALL, error);
    if (!readings)
        return false;
    check_instrumented(bench, "probes");
    // In so short a run, whatever happens at all happens often enough to be worth a move.
    readings->seconds = 1e-9;
    BuildFacts facts = probing_build_facts(bench->survey);
    g_autoptr(Plan) unchanged = plan_new();
    Situation situation = {&bench->survey->moves, &facts, readings, unchanged};
    EACH (const char, name, sequential_names(moves)) {
        g_autoptr(GPtrArray) proposals = sequential_propose(moves, name, &situation, NULL);
        for (guint i = 0; i < MIN(proposals->len, plans); i++)
            try_proposal(bench, proposals->pdata[i]);
    }
    return true;
}

static int exercise(const Options *options, const char *const *unseen, guint plans, GError **error)
{
    g_autoptr(Survey) survey = survey_open(options, error);
    if (!survey || !(survey->reference = reference_survey(survey->project, project_original(survey->project), error)))
        return STATUS_UNUSABLE;
    g_autoptr(GPtrArray) inputs = strings_new(), expected = strings_new();
    strings_add(inputs, options->args->len ? options->args->pdata[0] : "");
    for (; !g_str_equal(*unseen, "--"); unseen++)
        strings_add(inputs, *unseen);
    EACH (const char, input, inputs)
        g_ptr_array_add(expected, run(project_original(survey->project), input, "1"));
    if (!survey_discover(survey, &(DiscoverRequest){.all = true, .trace_all = options->trace_all, .seconds = 60},
                         error))
        return EXIT_FAILURE;

    g_autoptr(Workshop) workshop = workshop_new(survey);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(survey->moves.loops->len);
    g_autoptr(GHashTable) faulty = g_hash_table_new(NULL, NULL);
    Bench bench = {survey, workshop, inputs, expected, seen, faulty, random, NULL, false, 0, 0};
    check_instrumented(&bench, "profile");
    if (!try_sequential_moves(&bench, options, plans, error))
        return EXIT_FAILURE;
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        try_loop_moves(&bench, &settings[i], plans);
    g_clear_pointer(&bench.clones, plan_free);
    return bench.faults ? EXIT_FAILURE : EXIT_SUCCESS;
}

// A build calls its own executable as `heddle cc`. Here the distiller may decline a loop, so it is not strict.
static int act_as_driver(const char *const *words)
{
    g_autofree char *own = files_own_executable(), *directory = g_path_get_dirname(own);
    g_autoptr(GPtrArray) command = strings_new();
    g_ptr_array_add(command, g_build_filename(directory, "heddle", NULL));
    while (*++words)
        if (!g_str_equal(*words, "--strict"))
            strings_add(command, *words);
    g_ptr_array_add(command, NULL);
    execv(command->pdata[0], (char **)command->pdata);
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    const char *const *words = (const char *const *)argv;
    if (argc > 1 && g_strv_contains(ARGV("cc", "c++"), words[1]))
        return act_as_driver(words);
    g_assert(argc > 2 && g_strv_contains(words + 2, "--"));
    const char *const *rest = words + 2;
    while (!g_str_equal(*rest++, "--"))
        continue;
    instrumented = strings_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(Options) options = options_parse(FOR_TUNE, rest, &error);
    if (options)
        options->all = true;
    guint plans = (guint)g_ascii_strtoull(argv[1], NULL, 10);
    int status = options ? exercise(options, words + 2, plans, &error) : EXIT_FAILURE;
    if (error)
        printf("%s: %s\n", status == STATUS_UNUSABLE ? "unusable" : "FAULT", error->message);
    return status;
}
