#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/error.h"

static bool fail(GError **error, const char *action, const char *path)
{
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot %s %s: %s", action, path, g_strerror(errno));
    return false;
}

GBytes *files_read(const char *path, GError **error)
{
    char *contents = NULL;
    gsize size = 0;
    return g_file_get_contents(path, &contents, &size, error) ? g_bytes_new_take(contents, size) : NULL;
}

bool files_make_directory(const char *path, GError **error)
{
    return g_mkdir_with_parents(path, 0777) == 0 || fail(error, "make the directory", path);
}

char *files_make_temporary(const char *parent, GError **error)
{
    g_autofree char *path = g_build_filename(parent, "heddle-XXXXXX", NULL);
    bool made = files_make_directory(parent, error) && (g_mkdtemp(path) || fail(error, "make a directory in", parent));
    return made ? files_real_path(path, NULL) : NULL;
}

static bool make_parent(const char *path, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    return files_make_directory(parent, error);
}

bool files_write(const char *path, const void *data, gssize size, GError **error)
{
    struct stat before;
    bool existed = stat(path, &before) == 0;
    if (!make_parent(path, error) ||
        !g_file_set_contents_full(path, data, size, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
                                  0666, error))
        return false;
    return !existed || chmod(path, before.st_mode & ALLPERMS) == 0 || fail(error, "set the permissions of", path);
}

bool files_write_bytes(const char *path, GBytes *bytes, GError **error)
{
    gsize size = 0;
    const void *data = g_bytes_get_data(bytes, &size);
    return files_write(path, data, (gssize)size, error);
}

bool files_write_script(const char *path, const char *text, GError **error)
{
    unlink(path);
    return make_parent(path, error) && g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0777, error);
}

static bool copy_contents(int from, const char *to)
{
    struct stat status;
    if (fstat(from, &status) != 0 || (unlink(to) != 0 && errno != ENOENT))
        return false;
    int target = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & ACCESSPERMS);
    if (target < 0)
        return false;
    ssize_t sent = 0;
    do
        sent = sendfile(target, from, NULL, 1 << 30);
    while (sent > 0);
    bool ok = sent == 0 && futimens(target, (struct timespec[]){status.st_atim, status.st_mtim}) == 0;
    return close(target) == 0 && ok;
}

bool files_copy(const char *from, const char *to, GError **error)
{
    if (!make_parent(to, error))
        return false;
    int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return fail(error, "read", from);
    bool ok = copy_contents(source, to) || fail(error, "write", to);
    close(source);
    return ok;
}

static GPtrArray *list_directory(const char *directory)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        if (!g_str_equal(entries[i]->d_name, ".") && !g_str_equal(entries[i]->d_name, ".."))
            g_ptr_array_add(paths, g_build_filename(directory, entries[i]->d_name, NULL));
        free(entries[i]);
    }
    free(entries);
    return paths;
}

void files_remove(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return;
    if (S_ISDIR(status.st_mode)) {
        chmod(path, S_IRWXU);
        g_autoptr(GPtrArray) entries = list_directory(path);
        for (guint i = 0; i < entries->len; i++)
            files_remove(entries->pdata[i]);
    }
    remove(path);
}

bool files_walk(const char *directory, FileVisitor visit, void *data)
{
    g_autoptr(GPtrArray) entries = list_directory(directory);
    for (guint i = 0; i < entries->len; i++) {
        const char *path = entries->pdata[i];
        struct stat status;
        if (lstat(path, &status) != 0)
            continue;
        WalkStep step = visit(path, &status, data);
        if (step == WALK_STOP || (step == WALK_ON && S_ISDIR(status.st_mode) && !files_walk(path, visit, data)))
            return false;
    }
    return true;
}

char *files_sha256(const char *path, GError **error)
{
    g_autoptr(GBytes) contents = files_read(path, error);
    return contents ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, contents) : NULL;
}

bool files_look_alike(const struct stat *a, const struct stat *b)
{
    return a->st_size == b->st_size && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
           a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

char *files_real_path(const char *path, const char *directory)
{
    g_autofree char *joined = g_build_filename(directory && !g_path_is_absolute(path) ? directory : "", path, NULL);
    char real[PATH_MAX];
    return realpath(joined, real) ? g_strdup(real) : g_canonicalize_filename(path, directory);
}

void files_widen(char **directory, const char *path)
{
    while (!files_below(*directory, path)) {
        g_autofree char *narrower = *directory;
        *directory = g_path_get_dirname(narrower);
    }
}

const char *files_below(const char *directory, const char *path)
{
    if (!g_str_has_prefix(path, directory))
        return NULL;
    const char *rest = path + strlen(directory);
    if (*rest == '/')
        return rest + 1;
    return *rest == '\0' || g_str_equal(directory, "/") ? rest : NULL;
}

char *files_relative(const char *directory, const char *path)
{
    const char *rest = files_below(directory, path);
    if (rest)
        return g_strdup(*rest ? rest : ".");
    g_autofree char *parent = g_path_get_dirname(directory);
    g_autofree char *from_parent = files_relative(parent, path);
    return g_build_filename("..", from_parent, NULL);
}

char *files_own_executable(void)
{
    char *path = g_file_read_link("/proc/self/exe", NULL);
    return path ? path : g_strdup("heddle");
}

char *files_resource(const char *name, GError **error)
{
    g_autofree char *executable = files_own_executable();
    g_autofree char *relative = g_build_filename("..", "..", "lib", "heddle", name, NULL);
    g_autofree char *path = g_canonicalize_filename(relative, executable);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&path);
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                "%s is missing: install heddle again, and keep its bin and lib directories together", path);
    return NULL;
}
