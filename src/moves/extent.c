#include "moves/extent.h"

#include "base/each.h"
#include "base/strings.h"

static const Node *find_declaration(const SourceFile *file, const Path *array)
{
    g_autoptr(GPtrArray) nodes = node_descendants(file->root);
    EACH (Node, node, nodes)
        if (node->kind == NODE_VARIABLE && node->decl && node->decl->where.file == array->declared.file &&
            node->decl->where.line == array->declared.line && g_strcmp0(node->decl->name, array->root) == 0)
            return node;
    return NULL;
}

// The array's type with its bounds as they are written; NULL if they do not account for its size.
static char *spell_type(const Node *declaration)
{
    const Type *element = declaration->decl->type;
    g_autoptr(GString) bounds = g_string_new(NULL);
    gint64 count = 1;
    for (guint i = 0; i + declaration->initialized < declaration->children->len; i++) {
        const Node *bound = node_child(declaration, i);
        if (!bound->has_value || element->kind != TYPE_ARRAY || span_contains(bound->span, declaration->span))
            return NULL;
        g_autofree char *text = node_text(bound);
        g_string_append_printf(bounds, "[%s]", text);
        count *= bound->value;
        element = element->element;
    }
    bool whole = bounds->len && element->plain && element->size > 0 &&
                 count * element->size == declaration->decl->type->size && element->kind != TYPE_ARRAY;
    return whole ? g_strconcat(element->spelling, bounds->str, NULL) : NULL;
}

static bool declares(const Node *function, const char *word)
{
    g_autoptr(GPtrArray) nodes = function ? node_descendants(function) : g_ptr_array_new();
    EACH (Node, node, nodes)
        if (node->decl && node->decl->node == node && g_strcmp0(node->decl->name, word) == 0)
            return true;
    return false;
}

// Whether the word means at the loop what it means at the declaration.
static bool means_the_same(const Site *site, const Node *declaration, const char *word)
{
    guint here = site->statement->span.begin, there = declaration->span.begin;
    for (const Token *token = source_token_after(site->file, MIN(here, there));
         token && token->span.begin < MAX(here, there); token = source_token_after(site->file, token->span.end))
        if (source_directive_is(site->file, token, "undef|include"))
            return false;
    return !declares(node_enclosing(site->statement, NODE_FUNCTION), word) &&
           !declares(node_enclosing(declaration, NODE_FUNCTION), word) &&
           node_enclosing(site->statement, NODE_NAMESPACE) == node_enclosing(declaration, NODE_NAMESPACE) &&
           !node_enclosing(site->statement, NODE_RECORD) && !node_enclosing(declaration, NODE_RECORD);
}

static char *type_at_loop(const Site *site, const Path *array)
{
    const Node *declaration = find_declaration(site->file, array);
    g_autofree char *type = declaration ? spell_type(declaration) : NULL;
    g_autoptr(GPtrArray) words = strings_matches("\\b[A-Za-z_]\\w*", type ? type : "");
    EACH (char, word, words)
        if (!means_the_same(site, declaration, word))
            return NULL;
    return g_steal_pointer(&type);
}

const char *extent_of_arrays(const Site *site, const Storage *storage, guint step)
{
    g_autofree char *type = NULL;
    EACH (Path, array, storage->arrays) {
        g_autofree char *own = type_at_loop(site, array);
        if (!own || (type && !g_str_equal(type, own)))
            return NULL;
        if (!type)
            type = g_steal_pointer(&own);
    }
    g_autofree char *pointer = path_spell(storage->path, step, NULL);
    g_autofree char *extent = type ? g_strdup_printf("sizeof(%s) / sizeof *%s", type, pointer) : NULL;
    return g_intern_string(extent);
}
