// What a version evaluates before its first iteration: guards, a flag, and the number of draws. Any of them may read
// through a pointer that is valid only if there is an iteration.
#include "base/each.h"
#include "moves/queue_errands.h"

static bool is_risky(const char *expression)
{
    return g_regex_match_simple("[[/%]|(?<!this)->|(^|[(!&|] ?)\\*", expression, G_REGEX_RAW, 0);
}

static bool needs_iteration(const Flow *flow)
{
    // For a counted loop, region_guard sees to this itself.
    if (flow->premises.guarded && !flow->counted->header)
        EACH (Hazard, hazard, flow->site->loop->hazards)
            if (hazard->guard && (hazard->guard->kind != GUARD_CONDITION || is_risky(hazard->guard->condition)))
                return true;
    g_autofree char *flag = flow->premises.flag ? node_text(node_child(flow->premises.flag, 0)) : NULL;
    if (flag && is_risky(flag))
        return true;
    EACH (Piece, piece, flow->pieces)
        if (errands_need_buffer(piece) && is_risky(piece->draws))
            return true;
    return false;
}

static bool is_entered_anyway(const Flow *flow)
{
    return flow->site->statement->kind == NODE_DO || (!flow->condition && flow->site->statement->kind == NODE_FOR);
}

bool queue_checks_entry(const Flow *flow)
{
    bool needs_init = flow->premises.guarded && !flow->counted->header && flow->init;
    return flow->condition && node_is_pure(flow->condition) && (needs_init || needs_iteration(flow));
}

bool queue_can_check(const Flow *flow)
{
    if (flow->refusal)
        return false;
    const Node *loop = flow->site->statement;
    if (flow->premises.guarded) {
        if (loop->kind == NODE_RANGE_FOR && !node_is_pure(node_child(loop, 1)))
            return false;
        if (!flow->counted->header && flow->init && !queue_checks_entry(flow))
            return false;
        EACH (Hazard, hazard, flow->site->loop->hazards)
            if (hazard->guard && hazard->guard->kind == GUARD_DISTINCT && !flow->counted->header)
                return false;
    }
    return !needs_iteration(flow) || is_entered_anyway(flow) || queue_checks_entry(flow);
}
