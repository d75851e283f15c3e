// The options of `heddle site`. They are apart from a project's, and never come from heddle.ini.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Groups of options, as bits.
typedef enum {
    SITE_CLIENT = 1 << 0, // how to reach a site
    SITE_STORE = 1 << 1,  // where its store is
    SITE_SERVE = 1 << 2,
    SITE_SLURM = 1 << 3,
    SITE_AGENT = 1 << 4,
    SITE_WORK = 1 << 5,
    SITE_SET = 1 << 6,
    SITE_ISSUE = 1 << 7,
    SITE_JSON = 1 << 8,
} SiteOptionGroup;

// A text without a default is NULL when it was not given, and such a number is 0.
typedef struct {
    char **operands; // never NULL
    char *server, *token_file, *authority, *store;
    char *listen, *certificate, *key, *executor, *scratch;
    double rate, lease_seconds, jobs;
    char *partition, *account, *constraint, *time_limit;
    char *name, *prefix, *upload_hours, *proc;
    char **programs;
    double interval, idle_load, idle_seconds;
    gboolean once, work, allow_root;
    double priority, space;
    char *role;
    gboolean json, help;
} SiteOptions;

// Reads the options in `groups` from `arguments`, which start with the name of the subcommand. Fails with
// HEDDLE_ERROR_USAGE.
SiteOptions *site_options_parse(unsigned groups, const char *const *arguments, GError **error);
void site_options_free(SiteOptions *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SiteOptions, site_options_free)

// The lines of --help that list them.
char *site_options_help(unsigned groups);
