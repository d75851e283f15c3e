#include "trial/output.h"

#include "base/each.h"

#include <string.h>

#define QUOTED_BYTES 80

static void stream_free(gpointer data)
{
    Stream *stream = data;
    g_bytes_unref(stream->bytes);
    g_free(stream);
}

Output *output_new(int status)
{
    Output *output = g_new(Output, 1);
    *output = (Output){status, g_ptr_array_new_with_free_func(stream_free)};
    return output;
}

void output_free(Output *output)
{
    if (!output)
        return;
    g_ptr_array_unref(output->streams);
    g_free(output);
}

void output_add(Output *output, const char *name, GBytes *bytes)
{
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){g_intern_string(name), bytes};
    g_ptr_array_add(output->streams, stream);
}

const Stream *output_find(const Output *output, const char *name)
{
    EACH (const Stream, stream, output->streams)
        if (g_str_equal(stream->name, name))
            return stream;
    return NULL;
}

size_t output_size(const Output *output)
{
    size_t size = 0;
    EACH (const Stream, stream, output->streams)
        size += g_bytes_get_size(stream->bytes);
    return size;
}

bool stream_is_file(const Stream *stream)
{
    return !g_str_equal(stream->name, STREAM_OUT) && !g_str_equal(stream->name, STREAM_ERR);
}

// Control characters that text does not use give away binary data, even where it has no NUL.
bool stream_is_binary(const Stream *stream)
{
    size_t size;
    const guchar *data = g_bytes_get_data(stream->bytes, &size);
    for (size_t i = 0; i < size; i++)
        if (data[i] < '\a' || (data[i] > '\r' && data[i] < ' ' && data[i] != '\033'))
            return true;
    return false;
}

static GPtrArray *compile_all(const GPtrArray *patterns)
{
    GPtrArray *expressions = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    EACH (const char, pattern, patterns)
        g_ptr_array_add(expressions, g_regex_new(pattern, G_REGEX_RAW, 0, NULL));
    return expressions;
}

void filter_init(Filter *filter, const GPtrArray *select, const GPtrArray *ignore)
{
    *filter = (Filter){compile_all(select), compile_all(ignore)};
}

void filter_clear(Filter *filter)
{
    g_ptr_array_unref(filter->select);
    g_ptr_array_unref(filter->ignore);
}

static bool names_file(const GPtrArray *expressions, const Stream *stream)
{
    EACH (const GRegex, expression, expressions) {
        g_autoptr(GMatchInfo) match = NULL;
        int end = 0;
        if (stream_is_file(stream) && g_regex_match_all(expression, stream->name, G_REGEX_MATCH_ANCHORED, &match) &&
            g_match_info_fetch_pos(match, 0, NULL, &end) && stream->name[end] == '\0')
            return true;
    }
    return false;
}

static bool matches_line(const GPtrArray *expressions, Line line)
{
    EACH (const GRegex, expression, expressions)
        if (g_regex_match_full(expression, line.text, (gssize)line.length, 0, 0, NULL, NULL))
            return true;
    return false;
}

static bool selects_whole(const Filter *filter, const Stream *stream)
{
    return filter->select->len == 0 || names_file(filter->select, stream);
}

bool filter_keeps(const Filter *filter, const Stream *stream)
{
    return !names_file(filter->ignore, stream) && (selects_whole(filter, stream) || !stream_is_binary(stream));
}

GArray *filter_lines(const Filter *filter, const Stream *stream)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(Line));
    size_t size;
    const char *data = g_bytes_get_data(stream->bytes, &size);
    const char *start = size ? data : "", *end = start + size;
    bool whole = selects_whole(filter, stream);
    for (guint number = 1; start; number++) {
        const char *newline = memchr(start, '\n', (size_t)(end - start));
        Line line = {start, (size_t)((newline ? newline : end) - start), number};
        if ((whole || matches_line(filter->select, line)) && !matches_line(filter->ignore, line))
            g_array_append_val(lines, line);
        start = newline ? newline + 1 : NULL;
    }
    return lines;
}

char *line_quote(Line line, const char *focus)
{
    size_t offset = focus ? (size_t)(focus - line.text) : 0;
    size_t start = line.length > QUOTED_BYTES && offset > QUOTED_BYTES / 2 ? offset - QUOTED_BYTES / 2 : 0;
    size_t length = MIN(line.length - start, QUOTED_BYTES);
    g_autofree char *text = g_utf8_make_valid(line.text + start, (gssize)length);
    for (char *c = text; *c; c++)
        if (g_ascii_iscntrl(*c))
            *c = ' ';
    return g_strdup_printf("\"%s%s%s\"", start ? "..." : "", g_strstrip(text),
                           start + length < line.length ? "..." : "");
}
