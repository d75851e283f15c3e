#include "site/site.h"

#include "base/error.h"
#include "base/progress.h"
#include "store/objects.h"

#define REVISE "UPDATE site_programs SET revision = lower(hex(randomblob(8))) WHERE program = NEW.program; "

#define IDLE_DAYS 30.0
#define SILENT_DAYS 90.0

enum { EVENTS_KEPT = 10000, EVENTS_SHOWN = 100 };

static const char *const steps[] = {
    "CREATE TABLE site_tokens (name TEXT PRIMARY KEY, role TEXT NOT NULL, hash TEXT NOT NULL UNIQUE, "
    "  issued REAL NOT NULL) STRICT;"

    "CREATE TABLE site_machines (name TEXT PRIMARY KEY, token TEXT NOT NULL, type TEXT NOT NULL, "
    "  free_bytes INTEGER NOT NULL, works INTEGER NOT NULL, idle_for REAL NOT NULL, spooled INTEGER NOT NULL, "
    "  seen REAL NOT NULL) STRICT;"
    "CREATE INDEX site_machines_by_token ON site_machines (token);"
    "CREATE TABLE site_idle (machine TEXT NOT NULL REFERENCES site_machines ON DELETE CASCADE, day INTEGER NOT NULL, "
    "  seconds REAL NOT NULL, PRIMARY KEY (machine, day)) STRICT, WITHOUT ROWID;"

    // `revision` changes whenever a version does. `stale` says that something has happened since the last analysis.
    "CREATE TABLE site_programs (" OF_PROGRAM "priority INTEGER NOT NULL, revision TEXT NOT NULL, "
    "  runs INTEGER NOT NULL, stale INTEGER NOT NULL, analysed REAL NOT NULL, compiled REAL NOT NULL, "
    "  PRIMARY KEY (program)) STRICT;"
    "CREATE TRIGGER site_version_added AFTER INSERT ON versions BEGIN " REVISE "END;"
    "CREATE TRIGGER site_version_changed AFTER UPDATE ON versions BEGIN " REVISE "END;"

    "CREATE TABLE site_users (" OF_PROGRAM "user TEXT NOT NULL, runs INTEGER NOT NULL, last REAL NOT NULL, "
    "  PRIMARY KEY (program, user)) STRICT, WITHOUT ROWID;"
    "CREATE TABLE site_gains (" OF_PROGRAM "machine TEXT NOT NULL, time REAL NOT NULL, version INTEGER NOT NULL, "
    "  gain REAL NOT NULL) STRICT;"
    "CREATE INDEX site_gains_by_program ON site_gains (program, machine);"
    "CREATE TABLE site_events (time REAL NOT NULL, program TEXT NOT NULL, kind TEXT NOT NULL, "
    "  text TEXT NOT NULL) STRICT;"

    "CREATE TABLE site_jobs (" OF_PROGRAM "machine TEXT NOT NULL, queued REAL NOT NULL, failures INTEGER NOT NULL, "
    "  not_before REAL NOT NULL, PRIMARY KEY (program, machine)) STRICT;"
    // One to a program, since its worker numbers the new versions. The server's own has the token "".
    "CREATE TABLE site_leases (id TEXT PRIMARY KEY, " OF_PROGRAM "machine TEXT NOT NULL, holder TEXT NOT NULL, "
    "  token TEXT NOT NULL, begun REAL NOT NULL, expires REAL NOT NULL, UNIQUE (program)) STRICT;",
};

Site *site_open(const char *home, GError **error)
{
    static const Schema schema = {"site", steps, G_N_ELEMENTS(steps)};
    g_autoptr(Site) site = g_new(Site, 1);
    *site = (Site){.store = store_open(home, error)};
    // A site's store is on a local disk, where a write-ahead log makes a commit one flush in place of three.
    bool ok = site->store && sql_migrate(site->store, &schema, error) &&
              sql_script(site->store, "PRAGMA journal_mode = WAL; PRAGMA cache_size = -32768", error);
    return ok ? g_steal_pointer(&site) : NULL;
}

void site_close(Site *site)
{
    if (site)
        store_free(site->store);
    g_free(site);
}

bool site_owns(Store *store)
{
    json_auto_t *rows = sql_query(store, "SELECT 1 FROM schemas WHERE name = 'site'", NULL, NULL);
    return json_array_size(rows) > 0;
}

StoreLock *site_claim(const Store *store, const char *role, GError **error)
{
    g_autofree char *name = g_strconcat("@site-", role, NULL);
    StoreLock *lock = store_lock(store, name, NULL);
    if (!lock)
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot lock the store in %s; is another %s using it?",
                    store_home(store), role);
    return lock;
}

json_t *site_row(Site *site, const char *sql, json_t *parameters, GError **error, HttpStatus status, const char *format,
                 ...)
{
    json_auto_t *rows = sql_query(site->store, sql, parameters, error);
    if (rows && json_array_size(rows) == 0) {
        va_list arguments;
        va_start(arguments, format);
        g_propagate_error(error, g_error_new_valist(SITE_ERROR, (int)status, format, arguments));
        va_end(arguments);
    }
    return json_incref(json_array_get(rows, 0));
}

bool site_add_rows(Site *site, json_t *answer, const char *key, const char *sql, json_t *parameters, GError **error)
{
    return json_object_set_new(answer, key, sql_query(site->store, sql, parameters, error)) == 0;
}

bool site_tell(Site *site, double now, const char *program, const char *kind, const char *text, GError **error)
{
    g_autofree char *shown = exchange_printable(text);
    progress_step("%s: %s", program, shown);
    return sql_run(site->store, "INSERT INTO site_events VALUES (?, ?, substr(?, 1, 32), ?)",
                   json_pack("[fsss]", now, program, kind, shown), error);
}

json_t *site_events(const Call *call, GError **error)
{
    const char *sql = "SELECT * FROM site_events ORDER BY rowid DESC LIMIT ?";
    return json_pack("{so}", "events", sql_query(call->site->store, sql, json_pack("[i]", EVENTS_SHOWN), error));
}

bool site_tidy(Site *site, double now, GError **error)
{
    return sql_run(site->store, "DELETE FROM site_events WHERE rowid <= (SELECT max(rowid) FROM site_events) - ?",
                   json_pack("[i]", EVENTS_KEPT), error) &&
           sql_run(site->store, "DELETE FROM site_idle WHERE day < ?", json_pack("[f]", now / DAY_SECONDS - IDLE_DAYS),
                   error) &&
           sql_run(site->store, "DELETE FROM site_machines WHERE seen < ?",
                   json_pack("[f]", now - SILENT_DAYS * DAY_SECONDS), error) &&
           objects_collect(site->store, error);
}
