// A GPtrArray as a list, without index bookkeeping.
#pragma once

#include <glib.h>
#include <stdbool.h>

static inline bool list_has(const GPtrArray *list, const void *item)
{
    return g_ptr_array_find((GPtrArray *)list, item, NULL);
}

// Adds nothing for NULL.
static inline void list_add_once(GPtrArray *list, const void *item)
{
    if (item && !list_has(list, item))
        g_ptr_array_add(list, (void *)item);
}

// Declares `type *name` for each element in turn, up to the first NULL. `array` is evaluated on every step, so
// elements appended by the body are visited too. `break` and `continue` work as usual.
// NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type name.
#define EACH(type, name, array)                                                                                        \
    for (guint name##_index = 0, name##_once = 1; name##_once; name##_once = 0)                                        \
        for (type * name; name##_index < (array)->len && (name = g_ptr_array_index((array), name##_index));            \
             name##_index++)
// NOLINTEND(bugprone-macro-parentheses)
