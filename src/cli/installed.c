// heddle install, status, improve, rollback and uninstall: each opens the store, calls src/adapt, and prints.
#include "cli/commands.h"

#include "adapt/adapt.h"
#include "base/each.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "cli/print.h"
#include "model/loop_json.h"
#include "report/installed.h"
#include "store/records.h"
#include "store/runs.h"

#include <stdio.h>
#include <stdlib.h>

typedef char *(*Formatter)(const json_t *status);

static bool require(const char *value, const char *what, GError **error)
{
    if (!value)
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "%s", what);
    return value != NULL;
}

// Feedback that cannot be taken in now stays in the spool.
static Store *open_store(GError **error)
{
    g_autofree char *home = store_default_home();
    Store *store = store_open(home, error);
    g_autoptr(GError) failure = NULL;
    if (store && !spool_drain(store, &failure))
        progress_warn("the latest runs are not counted yet: %s", failure->message);
    return store;
}

static Store *open_for_one(const Options *options, GError **error)
{
    return require(options->name, "name the installed program; heddle status lists them", error) ? open_store(error)
                                                                                                 : NULL;
}

// Takes `status`, which is NULL after a failure.
static int print(const Options *options, json_t *status, Formatter format)
{
    if (!status)
        return EXIT_FAILURE;
    progress_clear();
    g_autofree char *text = format(status);
    if (options->json)
        cli_print_json(status);
    else
        fputs(text, stdout);
    json_decref(status);
    return EXIT_SUCCESS;
}

static char *format_installation(const json_t *status)
{
    return g_strdup_printf("Installed %s.\nUse it as usual. After three runs, `heddle improve %s` makes it faster.\n",
                           json_string_value(json_object_get(status, "launcher")),
                           json_string_value(json_object_get(status, "name")));
}

int cli_install(const Options *options, GError **error)
{
    if (!require(options->name, "give the installed program a name, with --name", error) ||
        !require(options->prefix, "say where it goes, as in --prefix ~/.local", error))
        return EXIT_FAILURE;
    g_autoptr(Store) store = open_store(error);
    if (!store || !adapt_install(store, options, error))
        return EXIT_FAILURE;
    return print(options, adapt_status(store, options->name, error), format_installation);
}

// The status of each program, after improving it if `improving`. One that fails does not hold up the others.
static int visit_all(const Options *options, bool improving, GError **error)
{
    g_autoptr(Store) store = open_store(error);
    g_autoptr(GPtrArray) programs = store ? store_load(store, &programs_table, NULL, error) : NULL;
    g_autoptr(GPtrArray) placements = programs ? store_load(store, &placements_table, NULL, error) : NULL;
    if (!placements)
        return EXIT_FAILURE;
    json_auto_t *all = json_pack("{si s[]}", "format", RESULT_FORMAT, "programs");
    int outcome = EXIT_SUCCESS;
    EACH (const StoredProgram, program, programs) {
        bool managed = false;
        EACH (const Placement, placement, placements)
            managed |= placement->managed && g_str_equal(placement->program, program->name);
        g_autoptr(GError) failure = NULL;
        json_t *status = improving && !managed ? adapt_improve(store, program->name, options, &failure)
                                               : adapt_status(store, program->name, &failure);
        if (!status && !interrupt_check(error))
            return EXIT_FAILURE;
        if (!status) {
            progress_warn("%s: %s", program->name, failure->message);
            outcome = EXIT_FAILURE;
        } else if (options->json) {
            json_array_append_new(json_object_get(all, "programs"), status);
        } else {
            print(options, status, improving ? report_events : report_status_line);
        }
    }
    if (options->json)
        cli_print_json(all);
    else if (programs->len == 0)
        printf("No program is installed in %s.\n", store_home(store));
    return outcome;
}

int cli_status(const Options *options, GError **error)
{
    if (!options->name)
        return visit_all(options, false, error);
    g_autoptr(Store) store = open_store(error);
    return print(options, store ? adapt_status(store, options->name, error) : NULL, report_status);
}

int cli_improve(const Options *options, GError **error)
{
    if (options->every)
        return visit_all(options, true, error);
    g_autoptr(Store) store = open_for_one(options, error);
    return print(options, store ? adapt_improve(store, options->name, options, error) : NULL, report_events);
}

int cli_rollback(const Options *options, GError **error)
{
    g_autoptr(Store) store = open_for_one(options, error);
    return print(options, store ? adapt_rollback(store, options->name, error) : NULL, report_events);
}

static char *format_removal(const json_t *result)
{
    return g_strdup_printf("Uninstalled %s.\n", json_string_value(json_object_get(result, "name")));
}

int cli_uninstall(const Options *options, GError **error)
{
    g_autoptr(Store) store = open_for_one(options, error);
    if (!store || !adapt_uninstall(store, options->name, error))
        return EXIT_FAILURE;
    return print(options, json_pack("{si ss}", "format", RESULT_FORMAT, "name", options->name), format_removal);
}
