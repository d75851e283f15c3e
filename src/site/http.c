#include "site/http.h"

#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/progress.h"
#include "model/loop_json.h"
#include "site/address.h"

struct HttpServer {
    HttpSettings settings;
    struct MHD_Daemon *daemon;
    char *url;
    char *certificate, *key; // their text
    gint64 buffered;         // bytes promised to JSON bodies
};

// A request between its headers and its answer.
typedef struct {
    HttpRequest request;
    BodyKind kind;
    GString *text;
    char *path;
    FILE *file;
    int write_failure; // an errno value
} Incoming;

void http_reply_clear(HttpReply *reply)
{
    json_decref(reply->json);
    g_free(reply->page);
    g_free(reply->file);
    *reply = (HttpReply){0};
}

void http_reply_error(HttpReply *reply, const GError *error)
{
    bool refusal = error->domain == SITE_ERROR;
    if (!refusal)
        progress_warn("%s", error->message);
    http_reply_clear(reply);
    reply->status = refusal ? (HttpStatus)error->code : HTTP_INTERNAL_ERROR;
    reply->json = json_pack("{si so}", "format", SITE_FORMAT, "error", text_json(error->message));
}

static struct MHD_Response *text_response(const char *text, const char *type)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    return response;
}

static struct MHD_Response *file_response(const char *path)
{
    struct stat status;
    int descriptor = stat(path, &status) == 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return NULL;
    struct MHD_Response *response = MHD_create_response_from_fd64((uint64_t)status.st_size, descriptor);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "application/octet-stream");
    return response;
}

static struct MHD_Response *response_for(const HttpReply *reply)
{
    if (!reply->json)
        return reply->page ? text_response(reply->page, "text/html; charset=utf-8") : file_response(reply->file);
    g_autofree char *text = json_dumps(reply->json, JSON_COMPACT);
    return text_response(text, "application/json");
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, const HttpReply *reply)
{
    struct MHD_Response *response = response_for(reply);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff");
    MHD_add_response_header(response, "Content-Security-Policy",
                            "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'");
    if (reply->challenge)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, reply->challenge);
    if (reply->status == HTTP_TOO_MANY_REQUESTS || reply->status == HTTP_UNAVAILABLE)
        MHD_add_response_header(response, MHD_HTTP_HEADER_RETRY_AFTER, "1");
    enum MHD_Result result = MHD_queue_response(connection, reply->status, response);
    MHD_destroy_response(response);
    return result;
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static bool open_upload(const HttpServer *server, Incoming *incoming, GError **error)
{
    incoming->path = g_build_filename(server->settings.uploads, "XXXXXX", NULL);
    int descriptor = g_mkstemp_full(incoming->path, O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
    incoming->file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    return incoming->file || exchange_refuse(error, HTTP_NO_SPACE, "cannot keep the file: %s", g_strerror(errno));
}

// Bodies must state their length, so that one that is too large is refused before any of it is read.
static bool prepare_body(HttpServer *server, Incoming *incoming, bool chunked, GError **error)
{
    static const gint64 limits[] = {[BODY_NONE] = 0, [BODY_JSON] = SITE_JSON_LIMIT, [BODY_FILE] = SITE_FILE_LIMIT};
    gint64 length = incoming->request.length, limit = limits[incoming->kind];
    if (chunked)
        return exchange_refuse(error, HTTP_LENGTH_REQUIRED, "a body needs a Content-Length");
    if (length < 0 || length > limit)
        return exchange_refuse(error, HTTP_TOO_LARGE, "this route takes a body of at most %" G_GINT64_FORMAT " bytes",
                               limit);
    if (incoming->kind != BODY_JSON)
        return incoming->kind == BODY_NONE || open_upload(server, incoming, error);
    if (server->buffered + length > HTTP_BUFFERED_LIMIT)
        return exchange_refuse(error, HTTP_UNAVAILABLE, "the server is busy: try again");
    server->buffered += length;
    incoming->text = g_string_new(NULL);
    return true;
}

static enum MHD_Result begin(HttpServer *server, struct MHD_Connection *connection, Incoming *incoming)
{
    const char *length = header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
    incoming->request.length = length ? g_ascii_strtoll(length, NULL, 10) : 0;
    incoming->request.authorization = header(connection, MHD_HTTP_HEADER_AUTHORIZATION);
    g_auto(HttpReply) reply = {0};
    if (!server->settings.admit(&incoming->request, &incoming->kind, &reply, server->settings.data))
        return send_reply(connection, &reply);
    g_autoptr(GError) error = NULL;
    if (prepare_body(server, incoming, header(connection, MHD_HTTP_HEADER_TRANSFER_ENCODING), &error))
        return MHD_YES;
    http_reply_error(&reply, error);
    return send_reply(connection, &reply);
}

static void receive(Incoming *incoming, const char *data, size_t size)
{
    if (incoming->text)
        g_string_append_len(incoming->text, data, (gssize)size);
    else if (incoming->file && fwrite(data, 1, size, incoming->file) != size)
        incoming->write_failure = errno;
}

static bool complete_body(Incoming *incoming, GError **error)
{
    if (incoming->file) {
        if (fclose(g_steal_pointer(&incoming->file)) != 0)
            incoming->write_failure = errno;
        incoming->request.file = incoming->path;
        return !incoming->write_failure ||
               exchange_refuse(error, HTTP_NO_SPACE, "cannot keep the file: %s", g_strerror(incoming->write_failure));
    }
    if (!incoming->text)
        return true;
    json_error_t fault;
    incoming->request.json = json_loadb(incoming->text->str, incoming->text->len, JSON_REJECT_DUPLICATES, &fault);
    return json_is_object(incoming->request.json) ||
           exchange_refuse(error, HTTP_BAD_REQUEST, "the body must be a JSON object: %s",
                           incoming->request.json ? "it is an array" : fault.text);
}

static enum MHD_Result finish(const HttpServer *server, struct MHD_Connection *connection, Incoming *incoming)
{
    g_auto(HttpReply) reply = {0};
    g_autoptr(GError) error = NULL;
    if (complete_body(incoming, &error))
        server->settings.answer(&incoming->request, &reply, server->settings.data);
    else
        http_reply_error(&reply, error);
    g_clear_pointer(&incoming->request.json, json_decref);
    return send_reply(connection, &reply);
}

// Called once with the headers, once for each piece of the body, and once at its end.
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path, const char *method,
                                  const char *version G_GNUC_UNUSED, const char *data, size_t *size, void **state)
{
    Incoming *incoming = *state;
    if (!incoming) {
        *state = incoming = g_new0(Incoming, 1);
        incoming->request = (HttpRequest){.method = method, .path = path};
        return begin(server, connection, incoming);
    }
    if (*size == 0)
        return finish(server, connection, incoming);
    receive(incoming, data, *size);
    *size = 0;
    return MHD_YES;
}

static void on_request_end(void *data, struct MHD_Connection *connection G_GNUC_UNUSED, void **state,
                           enum MHD_RequestTerminationCode code G_GNUC_UNUSED)
{
    HttpServer *server = data;
    g_autofree Incoming *incoming = g_steal_pointer(state);
    if (!incoming)
        return;
    if (incoming->text) {
        server->buffered -= incoming->request.length;
        g_string_free(incoming->text, TRUE);
    }
    if (incoming->file)
        fclose(incoming->file);
    if (incoming->path)
        unlink(incoming->path);
    g_free(incoming->path);
}

// A path is split before it is decoded, so that "%2F" in a name stays part of that name.
static size_t leave_encoded(void *data G_GNUC_UNUSED, struct MHD_Connection *connection G_GNUC_UNUSED, char *text)
{
    return strlen(text);
}

static bool load_tls(HttpServer *server, GInetSocketAddress *address, GError **error)
{
    const HttpSettings *settings = &server->settings;
    if (settings->certificate && settings->key)
        return g_file_get_contents(settings->certificate, &server->certificate, NULL, error) &&
               g_file_get_contents(settings->key, &server->key, NULL, error);
    if (settings->certificate || settings->key) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "TLS needs both --tls-cert and --tls-key");
        return false;
    }
    if (g_inet_address_get_is_loopback(g_inet_socket_address_get_address(address)))
        return true;
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE,
                "%s is not a loopback address, so it needs TLS: give --tls-cert and --tls-key", settings->listen);
    return false;
}

static GSocket *open_socket(GInetSocketAddress *address, GError **error)
{
    GSocketFamily family = g_socket_address_get_family(G_SOCKET_ADDRESS(address));
    g_autoptr(GSocket) socket = g_socket_new(family, G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, error);
    if (!socket || !g_socket_bind(socket, G_SOCKET_ADDRESS(address), TRUE, error))
        return NULL;
    g_socket_set_listen_backlog(socket, HTTP_CONNECTION_LIMIT);
    return g_socket_listen(socket, error) ? g_steal_pointer(&socket) : NULL;
}

static bool start_daemon(HttpServer *server, GSocket *socket, GError **error)
{
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, server->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, server->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END, 0, NULL},
    };
    struct MHD_OptionItem limits[] = {
        {MHD_OPTION_CONNECTION_LIMIT, HTTP_CONNECTION_LIMIT, NULL},
        {MHD_OPTION_PER_IP_CONNECTION_LIMIT, HTTP_CONNECTIONS_PER_ADDRESS, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, HTTP_SILENCE_SECONDS, NULL},
        {server->key ? MHD_OPTION_ARRAY : MHD_OPTION_END, 0, tls},
        {MHD_OPTION_END, 0, NULL},
    };
    int descriptor = fcntl(g_socket_get_fd(socket), F_DUPFD_CLOEXEC, 0); // the daemon closes its own
    server->daemon =
        MHD_start_daemon(MHD_USE_EPOLL | (server->key ? MHD_USE_TLS : 0), 0, NULL, NULL, on_request, server,
                         MHD_OPTION_LISTEN_SOCKET, descriptor, MHD_OPTION_NOTIFY_COMPLETED, on_request_end, server,
                         MHD_OPTION_UNESCAPE_CALLBACK, leave_encoded, NULL, MHD_OPTION_ARRAY, limits, MHD_OPTION_END);
    if (!server->daemon)
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot start the server%s",
                    server->key ? ": --tls-cert and --tls-key must be a certificate and its unencrypted key, in PEM"
                                : "");
    return server->daemon != NULL;
}

HttpServer *http_listen(const HttpSettings *settings, GError **error)
{
    g_autoptr(HttpServer) server = g_new0(HttpServer, 1);
    server->settings = *settings;
    g_autoptr(GInetSocketAddress) wanted = address_parse(settings->listen, error);
    g_autoptr(GSocket) socket = wanted && load_tls(server, wanted, error) ? open_socket(wanted, error) : NULL;
    g_autoptr(GSocketAddress) bound = socket ? g_socket_get_local_address(socket, error) : NULL;
    if (!bound || !start_daemon(server, socket, error))
        return NULL;
    server->url = address_url(G_INET_SOCKET_ADDRESS(bound), server->key != NULL);
    return g_steal_pointer(&server);
}

void http_close(HttpServer *server)
{
    if (!server)
        return;
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    g_free(server->url);
    g_free(server->certificate);
    g_free(server->key);
    g_free(server);
}

const char *http_url(const HttpServer *server)
{
    return server->url;
}

void http_serve(HttpServer *server, int milliseconds)
{
    MHD_run_wait(server->daemon, milliseconds);
}
