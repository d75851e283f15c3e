#include "trial/label.h"

// How far from its label a number may stand, in bytes.
#define LABEL_BEFORE 40
#define LABEL_AFTER 12

typedef enum { TIMING, DATE, INCIDENTAL, ADDRESS, TIME_UNIT, THREADS, LABEL_COUNT } Label;

#define MONTH "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|(sep|oct|nov|dec)((t?em|o)ber)?)\\b"
#define UNIT "(n|u|m|\\xc2\\xb5|\\xce\\xbc)?s(ecs?)?|(nano|micro|milli)?seconds?|mins?|minutes?|hours?"

static const char *const patterns[LABEL_COUNT] = {
    [TIMING] = "tim(e|ing)|elapsed|took|duration|wall|cpu|clock|speed|throughput|bandwidth|flop|mop|\\bfom\\b|"
               "/s(ec)?\\b|per sec|(\\b|\\d)(" UNIT ")\\b",
    [DATE] =
        "\\d{1,4}([-/.])\\d\\d?\\1\\d{1,4}(T\\d\\d(:\\d\\d)*(\\.\\d+)?)?|\\d\\d?(:\\d\\d){1,2}([.,]\\d+)?( ?[ap]m)?|"
        "\\b(\\d\\d?[ -])?" MONTH "\\.?([ -]+\\d\\d?\\b)?|\\b(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?\\b|"
        "\\b201[1-4](\\d{4}([-_T]?\\d{6})?)?\\b(?!\\.\\d)|\\b1[23]\\d{8}(\\d{3}){0,3}(\\.\\d+)?\\b|"
        "(?-i:\\b[A-Z]{1,3}[SDM]T\\b|\\b[CEW]ET\\b)|(?<=\\d|\\d )[-+]\\d\\d:?[03]0\\b",
    [INCIDENTAL] = "\\bpid\\b|process id|\\brss\\b|vm(rss|hwm|peak)|resident|cpu cycles|clock cycles|\\bticks\\b|"
                   "\\b(rd)?tsc\\b|elapsed|wall.?(clock|time)|cpu time",
    [ADDRESS] = "^0x[57af][0-9a-f]{11}$",
    [TIME_UNIT] = "^(" UNIT ")$",
    [THREADS] = "thread",
};

static const GRegex *expression(Label label)
{
    static GRegex *compiled[LABEL_COUNT];
    if (!compiled[label])
        compiled[label] = g_regex_new(patterns[label], G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    return compiled[label];
}

static bool holds(Label label, const char *text, size_t length)
{
    return g_regex_match_full(expression(label), text, (gssize)length, 0, 0, NULL, NULL);
}

bool label_is_timing(Line line)
{
    return holds(TIMING, line.text, line.length);
}

bool label_is_date(Line line, Token token)
{
    // Its last character, since the dash before a day reads as a sign.
    ptrdiff_t last = token.text + token.length - 1 - line.text;
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(expression(DATE), line.text, (gssize)line.length, 0, 0, &match, NULL);
    for (int start, end; g_match_info_matches(match); g_match_info_next(match, NULL))
        if (g_match_info_fetch_pos(match, 0, &start, &end) && start <= last && last < end)
            return true;
    return false;
}

bool label_is_incidental(Line line, Token token)
{
    if (token.kind == TOKEN_WORD)
        return holds(ADDRESS, token.text, token.length);
    // A label reaches only as far as the next number.
    size_t start = (size_t)(token.text - line.text), end = start + token.length;
    for (size_t reach = LABEL_BEFORE; reach > 0 && start > 0 && !g_ascii_isdigit(line.text[start - 1]); reach--)
        start--;
    for (size_t reach = LABEL_AFTER;
         reach > 0 && end < line.length && (g_ascii_isalpha(line.text[end]) || line.text[end] == ' '); reach--)
        end++;
    bool labels_next =
        end < line.length && (g_ascii_isdigit(line.text[end]) || line.text[end] == ':' || line.text[end] == '=');
    return holds(INCIDENTAL, line.text + start, labels_next ? (size_t)(token.text - line.text) - start : end - start);
}

bool label_is_time_unit(Token token)
{
    return holds(TIME_UNIT, token.text, token.length);
}

bool label_is_threads(Line line)
{
    return holds(THREADS, line.text, line.length);
}
