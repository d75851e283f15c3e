// The files in the prefix: bin/NAME, and in libexec/heddle/NAME all that it needs to run without the store.
#include "adapt/route.h"

#include "base/error.h"
#include "base/files.h"
#include "runtime/launcher.h"
#include "store/objects.h"

#include <errno.h>

enum { PUBLIC_MODE = 0755 };

char *launcher_path(const char *prefix, const char *name)
{
    return g_build_filename(prefix, "bin", name, NULL);
}

static char *support_folder(const char *prefix, const char *name)
{
    return g_build_filename(prefix, "libexec", "heddle", name, NULL);
}

// The settings in a launcher's bytes, or NULL if they are not a launcher's.
static LauncherSettings *find_settings(char *bytes, size_t size)
{
    static const char mark[sizeof(LauncherSettings){0}.mark] = LAUNCHER_MARK;
    char *found = bytes ? memmem(bytes, size, mark, sizeof mark) : NULL;
    bool whole = found && (size_t)(found - bytes) + sizeof(LauncherSettings) <= size &&
                 (size_t)(found - bytes) % G_ALIGNOF(LauncherSettings) == 0;
    return whole ? (void *)found : NULL;
}

// The home of the store whose launcher of `name` is at `path`, or NULL.
static char *home_of_launcher(const char *path, const char *name)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    const LauncherSettings *settings =
        file ? find_settings(g_mapped_file_get_contents(file), g_mapped_file_get_length(file)) : NULL;
    bool found = settings && strncmp(settings->name, name, sizeof settings->name) == 0;
    return found ? g_strndup(settings->home, sizeof settings->home) : NULL;
}

bool launcher_check(const char *prefix, const char *name, GError **error)
{
    g_autofree char *path = launcher_path(prefix, name);
    g_autofree char *home = home_of_launcher(path, name);
    struct stat status;
    if (!home && lstat(path, &status) == 0) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "%s exists, and heddle did not put it there; remove it, or choose another --name or --prefix",
                    path);
        return false;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    while (access(folder, F_OK) != 0 && errno == ENOENT) {
        g_autofree char *child = folder;
        folder = g_path_get_dirname(child);
    }
    g_autofree char *inside = g_strconcat(folder, "/.", NULL);
    if (access(inside, W_OK | X_OK) == 0)
        return true;
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot write %s: %s; choose another --prefix", path,
                g_strerror(errno));
    return false;
}

static bool write_launcher(const Life *life, const char *path, const char *original, const char *sampler,
                           GError **error)
{
    g_autofree char *template = files_resource("launcher", error), *bytes = NULL;
    gsize size = 0;
    if (!template || !g_file_get_contents(template, &bytes, &size, error))
        return false;
    LauncherSettings *settings = find_settings(bytes, size);
    if (!settings) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "%s is damaged; install heddle again", template);
        return false;
    }
    // Each path has just been used, so it fits.
    settings->features = (uint64_t)life_version(life, 0)->features;
    g_strlcpy(settings->name, life->program->name, sizeof settings->name);
    g_strlcpy(settings->home, store_home(life->store), sizeof settings->home);
    g_strlcpy(settings->original, original, sizeof settings->original);
    g_strlcpy(settings->sampler, sampler, sizeof settings->sampler);
    return object_write(path, bytes, size, PUBLIC_MODE, error);
}

bool launcher_place(const Life *life, const char *prefix, GError **error)
{
    const char *name = life->program->name;
    g_autofree char *path = launcher_path(prefix, name), *bin = g_path_get_dirname(path);
    g_autofree char *support = support_folder(prefix, name);
    g_autofree char *original = g_build_filename(support, name, NULL);
    g_autofree char *sampler = g_build_filename(support, ".sampler.so", NULL);
    g_autofree char *object = object_path(life->store, life_version(life, 0)->artifact);
    g_autofree char *library = files_resource("launcher-sampler.so", error);
    return library && files_make_directory(bin, error) && files_make_directory(support, error) &&
           object_copy(object, original, PUBLIC_MODE, error) && object_copy(library, sampler, PUBLIC_MODE, error) &&
           write_launcher(life, path, original, sampler, error);
}

bool launcher_remove(const Store *store, const char *prefix, const char *name, GError **error)
{
    g_autofree char *path = launcher_path(prefix, name), *home = home_of_launcher(path, name);
    if (home && !g_str_equal(home, store_home(store)))
        return true;
    if (home && unlink(path) != 0) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot remove %s: %s", path, g_strerror(errno));
        return false;
    }
    g_autofree char *support = support_folder(prefix, name), *parent = g_path_get_dirname(support);
    files_remove(support);
    rmdir(parent);
    return true;
}
