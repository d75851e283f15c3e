// Probes and clones on whole samples. Shares and run time are fixed, so that nothing depends on a timing.
#include "base/each.h"
#include "base/files.h"
#include "base/process.h"
#include "search/probing.h"

#define RUN_SECONDS 1e-5

typedef struct {
    char *directory;
    const char *name;
    Options *options;
    Survey *survey;
    Readings *readings;
} Sample;

static void set_up(Sample *sample, gconstpointer name)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *here = g_path_get_dirname(__FILE__), *from = g_build_filename(here, "Inputs", name, NULL);
    *sample = (Sample){.directory = g_dir_make_tmp(NULL, NULL), .name = name, .options = options_new()};
    g_autofree char *to = g_build_filename(sample->directory, name, NULL);
    g_assert_true(files_copy(from, to, NULL));
    g_free(sample->options->directory);
    sample->options->directory = g_strdup(sample->directory);
    g_assert_true(options_set(sample->options, "source", name, NULL) &&
                  options_set(sample->options, "args", "3", NULL) &&
                  options_set(sample->options, "threads", "2", NULL));
    Survey *survey = sample->survey = survey_open(sample->options, &error);
    g_assert_no_error(error);
    survey->reference = reference_survey(survey->project, project_original(survey->project), &error);
    g_assert_no_error(error);
    g_assert_true(survey_discover(survey, &(DiscoverRequest){.all = true, .seconds = 60}, NULL));
    EACH (Loop, loop, survey->moves.loops) {
        loop->share = 0.1;
        loop->seconds = 1;
    }
    sample->readings = probing_measure(survey, PROBE_ALL, &error);
    g_assert_no_error(error);
    sample->readings->seconds = RUN_SECONDS;
}

static void tear_down(Sample *sample, G_GNUC_UNUSED gconstpointer name)
{
    readings_free(sample->readings);
    survey_free(sample->survey);
    options_free(sample->options);
    files_remove(sample->directory);
    g_free(sample->directory);
}

static const Reading *find_reading(const Sample *sample, ProbeKind kind, const char *subject)
{
    EACH (const Reading, reading, sample->readings->probes)
        if (reading->kind == kind && g_str_equal(reading->subject, subject))
            return reading;
    g_error("no reading of %s for '%s'", probe_kind_name(kind), subject);
}

static Plan *propose(const Sample *sample)
{
    g_autoptr(SequentialMoves) moves = sequential_moves_new("specialize", "/", NULL);
    g_autoptr(Plan) empty = plan_new();
    BuildFacts build = probing_build_facts(sample->survey);
    Situation situation = {&sample->survey->moves, &build, sample->readings, empty};
    g_autoptr(GPtrArray) proposals = sequential_propose(moves, "specialize", &situation, NULL);
    g_assert_cmpuint(proposals->len, >, 0);
    return proposal_apply(proposals->pdata[0], empty);
}

static guint count_lines(const char *text, const char *line)
{
    guint count = 0;
    for (const char *found = text; (found = strstr(found, line)); found++)
        count++;
    return count;
}

// A clone copies comments too, so every copy of a marked line must be an exact one.
static void check_markers(const Sample *sample, const char *after)
{
    g_auto(GStrv) lines = g_strsplit(sources_file(sample->survey->moves.sources, sample->name)->text, "\n", -1);
    guint varying = 0;
    for (GStrv line = lines; *line; line++) {
        g_strstrip(*line);
        if (g_regex_match_simple("/[*/] varies", *line, 0, 0))
            varying += count_lines(after, *line);
    }
    g_assert_cmpuint(varying, ==, count_lines(after, "/ varies") + count_lines(after, "* varies"));
}

// Builds the plan in every way, and runs it with the usual values and with others.
static char *render_and_compare(const Sample *sample, const Plan *plan, const char *compilers, const char *standard)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) files = moves_render(&sample->survey->moves, plan, &error);
    g_assert_no_error(error);
    GBytes *after = ((EditedFile *)files->pdata[0])->after;
    g_autofree char *path = g_strconcat(sample->directory, "/new-", sample->name, NULL);
    g_assert_true(files_write_bytes(path, after, NULL));
    char *text = g_strndup(g_bytes_get_data(after, NULL), g_bytes_get_size(after));
    check_markers(sample, text);
    static const char script[] = "set -e; for cc in $1; do $cc -O1 -Wall -Werror -pedantic $2 \"$3\" -o new -lm;"
                                 "for seed in 3 2 5; do test \"$(./new $seed)\" = \"$(\"$0\" $seed)\"; done; done";
    Process process = {.argv = ARGV("sh", "-c", script, project_original(sample->survey->project)->executable,
                                    compilers, standard, path),
                       .directory = sample->directory};
    g_autoptr(ProcessResult) result = process_run_checked(&process, "comparing", &error);
    g_assert_no_error(error);
    return text;
}

static void assert_holds(const char *text, const char *const *parts)
{
    for (; *parts; parts++)
        if (!strstr(text, *parts))
            g_error("'%s' is missing from:\n%s", *parts, text);
}

static void check_readings(const Sample *sample)
{
    g_assert_cmpuint(sample->readings->runs, ==, 1);
    g_assert_cmpstr(reading_steady_value(find_reading(sample, PROBE_VALUES, "modulus"))->value, ==, "1000003");
    g_assert_cmpstr(reading_steady_value(find_reading(sample, PROBE_VALUES, "mix"))->value, ==, "negate");
    const Reading *drift = find_reading(sample, PROBE_VALUES, "drift");
    g_assert_null(reading_steady_value(drift));
    g_assert_cmpuint(drift->overflow, ==, 1000 - READING_BINS);
    g_assert_cmpuint(find_reading(sample, PROBE_CALLS, "reduce")->count, ==, 1000);
    g_assert_cmpuint(find_reading(sample, PROBE_CYCLES, "")->total, <=, sample->readings->cycles);
    g_assert_cmpuint(find_reading(sample, PROBE_ALLOCATIONS, "")->total, >=, 24);
}

static void c_is_cloned_for_what_cannot_change(Sample *sample, G_GNUC_UNUSED gconstpointer name)
{
    check_readings(sample);
    g_autoptr(Plan) plan = propose(sample);
    g_autofree char *text = render_and_compare(sample, plan, "gcc " HEDDLE_CLANG, "-std=c89");
    assert_holds(text,
                 ARGV("x * x % 1000003UL;", "if (c && c->digits == 4 && ", "d < 4;", "v % 10)", "((Mode)0) == DOUBLED",
                      "static long negate(long x);", "negate(out[1])", "pow(i, 2.0)", "sum += i / 3;"));

    sample->survey->moves.exact = true;
    g_ptr_array_add(sample->options->skip, g_strdup("specialize.c:29"));
    g_autoptr(Plan) careful = propose(sample);
    g_autofree char *words = sequential_describe(careful, "specialize");
    g_assert_null(strstr(words, "exponent"));
    g_assert_null(strstr(words, "specialize.c:29"));
}

static void cxx_clones_combine_with_parallel_loops(Sample *sample, G_GNUC_UNUSED gconstpointer name)
{
    const MoveContext *context = &sample->survey->moves;
    g_assert_cmpuint(find_reading(sample, PROBE_BLOCKS, "")->count, ==, 1000);
    g_autoptr(Plan) plan = propose(sample);
    EACH (Loop, loop, context->loops) {
        g_autofree char *line = sources_line(context->sources, loop->where);
        g_autoptr(GPtrArray) offers = line && g_str_has_suffix(line, "// parallel") ? moves_offer(context, loop) : NULL;
        if (offers)
            plan_set(plan, offer_plan(offers->pdata[0], NULL));
    }
    g_autofree char *text = render_and_compare(sample, plan, "g++ " HEDDLE_CLANGXX, "-std=c++17 -fopenmp");
    assert_holds(text, ARGV("k / 3;", "i / static_cast<unsigned char>(5);", "true ? value % 5",
                            "static_cast<Mode>(1) == Mode::Inverted"));
    g_assert_cmpuint(count_lines(text, "#pragma omp parallel for"), ==, 3);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/specialize/c", Sample, "specialize.c", set_up, c_is_cloned_for_what_cannot_change, tear_down);
    g_test_add("/specialize/cxx", Sample, "specialize.cpp", set_up, cxx_clones_combine_with_parallel_loops, tear_down);
    return g_test_run();
}
