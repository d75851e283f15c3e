#include "moves/queue_reasons.h"

#include "base/each.h"
#include "moves/calls.h"

// An inner loop that is shorter than this cannot use threads, whatever its pattern.
#define LEAST_SECONDS 2e-5

// How a piece was reached in the search for a cycle: it reads `datum`, which `from` writes.
typedef struct {
    const Piece *from;
    const Datum *datum;
} Arrival;

static void add_copy(Loop *loop, const Reason *reason)
{
    Reason *copy = reason_new(reason->where, reason->variable, "%s", reason->message);
    copy->advice = g_strdup(reason->advice);
    loop_add_reason(loop, copy);
}

static bool reads(const Datum *datum, const Touch *touch)
{
    if (touch->access)
        return !touch->writes || (datum->storage && datum->storage->path->kind == ROOT_LIBRARY);
    return !touch->writes || (touch->use && touch->use->kind != NODE_VARIABLE && usage_of(touch->use) != USAGE_KILL);
}

// A sum or a counter is no true chain: no other algorithm is needed to be rid of it.
static bool is_tally(const Datum *datum)
{
    return datum->storage && (datum->storage->role == ROLE_REDUCTION || datum->storage->role == ROLE_COUNTER);
}

static void follow_writes(const Flow *flow, const Piece *piece, Arrival *arrivals, GPtrArray *reached)
{
    EACH (Datum, datum, flow->data)
        EACH (Touch, write, datum->touches) {
            if (write->piece != piece || !write->writes || is_tally(datum))
                continue;
            EACH (Touch, read, datum->touches) {
                Arrival *arrival = &arrivals[read->piece->index];
                if (arrival->from || !reads(datum, read) ||
                    (datum->kind != DATUM_ORDERED && read->piece->index <= piece->index))
                    continue;
                *arrival = (Arrival){piece, datum};
                g_ptr_array_add(reached, read->piece);
            }
        }
}

// The shortest way from the piece's results back to its inputs, as Arrivals that end with its own; empty if none.
static GArray *find_cycle(const Flow *flow, const Piece *start)
{
    g_autofree Arrival *arrivals = g_new0(Arrival, flow->pieces->len);
    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    g_ptr_array_add(reached, (Piece *)start);
    EACH (Piece, piece, reached)
        follow_writes(flow, piece, arrivals, reached);
    GArray *cycle = g_array_new(false, false, sizeof(Arrival));
    for (const Piece *piece = start; arrivals[piece->index].from && (piece != start || !cycle->len);
         piece = arrivals[piece->index].from)
        g_array_prepend_val(cycle, arrivals[piece->index]);
    return cycle;
}

static const char *name_of(const Datum *datum)
{
    return datum->variable ? datum->variable->name : datum->name;
}

static char *gain_of_breaking(const Flow *flow, double fraction)
{
    const Site *site = flow->site;
    unsigned threads = MAX(site->context->threads, 2);
    double freed = site->loop->share * fraction;
    return g_strdup_printf("the program could then run up to %.1f times as fast on %u threads",
                           1 / (1 - freed + freed / threads), threads);
}

static void explain_sort(const Flow *flow, const Node *sort, double fraction)
{
    Reason *reason =
        reason_new(sort->where, NULL, "`%s` holds much of this loop's time, and runs on one thread", sort->name);
    g_autofree char *gain = gain_of_breaking(flow, fraction);
    reason->advice = g_strdup_printf("use a parallel sort, such as a merge of separately sorted parts; %s", gain);
    loop_add_reason(flow->site->loop, reason);
}

static void explain_cycle(const Flow *flow, const Piece *start, const GArray *cycle, double fraction)
{
    const Datum *carried = NULL;
    for (guint i = 0; i < cycle->len; i++)
        if (g_array_index(cycle, Arrival, i).datum->kind == DATUM_ORDERED)
            carried = g_array_index(cycle, Arrival, i).datum;
    Loop *loop = flow->site->loop;
    const char *name = name_of(carried);
    Reason *reason = reason_new(start->node->where, name,
                                "this work needs the `%s` of the previous iteration and gives the next one its own, so "
                                "no two iterations can do it at once",
                                name);
    g_autofree char *gain = gain_of_breaking(flow, fraction);
    reason->advice = g_strdup_printf("only another algorithm helps, one that starts each iteration from a value known "
                                     "before the loop; %s",
                                     gain);
    loop_add_reason(loop, reason);
    for (guint i = 0; i < cycle->len; i++) {
        const Arrival *step = &g_array_index(cycle, Arrival, i);
        if (!step->from->node || step->from->result || (step->from == start && step->datum == carried))
            continue;
        loop_add_reason(loop, reason_new(step->from->node->where, name_of(step->datum),
                                         step->datum->kind == DATUM_ORDERED
                                             ? "the chain closes here: `%s` is set for the next iteration"
                                             : "the chain goes on here, through `%s`",
                                         name_of(step->datum)));
    }
}

// Time steps around parallel loops are a chain too, and nothing to worry about.
static bool has_parallel_inside(const Site *site)
{
    double inside = 0;
    EACH (Loop, loop, site->context->loops)
        if (loop != site->loop && pattern_is_parallel(loop->pattern) &&
            loop->seconds > LEAST_SECONDS * (double)loop->invocations && list_has(loop->parents, site->loop))
            inside += loop->seconds;
    return inside > site->loop->seconds / 2;
}

void queue_explain(const Flow *flow)
{
    if (has_parallel_inside(flow->site))
        return;
    if (flow->refusal) {
        add_copy(flow->site->loop, flow->refusal);
        return;
    }
    const Piece *heaviest = NULL;
    double total = 0;
    EACH (Piece, piece, flow->pieces) {
        total += piece->cost;
        if (piece->node && !stage_is_parallel(piece->stage) && (!heaviest || piece->cost > heaviest->cost))
            heaviest = piece;
    }
    // An inner loop has reasons of its own.
    if (!heaviest || heaviest->cost < flow->heavy || node_is_loop(heaviest->node))
        return;
    double fraction = heaviest->cost / total;
    const Node *sort = calls_find_sort(flow->site, heaviest->node);
    if (sort)
        explain_sort(flow, sort, fraction);
    g_autoptr(GArray) cycle = find_cycle(flow, heaviest);
    if (cycle->len)
        explain_cycle(flow, heaviest, cycle, fraction);
    if (flow->hint)
        add_copy(flow->site->loop, flow->hint);
    if (!cycle->len && heaviest->error_paths && heaviest->error_paths->len) {
        Reason *reason = reason_new(((Node *)heaviest->error_paths->pdata[0])->where, NULL,
                                    "this exit must come after the output of all earlier iterations, which keeps the "
                                    "work at line %u in order",
                                    heaviest->node->where.line);
        reason->advice = g_strdup("return the error to the loop, and exit there");
        loop_add_reason(flow->site->loop, reason);
    }
}
