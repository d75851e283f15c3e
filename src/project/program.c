#include "project/program.h"

#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/strings.h"

typedef struct {
    const Record *link;
    GPtrArray *places; // a build may copy or move what it links
    double seconds;    // that it ran for
} Candidate;

static void candidate_free(void *data)
{
    Candidate *candidate = data;
    g_ptr_array_unref(candidate->places);
    g_free(candidate);
}

static bool is_copy_of(const char *path, const struct stat *status, const char *product)
{
    struct stat made;
    if (!product || stat(product, &made) != 0 || made.st_size != status->st_size)
        return false;
    g_autoptr(GBytes) one = files_read(path, NULL);
    g_autoptr(GBytes) other = files_read(product, NULL);
    return one && other && g_bytes_equal(one, other);
}

static WalkStep assign_place(const char *path, const struct stat *status, void *data)
{
    GPtrArray *candidates = data;
    if (g_str_has_suffix(path, "/CMakeFiles")) // CMake's own test programs
        return WALK_SKIP;
    if (!S_ISREG(status->st_mode) || !(status->st_mode & S_IXUSR))
        return WALK_ON;
    // A later link overwrites an earlier one. The name counts too, as `strip` changes the contents.
    for (guint i = candidates->len; i-- > 0;) {
        Candidate *candidate = candidates->pdata[i];
        if (g_str_equal(path, candidate->link->invocation->output) ||
            is_copy_of(path, status, candidate->link->product)) {
            strings_add(candidate->places, path);
            break;
        }
    }
    return WALK_ON;
}

static GPtrArray *find_candidates(const Project *project, const GPtrArray *records)
{
    GPtrArray *candidates = g_ptr_array_new_with_free_func(candidate_free);
    EACH (const Record, record, records) {
        if (record->invocation->compiles_only || strings_contain(record->invocation->flags, "-shared"))
            continue;
        Candidate *candidate = g_new(Candidate, 1);
        *candidate = (Candidate){.link = record, .places = strings_new()};
        g_ptr_array_add(candidates, candidate);
    }
    files_walk(project->tree->mirror, assign_place, candidates);
    for (guint i = candidates->len; i-- > 0;)
        if (((Candidate *)candidates->pdata[i])->places->len == 0)
            g_ptr_array_remove_index(candidates, i);
    return candidates;
}

static bool is_named_by(const Project *project, const Candidate *candidate, const char *command)
{
    g_autoptr(GPtrArray) words = strings_new();
    strings_split(words, command, "", NULL);
    EACH (const char, word, words) {
        g_autofree char *path = files_real_path(word, project->directory);
        if (strchr(word, '/') && strings_contain(candidate->places, path))
            return true;
    }
    return false;
}

// The candidate that the workloads name, if there is just one.
static const Candidate *choose_by_name(const Project *project, const GPtrArray *candidates)
{
    const Candidate *named = NULL;
    EACH (const Candidate, candidate, candidates) {
        EACH (const char, command, project->runs) {
            if (!is_named_by(project, candidate, command))
                continue;
            if (named && named != candidate)
                return NULL;
            named = candidate;
        }
    }
    return named;
}

// Puts a script in each place that runs the saved executable, and logs the candidate's index and nanoseconds.
static bool install_stopwatches(const Project *project, const GPtrArray *candidates, const char *log, GError **error)
{
    g_autofree char *quoted_log = g_shell_quote(log);
    EACH (const Candidate, candidate, candidates) {
        EACH (const char, place, candidate->places) {
            g_autofree char *saved = g_strconcat(project->tree->saved, tree_user_path(project->tree, place), NULL);
            g_autofree char *quoted = g_shell_quote(saved);
            g_autofree char *script = g_strdup_printf("#!/bin/sh\n"
                                                      "start=$(date +%%s%%N)\n"
                                                      "%s \"$@\"\n"
                                                      "status=$?\n"
                                                      "echo %u $(($(date +%%s%%N) - start)) >>%s\n"
                                                      "exit $status\n",
                                                      quoted, candidate_index, quoted_log);
            if (!files_write_script(place, script, error))
                return false;
        }
    }
    return true;
}

static bool time_candidates(const Project *project, const GPtrArray *candidates, const char *log, GError **error)
{
    EACH (const char, run, project->runs) {
        g_autofree char *command = tree_redirect(project->tree, run, project->options->directory);
        g_autofree char *input = project->options->input
                                     ? g_canonicalize_filename(project->options->input, project->options->directory)
                                     : NULL;
        Process process = {
            .argv = ARGV("/bin/sh", "-c", command),
            .directory = project->directory,
            .input = input,
            .timeout = project->options->timeout,
        };
        Batch batch = {.processes = &process, .count = 1, .scratch = project->tree->scratch, .once = true};
        g_autoptr(ProcessResult) result = install_stopwatches(project, candidates, log, error)
                                              ? executor_run_one(project->executor, &batch, error)
                                              : NULL;
        if (!result || !tree_restore(project->tree, error))
            return false;
        g_autofree char *what = g_strdup_printf("the workload '%s'", run);
        if (!g_file_test(log, G_FILE_TEST_EXISTS) && !process_check(result, what, error))
            return false;
    }
    return true;
}

static const Candidate *longest_running(const GPtrArray *candidates, const char *log)
{
    g_autofree char *text = NULL;
    g_file_get_contents(log, &text, NULL, NULL);
    Candidate *longest = NULL;
    for (char *cursor = text; cursor && g_ascii_isdigit(*cursor); cursor += *cursor == '\n') {
        guint64 index = g_ascii_strtoull(cursor, &cursor, 10);
        double nanoseconds = g_ascii_strtod(cursor, &cursor);
        if (index >= candidates->len)
            continue;
        Candidate *candidate = candidates->pdata[index];
        candidate->seconds += nanoseconds / 1e9;
        if (!longest || candidate->seconds > longest->seconds)
            longest = candidate;
    }
    return longest;
}

static char *list_candidates(const Project *project, const GPtrArray *candidates)
{
    g_autoptr(GPtrArray) names = strings_new();
    EACH (const Candidate, candidate, candidates)
        g_ptr_array_add(names, files_relative(project->directory, candidate->places->pdata[0]));
    return g_strjoinv(", ", (GStrv)names->pdata);
}

static const Candidate *choose(const Project *project, const GPtrArray *candidates, GError **error)
{
    const Candidate *named = choose_by_name(project, candidates);
    if (named)
        return named;
    bool may_run = project->runs->len > 0 && !project->options->static_only;
    if (!may_run && candidates->len == 1)
        return candidates->pdata[0];
    g_autofree char *names = list_candidates(project, candidates);
    if (!may_run) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "the build makes several programs (%s): name one with --run \"./PROGRAM ARGUMENTS\"", names);
        return NULL;
    }
    progress_status("finding the program that the workloads run");
    g_autofree char *log = g_build_filename(project->tree->scratch, "stopwatch", NULL);
    if (!time_candidates(project, candidates, log, error)) {
        error_add_advice(error, "The build makes: %s", names);
        return NULL;
    }
    const Candidate *longest = longest_running(candidates, log);
    if (!longest)
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "--run starts no program that the build makes (%s): name one by its path from this directory",
                    names);
    return longest;
}

const Record *program_choose(Project *project, const GPtrArray *records, GError **error)
{
    g_autoptr(GPtrArray) candidates = find_candidates(project, records);
    if (candidates->len == 0) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "heddle saw no program being linked by '%s'. The build must leave one in this directory, and call "
                    "the compiler by name, not by an absolute path: try \"make clean all CC=gcc CXX=g++\".",
                    project->build_command);
        return NULL;
    }
    const Candidate *chosen = choose(project, candidates, error);
    if (!chosen)
        return NULL;
    strings_extend(project->places, chosen->places);
    return chosen->link;
}
