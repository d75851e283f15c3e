#include "site/exchange.h"

#include "store/store.h"

enum { LONGEST_TEXT = 1000 };

void *exchange_refuse(GError **error, HttpStatus status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(SITE_ERROR, (int)status, format, arguments));
    va_end(arguments);
    return NULL;
}

bool exchange_unpack(const json_t *body, GError **error, const char *format, ...)
{
    json_error_t fault;
    va_list arguments;
    va_start(arguments, format);
    int result = json_vunpack_ex((json_t *)body, &fault, 0, format, arguments);
    va_end(arguments);
    return result == 0 || exchange_refuse(error, HTTP_BAD_REQUEST, "the JSON is not as expected: %s", fault.text);
}

bool exchange_check_name(const char *name, const char *what, GError **error)
{
    return store_is_name(name) ||
           exchange_refuse(error, HTTP_BAD_REQUEST,
                           "%s must be 1 to 64 of A-Z a-z 0-9 _ . + @ -, and not start with a dot or a dash", what);
}

char *exchange_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, LONGEST_TEXT));
    GString *shown = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at))
        g_string_append_unichar(shown, g_unichar_iscntrl(g_utf8_get_char(at)) ? ' ' : g_utf8_get_char(at));
    return g_string_free(shown, FALSE);
}

const char *member_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

double member_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

json_int_t member_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}
