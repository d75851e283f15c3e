#include "report/diagnostic.h"

#include "base/files.h"
#include "base/strings.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct Listing {
    char *root, *directory;
    GHashTable *files; // interned name -> its lines (char *); none for a file that cannot be read
};

Listing *listing_new(const char *root, const char *directory)
{
    Listing *listing = g_new0(Listing, 1);
    listing->root = g_strdup(root);
    listing->directory = g_strdup(directory);
    listing->files = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    return listing;
}

void listing_free(Listing *listing)
{
    g_free(listing->root);
    g_free(listing->directory);
    g_hash_table_unref(listing->files);
    g_free(listing);
}

char *listing_file(const Listing *listing, const char *file)
{
    g_autofree char *path = g_canonicalize_filename(file, listing->root);
    const char *below = files_below(listing->directory, path);
    return g_strdup(below ? below : path);
}

static const char *raw_line(Listing *listing, Location where)
{
    GPtrArray *lines = g_hash_table_lookup(listing->files, where.file);
    if (!lines) {
        g_autofree char *path = g_canonicalize_filename(where.file, listing->root);
        g_autofree char *text = NULL;
        gsize size = 0;
        g_file_get_contents(path, &text, &size, NULL);
        for (gsize i = 0; i < size; i++)
            if (text[i] == '\0')
                text[i] = ' ';
        // As for the compiler, a lone CR ends a line too.
        g_auto(GStrv) parts = g_regex_split_simple("\r\n?|\n", text ? text : "", G_REGEX_RAW, 0);
        lines = strings_new();
        strings_add_all(lines, (const char *const *)parts);
        g_hash_table_insert(listing->files, (gpointer)where.file, lines);
    }
    return where.line >= 1 && where.line <= lines->len ? lines->pdata[where.line - 1] : NULL;
}

const char *listing_line(Listing *listing, Location where)
{
    const char *line = raw_line(listing, where);
    return line && g_str_has_prefix(line, BYTE_ORDER_MARK) ? line + strlen(BYTE_ORDER_MARK) : line;
}

char *listing_lead(Listing *listing, Location where)
{
    const char *raw = raw_line(listing, where), *line = listing_line(listing, where);
    if (!raw)
        return NULL;
    const char *end = raw + MIN(MAX(where.column, 1) - 1, strlen(raw));
    return g_utf8_make_valid(line, MAX(end - line, 0));
}

static void append_excerpt(GString *out, Listing *listing, Location where)
{
    g_autofree char *text = g_strchomp(g_utf8_make_valid(listing_line(listing, where), -1));
    g_string_append_printf(out, "%5u | %s\n", where.line, text);
    if (!where.column)
        return;
    // As wide as what precedes the place, whatever the terminal does with tabs.
    g_autofree char *lead = listing_lead(listing, where);
    g_string_append(out, "      | ");
    for (const char *next = lead; *next; next = g_utf8_next_char(next))
        g_string_append(out, *next == '\t' ? "\t" : g_unichar_iswide(g_utf8_get_char(next)) ? "  " : " ");
    g_string_append(out, "^\n");
}

void diagnostic_note(GString *out, Listing *listing, Location where, const char *message)
{
    g_autofree char *text = g_utf8_make_valid(message, -1);
    if (!where.file) {
        g_string_append_printf(out, "note: %s\n", text);
        return;
    }
    g_autofree char *file = listing_file(listing, where.file);
    g_string_append_printf(out, "%s:%u:%u: note: %s\n", file, where.line, MAX(where.column, 1), text);
    if (listing_line(listing, where))
        append_excerpt(out, listing, where);
}

void diagnostic_reason(GString *out, Listing *listing, const Reason *reason)
{
    diagnostic_note(out, listing, reason->where, reason->message);
    if (reason->other.file && !location_equal(reason->other, reason->where))
        diagnostic_note(out, listing, reason->other, "the other access is here");
    if (reason->advice)
        g_string_append_printf(out, "      = help: %s\n", reason->advice);
}
