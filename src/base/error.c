#include "base/error.h"

void error_add_advice(GError **error, const char *format, ...)
{
    if (!error || !*error || g_error_matches(*error, HEDDLE_ERROR, HEDDLE_ERROR_INTERRUPTED))
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *advice = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *cause = (*error)->message;
    (*error)->message = g_strconcat(cause, "\n", advice, NULL);
}
