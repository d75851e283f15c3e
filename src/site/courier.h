// Carries programs and feedback between a machine's own store and a site.
#pragma once

#include "site/client.h"

// Sends the spooled feedback of managed programs, in batches. A file is removed only once the site has its record.
// Sets `sent`, also if it fails part way.
bool courier_upload(Client *client, Store *store, guint *sent, GError **error);

// Makes this machine serve the site's versions of a program, with its launcher in `prefix` unless it has one already.
// Every executable is checked against its hash before anything changes. Returns the revision.
char *courier_fetch(Client *client, Store *store, const char *name, const char *prefix, GError **error);

// Gives the site a program that is installed here, with its history. Returns the site's answer.
json_t *courier_register(Client *client, Store *store, const char *name, GError **error);
