#include "site/api.h"

#include "base/progress.h"
#include "site/dashboard.h"
#include "site/feedback.h"
#include "site/leases.h"
#include "site/machines.h"
#include "site/programs.h"
#include "site/queues.h"
#include "site/tokens.h"
#include "store/objects.h"

typedef enum { ANSWER_JSON, ANSWER_PAGE, ANSWER_FILE } AnswerKind;

typedef struct {
    const char *method;
    const char *path; // "*" stands for one name
    Right right;
    BodyKind body;
    Handler *handler;
    AnswerKind answer;
} Route;

// clang-format off
static const Route routes[] = {
    {"GET",    "/",                         MAY_READ,       BODY_NONE, dashboard_facts,     ANSWER_PAGE},
    {"GET",    "/api/programs",             MAY_READ,       BODY_NONE, programs_list,       ANSWER_JSON},
    {"GET",    "/api/programs/*",           MAY_READ,       BODY_NONE, programs_show,       ANSWER_JSON},
    {"GET",    "/api/machines",             MAY_READ,       BODY_NONE, machines_list,       ANSWER_JSON},
    {"GET",    "/api/users",                MAY_READ,       BODY_NONE, feedback_users,      ANSWER_JSON},
    {"GET",    "/api/queues",               MAY_READ,       BODY_NONE, queues_list,         ANSWER_JSON},
    {"GET",    "/api/lessons",              MAY_READ,       BODY_NONE, programs_lessons,    ANSWER_JSON},
    {"GET",    "/api/events",               MAY_READ,       BODY_NONE, site_events,         ANSWER_JSON},
    {"PUT",    "/api/machines/*",           MAY_REPORT,     BODY_JSON, machines_report,     ANSWER_JSON},
    {"POST",   "/api/feedback",             MAY_REPORT,     BODY_JSON, feedback_take,       ANSWER_JSON},
    {"GET",    "/api/programs/*/versions",  MAY_REPORT,     BODY_NONE, programs_versions,   ANSWER_JSON},
    {"GET",    "/api/files/*",              MAY_REPORT,     BODY_NONE, programs_allow_file, ANSWER_FILE},
    {"PUT",    "/api/files/*",              MAY_BUILD,      BODY_FILE, programs_put_file,   ANSWER_JSON},
    {"POST",   "/api/leases",               MAY_BUILD,      BODY_JSON, leases_take,         ANSWER_JSON},
    {"PUT",    "/api/leases/*",             MAY_BUILD,      BODY_NONE, leases_renew,        ANSWER_JSON},
    {"DELETE", "/api/leases/*",             MAY_BUILD,      BODY_NONE, leases_give_up,      ANSWER_JSON},
    {"POST",   "/api/leases/*/failure",     MAY_BUILD,      BODY_JSON, leases_fail,         ANSWER_JSON},
    {"POST",   "/api/leases/*/result",      MAY_BUILD,      BODY_JSON, leases_complete,     ANSWER_JSON},
    {"PUT",    "/api/programs/*",           MAY_ADMINISTER, BODY_JSON, programs_register,   ANSWER_JSON},
    {"PATCH",  "/api/programs/*",           MAY_ADMINISTER, BODY_JSON, programs_set,        ANSWER_JSON},
    {"DELETE", "/api/programs/*",           MAY_ADMINISTER, BODY_NONE, programs_remove,     ANSWER_JSON},
    {"POST",   "/api/programs/*/withdraw",  MAY_ADMINISTER, BODY_JSON, programs_withdraw,   ANSWER_JSON},
    {"GET",    "/api/tokens",               MAY_ADMINISTER, BODY_NONE, tokens_list,         ANSWER_JSON},
    {"PUT",    "/api/tokens/*",             MAY_ADMINISTER, BODY_JSON, tokens_issue,        ANSWER_JSON},
    {"DELETE", "/api/tokens/*",             MAY_ADMINISTER, BODY_NONE, tokens_revoke,       ANSWER_JSON},
};
// clang-format on

// A request that has passed the checks.
typedef struct {
    json_t *token;
    const Route *route;
    char *name;
} Pass;

static void pass_clear(Pass *pass)
{
    json_decref(pass->token);
    g_free(pass->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pass, pass_clear)

static bool is_dashboard(const HttpRequest *request)
{
    return g_str_equal(request->path, "/");
}

static const char *credentials(const HttpRequest *request, const char *scheme)
{
    const char *header = request->authorization;
    size_t length = strlen(scheme);
    bool found = header && g_ascii_strncasecmp(header, scheme, length) == 0 && header[length] == ' ';
    return found ? header + length + strspn(header + length, " ") : NULL;
}

// A browser gives the token as a password. It does so unasked from then on, so only the dashboard takes that form:
// another site's page must not be able to call the API.
static char *secret_of(const HttpRequest *request)
{
    const char *basic = is_dashboard(request) ? credentials(request, "Basic") : NULL;
    if (!basic)
        return g_strdup(credentials(request, "Bearer"));
    gsize size = 0;
    g_autofree char *pair = (char *)g_base64_decode(basic, &size);
    const char *colon = memchr(pair, ':', size);
    return colon ? g_strndup(colon + 1, size - (size_t)(colon + 1 - pair)) : NULL;
}

// Sets `name`, still encoded, if the pattern has one.
static bool path_matches(const char *pattern, const char *path, char **name)
{
    const char *star = strchr(pattern, '*');
    if (!star)
        return g_str_equal(pattern, path);
    size_t before = (size_t)(star - pattern);
    if (strncmp(pattern, path, before) != 0)
        return false;
    size_t length = strcspn(path + before, "/");
    if (!g_str_equal(star + 1, path + before + length))
        return false;
    *name = g_strndup(path + before, length);
    return true;
}

static bool find_route(const HttpRequest *request, Pass *pass, GError **error)
{
    bool known = false;
    for (const Route *route = routes; route < routes + G_N_ELEMENTS(routes); route++) {
        g_autofree char *encoded = NULL;
        if (!path_matches(route->path, request->path, &encoded))
            continue;
        known = true;
        if (g_str_equal(route->method, request->method)) {
            pass->route = route;
            pass->name = encoded ? g_uri_unescape_string(encoded, NULL) : NULL;
            return !encoded || exchange_check_name(pass->name, "a name", error);
        }
    }
    return known ? exchange_refuse(error, HTTP_METHOD_NOT_ALLOWED, "this route does not take that method")
                 : exchange_refuse(error, HTTP_NOT_FOUND, "there is no such route");
}

// The token comes first, so that a stranger learns nothing, not even which routes there are. `rate` may be NULL.
static bool check(Site *site, RateLimit *rate, const HttpRequest *request, Pass *pass, GError **error)
{
    g_autofree char *secret = secret_of(request);
    if (!secret)
        return exchange_refuse(error, HTTP_UNAUTHORIZED,
                               is_dashboard(request) ? "give a token as the password"
                                                     : "send \"Authorization: Bearer TOKEN\"");
    if (!(pass->token = tokens_identify(site, secret, error)))
        return false;
    if (rate && !rate_limit_admits(rate, member_text(pass->token, "name"), progress_now()))
        return exchange_refuse(error, HTTP_TOO_MANY_REQUESTS, "this token asks too often");
    return find_route(request, pass, error) &&
           (member_integer(pass->token, "rights") & pass->route->right ||
            exchange_refuse(error, HTTP_FORBIDDEN, "the role %s does not allow this",
                            member_text(pass->token, "role")));
}

static void refuse(const HttpRequest *request, HttpReply *reply, const GError *error)
{
    http_reply_error(reply, error);
    if (reply->status == HTTP_UNAUTHORIZED)
        reply->challenge = is_dashboard(request) ? "Basic realm=\"heddle\"" : "Bearer realm=\"heddle\"";
}

bool api_admit(const HttpRequest *request, BodyKind *body, HttpReply *reply, void *data)
{
    const Api *api = data;
    g_auto(Pass) pass = {0};
    g_autoptr(GError) error = NULL;
    if (check(api->site, api->rate, request, &pass, &error))
        *body = pass.route->body;
    else
        refuse(request, reply, error);
    return !error;
}

json_t *api_transact(Handler *handler, const Call *call, GError **error)
{
    if (!store_begin(call->site->store, error))
        return NULL;
    json_auto_t *answer = handler(call, error);
    return store_end(call->site->store, answer != NULL, error) ? json_incref(answer) : NULL;
}

static json_t *handle(Site *site, const HttpRequest *request, const Pass *pass, GError **error)
{
    Call call = {.site = site,
                 .now = store_now(),
                 .token = member_text(pass->token, "name"),
                 .rights = (unsigned)member_integer(pass->token, "rights"),
                 .name = pass->name,
                 .body = request->json,
                 .file = request->file};
    Handler *handler = pass->route->handler;
    return g_str_equal(request->method, "GET") ? handler(&call, error) : api_transact(handler, &call, error);
}

// Checks again, since the token may have been revoked while the body came.
void api_answer(const HttpRequest *request, HttpReply *reply, void *data)
{
    const Api *api = data;
    g_auto(Pass) pass = {0};
    g_autoptr(GError) error = NULL;
    json_auto_t *answer =
        check(api->site, NULL, request, &pass, &error) ? handle(api->site, request, &pass, &error) : NULL;
    if (!answer) {
        refuse(request, reply, error);
        return;
    }
    reply->status = HTTP_OK;
    json_object_set_new(answer, "format", json_integer(SITE_FORMAT));
    switch (pass.route->answer) {
    case ANSWER_JSON: reply->json = json_incref(answer); break;
    case ANSWER_PAGE: reply->page = dashboard_page(answer); break;
    case ANSWER_FILE: reply->file = object_path(api->site->store, pass.name); break;
    }
}
