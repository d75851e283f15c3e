// Files, directory trees and paths.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

GBytes *files_read(const char *path, GError **error);

// Replaces `path` atomically and keeps its permissions. Makes missing directories. A negative size means a string.
bool files_write(const char *path, const void *data, gssize size, GError **error);
bool files_write_bytes(const char *path, GBytes *bytes, GError **error);

// Writes an executable text file in place of `path`.
bool files_write_script(const char *path, const char *text, GError **error);

// Makes a directory and any missing parents.
bool files_make_directory(const char *path, GError **error);

// Makes a new private directory in `parent`, and that too if it is missing. Returns its canonical path.
char *files_make_temporary(const char *parent, GError **error);

// Copies a file's contents, permissions and modification time in place of `to`. Makes missing directories.
bool files_copy(const char *from, const char *to, GError **error);

// Removes a file, or a directory and all in it, as far as it can. Never follows a link.
void files_remove(const char *path);

typedef enum { WALK_ON, WALK_SKIP, WALK_STOP } WalkStep;
typedef WalkStep (*FileVisitor)(const char *path, const struct stat *status, void *data);

// Visits everything below `directory`, parents first and in order of name, without following links. WALK_SKIP leaves
// out a directory's contents. Returns false if the visitor stopped the walk.
bool files_walk(const char *directory, FileVisitor visit, void *data);

// The SHA-256 of a file's contents, in hexadecimal.
char *files_sha256(const char *path, GError **error);

// Whether two files have the same size and modification time, as a file and an untouched copy do.
bool files_look_alike(const struct stat *a, const struct stat *b);

// `path` from `directory` (NULL: the current one), made canonical. If it exists, its links are resolved too.
char *files_real_path(const char *path, const char *directory);

// Replaces `*directory` by its nearest ancestor, or itself, that holds `path`. Both are canonical.
void files_widen(char **directory, const char *path);

// The rest of `path` if it lies in `directory` ("" if they are equal), or else NULL. Both are canonical.
const char *files_below(const char *directory, const char *path);

// The way from `directory` to `path`, with ".." where needed. Both are canonical.
char *files_relative(const char *directory, const char *path);

// The running executable.
char *files_own_executable(void);

// A file that heddle ships in lib/heddle, found relative to the executable.
char *files_resource(const char *name, GError **error);
