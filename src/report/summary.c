#include "report/summary.h"

#include "base/each.h"
#include "report/story.h"
#include "report/words.h"

// The page lists the rest.
#define MOST_LOOPS 15

static void append_loop(GString *out, const Result *result, const Verdict *verdict, const Listing *listing)
{
    const Loop *loop = verdict->loop;
    g_autofree char *share = words_share(loop->share);
    g_autofree char *file = listing_file(listing, loop->where.file);
    g_autofree char *story = story_loop(verdict);
    g_string_append_printf(out, "%6s  %s:%u (%s)  %s\n", share, file, loop->where.line, loop->function, story);
    g_autoptr(GPtrArray) prospects = story_prospects(result, verdict, listing);
    EACH (const char, sentence, prospects)
        g_string_append_printf(out, "%6s  - %s\n", "", sentence);
}

static void append_loops(GString *out, const Result *result, const Listing *listing)
{
    guint count = 0, parallel_unlisted = 0;
    EACH (const Verdict, verdict, result->verdicts) {
        if (!story_mentions(verdict))
            continue;
        if (++count <= MOST_LOOPS)
            append_loop(out, result, verdict, listing);
        else
            parallel_unlisted += verdict->outcome == OUTCOME_PARALLEL;
    }
    if (count > MOST_LOOPS)
        g_string_append_printf(out, "%6s  and %u more, %u of them parallel\n", "", count - MOST_LOOPS,
                               parallel_unlisted);
    if (count)
        g_string_append_c(out, '\n');
}

// Takes `rows`.
static void append_rows(GString *out, GPtrArray *rows)
{
    EACH (const StoryRow, row, rows)
        g_string_append_printf(out, "%-11s %s\n", row->label, row->text);
    g_ptr_array_unref(rows);
}

char *report_summary(const Result *result, const Listing *listing, const char *out)
{
    g_autofree char *headline = story_headline(result);
    g_autofree char *measurement = story_measurement(result);
    g_autofree char *page = g_build_filename(out, "report.html", NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s. %s\n\n", headline, measurement);
    append_loops(text, result, listing);
    append_rows(text, story_notes(result));
    append_rows(text, story_assurance(result));
    append_rows(text, story_gains(result));
    append_rows(text, story_sequential_moves(result));
    append_rows(text, story_next_steps(result, out));
    g_string_append_printf(text, "%-12s%s\n", "Report", page);
    return g_utf8_make_valid(text->str, -1);
}

char *report_guarantee(const Guarantee *guarantee)
{
    g_autofree char *sentence = guarantee_sentence(guarantee);
    if (!guarantee->accepted)
        return g_strconcat(sentence, "\n", NULL);
    Spread seconds = guarantee_seconds(guarantee), distortion = guarantee_distortion(guarantee);
    return g_strdup_printf("Accepted: %s\nTime: mean %.3g s, variance %.2g, from %.3g to %.3g s.\n"
                           "Distortion: mean %.2g, variance %.2g, from %.2g to %.2g.\n",
                           sentence, seconds.mean, seconds.variance, seconds.least, seconds.most, distortion.mean,
                           distortion.variance, distortion.least, distortion.most);
}
