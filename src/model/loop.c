#include "model/loop.h"

#include "base/each.h"

#include <string.h>

Loop *loop_new(Location where, const char *function)
{
    Loop *loop = g_new0(Loop, 1);
    loop->where = where;
    loop->function = g_intern_string(function);
    loop->parents = g_ptr_array_new();
    loop->storage = g_ptr_array_new_with_free_func((GDestroyNotify)storage_free);
    loop->dependences = g_ptr_array_new_with_free_func((GDestroyNotify)dependence_free);
    loop->hazards = g_ptr_array_new_with_free_func((GDestroyNotify)hazard_free);
    loop->exits = g_ptr_array_new_with_free_func((GDestroyNotify)access_free);
    loop->inputs = g_ptr_array_new_with_free_func((GDestroyNotify)path_free);
    loop->callees = g_ptr_array_new_with_free_func(g_free);
    loop->reasons = g_ptr_array_new_with_free_func((GDestroyNotify)reason_free);
    loop->crosswise = g_array_new(FALSE, FALSE, sizeof(Location));
    return loop;
}

void loop_free(Loop *loop)
{
    if (!loop)
        return;
    GPtrArray *lists[] = {loop->parents, loop->storage, loop->dependences, loop->hazards,
                          loop->exits,   loop->inputs,  loop->callees,     loop->reasons};
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    nest_free(loop->nest);
    pivot_free(loop->pivot);
    g_array_unref(loop->crosswise);
    g_clear_pointer(&loop->calls, g_array_unref);
    g_free(loop);
}

Loop *loops_find(const GPtrArray *loops, Location where)
{
    EACH (Loop, loop, loops)
        if (location_equal(loop->where, where))
            return loop;
    return NULL;
}

Storage *loop_find_storage(const Loop *loop, const char *name)
{
    EACH (Storage, storage, loop->storage)
        if (g_strcmp0(storage->name, name) == 0)
            return storage;
    return NULL;
}

bool loop_inside(const Loop *inner, const Loop *outer)
{
    // Recursion makes cycles of parents.
    g_autoptr(GPtrArray) around = g_ptr_array_new();
    g_ptr_array_extend(around, inner->parents, NULL, NULL);
    EACH (Loop, loop, around) {
        if (loop == outer)
            return true;
        EACH (Loop, parent, loop->parents)
            if (!g_ptr_array_find(around, parent, NULL))
                g_ptr_array_add(around, parent);
    }
    return false;
}

bool loop_has_open_hazard(const Loop *loop)
{
    EACH (Hazard, hazard, loop->hazards)
        if (!hazard->guard)
            return true;
    return false;
}

void loop_add_dependence(Loop *loop, Dependence *dependence)
{
    EACH (Dependence, known, loop->dependences) {
        if (known->storage == dependence->storage && known->kind == dependence->kind &&
            access_same(known->from, dependence->from) && access_same(known->to, dependence->to)) {
            known->count += dependence->count;
            known->distance = MIN(known->distance, dependence->distance);
            dependence_free(dependence);
            return;
        }
    }
    g_ptr_array_add(loop->dependences, dependence);
}

void loop_add_callee(Loop *loop, Frame callee)
{
    EACH (Frame, known, loop->callees)
        if (location_equal(known->where, callee.where))
            return;
    if (location_in_project(callee.where))
        g_ptr_array_add(loop->callees, g_memdup2(&callee, sizeof callee));
}

void loop_add_reason(Loop *loop, Reason *reason)
{
    EACH (Reason, known, loop->reasons) {
        if (location_equal(known->where, reason->where) && g_str_equal(known->message, reason->message)) {
            reason_free(reason);
            return;
        }
    }
    g_ptr_array_add(loop->reasons, reason);
}

static bool is_last_member(const char *text, const char *path)
{
    const char *last = path + strlen(path);
    while (last > path && last[-1] != '.' && last[-1] != '>')
        last--;
    return g_str_equal(text, last);
}

void loop_spell_reasons(Loop *loop, char *(*spell)(Location where, void *data), void *data)
{
    static const char *const slots[] = {"{0}", "{1}"};
    EACH (Reason, reason, loop->reasons) {
        GString *message = g_string_new(reason->message);
        const Location places[] = {reason->where, reason->other};
        for (gsize i = 0; i < G_N_ELEMENTS(slots); i++) {
            if (!g_strrstr(message->str, slots[i]))
                continue;
            g_autofree char *text = location_in_project(places[i]) ? spell(places[i], data) : NULL;
            // Inside a method, a bare member says less than the path to it.
            if (text && reason->variable && is_last_member(text, reason->variable))
                g_clear_pointer(&text, g_free);
            g_string_replace(message, slots[i], text ? text : reason->variable ? reason->variable : "this", 0);
        }
        g_free(reason->message);
        reason->message = g_string_free(message, FALSE);
    }
}

Reason *reason_new(Location where, const char *variable, const char *format, ...)
{
    Reason *reason = g_new0(Reason, 1);
    reason->where = where;
    reason->variable = g_strdup(variable);
    va_list arguments;
    va_start(arguments, format);
    reason->message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return reason;
}

void reason_free(Reason *reason)
{
    if (!reason)
        return;
    g_free(reason->variable);
    g_free(reason->message);
    g_free(reason->advice);
    g_free(reason);
}

void dependence_free(Dependence *dependence)
{
    if (!dependence)
        return;
    access_free(dependence->from);
    access_free(dependence->to);
    g_free(dependence);
}

const char *pattern_name(Pattern pattern)
{
    static const char *const names[] = {"unknown", "map", "stencil", "reduce", "pipeline", "ordered"};
    return names[pattern];
}

bool pattern_is_parallel(Pattern pattern)
{
    return pattern == PATTERN_MAP || pattern == PATTERN_STENCIL || pattern == PATTERN_REDUCE;
}

const char *dependence_kind_name(DependenceKind kind)
{
    static const char *const names[] = {"flow", "anti", "output"};
    return names[kind];
}
