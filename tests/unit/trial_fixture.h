// A one-file project in a temporary directory, for the tests of src/trial.
#pragma once

#include "base/files.h"
#include "base/process.h"
#include "trial/trial.h"

#include <string.h>

#define PROLOGUE                                                                                                       \
    "#include <stdio.h>\n#include <stdlib.h>\n#include <time.h>\n#include <unistd.h>\n#include <sys/time.h>\n"         \
    "int main(int argc, char **argv) {\n"

typedef struct {
    char *directory;
    Options *options;
    Project *project;
    Reference *reference; // NULL if recording failed
    GError *error;
    Variant variant; // the latest from fixture_variant
} Fixture;

static inline void fixture_free(Fixture *fixture)
{
    reference_free(fixture->reference);
    project_free(fixture->project);
    options_free(fixture->options);
    g_clear_error(&fixture->error);
    g_hash_table_unref(fixture->variant.files);
    files_remove(fixture->directory);
    g_free(fixture->directory);
    g_free(fixture);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fixture, fixture_free)

// `body` is that of main, and starts on line 7. `settings` are options' names and values in turn, or NULL.
static inline Fixture *fixture_new(const char *body, const char *const *settings)
{
    Fixture *fixture = g_new0(Fixture, 1);
    fixture->variant.files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_bytes_unref);
    fixture->directory = g_dir_make_tmp("heddle-test-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(fixture->directory, "main.c", NULL);
    g_autofree char *source = g_strconcat(PROLOGUE, body, "\n}\n", NULL);
    g_assert_true(files_write(path, source, -1, NULL));

    fixture->options = options_new();
    g_free(fixture->options->directory);
    fixture->options->directory = g_strdup(fixture->directory);
    g_assert_true(options_set(fixture->options, "source", "main.c", NULL));
    g_assert_true(options_set(fixture->options, "threads", "2", NULL));
    for (; settings && *settings; settings += 2)
        g_assert_true(options_set(fixture->options, settings[0], settings[1], NULL));
    fixture->project = project_open(fixture->options, &fixture->error);
    g_assert_no_error(fixture->error);
    fixture->reference = reference_record(fixture->project, project_original(fixture->project), &fixture->error);
    return fixture;
}

// The program with another body, and with OpenMP.
static inline const Variant *fixture_variant(Fixture *fixture, const char *body)
{
    char *source = g_strconcat(PROLOGUE, body, "\n}\n", NULL);
    g_hash_table_insert(fixture->variant.files, "main.c", g_bytes_new_take(source, strlen(source)));
    fixture->variant.openmp = OPENMP_ON;
    return &fixture->variant;
}

static inline const Build *fixture_build(Fixture *fixture, const char *body)
{
    const Build *build = project_build(fixture->project, fixture_variant(fixture, body), &fixture->error);
    g_assert_no_error(fixture->error);
    return build;
}

static inline TrialOutcome fixture_try(Fixture *fixture, const char *body)
{
    g_assert_no_error(fixture->error);
    g_auto(Trial) trial = {0};
    g_assert_true(trial_check(fixture->reference, fixture_build(fixture, body), CHECK_THOROUGH, &trial, NULL));
    g_test_message("%s", trial.failure ? trial.failure : "passed");
    return trial.outcome;
}

static inline void assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        g_error("\"%s\" lacks \"%s\"", text, part);
}
