#include "trial/token.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The text that is left of a line. Looking past its end gives NUL.
typedef struct {
    const char *text;
    size_t length;
} Rest;

static char at(Rest rest, size_t i)
{
    return (char)(i < rest.length ? rest.text[i] : 0);
}

static bool is_sign(char c)
{
    return c == '+' || c == '-';
}

static bool is_letter(char c)
{
    return g_ascii_isalpha(c) || c == '_' || (guchar)c >= 0x80;
}

static bool is_exponent_mark(char c)
{
    return c != '\0' && strchr("eEdDqQ", c);
}

static size_t after_digits(Rest rest, size_t i)
{
    while (g_ascii_isdigit(at(rest, i)))
        i++;
    return i;
}

static size_t after_word(Rest rest, size_t i)
{
    while (is_letter(at(rest, i)) || g_ascii_isdigit(at(rest, i)))
        i++;
    return i;
}

// The end of "1,234,567" if the digits before `i` begin one, as opposed to a row of comma-separated values.
static size_t after_thousands(Rest rest, size_t i)
{
    size_t end = i;
    while (at(rest, end) == ',' && after_digits(rest, end + 1) == end + 4)
        end += 4;
    return at(rest, end) == '\0' || g_ascii_isspace(at(rest, end)) ? end : i;
}

static size_t after_exponent(Rest rest, size_t i, bool has_point, size_t decimals)
{
    if (is_exponent_mark(at(rest, i))) {
        size_t digits = i + 1 + is_sign(at(rest, i + 1)), end = after_digits(rest, digits);
        // Without a point or a sign, "3e45" is more likely part of a hash.
        return end > digits && (has_point || digits == i + 2) ? end : i;
    }
    // Fortran drops the letter to fit an exponent of three digits.
    bool bare = decimals >= 3 && is_sign(at(rest, i)) && after_digits(rest, i + 1) == i + 4 && at(rest, i + 4) != '.';
    return bare ? i + 4 : i;
}

static bool is_special_number(const char *word, size_t length)
{
    return (length == 3 && (!g_ascii_strncasecmp(word, "nan", 3) || !g_ascii_strncasecmp(word, "inf", 3))) ||
           (length == 8 && !g_ascii_strncasecmp(word, "infinity", 8));
}

// A version, an address or a hexadecimal number: its digits measure nothing.
static Token read_code(Rest rest, size_t end)
{
    end = after_word(rest, end);
    while (at(rest, end) == '.' && g_ascii_isxdigit(at(rest, end + 1)))
        end = after_word(rest, end + 1);
    return (Token){TOKEN_WORD, rest.text, end};
}

static Token read_number(Rest rest, size_t start, bool after_space)
{
    size_t point = after_digits(rest, start);
    if (point == start + 1 && at(rest, start) == '0' && g_ascii_tolower(at(rest, point)) == 'x')
        return read_code(rest, point);
    bool has_point = at(rest, point) == '.' &&
                     (g_ascii_isdigit(at(rest, point + 1)) || after_exponent(rest, point + 1, false, 0) > point + 1);
    size_t mantissa = has_point ? after_digits(rest, point + 1) : point;
    if (has_point && at(rest, mantissa) == '.' && g_ascii_isdigit(at(rest, mantissa + 1)))
        return read_code(rest, mantissa);
    size_t end = after_exponent(rest, mantissa, has_point, has_point ? mantissa - point - 1 : 0);
    if (end > point)
        return (Token){TOKEN_REAL, rest.text, end};
    return (Token){TOKEN_INTEGER, rest.text, after_space && point - start <= 3 ? after_thousands(rest, point) : point};
}

static Token read_token(Rest rest, bool after_space)
{
    size_t start = is_sign(at(rest, 0));
    if (g_ascii_isdigit(at(rest, start)) || (at(rest, start) == '.' && g_ascii_isdigit(at(rest, start + 1))))
        return read_number(rest, start, after_space);
    size_t end = after_word(rest, start);
    if (is_special_number(rest.text + start, end - start))
        return (Token){TOKEN_REAL, rest.text, end};
    return (Token){TOKEN_WORD, rest.text, start == 0 && end > 0 ? end : 1};
}

void token_split(Line line, GArray *tokens)
{
    g_array_set_size(tokens, 0);
    for (size_t i = 0; i < line.length;) {
        if (g_ascii_isspace(line.text[i])) {
            i++;
            continue;
        }
        Token token = read_token((Rest){line.text + i, line.length - i}, i > 0 && g_ascii_isspace(line.text[i - 1]));
        g_array_append_val(tokens, token);
        i += token.length;
    }
}

bool token_same_text(Token a, Token b)
{
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

// The number as C writes it.
static char *c_spelling(Token number)
{
    GString *spelling = g_string_sized_new(number.length + 1);
    for (size_t i = 0; i < number.length; i++) {
        char c = number.text[i];
        if (i > 0 && is_sign(c) && g_ascii_isdigit(number.text[i - 1]))
            g_string_append_c(spelling, 'e');
        if (c != ',')
            g_string_append_c(spelling, is_exponent_mark(c) ? 'e' : c);
    }
    return g_string_free(spelling, FALSE);
}

long double token_value(Token number)
{
    g_autofree char *spelling = c_spelling(number);
    return strtold(spelling, NULL);
}

long double token_step(Token number)
{
    g_autofree char *spelling = c_spelling(number);
    const char *point = strchr(spelling, '.'), *exponent = strchr(spelling, 'e');
    size_t decimals = point ? strspn(point + 1, "0123456789") : 0;
    if (decimals == 0)
        return 0;
    return powl(10, (exponent ? g_ascii_strtod(exponent + 1, NULL) : 0) - (double)decimals);
}
