// A loop that is ordered only by the state of a congruential generator. Each thread guesses the state at the start of
// its block. The guesses are checked afterwards, so the loop must be one that can run again after a wrong one.
#include "base/each.h"
#include "moves/counter.h"
#include "moves/leap_code.h"
#include "moves/origin.h"
#include "moves/private.h"
#include "moves/rebind.h"

// The loop as the storage moves must see it: each iteration is handed the state, which makes that scratch.
typedef struct {
    Site site;
    Loop loop;
    Storage state;
} View;

static void view_open(View *view, const Site *site, const Storage *state)
{
    *view = (View){*site, *site->loop, *state};
    view->state.role = ROLE_SCRATCH;
    view->state.live_out = false;
    view->state.in_callee = storage_named_in_callee(state);
    view->site.loop = &view->loop;
    view->loop.storage = g_ptr_array_new();
    EACH (Storage, storage, site->loop->storage)
        g_ptr_array_add(view->loop.storage, storage == state ? &view->state : storage);
}

static void view_close(View *view)
{
    g_ptr_array_unref(view->loop.storage);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(View, view_close)

// The one storage that is carried, if it is a single number.
static const Storage *find_state(const Loop *loop)
{
    const Storage *state = NULL;
    EACH (Storage, storage, loop->storage) {
        if (storage->role == ROLE_CARRIED && state)
            return NULL;
        state = storage->role == ROLE_CARRIED ? storage : state;
    }
    if (!state || state->aliased || strchr(state->name, '[') ||
        (state->path->kind != ROOT_LOCAL && state->path->kind != ROOT_GLOBAL && state->path->kind != ROOT_STATIC))
        return NULL;
    bool number = state->value == VALUE_INTEGER ? state->size == 4 || state->size == 8
                                                : state->value == VALUE_FLOAT && state->size == 8;
    return number ? state : NULL;
}

// A wrong guess here costs only a trial: the patch runs any other recurrence in order.
static bool looks_congruential(const Site *site, const Storage *state)
{
    bool multiplies = false;
    EACH (Access, access, state->accesses) {
        const Node *write = access->writes ? sources_node(site->context->sources, access->where) : NULL;
        const Node *statement = write ? node_statement(write) : NULL;
        g_autoptr(GPtrArray) nodes =
            statement && !node_is_loop(statement) ? node_descendants(statement) : g_ptr_array_new();
        EACH (Node, node, nodes) {
            if (node->kind == NODE_INDEX || (node->op && node->op[0] == '^'))
                return false;
            multiplies |= (node_is(node, NODE_BINARY, "*") || node_is(node, NODE_ASSIGN, "*=")) &&
                          (node_child(node, 0)->has_value || node_child(node, 1)->has_value);
        }
    }
    return storage_looks_like_generator(state) || (multiplies && state->value == VALUE_INTEGER);
}

// The move that gives a thread its own state under a name that the loop's body can use; NULL if there is none.
static const char *state_move(const View *view)
{
    Origin origin;
    if (private_root_fits(&view->site, &view->state))
        return "private";
    if (!origin_find(&view->site, &view->state, &origin) || !origin.variable)
        return NULL;
    bool pointer = origin.type->kind == TYPE_POINTER;
    g_autofree char *shadow = rebind_shadow(view->site.body, origin.variable, "copy", pointer);
    return (origin.in_callee ? !pointer : shadow != NULL) ? "scratch" : NULL;
}

static bool can_be_undone(const View *view, const Storage *storage, Step step)
{
    if (storage->role == ROLE_REDUCTION)
        return g_str_equal(step.move, "reduction") && storage->path->steps->len == 0 &&
               site_clause_reaches(&view->site, storage);
    return storage->role != ROLE_FOLLOWER && (storage->role != ROLE_SCRATCH || !storage->live_out || !step.argument);
}

static bool answer_state(Offer *offer, const View *view)
{
    const Move *move = move_find(state_move(view));
    Choice *choice = choice_new(MOVE_STORAGE, view->state.name);
    g_ptr_array_add(offer->choices, choice);
    if (move)
        move->propose(&view->site, &view->state, choice);
    return choice->alternatives->len > 0;
}

// Keeps only the answers whose effects a second run of the iterations replaces.
static bool answer_repeatably(Offer *offer, const View *view, const Storage *storage)
{
    if (storage == &view->state)
        return answer_state(offer, view);
    if (storage->role == ROLE_DISJOINT)
        return storage->overwritten || !storage->ran;
    guint before = offer->choices->len;
    if (!offer_answer(offer, &view->site, storage))
        return false;
    if (offer->choices->len == before)
        return true;
    Choice *choice = offer->choices->pdata[before];
    for (guint i = choice->alternatives->len; i-- > 0;)
        if (!can_be_undone(view, storage, choice_alternative(choice, i)->step))
            g_array_remove_index(choice->alternatives, i);
    return choice->alternatives->len > 0;
}

// Code that never ran may write anything, unless a guard keeps it from running.
static bool untried_code_is_guarded(const Loop *loop, const Storage *storage)
{
    EACH (Hazard, hazard, loop->hazards)
        if (hazard->storage == storage && hazard->kind == HAZARD_UNTRIED)
            return true;
    return storage->ran || storage->role != ROLE_DISJOINT;
}

static void offer_leap(const Site *site, GPtrArray *offers)
{
    const Loop *loop = site->loop;
    const Storage *state = find_state(loop);
    if (!state || !site_runs_through(site) || loop->uneven || loop_has_open_hazard(loop) ||
        !looks_congruential(site, state))
        return;
    g_auto(View) view;
    view_open(&view, site, state);
    g_autoptr(Offer) offer = offer_new(site, "leap", NULL);
    offer->shape.subject = g_intern_string(state->name);
    offer->evidence = EVIDENCE_GUARDED;
    EACH (Storage, storage, view.loop.storage) {
        if (!answer_repeatably(offer, &view, storage) || !untried_code_is_guarded(loop, storage))
            return;
        offer->evidence = MIN(offer->evidence, storage->evidence);
    }
    if (offer->evidence < MAX(site->context->evidence, loop->traced ? EVIDENCE_TESTED : EVIDENCE_GUARDED))
        return;
    offer->gain = site_gain(site, MAX(0, 1 - LEAP_SAMPLES / MAX(site_trips(site), 1)), 2);
    g_ptr_array_add(offers, g_steal_pointer(&offer));
}

// The state with `root` in place of its variable.
static char *spell_state(const Storage *state, const char *root)
{
    g_autoptr(Path) path = path_copy(state->path);
    g_autofree char *operand = g_strdup_printf(*root == '*' && path->steps->len ? "(%s)" : "%s", root);
    path->root = g_intern_string(operand);
    return path_text(path);
}

// The state as an iteration sees it, and as the code around the loop does.
static void name_state(Region *region, const Storage *state, char **inside, char **outside)
{
    Origin origin;
    if (loop_plan_find(region->plan, "scratch") && origin_find(region->site, state, &origin) && origin.in_callee) {
        g_autofree char *original = origin_original(region, &origin);
        g_autofree char *own =
            g_strconcat("*", rebind_in_use(region->rewrite, origin.variable, region->site->statement), NULL);
        *inside = spell_state(state, own);
        *outside = spell_state(state, original);
    } else {
        *outside = g_strdup(*inside = path_text(state->path));
    }
}

static const char start_template[] = "if (${index} != ${next})\n"
                                     "\t${carried} = (${type})heddle_leap_to(&${leap}, ${index});\n"
                                     "${next} = ${index} + 1;\n"
                                     "${state} = ${carried};\n";

static const char check_template[] =
    "if (${next} == ${leap}.end) {\n"
    "\t${last} = ${carried};\n"
    "} else if (${next} != ${leap}.first && ${carried} != (${type})heddle_leap_to(&${leap}, ${next})) {\n"
    "\t#pragma omp atomic write\n"
    "\t${leap}.missed = 1;\n"
    "}\n";

static const char rounds_template[] = "struct heddle_leap ${leap} = {0, 0, 0, 0, 0, {0}, 0, 0, 0};\n"
                                      "${leap}.trips = ${trips};\n"
                                      "while (heddle_leap_round(&${leap}, ${bits})) {\n"
                                      "\t${type} ${first} = ${state}, ${last} = ${first};\n"
                                      "\t${saves}\n"
                                      "\t${round}\n"
                                      "\t${state} = ${leap}.missed ? ${first} : ${last};\n"
                                      "\t${restores}\n"
                                      "}\n";

static void undo_reductions(Region *region, const char *leap, GString *saves, GString *restores)
{
    EACH (Storage, storage, region->site->loop->storage) {
        const Decl *total = storage->role == ROLE_REDUCTION ? site_root(region->site, storage) : NULL;
        if (!total)
            continue;
        const char *saved = region_name(region, "%s_before", total->name);
        g_autofree char *save = region_copy(region, total->type, saved, total->name);
        g_string_append(saves, save);
        g_string_append_printf(restores, "if (%s.missed)\n\t%s = %s;\n", leap, total->name, saved);
    }
}

// The state as an unsigned long long. A number that has no such value only makes the guess fail.
static char *spell_bits(const Storage *state, const char *name)
{
    if (state->value == VALUE_FLOAT)
        return code_fill("${x} >= 0 && ${x} < 1e19 ? (unsigned long long)${x} : 0", "x", name, NULL);
    return g_strdup_printf(state->size == 4 ? "(unsigned)%s" : "(unsigned long long)%s", name);
}

static char *spell_rounds(Region *region, const Storage *state, const char *index)
{
    const char *leap = region_name(region, "leap"), *next = region_name(region, "next");
    const char *carried = region_name(region, "own_state"), *first = region_name(region, "first_state"),
               *last = region_name(region, "last_state");
    const char *type = state->value == VALUE_FLOAT ? "double" : state->size == 4 ? "unsigned" : "unsigned long long";
    g_autofree char *inside = NULL, *outside = NULL;
    name_state(region, state, &inside, &outside);
    region_declare(region, PART_THREAD_START,
                   g_strdup_printf("%s %s = %s;\nlong %s = %s.first;\n", type, carried, first, next, leap));
    region_add(region, PART_ITERATION_START,
               code_fill(start_template, "index", index, "next", next, "carried", carried, "type", type, "leap", leap,
                         "state", inside, NULL));
    g_autofree char *keep = g_strdup_printf("%s = %s;\n", carried, inside);
    g_string_prepend(region->statements[PART_ITERATION_END], keep);
    region_add(
        region, PART_THREAD_END,
        code_fill(check_template, "next", next, "leap", leap, "last", last, "carried", carried, "type", type, NULL));
    g_autofree char *when = g_strdup_printf("if (%s.ahead)", leap);
    region_clause(region, when, NULL);
    if (region->site->file->c89)
        region_declare(region, PART_BEFORE, g_strdup_printf("long %s;\n", index));
    g_autofree char *header = code_fill("for (${type}${i} = ${leap}.first; ${i} < ${leap}.end; ${i}++)", "type",
                                        region->site->file->c89 ? "" : "long ", "i", index, "leap", leap, NULL);
    g_autofree char *body = code_quote_body(region->site->body, region->body);
    g_autofree char *round = region_loop(region, header, body), *bits = spell_bits(state, outside);
    g_autoptr(GString) saves = g_string_new(NULL), restores = g_string_new(NULL);
    undo_reductions(region, leap, saves, restores);
    return code_fill(rounds_template, "leap", leap, "trips", region_trips(region), "bits", bits, "type", type, "first",
                     first, "last", last, "state", outside, "saves", saves->str, "round", round, "restores",
                     restores->str, NULL);
}

static void render_leap(const Site *site, const LoopPlan *plan, Rewrite *rewrite)
{
    const Storage *state = find_state(site->loop);
    if (!state || !site_runs_through(site)) {
        rewrite_fail(rewrite, "the loop at %s:%u has no generator to leap along", plan->where.file, plan->where.line);
        return;
    }
    g_auto(View) view;
    view_open(&view, site, state);
    g_autoptr(Region) region = region_new(&view.site, rewrite);
    counter_hoist_init(region);
    for (guint i = 0; i < site->header->others->len; i++)
        counter_add_advance(region, &g_array_index(site->header->others, Advance, i));
    const char *index = region->index = region_name(region, "iteration");
    region_emit(region, plan);
    region_guard(region);
    // It gives each thread at most one block.
    region->fixed_schedule = g_strdup("static");
    g_autofree char *long_enough = g_strdup_printf("%s > 2 * HEDDLE_LEAP_SAMPLES", region_trips(region));
    region_require(region, long_enough);
    region_number_counters(region, index);
    leap_code_use(region);
    region_comment(region, "Each thread starts further along the generator `%s`.", state->name);
    g_autofree char *rounds = spell_rounds(region, &view.state, index);
    region_assemble_own(region, rounds);
}

const Move move_leap = {
    .name = "leap",
    .kind = MOVE_SHAPE,
    .summary = "parallel loop that leaps along the generator `${subject}`",
    .offer = offer_leap,
    .render = render_leap,
};
