// Turns a row of the library table into a LibraryCall.
#include "ir/library_table.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

// Words that set a flag.
static const struct {
    const char *word;
    size_t field;
} flags[] = {
    {"may_throw", offsetof(LibraryCall, may_throw)}, {"unsigned", offsetof(LibraryCall, is_unsigned)},
    {"zeroed", offsetof(LibraryCall, zeroed)},       {"links", offsetof(LibraryCall, links)},
    {"retains", offsetof(LibraryCall, retains)},     {"later", offsetof(LibraryCall, callback_deferred)},
};

// Words that name an argument: "frees=a0".
static const struct {
    const char *word;
    size_t field;
} roles[] = {
    {"into", offsetof(LibraryCall, allocates_into)}, {"frees", offsetof(LibraryCall, frees)},
    {"from", offsetof(LibraryCall, copies_from)},    {"to", offsetof(LibraryCall, copies_to)},
    {"stores", offsetof(LibraryCall, stores)},       {"through", offsetof(LibraryCall, stores_into)},
    {"calls", offsetof(LibraryCall, callback)},      {"format", offsetof(LibraryCall, format)},
};

static const char *const results[] = {
    [RESULT_ARGUMENT] = "returns", [RESULT_INSIDE] = "inside", [RESULT_OWNED] = "owned", [RESULT_LIBRARY] = "static"};

static const char *const departures[] = {[LEAVES_EXITING] = "exits",
                                         [LEAVES_OUT_OF_MEMORY] = "out_of_memory",
                                         [LEAVES_THROWING] = "throws",
                                         [LEAVES_JUMPING] = "jumps"};

static const char *const meanings[] = {
    [MEANS_MIN] = "min",       [MEANS_MAX] = "max",           [MEANS_MULTIPLY_ADD] = "multiply_add",
    [MEANS_MARKER] = "marker", [MEANS_COPY] = "copy",         [MEANS_FILL] = "fill",
    [MEANS_ONCE] = "once",     [MEANS_ERRNO] = "errno",       [MEANS_THREAD_LOCAL] = "thread_local",
    [MEANS_THROW] = "throw",   [MEANS_VA_START] = "va_start", [MEANS_CATCH] = "catch",
    [MEANS_SETJMP] = "setjmp"};

static const char *const accesses[] = {
    [LIBRARY_UNTOUCHED] = "-", [LIBRARY_READS] = "r", [LIBRARY_WRITES] = "w", [LIBRARY_UPDATES] = "rw"};

static const char *const shapes[] = {[SHAPE_OPAQUE] = "object", [SHAPE_STRING] = "string", [SHAPE_NODES] = "nodes"};

enum { STRING_BYTES = 32 };

// The index of `word`, or -1.
static int find_word(const char *word, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (g_strcmp0(word, words[i]) == 0)
            return (int)i;
    return -1;
}
#define FIND_WORD(word, words) find_word(word, words, G_N_ELEMENTS(words))

static int parse_argument_number(const char *text)
{
    return text && text[0] == 'a' && g_ascii_isdigit(text[1]) ? text[1] - '0' : LIBRARY_NO_ARGUMENT;
}

static LibraryExtent parse_extent(const char *text)
{
    LibraryExtent extent = {.count = parse_argument_number(text), .factor = LIBRARY_NO_ARGUMENT};
    if (!text)
        return extent;
    if (extent.count != LIBRARY_NO_ARGUMENT) {
        extent.kind = text[2] == '*' ? EXTENT_PRODUCT : EXTENT_ARGUMENT;
        if (extent.kind == EXTENT_PRODUCT)
            extent.factor = parse_argument_number(text + 3);
        return extent;
    }
    g_autofree char *word = g_strndup(text, strcspn(text, "0123456789"));
    extent.bytes = (unsigned)strtoul(text + strlen(word), NULL, 10);
    if (!*word) {
        extent.kind = EXTENT_FIXED;
    } else if (g_str_equal(word, "str")) {
        extent.kind = EXTENT_STRING;
    } else {
        int shape = FIND_WORD(word, shapes);
        g_assert(shape >= 0);
        extent.kind = EXTENT_OBJECT;
        extent.shape = (LibraryShape)shape;
        if (extent.shape == SHAPE_STRING)
            extent.bytes = STRING_BYTES;
    }
    return extent;
}

static LibraryArgument parse_argument(const char *word)
{
    g_auto(GStrv) parts = g_strsplit(word, ":", 2);
    int access = FIND_WORD(parts[0], accesses);
    g_assert(access >= 0);
    return (LibraryArgument){(LibraryAccess)access, parse_extent(parts[1])};
}

// `value` is an argument or a name, with underscores for spaces.
static LibraryState parse_state(LibraryAccess access, bool output, char *value)
{
    LibraryState state = {.access = access, .output = output, .stream = parse_argument_number(value)};
    if (state.stream == LIBRARY_NO_ARGUMENT)
        state.name = g_intern_string(g_strdelimit(value, "_", ' '));
    return state;
}

static bool parse_field(LibraryCall *entry, const char *word, const char *value)
{
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        if (g_str_equal(word, flags[i].word))
            return G_STRUCT_MEMBER(bool, entry, flags[i].field) = true;
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
        if (g_str_equal(word, roles[i].word))
            return (G_STRUCT_MEMBER(int, entry, roles[i].field) = parse_argument_number(value)) >= 0;
    return false;
}

static void parse_effect(LibraryCall *entry, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "=", 2);
    const char *word = parts[0];
    char *value = parts[1];
    int found;
    if ((found = FIND_WORD(word, results)) >= 0) {
        entry->result = (LibraryResult)found;
        entry->result_argument = parse_argument_number(value);
    } else if ((found = FIND_WORD(word, departures)) >= 0) {
        entry->leaves = (LibraryLeaves)found;
    } else if ((found = FIND_WORD(word, meanings)) >= 0) {
        entry->meaning = (LibraryMeaning)found;
    } else if (g_str_equal(word, "allocates") || g_str_equal(word, "opens")) {
        entry->allocates = true;
        entry->heap = g_str_equal(word, "allocates");
        entry->block = parse_extent(value);
    } else if (g_str_equal(word, "reads")) {
        entry->state = parse_state(LIBRARY_READS, false, value);
    } else if (g_str_equal(word, "changes") || g_str_equal(word, "prints")) {
        entry->state = parse_state(LIBRARY_UPDATES, g_str_equal(word, "prints"), value);
    } else if (!parse_field(entry, word, value)) {
        g_error("the library table has no word \"%s\"", text);
    }
}

static void parse_arguments(LibraryCall *entry, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    int count = 0;
    for (char **word = words; *word; word++) {
        if (g_str_has_prefix(*word, "...")) {
            entry->rest = parse_argument(*word + strlen("..."));
        } else if (**word) {
            g_assert(count < LIBRARY_MAX_ARGUMENTS);
            entry->arguments[count++] = parse_argument(*word);
        }
    }
    while (count < LIBRARY_MAX_ARGUMENTS)
        entry->arguments[count++] = entry->rest;
}

LibraryCall library_row_parse(const LibraryRow *row)
{
    g_autofree char *name = g_strndup(row->names, strcspn(row->names, " "));
    LibraryCall entry = {
        .name = g_intern_string(name), .state.stream = LIBRARY_NO_ARGUMENT, .result_argument = LIBRARY_NO_ARGUMENT};
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
        G_STRUCT_MEMBER(int, &entry, roles[i].field) = LIBRARY_NO_ARGUMENT;

    g_auto(GStrv) halves = g_strsplit(row->effects, ";", 2);
    parse_arguments(&entry, halves[0] ? halves[0] : "");
    g_auto(GStrv) words = g_strsplit(halves[0] && halves[1] ? halves[1] : "", " ", -1);
    for (char **word = words; *word; word++)
        if (**word)
            parse_effect(&entry, *word);
    if (entry.allocates && entry.allocates_into == LIBRARY_NO_ARGUMENT)
        entry.result = RESULT_FRESH;
    return entry;
}
