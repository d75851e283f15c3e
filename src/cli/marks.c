#include "cli/marks.h"

#include "base/each.h"
#include "base/process.h"
#include "base/strings.h"
#include "project/compiler.h"

char *marks_preprocess(const Unit *unit, bool openmp, GError **error)
{
    g_autoptr(GPtrArray) argv = strings_new();
    strings_add(argv, HEDDLE_CLANG);
    flags_add_for_clang(argv, unit);
    flags_add_with(argv, unit->flags, FLAG_OPENMP | FLAG_SPEED);
    strings_add_all(argv, ARGV("-E", unit->spelling, openmp ? "-fopenmp" : NULL));
    g_autoptr(ProcessResult) result =
        process_run(&(Process){.argv = strings_vector(argv), .directory = unit->directory}, error);
    return result ? g_strdup(result->out->str) : NULL;
}

// The text that the first group of `pattern` matches in `line`, or NULL.
static char *match_group(const char *pattern, const char *line)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, line, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

// `# 12 "file.c" flags` says where the next line comes from.
static bool read_line_marker(const char *line, Location *next)
{
    if (line[0] != '#' || line[1] != ' ' || !g_ascii_isdigit(line[2]))
        return false;
    const char *open = strchr(line, '"'), *close = strrchr(line, '"');
    if (!open || open == close)
        return false;
    g_autofree char *quoted = g_strndup(open + 1, (gsize)(close - open - 1)), *file = g_strcompress(quoted);
    *next = (Location){g_intern_string(file), (unsigned)g_ascii_strtoull(line + 2, NULL, 10), 0};
    return true;
}

// NULL if the line is no pragma of heddle's, or one that asks for nothing.
static Mark *read_pragma(const char *line, Location where, const GPtrArray *earlier)
{
    g_autofree char *words =
        strstr(line, "heddle") ? match_group("^\\s*#\\s*pragma\\s+heddle\\b\\s*(.*?)\\s*$", line) : NULL;
    if (!words || g_str_equal(words, "sequential"))
        return NULL;
    Mark *mark = g_new0(Mark, 1);
    mark->where = where;
    EACH (const Mark, other, earlier)
        mark->ordinal += other->where.file == where.file;
    g_autofree char *clauses = match_group("^parallel\\b(.*)", words);
    mark->distillation = clauses ? distillation_parse(clauses) : NULL;
    if (!mark->distillation)
        mark->refusal = g_strdup("the pragma must be `heddle sequential`, or `heddle parallel` with clauses such as "
                                 "cold(+3:9, report+2:5) and hot(+7:9)");
    return mark;
}

GPtrArray *marks_read(const char *preprocessed)
{
    GPtrArray *marks = g_ptr_array_new_with_free_func((GDestroyNotify)mark_free);
    Location next = {g_intern_static_string(""), 1, 0};
    Mark *open = NULL;
    for (const char *at = preprocessed, *end = NULL; *at; at = *end ? end + 1 : end) {
        end = strchrnul(at, '\n');
        g_autofree char *line = g_strndup(at, (gsize)(end - at));
        if (read_line_marker(line, &next))
            continue;
        char first = line[strspn(line, " \t\r")];
        Mark *mark = first == '#' ? read_pragma(line, next, marks) : NULL;
        if (mark) {
            g_ptr_array_add(marks, mark);
            open = mark->refusal ? NULL : mark;
        } else if (open && first && first != '#') {
            if (g_regex_match_simple("^\\s*(\\w+\\s*:\\s*)?(for|while|do)\\b", line, G_REGEX_RAW, 0))
                open->where = next;
            else
                open->refusal = g_strdup("no `for`, `while` or `do` follows the pragma");
            open = NULL;
        }
        next.line++;
    }
    return marks;
}
