#include "report/page.h"

#include "base/each.h"
#include "base/process.h"
#include "model/overview.h"
#include "report/charts.h"
#include "report/html.h"
#include "report/hunks.h"
#include "report/page_loops.h"
#include "report/page_trials.h"
#include "report/story.h"
#include "report/words.h"

static void begin_section(GString *html, const char *id, const char *heading)
{
    html_put(html, "<section id=\"%s\"><h2>%s</h2>\n", id, heading);
}

static void end_section(GString *html)
{
    html_put(html, "</section>\n");
}

// Takes `answer`.
static void begin_answer(GString *html, const char *question, const char *style, char *answer)
{
    html_put(html, "<section><h2>%s</h2>\n<p class=\"answer %s\">%s</p>\n", question, style, answer);
    g_free(answer);
}

// Takes `text`.
static void put_paragraph(GString *html, char *text)
{
    html_put(html, "<p>");
    html_prose(html, text);
    html_put(html, "</p>\n");
    g_free(text);
}

// Takes `rows`.
static void put_rows(GString *html, GPtrArray *rows)
{
    html_put(html, "<dl>\n");
    EACH (const StoryRow, row, rows)
        html_row(html, row->label, g_strdup(row->text));
    html_put(html, "</dl>\n");
    g_ptr_array_unref(rows);
}

// How many of the changes, to loops and by sequential moves, rest on `evidence`.
static guint count_evidence(const Result *result, Evidence evidence)
{
    guint count = 0;
    EACH (const Verdict, verdict, result->verdicts)
        count += verdict->plan && verdict->evidence == evidence;
    EACH (const MoveVerdict, verdict, result->sequential)
        count += verdict->kept && verdict->evidence == evidence;
    return count;
}

static bool lacks_a_check(const Result *result)
{
    const char *races = json_string_value(json_object_get(result->race_check, "outcome"));
    bool race_free =
        plan_is_sequential(result->winner->plan) || (races && g_strv_contains(ARGV("clean", "not needed"), races));
    return result_changed(result) && (!result->guarantee || !race_free);
}

// A patch is as sure as its weakest change. Without any, `otherwise` is the answer.
static void begin_sureness(GString *html, const Result *result, const char *otherwise)
{
    Evidence weakest = EVIDENCE_NONE;
    while (weakest < EVIDENCE_PROVEN && !count_evidence(result, weakest))
        weakest++;
    bool any = count_evidence(result, weakest) > 0, unchecked = lacks_a_check(result);
    g_autofree char *name = g_strdup(any ? evidence_name(weakest) : otherwise);
    *name = g_ascii_toupper(*name);
    const char *style = weakest < EVIDENCE_TESTED || unchecked ? "doubtful" : any ? "good" : "plain";
    begin_answer(html, "How sure", style, g_strconcat(name, unchecked ? ", but a check is missing" : "", NULL));
    for (Evidence level = weakest; level <= EVIDENCE_PROVEN; level++) {
        guint count = 0;
        EACH (const Verdict, verdict, result->verdicts)
            count += verdict->plan && verdict->evidence == level;
        g_autofree char *loops = words_count(count, "loop"), *meaning = words_evidence(level);
        g_autofree char *moves = words_count(count_evidence(result, level) - count, "sequential move");
        if (count)
            html_put(html, "<p><b>%s</b> %s.</p>\n", loops, meaning);
        if (count < count_evidence(result, level))
            html_put(html, "<p><a href=\"#program\"><b>%s</b></a> %s.</p>\n", moves, evidence_name(level));
    }
}

static char *describe_size(const GPtrArray *hunks, guint file_count)
{
    g_autofree char *added = words_count(hunks_count(hunks, '+'), "line"), *files = words_count(file_count, "file");
    g_autofree char *removed = g_strdup_printf("%u", hunks_count(hunks, '-'));
    return g_strdup_printf("It adds %s and removes %s, in %s.", added, hunks_count(hunks, '-') ? removed : "none",
                           files);
}

static void put_answers(GString *html, const Result *result, const GPtrArray *hunks, const char *out)
{
    bool changed = result_changed(result), faster = changed && result->speedup.ratio > 1;
    html_put(html, "<div class=\"answers\">\n");
    begin_answer(html, "How much faster", faster ? "good" : "plain",
                 changed ? words_ratio(result->speedup.ratio) : g_strdup("No gain"));
    chart_times(html, result);
    put_paragraph(html, story_measurement(result));
    put_rows(html, story_gains(result));
    end_section(html);

    begin_sureness(html, result, changed ? "tested" : "unchanged");
    put_rows(html, story_assurance(result));
    end_section(html);

    begin_answer(html, "What to do next", "plain",
                 g_strdup(hunks->len ? "Review and apply"
                          : changed  ? "Change the build"
                                     : "See the reasons"));
    if (hunks->len) {
        g_autofree char *size = describe_size(hunks, result->files->len);
        html_put(html, "<p>Read <a href=\"#patch\">the patch</a>. %s</p>\n", size);
    } else if (!changed) {
        html_put(html,
                 "<p>Each of <a href=\"#loops\">the loops</a> says why it stayed, and what would unlock it.</p>\n");
    }
    put_rows(html, story_next_steps(result, out));
    if (hunks->len)
        html_put(html, "<p class=\"soft\">With <code>--only FILE:LINE</code>, <code>apply</code> checks and takes just "
                       "some loops. With <code>--reverse</code> it takes the patch back.</p>\n");
    end_section(html);
    html_put(html, "</div>\n<div class=\"notes\">");
    put_rows(html, story_notes(result));
    html_put(html, "</div>\n");
}

static void put_program_steps(GString *html, const Plan *plan)
{
    html_put(html, "<table>\n<tr><th>Kept step<th>Where<th>The build needs\n");
    for (guint i = 0; i < plan->program->len; i++) {
        ProgramStep step = plan_program_step(plan, i);
        g_autofree char *text = step_text(step.step), *needs = words_settings(step.settings);
        html_put(html, "<tr><td><code>%s</code><td>", text);
        if (step.where.file)
            html_put(html, "<code>%s:%u</code><td>", step.where.file, step.where.line);
        else
            html_put(html, "the whole program<td>");
        html_prose(html, needs);
        html_put(html, "\n");
    }
    html_put(html, "</table>\n");
}

static void put_program(GString *html, const Result *result)
{
    if (!result->sequential->len && !result->winner->plan->program->len && !result->build_commands->len)
        return;
    begin_section(html, "program", "Sequential moves and the build");
    put_rows(html, story_sequential_moves(result));
    if (result->winner->plan->program->len)
        put_program_steps(html, result->winner->plan);
    if (result->build_commands->len) {
        html_put(html,
                 "<h3>To build the patched program</h3>\n<div class=\"code\" tabindex=\"0\"><div class=\"rows\">");
        EACH (const char, command, result->build_commands)
            html_put(html, "<div>%s</div>", command);
        html_put(html, "</div></div>\n");
    }
    end_section(html);
}

static void put_setting(GString *html, const Result *result)
{
    html_put(html, "<dl>\n");
    if (result->guarantee) {
        const Environment *environment = &result->guarantee->environment;
        g_autofree char *cpus = words_count(environment->cpus, "CPU");
        html_row(html, "Machine", environment->cpu ? g_strdup_printf("%s, %s", environment->cpu, cpus) : NULL);
        html_row(html, "Compiler", g_strdup(environment->compiler));
    }
    html_row(html, "Project", g_strdup(result->root));
    const char *name;
    json_t *values;
    json_object_foreach(result->options, name, values)
    {
        for (size_t i = 0; i < json_array_size(values); i++)
            html_put(html, "<dt>%s</dt><dd><code>%s</code></dd>\n", i ? "" : name,
                     json_string_value(json_array_get(values, i)));
    }
    html_put(html, "</dl>\n");
}

// Takes `deed`.
static GString *begin_page(const Result *result, const char *headline, char *deed)
{
    g_autofree char *project = g_path_get_basename(result->root), *title = g_strconcat(project, ": ", headline, NULL);
    GString *html = html_begin(title);
    html_put(html, "<header><p><b>%s</b> · %s</p>\n<h1>%s</h1></header>\n<main>\n", project, deed, headline);
    g_free(deed);
    return html;
}

static char *end_page(GString *html, const Result *result)
{
    begin_section(html, "setting", "The setting");
    put_setting(html, result);
    end_section(html);
    html_put(html, "</main>\n");
    return html_end(html);
}

char *report_page(const Result *result, Listing *listing, const char *out)
{
    g_autofree char *headline = story_headline(result), *seconds = words_seconds(result->seconds);
    g_autoptr(GPtrArray) hunks = hunks_parse(result->patch);
    GString *html = begin_page(result, headline, g_strconcat("tuned by heddle in ", seconds, NULL));
    put_answers(html, result, hunks, out);

    begin_section(html, "loops", "Loops");
    page_put_loops(html, result, hunks, listing, true);
    end_section(html);
    put_program(html, result);
    if (result->guarantee || result_measured_row(result) >= 0) {
        begin_section(html, "measurements", "Measurements");
        html_put(html, "<div class=\"figures\">\n");
        chart_speedups(html, result);
        chart_breakdown(html, result->breakdown);
        chart_distortion(html, result->guarantee);
        html_put(html, "</div>\n");
        end_section(html);
    }
    if (hunks->len) {
        begin_section(html, "patch", "The patch");
        hunks_put(html, hunks);
        end_section(html);
    }
    if (result->candidates->len > 1) {
        begin_section(html, "trials", "What was tried");
        page_put_trials(html, result);
        end_section(html);
    }
    return end_page(html, result);
}

static void put_scan_answers(GString *html, const Result *result, bool profiled)
{
    g_autoptr(GPtrArray) parallel = verdicts_parallel_loops(result->verdicts);
    g_autofree char *bound = words_ratio(loops_best_speedup(parallel, result->threads));
    g_autofree char *percent = words_share(loops_share(parallel));
    g_autofree char *threads = words_count(result->threads, "thread");
    html_put(html, "<div class=\"answers\">\n");
    begin_answer(html, "How much faster", "plain",
                 profiled ? g_strconcat("At best ", bound, NULL) : g_strdup("Unknown"));
    if (profiled) {
        html_put(html, "<p>A prediction for %s: %s of the run time can be parallel.</p>\n", threads, percent);
        chart_bounds(html, parallel, result->threads);
    } else {
        html_put(html, "<p>With <code>--static</code> the program is not run.</p>\n");
    }
    end_section(html);

    begin_sureness(html, result, "nothing to change");
    html_put(html, "<p>No parallel version has been built or run yet.</p>\n");
    end_section(html);

    begin_answer(html, "What to do next", "plain", g_strdup("Tune it"));
    html_put(html, "<p><code>heddle tune</code> with the same options measures the real gain, checks the results and "
                   "writes a patch.</p>\n<p>Each of <a href=\"#loops\">the loops</a> that is left sequential says what "
                   "would unlock it.</p>\n");
    end_section(html);
    html_put(html, "</div>\n");
}

char *report_scan_page(const Result *result, Listing *listing, bool profiled)
{
    guint parallel = 0;
    EACH (const Verdict, verdict, result->verdicts)
        parallel += verdict->outcome == OUTCOME_PARALLEL;
    g_autofree char *loops = words_count(result->verdicts->len, "loop");
    g_autofree char *headline = g_strdup_printf("%u of %s can run in parallel", parallel, loops);
    g_autoptr(GPtrArray) no_hunks = g_ptr_array_new();
    GString *html = begin_page(result, headline, g_strdup("scanned by heddle"));
    put_scan_answers(html, result, profiled);
    begin_section(html, "loops", "Loops");
    page_put_loops(html, result, no_hunks, listing, profiled);
    end_section(html);
    return end_page(html, result);
}
