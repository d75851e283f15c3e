#include "report/words.h"

#include "base/each.h"
#include "model/overview.h"

#include <math.h>

char *words_share(double share)
{
    bool near_an_end = share < 0.0995 || (share >= 0.995 && share < 0.9995);
    return g_strdup_printf("%.*f%%", near_an_end ? 1 : 0, 100 * share);
}

char *words_ratio(double ratio)
{
    return isfinite(ratio) ? g_strdup_printf("%.*fx", ratio < 10 ? 2 : 0, ratio) : g_strdup("no limit");
}

char *words_seconds(double seconds)
{
    if (seconds < 1)
        return g_strdup_printf("%.*f ms", seconds < 0.01 ? 1 : 0, 1000 * seconds);
    return g_strdup_printf("%.*f s", seconds < 10 ? 2 : 1, seconds);
}

char *words_count(guint64 count, const char *noun)
{
    return g_strdup_printf("%" G_GUINT64_FORMAT " %s%s", count, noun, count == 1 ? "" : "s");
}

char *words_list(const GPtrArray *items)
{
    GString *text = g_string_new(NULL);
    EACH (const char, item, items)
        g_string_append_printf(text, "%s%s", item_index ? ", " : "", item);
    return g_string_free(text, FALSE);
}

// The length of "private " in "private `a`"; 0 for a phrase of another form.
static gsize verb_length(const char *phrase)
{
    const char *open = strchr(phrase, '`'), *close = open ? strchr(open + 1, '`') : NULL;
    return close && !close[1] ? (gsize)(open - phrase) : 0;
}

char *words_moves(const GPtrArray *phrases)
{
    g_autoptr(GPtrArray) joined = g_ptr_array_new_with_free_func(g_free);
    EACH (const char, phrase, phrases) {
        gsize verb = verb_length(phrase);
        guint like = 0;
        while (like < joined->len && !(verb && strncmp(joined->pdata[like], phrase, verb + 1) == 0 &&
                                       g_str_has_suffix(joined->pdata[like], "`")))
            like++;
        if (like == joined->len) {
            g_ptr_array_add(joined, g_strdup(phrase));
        } else {
            g_autofree char *earlier = joined->pdata[like];
            joined->pdata[like] = g_strconcat(earlier, " ", phrase + verb, NULL);
        }
    }
    return words_list(joined);
}

char *words_trips(const Loop *loop)
{
    GString *text = g_string_new(NULL);
    g_autofree char *most = words_count(loop->most_trips, loop->calls ? "call" : "iteration");
    if (loop->fewest_trips == loop->most_trips)
        g_string_append(text, most);
    else
        g_string_printf(text, "%" G_GUINT64_FORMAT " to %s (mean %.0f)", loop->fewest_trips, most,
                        loop_mean_trips(loop));
    if (loop->invocations > 1)
        g_string_append_printf(text, ", entered %" G_GUINT64_FORMAT " times", loop->invocations);
    return g_string_free(text, FALSE);
}

char *words_pattern(const Loop *loop)
{
    bool was_traced = loop->traced || loop->dynamic_pattern != PATTERN_UNKNOWN;
    return g_strdup_printf("%s (static: %s, trace: %s)", pattern_name(loop->pattern),
                           pattern_name(loop->static_pattern),
                           was_traced ? pattern_name(loop->dynamic_pattern) : "not traced");
}

GPtrArray *words_storage(const Loop *loop)
{
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    EACH (const Storage, storage, loop->storage) {
        bool reduced = storage->role == ROLE_REDUCTION;
        names_insert(texts, g_strdup_printf("%s (%s%s%s)", storage->name, role_name(storage->role), reduced ? ": " : "",
                                            reduced ? reduce_op_name(storage->op) : ""));
    }
    return texts;
}

GPtrArray *words_guards(const Loop *loop)
{
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    EACH (const Hazard, hazard, loop->hazards)
        if (hazard->guard)
            names_insert(texts, guard_text(hazard->guard));
    return texts;
}

char *words_settings(BuildSettings settings)
{
    g_autoptr(GPtrArray) needs = g_ptr_array_new_with_free_func(g_free);
    if (settings.toolchain != TOOLCHAIN_USER)
        g_ptr_array_add(needs, g_strdup(settings.toolchain == TOOLCHAIN_CLANG ? "clang 19" : "`heddle cc`"));
    if (settings.flags)
        g_ptr_array_add(needs, g_strdup_printf("`%s`", settings.flags));
    if (settings.libraries)
        g_ptr_array_add(needs, g_strdup_printf("`%s`", settings.libraries));
    if (settings.profile_guided)
        g_ptr_array_add(needs, g_strdup("a second pass, guided by a profile"));
    return needs->len ? words_list(needs) : g_strdup("no change");
}

char *words_evidence(Evidence evidence)
{
    static const char *const meanings[] = {
        [EVIDENCE_NONE] = "not shown to be safe",
        [EVIDENCE_ASSUMED] = "you vouched for it with --assume",
        [EVIDENCE_STATISTICAL] = "races or reordered draws remain, inside your bound",
        [EVIDENCE_TESTED] = "no trace showed a conflict, and no hazard is open",
        [EVIDENCE_GUARDED] = "a check at run time falls back to the original order",
        [EVIDENCE_PROVEN] = "independent on every input, by static analysis",
    };
    return g_strdup_printf("%s: %s", evidence_name(evidence), meanings[evidence]);
}
