#include "store/runs.h"

#include "base/each.h"
#include "base/files.h"
#include "base/strings.h"
#include "runtime/launcher.h"
#include "store/records.h"

#include <unistd.h>

enum { BATCH = 1000 };

// A run can take days, and its probe's files lie in the spool until it ends.
#define ABANDONED_SECONDS (30 * 24 * 3600.0)

static GPtrArray *list(const Store *store, bool records, guint most)
{
    GPtrArray *paths = strings_new();
    g_autofree char *spool = g_build_filename(store_home(store), "spool", NULL);
    g_autoptr(GDir) directory = g_dir_open(spool, 0, NULL);
    for (const char *name; directory && paths->len < most && (name = g_dir_read_name(directory));)
        if (g_str_has_suffix(name, ".json") == records)
            g_ptr_array_add(paths, g_build_filename(spool, name, NULL));
    return paths;
}

GPtrArray *spool_list(const Store *store, guint most)
{
    return list(store, true, most);
}

bool spool_read(const char *path, json_t **record)
{
    g_autofree char *text = NULL;
    gsize size = 0;
    bool readable = g_file_get_contents(path, &text, &size, NULL);
    *record = readable ? json_loadb(text, size, 0, NULL) : NULL;
    return readable;
}

bool spool_is_managed(const json_t *record, const GPtrArray *placements)
{
    EACH (const Placement, placement, placements)
        if (g_strcmp0(placement->program, json_string_value(json_object_get(record, "program"))) == 0)
            return placement->managed;
    return false;
}

// An agent uploads a managed program's records, and a newer heddle may read a newer format.
static bool stays(const json_t *record, const GPtrArray *placements)
{
    return spool_is_managed(record, placements) || json_integer_value(json_object_get(record, "format")) > RUN_FORMAT;
}

static bool add_batch(Store *store, const GPtrArray *paths, guint first, GPtrArray *taken, GError **error)
{
    g_autoptr(GPtrArray) placements = store_load(store, &placements_table, NULL, error);
    for (guint i = first; placements && i < MIN(paths->len, first + BATCH); i++) {
        json_auto_t *record = NULL;
        if (!spool_read(paths->pdata[i], &record) || stays(record, placements))
            continue;
        if (store_add_run(store, record, error) == RUN_FAILED)
            return false;
        g_ptr_array_add(taken, paths->pdata[i]);
    }
    return placements != NULL;
}

bool spool_drain(Store *store, GError **error)
{
    g_autoptr(GPtrArray) paths = spool_list(store, G_MAXUINT);
    for (guint first = 0; first < paths->len; first += BATCH) {
        // A file goes only after its record is on disk. Reading it twice does no harm.
        g_autoptr(GPtrArray) taken = g_ptr_array_new();
        if (!store_begin(store, error) || !store_end(store, add_batch(store, paths, first, taken, error), error))
            return false;
        EACH (const char, path, taken)
            unlink(path);
    }
    g_autofree char *full = g_build_filename(store_home(store), "spool", SPOOL_FULL, NULL);
    unlink(full);
    g_autoptr(GPtrArray) others = list(store, false, G_MAXUINT);
    struct stat status;
    EACH (const char, path, others)
        if (lstat(path, &status) == 0 && store_now() - (double)status.st_mtime > ABANDONED_SECONDS)
            files_remove(path);
    return true;
}
