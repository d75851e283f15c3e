// Stands in for g_intern_string in sanitized builds. GLib abandons its table of interned strings on purpose each time
// that it grows, and LeakSanitizer could be told to ignore that only by ignoring everything that GLib allocates.
#include <glib.h>

const char *__wrap_g_intern_string(const char *text);
const char *__wrap_g_intern_static_string(const char *text);

const char *__wrap_g_intern_string(const char *text)
{
    static GStringChunk *strings;
    if (!strings)
        strings = g_string_chunk_new(4096);
    return text ? g_string_chunk_insert_const(strings, text) : NULL;
}

const char *__wrap_g_intern_static_string(const char *text)
{
    return __wrap_g_intern_string(text);
}
