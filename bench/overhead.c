// Measures the profiler and the tracer against clang -O2, on each program of a corpus: a directory of directories,
// each with a case.json that gives "source", the workloads "train" (smallest first), and perhaps "cflags".
// The profile is timed on the largest workload, and the trace on the smallest, with the loops and accesses that
// `heddle tune` would watch. Times are CPU times. Prints a Markdown table.
#include "base/each.h"
#include "base/error.h"
#include "base/strings.h"
#include "discover/analysis.h"
#include "discover/instrumented.h"
#include "ir/profile.h"
#include "ir/trace_program.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>

enum { PROFILE, TRACE, MEMORY, COLUMNS };
#define MEBIBYTE 1048576.0

// Pairs of runs. With none, that cost is not measured.
typedef struct {
    gint profile, trace;
} Effort;

typedef struct {
    Project *project;
    IrModule *module;
    const Build *plain;
    Effort effort;
} Subject;

typedef struct {
    double plain_seconds, ratio;
} Cost;

// One column of ratios, over the programs so far.
typedef struct {
    int decimals;
    double logs, worst;
    const char *worst_name;
    guint count;
} Column;

typedef struct {
    Column columns[COLUMNS];
    guint rows;
} Table;

typedef struct {
    Cost profile, trace;
    TraceOutcome outcome;
} Row;

static ProcessResult *run(const Subject *subject, const Build *build, guint workload, GError **error)
{
    g_autoptr(Stage) stage =
        stage_new(subject->project, build, project_workloads(subject->project)->pdata[workload], error);
    if (!stage)
        return NULL;
    Process process = stage_process(stage);
    return process_run_checked(&process, "the program", error);
}

// The least of several runs counts, because a disturbance only ever adds to a time.
static bool measure_in_turn(const Subject *subject, const GPtrArray *link, guint workload, gint pairs, Cost *cost,
                            GError **error)
{
    const Build *build = project_link(subject->project, (const char *const *)link->pdata, error);
    if (!build)
        return false;
    double probed_seconds = INFINITY;
    cost->plain_seconds = INFINITY;
    for (gint i = 0; i < pairs; i++) {
        g_autoptr(ProcessResult) plain = run(subject, subject->plain, workload, error);
        g_autoptr(ProcessResult) probed = plain ? run(subject, build, workload, error) : NULL;
        if (!probed)
            return false;
        probed_seconds = MIN(probed_seconds, probed->cpu_seconds);
        cost->plain_seconds = MIN(cost->plain_seconds, plain->cpu_seconds);
    }
    cost->ratio = probed_seconds / cost->plain_seconds;
    return true;
}

static GPtrArray *pinned_command(const Build *build, const Process *process, const char *cpu)
{
    GPtrArray *argv = strings_new();
    strings_add_all(argv, ARGV("taskset", "-c", cpu, build->executable));
    strings_add_all(argv, process->argv + 1);
    return argv;
}

// For a small cost. The two programs share one CPU, in slices of milliseconds, so that whatever slows one slows both.
static bool measure_together(const Subject *subject, const GPtrArray *link, guint workload, gint pairs, Cost *cost,
                             GError **error)
{
    const Build *build = project_link(subject->project, (const char *const *)link->pdata, error);
    const Workload *chosen = project_workloads(subject->project)->pdata[workload];
    g_autoptr(Stage) stage = build ? stage_new(subject->project, subject->plain, chosen, error) : NULL;
    if (!stage)
        return false;
    Process both[] = {stage_process(stage), stage_process(stage)};
    g_autofree char *cpu = g_strdup_printf("%d", sched_getcpu());
    g_autoptr(GPtrArray) plain = pinned_command(subject->plain, both, cpu), probed = pinned_command(build, both, cpu);
    both[0].argv = strings_vector(plain);
    both[1].argv = strings_vector(probed);
    double seconds[G_N_ELEMENTS(both)] = {0};
    for (gint i = 0; i < MAX(pairs, 1); i++) {
        g_autoptr(GPtrArray) results = process_run_all(both, G_N_ELEMENTS(both), error);
        if (!results)
            return false;
        EACH (ProcessResult, result, results) {
            if (!process_check(result, "the program", error))
                return false;
            seconds[result_index] += result->cpu_seconds;
        }
    }
    *cost = (Cost){seconds[0] / MAX(pairs, 1), pairs > 0 ? seconds[1] / seconds[0] : 0};
    return true;
}

static GPtrArray *measure_profile(const Subject *subject, const char *directory, Row *row, GError **error)
{
    g_autoptr(Profiler) profiler = profiler_new(subject->module, directory, error);
    guint largest = project_workloads(subject->project)->len - 1;
    if (!profiler || !measure_together(subject, profiler->link, largest, subject->effort.profile, &row->profile, error))
        return NULL;
    return profiler_loops(profiler, row->profile.plain_seconds, error);
}

static bool measure_trace(const Subject *subject, const GPtrArray *profiled, const char *directory, Row *row,
                          GError **error)
{
    g_autoptr(GPtrArray) chosen = analysis_choose(profiled, false), hot = g_ptr_array_new();
    g_autoptr(Analysis) analysis = analysis_new(subject->module, chosen, error);
    g_autoptr(GHashTable) watched = g_hash_table_new(NULL, NULL);
    if (!analysis)
        return false;
    analysis_plan_trace(analysis, false, hot, watched);
    if (!hot->len)
        return true;
    g_autoptr(TraceProgram) program = trace_program_new(analysis->program->module, hot, watched, directory, error);
    g_autoptr(Trace) trace = trace_new(hot);
    return program && trace_program_limit(program, trace_limits(INFINITY, 0), error) &&
           measure_in_turn(subject, program->link, 0, subject->effort.trace, &row->trace, error) &&
           trace_add_run(trace, program, &row->outcome, error);
}

static Options *read_case(const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, "case.json", NULL);
    json_error_t failure;
    json_t *json = json_load_file(path, 0, &failure), *train = NULL;
    const char *source = NULL, *flags = "";
    if (!json ||
        json_unpack_ex(json, &failure, 0, "{s:s, s:o, s?s}", "source", &source, "train", &train, "cflags", &flags)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "%s: %s", path, failure.text);
        json_decref(json);
        return NULL;
    }
    g_autoptr(Options) options = options_new();
    g_free(options->directory);
    options->directory = g_canonicalize_filename(directory, NULL);
    g_autofree char *cflags = g_strconcat("-O2 ", flags, NULL);
    bool set = options_set(options, "source", source, error) && options_set(options, "cflags", cflags, error) &&
               options_set(options, "cc", g_str_has_suffix(source, ".c") ? HEDDLE_CLANG : HEDDLE_CLANGXX, error);
    for (size_t i = 0; set && i < json_array_size(train); i++)
        set = options_set(options, "args", json_string_value(json_array_get(train, i)), error);
    json_decref(json);
    return set ? g_steal_pointer(&options) : NULL;
}

static bool measure_case(const char *directory, Effort effort, Row *row, GError **error)
{
    g_autoptr(Options) options = read_case(directory, error);
    g_autoptr(Project) project = options ? project_open(options, error) : NULL;
    const GPtrArray *bitcode = project ? project_bitcode(project, error) : NULL;
    g_autoptr(IrModule) module = bitcode ? ir_module_load(bitcode, project_source_root(project), error) : NULL;
    g_autofree char *scratch = module ? instrumented_directory(project, error) : NULL;
    if (!scratch)
        return false;
    Subject subject = {project, module, project_original(project), effort};
    g_autoptr(GPtrArray) loops = measure_profile(&subject, scratch, row, error);
    return loops && (effort.trace <= 0 || measure_trace(&subject, loops, scratch, row, error));
}

// Prints a cell. A ratio of 0 was not measured, and is left out.
static void column_add(Column *column, const char *name, double ratio)
{
    if (ratio <= 0) {
        printf(" |");
        return;
    }
    printf(" %.*f |", column->decimals, ratio);
    column->logs += log(ratio);
    column->count++;
    if (ratio > column->worst) {
        column->worst = ratio;
        column->worst_name = name;
    }
}

static void print_row(Table *table, const char *name, const Row *row)
{
    double touched = (double)row->outcome.touched_bytes / MEBIBYTE, used = (double)row->outcome.used_bytes / MEBIBYTE;
    printf("| %s%s |", name, row->outcome.end == TRACE_END_WHOLE ? "" : " (incomplete)");
    column_add(&table->columns[PROFILE], name, row->profile.ratio);
    column_add(&table->columns[TRACE], name, row->trace.ratio);
    column_add(&table->columns[MEMORY], name, touched > 0 ? used / touched : 0);
    printf(" %.3f | %.3f |\n", touched, used);
    fflush(stdout);
    table->rows++;
}

static void print_summary(const Table *table)
{
    g_autoptr(GString) means = g_string_new("| **Geometric mean** |"), worst = g_string_new("| **Worst** |");
    for (const Column *column = table->columns; column < table->columns + COLUMNS; column++) {
        if (column->count) {
            g_string_append_printf(means, " %.*f", column->decimals, exp(column->logs / column->count));
            g_string_append_printf(worst, " %.*f (%s)", column->decimals, column->worst, column->worst_name);
        }
        g_string_append(means, " |");
        g_string_append(worst, " |");
    }
    printf("%s | |\n%s | |\n", means->str, worst->str);
}

int main(int argc, char **argv)
{
    Effort effort = {.profile = 3, .trace = 2};
    const GOptionEntry entries[] = {
        {"profile", 0, 0, G_OPTION_ARG_INT, &effort.profile, "Pairs of runs for the profile; 0 leaves it out", "N"},
        {"trace", 0, 0, G_OPTION_ARG_INT, &effort.trace, "Pairs of runs for the trace; 0 leaves it out", "N"},
        G_OPTION_ENTRY_NULL};
    g_autoptr(GOptionContext) context = g_option_context_new("CORPUS-DIRECTORY [NAME...]");
    g_option_context_add_main_entries(context, entries, NULL);
    bool understood = g_option_context_parse(context, &argc, &argv, NULL) && argc > 1;
    g_autoptr(GDir) corpus = understood ? g_dir_open(argv[1], 0, NULL) : NULL;
    if (!corpus) {
        fprintf(stderr, "usage: overhead [--profile N] [--trace N] CORPUS-DIRECTORY [NAME...]\n");
        return 2;
    }
    g_autoptr(GPtrArray) names = strings_new();
    for (const char *name; (name = g_dir_read_name(corpus));)
        if (argc == 2 || g_strv_contains((const char *const *)argv + 2, name))
            strings_add(names, name);
    strings_sort(names);

    puts("| Program | Profile | Trace | Memory | Data (MiB) | Tracer's memory (MiB) |\n|---|---|---|---|---|---|");
    Table table = {.columns = {{.decimals = 2}, {.decimals = 1}, {.decimals = 1}}};
    EACH (char, name, names) {
        g_autofree char *directory = g_build_filename(argv[1], name, NULL);
        g_autoptr(GError) error = NULL;
        Row row = {0};
        if (!measure_case(directory, effort, &row, &error)) {
            fprintf(stderr, "%s: %s\n", name, error->message);
            continue;
        }
        print_row(&table, name, &row);
    }
    if (table.rows)
        print_summary(&table);
    return table.rows && table.rows == names->len ? 0 : 1;
}
