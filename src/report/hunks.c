#include "report/hunks.h"

#include "base/each.h"
#include "base/strings.h"
#include "report/html.h"

static Hunk *hunk_new(const char *file)
{
    Hunk hunk = {.file = file, .numbers = g_array_new(FALSE, FALSE, sizeof(unsigned)), .lines = strings_new()};
    return g_memdup2(&hunk, sizeof hunk);
}

static void hunk_add(Hunk *hunk, unsigned number, const char *line)
{
    g_array_append_val(hunk->numbers, number);
    strings_add(hunk->lines, line);
}

static void hunk_free(Hunk *hunk)
{
    g_array_unref(hunk->numbers);
    g_ptr_array_unref(hunk->lines);
    g_free(hunk);
}

// From a/NAME, which a tab may follow, or from the same in C's quotes.
static const char *file_of_label(const char *label)
{
    g_autofree char *bare =
        g_strndup(label + (*label == '"'), *label == '"' ? strlen(label) - 2 : strcspn(label, "\t"));
    g_autofree char *name = *label == '"' ? g_strcompress(bare) : g_strdup(bare);
    return g_intern_string(name + strlen("a/"));
}

// Reads "-12,7" or "+12" at `text`, and returns the count.
static unsigned read_range(const char *text, unsigned *start)
{
    char *rest = NULL;
    *start = (unsigned)g_ascii_strtoull(text + 1, &rest, 10);
    return *rest == ',' ? (unsigned)g_ascii_strtoull(rest + 1, NULL, 10) : 1;
}

// Leaves `*cursor` on the hunk's last line. Lines are counted, since a removed "-- x" looks like a file's heading.
static Hunk *read_hunk(const char *file, char ***cursor)
{
    Hunk *hunk = hunk_new(file);
    unsigned line, new_start;
    unsigned old_left = read_range(strchr(**cursor, '-'), &line);
    unsigned new_left = read_range(strchr(**cursor, '+'), &new_start);
    hunk_add(hunk, 0, **cursor);
    while ((old_left || new_left) && (*cursor)[1]) {
        char *text = *++*cursor, sign = *text;
        if (sign == '\\')
            continue;
        hunk_add(hunk, line, g_strchomp(text));
        line += sign != '+';
        old_left -= old_left && sign != '+';
        new_left -= new_left && sign != '-';
    }
    return hunk;
}

GPtrArray *hunks_parse(GBytes *patch)
{
    GPtrArray *hunks = g_ptr_array_new_with_free_func((GDestroyNotify)hunk_free);
    if (!patch || !g_bytes_get_size(patch))
        return hunks;
    g_autofree char *text = g_utf8_make_valid(g_bytes_get_data(patch, NULL), (gssize)g_bytes_get_size(patch));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    const char *file = NULL;
    for (GStrv line = lines; *line; line++) {
        if (g_str_has_prefix(*line, "--- "))
            file = file_of_label(*line + strlen("--- "));
        else if (file && g_str_has_prefix(*line, "@@ -"))
            g_ptr_array_add(hunks, read_hunk(file, &line));
    }
    return hunks;
}

GPtrArray *hunks_around(const GPtrArray *hunks, const char *file, unsigned first, unsigned last)
{
    GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)hunk_free);
    EACH (const Hunk, hunk, hunks) {
        Hunk *part = hunk_new(file);
        hunk_add(part, 0, "@@");
        bool changes = false;
        EACH (const char, line, hunk->lines) {
            unsigned number = g_array_index(hunk->numbers, unsigned, line_index);
            if (hunk->file == file && number && number + 1 >= first && number <= last + 1) {
                hunk_add(part, number, line);
                changes |= *line == '+' || *line == '-';
            }
        }
        if (changes)
            g_ptr_array_add(parts, part);
        else
            hunk_free(part);
    }
    return parts;
}

unsigned hunks_count(const GPtrArray *hunks, char sign)
{
    unsigned count = 0;
    EACH (const Hunk, hunk, hunks)
        EACH (const char, line, hunk->lines)
            count += *line == sign;
    return count;
}

void hunks_put(GString *html, const GPtrArray *hunks)
{
    const char *file = NULL;
    html_put(html,
             "<div class=\"code diff\" tabindex=\"0\" role=\"group\" aria-label=\"Changes\"><div class=\"rows\">");
    EACH (const Hunk, hunk, hunks) {
        if (hunk->file != file)
            html_put(html, "<div class=\"file\">%s</div>", file = hunk->file);
        EACH (const char, line, hunk->lines)
            html_put(html, "<div class=\"%s\">%s</div>",
                     *line == '@'   ? "gap"
                     : *line == '+' ? "added"
                     : *line == '-' ? "gone"
                                    : "kept",
                     line);
    }
    html_put(html, "</div></div>\n");
}
