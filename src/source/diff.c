// The patch, through diff(1).
#include "base/each.h"
#include "base/files.h"
#include "base/process.h"
#include "source/edits.h"

// patch and git read a name up to a tab, or in C's quotes.
static char *label(const char *side, const char *name)
{
    g_autofree char *path = g_strconcat(side, name, NULL);
    if (!strpbrk(name, "\"\\\t\n"))
        return g_strconcat(path, strchr(name, ' ') ? "\t" : "", NULL);
    g_autofree char *escaped = g_strescape(path, NULL);
    return g_strdup_printf("\"%s\"", escaped);
}

static bool append_diff(GString *patch, const EditedFile *file, const char *directory, GError **error)
{
    g_autofree char *before = g_build_filename(directory, "before", NULL);
    g_autofree char *after = g_build_filename(directory, "after", NULL);
    if (!files_write_bytes(before, file->before, error) || !files_write_bytes(after, file->after, error))
        return false;
    g_autofree char *from = label("a/", file->name), *to = label("b/", file->name);
    Process diff = {.argv = ARGV("diff", "--unified", "--text", "--label", from, "--label", to, before, after),
                    .environment = ARGV("LC_ALL=C")};
    g_autoptr(ProcessResult) result = process_run(&diff, error);
    bool differs = result && result->end == PROCESS_EXITED && result->status == 1;
    if (!result || (!differs && !process_check(result, "diff", error)))
        return false;
    g_string_append_len(patch, result->out->str, (gssize)result->out->len);
    return true;
}

GBytes *edited_files_diff(const GPtrArray *files, GError **error)
{
    g_autofree char *directory = g_dir_make_tmp("heddle-diff-XXXXXX", error);
    if (!directory)
        return NULL;
    g_autoptr(GString) patch = g_string_new(NULL);
    bool done = true;
    EACH (EditedFile, file, files)
        done = done && append_diff(patch, file, directory, error);
    files_remove(directory);
    return done ? g_string_free_to_bytes(g_steal_pointer(&patch)) : NULL;
}
