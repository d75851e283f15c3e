// Code that heddle writes. It is kept in one neutral layout until it goes into a file: lines end in "\n", each leading
// tab is a level of indentation, an opening brace ends its line, and comments are whole lines that start with "// ".
#pragma once

#include "source/edits.h"

// Replaces each ${name} in `template`; the arguments are pairs of name and value, then NULL. The later lines of a value
// get the indentation of the line that it is put in. A line that holds only an empty value disappears.
char *code_fill(const char *template, ...) G_GNUC_NULL_TERMINATED;
// Lays `code` out as `file` does (indentation, braces, comments, line ends), each line starting with `indentation`.
char *code_layout(const SourceFile *file, const char *indentation, const char *code);
// The user's own text as code, without a final line end: `span` with the `edits` inside it, which may be NULL. Its
// lines lose the indentation of the first, and code_layout leaves them otherwise as they were.
char *code_quote(const SourceFile *file, Span span, const Edits *edits);
// All that code_replace would replace.
char *code_quote_statement(const Node *statement, const Edits *edits);
// The statements of a loop's body as code, without the braces around them, and with a final line end.
char *code_quote_body(const Node *body, const Edits *edits);
// Replaces a whole statement by `code`. If `several`, the code is more than one statement or declares something, and
// gets braces where it needs them.
void code_replace(Edits *edits, const Node *statement, const char *code, bool several);
// Whether the code uses `name`, other than as a member.
bool code_mentions(const char *code, const char *name);
// The code with `value` for each such use.
char *code_substitute(const char *code, const char *name, const char *value);
