// Whole-program points-to analysis: inclusion-based, field-sensitive, flow-insensitive. Every answer holds on all
// inputs and between any two moments of a run, so it may be used across iterations. Past its work budget the
// analysis gets coarser and at last gives up, and every query then gives its cautious answer.
//
// `bytes` is the length of an access, or 0 for one that starts at the pointer and has no known end.
#pragma once

#include "ir/library.h"
#include "ir/module.h"

typedef struct PointsTo PointsTo;

// In place of `bytes`, or added to it: a C++ object and all that can be reached from it.
#define POINTSTO_OWNED (G_GUINT64_CONSTANT(1) << 63)
// The `bytes` that describes an extent of a library call most closely. It is not always a plain length.
guint64 pointsto_extent(LibraryExtent extent, LLVMValueRef call);

// The module must not change while the result is in use. Values made later may point anywhere.
PointsTo *pointsto_new(IrModule *module);
// The same for a bare module, with a budget in steps; 0 for the default.
PointsTo *pointsto_solve(LLVMModuleRef module, guint64 budget);
void pointsto_free(PointsTo *pt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PointsTo, pointsto_free)

bool pointsto_gave_up(const PointsTo *pt);

bool pointsto_may_overlap(PointsTo *pt, LLVMValueRef a, guint64 a_bytes, LLVMValueRef b, guint64 b_bytes);
bool pointsto_may_share_object(PointsTo *pt, LLVMValueRef a, LLVMValueRef b);
// Pointers with equal numbers get equal answers from the two queries above, so accesses can be grouped first.
guint pointsto_class(PointsTo *pt, LLVMValueRef pointer);

// The functions, defined or declared, that a call or invoke may run, direct calls included. NULL if it may run code
// that is not known. Empty if the call can never be reached with a valid target. Borrowed.
const GPtrArray *pointsto_callees(PointsTo *pt, LLVMValueRef call);
// The functions that a library call such as qsort may call back; NULL if they are not known. Borrowed.
const GPtrArray *pointsto_callbacks(PointsTo *pt, LLVMValueRef call);

// On every input: null, or the first byte of a block from malloc, calloc, realloc or new.
bool pointsto_is_block_start(PointsTo *pt, LLVMValueRef pointer);
// On every input: null, or the first byte of a variable or a block.
bool pointsto_is_object_start(PointsTo *pt, LLVMValueRef pointer);

// For a load of a pointer: no two cells that it may read ever hold pointers into the same block, because each store
// to them stores null or a block that was allocated for that one store.
bool pointsto_is_sole_owner(PointsTo *pt, LLVMValueRef load);
// The same for all the cells that any of these loads (LLVMValueRef) may read.
bool pointsto_are_sole_owners(PointsTo *pt, const GPtrArray *loads);

// The globals, allocas and allocating calls that `pointer` may point into. NULL if it may also point to storage that
// the program did not create. For a wrapper of malloc that is told apart by call site, it is the wrapper's call.
// The caller frees the array.
GPtrArray *pointsto_objects(PointsTo *pt, LLVMValueRef pointer);
// Whether code outside the module may hold a pointer to the same object, so that an unknown call may touch it.
bool pointsto_escapes(PointsTo *pt, LLVMValueRef pointer);

// Whether an instruction that `counts` accepts may read those bytes. The candidates are loads, atomic updates, and
// calls that read by themselves: memcpy, realloc, library calls, byval arguments, and unknown code once the object
// has escaped. A NULL `counts` accepts all.
typedef bool (*PointsToFilter)(LLVMValueRef instruction, void *data);
bool pointsto_may_be_read(PointsTo *pt, LLVMValueRef pointer, guint64 bytes, PointsToFilter counts, void *data);
// The same for stores, and calls that write by themselves.
bool pointsto_may_be_written(PointsTo *pt, LLVMValueRef pointer, guint64 bytes, PointsToFilter counts, void *data);

// The targets of one pointer, sorted, on one line: "@grid+8, main:malloc#1+16/24". After the object come the offset
// and the stride at which it repeats.
char *pointsto_text(PointsTo *pt, LLVMValueRef pointer);
// One line for each load, store and indirect call of the module, in order.
char *pointsto_dump(PointsTo *pt);
