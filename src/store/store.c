#include "store/sql.h"

#include "base/error.h"
#include "base/files.h"
#include "store/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <unistd.h>

#define DATABASE "store.db"

enum { BUSY_MILLISECONDS = 10000, LONGEST_NAME = 64 };

struct Store {
    char *home;
    sqlite3 *database;
    GHashTable *statements; // SQL -> sqlite3_stmt
    unsigned depth;         // of open transactions
};

struct StoreLock {
    int file;
};

static bool fail(const Store *store, GError **error)
{
    const char *advice = "";
    switch (sqlite3_errcode(store->database)) {
    case SQLITE_BUSY: advice = "; another process is using it, so try again later"; break;
    case SQLITE_FULL: advice = "; free some space and try again"; break;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB: advice = "; installed programs still run, so move the directory away and install them again";
    default: break;
    }
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot use the store in %s: %s%s", store->home,
                sqlite3_errmsg(store->database), advice);
    return false;
}

static int bind_value(sqlite3_stmt *statement, int index, const json_t *value)
{
    switch (json_typeof(value)) {
    case JSON_NULL: return sqlite3_bind_null(statement, index);
    case JSON_TRUE:
    case JSON_FALSE: return sqlite3_bind_int(statement, index, json_is_true(value));
    case JSON_INTEGER: return sqlite3_bind_int64(statement, index, json_integer_value(value));
    case JSON_REAL: return sqlite3_bind_double(statement, index, json_real_value(value));
    case JSON_STRING: return sqlite3_bind_text(statement, index, json_string_value(value), -1, SQLITE_STATIC);
    default: return sqlite3_bind_text(statement, index, json_dumps(value, JSON_COMPACT), -1, free);
    }
}

static json_t *column_value(sqlite3_stmt *statement, int index)
{
    switch (sqlite3_column_type(statement, index)) {
    case SQLITE_NULL: return json_null();
    case SQLITE_INTEGER: return json_integer(sqlite3_column_int64(statement, index));
    case SQLITE_FLOAT: return json_real(sqlite3_column_double(statement, index));
    default: return json_string((const char *)sqlite3_column_text(statement, index));
    }
}

static sqlite3_stmt *prepare(Store *store, const char *sql)
{
    sqlite3_stmt *statement = g_hash_table_lookup(store->statements, sql);
    if (!statement && sqlite3_prepare_v2(store->database, sql, -1, &statement, NULL) == SQLITE_OK)
        g_hash_table_insert(store->statements, g_strdup(sql), statement);
    return statement;
}

json_t *sql_query(Store *store, const char *sql, json_t *parameters, GError **error)
{
    json_auto_t *values = parameters;
    sqlite3_stmt *statement = prepare(store, sql);
    if (!statement) {
        fail(store, error);
        return NULL;
    }
    // json_pack gives no array at all for text that is not UTF-8.
    if (json_array_size(values) != (size_t)sqlite3_bind_parameter_count(statement)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "the store takes only UTF-8 text and finite numbers");
        return NULL;
    }
    int status = SQLITE_OK;
    for (size_t i = 0; status == SQLITE_OK && i < json_array_size(values); i++)
        status = bind_value(statement, (int)i + 1, json_array_get(values, i));
    json_auto_t *rows = json_array();
    while ((status == SQLITE_OK || status == SQLITE_ROW) && (status = sqlite3_step(statement)) == SQLITE_ROW) {
        json_t *row = json_object();
        for (int i = 0; i < sqlite3_column_count(statement); i++)
            json_object_set_new(row, sqlite3_column_name(statement, i), column_value(statement, i));
        json_array_append_new(rows, row);
    }
    bool done = status == SQLITE_DONE || fail(store, error);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return done ? json_incref(rows) : NULL;
}

bool sql_run(Store *store, const char *sql, json_t *parameters, GError **error)
{
    json_auto_t *rows = sql_query(store, sql, parameters, error);
    return rows != NULL;
}

bool sql_script(Store *store, const char *sql, GError **error)
{
    return sqlite3_exec(store->database, sql, NULL, NULL, NULL) == SQLITE_OK || fail(store, error);
}

int sql_changes(const Store *store)
{
    return sqlite3_changes(store->database);
}

bool store_in_transaction(const Store *store)
{
    return store->depth > 0;
}

bool store_begin(Store *store, GError **error)
{
    if (!sql_script(store, store->depth ? "SAVEPOINT inner" : "BEGIN IMMEDIATE", error))
        return false;
    store->depth++;
    return true;
}

bool store_end(Store *store, bool ok, GError **error)
{
    g_assert(store->depth > 0);
    store->depth--;
    if (ok && sql_script(store, store->depth ? "RELEASE inner" : "COMMIT", error))
        return true;
    // After some errors SQLite has undone everything already, and this one then means nothing.
    sql_script(store, store->depth ? "ROLLBACK TO inner; RELEASE inner" : "ROLLBACK", NULL);
    return false;
}

static bool read_version(Store *store, const Schema *schema, int *version, GError **error)
{
    json_auto_t *rows =
        sql_query(store, "SELECT version FROM schemas WHERE name = ?", json_pack("[s]", schema->name), error);
    *version = (int)json_integer_value(json_object_get(json_array_get(rows, 0), "version"));
    if (*version <= schema->count)
        return rows != NULL;
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                "the store in %s was written by a newer heddle: its format is %d, and this one reads up to %d. "
                "Upgrade heddle, or set HEDDLE_HOME to another directory.",
                store->home, *version, schema->count);
    return false;
}

static bool take_steps(Store *store, const Schema *schema, GError **error)
{
    int version = 0;
    if (!read_version(store, schema, &version, error))
        return false;
    for (; version < schema->count; version++)
        if (!sql_script(store, schema->steps[version], error))
            return false;
    return sql_run(store, "REPLACE INTO schemas VALUES (?, ?)", json_pack("[si]", schema->name, version), error);
}

bool sql_migrate(Store *store, const Schema *schema, GError **error)
{
    // Reading comes first, so that opening a current store never waits for a writer.
    int version = 0;
    if (!sql_script(store, "CREATE TABLE IF NOT EXISTS schemas (name TEXT PRIMARY KEY, version INTEGER NOT NULL)",
                    error) ||
        !read_version(store, schema, &version, error))
        return false;
    return version == schema->count ||
           (store_begin(store, error) && store_end(store, take_steps(store, schema, error), error));
}

char *store_default_home(void)
{
    const char *home = g_getenv("HEDDLE_HOME");
    return home && *home ? g_canonicalize_filename(home, NULL)
                         : g_build_filename(g_get_user_data_dir(), "heddle", NULL);
}

bool store_exists(const char *home)
{
    g_autofree char *path = g_build_filename(home, DATABASE, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

// The home itself may be a directory that the user made, so each thing in it is private too.
static bool make_home(const char *home, const char *database, GError **error)
{
    static const char *const folders[] = {"objects", "programs", "spool", "locks"};
    bool ok = true;
    for (gsize i = 0; ok && i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = g_build_filename(home, folders[i], NULL);
        ok = g_mkdir_with_parents(path, S_IRWXU) == 0;
    }
    // Closing a database that is open elsewhere in this process would drop SQLite's locks on it.
    if (ok && (mknod(database, S_IFREG | S_IRUSR | S_IWUSR, 0) == 0 || errno == EEXIST))
        return true;
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                "cannot make the store in %s: %s; set HEDDLE_HOME to a directory that you can write", home,
                g_strerror(errno));
    return false;
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

Store *store_open(const char *home, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    store->home = g_canonicalize_filename(home, NULL);
    store->statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize);
    g_autofree char *path = g_build_filename(store->home, DATABASE, NULL);
    bool fresh = !store_exists(store->home);
    if (!make_home(store->home, path, error))
        return NULL;
    if (sqlite3_open_v2(path, &store->database, SQLITE_OPEN_READWRITE, NULL) != SQLITE_OK) {
        fail(store, error);
        return NULL;
    }
    sqlite3_busy_timeout(store->database, BUSY_MILLISECONDS);
    // The journal stays a rollback journal: homes are often on NFS, where WAL does not work.
    bool ok =
        (!fresh || sql_script(store, "PRAGMA auto_vacuum = FULL", error)) &&
        sql_script(store, "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON", error) &&
        sql_migrate(store, &store_schema, error);
    return ok ? g_steal_pointer(&store) : NULL;
}

void store_free(Store *store)
{
    if (!store)
        return;
    g_hash_table_unref(store->statements);
    sqlite3_close(store->database);
    g_free(store->home);
    g_free(store);
}

const char *store_home(const Store *store)
{
    return store->home;
}

bool store_is_name(const char *name)
{
    size_t length = name ? strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.+@-") : 0;
    return length > 0 && length <= LONGEST_NAME && !name[length] && *name != '.' && *name != '-';
}

bool store_is_hex(const char *text, size_t digits)
{
    return text && strspn(text, "0123456789abcdef") == digits && !text[digits];
}

char *store_new_id(void)
{
    g_autofree char *random = g_uuid_string_random();
    return g_compute_checksum_for_string(G_CHECKSUM_MD5, random, -1);
}

double store_now(void)
{
    return (double)g_get_real_time() / G_USEC_PER_SEC;
}

StoreLock *store_lock(const Store *store, const char *program, GError **error)
{
    g_assert(store_is_name(program));
    g_autofree char *path = g_build_filename(store->home, "locks", program, NULL);
    g_autoptr(StoreLock) lock = g_new(StoreLock, 1);
    lock->file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (lock->file >= 0 && flock(lock->file, LOCK_EX | LOCK_NB) == 0)
        return g_steal_pointer(&lock);
    if (errno == EWOULDBLOCK)
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "another heddle is working on %s; try again when it has finished", program);
    else
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot lock %s: %s", path, g_strerror(errno));
    return NULL;
}

void store_unlock(StoreLock *lock)
{
    if (lock && lock->file >= 0)
        close(lock->file);
    g_free(lock);
}
