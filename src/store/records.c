#include "store/table.h"

#include "base/each.h"
#include "base/error.h"
#include "model/loop_json.h"
#include "store/sql.h"

enum { MOST_RECORDS = 5000 };

static const char *const states[] = {"original", "current",   "canary",      "probe",   "superseded",
                                     "dropped",  "withdrawn", "rolled back", "retired", NULL};
static const char *const outcomes[] = {"pending", "kept", "disappointed", "failed", "undecided", NULL};

static void record_free(const Table *table, void *record)
{
    for (const Column *column = table->columns; column->name; column++) {
        if (column->kind == COLUMN_JSON)
            json_decref(G_STRUCT_MEMBER(json_t *, record, column->offset));
        else if (column->kind == COLUMN_TEXT || column->kind == COLUMN_NAME || column->kind == COLUMN_OBJECT)
            g_free(G_STRUCT_MEMBER(char *, record, column->offset));
    }
    g_free(record);
}

#define FIELD(type, field, form, ...)                                                                                  \
    {.name = #field, .kind = COLUMN_##form, .offset = offsetof(type, field), __VA_ARGS__}
#define TABLE(title, type, owner, order, ...)                                                                          \
    static void free_##title(void *record)                                                                             \
    {                                                                                                                  \
        record_free(&title##_table, record);                                                                           \
    }                                                                                                                  \
    const Table title##_table = {#title, owner, order, sizeof(type), free_##title, (const Column[]){__VA_ARGS__, {0}}}

// clang-format off
TABLE(programs, StoredProgram, "name", "installed",
      FIELD(StoredProgram, name, NAME),
      FIELD(StoredProgram, edition, NAME),
      FIELD(StoredProgram, installed, REAL),
      FIELD(StoredProgram, snapshot, OBJECT),
      FIELD(StoredProgram, layout, JSON),
      FIELD(StoredProgram, options, JSON),
      FIELD(StoredProgram, replay, FLAG),
      FIELD(StoredProgram, share, REAL),
      FIELD(StoredProgram, space, INTEGER));

TABLE(placements, Placement, "program", "program",
      FIELD(Placement, program, NAME),
      FIELD(Placement, prefix, TEXT),
      FIELD(Placement, managed, FLAG));

TABLE(versions, StoredVersion, "program", "number",
      FIELD(StoredVersion, program, NAME),
      FIELD(StoredVersion, number, INTEGER),
      FIELD(StoredVersion, parent, INTEGER),
      FIELD(StoredVersion, machine, NAME, .optional = true),
      FIELD(StoredVersion, user, NAME, .optional = true),
      FIELD(StoredVersion, state, CHOICE, .choices = states),
      FIELD(StoredVersion, artifact, OBJECT, .optional = true),
      FIELD(StoredVersion, features, INTEGER),
      FIELD(StoredVersion, recipe, JSON),
      FIELD(StoredVersion, guarantee, JSON, .optional = true),
      FIELD(StoredVersion, gain, REAL),
      FIELD(StoredVersion, note, TEXT, .optional = true),
      FIELD(StoredVersion, created, REAL),
      FIELD(StoredVersion, changed, REAL));

TABLE(tracks, Track, "program", "opened",
      FIELD(Track, program, NAME),
      FIELD(Track, machine, NAME),
      FIELD(Track, user, TEXT),
      FIELD(Track, opened, REAL),
      FIELD(Track, cause, TEXT),
      FIELD(Track, searched, REAL),
      FIELD(Track, settled, FLAG),
      FIELD(Track, next, TEXT, .optional = true));

TABLE(steps, StoredStep, "program", "time",
      FIELD(StoredStep, id, NAME),
      FIELD(StoredStep, program, NAME),
      FIELD(StoredStep, machine, NAME),
      FIELD(StoredStep, user, TEXT),
      FIELD(StoredStep, time, REAL),
      FIELD(StoredStep, base, INTEGER),
      FIELD(StoredStep, version, INTEGER),
      FIELD(StoredStep, ranking, JSON),
      FIELD(StoredStep, taken, JSON),
      FIELD(StoredStep, estimate, REAL),
      FIELD(StoredStep, measured, REAL),
      FIELD(StoredStep, outcome, CHOICE, .choices = outcomes),
      FIELD(StoredStep, note, TEXT, .optional = true));

TABLE(lessons, Lesson, "program", "time",
      FIELD(Lesson, id, NAME),
      FIELD(Lesson, program, NAME),
      FIELD(Lesson, time, REAL),
      FIELD(Lesson, move, TEXT),
      FIELD(Lesson, partner, TEXT, .optional = true),
      FIELD(Lesson, own, REAL),
      FIELD(Lesson, local, REAL),
      FIELD(Lesson, global, REAL),
      FIELD(Lesson, measured, REAL));
// clang-format on

const char *version_state_name(VersionState state)
{
    return states[state];
}

void *record_new(const Table *table)
{
    return g_malloc0(table->size);
}

GPtrArray *records_new(const Table *table)
{
    return g_ptr_array_new_with_free_func(table->free);
}

static json_t *field_json(const Column *column, const void *record)
{
    const void *field = (const char *)record + column->offset;
    switch (column->kind) {
    case COLUMN_JSON: return *(json_t *const *)field ? json_incref(*(json_t *const *)field) : json_null();
    case COLUMN_INTEGER: return json_integer(*(const gint64 *)field);
    case COLUMN_REAL: return json_real(*(const double *)field);
    case COLUMN_FLAG: return json_boolean(*(const bool *)field);
    case COLUMN_CHOICE: return json_string(column->choices[*(const unsigned *)field]);
    default: return text_json(*(char *const *)field);
    }
}

json_t *record_json(const Table *table, const void *record)
{
    json_t *json = json_object();
    for (const Column *column = table->columns; column->name; column++)
        json_object_set_new(json, column->name, field_json(column, record));
    return json;
}

json_t *records_json(const Table *table, const GPtrArray *records)
{
    if (!records)
        return NULL;
    json_t *json = json_array();
    EACH (const void, record, records)
        json_array_append_new(json, record_json(table, record));
    return json;
}

static bool fill_choice(const Column *column, unsigned *field, const char *text)
{
    for (*field = 0; column->choices[*field]; ++*field)
        if (g_strcmp0(column->choices[*field], text) == 0)
            return true;
    return false;
}

static bool fill_field(const Column *column, void *field, const json_t *value)
{
    const char *text = json_string_value(value);
    if (!value || json_is_null(value))
        return column->optional;
    switch (column->kind) {
    case COLUMN_TEXT: return (*(char **)field = g_strdup(text)) != NULL;
    case COLUMN_NAME: return store_is_name(*(char **)field = g_strdup(text));
    case COLUMN_OBJECT: return store_is_hex(*(char **)field = g_strdup(text), SHA256_DIGITS);
    case COLUMN_JSON:
        *(json_t **)field = text ? json_loads(text, 0, NULL) : json_deep_copy(value);
        return json_is_object(*(json_t **)field) || json_is_array(*(json_t **)field);
    case COLUMN_INTEGER: return (*(gint64 *)field = json_integer_value(value)) >= 0 && json_is_integer(value);
    case COLUMN_REAL: return (*(double *)field = json_number_value(value)) >= 0 && json_is_number(value);
    case COLUMN_FLAG:
        *(bool *)field = json_is_true(value) || json_integer_value(value) != 0;
        return json_is_boolean(value) || json_is_integer(value);
    case COLUMN_CHOICE: return fill_choice(column, field, text);
    }
    g_assert_not_reached();
}

bool record_fill(const Table *table, void *record, const json_t *row, GError **error)
{
    for (const Column *column = table->columns; column->name; column++) {
        if (!fill_field(column, (char *)record + column->offset, json_object_get(row, column->name))) {
            g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "one of the %s has no valid \"%s\"", table->name,
                        column->name);
            return false;
        }
    }
    return true;
}

GPtrArray *store_load(Store *store, const Table *table, const char *program, GError **error)
{
    bool bounded = table == &steps_table || table == &lessons_table;
    g_autofree char *filter = program ? g_strdup_printf("WHERE %s = ?", table->owner) : g_strdup("");
    g_autofree char *sql = g_strdup_printf("SELECT * FROM %s %s ORDER BY %s DESC, rowid DESC LIMIT %d", table->name,
                                           filter, table->order, bounded ? MOST_RECORDS : -1);
    json_auto_t *rows = sql_query(store, sql, program ? json_pack("[s]", program) : NULL, error);
    if (!rows)
        return NULL;
    g_autoptr(GPtrArray) records = records_new(table);
    for (size_t i = json_array_size(rows); i-- > 0;) {
        void *record = record_new(table);
        g_ptr_array_add(records, record);
        g_autoptr(GError) damage = NULL;
        if (!record_fill(table, record, json_array_get(rows, i), &damage)) {
            g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "the store in %s is damaged: %s", store_home(store),
                        damage->message);
            return NULL;
        }
    }
    return g_steal_pointer(&records);
}

bool store_save(Store *store, const Table *table, const void *record, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) marks = g_string_new(NULL);
    json_t *values = json_array();
    for (const Column *column = table->columns; column->name; column++) {
        g_string_append_printf(names, ", %s", column->name);
        g_string_append_printf(marks, ", ?%zu", json_array_size(values) + 1);
        json_array_append_new(values, field_json(column, record));
    }
    // REPLACE would delete the old row, and with a program's row goes all that is about it.
    g_autofree char *sql = g_strdup_printf("INSERT INTO %s (%s) VALUES (%s) ON CONFLICT DO UPDATE SET (%s) = (%s)",
                                           table->name, names->str + 2, marks->str + 2, names->str + 2, marks->str + 2);
    return sql_run(store, sql, values, error);
}

bool store_remove_program(Store *store, const char *program, GError **error)
{
    return sql_run(store, "DELETE FROM programs WHERE name = ?", json_pack("[s]", program), error);
}
