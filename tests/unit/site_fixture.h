// A site in a temporary directory, with made-up programs and a clock that the test sets.
#pragma once

#include "base/files.h"
#include "site/api.h"
#include "site/feedback.h"
#include "site/machines.h"
#include "site/programs.h"
#include "site/tokens.h"
#include "store/objects.h"

typedef struct {
    char *home;
    Site *site;
    double now;
    GError *error; // of the last call
} Fixture;

static inline void fixture_begin(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    f->home = g_dir_make_tmp("heddle-site-XXXXXX", NULL);
    f->site = site_open(f->home, &f->error);
    g_assert_no_error(f->error);
    f->site->lease_seconds = 100;
    f->now = store_now();
}

static inline void fixture_end(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    g_clear_error(&f->error);
    site_close(f->site);
    files_remove(f->home);
    g_free(f->home);
}

// Takes `body`.
static inline json_t *call(Fixture *f, Handler *handler, const char *token, const char *name, json_t *body)
{
    json_auto_t *taken = body;
    g_clear_error(&f->error);
    return api_transact(handler, &(Call){f->site, f->now, token, 0, name, taken, NULL}, &f->error);
}

static inline int status_of(Fixture *f, Handler *handler, const char *token, const char *name, json_t *body)
{
    json_auto_t *answer = call(f, handler, token, name, body);
    if (f->error && f->error->domain != SITE_ERROR)
        g_assert_no_error(f->error);
    return answer ? HTTP_OK : f->error->code;
}

static inline void must(Fixture *f, Handler *handler, const char *token, const char *name, json_t *body)
{
    json_auto_t *answer = call(f, handler, token, name, body);
    g_assert_no_error(f->error);
    g_assert_nonnull(answer);
}

// Stores a file with that text, and returns its SHA-256. Interned.
static inline const char *add_file(Fixture *f, const char *text)
{
    g_autofree char *path = g_build_filename(f->home, "file", NULL);
    g_assert_true(files_write(path, text, -1, NULL));
    g_autofree char *sha256 = object_add(f->site->store, path, NULL, NULL);
    return g_intern_string(sha256);
}

static inline json_t *version_json(const char *program, int number, const char *machine, const char *artifact)
{
    return json_pack("{ss si si ss? ss ss si s{} sf sf sf}", "program", program, "number", number, "parent", 0,
                     "machine", machine, "state", number ? "current" : "original", "artifact", artifact, "features", 0,
                     "recipe", "gain", 1.0 + number, "created", 1.0, "changed", 1.0);
}

static inline json_t *program_document(Fixture *f, const char *name, const char *edition)
{
    return json_pack("{si s[{ss ss sf ss s{} s{} sb sf si}] s[o]}", "format", STORE_FORMAT, "programs", "name", name,
                     "edition", edition, "installed", 1.0, "snapshot", add_file(f, "sources"), "layout", "options",
                     "replay", false, "share", 0.5, "space", 1 << 24, "versions",
                     version_json(name, 0, NULL, add_file(f, "original")));
}

static inline void add_program(Fixture *f, const char *name, int priority)
{
    must(f, programs_register, "admin", name, program_document(f, name, "first"));
    must(f, programs_set, "admin", name, json_pack("{si}", "priority", priority));
}

static inline json_t *record_of(const Fixture *f, const char *program, const char *user, const char *machine)
{
    g_autofree char *id = store_new_id();
    return json_pack("{si ss ss ss si sf sf ss si ss ss ss si}", "format", 1, "id", id, "program", program, "edition",
                     "first", "version", 0, "started", f->now, "seconds", 1.0, "end", "exit", "status", 0, "user", user,
                     "machine", machine, "input", "0123456789abcdef", "input_bytes", 0);
}

static inline void add_runs(Fixture *f, const char *program, const char *user, const char *machine, int count)
{
    json_t *records = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(records, record_of(f, program, user, machine));
    must(f, feedback_take, "any", NULL, json_pack("{so}", "records", records));
}

static inline json_t *machine_json(const char *type, bool works, double idle_for)
{
    return json_pack("{ss si sb sf si}", "type", type, "free_bytes", 1, "works", works, "idle_for", idle_for, "spooled",
                     0);
}

// Returns the secret. Interned.
static inline const char *add_token(Fixture *f, const char *name, const char *role)
{
    json_auto_t *answer = call(f, tokens_issue, "admin", name, json_pack("{ss}", "role", role));
    g_assert_no_error(f->error);
    return g_intern_string(member_text(answer, "token"));
}

// A member of what programs_show says of the program.
static inline double figure_of(Fixture *f, const char *program, const char *key)
{
    json_auto_t *answer = call(f, programs_show, "any", program, NULL);
    g_assert_no_error(f->error);
    return member_number(json_object_get(answer, "program"), key);
}

#define ADD_TEST(name) g_test_add("/site/" #name, Fixture, NULL, fixture_begin, test_##name, fixture_end)
