// Programs on their way between stores.
#include "store/table.h"

#include "base/error.h"
#include "store/runs.h"

// Those that a document holds; the first two are enough to serve a program.
static const Table *const tables[] = {&programs_table, &versions_table, &tracks_table, &steps_table, &lessons_table};

enum { SERVING_TABLES = 2 };

static bool add_records(Store *store, const char *program, const Table *table, json_t *document, GError **error)
{
    g_autoptr(GPtrArray) records = store_load(store, table, table == &lessons_table ? NULL : program, error);
    if (!records)
        return false;
    if (table == &programs_table && records->len == 0) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "there is no program called %s", program);
        return false;
    }
    json_object_set_new(document, table->name, records_json(table, records));
    return true;
}

static bool fill_document(Store *store, const char *program, ExportDepth depth, json_t *document, GError **error)
{
    for (gsize i = 0; i < (depth == EXPORT_VERSIONS ? SERVING_TABLES : G_N_ELEMENTS(tables)); i++)
        if (!add_records(store, program, tables[i], document, error))
            return false;
    return true;
}

json_t *store_export(Store *store, const char *program, ExportDepth depth, GError **error)
{
    json_auto_t *document = json_pack("{si}", "format", STORE_FORMAT);
    bool ok =
        store_begin(store, error) && store_end(store, fill_document(store, program, depth, document, error), error);
    return ok ? json_incref(document) : NULL;
}

// Removes an edition other than `program`'s, and saves `program`.
static bool take_edition(Store *store, const StoredProgram *program, GError **error)
{
    g_autoptr(GPtrArray) known = store_load(store, &programs_table, program->name, error);
    g_autoptr(GPtrArray) placements = known ? store_load(store, &placements_table, program->name, error) : NULL;
    if (!placements)
        return false;
    bool other = known->len && !g_str_equal(((StoredProgram *)known->pdata[0])->edition, program->edition);
    return (!other || store_remove_program(store, program->name, error)) &&
           store_save(store, &programs_table, program, error) &&
           (!placements->len || store_save(store, &placements_table, placements->pdata[0], error));
}

static bool merge_records(Store *store, const char *program, const Table *table, const json_t *rows, GError **error)
{
    g_autoptr(GPtrArray) records = records_new(table);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        void *record = record_new(table);
        g_ptr_array_add(records, record);
        if (!record_fill(table, record, row, error))
            return false;
        if (table != &lessons_table && !g_str_equal(json_string_value(json_object_get(row, table->owner)), program)) {
            g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "one of the %s is not about %s", table->name, program);
            return false;
        }
        if (!(table == &programs_table ? take_edition(store, record, error) : store_save(store, table, record, error)))
            return false;
    }
    return true;
}

static bool merge(Store *store, const char *program, const json_t *document, GError **error)
{
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
        if (!merge_records(store, program, tables[i], json_object_get(document, tables[i]->name), error))
            return false;
    const json_t *runs = json_object_get(document, "runs");
    for (size_t i = 0; i < json_array_size(runs); i++)
        if (store_add_run(store, json_array_get(runs, i), error) == RUN_FAILED)
            return false;
    return true;
}

bool store_import(Store *store, const char *program, const json_t *document, GError **error)
{
    json_int_t format = json_integer_value(json_object_get(document, "format"));
    if (format < 1 || format > STORE_FORMAT || json_array_size(json_object_get(document, "programs")) != 1) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "this is not one program in a format up to %d%s",
                    STORE_FORMAT, format > STORE_FORMAT ? "; it comes from a newer heddle" : "");
        return false;
    }
    return store_begin(store, error) && store_end(store, merge(store, program, document, error), error);
}
