#include "cli/site_options.h"

#include "base/error.h"
#include "site/schedule.h"

#include <math.h>

typedef enum { KIND_FLAG, KIND_TEXT, KIND_LIST, KIND_NUMBER, KIND_WHOLE } Kind;

typedef struct {
    const char *name, *value;
    unsigned groups; // 0: every command has it
    Kind kind;
    size_t offset;
    const char *fallback; // may be NULL
    double least, most;   // for a number
    const char *help;
} Row;

#define AT(field) offsetof(SiteOptions, field)
#define FLAG(field) KIND_FLAG, AT(field), NULL, 0, 0
#define TEXT(field, fallback) KIND_TEXT, AT(field), fallback, 0, 0

// clang-format off
static const Row rows[] = {
    {"server", "URL", SITE_CLIENT, TEXT(server, NULL), "the site, such as https://HOST:8750"},
    {"token-file", "FILE", SITE_CLIENT, TEXT(token_file, NULL), "the file that holds your token"},
    {"ca", "FILE", SITE_CLIENT, TEXT(authority, NULL), "the certificate to trust, in place of the system's"},
    {"store", "DIR", SITE_STORE, TEXT(store, NULL), "the site's store (default: site/ in your own)"},

    {"listen", "HOST:PORT", SITE_SERVE, TEXT(listen, "127.0.0.1:8750"), "any host but loopback needs TLS"},
    {"tls-cert", "FILE", SITE_SERVE, TEXT(certificate, NULL), "the server's certificate chain, in PEM"},
    {"tls-key", "FILE", SITE_SERVE, TEXT(key, NULL), "its private key"},
    {"rate", "N", SITE_SERVE, KIND_NUMBER, AT(rate), "100", 0.01, 1e6, "requests a second for each token"},
    {"lease", "SECONDS", SITE_SERVE, KIND_NUMBER, AT(lease_seconds), "300", 1, 3600,
     "how long a silent worker keeps its job"},
    {"executor", "NAME", SITE_SERVE, TEXT(executor, "agents"), "who compiles: agents or slurm"},
    {"jobs", "N", SITE_SERVE, KIND_WHOLE, AT(jobs), "4", 1, 64, "the most Slurm jobs at once, a node each"},
    {"scratch", "DIR", SITE_SERVE, TEXT(scratch, NULL), "a directory that the nodes see (default: ~/.cache/heddle)"},
    {"partition", "NAME", SITE_SLURM, TEXT(partition, NULL), "the Slurm jobs' partition"},
    {"account", "NAME", SITE_SLURM, TEXT(account, NULL), "the Slurm jobs' account"},
    {"constraint", "FEATURES", SITE_SLURM, TEXT(constraint, NULL), "the features that their nodes must have"},
    {"time-limit", "TIME", SITE_SLURM, TEXT(time_limit, NULL), "the longest that one Slurm job may run"},

    {"prefix", "DIR", SITE_AGENT, TEXT(prefix, NULL), "put the site's programs in DIR/bin (default: ~/.local)"},
    {"program", "NAME", SITE_AGENT, KIND_LIST, AT(programs), NULL, 0, 0, "take only this program; repeatable"},
    {"name", "NAME", SITE_AGENT, TEXT(name, NULL), "this machine's name (default: its host name)"},
    {"interval", "SECONDS", SITE_AGENT, KIND_NUMBER, AT(interval), "60", 0.1, 86400, "between calls to the site"},
    {"upload-hours", "FROM-UNTIL", SITE_AGENT, TEXT(upload_hours, NULL), "hold feedback until then, as in 22:00-06:30"},
    {"once", NULL, SITE_AGENT, FLAG(once), "make one round, and exit"},
    {"work", NULL, SITE_AGENT, FLAG(work), "compile for the site while this machine is idle"},
    {"idle-load", "CPUS", SITE_AGENT, KIND_NUMBER, AT(idle_load), "0.5", 0, 1e6, "the most load on an idle machine"},
    {"idle-after", "SECONDS", SITE_AGENT, KIND_NUMBER, AT(idle_seconds), "300", 0, 86400,
     "how long it must be idle before it takes work"},
    {"procfs", "DIR", SITE_AGENT, TEXT(proc, "/proc"), "where to read the load"},
    {"allow-root", NULL, SITE_WORK, FLAG(allow_root), "run the site's work even as root"},

    {"priority", "N", SITE_SET, KIND_WHOLE, AT(priority), NULL, PRIORITY_LOWEST, PRIORITY_HIGHEST,
     "from 1 to 10; a program starts with 5"},
    {"space", "MIB", SITE_SET, KIND_NUMBER, AT(space), NULL, 0.001, 1e9, "the most that it may take in the site's store"},
    {"role", "ROLE", SITE_ISSUE, TEXT(role, NULL), "reader, reporter, builder or admin"},
    {"json", NULL, SITE_JSON, FLAG(json), "print the site's answer as it is"},
    {"help", NULL, 0, FLAG(help), "show this"},
};
// clang-format on

enum { ROW_COUNT = G_N_ELEMENTS(rows) };

static bool belongs(const Row *row, unsigned groups)
{
    return !row->groups || row->groups & groups;
}

static bool is_number(const Row *row)
{
    return row->kind == KIND_NUMBER || row->kind == KIND_WHOLE;
}

// Takes `given`, which may be NULL.
static bool set_value(SiteOptions *options, const Row *row, char *given, GError **error)
{
    g_autofree char *text = given ? given : g_strdup(row->fallback);
    if (row->kind == KIND_TEXT)
        G_STRUCT_MEMBER(char *, options, row->offset) = g_steal_pointer(&text);
    if (!text)
        return true;
    char *end = NULL;
    double number = G_STRUCT_MEMBER(double, options, row->offset) = g_ascii_strtod(text, &end);
    if (*text && !*end && number >= row->least && number <= row->most &&
        (row->kind == KIND_NUMBER || number == floor(number)))
        return true;
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "--%s needs a %snumber from %.10g to %.10g, not '%s'",
                row->name, row->kind == KIND_WHOLE ? "whole " : "", row->least, row->most, text);
    return false;
}

// Texts and numbers arrive in `texts`. They are all read as file names, which need not be UTF-8.
static GOptionContext *context_for(SiteOptions *options, unsigned groups, char *texts[ROW_COUNT])
{
    GOptionEntry entries[ROW_COUNT + 2] = {
        {G_OPTION_REMAINING, .arg = G_OPTION_ARG_FILENAME_ARRAY, .arg_data = &options->operands}};
    GOptionEntry *entry = entries + 1;
    for (const Row *row = rows; row < rows + ROW_COUNT; row++) {
        if (!belongs(row, groups))
            continue;
        *entry = (GOptionEntry){row->name, .arg = G_OPTION_ARG_FILENAME, .arg_data = &texts[row - rows]};
        if (row->kind == KIND_FLAG || row->kind == KIND_LIST) {
            entry->arg = row->kind == KIND_FLAG ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME_ARRAY;
            entry->arg_data = G_STRUCT_MEMBER_P(options, row->offset);
        }
        entry++;
    }
    entry[-1].short_name = 'h';
    GOptionContext *context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, entries, NULL);
    return context;
}

SiteOptions *site_options_parse(unsigned groups, const char *const *arguments, GError **error)
{
    g_autoptr(SiteOptions) options = g_new0(SiteOptions, 1);
    char *texts[ROW_COUNT] = {NULL};
    g_autoptr(GOptionContext) context = context_for(options, groups, texts);
    g_auto(GStrv) argv = g_strdupv((char **)arguments);
    g_autoptr(GError) failure = NULL;
    if (!g_option_context_parse_strv(context, &argv, &failure)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "%c%s", g_ascii_tolower(*failure->message),
                    failure->message + 1);
        return NULL;
    }
    bool ok = true;
    for (const Row *row = rows; row < rows + ROW_COUNT; row++)
        if (row->kind == KIND_TEXT || is_number(row))
            ok &= set_value(options, row, texts[row - rows], ok ? error : NULL);
    if (!options->operands)
        options->operands = g_new0(char *, 1);
    return ok ? g_steal_pointer(&options) : NULL;
}

void site_options_free(SiteOptions *options)
{
    if (!options)
        return;
    for (const Row *row = rows; row < rows + ROW_COUNT; row++)
        if (row->kind == KIND_TEXT)
            g_free(G_STRUCT_MEMBER(char *, options, row->offset));
    g_strfreev(options->programs);
    g_strfreev(options->operands);
    g_free(options);
}

char *site_options_help(unsigned groups)
{
    GString *text = g_string_new(NULL);
    for (const Row *row = rows; row < rows + ROW_COUNT; row++) {
        if (!belongs(row, groups))
            continue;
        g_autofree char *form = g_strjoin(" ", row->name, row->value, NULL);
        g_string_append_printf(text, "  --%-24s %s", form, row->help);
        if (row->fallback)
            g_string_append_printf(text, " (default: %s)", row->fallback);
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, FALSE);
}
