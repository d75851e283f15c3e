#include "project/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/process.h"
#include "base/strings.h"

static const TreeLimit most = {.files = 50000, .bytes = (guint64)2 << 30};
static const TreeLimit most_for_a_guess = {.files = 5000, .bytes = (guint64)256 << 20};

enum { LONG_AGO = 24 * 60 * 60 }; // seconds after 1970; make takes 0 for a missing file

Tree *tree_new(const char *parent, const char *home, const char *out, GError **error)
{
    char *scratch = files_make_temporary(parent, error);
    if (!scratch) {
        g_prefix_error(error,
                       "cannot make a scratch directory (give --scratch or TMPDIR a place that you can write): ");
        return NULL;
    }
    Tree *tree = g_new0(Tree, 1);
    tree->scratch = scratch;
    tree->mirror = g_build_filename(tree->scratch, "tree", NULL);
    tree->saved = g_build_filename(tree->scratch, "saved", NULL);
    tree->home = g_strdup(home);
    tree->out = g_strdup(out);
    tree->added = strings_new();
    tree->sought = strings_new();
    return tree;
}

void tree_free(Tree *tree)
{
    if (!tree)
        return;
    files_remove(tree->scratch);
    g_free(tree->scratch);
    g_free(tree->mirror);
    g_free(tree->saved);
    g_free(tree->home);
    g_free(tree->out);
    g_ptr_array_unref(tree->added);
    g_ptr_array_unref(tree->sought);
    g_free(tree);
}

char *tree_path(const Tree *tree, const char *user_path)
{
    return g_strconcat(tree->mirror, g_str_equal(user_path, "/") ? "" : user_path, NULL);
}

const char *tree_user_path(const Tree *tree, const char *path)
{
    const char *rest = files_below(tree->mirror, path);
    return !rest ? NULL : *rest ? rest - 1 : "/";
}

char *tree_redirect(const Tree *tree, const char *text, const char *directory)
{
    if (g_str_equal(directory, "/"))
        return g_strdup(text);
    g_autofree char *escaped = g_regex_escape_string(directory, -1);
    g_autofree char *pattern = g_strdup_printf("(^|[\\s\"'=:,<>]|\\s-[A-Za-z])(?=%s($|[/\\s\"':,;]))", escaped);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autofree char *replacement = g_strconcat("\\1", tree->mirror, NULL);
    return g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
}

static bool has_sibling(const char *path, const char *name)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *sibling = g_build_filename(directory, name, NULL);
    return g_file_test(sibling, G_FILE_TEST_EXISTS);
}

// What CMake and Meson generate names the user's tree by absolute paths, and would build there.
bool tree_omits(const char *user_path)
{
    const char *name = strrchr(user_path, '/') + 1;
    if (g_strv_contains(ARGV("Makefile", "build.ninja"), name))
        return has_sibling(user_path, "CMakeFiles") || has_sibling(user_path, "meson-private");
    return g_strv_contains(ARGV(".git", ".hg", ".svn", "CMakeFiles", "CMakeCache.txt", "meson-private"), name);
}

static bool stays_behind(const Tree *tree, const char *path)
{
    return g_str_equal(path, tree->out) || g_str_equal(path, tree->scratch) || tree_omits(path);
}

typedef struct {
    const Tree *tree;
    TreeLimit left;
} Measure;

static WalkStep measure_entry(const char *path, const struct stat *status, void *data)
{
    Measure *measure = data;
    if (stays_behind(measure->tree, path))
        return WALK_SKIP;
    struct stat target;
    guint64 size = (guint64)(S_ISLNK(status->st_mode) && stat(path, &target) == 0 ? target.st_size : status->st_size);
    if (measure->left.files == 0 || size > measure->left.bytes)
        return WALK_STOP;
    measure->left.files--;
    measure->left.bytes -= size;
    return WALK_ON;
}

bool tree_fits(const Tree *tree, const char *user_path, TreeLimit limit)
{
    struct stat status;
    if (stat(user_path, &status) == 0 && !S_ISDIR(status.st_mode))
        return (guint64)status.st_size <= limit.bytes;
    return files_walk(user_path, measure_entry, &(Measure){.tree = tree, .left = limit});
}

static bool is_compiled(const char *path)
{
    char magic[4] = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool got = file >= 0 && read(file, magic, sizeof magic) == sizeof magic;
    if (file >= 0)
        close(file);
    return got && (memcmp(magic, "\177ELF", 4) == 0 || memcmp(magic, "!<ar", 4) == 0 || g_str_has_suffix(path, ".o"));
}

// Compiled files are kept, since some have no source, but a build must see them as stale and compile again.
static bool copy_user_file(const char *path, const char *copy, GError **error)
{
    if (g_file_test(copy, G_FILE_TEST_EXISTS) || access(path, R_OK) != 0)
        return true;
    if (!files_copy(path, copy, error))
        return false;
    if (is_compiled(copy))
        utimensat(AT_FDCWD, copy, (struct timespec[]){{.tv_sec = LONG_AGO}, {.tv_sec = LONG_AGO}}, 0);
    return true;
}

static WalkStep remove_if_aged(const char *path, const struct stat *status, void *data G_GNUC_UNUSED)
{
    if (S_ISREG(status->st_mode) && status->st_mtime == LONG_AGO)
        unlink(path);
    return WALK_ON;
}

void tree_remove_compiled(Tree *tree)
{
    files_walk(tree->mirror, remove_if_aged, NULL);
}

static bool make_link(const char *target, const char *path, GError **error)
{
    if (symlink(target, path) == 0 || errno == EEXIST)
        return true;
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot make the link %s: %s", path, g_strerror(errno));
    return false;
}

typedef struct {
    Tree *tree;
    const char *top;
    GError **error;
} Import;

// A link within what is copied stays one. A file elsewhere is copied, and so is a directory elsewhere in the working
// directory, where trials must not write. Any other directory is used in place.
static bool copy_user_link(const Import *import, const char *path, const char *copy)
{
    g_autofree char *target = files_real_path(path, NULL);
    g_autofree char *directory = g_path_get_dirname(path);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_autofree char *text = g_file_read_link(path, NULL);
        return !text || g_path_is_absolute(text) || make_link(text, copy, import->error);
    }
    if (files_below(import->top, target)) {
        g_autofree char *relative = files_relative(directory, target);
        return make_link(relative, copy, import->error);
    }
    if (g_file_test(target, G_FILE_TEST_IS_REGULAR))
        return copy_user_file(target, copy, import->error);
    if (files_below(import->tree->home, target)) {
        g_autofree char *relative = files_relative(directory, target);
        return g_file_test(copy, G_FILE_TEST_IS_SYMLINK) ||
               (make_link(relative, copy, import->error) && tree_add(import->tree, target, import->error));
    }
    return make_link(target, copy, import->error);
}

static WalkStep import_entry(const char *path, const struct stat *status, void *data)
{
    const Import *import = data;
    if (stays_behind(import->tree, path))
        return WALK_SKIP;
    g_autofree char *copy = tree_path(import->tree, path);
    bool ok = interrupt_check(import->error);
    if (ok && S_ISDIR(status->st_mode))
        ok = files_make_directory(copy, import->error);
    else if (ok && S_ISLNK(status->st_mode))
        ok = copy_user_link(import, path, copy);
    else if (ok && S_ISREG(status->st_mode))
        ok = copy_user_file(path, copy, import->error);
    return ok ? WALK_ON : WALK_STOP;
}

bool tree_add(Tree *tree, const char *user_path, GError **error)
{
    if (!tree_fits(tree, user_path, most)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "%s is too large to copy (the limit is %u files and %u GiB). Run heddle in a directory that holds "
                    "only the program, and name large inputs outside it by absolute paths.",
                    user_path, most.files, (guint)(most.bytes >> 30));
        return false;
    }
    strings_add(tree->added, user_path);
    g_autofree char *copy = tree_path(tree, user_path);
    if (g_file_test(user_path, G_FILE_TEST_IS_DIR))
        return files_make_directory(copy, error) &&
               files_walk(user_path, import_entry, &(Import){.tree = tree, .top = user_path, .error = error});
    return !g_file_test(user_path, G_FILE_TEST_IS_REGULAR) || copy_user_file(user_path, copy, error);
}

GPtrArray *tree_namesakes(const char *path)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *start = g_path_get_basename(path);
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    if (!entries)
        return NULL;
    GPtrArray *paths = strings_new();
    for (const char *name; (name = g_dir_read_name(entries));)
        if (g_str_has_prefix(name, start))
            g_ptr_array_add(paths, g_build_filename(directory, name, NULL));
    return paths;
}

static void add_namesakes(Tree *tree, const char *path)
{
    strings_add(tree->sought, path);
    g_autoptr(GPtrArray) entries = tree_namesakes(path);
    if (!entries)
        return;
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *copy = tree_path(tree, directory);
    files_make_directory(copy, NULL); // the name may be that of an output
    EACH (const char, entry, entries)
        if (!stays_behind(tree, entry) && tree_fits(tree, entry, most_for_a_guess))
            tree_add(tree, entry, NULL);
}

// The user's path that `name` stands for, up to any wildcard or format. NULL if that is not to be copied.
static char *named_path(const char *directory, const char *name)
{
    g_autofree char *whole = g_canonicalize_filename(name, directory);
    g_autofree char *start =
        g_strndup(name, g_file_test(whole, G_FILE_TEST_EXISTS) ? strlen(name) : strcspn(name, "%*?"));
    g_autofree char *path = g_canonicalize_filename(start, directory);
    bool used_in_place = g_path_is_absolute(start) && (!files_below(directory, path) || g_str_equal(directory, "/"));
    return *start == '\0' || used_in_place ? NULL : g_steal_pointer(&path);
}

void tree_add_guess(Tree *tree, const char *directory, const char *name)
{
    g_autofree char *path = named_path(directory, name);
    if (!path || files_below(path, directory))
        return;
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        add_namesakes(tree, path);
    else if (tree_fits(tree, path, most_for_a_guess))
        tree_add(tree, path, NULL);
}

bool tree_add_named(Tree *tree, const char *directory, const char *command, GError **error)
{
    g_autoptr(GPtrArray) words = strings_new();
    strings_split(words, command, "", NULL);
    EACH (const char, word, words) {
        g_autofree char *path = named_path(directory, word);
        if (path && g_file_test(path, G_FILE_TEST_EXISTS)) {
            if (!tree_add(tree, path, error))
                return false;
            continue;
        }
        g_auto(GStrv) parts = g_regex_split_simple(TREE_NAME_SEPARATORS, word, G_REGEX_RAW, 0);
        for (GStrv part = parts; *part; part++)
            tree_add_guess(tree, directory, *part);
    }
    return true;
}

// Two directories, of which a walk visits the first.
typedef struct {
    const char *first, *second;
    bool (*copy_file)(const char *from, const char *to, GError **error);
    GPtrArray *differing;
    GError **error;
} Pair;

static char *counterpart(const Pair *pair, const char *path)
{
    return g_build_filename(pair->second, files_below(pair->first, path), NULL);
}

static WalkStep copy_if_missing(const char *path, const struct stat *status, void *data)
{
    const Pair *pair = data;
    g_autofree char *copy = counterpart(pair, path);
    struct stat present;
    bool ok = true;
    if (lstat(copy, &present) == 0)
        return WALK_ON;
    if (S_ISDIR(status->st_mode)) {
        ok = files_make_directory(copy, pair->error);
    } else if (S_ISLNK(status->st_mode)) {
        g_autofree char *target = g_file_read_link(path, pair->error);
        ok = target && make_link(target, copy, pair->error);
    } else if (S_ISREG(status->st_mode)) {
        ok = pair->copy_file(path, copy, pair->error);
    }
    return ok ? WALK_ON : WALK_STOP;
}

static bool fill(Pair pair)
{
    return files_make_directory(pair.second, pair.error) && files_walk(pair.first, copy_if_missing, &pair);
}

static WalkStep note_if_differing(const char *path, const struct stat *status, void *data)
{
    const Pair *pair = data;
    g_autofree char *other_path = counterpart(pair, path);
    struct stat other;
    bool same = lstat(other_path, &other) == 0 && (status->st_mode & S_IFMT) == (other.st_mode & S_IFMT) &&
                (!S_ISREG(status->st_mode) || files_look_alike(status, &other));
    if (!same)
        strings_add(pair->differing, path);
    return WALK_ON;
}

static GPtrArray *differing_entries(const Tree *tree)
{
    Pair pair = {.first = tree->mirror, .second = tree->saved, .differing = strings_new()};
    files_walk(tree->mirror, note_if_differing, &pair);
    return pair.differing;
}

bool tree_save(Tree *tree, GError **error)
{
    return fill((Pair){.first = tree->mirror, .second = tree->saved, .copy_file = files_copy, .error = error});
}

bool tree_restore(const Tree *tree, GError **error)
{
    g_autoptr(GPtrArray) differing = differing_entries(tree);
    EACH (const char, path, differing)
        files_remove(path);
    return fill((Pair){.first = tree->saved, .second = tree->mirror, .copy_file = files_copy, .error = error});
}

GPtrArray *tree_written(const Tree *tree)
{
    g_autoptr(GPtrArray) differing = differing_entries(tree);
    GPtrArray *written = strings_new();
    struct stat status;
    EACH (const char, path, differing)
        if (lstat(path, &status) == 0 && S_ISREG(status.st_mode))
            strings_add(written, path);
    return written;
}

bool tree_share_file(const char *from, const char *to, GError **error)
{
    unlink(to);
    return link(from, to) == 0 || files_copy(from, to, error);
}

bool tree_make_twin(const Tree *tree, const char *directory, GError **error)
{
    return fill((Pair){.first = tree->saved, .second = directory, .copy_file = tree_share_file, .error = error});
}
