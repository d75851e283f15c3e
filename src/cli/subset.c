#include "cli/subset.h"

#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/strings.h"
#include "cli/delivery.h"
#include "cli/saved.h"
#include "report/story.h"
#include "search/steering.h"

static bool plan_has(const Plan *plan, Location typed)
{
    EACH (const LoopPlan, loop, plan->loops)
        if (moves_place_matches(typed, loop->where))
            return true;
    return false;
}

static char *list_loops(const Plan *plan)
{
    GString *list = g_string_new(plan->loops->len ? NULL : "none");
    EACH (const LoopPlan, loop, plan->loops)
        g_string_append_printf(list, "%s%s:%u", loop_index ? ", " : "", loop->where.file, loop->where.line);
    return g_string_free(list, FALSE);
}

// A place that `tune` was given too, as through heddle.ini, need not be in the patch.
static bool check_places(const Plan *plan, const GPtrArray *texts, const GPtrArray *tuned_with, GError **error)
{
    g_autoptr(GArray) places = steering_places(texts);
    EACH (const char, text, texts) {
        if (plan_has(plan, g_array_index(places, Location, text_index)) || strings_contain(tuned_with, text))
            continue;
        g_autofree char *loops = list_loops(plan);
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "the patch changes no loop at %s; its loops are: %s",
                    text, loops);
        return false;
    }
    return true;
}

static Plan *choose_loops(const Plan *plan, const Options *options)
{
    Plan *part = plan_copy(plan);
    EACH (const LoopPlan, loop, plan->loops)
        if (steering_excludes(options, loop->where))
            plan_remove(part, loop->where);
    return part;
}

static bool holds_plan(const char *out, const Plan *plan)
{
    json_auto_t *result = saved_load(out, NULL), *wanted = plan_to_json(plan);
    return json_equal(json_object_get(result, "plan"), wanted);
}

// The places of the plan mean nothing in other text.
static bool check_unpatched(const json_t *result, const char *out, GError **error)
{
    const char *changed = saved_file_unlike(result, out, SAVED_UNPATCHED);
    if (changed)
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "%s has changed since heddle tuned it, so no file was touched. Take back any patch with heddle "
                    "apply --reverse, or run heddle tune again.",
                    changed);
    return !changed;
}

static Options *options_for_subset(const json_t *result, const char *out, const Options *overrides, GError **error)
{
    json_auto_t *copy = json_deep_copy(result);
    for (const char *const *name = ARGV("force", "with"); *name; name++)
        json_object_del(json_object_get(copy, "options"), *name);
    g_autoptr(Options) options = saved_options(copy, out, overrides, error);
    g_autofree char *subset = g_build_filename(out, SAVED_SUBSET, NULL);
    g_autofree char *name = options ? files_relative(options->directory, subset) : NULL;
    return name && options_set(options, "out", name, error) ? g_steal_pointer(&options) : NULL;
}

static bool check_and_deliver(const Options *options, const Plan *part, const char *subset, GError **error)
{
    g_autofree char *loops = list_loops(part);
    progress_step("verifying the subset: %s", loops);
    g_autoptr(Tuning) tuning = delivery_check(subset, error) ? tuning_check(options, part, error) : NULL;
    if (!tuning)
        return false;
    const Result *result = tuning->result;
    if (!result_changed(result)) {
        g_autofree char *story = candidate_story(result->candidates->pdata[1]);
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "no file was touched, since the subset %s", story);
        return false;
    }
    g_autofree char *measurement = story_measurement(result), *guarantee = guarantee_sentence(result->guarantee);
    progress_step("%s", guarantee);
    progress_step("%s", measurement);
    if (result->speedup.ratio < 1)
        progress_warn("by themselves these loops did not measure faster than the original");
    if (result->build_commands->len)
        progress_step("build it with %s/heddle-build.sh", options->out);
    else if (result->build_advice)
        progress_step("%s", result->build_advice);
    return delivery_write(subset, options->out, tuning, error);
}

char *subset_prepare(const Options *options, const char *out, GError **error)
{
    if (!options->skip->len && !options->only->len)
        return g_strdup(out);
    json_auto_t *result = saved_load(out, error);
    g_autoptr(Plan) plan = result ? plan_from_json(json_object_get(result, "plan"), error) : NULL;
    g_autoptr(Options) tuned = plan ? saved_options(result, out, NULL, error) : NULL;
    if (!tuned || !check_places(plan, options->skip, tuned->skip, error) ||
        !check_places(plan, options->only, tuned->only, error))
        return NULL;
    g_autoptr(Plan) part = choose_loops(plan, options);
    if (part->loops->len == plan->loops->len)
        return g_strdup(out);
    if (plan_is_empty(part)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "--skip and --only leave none of the patch's loops, so no file was touched");
        return NULL;
    }

    g_autofree char *subset = g_build_filename(out, SAVED_SUBSET, NULL), *in_effect = saved_in_effect(out);
    if (g_str_equal(in_effect, subset) && holds_plan(subset, part))
        return g_steal_pointer(&subset);
    g_autoptr(Options) reopened =
        check_unpatched(result, out, error) ? options_for_subset(result, out, options, error) : NULL;
    return reopened && check_and_deliver(reopened, part, subset, error) ? g_steal_pointer(&subset) : NULL;
}
