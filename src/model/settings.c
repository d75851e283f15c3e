#include "model/settings.h"

static const char *const toolchains[] = {
    [TOOLCHAIN_USER] = "user", [TOOLCHAIN_CLANG] = "clang", [TOOLCHAIN_HEDDLE] = "heddle"};

bool settings_empty(BuildSettings settings)
{
    return settings.toolchain == TOOLCHAIN_USER && !settings.flags && !settings.libraries && !settings.profile_guided;
}

static const char *join_words(const char *first, const char *second)
{
    if (!first || !second || g_str_equal(first, second))
        return first ? first : second;
    g_autofree char *both = g_strconcat(first, " ", second, NULL);
    return g_intern_string(both);
}

BuildSettings settings_join(BuildSettings first, BuildSettings second)
{
    return (BuildSettings){MAX(first.toolchain, second.toolchain), join_words(first.flags, second.flags),
                           join_words(first.libraries, second.libraries),
                           first.profile_guided || second.profile_guided};
}

bool settings_native(BuildSettings settings)
{
    return settings.flags && g_regex_match_simple("(^|[ '\"])-m(?!llvm)", settings.flags, G_REGEX_RAW, 0);
}

GStrv settings_words(const char *words)
{
    GStrv split = NULL;
    return words && g_shell_parse_argv(words, NULL, &split, NULL) ? split : g_new0(char *, 1);
}

json_t *settings_to_json(BuildSettings settings)
{
    return json_pack("{s:s, s:s*, s:s*, s:b}", "compiler", toolchains[settings.toolchain], "flags", settings.flags,
                     "libraries", settings.libraries, "profile_guided", settings.profile_guided);
}

static bool read_words(const char *text, const char **words)
{
    *words = text && *text ? g_intern_string(text) : NULL;
    return !*words || g_shell_parse_argv(text, NULL, NULL, NULL);
}

bool settings_from_json(const json_t *json, BuildSettings *settings)
{
    const char *compiler = toolchains[TOOLCHAIN_USER], *flags = NULL, *libraries = NULL;
    int guided = false;
    if (json && json_unpack((json_t *)json, "{s?s, s?s, s?s, s?b}", "compiler", &compiler, "flags", &flags, "libraries",
                            &libraries, "profile_guided", &guided))
        return false;
    *settings = (BuildSettings){.profile_guided = guided};
    while (settings->toolchain < G_N_ELEMENTS(toolchains) && !g_str_equal(toolchains[settings->toolchain], compiler))
        settings->toolchain++;
    return settings->toolchain < G_N_ELEMENTS(toolchains) && read_words(flags, &settings->flags) &&
           read_words(libraries, &settings->libraries);
}
