// A store in a temporary directory, with one program whose executables are a few bytes of text.
#pragma once

#include "base/files.h"
#include "store/objects.h"
#include "store/records.h"
#include "store/runs.h"

#define EDITION "00000000000000000000000000000abc"

typedef struct {
    char *directory;
    Store *store;
} Home;

static inline char *home_add_object(const Home *home, const char *text)
{
    g_autofree char *path = g_build_filename(home->directory, "object", NULL);
    g_assert_true(files_write(path, text, -1, NULL));
    return object_add(home->store, path, NULL, NULL);
}

static inline Home home_empty(void)
{
    Home home = {.directory = g_dir_make_tmp("heddle-test-XXXXXX", NULL)};
    g_autofree char *path = g_build_filename(home.directory, "store", NULL);
    home.store = store_open(path, NULL);
    g_assert_nonnull(home.store);
    return home;
}

static inline Home home_with_program(gint64 space)
{
    Home home = home_empty();
    g_autofree char *snapshot = home_add_object(&home, "sources"), *artifact = home_add_object(&home, "original");
    json_auto_t *empty = json_object();
    StoredProgram program = {"prog", EDITION, 1, snapshot, empty, empty, .share = 0.5, .space = space};
    StoredVersion original = {.program = "prog", .artifact = artifact, .recipe = empty, .gain = 1};
    g_assert_true(store_save(home.store, &programs_table, &program, NULL));
    g_assert_true(store_save(home.store, &versions_table, &original, NULL));
    return home;
}

static inline void home_clear(Home *home)
{
    store_free(home->store);
    files_remove(home->directory);
    g_free(home->directory);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Home, home_clear)

// What is left zero has a plain default.
typedef struct {
    int version, input, crash, code; // `code` is an address at which it was sampled
    double seconds, bytes, load;
    const char *user, *machine;
} FakeRun;

// It starts now, and after every earlier one.
static inline json_t *fake_record(FakeRun run)
{
    g_usleep(2);
    g_autofree char *id = store_new_id(), *input = g_strdup_printf("%016x", run.input);
    return json_pack("{si ss ss ss si sf sf ss si ss ss ss sf sf s[[ii]]}", "format", RUN_FORMAT, "id", id, "program",
                     "prog", "edition", EDITION, "version", run.version, "started", store_now(), "seconds",
                     run.seconds > 0 ? run.seconds : 1, "end", run.crash ? "crash" : "exit", "status", run.crash,
                     "user", run.user ? run.user : "ann", "machine", run.machine ? run.machine : "small", "input",
                     input, "input_bytes", run.bytes, "load", run.load, "samples", run.code, run.code ? 50 : 0);
}

static inline void home_add_runs(const Home *home, int count, FakeRun run)
{
    g_assert_true(store_begin(home->store, NULL));
    for (int i = 0; i < count; i++) {
        json_auto_t *record = fake_record(run);
        g_assert_cmpint(store_add_run(home->store, record, NULL), ==, RUN_ADDED);
    }
    g_assert_true(store_end(home->store, true, NULL));
}
