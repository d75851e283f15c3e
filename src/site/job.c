#include "site/job.h"

#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/process.h"
#include "base/strings.h"
#include "store/records.h"

#include <unistd.h>

struct Job {
    json_t *lease; // without its document
    char *directory;
    Store *store;
    GHashTable *given; // the text of each record that it began with
    Background *process;
};

static const char *const changing[] = {"versions", "tracks", "steps", "lessons"};

GPtrArray *job_executables(const json_t *document, const char *machine)
{
    GPtrArray *objects = g_ptr_array_new();
    EACH_JSON (version, json_object_get(document, "versions")) {
        const char *type = member_text(version, "machine"), *artifact = member_text(version, "artifact");
        if (artifact && (!type || g_str_equal(type, machine)))
            g_ptr_array_add(objects, (void *)artifact);
    }
    return objects;
}

// The records that are not in `seen`, which then has them.
static json_t *unseen_records(const Job *job, GHashTable *seen, GError **error)
{
    json_auto_t *document = store_export(job->store, member_text(job->lease, "program"), EXPORT_HISTORY, error);
    json_t *unseen = document ? json_object() : NULL;
    for (size_t i = 0; unseen && i < G_N_ELEMENTS(changing); i++) {
        json_t *records = json_array();
        json_object_set_new(unseen, changing[i], records);
        EACH_JSON (record, json_object_get(document, changing[i]))
            if (g_hash_table_add(seen, json_dumps(record, JSON_COMPACT | JSON_SORT_KEYS)))
                json_array_append(records, record);
    }
    return unseen;
}

static bool stock(Job *job, const json_t *document, const JobSettings *settings, GError **error)
{
    g_autofree char *home = g_build_filename(job->directory, "store", NULL);
    if (!(job->store = store_open(home, error)) ||
        !store_import(job->store, member_text(job->lease, "program"), document, error))
        return false;
    g_autoptr(GPtrArray) objects = job_executables(document, member_text(job->lease, "machine"));
    g_ptr_array_add(objects, (void *)member_text(json_array_get(json_object_get(document, "programs"), 0), "snapshot"));
    EACH (const char, object, objects)
        if (!settings->fetch(job->store, object, settings->data, error))
            return false;
    json_auto_t *given = unseen_records(job, job->given, error);
    return given != NULL;
}

static bool launch(Job *job, const char *const *wrapper, GError **error)
{
    g_autoptr(GPtrArray) argv = strings_new();
    g_ptr_array_add(argv, files_own_executable());
    strings_add_all(argv, wrapper);
    // Where the program was first tuned says nothing of this machine.
    strings_add_all(argv, ARGV("improve", member_text(job->lease, "program"), "--json", "--executor", "local",
                               "--scratch", job->directory));
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "HEDDLE_HOME", store_home(job->store), TRUE);
    return (job->process = background_start(strings_vector(argv), environment, job->directory, error)) != NULL;
}

Job *job_start(const json_t *lease, const JobSettings *settings, GError **error)
{
    if (!store_is_name(member_text(lease, "program")) || !store_is_name(member_text(lease, "machine")) ||
        !store_is_hex(member_text(lease, "id"), ID_DIGITS) || member_number(lease, "seconds") <= 0) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "the site sent a malformed lease");
        return NULL;
    }
    g_autoptr(Job) job = g_new0(Job, 1);
    job->lease = json_copy((json_t *)lease);
    json_object_del(job->lease, "document");
    job->given = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    bool ok = (job->directory = files_make_temporary(settings->directory, error)) &&
              stock(job, json_object_get(lease, "document"), settings, error) && launch(job, settings->wrapper, error);
    return ok ? g_steal_pointer(&job) : NULL;
}

void job_free(Job *job)
{
    if (!job)
        return;
    background_free(job->process);
    store_free(job->store);
    if (job->directory)
        files_remove(job->directory);
    g_free(job->directory);
    g_hash_table_unref(job->given);
    json_decref(job->lease);
    g_free(job);
}

const json_t *job_lease(const Job *job)
{
    return job->lease;
}

const Store *job_store(const Job *job)
{
    return job->store;
}

GPid job_session(const Job *job)
{
    return background_session(job->process);
}

bool job_is_running(const Job *job)
{
    return background_is_running(job->process);
}

json_t *job_result(Job *job, GError **error)
{
    g_autofree char *output = background_output(job->process, error);
    json_auto_t *report = output ? json_loads(output, 0, NULL) : NULL;
    json_t *result = output ? unseen_records(job, job->given, error) : NULL;
    json_object_set(result, "events", json_object_get(report, "events"));
    return result;
}

json_t *job_failure(const GError *failure)
{
    g_autofree char *reason = exchange_printable(failure->message);
    return json_pack("{ss}", "reason", reason);
}

bool job_check_user(bool allowed, GError **error)
{
    if (allowed || geteuid() != 0)
        return true;
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE,
                "the site's work would run as root; use another user, or give --allow-root");
    return false;
}
