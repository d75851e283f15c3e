#include "project/options.h"

#include "base/cpus.h"
#include "base/error.h"
#include "base/files.h"
#include "base/process.h"
#include "base/strings.h"
#include "project/ini.h"
#include "project/option_table.h"

// Pairs that cannot both be given. One on the command line displaces the other from heddle.ini or result.json.
static const struct {
    const char *first, *second, *advice;
} conflicts[] = {
    {"source", "build", "name the sources or give a build command"},
    {"source", "run", "with source files, a workload is --args"},
    {"source", "trace-build", "with source files, add a small workload with --args"},
    {"source", "trace-run", "with source files, add a small workload with --args"},
    {"args", "run", "put the arguments in the --run command"},
    {"cflags", "build", "put the flags in the build command"},
    {"libs", "build", "put the libraries in the build command"},
    {"sarif", "json", "each is a format for the whole output"},
    {"sarif", "annotate", "each is a format for the whole output"},
    {"reproducible", "allow-races", "a race can change the result"},
};

static void store(Options *options, const OptionRow *row, const char *value)
{
    void *field = (char *)options + row->offset;
    switch (row->kind) {
    case OPTION_FLAG: *(bool *)field = option_is_true(value); break;
    case OPTION_LIST: strings_add(*(GPtrArray **)field, value); break;
    case OPTION_COUNT: *(int *)field = (int)g_ascii_strtoll(value, NULL, 10); break;
    case OPTION_NUMBER: *(double *)field = g_ascii_strtod(value, NULL); break;
    case OPTION_TEXT:
        g_free(*(char **)field);
        *(char **)field = g_strdup(value);
        break;
    }
}

Options *options_new(void)
{
    Options *options = g_new0(Options, 1);
    options->directory = files_real_path(".", NULL);
    options->threads = cpus_available();
    options->distortion = -1;
    options->given = json_object();
    options->stated = json_object();
    for (const OptionRow *row = option_table; row->name; row++) {
        if (row->kind == OPTION_LIST)
            G_STRUCT_MEMBER(GPtrArray *, options, row->offset) = strings_new();
        if (row->fallback)
            store(options, row, row->fallback);
    }
    return options;
}

void options_free(Options *options)
{
    if (!options)
        return;
    for (const OptionRow *row = option_table; row->name; row++) {
        if (row->kind == OPTION_LIST)
            g_ptr_array_unref(G_STRUCT_MEMBER(GPtrArray *, options, row->offset));
        if (row->kind == OPTION_TEXT)
            g_free(G_STRUCT_MEMBER(char *, options, row->offset));
    }
    json_decref(options->given);
    json_decref(options->stated);
    g_free(options->directory);
    g_free(options);
}

bool options_set(Options *options, const char *name, const char *value, GError **error)
{
    const OptionRow *row = option_find(name, error);
    if (!row || !option_check(row, value, error))
        return false;
    store(options, row, value);
    if (row->kind != OPTION_LIST)
        json_object_del(options->given, name);
    ini_add(options->given, name, value);
    return true;
}

bool options_given(const Options *options, const char *name)
{
    return json_object_get(options->given, name) != NULL;
}

bool options_stated(const Options *options, const char *name)
{
    return json_object_get(options->stated, name) != NULL;
}

static bool is_displaced(const char *name, const json_t *stated)
{
    for (size_t i = 0; i < G_N_ELEMENTS(conflicts); i++)
        if ((g_str_equal(name, conflicts[i].first) && json_object_get(stated, conflicts[i].second)) ||
            (g_str_equal(name, conflicts[i].second) && json_object_get(stated, conflicts[i].first)))
            return true;
    return json_object_get(stated, name) != NULL;
}

static bool is_in_scope(const OptionRow *row, unsigned scope)
{
    return row->scope & scope || (scope & FOR_INSTALL && row->scope & FOR_TUNE && !g_str_equal(row->name, "out"));
}

// Sets those of `settings` that are in `scope` and that the command line has not displaced.
static bool fill_in(Options *options, const json_t *settings, unsigned scope, GError **error)
{
    for (const OptionRow *row = option_table; row->name; row++) {
        const json_t *values = json_object_get(settings, row->name);
        if (!is_in_scope(row, scope) || is_displaced(row->name, options->stated))
            continue;
        for (size_t i = 0; i < json_array_size(values); i++) {
            const char *value = json_string_value(json_array_get(values, i));
            if (!options_set(options, row->name, value ? value : "", error))
                return false;
        }
    }
    return true;
}

static void mark_as_stated(Options *options)
{
    json_decref(options->stated);
    options->stated = json_deep_copy(options->given);
}

static bool is_in_effect(const Options *options, const char *name)
{
    const OptionRow *row = option_find(name, NULL);
    return row->kind == OPTION_FLAG ? G_STRUCT_MEMBER(bool, options, row->offset) : options_given(options, name);
}

static bool check_conflicts(const Options *options, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(conflicts); i++) {
        if (is_in_effect(options, conflicts[i].first) && is_in_effect(options, conflicts[i].second)) {
            g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "--%s and --%s cannot be used together: %s",
                        conflicts[i].first, conflicts[i].second, conflicts[i].advice);
            return false;
        }
    }
    return true;
}

// Reads "--name", "--name=value" or "--name value", and leaves `*cursor` on the last word that it used.
static bool read_option(Options *options, OptionScope command, const char *const **cursor, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(**cursor + 2, "=", 2);
    const OptionRow *row = option_find(parts[0], error);
    if (!row)
        return false;
    if (!is_in_scope(row, command)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "--%s is not an option of this command", row->name);
        return false;
    }
    const char *value = parts[1] ? parts[1] : row->kind == OPTION_FLAG ? "true" : *++*cursor;
    if (!value) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "--%s needs a value: --%s=%s", row->name, row->name,
                    row->placeholder);
        return false;
    }
    return options_set(options, row->name, value, error);
}

static bool read_source(Options *options, OptionScope command, const char *word, GError **error)
{
    if (is_in_scope(option_find("source", NULL), command))
        return options_set(options, "source", word, error);
    if (is_in_scope(option_find("name", NULL), command)) {
        if (!options->name)
            return options_set(options, "name", word, error);
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "unexpected argument '%s'; name one program", word);
        return false;
    }
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "unexpected argument '%s'%s", word,
                is_in_scope(option_find("out", NULL), command) ? "; the results are chosen with --out" : "");
    return false;
}

static bool reject_short_option(const char *word, GError **error)
{
    if (option_find(word + 1, NULL))
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "unknown option %s; did you mean -%s?", word, word);
    else
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE,
                    "unknown option %s; a compiler's flags go in --cflags=\"...\" or --libs=\"...\"", word);
    return false;
}

static bool read_arguments(Options *options, OptionScope command, const char *const *arguments, GError **error)
{
    bool options_ended = false;
    for (const char *const *word = arguments; *word; word++) {
        bool ok = true;
        if (options_ended || **word != '-')
            ok = read_source(options, command, *word, error);
        else if (g_str_equal(*word, "--"))
            options_ended = true;
        else if (g_str_equal(*word, "-h"))
            options->help = true;
        else if (g_str_has_prefix(*word, "--"))
            ok = read_option(options, command, &word, error);
        else
            ok = reject_short_option(*word, error);
        if (!ok)
            return false;
    }
    return true;
}

// Otherwise a forgotten --executor would put the whole search on a cluster's login node.
static bool check_executor(const Options *options, GError **error)
{
    for (const char *const *name = ARGV("partition", "account", "constraint", "time-limit"); *name; name++) {
        if (json_object_get(options->stated, *name) && g_str_equal(options->executor, "local")) {
            g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "--%s needs --executor slurm", *name);
            return false;
        }
    }
    return true;
}

Options *options_parse(OptionScope command, const char *const *arguments, GError **error)
{
    g_autoptr(Options) options = options_new();
    if (!read_arguments(options, command, arguments, error))
        return NULL;
    if (options->help)
        return g_steal_pointer(&options);
    mark_as_stated(options);
    json_auto_t *settings = ini_read("heddle.ini", error);
    if (!settings || !fill_in(options, settings, command, error) || !check_conflicts(options, error))
        return NULL;
    // The others may yet find an executor among saved options.
    bool complete = command & (FOR_TUNE | FOR_INSTALL | FOR_DOCTOR) ||
                    (options->rebuild && (options->sources->len || options->build));
    if (complete && !check_executor(options, error))
        return NULL;
    return g_steal_pointer(&options);
}

char *options_help(OptionScope command)
{
    GString *text = g_string_new(NULL);
    for (const OptionRow *row = option_table; row->name; row++) {
        if (!is_in_scope(row, command))
            continue;
        g_autofree char *usage = g_strjoin(" ", row->name, row->placeholder, NULL);
        g_string_append_printf(text, "  --%-21s %s", usage, row->help);
        if (row->fallback)
            g_string_append_printf(text, " (default: %s)", row->fallback);
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, FALSE);
}

json_t *options_to_json(const Options *options)
{
    json_t *json = json_deep_copy(options->given);
    json_object_del(json, "json"); // how one result was printed says nothing of the next
    json_object_del(json, "fresh");
    json_object_set_new(json, "directory", json_string(options->directory));
    return json;
}

Options *options_from_json(const json_t *json, const Options *overrides, GError **error)
{
    const char *directory = json_string_value(json_object_get(json, "directory"));
    if (!directory || !g_path_is_absolute(directory)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "the saved options are damaged: run heddle tune again");
        return NULL;
    }
    g_autoptr(Options) options = options_new();
    g_free(options->directory);
    options->directory = g_strdup(directory);
    if (overrides && !fill_in(options, overrides->stated, G_MAXUINT, error))
        return NULL;
    if (overrides && options->input) {
        char *absolute = g_canonicalize_filename(options->input, overrides->directory);
        g_free(options->input);
        options->input = absolute;
    }
    mark_as_stated(options);
    if (!fill_in(options, json, G_MAXUINT, error) || !check_conflicts(options, error) ||
        !check_executor(options, error))
        return NULL;
    if (options->run->len > 0 && !options->build) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "this program was not made by --build: give it --args");
        return NULL;
    }
    return g_steal_pointer(&options);
}
