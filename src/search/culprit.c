#include "search/culprit.h"

#include "base/each.h"

unsigned culprit_original_line(const char *diff, unsigned line)
{
    g_auto(GStrv) lines = g_strsplit(diff, "\n", -1);
    unsigned before = 1, after = 1;
    bool in_hunks = false;
    for (guint i = 0; lines[i] && after <= line; i++) {
        const char *text = lines[i];
        if (g_str_has_prefix(text, "@@ -")) {
            unsigned start = (unsigned)g_ascii_strtoull(text + strlen("@@ -"), NULL, 10);
            if (after + (start - before) > line)
                break;
            after += start - before;
            before = start;
            in_hunks = true;
        } else if (in_hunks && text[0] == '-') {
            before++;
        } else if (in_hunks && after < line && (text[0] == ' ' || text[0] == '+')) {
            before += text[0] == ' ';
            after++;
        } else if (in_hunks && text[0] != '\\') {
            break;
        }
    }
    return before + (line - after);
}

static Location original_place(const GPtrArray *files, Location patched)
{
    EACH (EditedFile, file, files) {
        if (file->name != patched.file)
            continue;
        g_autoptr(GPtrArray) one = g_ptr_array_new();
        g_ptr_array_add(one, file);
        g_autoptr(GBytes) diff = edited_files_diff(one, NULL);
        if (!diff || !g_bytes_get_size(diff))
            return (Location){0};
        g_autofree char *text = g_strndup(g_bytes_get_data(diff, NULL), g_bytes_get_size(diff));
        return (Location){patched.file, culprit_original_line(text, patched.line), 0};
    }
    return patched;
}

static bool loop_runs(const MoveContext *context, const Loop *loop, Location where)
{
    g_autofree char *why = NULL;
    const Node *statement = sources_loop(context->sources, loop->where, &why);
    if (statement && where.file == loop->where.file && where.line >= loop->where.line &&
        where.line <= source_location(statement->file, statement->span.end).line + 1)
        return true;
    const Node *function = sources_function(context->sources, where);
    EACH (const Frame, callee, loop->callees)
        if (function && sources_function(context->sources, callee->where) == function)
            return true;
    return false;
}

Location culprit_find(const MoveContext *context, const Plan *plan, const GPtrArray *files, Location patched)
{
    Location where = original_place(files, patched), culprit = {0};
    if (!location_in_project(where))
        return culprit;
    EACH (const LoopPlan, planned, plan->loops) {
        if (!loop_runs(context, loops_find(context->loops, planned->where), where))
            continue;
        if (culprit.file)
            return (Location){0};
        culprit = planned->where;
    }
    return culprit;
}
