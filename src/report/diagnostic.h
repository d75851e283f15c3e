// Reasons in the form of compiler diagnostics, so that editors can jump to them.
#pragma once

#include "model/loop.h"

// The user's files, read on demand.
typedef struct Listing Listing;

// `root` is the absolute directory that Locations start from, and `directory` the one where the user is.
Listing *listing_new(const char *root, const char *directory);
void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)

// The file's name as the user would type it.
char *listing_file(const Listing *listing, const char *file);
// The bytes of a line, without a byte-order mark or the newline; NULL if there is no such line.
const char *listing_line(Listing *listing, Location where);
// What precedes the place on its line, as UTF-8; NULL if there is no such line.
char *listing_lead(Listing *listing, Location where);

// Appends "file:line:column: note: message", the source line and a caret.
void diagnostic_note(GString *out, Listing *listing, Location where, const char *message);
// Appends a note for each of the reason's places, then its advice.
void diagnostic_reason(GString *out, Listing *listing, const Reason *reason);
