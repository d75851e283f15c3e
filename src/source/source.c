#include "source/source.h"

#include "base/each.h"
#include "source/openmp.h"
#include "source/parse.h"
#include "source/pragma.h"

#define LONGEST_SPELLING 80

static void unit_free(Unit *unit)
{
    g_free(unit->file);
    g_free(unit->directory);
    g_strfreev(unit->arguments);
    g_hash_table_unref(unit->names);
    g_free(unit);
}

static void file_free(SourceFile *file)
{
    g_free(file->text);
    g_free(file->error);
    g_array_unref(file->lines);
    g_array_unref(file->tokens);
    g_array_unref(file->dormant);
    g_free(file);
}

static void decl_free(Decl *decl)
{
    g_ptr_array_unref(decl->nodes);
    g_free(decl);
}

static void node_free(Node *node)
{
    g_ptr_array_unref(node->children);
    g_free(node);
}

Sources *sources_new(const char *root)
{
    Sources *sources = g_new(Sources, 1);
    *sources = (Sources){
        .root = g_canonicalize_filename(root, NULL),
        .units = g_ptr_array_new_with_free_func((GDestroyNotify)unit_free),
        .files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)file_free),
        .owner = g_hash_table_new(NULL, NULL),
        .words = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
        .decls = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)decl_free),
        .types = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .nodes = g_ptr_array_new_with_free_func((GDestroyNotify)node_free),
    };
    return sources;
}

void sources_free(Sources *sources)
{
    g_free(sources->root);
    g_ptr_array_unref(sources->units);
    g_hash_table_unref(sources->files);
    g_hash_table_unref(sources->owner);
    g_hash_table_unref(sources->words);
    g_hash_table_unref(sources->decls);
    g_hash_table_unref(sources->types);
    g_ptr_array_unref(sources->nodes);
    g_free(sources);
}

const char *sources_root(const Sources *sources)
{
    return sources->root;
}

void sources_add_unit(Sources *sources, const char *file, const char *directory, const char *const *arguments)
{
    Unit *unit = g_new0(Unit, 1);
    unit->directory = g_canonicalize_filename(directory ? directory : ".", sources->root);
    unit->file = g_canonicalize_filename(file, unit->directory);
    unit->arguments = arguments ? g_strdupv((GStrv)arguments) : g_new0(char *, 1);
    unit->names = g_hash_table_new(g_str_hash, g_str_equal);
    g_ptr_array_add(sources->units, unit);
}

SourceFile *sources_file(Sources *sources, const char *name)
{
    if (!name || g_path_is_absolute(name))
        return NULL;
    if (g_hash_table_contains(sources->files, name))
        return g_hash_table_lookup(sources->files, name);
    g_autofree char *path = g_canonicalize_filename(name, sources->root);
    // Its own unit first; then any that may include it.
    for (int pass = 0; pass < 2; pass++)
        EACH (Unit, unit, sources->units)
            if (!unit->parsed && !g_hash_table_contains(sources->files, name) &&
                (pass || g_str_equal(unit->file, path)))
                parse_unit(sources, unit);
    return g_hash_table_lookup(sources->files, name);
}

static int compare_files(gconstpointer a, gconstpointer b)
{
    return strcmp((*(SourceFile *const *)a)->name, (*(SourceFile *const *)b)->name);
}

GPtrArray *sources_all_files(Sources *sources)
{
    EACH (Unit, unit, sources->units)
        if (!unit->parsed)
            parse_unit(sources, unit);
    GPtrArray *files = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, sources->files);
    for (gpointer file; g_hash_table_iter_next(&iterator, NULL, &file);)
        g_ptr_array_add(files, file);
    g_ptr_array_sort(files, compare_files);
    return files;
}

static void collect_around(Node *node, Span span, GPtrArray *nodes)
{
    EACH (Node, child, node->children)
        if (child->file == node->file && child->span.begin < span.end && span.begin < child->span.end) {
            g_ptr_array_add(nodes, child);
            collect_around(child, span, nodes);
        }
}

// The nodes that cover the place, or with column 0 any of its line; parents first.
static GPtrArray *nodes_around(const SourceFile *file, Location where)
{
    GPtrArray *nodes = g_ptr_array_new();
    if (file) {
        guint offset = source_offset(file, where);
        collect_around(file->root, (Span){offset, where.column ? offset + 1 : source_next_line(file, offset)}, nodes);
    }
    return nodes;
}

// Whether an #if that opens or closes inside the statement does not do both there.
static bool straddles_conditional(const Node *statement)
{
    const SourceFile *file = statement->file;
    int depth = 0;
    for (const Token *token = source_token_after(file, statement->span.begin);
         token && token->span.begin < statement->span.end; token = source_token_after(file, token->span.end)) {
        if (depth == 0 && source_directive_is(file, token, "el|endif"))
            return true;
        depth += source_directive_is(file, token, "if") - source_directive_is(file, token, "endif");
    }
    return depth != 0;
}

static char *why_uneditable(const SourceFile *file, const Node *loop)
{
    if (!file)
        return g_strdup("its file is not among the project's sources");
    if (file->error)
        return g_strdup_printf("clang cannot parse its file (%s)", file->error);
    if (!loop)
        return g_strdup("it is not written as a `for`, `while` or `do` statement");
    if (loop->in_macro)
        return g_strdup("it comes from a macro; write the loop out where the macro is used");
    if (straddles_conditional(loop))
        return g_strdup("an #if cuts across it");
    if (pragma_above(loop, "sequential"))
        return g_strdup("`#pragma heddle sequential` stands above it");
    if (openmp_governs(loop))
        return g_strdup("it uses OpenMP already");
    return NULL;
}

Node *sources_loop(Sources *sources, Location where, char **why)
{
    const SourceFile *file = sources_file(sources, where.file);
    g_autoptr(GPtrArray) nodes = nodes_around(file, where);
    Node *loop = NULL;
    EACH (Node, node, nodes)
        if (!loop && node_is_loop(node) && node->where.line == where.line &&
            (where.column == 0 || node->where.column == where.column))
            loop = node;
    char *obstacle = why_uneditable(file, loop);
    if (!obstacle)
        return loop;
    if (why)
        *why = obstacle;
    else
        g_free(obstacle);
    return NULL;
}

Node *sources_function(Sources *sources, Location where)
{
    g_autoptr(GPtrArray) nodes = nodes_around(sources_file(sources, where.file), where);
    Node *function = NULL;
    EACH (Node, node, nodes)
        if (node->kind == NODE_FUNCTION && node_last(node) &&
            (node_last(node)->kind == NODE_BLOCK || node_last(node)->kind == NODE_TRY))
            function = node;
    return function;
}

Node *sources_definition(Sources *sources, const Decl *decl)
{
    EACH (Unit, unit, sources->units)
        if (!decl->defined && !unit->parsed)
            parse_unit(sources, unit);
    return decl->defined ? decl->node : NULL;
}

Node *sources_node(Sources *sources, Location where)
{
    const SourceFile *file = sources_file(sources, where.file);
    g_autoptr(GPtrArray) nodes = nodes_around(file, where);
    Node *anchored = NULL, *innermost = NULL;
    EACH (Node, node, nodes) {
        innermost = node;
        if (node->anchor == source_offset(file, where))
            anchored = node;
    }
    return anchored ? anchored : innermost;
}

// What is read or written by the node that debug information points at.
static const Node *accessed(const Node *node)
{
    if (node->kind == NODE_ASSIGN || node_is(node, NODE_UNARY, "++") || node_is(node, NODE_UNARY, "--"))
        return node_unwrap(node_child(node, 0));
    while (node->overloaded && node->kind == NODE_BINARY)
        node = node_child(node, 0);
    if (node->parent->kind == NODE_CALL && node_child(node->parent, 0) == node) {
        bool on_object = node->kind == NODE_MEMBER && node_child(node, 0)->kind != NODE_THIS;
        return on_object ? node_child(node, 0) : NULL;
    }
    bool lvalue = node->kind == NODE_NAME || node->kind == NODE_MEMBER || node->kind == NODE_INDEX ||
                  node->kind == NODE_PAREN || node_is(node, NODE_UNARY, "*");
    return lvalue ? node_unwrap(node_widen(node)) : NULL;
}

const Node *sources_access(Sources *sources, Location where)
{
    const Node *node = where.column ? sources_node(sources, where) : NULL;
    return node && node->parent && !node->in_macro ? accessed(node) : NULL;
}

char *sources_spell(Location where, void *sources)
{
    const Node *node = sources_access(sources, where);
    if (!node || node->span.end - node->span.begin > LONGEST_SPELLING)
        return NULL;
    g_autofree char *bytes = node_text(node);
    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    g_autoptr(GRegex) line_break = g_regex_new("\\s*\\n\\s*", 0, 0, NULL);
    return g_regex_replace_literal(line_break, text, -1, 0, " ", 0, NULL);
}

char *sources_line(Sources *sources, Location where)
{
    const SourceFile *file = sources_file(sources, where.file);
    if (!file || where.line == 0 || where.line > file->lines->len)
        return NULL;
    const char *line = file->text + source_line_start(file, source_offset(file, (Location){NULL, where.line, 1}));
    return g_utf8_make_valid(line, (gssize)strcspn(line, "\r\n"));
}

static GHashTable *words_of(const SourceFile *file)
{
    GHashTable *words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < file->tokens->len; i++) {
        const Token *token = &g_array_index(file->tokens, Token, i);
        if (token->kind == TOKEN_WORD)
            g_hash_table_add(words, source_text(file, token->span));
    }
    // A macro from another file may name variables too.
    g_autoptr(GPtrArray) nodes = node_descendants(file->root);
    EACH (Node, node, nodes)
        if (node->name)
            g_hash_table_add(words, g_strdup(node->name));
    return words;
}

bool sources_name_taken(Sources *sources, const SourceFile *file, const char *word)
{
    if (!g_hash_table_contains(sources->words, file))
        g_hash_table_insert(sources->words, (gpointer)file, words_of(file));
    const Unit *unit = g_hash_table_lookup(sources->owner, file);
    return g_hash_table_contains(g_hash_table_lookup(sources->words, file), word) ||
           g_hash_table_contains(unit->names, word);
}
