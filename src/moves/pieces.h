// A loop's body cut into pieces that a move places apart, and what local variables carry from one to another.
#pragma once

#include "moves/region.h"

typedef enum {
    PIECE_LOOP,     // one inner loop
    PIECE_CALL,     // one call of a function that holds inner loops
    PIECE_DROPPED,  // statements that a guard rules out
    PIECE_REPEATED, // statements that every tile or thread runs for itself
    PIECE_ONCE,     // statements that run as often as they did
} PieceKind;

typedef struct {
    PieceKind kind;
    GPtrArray *statements; // Node, borrowed
    Span span;             // with the comments around them
} Piece;

typedef PieceKind (*PieceRule)(const Node *statement, const void *data);

// The Pieces of the loop's body; neighbours of one kind are joined, but for loops and calls. NULL if the body cannot be
// cut: it has a label or a static variable, or a macro or directive reaches across its statements.
GPtrArray *pieces_new(const Site *site, PieceRule rule, const void *data);
// Likewise for the statements of a function's body, or any other.
GPtrArray *pieces_of(Node *body, PieceRule rule, const void *data);
// As code, with a final line end.
char *piece_quote(const Piece *piece, const Edits *edits);
// Only the comments above its first statement.
char *piece_quote_comments(const Piece *piece);
// The variables (Decl) that the pieces' own statements declare. The array borrows them.
GPtrArray *pieces_variables(const GPtrArray *pieces);

static inline Node *piece_first(const Piece *piece)
{
    return piece->statements->pdata[0];
}

// These count a declaration as a mention, and an initializer as a change.
bool piece_mentions(const Piece *piece, const Decl *variable);
bool piece_changes(const Piece *piece, const Decl *variable);
// Whether it may read the variable before it assigns it. An inner loop must assign it anew in each iteration, unless
// it is that loop's counter.
bool piece_needs(const Piece *piece, const Decl *variable);
// Whether a tile, which runs the repeated pieces and some iterations of the others, sees the values of a scalar that
// the whole did. `given`: it has the same value whenever the pieces start.
bool pieces_confine(const GPtrArray *pieces, const Decl *variable, bool given);
// Whether the access, or the call that leads to it, stands in that part of the loop's own text.
bool access_within(const Access *access, const SourceFile *file, Span span);
// Whether the text below `node` hands on the variable's address.
bool variable_is_lent(const Node *node, const Decl *variable);
bool variable_is_scalar(const Decl *variable);
