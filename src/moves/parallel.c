// The plain shape: all iterations of a counted loop are shared among the threads.
#include "base/each.h"
#include "moves/counter.h"

// For each iteration, in a check of distinct keys.
#define KEY_SECONDS 5e-9

static bool has_reason_about(const Loop *loop, const char *variable)
{
    EACH (Reason, reason, loop->reasons)
        if (!variable || g_strcmp0(reason->variable, variable) == 0)
            return true;
    return false;
}

// The first way out that no guard rules out, or NULL.
static const Access *unguarded_exit(const Loop *loop)
{
    EACH (Access, exit, loop->exits) {
        bool guarded = false;
        EACH (Hazard, hazard, loop->hazards)
            guarded |= hazard->kind == HAZARD_EXIT && hazard->guard && !exit->ran;
        if (!guarded)
            return exit;
    }
    return NULL;
}

static bool ends_program(const Node *jump)
{
    const Node *function = node_enclosing(jump, NODE_FUNCTION);
    return jump->kind == NODE_RETURN && node_last(jump) && !node_enclosing(jump, NODE_LAMBDA) && function &&
           g_str_equal(function->name, "main") && !function->decl->owner;
}

// OpenMP rejects any jump out of the loop, so each must be one that replace_jumps can do without.
static bool runs_to_its_end(const Site *site)
{
    const Access *exit = unguarded_exit(site->loop);
    bool ruled_out = !exit && site->loop->exits->len > 0 && !loop_has_open_hazard(site->loop);
    g_autoptr(GPtrArray) jumps = node_loop_jumps(site->statement);
    EACH (Node, jump, jumps)
        if (jump->kind != NODE_CONTINUE && (exit || jump->in_macro || !(ruled_out || ends_program(jump)))) {
            site_refuse(site, NULL, "set a flag and test it after the loop, or call exit() if it is an error",
                        "line %u leaves the loop early, which a parallel loop cannot", jump->where.line);
            return false;
        }
    if (exit && !site->assumed)
        site_refuse(site, NULL, "check for the error before the loop, or vouch for the loop with --assume",
                    "%s:%u can leave the loop early", exit->where.file ? exit->where.file : "a library",
                    exit->where.line);
    return !exit || site->assumed;
}

static bool is_counted(const Site *site)
{
    if (site->header && (site->loop->counted || site->assumed))
        return true;
    site_refuse(site, NULL, "count with an integer up to a bound that is computed before the loop",
                "its iterations cannot be counted beforehand: %s",
                site->header ? "its counter or its bound may change while it runs" : site->uncounted);
    return false;
}

static bool conflict_seen(const Loop *loop, const Storage *storage)
{
    EACH (Dependence, dependence, loop->dependences)
        if (dependence->storage == storage && dependence->count > 0)
            return true;
    return false;
}

static void explain_storage(const Site *site, const Storage *storage)
{
    const char *name = storage->name;
    if (storage->role == ROLE_CARRIED) {
        if (!has_reason_about(site->loop, NULL))
            site_refuse(site, name, NULL, "iterations must use `%s` in order", name);
    } else if (storage->evidence < site->context->evidence && !site->assumed) {
        site_refuse(site, name, "lower --evidence", "the part that `%s` plays is not %s", name,
                    evidence_name(site->context->evidence));
    } else if (storage->role == ROLE_REDUCTION && storage->value == VALUE_FLOAT && site->context->exact &&
               storage->op <= REDUCE_MULTIPLY) {
        site_refuse(site, name, "allow a small --tolerance, such as 1e-12",
                    "combining `%s` in another order changes its last digits", name);
    } else if (storage->role == ROLE_SCRATCH && storage->live_out && !storage->always_written) {
        site_refuse(site, name, "declare it inside the loop, if its value is not needed afterwards",
                    "`%s` may be read after the loop, and any iteration may be the last to write a part of it", name);
    } else {
        site_refuse(site, name, "keep it in a local variable of this function while the loop runs",
                    "threads cannot have their own `%s`, because the loop %s", name,
                    storage->in_callee || storage->aliased ? "also reaches it under another name"
                                                           : "does not use it as a plain variable");
    }
}

// Returns the weakest evidence for what needed no step, or none if something has no answer.
static Evidence answer_storage(Offer *offer, const Site *site)
{
    Evidence evidence = EVIDENCE_PROVEN;
    EACH (Storage, storage, site->loop->storage) {
        if (offer_answer(offer, site, storage))
            continue;
        bool vouched = site->assumed && storage->role == ROLE_CARRIED && !conflict_seen(site->loop, storage);
        evidence = MIN(evidence, vouched ? EVIDENCE_ASSUMED : EVIDENCE_NONE);
        if (!vouched)
            explain_storage(site, storage);
    }
    return evidence;
}

// For the loop as a whole, once all its storage has an answer.
static Evidence loop_evidence(const Site *site)
{
    const Loop *loop = site->loop;
    Evidence evidence = loop->evidence;
    bool ordered = false;
    EACH (Storage, storage, loop->storage)
        ordered |= storage->role == ROLE_CARRIED;
    if (evidence == EVIDENCE_NONE && ordered && loop->traced && !loop_has_open_hazard(loop))
        evidence = EVIDENCE_TESTED;
    if (evidence >= MAX(site->context->evidence, EVIDENCE_TESTED) && !loop_has_open_hazard(loop) &&
        (!site->assumed || (loop->counted && loop->exits->len == 0)))
        return evidence;
    if (site->assumed)
        return EVIDENCE_ASSUMED;
    if (evidence != EVIDENCE_NONE && !loop_has_open_hazard(loop))
        site_refuse(site, NULL, "lower --evidence", "its independence is %s, and --evidence asks for %s",
                    evidence_name(evidence), evidence_name(site->context->evidence));
    else if (!has_reason_about(loop, NULL))
        site_refuse(site, NULL, "add a smaller workload that runs it, or vouch for the loop with --assume",
                    "neither a proof nor a complete trace shows that its iterations are independent");
    return EVIDENCE_NONE;
}

static double estimate_gain(const Offer *offer, const Site *site)
{
    double added = 0;
    EACH (Choice, choice, offer->choices)
        added += choice_alternative(choice, 0)->cost / MAX(site->context->threads, 1);
    EACH (Hazard, hazard, site->loop->hazards)
        if (hazard->guard && hazard->guard->kind == GUARD_DISTINCT && site->loop->seconds > 0) {
            added += KEY_SECONDS / site_iteration_seconds(site);
            break;
        }
    return site_gain(site, 1, 1) - added * site->loop->share;
}

static void offer_parallel(const Site *site, GPtrArray *offers)
{
    if (!is_counted(site) || !runs_to_its_end(site))
        return;
    g_autoptr(Offer) offer = offer_new(site, "parallel", NULL);
    Evidence answered = answer_storage(offer, site);
    Evidence whole = answered == EVIDENCE_NONE ? EVIDENCE_NONE : loop_evidence(site);
    if (whole == EVIDENCE_NONE)
        return;
    offer->evidence = MIN(answered, whole);
    offer->gain = estimate_gain(offer, site);
    for (const Move *const *move = moves_all(); *move; move++)
        if ((*move)->kind == MOVE_TUNE)
            offer_tune(offer, site, (*move)->name);
    g_ptr_array_add(offers, g_steal_pointer(&offer));
}

static void replace_jumps(Region *region)
{
    SourceFile *file = region->site->file;
    g_autoptr(GPtrArray) jumps = node_loop_jumps(region->site->statement);
    EACH (Node, jump, jumps) {
        if (jump->kind == NODE_CONTINUE)
            continue;
        edits_include(region->rewrite->edits, jump, "<stdlib.h>");
        if (ends_program(jump)) {
            edits_replace(region->body, file, (Span){jump->span.begin, node_last(jump)->span.begin}, "exit(");
            edits_insert(region->body, file, jump->span.end, ")");
        } else {
            edits_replace(region->body, file, jump->span, "abort() /* ruled out above */");
        }
    }
}

// clang lets no parallel region name a structured binding from outside it, so a reference stands in.
static void replace_bindings(Region *region)
{
    const Site *site = region->site;
    g_autoptr(GPtrArray) nodes = node_descendants(site->statement), done = g_ptr_array_new();
    EACH (Node, node, nodes) {
        Decl *binding = node->kind == NODE_NAME ? node->decl : NULL;
        if (!binding || binding->kind != DECL_OTHER || binding->scope != SCOPE_LOCAL ||
            decl_inside(binding, site->statement) || g_ptr_array_find(done, binding, NULL))
            continue;
        g_ptr_array_add(done, binding);
        const char *name = region_name(region, "%s_ref", binding->name);
        region_declare(region, PART_BEFORE, g_strdup_printf("auto &%s = %s;\n", name, binding->name));
        g_autoptr(GPtrArray) uses = node_uses(site->statement, binding);
        EACH (Node, use, uses)
            if (!use->in_macro)
                edits_replace(region->body, site->file, use->span, name);
    }
}

static void render_parallel(const Site *site, const LoopPlan *plan, Rewrite *rewrite)
{
    const LoopHeader *header = site->header;
    if (!header) {
        rewrite_fail(rewrite, "the loop at %s:%u is not counted", plan->where.file, plan->where.line);
        return;
    }
    g_autoptr(Region) region = region_new(site, rewrite);
    if (!header_is_simple(header) || site_start_may_change(site))
        counter_hoist_init(region);
    for (guint i = 0; i < header->others->len; i++)
        counter_add_advance(region, &g_array_index(header->others, Advance, i));
    region_emit(region, plan);
    region_guard(region);
    replace_jumps(region);
    replace_bindings(region);
    region_assemble(region);
}

const Move move_parallel = {
    .name = "parallel",
    .kind = MOVE_SHAPE,
    .summary = "parallel loop",
    .offer = offer_parallel,
    .render = render_parallel,
};
