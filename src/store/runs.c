#include "store/runs.h"

#include "base/strings.h"
#include "store/sql.h"

#include <math.h>

enum { RECENT_RUNS = 1000, RECENT_BYTES = 16 << 20, LATE_CRASHES = 8, INPUT_DIGITS = 16 };

// The runs that started last, and any crash that arrived since the first of those did: a held upload comes late.
#define RECENT_SQL(which)                                                                                              \
    "WITH latest AS (SELECT rowid AS arrival, started, length(record) AS bytes FROM runs WHERE " which                 \
    "  ORDER BY started DESC LIMIT ?3), "                                                                              \
    "recent AS (SELECT arrival FROM (SELECT arrival, "                                                                 \
    "  sum(bytes) OVER (ORDER BY started DESC ROWS UNBOUNDED PRECEDING) AS total FROM latest) WHERE total <= ?4), "    \
    "late AS (SELECT rowid FROM runs WHERE " which " AND rowid > (SELECT min(arrival) FROM recent) "                   \
    "  AND rowid NOT IN recent AND version > 0 AND json_extract(record, '$.end') = 'crash' LIMIT ?5) "                 \
    "SELECT record FROM runs WHERE rowid IN (SELECT * FROM recent UNION ALL SELECT * FROM late) ORDER BY started DESC"

static bool is_sound(const StoredRun *run, json_int_t format, const char *end)
{
    return format == RUN_FORMAT && store_is_hex(run->id, ID_DIGITS) && store_is_hex(run->input, INPUT_DIGITS) &&
           store_is_name(run->program) && store_is_name(run->edition) && store_is_name(run->user) &&
           store_is_name(run->machine) && run->version >= 0 && run->started > 0 && run->seconds > 0 &&
           run->input_bytes >= 0 && (run->exited || run->crashed || g_str_equal(end, "signal"));
}

StoredRun *run_new(const json_t *record)
{
    StoredRun run = {.record = (json_t *)record};
    json_int_t format = 0, version = 0;
    const char *end = NULL;
    if (json_unpack(run.record, "{sI ss ss ss sI sF sF ss si ss ss ss sF}", "format", &format, "id", &run.id, "program",
                    &run.program, "edition", &run.edition, "version", &version, "started", &run.started, "seconds",
                    &run.seconds, "end", &end, "status", &run.status, "user", &run.user, "machine", &run.machine,
                    "input", &run.input, "input_bytes", &run.input_bytes) != 0)
        return NULL;
    run.version = version;
    run.exited = g_str_equal(end, "exit");
    run.crashed = g_str_equal(end, "crash");
    if (!is_sound(&run, format, end))
        return NULL;
    json_incref(run.record);
    return g_memdup2(&run, sizeof run);
}

void run_free(StoredRun *run)
{
    if (run)
        json_decref(run->record);
    g_free(run);
}

char *run_decode(const json_t *value)
{
    if (!json_is_string(value))
        return NULL;
    gsize size = 0;
    g_autofree guchar *bytes = g_base64_decode(json_string_value(value), &size);
    return g_strndup((const char *)bytes, size);
}

char *run_file(const StoredRun *run, const char *name)
{
    return run_decode(json_object_get(json_object_get(run->record, "files"), name));
}

static bool insert(Store *store, const StoredRun *run, bool *added, GError **error)
{
    if (!sql_run(store, "INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)",
                 json_pack("[ssfIssO]", run->id, run->program, run->started, (json_int_t)run->version, run->machine,
                           run->user, run->record),
                 error))
        return false;
    *added = sql_changes(store) > 0;
    return !*added || sql_run(store, "INSERT INTO tallies VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET runs = runs + 1",
                              json_pack("[sI]", run->program, (json_int_t)run->version), error);
}

RunIntake store_add_run(Store *store, const json_t *record, GError **error)
{
    g_autoptr(StoredRun) run = run_new(record);
    if (!run || json_dumpb(record, NULL, 0, JSON_COMPACT) > RUN_MOST_BYTES)
        return RUN_INVALID;
    json_auto_t *rows = sql_query(
        store, "SELECT time FROM programs LEFT JOIN horizons ON program = name WHERE name = ? AND edition = ?",
        json_pack("[ss]", run->program, run->edition), error);
    if (!rows)
        return RUN_FAILED;
    if (json_array_size(rows) == 0)
        return RUN_FOREIGN;
    if (run->started <= json_number_value(json_object_get(json_array_get(rows, 0), "time")))
        return RUN_KNOWN;
    bool added = false;
    if (!store_begin(store, error) || !store_end(store, insert(store, run, &added, error), error))
        return RUN_FAILED;
    return added ? RUN_ADDED : RUN_KNOWN;
}

GPtrArray *store_recent_runs(Store *store, const char *program, const char *machine, GError **error)
{
    json_auto_t *rows =
        sql_query(store, machine ? RECENT_SQL("program = ?1 AND machine = ?2") : RECENT_SQL("program = ?1"),
                  json_pack("[ss?iii]", program, machine, RECENT_RUNS, RECENT_BYTES, LATE_CRASHES), error);
    if (!rows)
        return NULL;
    GPtrArray *runs = g_ptr_array_new_with_free_func((GDestroyNotify)run_free);
    for (size_t i = json_array_size(rows); i-- > 0;) {
        json_auto_t *record =
            json_loads(json_string_value(json_object_get(json_array_get(rows, i), "record")), 0, NULL);
        StoredRun *run = run_new(record);
        if (run)
            g_ptr_array_add(runs, run);
    }
    return runs;
}

GPtrArray *store_run_machines(Store *store, const char *program, GError **error)
{
    json_auto_t *rows =
        sql_query(store, "SELECT machine FROM runs WHERE program = ? GROUP BY machine ORDER BY max(started) DESC",
                  json_pack("[s]", program), error);
    GPtrArray *machines = rows ? strings_new() : NULL;
    for (size_t i = 0; i < json_array_size(rows); i++)
        strings_add(machines, json_string_value(json_object_get(json_array_get(rows, i), "machine")));
    return machines;
}

json_t *store_count_runs(Store *store, const char *program, GError **error)
{
    json_auto_t *rows = sql_query(store, "SELECT CAST(version AS TEXT) AS number, runs FROM tallies WHERE program = ?",
                                  json_pack("[s]", program), error);
    json_t *counts = rows ? json_object() : NULL;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        json_object_set(counts, json_string_value(json_object_get(row, "number")), json_object_get(row, "runs"));
    }
    return counts;
}

static bool trim(Store *store, const char *program, gint64 bytes, GError **error)
{
    json_auto_t *rows = sql_query(
        store,
        "SELECT max(started) AS horizon FROM (SELECT started, "
        "  sum(length(record)) OVER (ORDER BY started DESC) AS total FROM runs WHERE program = ?) WHERE total > ?",
        json_pack("[sI]", program, (json_int_t)bytes), error);
    const json_t *horizon = json_object_get(json_array_get(rows, 0), "horizon");
    if (!json_is_number(horizon))
        return rows != NULL;
    // A record from a wrong clock must not shut out all that follow.
    double time = fmin(json_number_value(horizon), store_now());
    return sql_run(store, "DELETE FROM runs WHERE program = ? AND started <= ?", json_pack("[sf]", program, time),
                   error) &&
           sql_run(store, "REPLACE INTO horizons VALUES (?, ?)", json_pack("[sf]", program, time), error);
}

bool store_trim_runs(Store *store, const char *program, gint64 bytes, GError **error)
{
    return store_begin(store, error) && store_end(store, trim(store, program, bytes, error), error);
}
