// Printed text as words and numbers.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *text; // borrowed, and not terminated
    size_t length;    // without the newline
    guint number;     // in its stream, from 1
} Line;

typedef enum {
    TOKEN_WORD, // or a single mark
    TOKEN_INTEGER,
    TOKEN_REAL, // has a point or an exponent, or is "inf" or "nan"
} TokenKind;

typedef struct {
    TokenKind kind;
    const char *text; // borrowed from the line
    size_t length;
} Token;

// Replaces the contents of `tokens` (Token) with those of `line`. White space only separates.
void token_split(Line line, GArray *tokens);

bool token_same_text(Token a, Token b);

// Of a number. Fortran's exponents (1.5D+03, 0.150-100) and thousands separators are understood. A program may
// print a long double, and as doubles 1e-400 and 2e-400 would be equal.
long double token_value(Token number);

// One unit of the last printed decimal; 0 for a number without decimals.
long double token_step(Token number);
