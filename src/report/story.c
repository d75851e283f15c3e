#include "report/story.h"

#include "base/each.h"
#include "base/strings.h"
#include "model/overview.h"
#include "report/words.h"

#include <math.h>

// With fewer, the interval rests on an assumed level of noise.
enum { FEWEST_MEASURED_ROUNDS = 4 };

// A loop whose unlocking would gain less than this is not worth the user's trouble.
#define WORTHWHILE_RATIO 1.03

char *story_headline(const Result *result)
{
    if (!result_changed(result))
        return g_strdup("Nothing was changed");
    g_autofree char *ratio = words_ratio(result->speedup.ratio);
    g_autofree char *threads = words_count(plan_is_sequential(result->winner->plan) ? 1 : result->threads, "thread");
    return g_strdup_printf(result->forced ? "Forced plan: %s the original's speed on %s" : "%s faster on %s", ratio,
                           threads);
}

static bool any_outcome(const Result *result, Outcome outcome)
{
    EACH (const Verdict, verdict, result->verdicts)
        if (verdict->outcome == outcome && story_mentions(verdict))
            return true;
    return false;
}

static const char *why_unchanged(const Result *result)
{
    if (result->forced)
        return "The forced plan failed its checks.";
    if (result->sequential->len)
        return "Neither threads nor the sequential moves gave a measurable gain.";
    if (result->threads == 1)
        return "One thread cannot gain from parallel loops; see --threads.";
    if (any_outcome(result, OUTCOME_NO_GAIN))
        return "No parallel version measured faster than the original.";
    if (any_outcome(result, OUTCOME_FAILED))
        return "No parallel version passed its checks.";
    if (any_outcome(result, OUTCOME_UNTRIED))
        return "The time ran out before a faster version was found; raise --budget.";
    if (any_outcome(result, OUTCOME_SMALL))
        return "The loops that can run in parallel do too little work in these workloads to pay for threads.";
    if (any_outcome(result, OUTCOME_SKIPPED))
        return "No loop that --skip and --only leave can gain from threads.";
    if (any_outcome(result, OUTCOME_OPENMP))
        return "No hot loop beyond those that use OpenMP already can safely run in parallel.";
    if (any_outcome(result, OUTCOME_REFUSED))
        return "No hot loop can safely run in parallel.";
    return "No loop of the program takes a measurable part of the run time.";
}

char *story_measurement(const Result *result)
{
    Speedup speedup = result->speedup;
    if (!result_changed(result))
        return g_strdup(why_unchanged(result));
    if (!speedup.rounds)
        return g_strdup("Estimated from the search's timings; the final timing was not reached.");

    g_autofree char *before = words_seconds(speedup.baseline_seconds);
    g_autofree char *after = words_seconds(speedup.seconds);
    g_autofree char *rounds = words_count(speedup.rounds, "round");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "From %s to %s", before, after);
    if (!result->timed_workload)
        g_string_append(text, " on all workloads together");
    else if (json_array_size(json_object_get(result->reference, "workloads")) != 1)
        g_string_append_printf(text, " on workload '%s'", result->timed_workload);
    if (isfinite(speedup.high))
        g_string_append_printf(text, "; %s interval %.2fx to %.2fx, from %s.",
                               speedup.rounds < FEWEST_MEASURED_ROUNDS ? "rough" : "95%", speedup.low, speedup.high,
                               rounds);
    else
        g_string_append_printf(text, "; %s, too few for an interval.", rounds);
    return g_string_free(text, FALSE);
}

bool story_mentions(const Verdict *verdict)
{
    if (verdict->outcome == OUTCOME_PARALLEL || verdict->outcome == OUTCOME_FAILED)
        return true;
    return verdict->outcome != OUTCOME_INSIDE && verdict->loop->share >= LOOP_HOT_SHARE;
}

// A reason speaks of "this", which needs its place when no source line is shown.
static char *locate_reason(const Verdict *verdict)
{
    Location where = verdict->reason->where, loop = verdict->loop->where;
    const char *message = verdict->reason->message;
    if (!where.file || location_equal(where, loop))
        return g_strdup_printf("sequential: %s", message);
    if (where.file == loop.file)
        return g_strdup_printf("sequential: at line %u, %s", where.line, message);
    return g_strdup_printf("sequential: at %s:%u, %s", where.file, where.line, message);
}

char *story_loop(const Verdict *verdict)
{
    static const char *const phrases[] = {
        [OUTCOME_INSIDE] = "runs inside a parallel loop",
        [OUTCOME_AROUND] = "sequential: loops inside it run in parallel instead",
        [OUTCOME_REFUSED] = "sequential: no move applies",
        [OUTCOME_FAILED] = "sequential: its parallel version failed",
        [OUTCOME_NO_GAIN] = "sequential: threads did not make it measurably faster",
        [OUTCOME_SMALL] = "sequential: too little work to gain measurably from threads",
        [OUTCOME_UNTRIED] = "sequential: not tried",
        [OUTCOME_SKIPPED] = "sequential: left out by --skip or --only",
        [OUTCOME_OPENMP] = "left as it is: it uses OpenMP already",
    };
    if (verdict->outcome == OUTCOME_PARALLEL) {
        g_autofree char *moves = words_moves(verdict->phrases);
        return g_strdup_printf("%s [%s]", moves, evidence_name(verdict->evidence));
    }
    if (verdict->outcome == OUTCOME_REFUSED && verdict->reason)
        return locate_reason(verdict);
    if (verdict->outcome == OUTCOME_FAILED && verdict->detail)
        return g_strdup_printf("sequential: its parallel version %s", verdict->detail);
    return g_strdup(phrases[verdict->outcome]);
}

double story_further_gain(const Result *result, const Loop *loop)
{
    g_autoptr(GPtrArray) parallel = verdicts_parallel_loops(result->verdicts);
    double now = loops_best_speedup(parallel, result->threads);
    g_ptr_array_add(parallel, (gpointer)loop);
    return loops_best_speedup(parallel, result->threads) / now;
}

static void add_once(GPtrArray *sentences, const char *sentence)
{
    if (sentence && !strings_contain(sentences, sentence))
        strings_add(sentences, sentence);
}

static void add_unlocking(GPtrArray *sentences, const Verdict *verdict, const Listing *listing)
{
    const Loop *loop = verdict->loop;
    if (verdict->reason)
        add_once(sentences, verdict->reason->advice);
    if (!pattern_is_parallel(loop->pattern) || !loop_has_open_hazard(loop))
        return;
    EACH (const Hazard, hazard, loop->hazards)
        if (!hazard->guard && sentences->len < 3)
            add_once(sentences, hazard->advice);
    EACH (const char, sentence, sentences)
        if (strstr(sentence, "--assume"))
            return;
    g_autofree char *file = listing_file(listing, loop->where.file);
    g_ptr_array_add(sentences, g_strdup_printf("if no input of yours can do that, vouch for it with --assume %s:%u",
                                               file, loop->where.line));
}

#define LARGER_INPUTS "if your real inputs are larger, tune with one of them"

// NULL if there is nothing for the user to do.
static char *usual_remedy(const Verdict *verdict, const char *place)
{
    switch (verdict->outcome) {
    case OUTCOME_REFUSED:
        if (!verdict->reason || !verdict->reason->variable)
            return g_strdup("rewrite the loop so that the cause no longer holds");
        return g_strdup_printf("rewrite the loop so that no iteration needs what another does to `%s`",
                               verdict->reason->variable);
    case OUTCOME_FAILED:
        if (verdict->unsound)
            return g_strdup("remove the cause that its last trial names");
        return g_strdup("if the difference is harmless, widen `--tolerance` or leave that output out with `--ignore`");
    case OUTCOME_NO_GAIN:
    case OUTCOME_SMALL:
        if (!verdict->shape)
            return g_strdup(LARGER_INPUTS);
        return g_strdup_printf(LARGER_INPUTS "; `--force %s=%s` keeps it whatever its speed", place, verdict->shape);
    case OUTCOME_UNTRIED: return g_strdup_printf("raise `--budget`, or give it the whole with `--only %s`", place);
    case OUTCOME_SKIPPED: return g_strdup("tune without that option");
    case OUTCOME_AROUND: return g_strdup_printf("`--only %s` tries it in place of the loops inside it", place);
    default: return NULL;
    }
}

GPtrArray *story_unlocking(const Verdict *verdict, const Listing *listing)
{
    GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
    if (verdict->advice)
        g_ptr_array_add(sentences, g_strdup_printf("a narrow miss: `%s` would admit it", verdict->advice));
    if (verdict->outcome == OUTCOME_REFUSED)
        add_unlocking(sentences, verdict, listing);
    g_autofree char *file = listing_file(listing, verdict->loop->where.file);
    g_autofree char *place = g_strdup_printf("%s:%u", file, verdict->loop->where.line);
    g_autofree char *remedy = sentences->len ? NULL : usual_remedy(verdict, place);
    add_once(sentences, remedy);
    return sentences;
}

GPtrArray *story_prospects(const Result *result, const Verdict *verdict, const Listing *listing)
{
    GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
    if (verdict->advice)
        g_ptr_array_add(sentences, g_strdup_printf("a narrow miss: %s would admit it", verdict->advice));
    double gain = story_further_gain(result, verdict->loop);
    bool locked = verdict->outcome == OUTCOME_REFUSED || verdict->outcome == OUTCOME_FAILED;
    if (!locked || gain < WORTHWHILE_RATIO)
        return sentences;
    g_ptr_array_add(sentences, g_strdup_printf("in parallel it would gain up to %.2fx%s", gain,
                                               result_changed(result) ? " more" : ""));
    if (verdict->outcome == OUTCOME_REFUSED)
        add_unlocking(sentences, verdict, listing);
    return sentences;
}

static void row_free(StoryRow *row)
{
    g_free(row->text);
    g_free(row);
}

// Takes `text`.
static void add_row(GPtrArray *rows, const char *label, char *text)
{
    StoryRow *row = g_new(StoryRow, 1);
    *row = (StoryRow){label, text};
    g_ptr_array_add(rows, row);
}

static void add_checks(GPtrArray *rows, const Result *result)
{
    if (result->winner->races)
        add_row(rows, "Races",
                g_strdup("This program has races or reordered random draws, as --allow-races permits. Its results "
                         "can differ from run to run, inside your bound."));
    const char *race_check = json_string_value(json_object_get(result->race_check, "detail"));
    if (!plan_is_sequential(result->winner->plan))
        add_row(rows, "Race check", g_strdup(race_check ? race_check : "Not run: the tuning was interrupted."));
    add_row(rows, "Guarantee",
            result->guarantee ? guarantee_sentence(result->guarantee)
                              : g_strdup("None yet: the tuning was interrupted. `heddle verify` makes the test."));
}

// Whether every loop of `part` is in `whole`, in whatever version.
static bool plan_within(const Plan *part, const Plan *whole)
{
    EACH (const LoopPlan, loop, part->loops)
        if (!plan_find(whole, loop->where))
            return false;
    return true;
}

static char *describe_move(const MoveVerdict *verdict)
{
    GString *text = g_string_new(verdict->kept ? "" : "not used: ");
    g_string_append(text, verdict->detail ? verdict->detail : "interrupted");
    if (verdict->kept)
        g_string_append_printf(text, " [%s]", evidence_name(verdict->evidence));
    if (verdict->kept && verdict->measured > 0)
        g_string_append_printf(text, "; measured %.2fx", verdict->measured);
    if (verdict->estimate > 0)
        g_string_append_printf(text, "; estimated %.2fx", verdict->estimate);
    return g_string_free(text, FALSE);
}

GPtrArray *story_sequential_moves(const Result *result)
{
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)row_free);
    EACH (const MoveVerdict, verdict, result->sequential)
        add_row(rows, verdict->move, describe_move(verdict));
    return rows;
}

GPtrArray *story_assurance(const Result *result)
{
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)row_free);
    if (result->interrupted)
        add_row(rows, "Interrupted", g_strdup("This is the best plan that was found before Ctrl-C."));
    if (result_changed(result))
        add_checks(rows, result);
    // A loop that is parallel anyway has no line of its own for this.
    EACH (const Candidate, candidate, result->candidates) {
        if (candidate->advice && result_changed(result) && plan_within(candidate->plan, result->winner->plan)) {
            add_row(rows, "Near miss",
                    g_strdup_printf("Candidate %u differed: %s. %s would admit it.", candidate->number,
                                    candidate->failure, candidate->advice));
            break;
        }
    }
    return rows;
}

GPtrArray *story_notes(const Result *result)
{
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)row_free);
    EACH (const char, note, result->notes)
        add_row(rows, "Note", g_strdup(note));
    return rows;
}

GPtrArray *story_gains(const Result *result)
{
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)row_free);
    if (result_changed(result) && result->parallel_gain > 0 && (result->sequential->len || result->build_commands->len))
        add_row(
            rows, "Gain",
            g_strdup_printf("%.2fx parallel, times %.2fx sequential.", result->parallel_gain, result->sequential_gain));
    int row = result_measured_row(result);
    if (row > 0)
        add_row(rows, "Limited by", g_strdup(breakdown_limit(result->breakdown, (guint)row)));
    return rows;
}

static char *describe_build(const Result *result, const char *out)
{
    if (result->build_commands->len == 1)
        return g_strdup(result->build_commands->pdata[0]);
    g_autofree char *script = g_build_filename(out, "heddle-build.sh", NULL);
    g_autofree char *quoted = strings_quote(script);
    return g_strdup_printf("sh %s, which holds the %u exact commands%s.", quoted, result->build_commands->len,
                           plan_settings(result->winner->plan).profile_guided ? " and runs the workloads" : "");
}

GPtrArray *story_next_steps(const Result *result, const char *out)
{
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)row_free);
    if (!result_changed(result)) {
        add_row(rows, "Next", g_strdup("`heddle scan` with the same options shows each reason in your source."));
        return rows;
    }
    g_autofree char *quoted = strings_quote(out);
    g_autofree char *option = g_str_equal(out, "heddle-out") ? g_strdup("") : g_strconcat(" --out ", quoted, NULL);
    g_autofree char *patch = g_build_filename(out, "heddle.patch", NULL);
    g_autofree char *program = g_build_filename(out, "program", NULL);
    if (settings_native(plan_settings(result->winner->plan)))
        add_row(rows, "Note", g_strdup("The program may use instructions that other types of CPU lack."));
    if (result->build_commands->len)
        add_row(rows, "Build", describe_build(result, out));
    else if (result->build_advice)
        add_row(rows, "Build", g_strdup(result->build_advice));
    add_row(
        rows, "Next",
        g_strdup_printf("Run %s as it is, or review %s and take it with `heddle apply%s`.", program, patch, option));
    return rows;
}
