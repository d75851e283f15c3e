// Lining up two outputs token by token, and the masks that leave tokens out.
#pragma once

#include "trial/output.h"

// Where a token stands. Outputs of the same shape share their places.
typedef struct {
    const char *stream; // interned
    guint line;         // index among the lines that the filter keeps
    guint token;
} TokenPlace;

// A set of TokenPlaces.
typedef GHashTable Mask;

Mask *mask_new(void);
void mask_add(Mask *mask, TokenPlace place);
bool mask_has(Mask *mask, TokenPlace place);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mask, g_hash_table_unref)

typedef struct {
    TokenPlace place;
    Line expected_line, actual_line;
    Token expected, actual;
} Difference;

typedef void (*DifferenceVisitor)(const Difference *difference, void *data);

// Visits each pair of tokens that differ in their text and are not in `mask`. Returns NULL if the outputs have the
// same shape. Otherwise it stops, and says how they differ: in exit status, files, binary data, or the number of lines
// or tokens. Spacing belongs to the shape, except on a line where a token has changed and may have moved the columns.
char *difference_walk(const Output *expected, const Output *actual, const Filter *filter, Mask *mask,
                      DifferenceVisitor visit, void *data);

// Both lines and where they are, for a message.
char *difference_text(const Difference *difference);

typedef void (*LineVisitor)(TokenPlace start, Line line, const GArray *tokens, void *data);

// Visits each line of text that the filter keeps, with its Tokens and the place of the first.
void difference_each_line(const Output *output, const Filter *filter, LineVisitor visit, void *data);
