#include "report/annotation.h"

#include "base/each.h"
#include "model/overview.h"
#include "report/words.h"

// Attributes name variables, so `grid->cells[].mass` appears as `grid`. A member of `this` counts as a variable.
static void add_variable(GPtrArray *names, const Path *path)
{
    const char *name = path->kind == ROOT_UNKNOWN ? NULL : path->root;
    if (path->kind == ROOT_THIS && path->steps->len > 1 && path_step(path, 1)->field)
        name = path_step(path, 1)->field;
    if (name)
        names_insert(names, g_strdup(name));
}

static void append_attribute(GString *text, const char *attribute, const GPtrArray *names)
{
    g_autofree char *list = words_list(names);
    if (names->len)
        g_string_append_printf(text, ", rph::%s(%s)", attribute, list);
}

char *annotation_text(const Loop *loop)
{
    if (!pattern_is_parallel(loop->pattern) && loop->pattern != PATTERN_PIPELINE)
        return NULL;
    g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) outputs = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) reduced = g_ptr_array_new_with_free_func(g_free);
    EACH (const Path, path, loop->inputs)
        add_variable(inputs, path);
    EACH (const Storage, storage, loop->storage) {
        if (storage->role == ROLE_REDUCTION || storage->role == ROLE_FOLLOWER)
            add_variable(reduced, storage->path);
        else if (storage_is_output(storage))
            add_variable(outputs, storage->path);
    }

    GString *text = g_string_new(NULL);
    g_string_printf(text, "[[rph::%s", pattern_name(loop->pattern));
    append_attribute(text, "reduce", reduced);
    append_attribute(text, "in", inputs);
    append_attribute(text, "out", outputs);
    return g_string_free(g_string_append(text, "]]"), FALSE);
}
