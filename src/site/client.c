#include "site/client.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/interrupt.h"
#include "site/address.h"
#include "store/objects.h"

enum { CONNECT_SECONDS = 10, STALL_SECONDS = 60, ATTEMPTS = 5 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

struct Client {
    CURL *curl; // keeps its connection between calls; NULL before the first
    char *url;
    bool loopback;
    char *token;
    char *authority;
};

// One request. Its body is `json` or `upload`. A good answer goes to `download` if there is one, any other to `answer`.
typedef struct {
    Client *client;
    const char *method, *path;
    const char *json;
    FILE *upload, *download;
    GString *answer;
    size_t received;
} Transfer;

static bool check_url(const char *url, bool *loopback, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    bool plain = uri && g_str_equal(g_uri_get_scheme(uri), "http");
    if (!uri || !(plain || g_str_equal(g_uri_get_scheme(uri), "https")) || !g_uri_get_host(uri) ||
        g_uri_get_userinfo(uri) || g_uri_get_query(uri) || g_uri_get_fragment(uri)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "--server needs a URL such as https://HOST:8750, not '%s'",
                    url);
        return false;
    }
    *loopback = address_is_loopback(g_uri_get_host(uri));
    if (plain && !*loopback)
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "%s is not on loopback, so it needs TLS: use https://",
                    url);
    return !plain || *loopback;
}

Client *client_new(const char *url, const char *token, const char *authority, GError **error)
{
    bool loopback = false;
    if (!check_url(url, &loopback, error))
        return NULL;
    Client *client = g_new(Client, 1);
    *client = (Client){.url = g_strndup(url, strlen(url) - (g_str_has_suffix(url, "/") ? 1 : 0)),
                       .loopback = loopback,
                       .token = g_strdup(token),
                       .authority = g_strdup(authority)};
    return client;
}

void client_free(Client *client)
{
    if (!client)
        return;
    curl_easy_cleanup(client->curl);
    g_free(client->url);
    g_free(client->token);
    g_free(client->authority);
    g_free(client);
}

void client_hang_up(Client *client)
{
    g_clear_pointer(&client->curl, curl_easy_cleanup);
}

char *client_read_token(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;
    const char *token = g_strstrip(text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0));
    if (g_regex_match_simple("^[A-Za-z0-9_-]+\\z", token, G_REGEX_RAW, 0))
        return g_strdup(token);
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                "%s must hold one token, as heddle site issue printed it, and nothing else", path);
    return NULL;
}

char *client_path(const char *collection, const char *name, const char *rest)
{
    g_autofree char *encoded = g_uri_escape_string(name, NULL, FALSE);
    return g_strconcat("/api/", collection, "/", encoded, rest, NULL);
}

static long status_of(const Client *client)
{
    long status = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t on_data(char *data, size_t one G_GNUC_UNUSED, size_t size, void *state)
{
    Transfer *transfer = state;
    transfer->received += size;
    if (transfer->download && status_of(transfer->client) == HTTP_OK)
        return transfer->received <= SITE_FILE_LIMIT ? fwrite(data, 1, size, transfer->download) : 0;
    g_string_append_len(transfer->answer, data, (gssize)size);
    return transfer->received <= SITE_ANSWER_LIMIT ? size : 0;
}

static int on_progress(void *state G_GNUC_UNUSED, curl_off_t to_get G_GNUC_UNUSED, curl_off_t got G_GNUC_UNUSED,
                       curl_off_t to_send G_GNUC_UNUSED, curl_off_t sent G_GNUC_UNUSED)
{
    return interrupt_requested();
}

static void set_connection(const Client *client)
{
    CURL *curl = client->curl;
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, client->token);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "heddle/" HEDDLE_VERSION);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    if (client->loopback) // a proxy would carry the token off this machine
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    if (client->authority) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, client->authority);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

static void set_body(CURL *curl, const Transfer *transfer)
{
    struct stat status;
    if (transfer->json) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, transfer->json);
    } else if (transfer->upload && fstat(fileno(transfer->upload), &status) == 0 &&
               fseek(transfer->upload, 0, SEEK_SET) == 0) {
        curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(curl, CURLOPT_READDATA, transfer->upload);
        curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)status.st_size);
    }
}

static bool attempt(Transfer *transfer, GError **error)
{
    const Client *client = transfer->client;
    CURL *curl = client->curl;
    g_autofree char *url = g_strconcat(client->url, transfer->path, NULL);
    struct curl_slist *headers = transfer->json ? curl_slist_append(NULL, "Content-Type: application/json") : NULL;
    char detail[CURL_ERROR_SIZE] = "";
    g_string_truncate(transfer->answer, 0);
    transfer->received = 0;
    set_connection(client);
    set_body(curl, transfer);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, transfer->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
    curl_slist_free_all(headers);
    if (code != CURLE_OK && interrupt_check(error))
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "no answer from %s: %s", client->url,
                    *detail ? detail : curl_easy_strerror(code));
    return code == CURLE_OK;
}

// Returns the status, or 0 with `error` set.
static long exchange(Transfer *transfer, GError **error)
{
    if (!transfer->client->curl)
        transfer->client->curl = curl_easy_init();
    for (int attempts = 1;; attempts++) {
        long status = attempt(transfer, error) ? status_of(transfer->client) : 0;
        curl_easy_reset(transfer->client->curl);
        if ((status != HTTP_TOO_MANY_REQUESTS && status != HTTP_UNAVAILABLE) || attempts == ATTEMPTS)
            return status;
        g_usleep((gulong)(G_USEC_PER_SEC * g_random_double_range(1, 1.5)));
    }
}

static json_t *perform(Transfer transfer, GError **error)
{
    g_autoptr(GString) text = transfer.answer = g_string_new(NULL);
    long status = exchange(&transfer, error);
    if (!status)
        return NULL;
    if (transfer.download && status == HTTP_OK)
        return json_object();
    json_auto_t *answer = json_loadb(text->str, text->len, 0, NULL);
    const char *reason = member_text(answer, "error");
    if (member_integer(answer, "format") != SITE_FORMAT) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "%s did not answer as a heddle site of format %d does (status %ld)", transfer.client->url,
                    SITE_FORMAT, status);
        return NULL;
    }
    if (status == HTTP_OK)
        return g_steal_pointer(&answer);
    g_autofree char *shown = exchange_printable(reason ? reason : "no reason given");
    return exchange_refuse(error, (HttpStatus)status, "the site refuses: %s", shown);
}

json_t *client_call(Client *client, const char *method, const char *path, const json_t *body, GError **error)
{
    g_autofree char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
    return perform((Transfer){.client = client, .method = method, .path = path, .json = text}, error);
}

bool client_send(Client *client, const char *method, const char *path, json_t *body, GError **error)
{
    json_auto_t *taken = body, *answer = client_call(client, method, path, taken, error);
    return answer != NULL;
}

static bool fail_on_file(const char *action, const char *path, GError **error)
{
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot %s %s: %s", action, path, g_strerror(errno));
    return false;
}

bool client_put_object(Client *client, const Store *store, const char *sha256, GError **error)
{
    g_autofree char *route = client_path("files", sha256, ""), *path = object_path(store, sha256);
    g_autoptr(FILE) file = fopen(path, "re");
    if (!file)
        return fail_on_file("read", path, error);
    json_auto_t *answer = perform((Transfer){.client = client, .method = "PUT", .path = route, .upload = file}, error);
    return answer != NULL;
}

static bool download(Client *client, const char *sha256, const char *path, GError **error)
{
    g_autofree char *route = client_path("files", sha256, "");
    g_autoptr(FILE) file = fopen(path, "we");
    if (!file)
        return fail_on_file("write", path, error);
    json_auto_t *answer =
        perform((Transfer){.client = client, .method = "GET", .path = route, .download = file}, error);
    return answer && (fflush(file) == 0 || fail_on_file("write", path, error));
}

bool client_get_object(Client *client, const Store *store, const char *sha256, GError **error)
{
    if (!store_is_hex(sha256, SHA256_DIGITS)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "the site names a file by something else than a SHA-256");
        return false;
    }
    if (object_size(store, sha256) >= 0)
        return true;
    g_autofree char *object = object_path(store, sha256), *part = g_strconcat(object, ".part", NULL);
    g_autoptr(GError) refusal = NULL;
    g_autofree char *added = download(client, sha256, part, error) ? object_add(store, part, sha256, &refusal) : NULL;
    unlink(part);
    if (refusal)
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot take a file from the site: %s", refusal->message);
    return added != NULL;
}
