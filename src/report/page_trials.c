#include "report/page_trials.h"

#include "base/each.h"
#include "report/charts.h"
#include "report/html.h"

static bool has_loop(const Plan *plan, const LoopPlan *loop)
{
    const LoopPlan *other = plan_find(plan, loop->where);
    bool equal = other && other->steps->len == loop->steps->len;
    for (guint i = 0; equal && i < loop->steps->len; i++)
        equal = step_equal(loop_plan_step(loop, i), loop_plan_step(other, i));
    return equal;
}

static bool has_step(const Plan *plan, ProgramStep step)
{
    for (guint i = 0; i < plan->program->len; i++)
        if (step_equal(plan_program_step(plan, i).step, step.step) &&
            location_equal(plan_program_step(plan, i).where, step.where))
            return true;
    return false;
}

static void put_steps(GString *html, Location where, const Step *steps, guint count)
{
    html_put(html, "<div><code>");
    if (where.file)
        html_put(html, "%s:%u", where.file, where.line);
    for (guint i = 0; i < count; i++) {
        g_autofree char *text = step_text(steps[i]);
        html_put(html, " %s", text);
    }
    html_put(html, "</code></div>");
}

// A plan is shown by how it differs from the one that it was timed against.
static void put_plan(GString *html, const Plan *plan, const Candidate *base)
{
    guint shared = 0;
    EACH (const LoopPlan, loop, plan->loops) {
        if (has_loop(base->plan, loop))
            shared++;
        else
            put_steps(html, loop->where, (const Step *)loop->steps->data, loop->steps->len);
    }
    for (guint i = 0; i < plan->program->len; i++) {
        ProgramStep step = plan_program_step(plan, i);
        if (has_step(base->plan, step))
            shared++;
        else
            put_steps(html, step.where, &step.step, 1);
    }
    if (shared)
        html_put(html, "<div class=\"soft\">and %u as in <a href=\"#candidate-%u\">candidate %u</a></div>", shared,
                 base->number, base->number);
}

void page_put_trials(GString *html, const Result *result)
{
    html_put(html, "<table class=\"trials\">\n<tr><th>#<th>Changes<th>Outcome<th>Slower | faster\n");
    EACH (const Candidate, candidate, result->candidates) {
        if (!candidate->number)
            continue;
        g_autofree char *story = candidate_story(candidate);
        html_put(html, "<tr id=\"candidate-%u\"><td>%u<td>", candidate->number, candidate->number);
        put_plan(html, candidate->plan, result->candidates->pdata[candidate->rival]);
        html_put(html, "<td class=\"%s\">",
                 candidate == result->winner   ? "delivered"
                 : candidate_is_fit(candidate) ? "lost"
                                               : "unfit");
        html_prose(html, story);
        if (candidate->advice)
            html_put(html, "<div class=\"soft\"><code>%s</code> would admit it</div>", candidate->advice);
        html_put(html, "<td>");
        chart_interval(html, candidate->timing);
        html_put(html, "\n");
    }
    html_put(html, "</table>\n");
}
