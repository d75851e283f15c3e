// State that a loop writes and that outlives one iteration. Each piece has a role, which says what a move must do
// about it. Storage that is only read, or that an iteration creates for itself, is not listed.
#pragma once

#include "model/path.h"

// Ordered from weakest to strongest.
typedef enum {
    EVIDENCE_NONE,
    EVIDENCE_ASSUMED,
    EVIDENCE_STATISTICAL,
    EVIDENCE_TESTED,
    EVIDENCE_GUARDED,
    EVIDENCE_PROVEN,
} Evidence;

typedef enum {
    ROLE_DISJOINT,  // each iteration has its own elements: nothing to do
    ROLE_COUNTER,   // advances by the same step in every iteration
    ROLE_SCRATCH,   // every iteration writes it before reading it
    ROLE_REDUCTION, // only updated, by one associative and commutative operator
    ROLE_FOLLOWER,  // assigned exactly when a minimum or maximum is, such as its index
    ROLE_CACHE,     // remembers pure results: any copy of it gives the same answers
    ROLE_CARRIED,   // iterations must touch it in order
} Role;

typedef enum {
    REDUCE_NONE,
    REDUCE_ADD, // subtraction of terms too
    REDUCE_MULTIPLY,
    REDUCE_AND,
    REDUCE_OR,
    REDUCE_XOR,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_SET, // only ever assigned one and the same constant, and not read: `changed = 1`, `ok = ok && test`
} ReduceOp;

typedef enum { VALUE_OTHER, VALUE_INTEGER, VALUE_FLOAT, VALUE_POINTER } ValueKind;

// One read or write in the loop's body or below it.
typedef struct {
    bool writes;
    bool ran;       // false if a trace covered the loop and never reached this access
    Location where; // the innermost frame that is in the project
    GArray *stack;  // Frame, outermost first; the first lies in the loop's own body
    guint64 count;  // executions while tracing
    double density; // interference density of a store; 0 if not traced
} Access;

typedef struct Storage Storage;
struct Storage {
    char *name; // path_text(path), unique within its loop
    Path *path;
    Role role;
    Evidence evidence;   // for the role, given that the loop's hazards get closed
    ValueKind value;     // of one element; VALUE_OTHER for an aggregate that is copied whole, or a container
    unsigned size;       // of one element, in bytes
    bool ran;            // false if a trace covered the loop and nothing wrote it
    bool live_out;       // its value after the loop may be read
    bool always_written; // the last iteration leaves all of its final value, so copying that out is exact
    bool overwritten;    // ROLE_DISJOINT: the loop never reads it, and no value decides which elements it writes
    bool in_register;    // `accesses` then lists only the writes that reach the end of an iteration, and one read
    bool in_callee;      // a callee names the root itself (a global or a static), so a data-sharing clause misses it
    bool aliased;        // the loop may also reach it by another path, so rebinding this one is not enough
    bool steers;         // its value is used as an address, an index or a size somewhere in the program
    char *step;          // ROLE_COUNTER: source text of the step, in elements; NULL if it cannot be spelled
    ReduceOp op;         // ROLE_REDUCTION
    char *constant;      // REDUCE_SET: the value
    bool last_tie_wins;  // REDUCE_MIN and REDUCE_MAX: written with <= or >=
    Storage *leader;     // ROLE_FOLLOWER: the minimum or maximum
    char *extent;        // source text, valid just before the loop, of a count that bounds the first indexed step's
                         // index from above, the index being at least 0; NULL if unknown
    GPtrArray *arrays;   // Path: if any, that step is a pointer to the start of one of these variables, on every input
    GPtrArray *accesses; // Access
    GPtrArray *overlaps; // Access: by other paths, which may lead here within one iteration even if the guards hold
    GPtrArray *rivals;   // Access: by other paths, which proof could not keep from it across iterations
    GPtrArray *handed;   // Access: to blocks that an iteration allocates, and whose address it may leave here
    GPtrArray *takers;   // Access: by which later iterations may then reach the same bytes
};

// Takes `stack`, which copies then share.
Access *access_new(bool writes, GArray *stack);
Access *access_copy(const Access *access);
void access_free(Access *access);
// The same direction, through the same calls.
bool access_same(const Access *a, const Access *b);

// Takes `path`.
Storage *storage_new(Path *path);
// The copy has no leader.
Storage *storage_copy(const Storage *storage);
void storage_free(Storage *storage);
bool storage_lists(const Storage *storage, const Access *access);
// What `in_callee` says, which is set only for storage that may be copied.
bool storage_named_in_callee(const Storage *storage);
// Whether its name, or that of a function that uses it, suggests a random generator.
bool storage_looks_like_generator(const Storage *storage);
// The highest interference density of its stores.
double storage_density(const Storage *storage);

const char *evidence_name(Evidence evidence);
bool evidence_parse(const char *name, Evidence *evidence);
const char *role_name(Role role);
const char *reduce_op_name(ReduceOp op);
