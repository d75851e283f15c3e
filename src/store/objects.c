#include "store/objects.h"

#include "base/error.h"
#include "base/files.h"
#include "store/sql.h"

#include <fcntl.h>
#include <unistd.h>

#define GRACE_SECONDS 3600

char *object_path(const Store *store, const char *sha256)
{
    g_assert(store_is_hex(sha256, SHA256_DIGITS));
    return g_build_filename(store_home(store), "objects", sha256, NULL);
}

gint64 object_size(const Store *store, const char *sha256)
{
    g_autofree char *path = object_path(store, sha256);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

bool object_write(const char *to, const void *data, size_t size, int mode, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (g_file_set_contents_full(to, data ? data : "", (gssize)size,
                                 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, mode, &failure))
        return true;
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot write %s: %s", to, failure->message);
    return false;
}

bool object_copy(const char *from, const char *to, int mode, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(from, FALSE, error);
    return file && object_write(to, g_mapped_file_get_contents(file), g_mapped_file_get_length(file), mode, error);
}

char *object_add(const Store *store, const char *path, const char *expected, GError **error)
{
    g_autofree char *sha256 = files_sha256(path, error);
    if (!sha256)
        return NULL;
    if (expected && !g_str_equal(expected, sha256)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "the file's SHA-256 is %s, not %s", sha256, expected);
        return NULL;
    }
    g_autofree char *object = object_path(store, sha256);
    // One that is there already becomes young again, and so safe from collection.
    bool ok = utimensat(AT_FDCWD, object, NULL, 0) == 0 || object_copy(path, object, S_IRUSR | S_IXUSR, error);
    return ok ? g_steal_pointer(&sha256) : NULL;
}

bool object_release(Store *store, const char *sha256, GError **error)
{
    json_auto_t *rows = sql_query(
        store, "SELECT 1 FROM programs WHERE snapshot = ?1 UNION ALL SELECT 1 FROM versions WHERE artifact = ?1",
        json_pack("[s]", sha256), error);
    g_autofree char *path = object_path(store, sha256);
    if (rows && json_array_size(rows) == 0)
        unlink(path);
    return rows != NULL;
}

bool objects_collect(Store *store, GError **error)
{
    g_autofree char *objects = g_build_filename(store_home(store), "objects", NULL);
    g_autoptr(GDir) directory = g_dir_open(objects, 0, error);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        g_autofree char *path = g_build_filename(objects, name, NULL);
        struct stat status;
        if (lstat(path, &status) != 0 || store_now() - (double)status.st_mtime < GRACE_SECONDS)
            continue;
        if (!store_is_hex(name, SHA256_DIGITS))
            unlink(path); // a write that was cut short
        else if (!object_release(store, name, error))
            return false;
    }
    return directory != NULL;
}
