#include "moves/team.h"

#include "base/each.h"
#include "moves/counter.h"
#include "moves/slice.h"

// Longer loops hardly notice the start of their own regions, and have more tuning there.
#define LONGEST_LOOP_SECONDS 2e-4
// Loops in the first thread's part lose their chance to run in parallel.
#define LEAST_SHARED_PART 0.85
// In starts of a region.
#define BARRIER_COST 0.4

static const char team_template[] = "${before}\n"
                                    "// One team of threads runs all the steps, and shares the loops in them.\n"
                                    "#pragma omp parallel${private}\n"
                                    "{\n"
                                    "\t${header} {\n"
                                    "\t\t${body}\n"
                                    "\t}\n"
                                    "\t${end}\n"
                                    "}\n"
                                    "${after}\n";

static const char once_template[] = "#pragma omp master\n"
                                    "{\n"
                                    "\t${code}\n"
                                    "}\n"
                                    "#pragma omp barrier\n";

static const char guarded_template[] = "${comments}\n"
                                       "if (${condition}) {\n"
                                       "\t${directive}\n"
                                       "\t${loop}\n"
                                       "} else {\n"
                                       "\t#pragma omp barrier\n"
                                       "\t${once}\n"
                                       "}\n";

static const char barrier_code[] = "#pragma omp barrier\n";

static void shared_free(Shared *shared)
{
    site_free(shared->site);
    g_clear_pointer(&shared->plan, loop_plan_free);
    g_free(shared);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shared, shared_free)

// The loop with its directive and guards; NULL if it needs more than those.
static char *shared_code(const Shared *shared, Rewrite *rewrite, guint end)
{
    const Site *site = shared->site;
    g_autoptr(Region) region = region_new(site, rewrite);
    region_emit(region, shared->plan);
    region_guard(region);
    counter_finish(region, counter_of_header(region));
    region->nowait = !shared->waits;
    for (Part part = 0; part < PART_COUNT; part++)
        if (region->declarations[part]->len || region->statements[part]->len)
            return NULL;
    if (!edits_empty(region->body))
        return NULL;
    g_autofree char *directive = region_directive(region, "for"), *condition = region_condition(region);
    g_autofree char *loop = code_quote(site->file, (Span){site->statement->span.begin, end}, NULL);
    g_autofree char *comments = region_comments(region), *once = code_fill(once_template, "code", loop, NULL);
    return code_fill(condition ? guarded_template : "${directive}\n${loop}\n", "comments", comments, "condition",
                     condition, "directive", directive, "loop", loop, "once", once, NULL);
}

static bool adopt_plan(Shared *shared, const Offer *offer)
{
    shared->plan = loop_plan_new(offer->loop->where);
    shared->evidence = offer->evidence;
    loop_plan_add(shared->plan, offer->shape);
    EACH (Choice, choice, offer->choices) {
        const Alternative *best = choice_alternative(choice, 0);
        if (choice->kind != MOVE_STORAGE)
            continue;
        bool reduces = g_strcmp0(best->step.move, "reduction") == 0;
        if (!reduces && g_strcmp0(best->step.move, "private") != 0)
            return false;
        shared->reduces |= reduces;
        shared->evidence = MIN(shared->evidence, best->evidence);
        loop_plan_add(shared->plan, best->step);
    }
    loop_plan_add(shared->plan, step_make("schedule", NULL, offer->loop->uneven ? "guided" : "block"));
    return true;
}

static Shared *shared_new(const Site *outer, const Node *statement)
{
    Loop *loop = statement->kind == NODE_FOR ? loops_find(outer->context->loops, statement->where) : NULL;
    bool fits = loop && loop != outer->loop && !site_skips(outer, loop->where) && loop->analysed &&
                loop->evidence >= EVIDENCE_TESTED && !loop->exits->len && pattern_is_parallel(loop->pattern);
    Site *site = fits ? site_new(outer->context, loop, NULL) : NULL;
    if (!site)
        return NULL;
    g_autoptr(Shared) shared = g_new(Shared, 1);
    *shared = (Shared){.site = site, .waits = true};
    const LoopHeader *header = site->header;
    g_autoptr(GPtrArray) offers = g_ptr_array_new_with_free_func((GDestroyNotify)offer_free);
    guint reasons = loop->reasons->len;
    move_find("parallel")->offer(site, offers);
    g_ptr_array_set_size(loop->reasons, (gint)reasons);
    if (!offers->len || !header->canonical || header->kind != HEADER_INTEGER || site_start_may_change(site) ||
        !slice_runs_through(statement, true) || !adopt_plan(shared, offers->pdata[0]))
        return NULL;
    g_autoptr(Rewrite) trial = rewrite_new(outer->context);
    g_autofree char *code = shared_code(shared, trial, statement->span.end);
    return code ? g_steal_pointer(&shared) : NULL;
}

static bool only_breaks(const Node *statement)
{
    if (statement->kind != NODE_IF || node_child(statement, 2)->kind != NODE_EMPTY)
        return false;
    const Node *then = node_child(statement, 1);
    then = then->kind == NODE_BLOCK && then->children->len == 1 ? node_child(then, 0) : then;
    return then->kind == NODE_BREAK && node_is_pure(node_child(statement, 0));
}

static PieceKind kind_of(const Node *statement, const void *data)
{
    const Team *team = data;
    Shared *shared = shared_new(team->site, statement);
    if (shared)
        g_ptr_array_add(team->loops, shared);
    return shared ? PIECE_LOOP : only_breaks(statement) ? PIECE_REPEATED : PIECE_ONCE;
}

// Every thread must be able to run the header for itself.
static bool read_header(Team *team)
{
    const Node *loop = team->site->statement;
    if (loop->kind == NODE_WHILE)
        return node_is_expression(node_child(loop, 0)) && node_is_pure(node_child(loop, 0));
    Advance step;
    if (loop->kind != NODE_FOR || !advance_parse(node_child(loop, 2), &step) || !node_is_pure(node_child(loop, 1)) ||
        (step.amount && !step.amount->has_value))
        return false;
    const Node *init = node_child(loop, 0);
    bool declares = init->kind == NODE_DECLARATION && init->children->len == 1;
    init = declares ? node_child(init, 0) : init;
    bool sets = declares ? init->decl == step.variable && init->initialized
                         : node_is(init, NODE_ASSIGN, "=") && node_variable(node_child(init, 0)) == step.variable;
    team->counter = step.variable;
    if (!sets || !node_is_pure(node_last(init)) || node_mentions(node_last(init), step.variable) ||
        !variable_is_scalar(step.variable) || node_changes(team->site->body, step.variable))
        return false;
    const Node *function = node_enclosing(loop, NODE_FUNCTION);
    g_autoptr(GPtrArray) uses = function ? node_uses(function, step.variable) : g_ptr_array_new();
    EACH (Node, use, uses)
        if (node_lends(use) || node_enclosing(use, NODE_LAMBDA))
            return false;
    return function != NULL;
}

static bool in_break(const Team *team, const Access *exit, const Node *jump)
{
    EACH (Piece, piece, team->pieces)
        if (piece->kind == PIECE_REPEATED &&
            (jump ? span_contains(piece->span, jump->span) : access_within(exit, team->site->file, piece->span)))
            return true;
    return false;
}

// All threads must leave together, and nothing may leave their region.
static bool ends_for_all(const Team *team)
{
    const Site *site = team->site;
    g_autoptr(GPtrArray) jumps = node_loop_jumps(site->statement);
    EACH (Node, jump, jumps)
        if (!in_break(team, NULL, jump))
            return false;
    EACH (Access, exit, site->loop->exits)
        if (exit->stack->len != 1 ||
            !(in_break(team, exit, NULL) || access_within(exit, site->file, header_span(site->statement))))
            return false;
    EACH (Hazard, hazard, site->loop->hazards)
        if (hazard->kind == HAZARD_CALL)
            return false;
    return true;
}

static bool is_used_elsewhere(const Team *team, const Piece *owner, const Node *declaration)
{
    EACH (Node, variable, declaration->children)
        EACH (Piece, piece, team->pieces)
            if (piece != owner && variable->kind == NODE_VARIABLE && piece_mentions(piece, variable->decl))
                return true;
    return false;
}

static bool can_hoist(const Team *team, const Node *declaration)
{
    EACH (Node, variable, declaration->children) {
        if (variable->kind != NODE_VARIABLE || !variable_is_scalar(variable->decl))
            return false;
        g_autofree char *declarator = type_declare(variable->type, variable->decl->name);
        if (!declarator || strstr(declarator, "auto ") ||
            node_find_outer(team->site->statement, variable->decl->name) ||
            (team->counter && team->counter->name == variable->decl->name))
            return false;
    }
    return !declaration->in_macro;
}

// What the first thread declares ends with its block. Another piece could reach it by name, or by its address.
static bool settle_declarations(Team *team)
{
    EACH (Piece, piece, team->pieces) {
        EACH (Node, statement, piece->statements) {
            if (statement->kind != NODE_DECLARATION)
                continue;
            bool stays = !is_used_elsewhere(team, piece, statement);
            EACH (Node, variable, statement->children)
                stays = stays && variable->kind == NODE_VARIABLE && variable_is_scalar(variable->decl) &&
                        !variable_is_lent(team->site->body, variable->decl);
            if (!stays && !can_hoist(team, statement))
                return false;
            if (!stays)
                g_ptr_array_add(team->hoisted, statement);
        }
    }
    return true;
}

static void team_free(Team *team)
{
    g_clear_pointer(&team->pieces, g_ptr_array_unref);
    g_ptr_array_unref(team->loops);
    g_ptr_array_unref(team->hoisted);
    g_free(team);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Team, team_free)

static Team *team_new(const Site *site)
{
    g_autoptr(Team) team = g_new(Team, 1);
    *team = (Team){site, NULL, g_ptr_array_new_with_free_func((GDestroyNotify)shared_free), g_ptr_array_new(), NULL};
    if (!read_header(team) || !(team->pieces = pieces_new(site, kind_of, team)) || !team->loops->len ||
        !ends_for_all(team) || !settle_declarations(team))
        return NULL;
    team_drop_barriers(team);
    return g_steal_pointer(&team);
}

static bool is_fixed(const Node *value, const Node *loop)
{
    g_autoptr(GPtrArray) nodes = node_descendants(value);
    EACH (Node, node, nodes)
        if (!node->has_value && node->kind != NODE_BINARY && node->kind != NODE_PAREN &&
            !(node->kind == NODE_NAME && node->decl && variable_is_scalar(node->decl) &&
              !variable_is_lent(node_enclosing(loop, NODE_FUNCTION), node->decl)))
            return false;
    return node_invariant(value, loop);
}

// If not, no thread may go on before all have read the header.
static bool header_is_fixed(const Team *team)
{
    const Site *site = team->site;
    const LoopHeader *header = site->header;
    return team->counter && header && header->start && header->bound && !header->other_init->len &&
           is_fixed(header->start, site->statement) &&
           (site->loop->counted || (header->canonical && is_fixed(header->bound, site->statement)));
}

static void offer_team(const Site *site, GPtrArray *offers)
{
    bool stepwise = site->loop->pattern >= PATTERN_PIPELINE && site->loop->iterations > 0;
    g_autoptr(Team) team = stepwise && !site->context->runtime_schedule ? team_new(site) : NULL;
    if (!team)
        return;
    g_autoptr(Offer) offer = offer_new(site, "team", NULL);
    guint loops = team->loops->len, barriers = team->pieces->len - loops + !header_is_fixed(team);
    double seconds = 0;
    offer->evidence = EVIDENCE_PROVEN;
    EACH (Shared, shared, team->loops) {
        seconds += shared->site->loop->seconds;
        barriers += shared->waits;
        offer->evidence = MIN(offer->evidence, shared->evidence);
    }
    if (seconds > LONGEST_LOOP_SECONDS * loops * (double)site->loop->iterations)
        return;
    double forks = BARRIER_COST * barriers / loops;
    EACH (Shared, shared, team->loops)
        offer->gain += site_gain_in_team(shared->site, forks);
    // The search prefers an outer loop, unless those inside promise clearly more.
    if (forks >= 1 || seconds < LEAST_SHARED_PART * site->loop->seconds)
        offer->gain = MIN(offer->gain, offer->gain / 2);
    g_ptr_array_add(offers, g_steal_pointer(&offer));
}

// Declares the variables in BEFORE, and leaves assignments in their place.
static void hoist(Region *region, const Node *declaration)
{
    g_autoptr(GString) assignments = g_string_new(NULL);
    EACH (Node, variable, declaration->children) {
        g_autofree char *declarator = type_declare(variable->type, variable->decl->name);
        g_autofree char *value = variable->initialized ? node_text(node_last(variable)) : NULL;
        region_declare(region, PART_BEFORE, g_strconcat(declarator, ";\n", NULL));
        if (value)
            g_string_append_printf(assignments, "%s%s = %s;", assignments->len ? " " : "", variable->decl->name, value);
    }
    edits_replace(region->body, declaration->file, node_statement_span(declaration), assignments->str);
}

static char *body_code(const Team *team, Region *region)
{
    GString *body = g_string_new(header_is_fixed(team) ? NULL : barrier_code);
    guint loops = 0;
    EACH (Piece, piece, team->pieces) {
        if (piece->kind == PIECE_LOOP) {
            const Shared *shared = team->loops->pdata[loops++];
            g_autofree char *comments = piece_quote_comments(piece);
            g_autofree char *code = shared_code(shared, region->rewrite, piece->span.end);
            g_string_append_printf(body, "%s%s", comments, code);
            continue;
        }
        g_autofree char *code = piece_quote(piece, region->body);
        g_autofree char *once = piece->kind == PIECE_ONCE ? code_fill(once_template, "code", code, NULL)
                                                          : g_strconcat(code, barrier_code, NULL);
        g_string_append(body, once);
    }
    return g_string_free(body, false);
}

static void keep_counter(Region *region, const Decl *counter)
{
    const char *last = region_name(region, "last_%s", counter->name);
    g_autofree char *declarator = type_declare(counter->type, last);
    if (!declarator)
        rewrite_fail(region->rewrite, "the type of `%s` cannot be spelled", counter->name);
    else
        region_declare(region, PART_BEFORE, g_strconcat(declarator, ";\n", NULL));
    region_add(region, PART_THREAD_END, g_strdup_printf("#pragma omp master\n%s = %s;\n", last, counter->name));
    region_add(region, PART_AFTER, g_strdup_printf("%s = %s;\n", counter->name, last));
}

static void render_team(const Site *site, const LoopPlan *plan, Rewrite *rewrite)
{
    g_autoptr(Team) team = team_new(site);
    if (!team) {
        rewrite_fail(rewrite, "no team can run the loop at %s:%u", plan->where.file, plan->where.line);
        return;
    }
    g_autoptr(Region) region = region_new(site, rewrite);
    EACH (Node, declaration, team->hoisted)
        hoist(region, declaration);
    bool outer = team->counter && !decl_inside(team->counter, site->statement);
    if (outer && counter_read_later(site, team->counter))
        keep_counter(region, team->counter);
    g_autofree char *clause = outer ? g_strdup_printf(" private(%s)", team->counter->name) : NULL;
    g_autofree char *header = code_quote(site->file, header_span(site->statement), NULL),
                    *body = body_code(team, region);
    g_autofree char *before = region_part(region, PART_BEFORE), *after = region_part(region, PART_AFTER);
    g_autofree char *end = region_part(region, PART_THREAD_END);
    g_autofree char *code = code_fill(team_template, "before", before, "private", clause, "header", header, "body",
                                      body, "end", end, "after", after, NULL);
    g_autofree char *scoped = code_fill(team->hoisted->len ? "{\n\t${code}\n}\n" : "${code}\n", "code", code, NULL);
    code_replace(rewrite->edits, site->statement, scoped, *before && !team->hoisted->len);
}

const Move move_team = {
    .name = "team",
    .kind = MOVE_SHAPE,
    .summary = "one team of threads for the loops inside",
    .offer = offer_team,
    .render = render_team,
};
