#include "base/strings.h"

#include "base/each.h"
#include "base/error.h"

GPtrArray *strings_new(void)
{
    return g_ptr_array_new_null_terminated(4, g_free, TRUE);
}

void strings_add(GPtrArray *strings, const char *item)
{
    g_ptr_array_add(strings, g_strdup(item));
}

void strings_add_all(GPtrArray *strings, const char *const *items)
{
    for (; items && *items; items++)
        strings_add(strings, *items);
}

void strings_extend(GPtrArray *strings, const GPtrArray *items)
{
    EACH (const char, item, items)
        strings_add(strings, item);
}

void strings_add_option(GPtrArray *strings, const char *name, const char *value)
{
    if (value)
        g_ptr_array_add(strings, g_strconcat(name, "=", value, NULL));
}

bool strings_contain(const GPtrArray *strings, const char *item)
{
    return g_ptr_array_find_with_equal_func((GPtrArray *)strings, item, g_str_equal, NULL);
}

static int compare(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort(GPtrArray *strings)
{
    g_ptr_array_sort(strings, compare);
}

const char *const *strings_vector(const GPtrArray *strings)
{
    return (const char *const *)strings->pdata;
}

char *strings_quote(const char *word)
{
    bool plain = *word && strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._-+=,:@%") == strlen(word);
    return plain ? g_strdup(word) : g_shell_quote(word);
}

bool strings_split(GPtrArray *strings, const char *text, const char *what, GError **error)
{
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) failure = NULL;
    if (!g_shell_parse_argv(text, NULL, &words, &failure) && failure->code != G_SHELL_ERROR_EMPTY_STRING) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "%s has a quote or a backslash that is not closed: %s",
                    what, text);
        return false;
    }
    strings_add_all(strings, (const char *const *)words);
    return true;
}

// Levenshtein's distance.
static size_t edit_distance(const char *a, const char *b)
{
    size_t length = strlen(b);
    g_autofree size_t *row = g_new(size_t, length + 1);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (g_ascii_tolower(*a) != g_ascii_tolower(b[j - 1]));
            size_t inserted_or_deleted = MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = MIN(replaced, inserted_or_deleted);
        }
    }
    return row[length];
}

const char *strings_nearest(const GPtrArray *strings, const char *word)
{
    const char *nearest = NULL;
    size_t least = MIN(3, strlen(word));
    EACH (const char, item, strings) {
        size_t distance = g_str_has_prefix(item, word) ? 1 : edit_distance(word, item);
        if (distance < least) {
            least = distance;
            nearest = item;
        }
    }
    return nearest;
}

GPtrArray *strings_matches(const char *pattern, const char *text)
{
    GPtrArray *matches = strings_new();
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL))
        g_ptr_array_add(matches, g_match_info_fetch(match, 0));
    return matches;
}
