#include "report/page_loops.h"

#include "base/each.h"
#include "model/overview.h"
#include "report/excerpt.h"
#include "report/flame.h"
#include "report/html.h"
#include "report/hunks.h"
#include "report/story.h"
#include "report/words.h"

#include <math.h>

// Past this many, loops that were not changed are left to the JSON.
enum { MOST_LOOPS = 300, MOST_OBJECTS = 12, OPEN_LOOPS = 2 };

typedef struct {
    GString *html;
    const Result *result;
    const GPtrArray *hunks;
    Listing *listing;
    bool profiled;
} Page;

static void put_prospects(const Page *page, const Verdict *verdict)
{
    if (verdict->outcome == OUTCOME_PARALLEL || verdict->outcome == OUTCOME_INSIDE ||
        verdict->outcome == OUTCOME_OPENMP)
        return;
    double ratio = story_further_gain(page->result, verdict->loop);
    g_autofree char *gain = words_ratio(ratio);
    g_autofree char *threads = words_count(page->result->threads, "thread");
    g_autoptr(GPtrArray) ways = story_unlocking(verdict, page->listing);
    if (page->profiled)
        html_row(page->html, "Possible gain",
                 ratio < 1.005 ? g_strdup("next to none: little of its time lies outside parallel loops")
                               : g_strdup_printf("at most %s more on %s (predicted)", gain, threads));
    EACH (const char, way, ways)
        html_row(page->html, way_index ? "" : "To unlock it", g_strdup(way));
}

static void put_facts(const Page *page, const Verdict *verdict)
{
    const Loop *loop = verdict->loop;
    html_put(page->html, "<dl>\n");
    put_prospects(page, verdict);
    if (verdict->plan) {
        g_autoptr(GPtrArray) guards = words_guards(loop);
        html_row(page->html, "Evidence", words_evidence(verdict->evidence));
        EACH (const char, guard, guards)
            html_row(page->html, guard_index ? "" : "Guards", g_strdup_printf("`%s`", guard));
    }
    html_row(page->html, "Last trial", g_strdup(verdict->detail));
    html_row(page->html, "Pattern", loop->analysed ? words_pattern(loop) : NULL);
    html_row(page->html, "Trips", page->profiled ? words_trips(loop) : NULL);
    html_put(page->html, "</dl>\n");
}

static void put_remark(const Page *page, Location where, const char *message, const char *advice)
{
    html_put(page->html, "<li>");
    if (where.file) {
        g_autofree char *file = listing_file(page->listing, where.file);
        html_put(page->html, "<code>%s:%u</code> ", file, where.line);
    }
    html_prose(page->html, message);
    if (advice) {
        html_put(page->html, "<div class=\"soft\">Help: ");
        html_prose(page->html, advice);
        html_put(page->html, "</div>");
    }
    html_put(page->html, "\n");
}

static void put_reasons(const Page *page, const Verdict *verdict)
{
    if (!verdict->loop->reasons->len)
        return;
    html_put(page->html, "<h4>%s</h4>\n<ul>\n",
             verdict->outcome == OUTCOME_REFUSED ? "What keeps it in order" : "Remarks");
    EACH (const Reason, reason, verdict->loop->reasons)
        put_remark(page, reason->where, reason->message, reason->advice);
    html_put(page->html, "</ul>\n");
}

static int compare_densities(gconstpointer a, gconstpointer b)
{
    double first = storage_density(*(Storage *const *)a), second = storage_density(*(Storage *const *)b);
    return (first < second) - (first > second);
}

static void put_storage(GString *html, const Loop *loop)
{
    g_autoptr(GPtrArray) objects = g_ptr_array_new();
    g_ptr_array_extend(objects, loop->storage, NULL, NULL);
    g_ptr_array_sort(objects, compare_densities);
    if (!objects->len)
        return;
    double most = MAX(storage_density(objects->pdata[0]), 1);
    html_put(html, "<h4>What it writes</h4>\n<table>\n<tr><th>Object<th>Role<th title=\"How often its stores met other "
                   "iterations' writes to the same address\">Interference density\n");
    for (guint i = 0; i < MIN(objects->len, MOST_OBJECTS); i++) {
        const Storage *storage = objects->pdata[i];
        bool reduced = storage->role == ROLE_REDUCTION;
        html_put(html, "<tr><td><code>%s</code><td>%s %s<td>", storage->name, role_name(storage->role),
                 reduced ? reduce_op_name(storage->op) : "");
        double density = storage_density(storage);
        if (density > 0) {
            html_meter(html, log1p(density) / log1p(most));
            html_put(html, "%.3g\n", density);
        } else {
            html_put(html, "<span class=\"soft\">%s</span>\n",
                     !storage->ran                    ? "never ran"
                     : storage->role == ROLE_DISJOINT ? "none"
                                                      : "not measured");
        }
    }
    if (objects->len > MOST_OBJECTS)
        html_put(html, "<tr><td colspan=\"3\" class=\"soft\">and %u more\n", objects->len - MOST_OBJECTS);
    html_put(html, "</table>\n");
}

// Tasks are made in copies of the function, which may lie anywhere in the file.
static void put_changes(const Page *page, const Verdict *verdict)
{
    const Loop *loop = verdict->loop;
    if (!verdict->plan || !page->hunks->len)
        return;
    g_autoptr(GPtrArray) own =
        hunks_around(page->hunks, loop->where.file, loop->where.line, MAX(verdict->last_line, loop->where.line));
    if (!own->len || loop->calls) {
        g_ptr_array_unref(own);
        own = hunks_around(page->hunks, loop->where.file, 1, G_MAXINT);
    }
    html_put(page->html, "<h4>The change here <a href=\"#patch\">(whole patch)</a></h4>\n");
    hunks_put(page->html, own);
}

static void put_summary(const Page *page, const Verdict *verdict)
{
    const Loop *loop = verdict->loop;
    g_autofree char *file = listing_file(page->listing, loop->where.file);
    g_autofree char *share = words_share(loop->share), *story = story_loop(verdict);
    html_put(page->html, "<summary>");
    if (page->profiled) {
        html_meter(page->html, loop->share);
        html_put(page->html, "<b>%s</b> ", share);
    }
    html_put(page->html, "<code>%s:%u</code> <span class=\"soft\">%sin %s</span><span class=\"story\">", file,
             loop->where.line, loop->calls ? "calls " : "", loop->function);
    html_prose(page->html, story);
    html_put(page->html, "</span></summary>\n");
}

static void put_loop(const Page *page, guint index, bool open)
{
    const Verdict *verdict = page->result->verdicts->pdata[index];
    html_put(page->html, "<details class=\"loop %s\"%s>", outcome_name(verdict->outcome), open ? " open" : "");
    put_summary(page, verdict);
    // A link to something inside <details> makes the browser open it.
    html_put(page->html, "<div class=\"body\" id=\"loop-%u\">\n", index);
    put_facts(page, verdict);
    excerpt_put(page->html, verdict, page->listing);
    put_changes(page, verdict);
    put_reasons(page, verdict);
    put_storage(page->html, verdict->loop);
    html_put(page->html, "</div></details>\n");
}

typedef enum { GROUP_PARALLEL, GROUP_SEQUENTIAL, GROUP_OTHER, GROUP_UNLISTED } Group;

static Group group_of(const Page *page, const Verdict *verdict)
{
    if (verdict->outcome == OUTCOME_PARALLEL)
        return GROUP_PARALLEL;
    if (!page->profiled || story_mentions(verdict))
        return GROUP_SEQUENTIAL;
    return verdict->loop->share >= FLAME_LEAST_SHARE ? GROUP_OTHER : GROUP_UNLISTED;
}

static void put_group(const Page *page, Group group, const char *heading)
{
    guint count = 0;
    EACH (const Verdict, verdict, page->result->verdicts) {
        if (group_of(page, verdict) != group)
            continue;
        if (count++ == 0)
            html_put(page->html, "<h3>%s</h3>\n", heading);
        if (count <= MOST_LOOPS || (group == GROUP_PARALLEL && result_changed(page->result)))
            put_loop(page, verdict_index, group != GROUP_OTHER && count <= OPEN_LOOPS);
        else if (count == MOST_LOOPS + 1)
            html_put(page->html, "<p class=\"soft\">The rest are listed by <code>--json</code>.</p>\n");
    }
}

void page_put_loops(GString *html, const Result *result, const GPtrArray *hunks, Listing *listing, bool profiled)
{
    Page page = {html, result, hunks, listing, profiled};
    const char *parallel = result_changed(result) ? "Now parallel" : "Can run in parallel";
    if (profiled) {
        html_put(html, "<p class=\"soft\">Width is the share of the original's run time, calls included. Each loop "
                       "lies below the one that it runs in, and leads to its source. A share marked ~ is divided among "
                       "its callers by estimate.</p>\n");
        flame_put(html, result->verdicts, listing);
        html_put(html,
                 "<ul class=\"legend\"><li class=\"parallel\">%s<li class=\"inside\">Inside a parallel loop"
                 "<li class=\"refused\">Must stay in order<li class=\"failed\">Failed a check"
                 "<li class=\"small\">Sequential for another reason</ul>\n",
                 parallel);
    }
    put_group(&page, GROUP_PARALLEL, parallel);
    put_group(&page, GROUP_SEQUENTIAL, "Left sequential");
    put_group(&page, GROUP_OTHER, "Inner and minor loops");
}
