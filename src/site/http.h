// The HTTP listener; alone sees libmicrohttpd. It runs on the caller's thread, so handlers need no locks.
// A request is judged by its headers first, and its body is read only if it is admitted.
#pragma once

#include "site/exchange.h"

enum {
    HTTP_CONNECTION_LIMIT = 1000,
    HTTP_CONNECTIONS_PER_ADDRESS = 256,
    HTTP_SILENCE_SECONDS = 30,     // then a connection is closed
    HTTP_BUFFERED_LIMIT = 1 << 25, // bytes of all JSON bodies that are on their way
};

typedef enum { BODY_NONE, BODY_JSON, BODY_FILE } BodyKind;

typedef struct {
    const char *method;
    const char *path;          // still percent-encoded
    const char *authorization; // NULL: none
    gint64 length;             // of the body
    json_t *json;              // a BODY_JSON, once it has come; an object
    const char *file;          // a BODY_FILE, once it has come; removed after the answer
} HttpRequest;

// The body is the first of `json`, `page` and `file` that is set. The listener frees them.
typedef struct {
    HttpStatus status;
    json_t *json;
    char *page;
    char *file;
    const char *challenge; // WWW-Authenticate
} HttpReply;

// Makes `reply` say what `error` does. An error from outside SITE_ERROR is the server's own fault.
void http_reply_error(HttpReply *reply, const GError *error);
void http_reply_clear(HttpReply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HttpReply, http_reply_clear)

typedef struct {
    const char *listen;      // HOST:PORT
    const char *certificate; // PEM files; both or neither
    const char *key;
    const char *uploads; // the directory for files on their way
    // Sets the kind of body to read, or returns false with the refusal in `reply`.
    bool (*admit)(const HttpRequest *request, BodyKind *body, HttpReply *reply, void *data);
    void (*answer)(const HttpRequest *request, HttpReply *reply, void *data);
    void *data;
} HttpSettings;

typedef struct HttpServer HttpServer;

// Refuses, before it opens any socket, an address other than loopback without TLS.
HttpServer *http_listen(const HttpSettings *settings, GError **error);
void http_close(HttpServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpServer, http_close)

// With the port that it really got.
const char *http_url(const HttpServer *server);

// Serves what is ready, waiting at most `milliseconds` for something to be.
void http_serve(HttpServer *server, int milliseconds);
