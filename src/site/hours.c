#include "site/hours.h"

#include "base/error.h"

enum { MINUTES_AN_HOUR = 60, MINUTES_A_DAY = 24 * MINUTES_AN_HOUR };

static bool parse_time(const char *text, int *minutes)
{
    if (!g_regex_match_simple("^(([01]?[0-9]|2[0-3])(:[0-5][0-9])?|24(:00)?)$", text, G_REGEX_RAW, 0))
        return false;
    char *rest = NULL;
    gint64 hour = g_ascii_strtoll(text, &rest, 10);
    *minutes = (int)(hour * MINUTES_AN_HOUR + (*rest ? g_ascii_strtoll(rest + 1, NULL, 10) : 0)) % MINUTES_A_DAY;
    return true;
}

bool hours_parse(const char *text, Hours *hours, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(text, "-", -1);
    if (g_strv_length(ends) == 2 && parse_time(g_strstrip(ends[0]), &hours->from) &&
        parse_time(g_strstrip(ends[1]), &hours->until))
        return true;
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE,
                "--upload-hours needs FROM-UNTIL, such as 22:00-06:30, not '%s'", text);
    return false;
}

bool hours_include(Hours hours, GDateTime *moment)
{
    int minute = g_date_time_get_hour(moment) * MINUTES_AN_HOUR + g_date_time_get_minute(moment);
    bool begun = minute >= hours.from, ended = minute >= hours.until;
    return hours.from < hours.until ? begun && !ended : begun || !ended;
}
