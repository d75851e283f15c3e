#include "report/diagnostic.h"

#include "base/files.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct Listing {
    char *root, *directory;
    GHashTable *files; // interned name -> its lines (GStrv); none for a file that cannot be read
};

Listing *listing_new(const char *root, const char *directory)
{
    Listing *listing = g_new0(Listing, 1);
    listing->root = g_strdup(root);
    listing->directory = g_strdup(directory);
    listing->files = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_strfreev);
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

// The bytes of a line, or NULL.
static const char *listing_line(Listing *listing, Location where)
{
    GStrv lines = g_hash_table_lookup(listing->files, where.file);
    if (!lines) {
        g_autofree char *path = g_canonicalize_filename(where.file, listing->root);
        g_autofree char *text = NULL;
        lines = g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", -1);
        g_hash_table_insert(listing->files, (gpointer)where.file, lines);
    }
    return where.line >= 1 && where.line <= g_strv_length(lines) ? lines[where.line - 1] : NULL;
}

// White space as wide as the first `bytes` of `line`, whatever the terminal does with tabs.
static void append_padding(GString *out, const char *line, gsize bytes)
{
    g_autofree char *lead = g_utf8_make_valid(line, (gssize)MIN(bytes, strlen(line)));
    for (const char *next = lead; *next; next = g_utf8_next_char(next))
        g_string_append(out, *next == '\t' ? "\t" : g_unichar_iswide(g_utf8_get_char(next)) ? "  " : " ");
}

static void append_excerpt(GString *out, const char *line, Location where)
{
    gsize before = where.column ? where.column - 1 : 0;
    if (g_str_has_prefix(line, BYTE_ORDER_MARK)) {
        line += strlen(BYTE_ORDER_MARK);
        before -= MIN(before, strlen(BYTE_ORDER_MARK));
    }
    g_autofree char *text = g_strchomp(g_utf8_make_valid(line, -1));
    g_string_append_printf(out, "%5u | %s\n", where.line, text);
    if (!where.column)
        return;
    g_string_append(out, "      | ");
    append_padding(out, line, before);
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
    const char *line = listing_line(listing, where);
    if (line)
        append_excerpt(out, line, where);
}

void diagnostic_reason(GString *out, Listing *listing, const Reason *reason)
{
    diagnostic_note(out, listing, reason->where, reason->message);
    if (reason->other.file && !location_equal(reason->other, reason->where))
        diagnostic_note(out, listing, reason->other, "the other access is here");
    if (reason->advice)
        g_string_append_printf(out, "      = help: %s\n", reason->advice);
}
