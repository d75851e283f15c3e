#include "report/page.h"

#include "base/each.h"
#include "model/overview.h"
#include "report/page_style.h"
#include "report/story.h"
#include "report/words.h"

// Appends markup. Every argument is escaped, so users' text stays text.
G_GNUC_PRINTF(2, 3) static void put(GString *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(page, markup);
}

// Text in which `backticks` mark code.
static void put_prose(GString *page, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "`", -1);
    for (guint i = 0; parts[i]; i++) {
        if (i % 2 == 0)
            put(page, "%s", parts[i]);
        else
            put(page, parts[i + 1] ? "<code>%s</code>" : "`%s", parts[i]);
    }
}

// Takes `text`, and leaves the row out if it is empty.
static void put_row(GString *page, const char *label, char *text)
{
    if (*text) {
        put(page, "<dt>%s</dt><dd>", label);
        put_prose(page, text);
        put(page, "</dd>\n");
    }
    g_free(text);
}

// Takes `rows`.
static void put_rows(GString *page, const char *heading, GPtrArray *rows)
{
    if (rows->len) {
        put(page, "<h2>%s</h2>\n<dl>\n", heading);
        EACH (const StoryRow, row, rows)
            put_row(page, row->label, g_strdup(row->text));
        put(page, "</dl>\n");
    }
    g_ptr_array_unref(rows);
}

static void put_loop_facts(GString *page, const Result *result, const Verdict *verdict, const Listing *listing)
{
    const Loop *loop = verdict->loop;
    g_autoptr(GPtrArray) storage = words_storage(loop);
    g_autoptr(GPtrArray) guards = words_guards(loop);
    g_autoptr(GPtrArray) prospects = story_prospects(result, verdict, listing);
    put(page, "<dl>\n");
    put_row(page, "Trips", words_trips(loop));
    put_row(page, "Pattern", words_pattern(loop));
    if (verdict->plan) {
        put_row(page, "Evidence", words_evidence(verdict->evidence));
        put_row(page, "Guards", words_list(guards));
    }
    put_row(page, "Writes", words_list(storage));
    put_row(page, "Last trial", g_strdup(verdict->detail ? verdict->detail : ""));
    EACH (const char, sentence, prospects)
        put_row(page, sentence_index ? "" : "To gain more", g_strdup(sentence));
    put(page, "</dl>\n");
}

static void put_loop(GString *page, const Result *result, const Verdict *verdict, Listing *listing)
{
    const Loop *loop = verdict->loop;
    g_autofree char *file = listing_file(listing, loop->where.file);
    g_autofree char *share = words_share(loop->share);
    g_autofree char *story = story_loop(verdict);
    put(page, "<details class=\"%s\"><summary><span class=\"bar\"><i style=\"width:%d%%\"></i></span>",
        outcome_name(verdict->outcome), (int)(100 * loop->share));
    put(page, "<b>%s</b> <code>%s:%u</code> <span class=\"soft\">in %s</span><p>", share, file, loop->where.line,
        loop->function);
    put_prose(page, story);
    put(page, "</p></summary>\n");
    put_loop_facts(page, result, verdict, listing);

    g_autoptr(GString) reasons = g_string_new(NULL);
    EACH (const Reason, reason, loop->reasons)
        diagnostic_reason(reasons, listing, reason);
    if (reasons->len)
        put(page, "<pre>%s</pre>\n", reasons->str);
    put(page, "</details>\n");
}

static void put_loops(GString *page, const Result *result, Listing *listing)
{
    guint count = 0;
    EACH (const Verdict, verdict, result->verdicts) {
        if (!story_mentions(verdict))
            continue;
        if (count++ == 0)
            put(page, "<h2>Loops</h2>\n<p class=\"soft\">By share of the original's run time, calls included.</p>\n");
        put_loop(page, result, verdict, listing);
    }
}

static void put_patch(GString *page, GBytes *patch)
{
    if (!patch || !g_bytes_get_size(patch))
        return;
    g_autofree char *text = g_utf8_make_valid(g_bytes_get_data(patch, NULL), (gssize)g_bytes_get_size(patch));
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    put(page, "<h2>The patch</h2>\n<pre>");
    for (guint i = 0; lines[i]; i++) {
        const char *line = g_strchomp(lines[i]);
        bool heading = line[0] == '@' || g_str_has_prefix(line, "+++ ") || g_str_has_prefix(line, "--- ");
        const char *style = heading ? "hunk" : line[0] == '+' ? "added" : line[0] == '-' ? "gone" : "kept";
        put(page, "<span class=\"%s\">%s</span>\n", style, line);
    }
    put(page, "</pre>\n");
}

static void put_breakdown(GString *page, const GArray *breakdown)
{
    if (!breakdown || !breakdown->len)
        return;
    put(page, "<h2>Where the threads' time goes</h2>\n<table>\n<tr><th>Threads<th>Run time<th>Sequential work"
              "<th>Sequential idle<th>Parallel work<th>Parallel idle\n");
    for (guint i = 0; i < breakdown->len; i++) {
        BreakdownRow row = g_array_index(breakdown, BreakdownRow, i);
        const double cells[] = {row.seconds, row.sequential_work, row.sequential_idle, row.parallel_work,
                                row.parallel_idle};
        put(page, row.predicted ? "<tr class=\"soft\"><td>%u (predicted)" : "<tr><td>%u", row.threads);
        for (gsize cell = 0; cell < G_N_ELEMENTS(cells); cell++) {
            g_autofree char *seconds = words_seconds(cells[cell]);
            put(page, "<td>%s", seconds);
        }
        put(page, "\n");
    }
    put(page, "</table>\n");
}

static bool loop_plan_equal(const LoopPlan *a, const LoopPlan *b)
{
    bool equal = b && a->steps->len == b->steps->len;
    for (guint i = 0; equal && i < a->steps->len; i++)
        equal = step_equal(loop_plan_step(a, i), loop_plan_step(b, i));
    return equal;
}

// A plan is shown by how it differs from the one that it was timed against.
static void put_plan(GString *page, const Plan *plan, const Candidate *base)
{
    guint shared = 0;
    EACH (const LoopPlan, loop, plan->loops) {
        if (loop_plan_equal(loop, plan_find(base->plan, loop->where))) {
            shared++;
            continue;
        }
        put(page, "<div><code>%s:%u", loop->where.file, loop->where.line);
        for (guint i = 0; i < loop->steps->len; i++) {
            g_autofree char *step = step_text(loop_plan_step(loop, i));
            put(page, " %s", step);
        }
        put(page, "</code></div>");
    }
    g_autofree char *loops = words_count(shared, "loop");
    if (shared)
        put(page, "<div class=\"soft\">with %s as in candidate %u</div>", loops, base->number);
}

static void put_candidates(GString *page, const Result *result)
{
    if (result->candidates->len < 2)
        return;
    put(page, "<h2>What was tried</h2>\n<table>\n<tr><th>Candidate<th>Plan<th>Outcome\n");
    EACH (const Candidate, candidate, result->candidates) {
        if (!candidate->number)
            continue;
        g_autofree char *story = candidate_story(candidate);
        put(page, "<tr><td>%u<td>", candidate->number);
        put_plan(page, candidate->plan, result->candidates->pdata[candidate->rival]);
        put(page, "<td class=\"%s\">%s\n",
            candidate == result->winner   ? "delivered"
            : candidate_is_fit(candidate) ? "lost"
                                          : "unfit",
            story);
    }
    put(page, "</table>\n");
}

char *report_page(const Result *result, Listing *listing, const char *out)
{
    g_autofree char *headline = story_headline(result);
    g_autofree char *measurement = story_measurement(result);
    g_autofree char *project = g_path_get_basename(result->root);
    g_autofree char *seconds = words_seconds(result->seconds);
    g_autoptr(GString) page = g_string_new(NULL);
    put(page,
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>%s: %s</title>\n",
        project, headline);
    g_string_append_printf(page, "<style>\n%s</style>\n", page_style);
    put(page, "<header>\n<p>heddle tuned %s in %s</p>\n<h1>%s</h1>\n<p>%s</p>\n</header>\n", project, seconds, headline,
        measurement);
    put_rows(page, "How sure it is", story_assurance(result));
    put_rows(page, "What to do next", story_next_steps(result, out));
    put_loops(page, result, listing);
    put_patch(page, result->patch);
    put_breakdown(page, result->breakdown);
    put_candidates(page, result);
    put(page, "</html>\n");
    return g_utf8_make_valid(page->str, -1);
}
