// The value-flow graph of a loop, and its division into stages. The body is cut into Pieces, which are the vertices;
// two pieces that touch the same Datum, one of them writing, are joined by an edge. A cycle must stay in one stage.
//
// Stages are numbered from 0, and the odd ones run in parallel. Stage 0 runs the loop's header and fills a strip of
// queue slots, one for each iteration; every later stage is a loop over the strip.
#pragma once

#include "moves/move.h"
#include "moves/queue_usage.h"

typedef struct Piece Piece;
typedef struct Datum Datum;

typedef enum {
    PIECE_CONDITION, // the header, but for what follows the body
    PIECE_ADVANCE,   // a `for` loop's step, or a `do` loop's condition
    PIECE_ELEMENT,   // the variable of a range-for
    PIECE_STATEMENT,
    PIECE_VARIABLE, // one declarator that runs code
    PIECE_TEST,     // the condition of an `if`
    PIECE_LEAVE,    // a branch that leaves the loop: stage 0 stops there, and the branch runs after all other stages
    PIECE_EXIT,     // a branch that ends the program
    PIECE_TERM,     // a part of `served`, computed ahead of it
    PIECE_COPY,     // saves the current value of a carried variable
    PIECE_DRAW,     // takes from a generator, in order, what `served` will need
    PIECE_SEED,     // starts a generator of its own for `served`
    PIECE_RELAY,    // prints and counts, in order, on behalf of `served`
} PieceKind;

struct Piece {
    PieceKind kind;
    guint index;           // in the order of execution
    const Node *node;      // its own text; NULL if it has none
    Span span;             // of that text
    const Node *statement; // where it stands in the body; NULL in the header
    Piece *served;
    Datum *result;      // what a test, a term or a copy yields
    GPtrArray *errands; // Errand: what a draw, a seed or a relay does in place of `served`
    char *rehearsal;    // PIECE_DRAW: code for the draws, with ${draw} for the cursor; NULL if all are alike
    char *draws;        // PIECE_DRAW: an expression for their number
    double cost;
    bool ordered; // its runs must keep their order
    bool prints;
    GPtrArray *error_paths; // Node: statements below it that report an error and exit
    guint stage;
};

typedef enum {
    ERRAND_DRAW,   // `node` is a call that yields a draw
    ERRAND_SEED,   // `node` is a call of a library generator, or a use of a generator's state
    ERRAND_PRINT,  // `node` is a call of printf or the like
    ERRAND_INSERT, // `node` is the stream at the start of a chain of <<
    ERRAND_COUNT,  // `node` is a statement that adds to an integer
} ErrandKind;

// A place in a piece or below it that is rewritten to use the queue.
typedef struct {
    ErrandKind kind;
    const Node *node;
    const char *target; // the stream, the counter or the generator, as the loop spells it; interned
} Errand;

// A function of stdio whose output can be held back.
typedef struct {
    const char *name;
    guint stream;       // which argument that is, counted from 1; 0 if it prints to stdout
    const char *format; // that prints its other argument; NULL if it takes one itself
} Printer;

// NULL if the node is no call of such a function.
const Printer *printer_find(const Node *call);
// Whether the stream of this name writes to standard error. Any two that agree in this may be one file.
bool stream_is_error(const char *name);

typedef enum {
    DATUM_LOCAL,   // one value for each iteration, which a queue can hold
    DATUM_OWN,     // memory of which each iteration has its own part
    DATUM_PRIVATE, // a storage move gives each thread its own, so one stage must hold every access
    DATUM_ORDERED,
} DatumKind;

typedef struct {
    Piece *piece;
    guint offset;         // in the loop's text
    const Node *use;      // the name or declarator, if the syntax shows it
    const Access *access; // if the facts do
    bool writes;
} Touch;

struct Datum {
    DatumKind kind;
    const char *name;       // interned
    const Decl *variable;   // the variable that it is or lies in; may be NULL
    const Storage *storage; // may be NULL
    const Type *type;       // DATUM_LOCAL; NULL for a test's outcome
    GPtrArray *touches;     // Touch
    bool aliased;           // the loop may reach its variable through a pointer from outside

    // DATUM_LOCAL.
    const Piece *definition; // gives it a value before any other piece touches it; NULL if none is sure to
    const Datum *original;   // what it is a copy of
    Datum *group;            // leads to the representative of those that may point into each other
    bool escapes;            // its address is taken
    bool seeded;             // parts of it are read that the loop does not write
    bool pinned;             // no queue can hold it
    bool shadows;            // a copy that may take the name of its original in later stages
    bool queued;
    bool in_place; // it lives in the slot; otherwise each stage loads it and stores it
    const char *field;
};

// What a version of the loop takes for granted.
typedef struct {
    bool guarded;     // the guards of the loop's hazards hold
    const Node *flag; // an `if` on an invariant condition, of which `skipped` is never run; may be NULL
    const Node *skipped;
    bool reduces;    // reductions get storage moves instead of being kept in order
    bool thorough;   // light statements are freed of their draws too
    bool overlapped; // a sequential stage is the ordered part of the parallel loop before it
    bool shares;     // so those two may share per-thread scratch storage
    bool streams;    // iterations may get random generators of their own
} Premises;

typedef struct {
    const Site *site;    // without a header, as the stages are
    const Site *counted; // the same with its header, if it has one
    Premises premises;
    const Node *init, *condition, *advance; // of the header; NULL where absent
    GPtrArray *pieces;                      // Piece, in the order of execution
    GPtrArray *data;                        // Datum
    GPtrArray *jumps;                       // Node: each `continue` and each branch that leaves or exits
    GPtrArray *entered;                     // Node: calls whose draws are queued one by one
    GHashTable *costs;                      // for calls_cost
    double heavy;                           // the least cost that is worth a parallel stage
    guint8 *edges;                          // pieces × pieces: the first may not be in a later stage
    guint stages;
    Evidence evidence;
    Reason *refusal; // why the loop cannot be split at all; the rest is then incomplete
    Reason *hint;    // why a callee could not be freed of its sequential part; may be NULL
} Flow;

Flow *flow_new(const Site *site, Premises premises);
void flow_free(Flow *flow);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Flow, flow_free)
// The fraction of the loop's work that lies in parallel stages.
double flow_parallel_share(const Flow *flow);
double flow_stage_share(const Flow *flow, guint stage);
// Keeps the first refusal only.
void flow_refuse(Flow *flow, const Node *node, const char *advice, const char *message);

// Inserts a piece at `index`.
Piece *flow_add_piece(Flow *flow, guint index, PieceKind kind, const Node *node, const Node *statement);
Datum *flow_add_datum(Flow *flow, DatumKind kind, const char *name);
// The piece with the narrowest text around `offset`, or NULL.
Piece *flow_piece_at(const Flow *flow, guint offset);
// The piece of that kind that serves `served`, or NULL.
Piece *flow_helper(const Flow *flow, const Piece *served, PieceKind kind);
bool flow_has(const Flow *flow, PieceKind kind);
// Whether some piece of that kind assists.
bool flow_has_assistant(const Flow *flow, PieceKind kind);
// Whether the premises say that the text at `offset` never runs.
bool flow_skips(const Flow *flow, guint offset);

static inline bool stage_is_parallel(guint stage)
{
    return stage % 2;
}

static inline bool span_holds(Span span, guint offset)
{
    return span.begin <= offset && offset < span.end;
}

// The number of steps of the path that spell its variable.
static inline guint path_variable_steps(const Path *path)
{
    return path->kind == ROOT_THIS ? 2 : 0;
}

bool piece_in_header(const Piece *piece);
// Whether a draw, a seed or a relay is needed: it is in another stage than the piece that it serves.
bool piece_assists(const Piece *helper);
// The piece that it serves in the end; itself if it serves none.
const Piece *piece_root(const Piece *piece);
// The piece in whose code this one runs: a term that is not queued is evaluated where it stands.
const Piece *piece_carrier(const Piece *piece);
// Does nothing if the helper has that errand already.
void piece_add_errand(Piece *helper, ErrandKind kind, const Node *node, const char *target);
void datum_touch(Datum *datum, Touch touch);

bool datum_is_written(const Datum *datum);
bool datum_touched_by(const Datum *datum, const Piece *piece);
bool datum_touched_in(const Datum *datum, guint stage);
bool datum_touched_in_parallel(const Datum *datum);
// Removes the touches of `from` by `piece`, and gives them to `to`, if it is not NULL.
void datum_move_touches(Datum *from, const Piece *piece, Datum *to);
void datum_hand_over(Datum *datum, const Piece *from, Piece *to);
Datum *datum_group(Datum *datum);

// The phases of flow_new, in order.
void queue_pieces(Flow *flow);
void queue_state(Flow *flow);
void queue_variables(Flow *flow);
void queue_handovers(Flow *flow);
void queue_terms(Flow *flow);
void queue_relays(Flow *flow);
void queue_values(Flow *flow);
void queue_copies(Flow *flow);
void queue_outcomes(Flow *flow);
void queue_pin(Flow *flow);
void queue_stages(Flow *flow);
void queue_slot(Flow *flow);

// The last part of queue_state.
void queue_aliases(Flow *flow);

// G_MAXUINT if it does not lie in the loop's file.
guint queue_access_offset(const Flow *flow, const Access *access);
// Notes the access as a touch, unless the premises rule it out. It may be NULL.
void queue_touch(Flow *flow, Datum *datum, const Access *access);
bool queue_is_misplaced(const Flow *flow, const Datum *datum, const Access *access);
// Whether a piece that only reads this ordered datum could read a copy instead.
bool queue_can_copy(const Flow *flow, const Datum *datum);
// Whether a member of the queue's slots can have this type.
bool queue_can_hold(const Type *type);
// A declaration of `name`, without const or `&`; NULL if the type cannot be spelled.
char *queue_declare(const Type *type, const char *name);
// An estimate of the bytes that one slot keeps in use.
gint64 queue_slot_bytes(const Flow *flow);
// Whether a use of a variable can be replaced by another expression, and the places (Span) to replace.
bool queue_can_rename(const Node *use);
GArray *queue_name_spans(const Node *use);
// Whether the stage after this one runs as the ordered part of its loop.
bool queue_overlaps(const Flow *flow, guint stage);
// Whether the piece must wait for the output of earlier iterations before it takes an error path.
bool queue_waits(const Flow *flow, const Piece *piece);
// Whether a draw, a seed or a relay in another stage works for the piece.
bool queue_is_assisted(const Flow *flow, const Piece *piece);
// Whether the premises can be checked before the loop, and whether that takes a test of the loop's condition first.
bool queue_can_check(const Flow *flow);
bool queue_checks_entry(const Flow *flow);
