// What the loops of one plan share while it is rendered.
#include "moves/region.h"

Rewrite *rewrite_new(const MoveContext *context)
{
    Rewrite *rewrite = g_new(Rewrite, 1);
    *rewrite = (Rewrite){
        .context = context,
        .edits = edits_new(),
        .helpers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return rewrite;
}

void rewrite_free(Rewrite *rewrite)
{
    edits_free(rewrite->edits);
    g_hash_table_unref(rewrite->helpers);
    g_hash_table_unref(rewrite->names);
    g_free(rewrite->failure);
    g_free(rewrite);
}

bool rewrite_once(Rewrite *rewrite, const SourceFile *file, const char *key)
{
    return g_hash_table_add(rewrite->helpers, g_strconcat(file->name, "\n", key, NULL));
}

void rewrite_helper(Rewrite *rewrite, const Node *user, const char *key, const char *code)
{
    SourceFile *file = user->file;
    while (user->parent->kind != NODE_FILE)
        user = user->parent;
    // One under #ifndef is repeated for a user that stands above the first.
    g_autofree char *entry = g_strconcat(file->name, "\n", key, NULL);
    const Node *first = g_hash_table_lookup(rewrite->helpers, entry);
    if (first && (!g_str_has_prefix(code, "#ifndef") || first->span.begin <= user->span.begin))
        return;
    g_hash_table_insert(rewrite->helpers, g_steal_pointer(&entry), (Node *)user);
    g_autofree char *lines = code_layout(file, "", code);
    g_autofree char *text = g_strconcat(g_strchomp(lines), file->newline, file->newline, NULL);
    edits_insert(rewrite->edits, file, source_above_comments(file, user->span.begin), text);
}

const char *rewrite_name(Rewrite *rewrite, const SourceFile *file, const char *wanted)
{
    g_autofree char *key = g_strconcat(file->name, "\n", wanted, NULL);
    const char *name = g_hash_table_lookup(rewrite->names, key);
    for (guint attempt = 1; !name; attempt++) {
        g_autofree char *text = attempt == 1 ? g_strdup(wanted) : g_strdup_printf("%s%u", wanted, attempt);
        // A header's names are seen in other files too, so each name goes to one file only if a header is involved.
        const SourceFile *holder = g_hash_table_lookup(rewrite->names, text);
        if (sources_name_taken(rewrite->context->sources, file, text) || (holder && (holder->header || file->header)))
            continue;
        name = g_intern_string(text);
        g_hash_table_insert(rewrite->names, g_strdup(text), (gpointer)file);
        g_hash_table_insert(rewrite->names, g_strdup(key), (gpointer)name);
    }
    return name;
}

void rewrite_fail(Rewrite *rewrite, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!rewrite->failure)
        rewrite->failure = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

void rewrite_check(Rewrite *rewrite, const Edits *edits)
{
    Location conflict = edits_conflict(edits);
    if (conflict.file)
        rewrite_fail(rewrite, "two moves would change the same text at %s:%u", conflict.file, conflict.line);
}
