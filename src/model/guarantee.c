#include "model/guarantee.h"

#include "model/loop_json.h"

#include <math.h>

Guarantee *guarantee_new(void)
{
    Guarantee *guarantee = g_new0(Guarantee, 1);
    guarantee->samples = g_array_new(FALSE, FALSE, sizeof(GuaranteeRun));
    return guarantee;
}

void guarantee_free(Guarantee *guarantee)
{
    if (!guarantee)
        return;
    g_free(guarantee->failure);
    g_array_unref(guarantee->samples);
    g_free(guarantee->environment.cpu);
    g_free(guarantee->environment.compiler);
    g_strfreev(guarantee->environment.workloads);
    g_free(guarantee);
}

static Spread spread_of_member(const GArray *samples, glong offset)
{
    g_autofree double *values = g_new(double, samples->len);
    for (guint i = 0; i < samples->len; i++)
        values[i] = G_STRUCT_MEMBER(double, &g_array_index(samples, GuaranteeRun, i), offset);
    return spread_of(values, samples->len);
}

Spread guarantee_seconds(const Guarantee *guarantee)
{
    return spread_of_member(guarantee->samples, G_STRUCT_OFFSET(GuaranteeRun, seconds));
}

Spread guarantee_distortion(const Guarantee *guarantee)
{
    return spread_of_member(guarantee->samples, G_STRUCT_OFFSET(GuaranteeRun, distortion));
}

// The pass rate that may be promised. Wald's test only separates goal + epsilon from goal - epsilon.
static double promised_rate(const Guarantee *guarantee)
{
    if (!guarantee->accepted)
        return floor(guarantee->bound * 1000) / 1000;
    return g_str_equal(guarantee->method, "wald") ? guarantee->goal - guarantee->epsilon : guarantee->goal;
}

char *guarantee_sentence(const Guarantee *guarantee)
{
    if (guarantee->rejected)
        return g_strdup_printf("Rejected after %u of %u fresh runs passed: %s.", guarantee->passed, guarantee->runs,
                               guarantee->failure);
    GString *sentence = g_string_new(NULL);
    unsigned threads = guarantee->environment.threads;
    g_string_printf(sentence,
                    "%u of %u fresh runs matched the original, so with %g%% confidence at least %g%% of runs do, for "
                    "inputs like these, on this hardware with %u thread%s",
                    guarantee->passed, guarantee->runs, 100 * guarantee->confidence, 100 * promised_rate(guarantee),
                    threads, threads == 1 ? "" : "s");
    if (!guarantee->accepted)
        g_string_append_printf(sentence, " (`heddle verify` completes the test for %g%%)", 100 * guarantee->goal);
    g_string_append_c(sentence, '.');
    return g_string_free(sentence, FALSE);
}

static json_t *environment_json(const Environment *environment)
{
    json_t *workloads = json_array();
    for (char **workload = environment->workloads; workload && *workload; workload++)
        json_array_append_new(workloads, text_json(*workload));
    return json_pack("{so si si so so}", "cpu", text_json(environment->cpu), "cpus", (int)environment->cpus, "threads",
                     (int)environment->threads, "compiler", text_json(environment->compiler), "workloads", workloads);
}

static json_t *samples_json(const GArray *samples)
{
    json_t *json = json_array();
    for (guint i = 0; i < samples->len; i++) {
        GuaranteeRun run = g_array_index(samples, GuaranteeRun, i);
        json_array_append_new(json,
                              json_pack("{si sb sf so}", "workload", (int)run.workload, "passed", run.passed, "seconds",
                                        run.seconds, "distortion", timing_number_json(run.distortion)));
    }
    return json;
}

json_t *guarantee_json(const Guarantee *guarantee)
{
    g_autofree char *sentence = guarantee_sentence(guarantee);
    json_t *json = json_pack("{ss si si sb sb}", "method", guarantee->method, "runs", (int)guarantee->runs, "passed",
                             (int)guarantee->passed, "accepted", guarantee->accepted, "rejected", guarantee->rejected);
    json_object_set_new(json, "goal", json_real(guarantee->goal));
    json_object_set_new(json, "confidence", json_real(guarantee->confidence));
    json_object_set_new(json, "epsilon", json_real(guarantee->epsilon));
    json_object_set_new(json, "plans_tested", json_integer(guarantee->plans_tested));
    json_object_set_new(json, "runs_needed", json_integer(guarantee->runs_needed));
    json_object_set_new(json, "bound", json_real(guarantee->bound));
    json_object_set_new(json, "statement", text_json(sentence));
    json_object_set_new(json, "failure", text_json(guarantee->failure));
    json_object_set_new(json, "seconds", spread_json(guarantee_seconds(guarantee)));
    json_object_set_new(json, "distortion", spread_json(guarantee_distortion(guarantee)));
    json_object_set_new(json, "environment", environment_json(&guarantee->environment));
    json_object_set_new(json, "samples", samples_json(guarantee->samples));
    return json;
}

GPtrArray *environment_changes(const json_t *earlier, const Environment *now)
{
    GPtrArray *changes = g_ptr_array_new_with_free_func(g_free);
    json_t *current = environment_json(now), *value;
    const char *key;
    json_object_foreach(current, key, value)
    {
        const json_t *before = json_object_get(earlier, key);
        if (!before || json_equal(before, value))
            continue;
        g_autofree char *was = json_dumps(before, JSON_ENCODE_ANY);
        g_autofree char *is = json_dumps(value, JSON_ENCODE_ANY);
        g_ptr_array_add(changes, g_strdup_printf("%s: %s, was %s", key, is, was));
    }
    json_decref(current);
    return changes;
}
