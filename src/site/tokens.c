#include "site/tokens.h"

#include "base/error.h"

#include <errno.h>
#include <sys/random.h>

enum { SECRET_BYTES = 32 };

static const struct {
    const char *name;
    unsigned rights;
} roles[] = {
    {"reader", MAY_READ},
    {"reporter", MAY_REPORT},
    {"builder", MAY_REPORT | MAY_BUILD},
    {"admin", MAY_READ | MAY_REPORT | MAY_BUILD | MAY_ADMINISTER},
};

static unsigned rights_of(const char *role)
{
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
        if (g_str_equal(roles[i].name, role))
            return roles[i].rights;
    return 0;
}

// A fast hash is enough: the secret is too long to guess, and the time of a lookup tells only of its hash.
static char *hash_of(const char *secret)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, secret, -1);
}

static char *new_secret(GError **error)
{
    guint8 random[SECRET_BYTES];
    if (getentropy(random, sizeof random) != 0) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot get random bytes: %s", g_strerror(errno));
        return NULL;
    }
    GString *secret = g_string_new("heddle_");
    for (size_t i = 0; i < sizeof random; i++)
        g_string_append_printf(secret, "%02x", random[i]);
    return g_string_free(secret, FALSE);
}

json_t *tokens_identify(Site *site, const char *secret, GError **error)
{
    g_autofree char *hash = hash_of(secret);
    json_t *token = site_row(site, "SELECT name, role FROM site_tokens WHERE hash = ?", json_pack("[s]", hash), error,
                             HTTP_UNAUTHORIZED, "this token is unknown, or was revoked");
    if (token)
        json_object_set_new(token, "rights", json_integer(rights_of(member_text(token, "role"))));
    return token;
}

json_t *tokens_list(const Call *call, GError **error)
{
    const char *sql = "SELECT name, role, issued FROM site_tokens ORDER BY name";
    return json_pack("{so}", "tokens", sql_query(call->site->store, sql, NULL, error));
}

json_t *tokens_issue(const Call *call, GError **error)
{
    const char *role = NULL;
    if (!exchange_unpack(call->body, error, "{ss!}", "role", &role))
        return NULL;
    if (!rights_of(role))
        return exchange_refuse(error, HTTP_BAD_REQUEST, "the role must be reader, reporter, builder or admin");
    g_autofree char *secret = new_secret(error), *hash = secret ? hash_of(secret) : NULL;
    json_t *token =
        hash ? site_row(call->site, "INSERT OR IGNORE INTO site_tokens VALUES (?, ?, ?, ?) RETURNING name, role",
                        json_pack("[sssf]", call->name, role, hash, call->now), error, HTTP_CONFLICT,
                        "there is a token called %s already; revoke it first", call->name)
             : NULL;
    if (token)
        json_object_set_new(token, "token", json_string(secret));
    return token;
}

json_t *tokens_revoke(const Call *call, GError **error)
{
    if (!sql_run(call->site->store, "DELETE FROM site_leases WHERE token = ?", json_pack("[s]", call->name), error))
        return NULL;
    return site_row(call->site, "DELETE FROM site_tokens WHERE name = ? RETURNING name, role",
                    json_pack("[s]", call->name), error, HTTP_NOT_FOUND, "there is no token called %s", call->name);
}
