// Compilers' command lines: what one does, and which of its flags matter for what.
#pragma once

#include "project/project.h"

// What is known of a flag. One that has none of these is passed to the user's compiler only.
typedef enum {
    FLAG_MEANING = 1 << 0, // changes what the source means, so clang needs it too
    FLAG_SPEED = 1 << 1,   // changes only the code, and clang knows it
    FLAG_LINKING = 1 << 2, // clang needs it to link; an input file counts as one
    FLAG_OPENMP = 1 << 3,
    FLAG_PATH = 1 << 4,   // its value names a file or a directory
    FLAG_OUTPUT = 1 << 5, // says what to write; never kept
    FLAG_NO_CODE = 1 << 6 // the command makes no object or executable
} FlagTrait;

typedef struct {
    char *spelling;
    Language language;
} SourceArgument;

// In a list of flags, a flag's value is always the next word: "-I", "include", "-l", "m".
typedef struct {
    char *compiler;
    char *directory;
    char *output;       // absolute; NULL for -c without -o
    GPtrArray *sources; // SourceArguments: the C and C++ files
    GPtrArray *flags;   // with all other input files, in their order
    bool compiles_only; // -c
    bool makes_no_code;
} Invocation;

// `words` is a whole command, with response files expanded.
Invocation *invocation_parse(const char *directory, const GPtrArray *words);
void invocation_free(Invocation *invocation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Invocation, invocation_free)

// The unit that an invocation makes of one of its sources. Its `file` is not set.
Unit *unit_new(const Invocation *invocation, const SourceArgument *source);
void unit_free(Unit *unit);

// The value of -x.
const char *unit_language_name(const Unit *unit);

// How many words the flag that starts with `word` takes up, and its traits.
guint flag_length(const char *word);
unsigned flag_traits(const char *word);

// Adds to `to` the flags that have any of `traits`, or those that have none of them.
void flags_add_with(GPtrArray *to, const GPtrArray *flags, unsigned traits);
void flags_add_without(GPtrArray *to, const GPtrArray *flags, unsigned traits);

// Replaces each path in `flags`, input files too, by what `map` returns. `flag` is NULL for an input file.
void flags_map_paths(GPtrArray *flags, char *(*map)(const char *flag, const char *path, const void *data),
                     const void *data);

// Adds what clang 19 needs to read a unit as the user's compiler does, up to the language of the file that follows.
void flags_add_for_clang(GPtrArray *to, const Unit *unit);

// Whether a file's name is that of a C or C++ source, and if so of which.
bool compiler_language_of(const char *file, Language *language);

// Whether a program's name is that of a C or C++ compiler, such as "gcc", "clang++-19" or "x86_64-linux-gnu-g++".
bool compiler_is_known(const char *name);
bool compiler_is_for_cxx(const char *compiler);

// The C++ driver that goes with a C one: "g++-12" for "gcc-12". Otherwise a copy.
char *compiler_for_cxx(const char *compiler);

// The words of a valid --cc, without a ccache in front, and with a path to the compiler made absolute.
GPtrArray *compiler_words(const char *command, const char *directory);

// The files that the compiler's -M or -MM printed, as it spelled them.
GPtrArray *compiler_parse_dependencies(const char *rule);
