// What one run of a program left behind, and which parts of it the user wants compared.
#pragma once

#include "trial/token.h"

#define STREAM_OUT "standard output"
#define STREAM_ERR "standard error"

typedef struct {
    const char *name; // interned: STREAM_OUT, STREAM_ERR or a file's path
    GBytes *bytes;
} Stream;

typedef struct {
    int status;
    GPtrArray *streams; // Stream: standard output, standard error, then files in order of name
} Output;

// The --select and --ignore expressions (GRegex). Each applies to lines, and to the whole name of a file.
typedef struct {
    GPtrArray *select, *ignore;
} Filter;

Output *output_new(int status);
void output_free(Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

// Takes `bytes`.
void output_add(Output *output, const char *name, GBytes *bytes);
const Stream *output_find(const Output *output, const char *name);
// Of all streams together, in bytes.
size_t output_size(const Output *output);

bool stream_is_file(const Stream *stream);
bool stream_is_binary(const Stream *stream);

// The patterns are valid regular expressions (char *).
void filter_init(Filter *filter, const GPtrArray *select, const GPtrArray *ignore);
void filter_clear(Filter *filter);
// Whether any of `stream` can be compared.
bool filter_keeps(const Filter *filter, const Stream *stream);
// The Lines of a text stream that are compared. What follows the last newline is a line too, even if empty.
GArray *filter_lines(const Filter *filter, const Stream *stream);

// `line` in quotes for a message: valid UTF-8 without control characters, cut down to the part near `focus`.
char *line_quote(Line line, const char *focus);
