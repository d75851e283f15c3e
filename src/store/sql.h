// SQL, for this folder and for the tables that a site adds. Parameters and rows are JSON.
#pragma once

#include "store/store.h"

#include <jansson.h>

// Runs one statement, with "?" for each element of `parameters`, an array that it takes (NULL: none). An object or an
// array is bound as its text. Returns the rows, each an object keyed by column. Prepared statements are kept.
json_t *sql_query(Store *store, const char *sql, json_t *parameters, GError **error);
// The same, without the rows.
bool sql_run(Store *store, const char *sql, json_t *parameters, GError **error);
// Runs several statements that have no parameters.
bool sql_script(Store *store, const char *sql, GError **error);
// How many rows the last statement inserted, changed or deleted.
int sql_changes(const Store *store);

// For CREATE TABLE: the column that makes a row go when its program does.
#define OF_PROGRAM "program TEXT NOT NULL REFERENCES programs ON DELETE CASCADE, "

// Tables that are versioned together. steps[i] is the script that leads from version i to i + 1.
typedef struct {
    const char *name;
    const char *const *steps;
    int count;
} Schema;

// Brings the schema to its last version, all or nothing. Refuses a newer one.
bool sql_migrate(Store *store, const Schema *schema, GError **error);
