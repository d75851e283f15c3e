// The scratch copy. It mirrors the file system from "/", holding only what was copied, so that a relative path such
// as ../common/timer.c means the same in it as outside.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Between the names in a word such as --mesh=a.txt,b.txt, -fa.txt or <a.txt.
#define TREE_NAME_SEPARATORS "^-[A-Za-z]|[=,:;<>]"

typedef struct {
    guint files;
    guint64 bytes;
} TreeLimit;

typedef struct {
    char *mirror; // where builds and workloads run
    char *saved;  // its state after the original build; never written again
    char *home;   // the user's working directory
    char *out;    // the user's --out directory, which is not copied
    char *scratch;
    GPtrArray *added;  // the user's paths that were copied in
    GPtrArray *sought; // those that were looked for as the start of a name
} Tree;

// Makes a new temporary directory for it in `parent`.
Tree *tree_new(const char *parent, const char *home, const char *out, GError **error);
void tree_free(Tree *tree);

// The counterpart of one of the user's absolute paths, and the way back (NULL if `path` is not in the mirror).
char *tree_path(const Tree *tree, const char *user_path);
const char *tree_user_path(const Tree *tree, const char *path);

// `text` with each mention of the user's `directory` turned into its counterpart.
char *tree_redirect(const Tree *tree, const char *text, const char *directory);

// Whether the user's file or directory is of a kind that is never copied.
bool tree_omits(const char *user_path);

// The entries of `path`'s directory whose names start as its own does. NULL if there is no such directory.
GPtrArray *tree_namesakes(const char *path);

// Whether the user's file or directory is within `limit`. Stops counting as soon as it is not.
bool tree_fits(const Tree *tree, const char *user_path, TreeLimit limit);

// Copies in the user's file or directory, leaving alone what is there already. Refuses a huge one.
// Version control's data and CMake's configuration stay behind, and compiled files are made to look out of date.
bool tree_add(Tree *tree, const char *user_path, GError **error);

// Copies in the files that `command`'s words name from `directory`, if any. For a name that is not a file, such as
// "mesh" or "data/run%d.txt", it takes those that start the same way.
bool tree_add_named(Tree *tree, const char *directory, const char *command, GError **error);

// The same for a name that may be no path at all. It takes only what is small, and cannot fail.
void tree_add_guess(Tree *tree, const char *directory, const char *name);

// Removes the compiled files that came from the user's tree and are still as they came.
void tree_remove_compiled(Tree *tree);

// Records the mirror's present state. tree_restore goes back to it.
bool tree_save(Tree *tree, GError **error);
bool tree_restore(const Tree *tree, GError **error);

// The absolute paths of the regular files that are new or written since tree_save.
GPtrArray *tree_written(const Tree *tree);

// Makes `directory` a twin of the saved state that shares its files. Replace them; never write into them.
bool tree_make_twin(const Tree *tree, const char *directory, GError **error);

// Puts the file `from` at `to` without copying it, where the file system can.
bool tree_share_file(const char *from, const char *to, GError **error);
