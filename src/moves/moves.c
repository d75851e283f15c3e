#include "moves/moves.h"

#include "base/each.h"
#include "base/error.h"
#include "moves/sequential_move.h"
#include "source/openmp.h"

static int compare_gains(gconstpointer a, gconstpointer b)
{
    double first = (*(Offer *const *)a)->gain, second = (*(Offer *const *)b)->gain;
    return (first < second) - (first > second);
}

static const Decl *thread_local_in(const Node *scope)
{
    g_autoptr(GPtrArray) nodes = scope ? node_descendants(scope) : g_ptr_array_new();
    EACH (Node, node, nodes)
        if (node->kind == NODE_NAME && node->decl && node->decl->per_thread)
            return node->decl;
    return NULL;
}

// Other threads would see their own copies, not the values that the program put there. The facts miss this where the
// compiler has taken the variable's address before the loop.
static bool sees_same_state(const Site *site)
{
    const Decl *variable = thread_local_in(site->statement);
    EACH (Frame, callee, site->loop->callees)
        if (!variable)
            variable = thread_local_in(sources_function(site->context->sources, callee->where));
    if (variable && !site->assumed)
        site_refuse(site, variable->name, "pass its value as an argument, or vouch for the loop with --assume",
                    "`%s` is thread-local, so other threads would not see its value", variable->name);
    return !variable || site->assumed;
}

// A directive there would bind to the new team, or lose its own.
static bool calls_no_openmp(const Site *site)
{
    EACH (Frame, callee, site->loop->callees) {
        const Node *function = sources_function(site->context->sources, callee->where);
        if (function && openmp_stands_in(function)) {
            site_refuse(site, NULL, NULL, "the loop is left as it is, because it calls `%s`, which uses OpenMP already",
                        callee->function);
            return false;
        }
    }
    return true;
}

static void offer_shape(const Move *shape, const Site *site, GPtrArray *offers)
{
    guint before = offers->len;
    shape->offer(site, offers);
    if (offers->len > before && (!calls_no_openmp(site) || (!shape->shares_thread_locals && !sees_same_state(site))))
        g_ptr_array_set_size(offers, (gint)before);
}

GPtrArray *moves_offer(const MoveContext *context, Loop *loop)
{
    GPtrArray *offers = g_ptr_array_new_with_free_func((GDestroyNotify)offer_free);
    g_autofree char *why = NULL;
    g_autoptr(Site) site = site_new(context, loop, &why);
    if (!site) {
        loop_add_reason(loop, reason_new(loop->where, NULL, "the loop is left as it is, because %s", why));
        return offers;
    }
    guint earlier_reasons = loop->reasons->len;
    for (const Move *const *move = moves_all(); *move && loop->analysed; move++)
        if ((*move)->kind == MOVE_SHAPE && (!loop->calls || (*move)->takes_calls))
            offer_shape(*move, site, offers);
    bool fits = false;
    EACH (const Offer, offer, offers)
        fits |= !offer->last_resort;
    // Why one shape does not fit matters only if none does.
    if (fits)
        g_ptr_array_set_size(loop->reasons, (gint)earlier_reasons);
    g_ptr_array_sort(offers, compare_gains);
    return offers;
}

static void render_loop(const LoopPlan *plan, Rewrite *rewrite)
{
    Loop *loop = loops_find(rewrite->context->loops, plan->where);
    const Move *shape = move_find(loop_plan_step(plan, 0).move);
    g_autofree char *why = NULL, *place = location_text(plan->where);
    g_autoptr(Site) site = loop ? site_new(rewrite->context, loop, &why) : NULL;
    if (!site || !shape || shape->kind != MOVE_SHAPE)
        rewrite_fail(rewrite, "the plan does not fit the loop at %s: %s", place, why ? why : "it is unknown");
    else
        shape->render(site, plan, rewrite);
}

static void render_loops(const Plan *plan, Rewrite *rewrite)
{
    EACH (LoopPlan, loop, plan->loops)
        render_loop(loop, rewrite);
}

GPtrArray *moves_render(const MoveContext *context, const Plan *plan, GError **error)
{
    g_autoptr(Rewrite) rewrite = rewrite_new(context);
    specialize_render(plan, rewrite, render_loops);
    for (guint i = 0; i < plan->program->len; i++)
        if (plan_program_step(plan, i).edits)
            outside_render(plan_program_step(plan, i), rewrite);
    if (plan->loops->len > 0)
        openmp_keep_asleep(context->sources, rewrite->edits);
    rewrite_finish(rewrite);
    if (rewrite->failure) {
        g_set_error_literal(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, rewrite->failure);
        return NULL;
    }
    return edits_apply(rewrite->edits);
}

BuildSettings moves_settings(const Plan *plan)
{
    BuildSettings settings = plan_settings(plan);
    for (const Move *const *move = moves_all(); *move; move++) {
        bool used = false;
        EACH (const LoopPlan, loop, plan->loops)
            used |= loop_plan_find(loop, (*move)->name) != NULL;
        if (used)
            settings = settings_join(settings, (*move)->settings);
    }
    return settings;
}

bool offer_may_recur(const Offer *offer)
{
    return move_find(offer->shape.move)->takes_calls;
}

char *moves_describe(Step step)
{
    const Move *move = move_find(step.move);
    if (!move)
        return step_text(step);
    if (move->describe)
        return move->describe(step);
    return code_fill(move->summary, "subject", step.subject, "argument", step.argument, NULL);
}
