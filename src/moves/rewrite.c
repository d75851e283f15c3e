// What the loops of one plan share while it is rendered.
#include "base/each.h"
#include "moves/region.h"

typedef struct {
    const Node *user; // a child of its file
    char *key, *code;
} Helper;

static void helper_free(Helper *helper)
{
    g_free(helper->key);
    g_free(helper->code);
    g_free(helper);
}

Rewrite *rewrite_new(const MoveContext *context)
{
    Rewrite *rewrite = g_new(Rewrite, 1);
    *rewrite = (Rewrite){
        .context = context,
        .edits = edits_new(),
        .helpers = g_ptr_array_new_with_free_func((GDestroyNotify)helper_free),
        .done = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return rewrite;
}

void rewrite_free(Rewrite *rewrite)
{
    edits_free(rewrite->edits);
    g_ptr_array_unref(rewrite->helpers);
    g_hash_table_unref(rewrite->done);
    g_hash_table_unref(rewrite->names);
    g_free(rewrite->failure);
    g_free(rewrite);
}

bool rewrite_once(Rewrite *rewrite, const SourceFile *file, const char *key)
{
    return g_hash_table_add(rewrite->done, g_strconcat(file->name, "\n", key, NULL));
}

void rewrite_helper(Rewrite *rewrite, const Node *user, const char *key, const char *code)
{
    while (user->parent->kind != NODE_FILE)
        user = user->parent;
    EACH (Helper, known, rewrite->helpers)
        if (known->user->file == user->file && g_str_equal(known->key, key)) {
            known->user = user->span.begin < known->user->span.begin ? user : known->user;
            return;
        }
    Helper helper = {user, g_strdup(key), g_strdup(code)};
    g_ptr_array_add(rewrite->helpers, g_memdup2(&helper, sizeof helper));
}

const char *rewrite_named_helper(Rewrite *rewrite, const Node *user, const char *wanted, const char *template)
{
    const char *name = rewrite_name(rewrite, user->file, wanted);
    g_autofree char *code =
        code_fill(template, "storage", user->file->header ? "static inline" : "static", "name", name, NULL);
    rewrite_helper(rewrite, user, name, code);
    return name;
}

// It goes below the lines that were inserted at its place, but above a word such as `static` that opens its user.
static void insert_helper(Edits *edits, const Helper *helper)
{
    SourceFile *file = helper->user->file;
    guint offset = source_above_comments(file, helper->user->span.begin);
    g_autofree char *inserted = edits_text(edits, file, (Span){offset, offset});
    const char *last = g_strrstr(inserted, file->newline), *opening = last ? last + strlen(file->newline) : inserted;
    g_autofree char *lines = code_layout(file, "", helper->code);
    g_autofree char *text = g_strdup_printf("%.*s%s%s%s%s", (int)(opening - inserted), inserted, g_strchomp(lines),
                                            file->newline, file->newline, opening);
    edits_forget(edits, file, (Span){offset, offset});
    edits_insert(edits, file, offset, text);
}

void rewrite_finish(Rewrite *rewrite)
{
    EACH (const Helper, helper, rewrite->helpers)
        insert_helper(rewrite->edits, helper);
    rewrite_check(rewrite, rewrite->edits);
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
