// How the structs of store/records.h map to rows, for the files of this folder.
#pragma once

#include "store/records.h"

typedef enum {
    COLUMN_TEXT,    // char *
    COLUMN_NAME,    // char *, as store_is_name has it
    COLUMN_OBJECT,  // char *, a SHA-256
    COLUMN_JSON,    // json_t *, an object or an array
    COLUMN_INTEGER, // gint64, not negative
    COLUMN_REAL,    // double, not negative
    COLUMN_FLAG,    // bool
    COLUMN_CHOICE,  // an enum, stored by name
} ColumnKind;

typedef struct {
    const char *name;
    ColumnKind kind;
    size_t offset;
    bool optional;              // may be NULL
    const char *const *choices; // NULL-terminated
} Column;

struct Table {
    const char *name;
    const char *owner; // the column that names the program
    const char *order; // the column that grows with time
    size_t size;
    GDestroyNotify free;
    const Column *columns; // ends with one that has no name
};

// Fills a new record from a row, or from what record_json gave. A value of the wrong form is a HEDDLE_ERROR_USAGE.
bool record_fill(const Table *table, void *record, const json_t *row, GError **error);
