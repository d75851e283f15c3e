// A snapshot is one object, a compressed tar file, with all that is needed to make versions of a program: "files"
// mirrors the user's sources, build files and inputs from "/", and "ir" has each unit's bitcode.
#pragma once

#include "project/project.h"
#include "project/tree.h"
#include "store/records.h"

// Stores the project, and fills in the program's `snapshot` and `layout`. `prefix` may be NULL.
bool snapshot_take(Store *store, Project *project, const char *prefix, StoredProgram *program, GError **error);

typedef struct {
    Tree *tree;      // its scratch directory holds the files
    char *scratch;   // the directory that this is in
    json_t *options; // the program's, as options_to_json gives them, for those files
} Unpacked;

// What `overrides` got on its command line decides where the files go.
Unpacked *snapshot_unpack(const Store *store, const StoredProgram *program, const Options *overrides, GError **error);
// `saved` is its `options`, or a changed copy of them.
Options *unpacked_options(const Unpacked *unpacked, const json_t *saved, const Options *overrides, GError **error);
void unpacked_free(Unpacked *unpacked);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unpacked, unpacked_free)
