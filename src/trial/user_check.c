#include "trial/user_check.h"

#include "base/each.h"
#include "base/files.h"
#include "base/process.h"
#include "base/strings.h"
#include "trial/execute.h"

#include <string.h>

static bool save_output(const Output *output, const char *directory, GError **error)
{
    EACH (const Stream, stream, output->streams) {
        const char *name = g_str_equal(stream->name, STREAM_OUT) ? "stdout" : "stderr";
        g_autofree char *path = stream_is_file(stream) ? g_build_filename(directory, "files", stream->name, NULL)
                                                       : g_build_filename(directory, name, NULL);
        if (!files_write_bytes(path, stream->bytes, error))
            return false;
    }
    return true;
}

// Lies deep enough that a file such as ../../out.txt stays below scratch/`name`, apart from the other run's.
static char *directory_for(const char *scratch, const char *name, const Output *output)
{
    GString *path = g_string_new(NULL);
    g_string_printf(path, "%s/%s", scratch, name);
    guint depth = 0;
    EACH (const Stream, stream, output->streams) {
        g_autoptr(GPtrArray) climbs = strings_matches("\\G\\.\\./", stream->name);
        for (; depth < climbs->len; depth++)
            g_string_append(path, "/in");
    }
    return g_string_free(path, FALSE);
}

static ProcessResult *run_in(const char *scratch, const Accuracy *accuracy, const Output *expected,
                             const Output *actual, GError **error)
{
    g_autofree char *reference = directory_for(scratch, "reference", expected);
    g_autofree char *candidate = directory_for(scratch, "candidate", actual);
    if (!save_output(expected, reference, error) || !save_output(actual, candidate, error))
        return NULL;
    bool places_arguments = g_regex_match_simple("\\$\\{?([12@*]|HEDDLE_(REFERENCE|CANDIDATE))", accuracy->check, 0, 0);
    g_autofree char *script = g_strconcat(accuracy->check, places_arguments ? "" : " \"$@\"", NULL);
    g_autofree char *first = g_build_filename(reference, "stdout", NULL);
    g_autofree char *second = g_build_filename(candidate, "stdout", NULL);
    g_autofree char *reference_setting = g_strconcat("HEDDLE_REFERENCE=", reference, NULL);
    g_autofree char *candidate_setting = g_strconcat("HEDDLE_CANDIDATE=", candidate, NULL);
    return process_run(&(Process){.argv = ARGV("sh", "-c", script, "check", first, second),
                                  .directory = accuracy->check_directory,
                                  .environment = ARGV(reference_setting, candidate_setting),
                                  .timeout = accuracy->check_timeout},
                       error);
}

bool user_check_run(const Accuracy *accuracy, const Output *expected, const Output *actual, char **failure,
                    GError **error)
{
    g_autofree char *scratch = g_dir_make_tmp("heddle-check-XXXXXX", error);
    if (!scratch)
        return false;
    g_autoptr(ProcessResult) result = run_in(scratch, accuracy, expected, actual, error);
    files_remove(scratch);
    if (!result)
        return false;
    if (result->end != PROCESS_EXITED || result->status == SHELL_CANNOT_RUN || result->status == SHELL_NOT_FOUND)
        return process_check(result, "the --check command", error);
    if (result->status != 0) {
        const char *said = result->out->len ? result->out->str : result->err->str;
        g_autofree char *quoted = line_quote((Line){said, strcspn(said, "\n"), 1}, NULL);
        *failure = g_strdup_printf("--check exited with status %d%s%s", result->status, *said ? ": " : "",
                                   *said ? quoted : "");
    }
    return true;
}
