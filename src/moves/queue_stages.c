// Draws the edges of the value-flow graph and assigns each piece a stage. Heavy pieces go to the first parallel stage
// that their inputs allow; the others stay as near to their place in the text as they can.
#include "base/each.h"
#include "moves/queue_flow.h"
#include "source/code.h"

#include <string.h>

static const char TAKES_INPUT[] = "fgets fgetc getc getchar ungetc getline getdelim fread scanf fscanf feof ferror get "
                                  "read peek ignore eof good fail rand random drand48 lrand48 mrand48 strtok";

typedef enum { NEEDS_NOTHING, NEEDS_THREADS, NEEDS_ORDER } Need;

typedef struct {
    Flow *flow;
    guint count;
    guint8 *reaches; // the closure of the edges
    Need *needs;
    guint *earliest, *latest;
} Staging;

static Piece *piece_at(const Flow *flow, guint index)
{
    return g_ptr_array_index(flow->pieces, index);
}

static void add_edge(Flow *flow, const Piece *from, const Piece *to)
{
    flow->edges[from->index * flow->pieces->len + to->index] = true;
}

static void tie(Flow *flow, const Piece *a, const Piece *b)
{
    add_edge(flow, a, b);
    add_edge(flow, b, a);
}

static bool names_stream(const char *type)
{
    return type && (strstr(type, "stream") || strstr(type, "FILE")) && !strstr(type, "stringstream");
}

static bool is_stream(const Path *path)
{
    return path->kind == ROOT_LIBRARY || names_stream(path->type) ||
           (path->steps->len && names_stream(path_step(path, path->steps->len - 1)->type));
}

bool stream_is_error(const char *name)
{
    return code_mentions(name, "stderr") || code_mentions(name, "cerr") || code_mentions(name, "clog");
}

static bool is_output(const Flow *flow, const Datum *datum, const Touch *touch)
{
    if (!touch->access || !touch->writes || !datum->storage || !is_stream(datum->storage->path))
        return false;
    const Node *node = sources_node(flow->site->context->sources, touch->access->where);
    return !node || !(name_among(node->name, TAKES_INPUT) || name_among(node->op, ">>"));
}

static bool must_share_stage(const Flow *flow, const Datum *datum)
{
    if (datum->kind == DATUM_PRIVATE)
        return !(flow->premises.shares && datum->storage->role == ROLE_SCRATCH);
    return datum->kind == DATUM_ORDERED || datum->pinned;
}

static void add_datum_edges(Flow *flow, const Datum *datum)
{
    if (!datum_is_written(datum))
        return;
    EACH (Touch, from, datum->touches) {
        // A branch that leaves runs when all else is done, and finds the carried state as the original loop has it.
        if (from->piece->kind == PIECE_LEAVE)
            continue;
        from->piece->ordered |= datum->kind == DATUM_ORDERED;
        from->piece->prints |= is_output(flow, datum, from);
        EACH (Touch, to, datum->touches)
            if (to->piece->kind != PIECE_LEAVE &&
                (must_share_stage(flow, datum) ||
                 (from->piece->index < to->piece->index && (from->writes || to->writes))))
                add_edge(flow, from->piece, to->piece);
    }
}

// Two streams may be one file. Standard error is taken to be apart from the others.
static void tie_outputs(Flow *flow)
{
    const Piece *first_error = NULL, *first_other = NULL;
    EACH (Datum, datum, flow->data) {
        const Piece **first = stream_is_error(datum->name) ? &first_error : &first_other;
        EACH (Touch, touch, datum->touches) {
            if (touch->piece->kind == PIECE_LEAVE || !is_output(flow, datum, touch))
                continue;
            *first = *first ? *first : touch->piece;
            tie(flow, *first, touch->piece);
        }
    }
}

static bool mentions_errno(const Piece *piece)
{
    if (!piece->node)
        return false;
    g_autofree char *text = source_text(piece->node->file, piece->span);
    return g_regex_match_simple("\\b(errno|perror)\\b", text, 0, 0);
}

static bool holds_continue(const Flow *flow, const Piece *piece)
{
    g_autoptr(GPtrArray) jumps = node_loop_jumps(flow->site->statement);
    EACH (Node, jump, jumps)
        if (jump->kind == NODE_CONTINUE && span_holds(piece->span, jump->span.begin))
            return true;
    return false;
}

static void add_control_edges(Flow *flow, Piece *piece)
{
    Piece *condition = piece_at(flow, 0);
    add_edge(flow, condition, piece);
    if (!piece->statement) {
        piece->ordered = true;
        add_edge(flow, piece, condition);
        return;
    }
    if (piece->served && piece->kind != PIECE_TERM)
        add_edge(flow, piece->kind == PIECE_RELAY ? piece->served : piece,
                 piece->kind == PIECE_RELAY ? piece : piece->served);
    // Whether there is a next iteration must be known in stage 0.
    if (piece->kind == PIECE_LEAVE)
        EACH (Piece, test, flow->pieces)
            if (test->kind == PIECE_TEST && datum_touched_by(test->result, piece))
                add_edge(flow, test, condition);
    // A `continue` inside a switch or a macro cannot be repeated in other stages.
    if (piece->kind == PIECE_STATEMENT && holds_continue(flow, piece))
        for (guint later = piece->index + 1; later + 1 < flow->pieces->len; later++)
            tie(flow, piece, piece_at(flow, later));
    // errno belongs to a thread, and to the call before or after.
    if (piece->kind != PIECE_LEAVE && piece->kind != PIECE_EXIT && mentions_errno(piece)) {
        tie(flow, piece, piece_at(flow, piece->index - 1));
        tie(flow, piece, piece_at(flow, piece->index + 1));
    }
}

// Ending the program must come after all output of earlier iterations, and before any of later ones.
static void tie_to_output(Flow *flow, Piece *ending)
{
    EACH (Piece, piece, flow->pieces)
        if (piece->prints)
            tie(flow, piece, ending);
}

static bool may_exit(const Piece *piece)
{
    return piece->error_paths && piece->error_paths->len;
}

static void add_edges(Flow *flow)
{
    flow->edges = g_new0(guint8, (gsize)flow->pieces->len * flow->pieces->len);
    EACH (Datum, datum, flow->data)
        add_datum_edges(flow, datum);
    tie_outputs(flow);
    EACH (Piece, piece, flow->pieces) {
        add_control_edges(flow, piece);
        if (piece->kind == PIECE_EXIT)
            piece->ordered = piece->prints = true;
    }
    EACH (Piece, piece, flow->pieces) {
        if (piece->kind == PIECE_EXIT)
            tie_to_output(flow, piece);
        if (may_exit(piece))
            for (guint earlier = 0; earlier < piece->index; earlier++)
                if (piece_at(flow, earlier)->prints && piece_at(flow, earlier)->kind != PIECE_EXIT)
                    add_edge(flow, piece_at(flow, earlier), piece);
    }
}

static bool reaches(const Staging *staging, guint from, guint to)
{
    return staging->reaches[from * staging->count + to];
}

static void close_edges(Staging *staging)
{
    guint count = staging->count;
    memcpy(staging->reaches, staging->flow->edges, (gsize)count * count);
    for (guint via = 0; via < count; via++) {
        staging->reaches[via * count + via] = true;
        for (guint from = 0; from < count; from++)
            if (reaches(staging, from, via))
                for (guint to = 0; to < count; to++)
                    staging->reaches[from * count + to] |= staging->reaches[via * count + to];
    }
}

// All pieces of a cycle have the needs of the neediest.
static void find_needs(Staging *staging)
{
    const Flow *flow = staging->flow;
    for (guint i = 0; i < staging->count; i++) {
        staging->needs[i] = NEEDS_NOTHING;
        EACH (Piece, other, flow->pieces) {
            Need need = other->ordered ? NEEDS_ORDER : other->cost >= flow->heavy ? NEEDS_THREADS : NEEDS_NOTHING;
            if (reaches(staging, i, other_index) && reaches(staging, other_index, i))
                staging->needs[i] = MAX(staging->needs[i], need);
        }
    }
}

static bool suits(Need need, guint stage)
{
    return need == NEEDS_NOTHING || stage_is_parallel(stage) == (need == NEEDS_THREADS);
}

// Raises `stages` until no piece comes before one that reaches it, or is in a stage of the wrong kind.
static void push_forward(const Staging *staging, guint *stages)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (guint to = 0; to < staging->count; to++) {
            guint stage = stages[to];
            for (guint from = 0; from < staging->count; from++)
                if (reaches(staging, from, to))
                    stage = MAX(stage, stages[from]);
            stage += !suits(staging->needs[to], stage);
            changed |= stage != stages[to];
            stages[to] = stage;
        }
    }
}

static void find_latest(Staging *staging, guint last)
{
    guint *latest = staging->latest;
    for (guint i = 0; i < staging->count; i++)
        latest[i] = staging->needs[i] == NEEDS_THREADS || i == 0 ? staging->earliest[i] : last;
    for (bool changed = true; changed;) {
        changed = false;
        for (guint from = 0; from < staging->count; from++) {
            guint stage = latest[from];
            for (guint to = 0; to < staging->count; to++)
                if (reaches(staging, from, to))
                    stage = MIN(stage, latest[to]);
            stage -= !suits(staging->needs[from], stage);
            changed |= stage != latest[from];
            latest[from] = stage;
        }
    }
}

// The stage of the text above the piece; light work at the very top leaves stage 0 to the header.
static guint wanted_stage(const Staging *staging, guint index)
{
    guint stage = staging->needs[index] == NEEDS_ORDER ? 0 : 1;
    for (guint above = 0; above < index; above++)
        if (piece_at(staging->flow, above)->kind != PIECE_EXIT && piece_at(staging->flow, above)->kind != PIECE_RELAY)
            stage = MAX(stage, staging->earliest[above]);
    stage += !suits(staging->needs[index], stage);
    return CLAMP(stage, staging->earliest[index], staging->latest[index]);
}

static bool only_breaks(const Piece *piece)
{
    const Node *first = piece->node->kind == NODE_BLOCK ? node_child(piece->node, 0) : piece->node;
    return first->kind == NODE_BREAK;
}

static void assign_stages(Flow *flow)
{
    guint count = flow->pieces->len;
    g_autofree guint8 *closure = g_new(guint8, (gsize)count * count);
    g_autofree Need *needs = g_new(Need, count);
    g_autofree guint *earliest = g_new0(guint, count), *latest = g_new(guint, count), *stages = g_new(guint, count);
    Staging staging = {flow, count, closure, needs, earliest, latest};
    close_edges(&staging);
    find_needs(&staging);
    push_forward(&staging, earliest);
    guint last = 0;
    for (guint i = 0; i < count; i++)
        last = MAX(last, earliest[i]);
    find_latest(&staging, last);
    for (guint i = 0; i < count; i++)
        stages[i] = wanted_stage(&staging, i);
    push_forward(&staging, stages);
    flow->stages = 0;
    EACH (Piece, piece, flow->pieces) {
        piece->stage = piece->kind != PIECE_LEAVE ? stages[piece_index]
                       : only_breaks(piece)       ? 0
                                                  : last + stage_is_parallel(last);
        flow->stages = MAX(flow->stages, piece->stage + 1);
    }
}

// A piece that may exit is in step with the output if both share a stage, or if it can wait for its turn.
static bool exits_in_step(const Flow *flow, const Piece *piece)
{
    bool waits = stage_is_parallel(piece->stage) && flow->premises.overlapped;
    EACH (Piece, printer, flow->pieces)
        if (printer->prints && printer->stage != piece->stage + waits)
            return false;
    return true;
}

// A waiting piece must still be in the ordered loop, and its error paths must be open to edits.
static bool can_wait(const Flow *flow, const Piece *piece)
{
    EACH (Node, path, piece->error_paths)
        if (path->file != flow->site->file || path->file->header || path->parent->in_macro ||
            node_statement(path) != path)
            return false;
    return queue_overlaps(flow, piece->stage);
}

bool queue_overlaps(const Flow *flow, guint stage)
{
    if (!flow->premises.overlapped || !stage_is_parallel(stage) || stage + 1 >= flow->stages)
        return false;
    EACH (Piece, piece, flow->pieces)
        if (piece->kind == PIECE_LEAVE && piece->stage == stage + 1)
            return false;
    return true;
}

bool queue_waits(const Flow *flow, const Piece *piece)
{
    if (may_exit(piece) && stage_is_parallel(piece->stage))
        EACH (Piece, printer, flow->pieces)
            if (printer->prints)
                return true;
    return false;
}

static bool settle_exits(Flow *flow)
{
    EACH (Piece, piece, flow->pieces)
        if (may_exit(piece) && (!exits_in_step(flow, piece) || (queue_waits(flow, piece) && !can_wait(flow, piece)))) {
            tie_to_output(flow, piece);
            piece->ordered = true; // output to a stream of the iteration's own would not make it so
            return false;
        }
    return true;
}

static void check_shared_scratch(Flow *flow, const Datum *datum)
{
    guint first = G_MAXUINT, last = 0;
    EACH (Touch, touch, datum->touches) {
        first = MIN(first, touch->piece->stage);
        last = MAX(last, touch->piece->stage);
    }
    if (first < last && !(last == first + 1 && queue_overlaps(flow, first)))
        flow_refuse(flow, flow->site->statement, NULL, "scratch storage is used by stages that do not overlap");
}

void queue_stages(Flow *flow)
{
    add_edges(flow);
    do
        assign_stages(flow);
    while (!settle_exits(flow));
    EACH (Datum, datum, flow->data) {
        if (datum->kind == DATUM_PRIVATE)
            check_shared_scratch(flow, datum);
        if (datum->storage && datum->kind != DATUM_ORDERED && datum_touched_in_parallel(datum))
            flow->evidence = MIN(flow->evidence, datum->storage->evidence);
    }
    if (flow->site->assumed)
        flow->evidence = EVIDENCE_ASSUMED;
    if (flow_has_assistant(flow, PIECE_SEED))
        flow->evidence = MIN(flow->evidence, EVIDENCE_STATISTICAL);
}
