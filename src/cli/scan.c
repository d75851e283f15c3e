// heddle scan: where the time goes, which loops can run in parallel, and why not.
#include "cli/commands.h"

#include "base/each.h"
#include "base/files.h"
#include "base/progress.h"
#include "cli/print.h"
#include "model/loop_json.h"
#include "model/overview.h"
#include "report/annotation.h"
#include "report/page.h"
#include "report/sarif.h"
#include "report/scan.h"
#include "search/survey.h"

#include <stdio.h>

// Tracing aims at this many seconds, or at this many runs of the workloads if that is longer.
#define DISCOVER_SECONDS 20.0
#define DISCOVER_RUNS 10.0

static bool discover(Survey *survey, const Options *options, GError **error)
{
    DiscoverRequest request = {options->all, options->static_only, options->trace_all, DISCOVER_SECONDS};
    if (!options->static_only) {
        survey->reference = reference_survey(survey->project, project_original(survey->project), error);
        if (!survey->reference)
            return false;
        request.seconds = MAX(request.seconds, DISCOVER_RUNS * reference_total_seconds(survey->reference));
    }
    if (options->budget > 0)
        request.seconds = options->budget;
    return survey_discover(survey, &request, error);
}

static Verdict *judge_loop(const Survey *survey, Loop *loop)
{
    Verdict *verdict = verdict_new(loop, OUTCOME_REFUSED);
    g_autoptr(GPtrArray) offers = survey_offer(survey, loop);
    if (offers->len) {
        verdict->outcome = OUTCOME_PARALLEL;
        verdict->plan = offer_plan(offers->pdata[0], NULL);
        verdict->evidence = offer_evidence(offers->pdata[0], NULL);
    }
    survey_explain(survey, verdict);
    return verdict;
}

static int compare_places(gconstpointer a, gconstpointer b)
{
    return location_compare((*(Verdict *const *)a)->loop->where, (*(Verdict *const *)b)->loop->where);
}

// Hot loops come hottest first. A full list is in source order, since the shares of cold loops are mostly noise.
static GPtrArray *judge_loops(const Survey *survey, bool every_loop)
{
    GPtrArray *verdicts = g_ptr_array_new_with_free_func((GDestroyNotify)verdict_free);
    EACH (Loop, loop, survey->moves.loops)
        if (every_loop || loop->share >= LOOP_HOT_SHARE)
            g_ptr_array_add(verdicts, judge_loop(survey, loop));
    if (every_loop)
        g_ptr_array_sort(verdicts, compare_places);
    return verdicts;
}

static void annotate_loop(const Survey *survey, const Loop *loop, Edits *edits)
{
    g_autofree char *attributes = annotation_text(loop);
    if (!attributes || loop->calls || !project_can_edit(survey->project, loop->where.file))
        return;
    g_autofree char *why = NULL;
    const Node *statement = sources_loop(survey->moves.sources, loop->where, &why);
    if (!statement) {
        progress_warn("%s:%u: not annotated: %s", loop->where.file, loop->where.line, why);
        return;
    }
    // An attribute or a comment needs no braces around a bare body, which edits_before would add.
    SourceFile *file = statement->file;
    guint start = statement->span.begin;
    g_autofree char *indentation = source_indentation(file, start);
    g_autofree char *gap =
        source_starts_line(file, start) ? g_strconcat(file->newline, indentation, NULL) : g_strdup(" ");
    g_autofree char *text = g_strdup_printf(file->cxx ? "%s%s" : "/* %s */%s", attributes, gap);
    edits_insert(edits, file, start, text);
}

static GBytes *annotate(const Survey *survey, const GPtrArray *verdicts, GError **error)
{
    g_autoptr(Edits) edits = edits_new();
    EACH (const Verdict, verdict, verdicts)
        annotate_loop(survey, verdict->loop, edits);
    g_autoptr(GPtrArray) files = edits_apply(edits);
    return edited_files_diff(files, error);
}

static void print_json(const Survey *survey, const GPtrArray *verdicts, GBytes *patch)
{
    unsigned threads = survey->moves.threads;
    g_autoptr(GPtrArray) parallel = verdicts_parallel_loops(verdicts);
    json_t *json = json_pack("{s:i, s:o, s:i, s:f, s:f, s:o}", "format", RESULT_FORMAT, "root",
                             text_json(project_root(survey->project)), "threads", (int)threads, "parallel_share",
                             loops_share(parallel), "best_speedup", loops_best_speedup(parallel, threads), "loops",
                             verdicts_json(verdicts, threads));
    if (patch) {
        g_autofree char *text = g_strndup(g_bytes_get_data(patch, NULL), g_bytes_get_size(patch));
        json_object_set_new(json, "patch", text_json(text ? text : ""));
    }
    cli_print_json(json);
    json_decref(json);
}

static void print_sarif(const Result *scan, Listing *listing, bool profiled)
{
    json_auto_t *json = report_sarif(scan, listing, profiled);
    cli_print_json(json);
}

// The report of a tuning cost more, and belongs with its patch, so a scan's goes beside it.
static bool write_page(const Result *scan, Listing *listing, const Options *options, GError **error)
{
    g_autofree char *tuned = g_build_filename(options->out, "result.json", NULL);
    const char *name = g_file_test(tuned, G_FILE_TEST_EXISTS) ? "scan.html" : "report.html";
    g_autofree char *path = g_build_filename(options->out, name, NULL);
    g_autofree char *page = report_scan_page(scan, listing, !options->static_only);
    if (!files_write(path, page, -1, error))
        return false;
    progress_step("wrote %s", path);
    return true;
}

static Result *gather(const Survey *survey, const Options *options)
{
    Result *scan = result_new();
    scan->root = g_strdup(project_root(survey->project));
    scan->threads = survey->moves.threads;
    scan->options = options_to_json(options);
    g_ptr_array_extend_and_steal(scan->verdicts, judge_loops(survey, options->all || options->static_only));
    return scan;
}

int cli_scan(const Options *options, GError **error)
{
    g_autoptr(Survey) survey = survey_open(options, error);
    if (!survey || !discover(survey, options, error))
        return 1;
    g_autoptr(Result) scan = gather(survey, options);
    g_autoptr(Listing) listing = listing_new(scan->root, options->directory);
    g_autoptr(GBytes) patch = NULL;
    if (options->annotate && !(patch = annotate(survey, scan->verdicts, error)))
        return 1;

    progress_clear();
    if (options->json) {
        print_json(survey, scan->verdicts, patch);
    } else if (options->sarif) {
        print_sarif(scan, listing, !options->static_only);
    } else if (patch) {
        if (g_bytes_get_size(patch))
            fwrite(g_bytes_get_data(patch, NULL), 1, g_bytes_get_size(patch), stdout);
    } else {
        g_autofree char *report = report_scan(scan->verdicts, listing, scan->threads, !options->static_only);
        fputs(report, stdout);
    }
    return options_given(options, "out") && !write_page(scan, listing, options, error);
}
