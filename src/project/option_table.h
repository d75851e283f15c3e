// The table of options, for the files that read them. A new option is a field in Options and a row in the table.
#pragma once

#include "project/options.h"

typedef enum { OPTION_FLAG, OPTION_TEXT, OPTION_LIST, OPTION_COUNT, OPTION_NUMBER } OptionKind;

// What a value must look like.
typedef struct {
    bool (*accepts)(const char *value);
    const char *description; // completes "--goal needs ..."
} OptionForm;

typedef struct {
    const char *name;
    const char *placeholder; // NULL for a flag
    OptionKind kind;
    size_t offset;          // of its field in Options
    unsigned scope;         // OptionScope bits
    const OptionForm *form; // NULL: any text
    const char *fallback;   // the default, as a user would write it
    const char *help;
} OptionRow;

// Ends with a row that has no name.
extern const OptionRow option_table[];

// The row called `name`. Otherwise a usage error that suggests the nearest name.
const OptionRow *option_find(const char *name, GError **error);

// Passes if `value` suits the row. Otherwise a usage error that says what would.
bool option_check(const OptionRow *row, const char *value, GError **error);

// Whether a flag's value means yes.
bool option_is_true(const char *value);
