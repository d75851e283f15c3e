// The GError domain. The code decides the exit status; the message gives the cause and what to do.
#pragma once

#include <glib.h>

#define HEDDLE_ERROR g_quark_from_static_string("heddle")

typedef enum {
    HEDDLE_ERROR_FAILED,      // exit status 1
    HEDDLE_ERROR_USAGE,       // exit status 2
    HEDDLE_ERROR_INTERRUPTED, // Ctrl-C
} HeddleError;

// Adds a line on what to do to the error, unless it is an interruption.
void error_add_advice(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
