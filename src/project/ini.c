#include "project/ini.h"

#include <glob.h>

#include "base/each.h"
#include "base/error.h"
#include "base/strings.h"
#include "project/option_table.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define NO_BREAK_SPACE "\xC2\xA0"      // comes along when a line is copied from a web page
#define CURLY_QUOTED "“((?:(?!”).)*)”" // likewise, or from a word processor

void ini_add(json_t *settings, const char *name, const char *value)
{
    if (!json_object_get(settings, name))
        json_object_set_new(settings, name, json_array());
    json_array_append_new(json_object_get(settings, name), json_string(value));
}

// The value without a comment after it, and without quotes around the whole of it. Inside quotes a # is text.
static char *bare_value(const char *text)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("^\\s*(?|\"([^\"]*)\"|'([^']*)'|" CURLY_QUOTED "|((?:\"[^\"]*\"|'[^']*'|.)*?))(?:\\s+#.*|\\s*)$",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(pattern, text, 0, &match) ? g_match_info_fetch(match, 1) : g_strdup(text);
}

// No shell has seen this line, so it may hold several names and wildcards.
static bool add_sources(json_t *settings, const char *value, GError **error)
{
    g_autoptr(GPtrArray) patterns = strings_new();
    if (g_file_test(value, G_FILE_TEST_EXISTS))
        strings_add(patterns, value);
    else if (!strings_split(patterns, value, "source", error))
        return false;
    EACH (const char, pattern, patterns) {
        glob_t found = {0};
        glob(pattern, GLOB_NOCHECK | GLOB_TILDE, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++)
            ini_add(settings, "source", found.gl_pathv[i]);
        globfree(&found);
    }
    return true;
}

static bool read_line(json_t *settings, const char *line, GError **error)
{
    if (*line == '\0' || *line == '#' || *line == ';' || g_ascii_strcasecmp(line, "[heddle]") == 0)
        return true;
    size_t name_length = strspn(line, G_CSET_a_2_z G_CSET_A_2_Z "-_");
    const char *rest = line + name_length + strspn(line + name_length, " \t");
    if (name_length == 0 || (*rest != '=' && *rest != '\0')) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "expected 'option = value', not '%s'", line);
        return false;
    }
    g_autofree char *key = g_strdelimit(g_ascii_strdown(line, (gssize)name_length), "_", '-');
    const OptionRow *row = option_find(g_str_equal(key, "sources") ? "source" : key + strspn(key, "-"), error);
    if (!row)
        return false;
    g_autofree char *value = *rest ? bare_value(rest + 1) : g_strdup(row->kind == OPTION_FLAG ? "true" : "");
    if (!option_check(row, value, error))
        return false;
    if (g_str_equal(row->name, "source"))
        return add_sources(settings, value, error);
    if (row->kind != OPTION_LIST && json_object_get(settings, row->name)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "%s is set twice; keep one line", row->name);
        return false;
    }
    ini_add(settings, row->name, value);
    return true;
}

json_t *ini_read(const char *path, GError **error)
{
    json_auto_t *settings = json_object();
    g_autofree char *text = NULL;
    gsize size = 0;
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return json_incref(settings);
    if (!g_file_get_contents(path, &text, &size, error))
        return NULL;
    if (strlen(text) != size) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "%s is not UTF-8 text (UTF-16?): save it as UTF-8", path);
        return NULL;
    }
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, BYTE_ORDER_MARK, "", 0);
    g_string_replace(plain, NO_BREAK_SPACE, " ", 0);
    g_auto(GStrv) lines = g_regex_split_simple("\r\n?|\n", plain->str, G_REGEX_RAW, 0);
    for (guint i = 0; lines[i]; i++) {
        if (!read_line(settings, g_strstrip(lines[i]), error)) {
            g_prefix_error(error, "%s:%u: ", path, i + 1);
            return NULL;
        }
    }
    return json_incref(settings);
}
