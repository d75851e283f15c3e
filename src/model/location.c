#include "model/location.h"

bool location_equal(Location a, Location b)
{
    return a.file == b.file && a.line == b.line && a.column == b.column;
}

int location_compare(Location a, Location b)
{
    if (a.file != b.file)
        return g_strcmp0(a.file, b.file);
    if (a.line != b.line)
        return a.line < b.line ? -1 : 1;
    return (a.column > b.column) - (a.column < b.column);
}

bool location_in_project(Location where)
{
    return where.file && where.line && !g_path_is_absolute(where.file);
}

char *location_text(Location where)
{
    return g_strdup_printf("%s:%u:%u", where.file ? where.file : "?", where.line, where.column);
}

guint location_hash(gconstpointer where)
{
    const Location *key = where;
    return g_direct_hash(key->file) ^ (key->line * 131 + key->column);
}

gboolean location_key_equal(gconstpointer a, gconstpointer b)
{
    return location_equal(*(const Location *)a, *(const Location *)b);
}

int extents_find(const GArray *extents, Location where)
{
    Location first = g_array_index(extents, Extent, 0).begin;
    if (where.file != first.file || location_compare(where, first) < 0)
        return -1;
    guint found = 0;
    while (found < extents->len && location_compare(where, g_array_index(extents, Extent, found).end) >= 0)
        found++;
    return (int)found;
}

bool extents_contain(const GArray *extents, Location where)
{
    int found = extents_find(extents, where);
    return found >= 0 && found < (int)extents->len &&
           location_compare(where, g_array_index(extents, Extent, found).begin) >= 0;
}
