// The store's files, each kept under its SHA-256: executables, and snapshots of sources.
#pragma once

#include "store/store.h"

// Where the object is, or would be. `sha256` is 64 hexadecimal digits.
char *object_path(const Store *store, const char *sha256);
// In bytes; negative if the store lacks it.
gint64 object_size(const Store *store, const char *sha256);

// Copies a file in, and returns its SHA-256. The object is whole and on disk, or absent, whatever happens. If
// `expected` is not NULL, a file with another SHA-256 is a HEDDLE_ERROR_USAGE.
char *object_add(const Store *store, const char *path, const char *expected, GError **error);

// Removes the object, unless a program or a version names it.
bool object_release(Store *store, const char *sha256, GError **error);
// The same for all objects that are over an hour old. A younger one may be about to get its record.
bool objects_collect(Store *store, GError **error);

// Puts a copy of `from` at `to` in one step, with permissions `mode`, and on disk when the call returns.
bool object_copy(const char *from, const char *to, int mode, GError **error);
// The same for bytes in memory.
bool object_write(const char *to, const void *data, size_t size, int mode, GError **error);
