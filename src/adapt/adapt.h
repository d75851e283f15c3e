// The life of an installed program: what the commands and a site do to it. docs/installed.md tells the whole story.
// Each call takes the program's lock if it changes anything, and leaves a working program and a whole store wherever it
// is cut short. None drains the spool: call spool_drain first.
#pragma once

#include "project/options.h"
#include "store/store.h"

// This machine's type, such as "x86_64-8cpu-1f3a9c07". A version runs only on the type that it was made on. Static.
const char *adapt_machine(void);

// Builds the program that `options` describe, checks its workloads, and stores it as `options->name`, in place of any
// earlier edition. If `options->prefix` is set, it places the launcher too.
bool adapt_install(Store *store, const Options *options, GError **error);

// Puts PREFIX/bin/NAME in place, and beside it a copy of the original, which must be among the store's objects.
bool adapt_place(Store *store, const char *name, const char *prefix, bool managed, GError **error);

// The quick half of improving, for all machine types, with no compiler: withdraws, promotes and drops versions, retires
// probes, notices drift and new users, and keeps to the space limit. Returns the machine types (char *) on which
// adapt_improve now has something to do.
GPtrArray *adapt_analyse(Store *store, const char *name, GError **error);

// adapt_analyse, and then search steps for this machine's type. What `options` got on its command line overrides what
// was given at install. Returns the status, with what was done: "events", each with "kind", "version" and "text".
json_t *adapt_improve(Store *store, const char *name, const Options *options, GError **error);

// The JSON of `heddle status`, as this user on this machine sees it.
json_t *adapt_status(Store *store, const char *name, GError **error);

// Takes back the version on trial, if any, and the current one, for this user on this machine. Returns the same as
// adapt_improve.
json_t *adapt_rollback(Store *store, const char *name, GError **error);

// Removes the launcher, and all that the store holds about the program but what it taught the estimators.
bool adapt_uninstall(Store *store, const char *name, GError **error);
