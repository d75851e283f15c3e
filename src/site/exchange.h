// One request to a site and its answer, apart from how they travel.
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

// The value of "format" in every answer.
#define SITE_FORMAT 1

// The limits of the API, which its clients keep to as well.
enum {
    SITE_JSON_LIMIT = 5 << 20,   // bytes in a JSON body; the largest feedback record fits
    SITE_ANSWER_LIMIT = 1 << 26, // bytes in a JSON answer
    SITE_FILE_LIMIT = 1 << 29,   // bytes in a file
    SITE_BATCH_LIMIT = 1000,     // feedback records in a request
};

typedef enum {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_CONFLICT = 409,
    HTTP_LENGTH_REQUIRED = 411,
    HTTP_TOO_LARGE = 413,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_INTERNAL_ERROR = 500,
    HTTP_UNAVAILABLE = 503,
    HTTP_NO_SPACE = 507,
} HttpStatus;

// The domain of a site's refusals, on both sides. The code is an HttpStatus.
#define SITE_ERROR g_quark_from_static_string("heddle-site")

// Sets such an error. Returns NULL, for a handler to return in turn.
void *exchange_refuse(GError **error, HttpStatus status, const char *format, ...) G_GNUC_PRINTF(3, 4);

// json_unpack, which refuses with HTTP_BAD_REQUEST and says what is wrong.
bool exchange_unpack(const json_t *body, GError **error, const char *format, ...);

// Passes if `name` is one as store_is_name has it. `what` names it.
bool exchange_check_name(const char *name, const char *what, GError **error);

// A copy of text from the other side that is safe on a terminal: valid UTF-8, on one line, and of bounded length.
char *exchange_printable(const char *text);

// Members of an object, which may be NULL. They are NULL or 0 where it has none of that type.
const char *member_text(const json_t *object, const char *key);
double member_number(const json_t *object, const char *key);
json_int_t member_integer(const json_t *object, const char *key);

// Declares `json_t *name` for each element of a JSON array in turn. `array` may be NULL.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared.
#define EACH_JSON(name, array)                                                                                         \
    for (size_t name##_index = 0, name##_once = 1; name##_once; name##_once = 0)                                       \
        for (json_t * name; (name = json_array_get((array), name##_index)); name##_index++)
// NOLINTEND(bugprone-macro-parentheses)
