// What the steps of the distiller share. They work on a copy of the unit, in which every function is a private twin
// and every variable is the original's. The copy ends up holding one iteration of the loop and what that calls.
#pragma once

#include "ir/cfg.h"
#include "ir/library.h"
#include "ir/speculate.h"
#include "ir/values.h"

// Until distil_lower_state, an iteration gets and gives its state by calls, which the optimizer leaves recognizable.
#define DISTIL_IN "heddle.in."
#define DISTIL_OUT "heddle.out."
#define DISTIL_TRAP "heddle_spec_trap"
#define DISTIL_RUN "heddle_spec_run"
// Removes unreachable blocks, and leaves each path its own blocks.
#define DISTIL_TIDY "simplifycfg<no-speculate-blocks;no-simplify-cond-branch>"

// What passes between the original loop and the runtime. The values are the original module's.
typedef struct {
    const CfgLoop *loop;
    GPtrArray *state;    // the header's phis
    GPtrArray *live;     // defined before the loop and used in it
    GPtrArray *privates; // allocas that live for one iteration at most
} Interface;

typedef struct {
    IrModule *module;
    LLVMBuilderRef builder;
    LLVMTypeRef word, half, pointer, nothing; // i64, i32, ptr, void
    const Mark *mark;
    const char *resources;      // the directory of the runtime's bitcode
    LLVMMetadataRef subprogram; // that the loop is written in
    LLVMValueRef iterate, replay, predict, locate;
    GPtrArray *sites;  // char *: members of a JSON object
    GByteArray *kinds; // SPEC_WORD_*, for each word of state
    GPtrArray *stores; // Spot: what the iteration may write outside its own variables
    guint cell_count;
    guint traps, predicted, ordered, cleared, watched, validated; // for the remark
    char *refusal;
} Distiller;

// distil_build.c
#define VALUES(...) ((const LLVMValueRef[]){__VA_ARGS__, NULL})
void distil_start(Distiller *d, IrModule *module);
LLVMValueRef distil_word(const Distiller *d, guint64 value);
LLVMValueRef distil_half(const Distiller *d, guint value);
guint64 distil_size(const Distiller *d, LLVMTypeRef type);
guint distil_words(const Distiller *d, LLVMValueRef value);
// The builder, placed there.
LLVMBuilderRef distil_before(const Distiller *d, LLVMValueRef instruction);
LLVMBuilderRef distil_at_start(const Distiller *d, LLVMBasicBlockRef block);
LLVMBuilderRef distil_new_block(const Distiller *d, LLVMValueRef function);
// Calls a function by name, and declares it if need be. `arguments` ends in NULL.
LLVMValueRef distil_call(const Distiller *d, LLVMTypeRef result, const char *name, const LLVMValueRef *arguments);
// A function of pointers that returns nothing, for the loop's own CPU, with the builder in its first block.
LLVMValueRef distil_function(const Distiller *d, const char *name, unsigned parameters);
LLVMValueRef distil_word_address(const Distiller *d, LLVMValueRef base, guint word);
LLVMValueRef distil_load(const Distiller *d, LLVMTypeRef type, LLVMValueRef base, guint word);
void distil_store(const Distiller *d, LLVMValueRef value, LLVMValueRef base, guint word);
// The word of state that an instruction gets or gives, going by `prefix`; or -1.
int distil_state_word(LLVMValueRef instruction, const char *prefix);
// Lists, so that the caller may change the code as it goes. A NULL function stands for all.
GPtrArray *distil_instructions(const Distiller *d, LLVMValueRef function);
GPtrArray *distil_users(LLVMValueRef value);
void distil_replace(LLVMValueRef instruction, LLVMValueRef value);
// Removes the attributes with these names from a function or a call, and from its result and parameters.
void distil_drop_attributes(LLVMValueRef value, const char *const *names);
// Whether a load or store is neither volatile nor atomic.
bool distil_is_plain(LLVMValueRef access);

// distil_outline.c. `d->module` is a fresh clone of the module that `interface` describes.
bool distil_outline(Distiller *d, const Interface *interface, const char *name, GError **error);

// distil_library.c
bool distil_supply_library(const Distiller *d, GError **error);

// distil_calls.c
typedef enum {
    CALL_IMPOSSIBLE,
    CALL_NONE, // the instruction is no call, and can be speculated
    CALL_TWIN, // of a function of the unit
    CALL_HEDDLE,
    CALL_PURE,
    CALL_MARKER,
    CALL_STACK, // saves or restores the stack
    CALL_COPY,
    CALL_FILL,
    CALL_ALLOCATE,
    CALL_FREE,
    CALL_OUTPUT, // can wait for the commit
    CALL_BYTES,  // a library function that touches known bytes behind its arguments
} CallKind;

// The optimizer makes new calls, so this is asked before and after it.
CallKind distil_call_kind(LLVMValueRef instruction);
// A phrase for what an impossible instruction does.
char *distil_impossible_text(LLVMValueRef instruction);
// What a CALL_OUTPUT or CALL_BYTES does behind an argument.
LibraryArgument distil_argument(LLVMValueRef call, unsigned index);
// The size of an extent other than a string's, built where the builder stands.
LLVMValueRef distil_extent(const Distiller *d, LLVMValueRef call, LibraryExtent extent);
// The standard C++ stream that a CALL_OUTPUT writes to, or NULL.
LLVMValueRef distil_cxx_stream(LLVMValueRef call);
// Whether a function from a header is better known by its name than by its body.
bool distil_is_opaque(LLVMValueRef function);

// distil_cold.c
// Adds a site at an instruction, and returns its number as a constant.
LLVMValueRef distil_site(Distiller *d, LLVMValueRef instruction, const char *why);
void distil_add_fixed_sites(Distiller *d);
// Builds a trap where the builder stands.
void distil_trap(Distiller *d, LLVMValueRef site);
// The site that a block traps at before it does anything else, or NULL.
LLVMValueRef distil_block_trap(LLVMBasicBlockRef block);
// Replaces cold and impossible paths with traps. Refuses the loop if no path is left.
void distil_cut_cold_paths(Distiller *d, bool guess);

// distil_spot.c
typedef enum {
    ROOT_OF_OTHER,
    ROOT_OF_VARIABLE, // a variable of this very function
    ROOT_OF_FRAME,    // a variable of a caller within the iteration
    ROOT_OF_CONSTANT,
    ROOT_OF_GLOBAL,
    ROOT_OF_LIVE, // a pointer that the loop does not change
    ROOT_OF_HEAP, // a block that the iteration allocates
} RootOf;

// Where an access goes.
typedef struct {
    RootOf kind;
    const char *root;  // interned; alike for pointers that are reached the same way
    LLVMValueRef base; // the variable, for ROOT_OF_VARIABLE and ROOT_OF_GLOBAL
    bool fixed;        // it is `size` bytes at `offset` from the root
    gint64 offset, size;
    LLVMValueRef tag; // type-based alias information, or NULL
} Spot;

// `access` is the instruction that uses `address`.
Spot distil_spot(const Distiller *d, LLVMValueRef access, LLVMValueRef address);
// The address of a load or a store; NULL for any other value.
LLVMValueRef distil_address(LLVMValueRef access);
// False only if that is certain.
bool spots_may_meet(const Spot *a, const Spot *b);
// A guess.
bool spots_likely_meet(const Spot *a, const Spot *b);
void distil_list_stores(Distiller *d);
bool distil_likely_written(const Distiller *d, const Spot *spot);
// The range that a write there widens.
guint distil_store_range(const Distiller *d, const Spot *spot);

// distil_carried.c. Decides how each carried value gets from one chunk to the next, and makes `predict` and `locate`.
// Returns the set of instructions that are to be done in order.
GHashTable *distil_split(Distiller *d, const char *name);

// distil_ordered.c
// Adds to `ordered` an instruction and all that must then follow it. Returns by how many the set grew, or 0, changing
// nothing, if that would take control flow or real work along.
guint distil_order(const Distiller *d, GHashTable *ordered, LLVMValueRef seed);

// distil_totals.c
// Makes each chunk total its own terms for global counters, such as a recursion's count of nodes.
void distil_total_counters(const Distiller *d);
// Where a word of state is only added to, makes the iteration total its own terms first.
void distil_total_terms(const Distiller *d, LLVMValueRef in);

// distil_queue.c. Moves the ordered instructions into `replay`, and queues their operands.
void distil_queue(Distiller *d, GHashTable *ordered, const char *name);
void distil_lower_state(const Distiller *d);

// distil_track.c. Routes memory through the runtime. Fills `rivals`, of SPEC_RANGES words.
void distil_track(Distiller *d, bool bold, guint64 *rivals);
// Done last, since a poll keeps a loop from being vectorized.
void distil_add_polls(const Distiller *d);

// distil_watch.c. Notes a read in a range, as far out of its loops as it can.
void distil_watch(const Distiller *d, const Cfg *cfg, LLVMValueRef load, LLVMValueRef chunk, guint range);
