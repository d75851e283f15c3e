// Changes to files, as replacements of byte ranges in the originals, and the patch that they make.
#pragma once

#include "source/source.h"

typedef struct Edits Edits;

typedef struct {
    const char *name; // as in a Location
    GBytes *before, *after;
} EditedFile;

Edits *edits_new(void);
void edits_free(Edits *edits);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Edits, edits_free)

// `text` is taken as it is. Repeating a replacement changes nothing; overlapping another one is a conflict.
void edits_replace(Edits *edits, SourceFile *file, Span span, const char *text);
// Insertions at one offset keep their order, and come before a replacement that starts there.
void edits_insert(Edits *edits, SourceFile *file, guint offset, const char *text);
// Puts lines of `code` (see source/code.h) before or after a statement, with its indentation. The statement gets
// braces if it is the bare body of another.
void edits_before(Edits *edits, const Node *statement, const char *code);
void edits_after(Edits *edits, const Node *statement, const char *code);
// Gives the statement a line of its own, and if `braces`, braces where it is the bare body of another.
void edits_make_room(Edits *edits, const Node *statement, bool braces);
// Removes a statement, with its line if nothing else is there.
void edits_remove(Edits *edits, const Node *statement);
// Adds an #include for a header such as "<stdlib.h>", unless the file has one above `user`. <omp.h> is wrapped in
// #ifdef _OPENMP.
void edits_include(Edits *edits, const Node *user, const char *header);

// Drops the edits that lie inside `span`, once their text has been taken for a replacement of all of it.
void edits_forget(Edits *edits, const SourceFile *file, Span span);

// Takes the edits inside a statement, other than braces around it, out of `edits`.
Edits *edits_split(Edits *edits, const Node *statement);

// Until the file's overlays are cleared, any edited copy of text that holds the whole of `span` has `text` there.
// An edit inside the span wins over it.
void edits_overlay(SourceFile *file, Span span, const char *text);
// Makes an overlay of the edit that replaces `statement`.
void edits_overlay_statement(const Edits *edits, const Node *statement);
void edits_clear_overlays(SourceFile *file);

// The text of `span` with the edits that lie inside it.
char *edits_text(const Edits *edits, const SourceFile *file, Span span);
// Likewise for the inside of a loop's body: the text between its braces, or from the end of the header if it has none.
char *edits_body_text(const Edits *edits, const Node *body);
bool edits_empty(const Edits *edits);
// Where two edits overlap; the file is NULL if none do.
Location edits_conflict(const Edits *edits);
// EditedFile, sorted by name.
GPtrArray *edits_apply(const Edits *edits);
void edited_file_free(EditedFile *file);

// The unified diff of EditedFiles, for `patch -p1` and `git apply`.
GBytes *edited_files_diff(const GPtrArray *files, GError **error);
