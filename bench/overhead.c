// Measures the profiler and the tracer against clang -O2, on each program of a corpus: a directory of directories,
// each with a case.json that gives "source", the workloads "train" (smallest first), and perhaps "cflags".
// The profile is timed on the largest workload, and the trace on the smallest, with the loops and accesses that
// `heddle tune` would watch. Times are CPU times, and the least of several runs, because
// a disturbance only ever adds to them. Prints a Markdown table.
#include "base/each.h"
#include "base/error.h"
#include "discover/analysis.h"
#include "discover/instrumented.h"
#include "ir/profile.h"
#include "ir/trace_program.h"

#include <math.h>
#include <stdio.h>

enum { PROFILE_PAIRS = 5, TRACE_PAIRS = 2 };
#define MEBIBYTE 1048576.0

typedef struct {
    Project *project;
    IrModule *module;
    const Build *plain;
} Subject;

typedef struct {
    double plain_seconds, ratio;
} Cost;

// One column of ratios, over the programs so far.
typedef struct {
    double logs, worst;
    const char *worst_name;
} Column;

typedef struct {
    Column profile, trace, memory;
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

static bool measure(const Subject *subject, const GPtrArray *link, guint workload, guint pairs, Cost *cost,
                    GError **error)
{
    const Build *build = project_link(subject->project, (const char *const *)link->pdata, error);
    if (!build)
        return false;
    double probed_seconds = INFINITY;
    cost->plain_seconds = INFINITY;
    for (guint i = 0; i < pairs; i++) {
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

static GPtrArray *measure_profile(const Subject *subject, const char *directory, Row *row, GError **error)
{
    g_autoptr(Profiler) profiler = profiler_new(subject->module, directory, error);
    guint largest = project_workloads(subject->project)->len - 1;
    if (!profiler || !measure(subject, profiler->link, largest, PROFILE_PAIRS, &row->profile, error))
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
    if (!hot->len) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "it has no loop that needs a trace");
        return false;
    }
    g_autoptr(TraceProgram) program = trace_program_new(analysis->program->module, hot, watched, directory, error);
    g_autoptr(Trace) trace = trace_new(hot);
    return program && trace_program_limit(program, trace_limits(INFINITY, 0), error) &&
           measure(subject, program->link, 0, TRACE_PAIRS, &row->trace, error) &&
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

static bool measure_case(const char *directory, Row *row, GError **error)
{
    g_autoptr(Options) options = read_case(directory, error);
    g_autoptr(Project) project = options ? project_open(options, error) : NULL;
    const GPtrArray *bitcode = project ? project_bitcode(project, error) : NULL;
    g_autoptr(IrModule) module = bitcode ? ir_module_load(bitcode, project_source_root(project), error) : NULL;
    g_autofree char *scratch = module ? instrumented_directory(project, error) : NULL;
    if (!scratch)
        return false;
    Subject subject = {project, module, project_original(project)};
    g_autoptr(GPtrArray) loops = measure_profile(&subject, scratch, row, error);
    return loops && measure_trace(&subject, loops, scratch, row, error);
}

static void column_add(Column *column, const char *name, double ratio)
{
    column->logs += log(ratio);
    if (ratio > column->worst) {
        column->worst = ratio;
        column->worst_name = name;
    }
}

static void print_row(Table *table, const char *name, const Row *row)
{
    double touched = (double)row->outcome.touched_bytes / MEBIBYTE, used = (double)row->outcome.used_bytes / MEBIBYTE;
    printf("| %s%s | %.2f | %.1f | %.1f | %.3f | %.3f |\n", name,
           row->outcome.end == TRACE_END_WHOLE ? "" : " (incomplete)", row->profile.ratio, row->trace.ratio,
           used / touched, touched, used);
    fflush(stdout);
    column_add(&table->profile, name, row->profile.ratio);
    column_add(&table->trace, name, row->trace.ratio);
    column_add(&table->memory, name, used / touched);
    table->rows++;
}

static void print_summary(const Table *table)
{
    const Column *profile = &table->profile, *trace = &table->trace, *memory = &table->memory;
    printf("| **Geometric mean** | %.2f | %.1f | %.1f | | |\n", exp(profile->logs / table->rows),
           exp(trace->logs / table->rows), exp(memory->logs / table->rows));
    printf("| **Worst** | %.2f (%s) | %.1f (%s) | %.1f (%s) | | |\n", profile->worst, profile->worst_name, trace->worst,
           trace->worst_name, memory->worst, memory->worst_name);
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return g_strcmp0(*(char *const *)a, *(char *const *)b);
}

int main(int argc, char **argv)
{
    g_autoptr(GDir) corpus = argc > 1 ? g_dir_open(argv[1], 0, NULL) : NULL;
    if (!corpus) {
        fprintf(stderr, "usage: overhead CORPUS-DIRECTORY [NAME...]\n");
        return 2;
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(corpus));)
        if (argc == 2 || g_strv_contains((const char *const *)argv + 2, name))
            g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);

    puts("| Program | Profile | Trace | Memory | Data (MiB) | Tracer's memory (MiB) |\n|---|---|---|---|---|---|");
    Table table = {0};
    EACH (char, name, names) {
        g_autofree char *directory = g_build_filename(argv[1], name, NULL);
        g_autoptr(GError) error = NULL;
        Row row = {0};
        if (!measure_case(directory, &row, &error)) {
            fprintf(stderr, "%s: %s\n", name, error->message);
            continue;
        }
        print_row(&table, name, &row);
    }
    if (table.rows)
        print_summary(&table);
    return table.rows && table.rows == names->len ? 0 : 1;
}
