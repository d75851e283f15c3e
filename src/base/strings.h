// Lists of owned strings, which double as argument vectors.
#pragma once

#include <glib.h>
#include <stdbool.h>

GPtrArray *strings_new(void);

// These add copies. `items` ends in NULL, and may itself be NULL.
void strings_add(GPtrArray *strings, const char *item);
void strings_add_all(GPtrArray *strings, const char *const *items);
void strings_extend(GPtrArray *strings, const GPtrArray *items);
// Adds "NAME=VALUE", unless `value` is NULL.
void strings_add_option(GPtrArray *strings, const char *name, const char *value);

bool strings_contain(const GPtrArray *strings, const char *item);
void strings_sort(GPtrArray *strings);

// The list as a vector that ends in NULL. Valid until the list changes.
const char *const *strings_vector(const GPtrArray *strings);

// Adds the words of `text`, split as a shell would. `what` names the text in the HEDDLE_ERROR_USAGE for bad quoting.
bool strings_split(GPtrArray *strings, const char *text, const char *what, GError **error);

// `word` as a shell would need it: in quotes, unless it has no special character.
char *strings_quote(const char *word);

// The item that `word` is most likely a misspelling or the start of, or NULL if none is close.
const char *strings_nearest(const GPtrArray *strings, const char *word);

// Every match of a regular expression in `text`, which may be in any encoding.
GPtrArray *strings_matches(const char *pattern, const char *text);
