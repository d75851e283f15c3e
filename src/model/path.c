#include "model/path.h"

#include "base/each.h"

Path *path_new(RootKind kind, const char *root)
{
    Path *path = g_new0(Path, 1);
    path->kind = kind;
    path->root = g_intern_string(root);
    path->steps = g_array_new(FALSE, TRUE, sizeof(PathStep));
    return path;
}

Path *path_copy(const Path *path)
{
    Path *copy = g_memdup2(path, sizeof *path);
    copy->steps = g_array_copy(path->steps);
    return copy;
}

void path_free(Path *path)
{
    if (!path)
        return;
    g_array_unref(path->steps);
    g_free(path);
}

// A dereference binds less tightly than what follows it.
static void parenthesize_dereference(GString *text)
{
    if (text->str[0] == '*')
        g_string_append_c(g_string_prepend_c(text, '('), ')');
}

char *path_spell(const Path *path, guint steps, const char *const *indices)
{
    GString *text = g_string_new(path->root);
    for (guint i = 0; i < steps; i++) {
        const PathStep *step = path_step(path, i);
        bool field_follows = i + 1 < steps && path_step(path, i + 1)->kind == PATH_FIELD;
        if (step->kind == PATH_REFERENCE && !step->indexed)
            continue;
        if (step->kind == PATH_POINTER && !step->indexed && !field_follows) {
            g_string_prepend_c(text, '*');
            continue;
        }
        parenthesize_dereference(text);
        if (step->kind == PATH_FIELD) {
            g_string_append_printf(text, ".%s", step->field);
        } else if (step->kind == PATH_POINTER && !step->indexed) {
            if (i == 0 && path->kind == ROOT_THIS)
                g_string_assign(text, path_step(path, ++i)->field);
            else
                g_string_append_printf(text, "->%s", path_step(path, ++i)->field);
        } else if (step->indexed) {
            g_string_append_printf(text, "[%s]", indices && *indices ? *indices++ : "");
        } else {
            g_string_append(text, "[0]");
        }
    }
    return g_string_free(text, FALSE);
}

char *path_text(const Path *path)
{
    return path_spell(path, path->steps->len, NULL);
}

bool path_in_place(const Path *path)
{
    for (guint i = 0; i < path->steps->len; i++)
        if (path_step(path, i)->kind != PATH_FIELD && path_step(path, i)->kind != PATH_ARRAY)
            return false;
    return true;
}

bool path_same_root(const Path *a, const Path *b)
{
    return a->kind == b->kind && a->root == b->root && a->declared.file == b->declared.file &&
           a->declared.line == b->declared.line;
}

bool path_starts_with(const Path *path, const Path *prefix)
{
    bool starts = path_same_root(path, prefix) && prefix->steps->len <= path->steps->len;
    for (guint i = 0; starts && i < prefix->steps->len; i++)
        starts = path_step(path, i)->kind == path_step(prefix, i)->kind &&
                 path_step(path, i)->field == path_step(prefix, i)->field;
    return starts;
}

bool paths_contain(const GPtrArray *paths, const Path *path)
{
    EACH (const Path, other, paths)
        if (other->steps->len == path->steps->len && path_starts_with(path, other))
            return true;
    return false;
}
