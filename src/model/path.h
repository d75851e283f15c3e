// The way from a variable to a piece of storage, as a loop reaches it: `grid->cells[].mass` is the variable `grid`,
// a pointer step, the field `cells`, a pointer step with a varying index, and the field `mass`.
#pragma once

#include "model/location.h"

typedef enum {
    ROOT_LOCAL,   // a variable or parameter of the loop's function, declared outside the loop's body
    ROOT_THIS,    // `this`; the first step is its pointer step. In a lambda, the fields are the captures.
    ROOT_GLOBAL,  // file, namespace or class scope
    ROOT_STATIC,  // a function's static variable, perhaps in a callee
    ROOT_LIBRARY, // state inside a library: "stdout", "rand"
    ROOT_UNKNOWN, // reached in a way that has no name at the loop; `root` describes it
} RootKind;

typedef enum {
    PATH_FIELD,     // a member
    PATH_ARRAY,     // an element of an array that lies in place, std::array included
    PATH_POINTER,   // what a pointer points to
    PATH_REFERENCE, // what a C++ reference refers to; spelled as nothing
    PATH_CONTAINER, // an element that a std::vector, std::string or the like owns
} PathStepKind;

// Strings are interned.
typedef struct {
    PathStepKind kind;
    const char *field; // PATH_FIELD
    const char *type;  // of what the step yields, as the source spells it; NULL if unknown
    bool hidden;       // PATH_FIELD: private or protected, and the loop is not in a member of that class
    bool indexed;      // spelled `[]`: the index is not always zero
    guint64 count;     // PATH_ARRAY: the number of elements; 0 if it is not a constant
    bool whole_block;  // PATH_POINTER: on every input it points to the start of a block from malloc or new
} PathStep;

typedef struct {
    RootKind kind;
    const char *root;  // interned
    const char *type;  // of the root; interned, NULL if unknown
    Location declared; // of the root; the column may be 0
    GArray *steps;     // PathStep
} Path;

Path *path_new(RootKind kind, const char *root);
Path *path_copy(const Path *path);
void path_free(Path *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Path, path_free)

static inline PathStep *path_step(const Path *path, guint index)
{
    return &g_array_index(path->steps, PathStep, index);
}

// Spells the root and the first `steps` steps. `indices` gives the text of each indexed step in turn; where it is
// NULL or runs out, the brackets stay empty. Members of `this` are spelled bare.
char *path_spell(const Path *path, guint steps, const char *const *indices);
// The whole path with empty brackets.
char *path_text(const Path *path);
// Whether the storage lies inside the root variable itself, with no pointer on the way.
bool path_in_place(const Path *path);
bool path_same_root(const Path *a, const Path *b);
// Whether `path` begins with all of `prefix`, whatever the indices.
bool path_starts_with(const Path *path, const Path *prefix);
// Whether one of `paths` has the root and steps of `path`, whatever the indices.
bool paths_contain(const GPtrArray *paths, const Path *path);
