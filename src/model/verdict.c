#include "model/verdict.h"

#include "base/each.h"
#include "model/loop_json.h"
#include "model/overview.h"

Verdict *verdict_new(const Loop *loop, Outcome outcome)
{
    Verdict *verdict = g_new0(Verdict, 1);
    verdict->loop = loop;
    verdict->outcome = outcome;
    verdict->phrases = g_ptr_array_new_with_free_func(g_free);
    return verdict;
}

void verdict_free(Verdict *verdict)
{
    if (!verdict)
        return;
    if (verdict->plan)
        loop_plan_free(verdict->plan);
    g_ptr_array_unref(verdict->phrases);
    g_free(verdict->detail);
    g_free(verdict->advice);
    g_free(verdict);
}

const char *outcome_name(Outcome outcome)
{
    static const char *const names[] = {"parallel", "inside", "around",  "refused", "failed",
                                        "no_gain",  "small",  "untried", "skipped", "openmp"};
    return names[outcome];
}

GPtrArray *verdicts_parallel_loops(const GPtrArray *verdicts)
{
    GPtrArray *parallel = g_ptr_array_new();
    EACH (const Verdict, verdict, verdicts)
        if (verdict->outcome == OUTCOME_PARALLEL)
            g_ptr_array_add(parallel, (gpointer)verdict->loop);
    return parallel;
}

static json_t *moves_json(const LoopPlan *plan)
{
    json_t *moves = json_array();
    for (guint i = 0; plan && i < plan->steps->len; i++) {
        g_autofree char *text = step_text(loop_plan_step(plan, i));
        json_array_append_new(moves, text_json(text));
    }
    return moves;
}

json_t *verdicts_json(const GPtrArray *verdicts, unsigned threads)
{
    json_t *loops = json_array();
    EACH (const Verdict, verdict, verdicts) {
        g_autoptr(GPtrArray) alone = loop_alone(verdict->loop);
        json_t *object = loop_json(verdict->loop);
        json_object_update_new(object, json_pack("{s:s, s:o, s:o, s:o, s:o, s:f}", "outcome",
                                                 outcome_name(verdict->outcome), "moves", moves_json(verdict->plan),
                                                 "moves_in_words", texts_json(verdict->phrases), "detail",
                                                 text_json(verdict->detail), "advice", text_json(verdict->advice),
                                                 "best_speedup", loops_best_speedup(alone, threads)));
        if (verdict->plan)
            json_object_set_new(object, "evidence", json_string(evidence_name(verdict->evidence)));
        json_array_append_new(loops, object);
    }
    return loops;
}
