// heddle site: the server, the agent, and the commands that administer a site.
#include "adapt/adapt.h"
#include "base/error.h"
#include "base/strings.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/site_options.h"
#include "site/agent.h"
#include "site/api.h"
#include "site/cluster.h"
#include "site/courier.h"
#include "site/job.h"
#include "site/server.h"
#include "site/tokens.h"

#include <stdio.h>

#define MEBIBYTE (1024.0 * 1024.0)

typedef struct {
    const char *name;
    const char *operands; // one word for each; NULL: any number
    unsigned groups;      // SiteOptionGroup
    bool (*run)(const SiteOptions *options, GError **error);
    const char *summary; // NULL: only heddle itself uses it
} Subcommand;

G_GNUC_PRINTF(2, 3) static void *misuse(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(HEDDLE_ERROR, HEDDLE_ERROR_USAGE, format, arguments));
    va_end(arguments);
    return NULL;
}

static char *site_home(const SiteOptions *options)
{
    g_autofree char *own = store_default_home();
    return options->store ? g_strdup(options->store) : g_build_filename(own, "site", NULL);
}

static Client *open_client(const SiteOptions *options, GError **error)
{
    if (!options->server || !options->token_file)
        return misuse(error, "give the site's --server URL, and your --token-file");
    g_autofree char *token = client_read_token(options->token_file, error);
    return token ? client_new(options->server, token, options->authority, error) : NULL;
}

static SlurmSettings slurm_settings(const SiteOptions *options, guint jobs)
{
    return (SlurmSettings){options->partition, options->account, options->constraint, options->time_limit, jobs};
}

static bool serve(const SiteOptions *options, GError **error)
{
    bool uses_slurm = g_str_equal(options->executor, "slurm");
    if (!uses_slurm && !g_str_equal(options->executor, "agents"))
        return misuse(error, "--executor needs agents or slurm, not '%s'", options->executor);
    if (!uses_slurm && (options->partition || options->account || options->constraint || options->time_limit))
        return misuse(error, "Slurm's options need --executor slurm");
    if (uses_slurm && !job_check_user(options->allow_root, error))
        return false;
    SlurmSettings slurm = slurm_settings(options, (guint)options->jobs);
    g_autofree char *home = site_home(options), *cache = g_build_filename(g_get_user_cache_dir(), "heddle", NULL);
    return server_run(&(ServerSettings){.home = home,
                                        .listen = options->listen,
                                        .certificate = options->certificate,
                                        .key = options->key,
                                        .rate = options->rate,
                                        .lease_seconds = options->lease_seconds,
                                        .slurm = uses_slurm ? &slurm : NULL,
                                        .scratch = options->scratch ? options->scratch : cache},
                      error);
}

static bool agent(const SiteOptions *options, GError **error)
{
    g_autofree char *home = store_default_home();
    g_autofree char *prefix = options->prefix ? g_canonicalize_filename(options->prefix, NULL)
                                              : g_build_filename(g_get_home_dir(), ".local", NULL);
    AgentSettings settings = {.home = home,
                              .name = options->name ? options->name : g_get_host_name(),
                              .prefix = prefix,
                              .programs = (const char *const *)options->programs,
                              .interval = options->interval,
                              .once = options->once,
                              .work = options->work,
                              .idle_load = options->idle_load,
                              .idle_seconds = options->idle_seconds,
                              .proc = options->proc};
    if (!exchange_check_name(settings.name, "a machine's --name", error) ||
        (options->work && !job_check_user(options->allow_root, error)) ||
        (options->upload_hours && !hours_parse(options->upload_hours, &settings.upload_hours, error)))
        return false;
    g_autoptr(Client) client = open_client(options, error);
    return client && agent_run(client, &settings, error);
}

// Calls the route for the first operand. Takes `body`, which may be NULL.
static json_t *ask(const SiteOptions *options, const char *method, const char *collection, const char *rest,
                   json_t *body, GError **error)
{
    json_auto_t *taken = body;
    g_autoptr(Client) client = open_client(options, error);
    g_autofree char *route = client_path(collection, options->operands[0], rest);
    return client ? client_call(client, method, route, taken, error) : NULL;
}

// Prints text that came from a site.
G_GNUC_PRINTF(1, 2) static void print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments), *shown = exchange_printable(text);
    va_end(arguments);
    puts(shown);
}

static void print_program(const json_t *program)
{
    print_line("%s: %.2f times as fast at best; versions %.0f, runs %.0f, users %.0f, priority %.0f, space %g MiB",
               member_text(program, "name"), member_number(program, "gain"), member_number(program, "versions"),
               member_number(program, "runs"), member_number(program, "users"), member_number(program, "priority"),
               member_number(program, "space") / MEBIBYTE);
}

static bool register_program(const SiteOptions *options, GError **error)
{
    g_autofree char *home = store_default_home();
    g_autoptr(Client) client = open_client(options, error);
    g_autoptr(Store) store = client ? store_open(home, error) : NULL;
    json_auto_t *answer = store ? courier_register(client, store, options->operands[0], error) : NULL;
    if (answer)
        printf("%s %s.\n", options->operands[0],
               json_is_true(json_object_get(answer, "new")) ? "is registered" : "was registered already");
    return answer != NULL;
}

static bool set(const SiteOptions *options, GError **error)
{
    if (options->priority == 0 && options->space == 0)
        return misuse(error, "give --priority or --space");
    json_t *body =
        json_pack("{so* so*}", "priority", options->priority > 0 ? json_integer((json_int_t)options->priority) : NULL,
                  "space", options->space > 0 ? json_integer((json_int_t)(options->space * MEBIBYTE)) : NULL);
    json_auto_t *answer = ask(options, "PATCH", "programs", "", body, error);
    if (answer)
        print_program(json_object_get(answer, "program"));
    return answer != NULL;
}

static bool withdraw(const SiteOptions *options, GError **error)
{
    gint64 number = 0;
    if (!g_ascii_string_to_signed(options->operands[1], 10, 1, G_MAXINT32, &number, NULL))
        return misuse(error, "a version is a number from 1 up, not '%s'", options->operands[1]);
    json_auto_t *answer =
        ask(options, "POST", "programs", "/withdraw", json_pack("{sI}", "version", (json_int_t)number), error);
    EACH_JSON (event, json_object_get(answer, "events"))
        print_line("%s", member_text(event, "text"));
    return answer != NULL;
}

static bool remove_program(const SiteOptions *options, GError **error)
{
    json_auto_t *answer = ask(options, "DELETE", "programs", "", NULL, error);
    if (answer)
        printf("%s is removed. Machines keep what they have until heddle uninstall.\n", options->operands[0]);
    return answer != NULL;
}

// Without --server it works on the store itself, which is how the first token is made. Takes `body`.
static json_t *change_token(const SiteOptions *options, const char *method, Handler *handler, json_t *body,
                            GError **error)
{
    json_auto_t *taken = body;
    if (options->store && (options->server || options->token_file))
        return misuse(error, "give either --store, or --server and --token-file");
    if (options->server || options->token_file)
        return ask(options, method, "tokens", "", json_incref(taken), error);
    g_autofree char *home = site_home(options);
    g_autoptr(Site) site =
        exchange_check_name(options->operands[0], "a token's name", error) ? site_open(home, error) : NULL;
    Call call = {.site = site, .now = store_now(), .name = options->operands[0], .body = taken};
    return site ? api_transact(handler, &call, error) : NULL;
}

static bool issue(const SiteOptions *options, GError **error)
{
    json_t *body = json_pack("{ss}", "role", options->role);
    if (!body)
        return misuse(error, "give a --role: reader, reporter, builder or admin");
    json_auto_t *answer = change_token(options, "PUT", tokens_issue, body, error);
    if (answer)
        print_line("%s", member_text(answer, "token"));
    return answer != NULL;
}

static bool revoke_token(const SiteOptions *options, GError **error)
{
    json_auto_t *answer = change_token(options, "DELETE", tokens_revoke, NULL, error);
    if (answer)
        printf("The token %s is revoked.\n", options->operands[0]);
    return answer != NULL;
}

static void print_token(const json_t *token)
{
    print_line("%s: %s", member_text(token, "name"), member_text(token, "role"));
}

static bool list(const SiteOptions *options, const char *collection, void (*print)(const json_t *), GError **error)
{
    g_autoptr(Client) client = open_client(options, error);
    g_autofree char *route = g_strconcat("/api/", collection, NULL);
    json_auto_t *answer = client ? client_call(client, "GET", route, NULL, error) : NULL;
    if (answer && options->json) {
        cli_print_json_unrounded(answer);
        return true;
    }
    EACH_JSON (item, json_object_get(answer, collection))
        print(item);
    return answer != NULL;
}

static bool list_programs(const SiteOptions *options, GError **error)
{
    return list(options, "programs", print_program, error);
}

static bool list_tokens(const SiteOptions *options, GError **error)
{
    return list(options, "tokens", print_token, error);
}

static bool print_type(const SiteOptions *options G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    puts(adapt_machine());
    return true;
}

static bool on_node(const SiteOptions *options, GError **error)
{
    SlurmSettings slurm = slurm_settings(options, 1);
    return cluster_run_on_node(&slurm, (const char *const *)options->operands, error);
}

// clang-format off
static const Subcommand subcommands[] = {
    {"serve", "", SITE_STORE | SITE_SERVE | SITE_SLURM | SITE_WORK, serve,
     "keep the site's store, and serve its API and its dashboard"},
    {"agent", "", SITE_CLIENT | SITE_AGENT | SITE_WORK, agent,
     "upload this machine's feedback, fetch versions, and work when idle"},
    {"register", "NAME ", SITE_CLIENT, register_program, "give the site a program that is installed here"},
    {"programs", "", SITE_CLIENT | SITE_JSON, list_programs, "list the site's programs"},
    {"set", "NAME ", SITE_CLIENT | SITE_SET, set, "set a program's priority or its space limit"},
    {"withdraw", "NAME VERSION ", SITE_CLIENT, withdraw, "take a version back from every machine"},
    {"remove", "NAME ", SITE_CLIENT, remove_program, "remove a program from the site, with its feedback"},
    {"issue", "NAME ", SITE_CLIENT | SITE_STORE | SITE_ISSUE, issue,
     "print a new token; without --server, from the store on this machine"},
    {"revoke", "NAME ", SITE_CLIENT | SITE_STORE, revoke_token, "end a token, and its leases"},
    {"tokens", "", SITE_CLIENT | SITE_JSON, list_tokens, "list the tokens' names and roles"},
    {"type", "", 0, print_type, "print this machine's type"},
    {"on-node", NULL, SITE_SLURM, on_node, NULL},
};
// clang-format on

static void print_overview(void)
{
    puts("heddle site: share installed programs, their feedback and the work between machines\n\n"
         "Usage: heddle site COMMAND [options]\n");
    for (size_t i = 0; i < G_N_ELEMENTS(subcommands); i++)
        if (subcommands[i].summary)
            printf("  %-9s %s\n", subcommands[i].name, subcommands[i].summary);
    puts("\nheddle site COMMAND --help lists a command's options.");
}

static const Subcommand *find_subcommand(const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = strings_new();
    for (size_t i = 0; i < G_N_ELEMENTS(subcommands); i++) {
        if (g_str_equal(subcommands[i].name, name))
            return &subcommands[i];
        strings_add(names, subcommands[i].name);
    }
    const char *nearest = strings_nearest(names, name);
    return nearest ? misuse(error, "unknown command 'site %s'; did you mean '%s'?", name, nearest)
                   : misuse(error, "unknown command 'site %s'", name);
}

static bool run(const Subcommand *command, const SiteOptions *options, GError **error)
{
    if (options->help && command->summary) {
        g_autofree char *lines = site_options_help(command->groups);
        printf("heddle site %s: %s\n\nUsage: heddle site %s %s[options]\n\n%s", command->name, command->summary,
               command->name, command->operands, lines);
        return true;
    }
    g_autoptr(GPtrArray) wanted = command->operands ? strings_matches("\\w+", command->operands) : NULL;
    if (wanted && wanted->len != g_strv_length(options->operands))
        return misuse(error, "the form is: heddle site %s %s[options]", command->name, command->operands);
    return command->run(options, error);
}

int cli_site(const char *const *arguments, GError **error)
{
    const char *first = arguments[0];
    if (first && (g_str_equal(first, "--help") || g_str_equal(first, "-h"))) {
        print_overview();
        return EXIT_SUCCESS;
    }
    const Subcommand *command = first ? find_subcommand(first, error) : misuse(error, "heddle site needs a command");
    g_autoptr(SiteOptions) options = command ? site_options_parse(command->groups, arguments, error) : NULL;
    return options && run(command, options, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}
