// Inside src/source: where a variable or a field is written in the whole project, and whether its address gets away.
#pragma once

#include "source/source.h"

typedef struct {
    GPtrArray *nodes; // Node: each expression that writes it by name, or writes an object that holds it
    bool exposed;     // a pointer of some other type may lead to it
    bool overlaid;    // it lies in a union
} Writers;

typedef struct WriterIndex WriterIndex;

// Keeps a reference to `nodes`, which are all of the project's.
WriterIndex *writer_index_new(GPtrArray *nodes);
void writer_index_free(WriterIndex *index);
// `decl` must be defined in the project. The index owns the result.
const Writers *writer_index_find(WriterIndex *index, const Decl *decl);
