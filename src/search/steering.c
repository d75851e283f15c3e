#include "search/steering.h"

#include "base/each.h"
#include "base/error.h"

static Location parse_place(const char *text)
{
    const char *colon = strrchr(text, ':');
    g_autofree char *file = g_strndup(text, (gsize)(colon - text));
    guint64 line = g_ascii_strtoull(colon + 1, NULL, 10);
    return (Location){g_intern_string(file), (unsigned)MIN(line, G_MAXINT), 0};
}

GArray *steering_places(const GPtrArray *texts)
{
    GArray *places = g_array_new(FALSE, FALSE, sizeof(Location));
    EACH (const char, text, texts) {
        Location where = parse_place(text);
        g_array_append_val(places, where);
    }
    return places;
}

static bool names(const GPtrArray *texts, Location where)
{
    EACH (const char, text, texts)
        if (moves_place_matches(parse_place(text), where))
            return true;
    return false;
}

bool steering_excludes(const Options *options, Location where)
{
    return names(options->skip, where) || (options->only->len && !names(options->only, where));
}

bool steering_names_any(const Options *options)
{
    return options->force->len || options->assume->len || options->skip->len || options->only->len;
}

bool steering_names(Location where, const void *options)
{
    const Options *given = options;
    EACH (const char, text, given->force) {
        Force force;
        if (force_parse(text, &force, NULL) && moves_place_matches(force.where, where))
            return true;
    }
    return names(given->assume, where) || names(given->skip, where) || names(given->only, where);
}

static bool check_option(const Survey *survey, const GPtrArray *texts, const char *option, GError **error)
{
    EACH (const char, text, texts)
        if (!survey_find_loop(survey, parse_place(text), option, error))
            return false;
    return true;
}

bool steering_check(const Survey *survey, GError **error)
{
    const Options *options = project_options(survey->project);
    return check_option(survey, options->assume, "--assume", error) &&
           check_option(survey, options->skip, "--skip", error) && check_option(survey, options->only, "--only", error);
}

bool steering_check_forced(const Options *options, Location where, GError **error)
{
    if (!steering_excludes(options, where))
        return true;
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "--force names the loop at %s:%u, which %s leaves out",
                where.file, where.line, names(options->skip, where) ? "--skip" : "--only");
    return false;
}
