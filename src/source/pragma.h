// `#pragma heddle` above a loop.
#pragma once

#include "source/source.h"

// The `#pragma heddle WORD` among the pragmas directly above the statement, or NULL.
const Token *pragma_above(const Node *statement, const char *word);
// What follows that word. NULL for NULL.
char *pragma_clauses(const SourceFile *file, const Token *pragma);
