// Talks to a site; alone sees libcurl. A refusal is a SITE_ERROR, and any other error means that no answer came.
#pragma once

#include "site/exchange.h"
#include "store/store.h"

typedef struct Client Client;

// Refuses plain HTTP to anything but loopback, since the token would travel in the clear. `authority` is a PEM file
// to trust in place of the system's, or NULL. Connects only when first asked for something.
Client *client_new(const char *url, const char *token, const char *authority, GError **error);
void client_free(Client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_free)

// Closes the connection until the next call, so that a waiting client takes none of the site's.
void client_hang_up(Client *client);

// The token in a file, however an editor saved it.
char *client_read_token(const char *path, GError **error);

// "/api/COLLECTION/NAME", with the name encoded, and then `rest` ("" or "/something").
char *client_path(const char *collection, const char *name, const char *rest);

// Sends `body` (NULL: none) and returns the answer, an object. Waits and tries again, briefly, when told to slow down.
json_t *client_call(Client *client, const char *method, const char *path, const json_t *body, GError **error);
// The same, where the answer does not matter. Takes `body`.
bool client_send(Client *client, const char *method, const char *path, json_t *body, GError **error);

// Sends one of the store's objects.
bool client_put_object(Client *client, const Store *store, const char *sha256, GError **error);
// Fetches an object, unless the store has it. A file with any other SHA-256 is an error, and is not kept.
bool client_get_object(Client *client, const Store *store, const char *sha256, GError **error);
