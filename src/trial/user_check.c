#include "trial/user_check.h"

#include "base/each.h"
#include "base/files.h"
#include "base/process.h"

#include <string.h>

enum { SHELL_CANNOT_RUN = 126 };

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

static ProcessResult *run_in(const char *scratch, const Accuracy *accuracy, const Output *expected,
                             const Output *actual, GError **error)
{
    g_autofree char *reference = g_build_filename(scratch, "reference", NULL);
    g_autofree char *candidate = g_build_filename(scratch, "candidate", NULL);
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
    if (result->end != PROCESS_EXITED || result->status == SHELL_CANNOT_RUN || result->status == SHELL_CANNOT_RUN + 1)
        return process_check(result, "the --check command", error);
    if (result->status != 0) {
        const char *said = result->out->len ? result->out->str : result->err->str;
        g_autofree char *quoted = line_quote((Line){said, strcspn(said, "\n"), 1}, NULL);
        *failure = g_strdup_printf("--check exited with status %d%s%s", result->status, *said ? ": " : "",
                                   *said ? quoted : "");
    }
    return true;
}
