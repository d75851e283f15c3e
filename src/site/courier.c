#include "site/courier.h"

#include "adapt/adapt.h"
#include "adapt/route.h"
#include "base/each.h"
#include "base/error.h"
#include "base/progress.h"
#include "site/job.h"
#include "store/objects.h"

#include <unistd.h>

// A larger record goes alone.
enum { BATCH_BYTES = 1 << 19 };

// Records on their way.
typedef struct {
    Client *client;
    json_t *records;
    GPtrArray *paths; // their files, if they have any; borrowed
    size_t bytes;
    guint sent;
} Parcel;

static void parcel_clear(Parcel *parcel)
{
    json_decref(parcel->records);
    g_ptr_array_unref(parcel->paths);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parcel, parcel_clear)

static bool parcel_send(Parcel *parcel, GError **error)
{
    if (json_array_size(parcel->records) == 0)
        return true;
    json_auto_t *body = json_pack("{sO}", "records", parcel->records);
    json_auto_t *counts = client_call(parcel->client, "POST", "/api/feedback", body, error);
    if (!counts)
        return false;
    json_int_t foreign = member_integer(counts, "foreign"), invalid = member_integer(counts, "invalid");
    if (foreign || invalid)
        progress_warn("the site has no use for %" JSON_INTEGER_FORMAT " records of programs that it lacks, and "
                      "%" JSON_INTEGER_FORMAT " that are malformed or dated in the future",
                      foreign, invalid);
    EACH (const char, path, parcel->paths)
        unlink(path);
    parcel->sent += (guint)json_array_size(parcel->records);
    parcel->bytes = 0;
    json_array_clear(parcel->records);
    g_ptr_array_set_size(parcel->paths, 0);
    return true;
}

// `path` may be NULL.
static bool parcel_add(Parcel *parcel, json_t *record, const char *path, GError **error)
{
    size_t bytes = json_dumpb(record, NULL, 0, JSON_COMPACT);
    if (bytes > RUN_MOST_BYTES) { // no store takes it, and it must not hold up the rest
        if (path)
            unlink(path);
        return true;
    }
    bool full = parcel->bytes + bytes > BATCH_BYTES || json_array_size(parcel->records) == SITE_BATCH_LIMIT;
    if (full && !parcel_send(parcel, error))
        return false;
    json_array_append(parcel->records, record);
    parcel->bytes += bytes;
    if (path)
        g_ptr_array_add(parcel->paths, (void *)path);
    return true;
}

static bool send_spool(Parcel *parcel, Store *store, GError **error)
{
    g_autoptr(GPtrArray) placements = store_load(store, &placements_table, NULL, error);
    if (!placements)
        return false;
    g_autoptr(GPtrArray) paths = spool_list(store, G_MAXUINT);
    EACH (const char, path, paths) {
        json_auto_t *record = NULL;
        if (spool_read(path, &record) && spool_is_managed(record, placements) &&
            !parcel_add(parcel, record, path, error))
            return false;
    }
    return parcel_send(parcel, error);
}

bool courier_upload(Client *client, Store *store, guint *sent, GError **error)
{
    g_auto(Parcel) parcel = {.client = client, .records = json_array(), .paths = g_ptr_array_new()};
    // The drain takes in what belongs to this machine alone, and tells launchers that the spool has room again.
    bool ok = send_spool(&parcel, store, error) && spool_drain(store, error);
    *sent = parcel.sent;
    return ok;
}

// Once the site makes versions of its own, only the original has the same number here and there.
static bool send_runs(Client *client, Store *store, const char *name, bool all_versions, GError **error)
{
    g_auto(Parcel) parcel = {.client = client, .records = json_array(), .paths = g_ptr_array_new()};
    g_autoptr(GPtrArray) runs = store_recent_runs(store, name, NULL, error);
    if (!runs)
        return false;
    EACH (const StoredRun, run, runs)
        if ((all_versions || run->version == 0) && !parcel_add(&parcel, run->record, NULL, error))
            return false;
    return parcel_send(&parcel, error);
}

// The site's records replace all that this store had, since versions that were made here may have the same numbers.
static bool replace_records(Store *store, const json_t *document, const Placement *placement, GError **error)
{
    return store_remove_program(store, placement->program, error) &&
           store_import(store, placement->program, document, error) &&
           store_save(store, &placements_table, placement, error);
}

// Sets `prefix` to where the launcher is, if there is one.
static bool adopt(Client *client, Store *store, const char *name, const json_t *document, char **prefix, GError **error)
{
    g_autoptr(StoreLock) lock = store_lock(store, name, error);
    g_autoptr(GPtrArray) programs = lock ? store_load(store, &programs_table, name, error) : NULL;
    g_autoptr(GPtrArray) placements = programs ? store_load(store, &placements_table, name, error) : NULL;
    if (!placements)
        return false;
    const Placement *placed = placements->len ? placements->pdata[0] : NULL;
    const char *edition = member_text(json_array_get(json_object_get(document, "programs"), 0), "edition");
    bool local = programs->len && !(placed && placed->managed);
    if (local && g_strcmp0(((const StoredProgram *)programs->pdata[0])->edition, edition) != 0) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "another %s is installed here; heddle uninstall makes way for the site's", name);
        return false;
    }
    if (placed) {
        g_free(*prefix);
        *prefix = g_strdup(placed->prefix);
    }
    // Runs that stayed in the spool would be uploaded later, and pass for those of the site's versions.
    if (!launcher_check(*prefix, name, error) ||
        (local && (!spool_drain(store, error) || !send_runs(client, store, name, false, error))))
        return false;
    if (local)
        route_remove(store, name);
    Placement placement = {(char *)name, *prefix, true};
    return store_begin(store, error) && store_end(store, replace_records(store, document, &placement, error), error);
}

char *courier_fetch(Client *client, Store *store, const char *name, const char *prefix, GError **error)
{
    g_autofree char *route = client_path("programs", name, "/versions"), *place = g_strdup(prefix);
    json_auto_t *answer =
        exchange_check_name(name, "a program's name", error) ? client_call(client, "GET", route, NULL, error) : NULL;
    const json_t *document = NULL;
    const char *revision = NULL;
    if (!answer || !exchange_unpack(answer, error, "{so ss}", "document", &document, "revision", &revision))
        return NULL;
    g_autoptr(GPtrArray) objects = job_executables(document, adapt_machine());
    EACH (const char, object, objects)
        if (!client_get_object(client, store, object, error))
            return NULL;
    bool ok = adopt(client, store, name, document, &place, error) && adapt_place(store, name, place, true, error) &&
              objects_collect(store, error);
    return ok ? g_strdup(revision) : NULL;
}

static bool send_objects(Client *client, Store *store, const json_t *document, GError **error)
{
    EACH_JSON (version, json_object_get(document, "versions"))
        if (member_text(version, "artifact") &&
            !client_put_object(client, store, member_text(version, "artifact"), error))
            return false;
    return client_put_object(client, store,
                             member_text(json_array_get(json_object_get(document, "programs"), 0), "snapshot"), error);
}

json_t *courier_register(Client *client, Store *store, const char *name, GError **error)
{
    g_autoptr(Life) life = spool_drain(store, error) ? life_open(store, name, LIFE_CHANGE, error) : NULL;
    if (life && life->placement && life->placement->managed) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "%s came from a site, without its sources; heddle install makes a new edition to register", name);
        return NULL;
    }
    json_auto_t *document = life ? store_export(store, name, EXPORT_HISTORY, error) : NULL;
    if (!document || !send_objects(client, store, document, error))
        return NULL;
    // What other programs here have taught stays here.
    json_t *lessons = json_object_get(document, "lessons");
    for (size_t i = json_array_size(lessons); i-- > 0;)
        if (!g_str_equal(member_text(json_array_get(lessons, i), "program"), name))
            json_array_remove(lessons, i);
    g_autofree char *route = client_path("programs", name, "");
    json_auto_t *answer = client_call(client, "PUT", route, document, error);
    bool is_new = json_is_true(json_object_get(answer, "new"));
    return answer && send_runs(client, store, name, is_new, error) ? json_incref(answer) : NULL;
}
