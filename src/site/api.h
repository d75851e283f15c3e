// The routes of a site, in one table, and the checks that come before every one of them.
#pragma once

#include "site/http.h"
#include "site/rate.h"
#include "site/site.h"

typedef struct {
    Site *site;
    RateLimit *rate; // for each token
} Api;

// For HttpSettings, whose `data` is an Api.
bool api_admit(const HttpRequest *request, BodyKind *body, HttpReply *reply, void *data);
void api_answer(const HttpRequest *request, HttpReply *reply, void *data);

// Runs a handler that changes the site, all or nothing. The change is on disk when it returns.
json_t *api_transact(Handler *handler, const Call *call, GError **error);
