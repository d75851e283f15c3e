// The user's files, as bytes and as syntax. Units are parsed when first needed.
#pragma once

#include "source/syntax.h"

typedef struct Sources Sources;

typedef enum { TOKEN_WORD, TOKEN_PUNCTUATION, TOKEN_LITERAL, TOKEN_COMMENT, TOKEN_DIRECTIVE } TokenKind;

// A directive is one token, from its `#` to the end of its last line.
typedef struct {
    TokenKind kind;
    Span span;
    bool openmp; // it starts an OpenMP directive that is in force, or names a macro that does
} Token;

// OpenMP that is ignored today and that -fopenmp would wake, with the text that keeps it ignored.
typedef struct {
    Span span;
    const char *asleep; // interned
    bool overlay;       // not OpenMP: see edits_overlay
} Dormant;

struct SourceFile {
    const char *name; // as in a Location
    char *text;       // the bytes on disk, followed by a NUL
    guint length;
    GArray *lines;   // guint: the offset at which each line starts
    GArray *tokens;  // Token
    GArray *dormant; // Dormant, in order; every edited copy of the text has them asleep
    Node *root;
    char *error;         // the first parse error in its unit, which forbids edits; or NULL
    bool cxx;            // parsed as C++
    bool header;         // not a unit's main file
    bool c89;            // built as C89, or written so: no declaration in a `for` or after a statement
    bool openmp;         // its unit is already built with OpenMP
    const char *newline; // "\n", "\r\n" or "\r"
    const char *indent;  // one level
    bool brace_alone;    // the brace of a statement stands on a line of its own
    bool line_comments;  // comments are written with //
};

// `root` is the absolute directory that Locations are relative to. Its files must not change while this lives.
Sources *sources_new(const char *root);
void sources_free(Sources *sources);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sources, sources_free)

const char *sources_root(const Sources *sources);

// `file` is absolute or relative to `directory`, which is absolute or relative to the root. `arguments` are flags that
// clang accepts, without the compiler's name, the file, -c or -o; they may be NULL.
void sources_add_unit(Sources *sources, const char *file, const char *directory, const char *const *arguments);

// NULL if no unit includes the file, or if it lies outside the root.
SourceFile *sources_file(Sources *sources, const char *name);
// Parses every unit. The array borrows the files, and is sorted by name.
GPtrArray *sources_all_files(Sources *sources);
// The loop statement that starts at `where`; with column 0, the first on that line. Returns NULL if there is none or
// it may not be edited (macro, parse error, OpenMP in use), and then sets `why` to a phrase for the user.
Node *sources_loop(Sources *sources, Location where, char **why);
// The innermost function definition around `where`, or the one named on that line; NULL if there is none.
Node *sources_function(Sources *sources, Location where);
// The definition of a function or variable, in whichever unit has it; NULL if the project has none.
Node *sources_definition(Sources *sources, const Decl *decl);
// The node that debug information means by `where`: the innermost whose anchor is there, or else the innermost around
// it. For a store that is usually the NODE_ASSIGN or NODE_UNARY. May be NULL.
Node *sources_node(Sources *sources, Location where);
// What the access there reads or writes; NULL if that is not written out.
const Node *sources_access(Sources *sources, Location where);
// The text of the whole lvalue accessed at `where`, or NULL. `sources` is a Sources; this fits loop_spell_reasons.
char *sources_spell(Location where, void *sources);
// The text of a line as UTF-8, without its end; NULL if there is no such line.
char *sources_line(Sources *sources, Location where);

char *source_text(const SourceFile *file, Span span);
Location source_location(const SourceFile *file, guint offset);
guint source_offset(const SourceFile *file, Location where);
guint source_line_start(const SourceFile *file, guint offset);
// Just past the line's end.
guint source_next_line(const SourceFile *file, guint offset);
// The white space that opens the line around `offset`.
char *source_indentation(const SourceFile *file, guint offset);
// That of a statement once it has a line of its own.
char *source_statement_indentation(const Node *statement);
// Whether only white space precedes `offset` on its line.
bool source_starts_line(const SourceFile *file, guint offset);
// The first token that starts at or after `offset` and is no comment; NULL at the end.
const Token *source_token_after(const SourceFile *file, guint offset);
// The last token that ends at or before `offset` and is no comment; NULL at the start.
const Token *source_token_before(const SourceFile *file, guint offset);
// `token` may be NULL.
bool source_token_is(const SourceFile *file, const Token *token, const char *text);
// Whether the token is a directive whose text after the `#` and any blanks matches the regular expression.
bool source_directive_is(const SourceFile *file, const Token *token, const char *pattern);
// Past the comments that follow `offset` on its line, if nothing else does.
guint source_after_comments(const SourceFile *file, guint offset);
// Past a statement's closing `;`, and any comments after that on its line.
guint source_statement_end(const Node *statement);
// Where the header that the body of a loop or an `if` follows ends.
guint source_header_end(const Node *body);
// The start of the line around `offset`, or of the comments that lead up to it without a blank line.
guint source_above_comments(const SourceFile *file, guint offset);
// Whether the word is taken in the file: it appears there, or is a macro or a global name of its unit.
bool sources_name_taken(Sources *sources, const SourceFile *file, const char *word);
