// What functions without a body do: LLVM's intrinsics, libc, libm, POSIX, the Itanium C++ ABI and libstdc++.
// Arguments are numbered from 0 as the IR passes them, so `this` and a hidden result pointer count.
// errno, the exception in flight and the allocator's own records belong to each thread and are never mentioned.
#pragma once

#include <glib.h>
#include <llvm-c/Core.h>
#include <stdbool.h>

enum { LIBRARY_MAX_ARGUMENTS = 8, LIBRARY_NO_ARGUMENT = -1 };

// A bit set. A write alone means that the old contents are not looked at; it need not cover the whole extent.
typedef enum { LIBRARY_UNTOUCHED = 0, LIBRARY_READS = 1, LIBRARY_WRITES = 2, LIBRARY_UPDATES = 3 } LibraryAccess;

typedef enum {
    EXTENT_UNKNOWN,  // some bytes from the pointer on
    EXTENT_FIXED,    // `bytes`
    EXTENT_ARGUMENT, // the value of argument `count`
    EXTENT_PRODUCT,  // the value of argument `count` times that of argument `factor`
    EXTENT_STRING,   // up to a terminating zero
    EXTENT_OBJECT,   // a C++ object of `bytes` bytes (0 if unknown), and whatever it owns through pointers
} LibraryExtentKind;

typedef enum {
    SHAPE_OPAQUE, // its layout is the library's business
    SHAPE_STRING, // a std::string: a pointer to its characters, which may lie in the string itself
    SHAPE_NODES,  // the links of a tree or list node; it "owns" the links of every node that they lead to
} LibraryShape;

typedef struct {
    LibraryExtentKind kind;
    unsigned bytes;
    int count, factor;
    LibraryShape shape; // EXTENT_OBJECT
} LibraryExtent;

// What happens to the memory behind one pointer.
typedef struct {
    LibraryAccess access;
    LibraryExtent extent;
} LibraryArgument;

// State that no pointer of the program reaches. There is none if `access` is LIBRARY_UNTOUCHED.
typedef struct {
    LibraryAccess access;
    const char *name; // interned: "stdout", "rand", "the clock"; NULL if `stream` says which
    int stream;       // the argument that is a FILE *, a descriptor or a C++ stream, or LIBRARY_NO_ARGUMENT
    bool output;      // it prints
} LibraryState;

typedef enum {
    RESULT_PLAIN,    // no pointer
    RESULT_ARGUMENT, // null or exactly argument `result_argument`
    RESULT_INSIDE,   // null or somewhere in the object that argument `result_argument` points to
    RESULT_OWNED,    // null or into something that this argument's object is or owns: characters, a tree's node
    RESULT_FRESH,    // null or the start of a new block
    RESULT_LIBRARY,  // storage of the library's own
} LibraryResult;

typedef enum {
    LEAVES_RETURNING,
    LEAVES_EXITING,       // ends the program: exit, abort, a failed assertion, terminate
    LEAVES_OUT_OF_MEMORY, // always throws bad_alloc, length_error or the like
    LEAVES_THROWING,      // always throws something else
    LEAVES_JUMPING,       // longjmp
} LibraryLeaves;

// What analyses may rely on beyond the effects.
typedef enum {
    MEANS_NOTHING,
    MEANS_MIN,          // of its two arguments; `is_unsigned` tells how integers compare
    MEANS_MAX,          //
    MEANS_MULTIPLY_ADD, // argument 0 times argument 1, plus argument 2
    MEANS_MARKER,       // no effect at run time: debug records, lifetimes, assumptions
    MEANS_COPY,         // memcpy and memmove: copies bytes, pointers among them, from argument 1 to argument 0
    MEANS_FILL,         // memset: writes all of its extent
    MEANS_ONCE,         // guards the initialization of a local static, and is safe between threads
    MEANS_THREAD_LOCAL, // the address of this thread's copy of argument 0
    MEANS_ERRNO,        // the address of this thread's errno
    MEANS_VA_START,     //
    MEANS_THROW,        // hands argument 0 to a handler
    MEANS_CATCH,        // yields what was thrown
    MEANS_SETJMP,       // may return a second time
} LibraryMeaning;

// An argument number is LIBRARY_NO_ARGUMENT where the function does no such thing.
typedef struct {
    const char *name; // the first name in its row of the table
    LibraryArgument arguments[LIBRARY_MAX_ARGUMENTS];
    LibraryArgument rest; // for each pointer among the variadic arguments
    LibraryState state;
    LibraryLeaves leaves;
    bool may_throw; // on some inputs it throws something other than an out-of-memory error: stoi, string::substr
    LibraryMeaning meaning;
    bool is_unsigned;

    LibraryResult result;
    int result_argument;

    bool allocates;      // the block is the result, or is stored through argument `allocates_into`
    int allocates_into;  // posix_memalign
    LibraryExtent block; // the size of the new block
    bool zeroed;         // calloc
    bool heap;           // the block comes from malloc or new, unlike a FILE or an exception
    int frees;           // with `allocates`, it is realloc: the contents move to the new block

    int copies_from, copies_to; // bytes, and so pointers, move between the objects of these arguments
    int stores, stores_into;    // a pointer into argument `stores` is written through `stores_into`: strtod
    bool links;                 // stores pointers among its C++ object arguments and what they own: trees, lists
    bool retains;               // the library keeps its pointer arguments for later calls: strtok, setvbuf
    int format;                 // a printf format
    int callback;               // a function that it calls, with pointers into its other arguments
    bool callback_deferred;     // called later, with the argument that follows it: atexit
} LibraryCall;

// NULL if `function` is no function, is unknown, or has a body that should be analysed. The copies of atoi, putchar,
// std::endl and stream members that headers supply (available_externally) do have entries, which say more than their
// bodies: leave those calls uninlined. The result lives as long as the process.
const LibraryCall *library_lookup(LLVMValueRef function);
// The same for the function that a call or invoke names directly; NULL for any other value.
const LibraryCall *library_lookup_call(LLVMValueRef call);
// By symbol alone, without looking at attributes.
const LibraryCall *library_lookup_name(const char *name);

// What `call` does behind its argument `index`, fixed or variadic. Untouched if that argument is no pointer.
// A stream argument is untouched too: `state` speaks for it.
LibraryArgument library_argument(const LibraryCall *entry, LLVMValueRef call, unsigned index);
// The extent in bytes if it is a constant at this call; otherwise 0.
guint64 library_extent_bytes(LibraryExtent extent, LLVMValueRef call);
// The name of the hidden state that `call` touches, interned, or NULL if there is none. A stream argument gives
// "stdout", "stderr" or "stdin" when it plainly is that one (std::cout and its kin too), and else "a file",
// which may be any stream, those three included.
const char *library_state_name(const LibraryCall *entry, LLVMValueRef call);
// Whether it touches no memory and no state, and returns.
bool library_is_pure(const LibraryCall *entry);
