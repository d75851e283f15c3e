#include "model/result.h"

#include "base/each.h"
#include "base/strings.h"
#include "model/loop_json.h"
#include "model/readings.h"

Candidate *candidate_new(guint number, Plan *plan)
{
    Candidate *candidate = g_new0(Candidate, 1);
    candidate->number = number;
    candidate->plan = plan;
    return candidate;
}

void candidate_free(Candidate *candidate)
{
    plan_free(candidate->plan);
    g_free(candidate->failure);
    g_free(candidate->advice);
    g_free(candidate);
}

bool candidate_is_fit(const Candidate *candidate)
{
    return candidate->fate < FATE_UNBUILT;
}

void candidate_fail(Candidate *candidate, Fate fate, const char *failure, const char *advice)
{
    g_assert(fate >= FATE_UNBUILT && candidate_is_fit(candidate));
    candidate->fate = fate;
    candidate->failure = g_strdup(failure);
    candidate->advice = g_strdup(advice);
}

static const struct {
    const char *name, *words;
} fates[] = {
    [FATE_UNTIMED] = {"untimed", "not timed"},
    [FATE_DELIVERED] = {"delivered", "delivered"},
    [FATE_SUPERSEDED] = {"superseded", "the best for a while"},
    [FATE_NO_GAIN] = {"no_gain", "no measurable gain"},
    [FATE_SLOWER] = {"slower", "slower"},
    [FATE_UNBUILT] = {"unbuilt", "did not build"},
    [FATE_WRONG] = {"wrong", "failed the check of results"},
    [FATE_RACE] = {"race", "failed the race check"},
    [FATE_REJECTED] = {"rejected", "failed the statistical test"},
};

char *candidate_story(const Candidate *candidate)
{
    const char *words = fates[candidate->fate].words;
    if (!candidate_is_fit(candidate))
        return g_strdup_printf("%s: %s", words, candidate->failure);
    if (!candidate->timing.rounds)
        return g_strdup(words);
    g_autofree char *rival =
        candidate->rival ? g_strdup_printf("candidate %u", candidate->rival) : g_strdup("the original");
    return g_strdup_printf("%s: %.2f times the speed of %s", words, candidate->timing.ratio, rival);
}

static json_t *candidate_json(const Candidate *candidate)
{
    bool timed = candidate->timing.rounds > 0;
    return json_pack("{s:i, s:o, s:s, s:o, s:o, s:o, s:o}", "number", (int)candidate->number, "plan",
                     plan_to_json(candidate->plan), "fate", fates[candidate->fate].name, "failure",
                     text_json(candidate->failure), "advice", text_json(candidate->advice), "rival",
                     timed ? json_integer(candidate->rival) : json_null(), "timing",
                     timed ? speedup_json(candidate->timing) : json_null());
}

static void result_file_free(ResultFile *file)
{
    g_free(file->sha256);
    g_free(file->patched_sha256);
    g_free(file);
}

static void move_verdict_free(MoveVerdict *verdict)
{
    g_free(verdict->detail);
    g_free(verdict);
}

Result *result_new(void)
{
    Result *result = g_new0(Result, 1);
    result->verdicts = g_ptr_array_new_with_free_func((GDestroyNotify)verdict_free);
    result->candidates = g_ptr_array_new_with_free_func((GDestroyNotify)candidate_free);
    g_ptr_array_add(result->candidates, candidate_new(0, plan_new()));
    result->winner = result->candidates->pdata[0];
    result->speedup = (Speedup){.ratio = 1, .low = 1, .high = 1};
    result->sequential = g_ptr_array_new_with_free_func((GDestroyNotify)move_verdict_free);
    result->build_commands = strings_new();
    result->notes = g_ptr_array_new_with_free_func(g_free);
    result->files = g_ptr_array_new_with_free_func((GDestroyNotify)result_file_free);
    return result;
}

void result_free(Result *result)
{
    if (!result)
        return;
    g_ptr_array_unref(result->verdicts);
    g_ptr_array_unref(result->candidates);
    g_ptr_array_unref(result->sequential);
    g_ptr_array_unref(result->build_commands);
    g_ptr_array_unref(result->notes);
    g_ptr_array_unref(result->files);
    g_clear_pointer(&result->guarantee, guarantee_free);
    g_clear_pointer(&result->breakdown, g_array_unref);
    g_bytes_unref(result->patch);
    json_decref(result->race_check);
    json_decref(result->options);
    json_decref(result->reference);
    g_free(result->root);
    g_free(result->timed_workload);
    g_free(result->build_advice);
    g_free(result);
}

bool result_changed(const Result *result)
{
    return result->winner->number != 0;
}

void result_add_file(Result *result, const char *path, GBytes *before, GBytes *after)
{
    ResultFile *file = g_new0(ResultFile, 1);
    file->path = g_intern_string(path);
    file->sha256 = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, before);
    file->patched_sha256 = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, after);
    g_ptr_array_add(result->files, file);
}

int result_measured_row(const Result *result)
{
    int last = -1;
    for (guint i = 0; result->breakdown && i < result->breakdown->len; i++)
        if (!g_array_index(result->breakdown, BreakdownRow, i).predicted)
            last = (int)i;
    return last;
}

static json_t *checks_json(const Result *result)
{
    json_t *guarantee = result->guarantee ? guarantee_json(result->guarantee)
                                          : json_pack("{s:s?, s:i, s:i, s:b}", "method", result->method, "runs", 0,
                                                      "passed", 0, "accepted", false);
    int row = result_measured_row(result);
    return json_pack("{s:o, s:O?, s:O?, s:o, s:o, s:s?}", "guarantee", guarantee, "race_check", result->race_check,
                     "reference", result->reference, "notes", texts_json(result->notes), "breakdown",
                     result->breakdown ? breakdown_json(result->breakdown) : json_array(), "limiting_factor",
                     row < 0 ? NULL : breakdown_limit(result->breakdown, (guint)row));
}

static json_t *ratio_json(double ratio)
{
    return ratio > 0 ? timing_number_json(ratio) : json_null();
}

static json_t *sequential_json(const Result *result)
{
    json_t *moves = json_array();
    EACH (const MoveVerdict, verdict, result->sequential) {
        json_t *probes = probe_kinds_json(verdict->probes);
        json_array_append_new(moves, json_pack("{s:s, s:b, s:o, s:o, s:o, s:s?, s:o, s:f}", "move", verdict->move,
                                               "kept", verdict->kept, "detail", text_json(verdict->detail), "estimate",
                                               ratio_json(verdict->estimate), "measured", ratio_json(verdict->measured),
                                               "evidence", verdict->evidence ? evidence_name(verdict->evidence) : NULL,
                                               "feedback", probes, "feedback_cost", verdict->cost));
    }
    return json_pack("{s:o, s:o, s:o, s:o}", "parallel_gain", ratio_json(result->parallel_gain), "sequential_gain",
                     ratio_json(result->sequential_gain), "sequential", moves, "build_commands",
                     texts_json(result->build_commands));
}

json_t *result_json(const Result *result)
{
    json_t *files = json_array(), *candidates = json_array();
    EACH (const ResultFile, file, result->files)
        json_array_append_new(files, json_pack("{s:o, s:s, s:s}", "path", text_json(file->path), "sha256", file->sha256,
                                               "patched_sha256", file->patched_sha256));
    EACH (const Candidate, candidate, result->candidates)
        if (candidate->number)
            json_array_append_new(candidates, candidate_json(candidate));

    json_t *json =
        json_pack("{s:i, s:f, s:o, s:o, s:i, s:b, s:b, s:b, s:b, s:f, s:f}", "format", RESULT_FORMAT, "speedup",
                  result->speedup.ratio, "timing", speedup_json(result->speedup), "timed_workload",
                  text_json(result->timed_workload), "threads", (int)result->threads, "changed", result_changed(result),
                  "has_races", result->winner->races, "forced", result->forced, "interrupted", result->interrupted,
                  "seconds", result->seconds, "budget", result->budget);
    json_object_update_new(json, sequential_json(result));
    json_object_update_new(json, checks_json(result));
    json_object_update_new(json, json_pack("{s:o, s:o, s:O?, s:o, s:o, s:o, s:o}", "build_advice",
                                           text_json(result->build_advice), "root", text_json(result->root), "options",
                                           result->options, "files", files, "plan", plan_to_json(result->winner->plan),
                                           "loops", verdicts_json(result->verdicts, result->threads), "candidates",
                                           candidates));
    return json;
}
