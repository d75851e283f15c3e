// Inside src/source: turns one unit into syntax trees, through libclang.
#pragma once

#include "source/source.h"

#include <clang-c/Index.h>

typedef struct {
    char *file, *directory; // absolute
    GStrv arguments;
    bool parsed;
    GHashTable *names; // its macros and global names, interned
} Unit;

struct Sources {
    char *root;
    GPtrArray *units;  // Unit
    GHashTable *files; // name -> SourceFile
    GHashTable *owner; // SourceFile -> the Unit that it was parsed in
    GHashTable *words; // SourceFile -> the set of its words
    GHashTable *decls; // key -> Decl
    GHashTable *types; // key -> Type
    GPtrArray *nodes;
};

// Adds the project's files that the unit includes and that are not known yet.
void parse_unit(Sources *sources, Unit *unit);
// Takes the string, and interns its text.
const char *parse_string(CXString string);
const Type *parse_type(Sources *sources, CXType written);
// Fills in the file's lines and tokens.
void parse_tokens(SourceFile *file, CXTranslationUnit translation, CXFile handle);
// Marks the tokens of OpenMP in a unit's files (SourceFile), and adds the interned names that are `threadprivate`.
void parse_directives(const GPtrArray *files, GHashTable *per_thread);
// Fills in the file's dormant OpenMP.
void parse_dormant(SourceFile *file);
// Learns the file's layout from its tree and tokens.
void parse_style(SourceFile *file);
// Gives a node, whose children are complete, the shape that syntax.h promises. Returns what stands for it.
Node *parse_shape(Sources *sources, Node *node);
Node *parse_node_new(Sources *sources, NodeKind kind, SourceFile *file, Span span);
