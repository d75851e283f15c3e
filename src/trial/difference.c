#include "trial/difference.h"

#include "base/each.h"

#include <string.h>

static guint place_hash(gconstpointer key)
{
    const TokenPlace *place = key;
    return (g_direct_hash(place->stream) * 31 + place->line) * 1021 + place->token;
}

static gboolean place_equal(gconstpointer first, gconstpointer second)
{
    const TokenPlace *a = first, *b = second;
    return a->stream == b->stream && a->line == b->line && a->token == b->token;
}

Mask *mask_new(void)
{
    return g_hash_table_new_full(place_hash, place_equal, g_free, NULL);
}

void mask_add(Mask *mask, TokenPlace place)
{
    g_hash_table_add(mask, g_memdup2(&place, sizeof place));
}

bool mask_has(Mask *mask, TokenPlace place)
{
    return g_hash_table_contains(mask, &place);
}

char *difference_text(const Difference *difference)
{
    g_autofree char *expected = line_quote(difference->expected_line, difference->expected.text);
    g_autofree char *actual = line_quote(difference->actual_line, difference->actual.text);
    return g_strdup_printf("line %u of %s is %s instead of %s", difference->actual_line.number,
                           difference->place.stream, actual, expected);
}

typedef struct {
    const Filter *filter;
    Mask *mask;
    DifferenceVisitor visit;
    void *data;
    GArray *expected_tokens, *actual_tokens;
} Walk;

static char *walk_line(const Walk *walk, TokenPlace place, Line expected, Line actual)
{
    if (expected.length == actual.length && memcmp(expected.text, actual.text, actual.length) == 0)
        return NULL;
    Difference difference = {.place = place, .expected_line = expected, .actual_line = actual};
    token_split(expected, walk->expected_tokens);
    token_split(actual, walk->actual_tokens);
    if (walk->expected_tokens->len != walk->actual_tokens->len)
        return difference_text(&difference);
    bool changed = false;
    for (guint i = 0; i < walk->actual_tokens->len; i++) {
        difference.place.token = i;
        difference.expected = g_array_index(walk->expected_tokens, Token, i);
        difference.actual = g_array_index(walk->actual_tokens, Token, i);
        if (token_same_text(difference.expected, difference.actual))
            continue;
        changed = true;
        if (!mask_has(walk->mask, difference.place))
            walk->visit(&difference, walk->data);
    }
    return changed ? NULL : g_strdup_printf("line %u of %s is spaced differently", actual.number, place.stream);
}

static char *binary_difference(const Stream *expected, const Stream *actual)
{
    size_t expected_size, actual_size, same = 0;
    const char *a = g_bytes_get_data(expected->bytes, &expected_size);
    const char *b = g_bytes_get_data(actual->bytes, &actual_size);
    while (same < MIN(expected_size, actual_size) && a[same] == b[same])
        same++;
    return g_strdup_printf("the binary data in %s differs from byte %zu on", actual->name, same + 1);
}

static char *walk_stream(const Walk *walk, const Stream *expected, const Stream *actual)
{
    if (g_bytes_equal(expected->bytes, actual->bytes))
        return NULL;
    if (stream_is_binary(expected) || stream_is_binary(actual))
        return binary_difference(expected, actual);
    g_autoptr(GArray) before = filter_lines(walk->filter, expected);
    g_autoptr(GArray) after = filter_lines(walk->filter, actual);
    for (guint i = 0; i < MIN(before->len, after->len); i++) {
        char *mismatch = walk_line(walk, (TokenPlace){expected->name, i, 0}, g_array_index(before, Line, i),
                                   g_array_index(after, Line, i));
        if (mismatch)
            return mismatch;
    }
    if (before->len == after->len)
        return NULL;
    bool longer = after->len > before->len;
    Line line = longer ? g_array_index(after, Line, before->len) : g_array_index(before, Line, after->len);
    g_autofree char *quoted = line_quote(line, NULL);
    return g_strdup_printf("%s %s line %u, %s", actual->name, longer ? "has an extra" : "lacks", line.number, quoted);
}

char *difference_walk(const Output *expected, const Output *actual, const Filter *filter, Mask *mask,
                      DifferenceVisitor visit, void *data)
{
    if (expected->status != actual->status)
        return g_strdup_printf("the exit status is %d instead of %d", actual->status, expected->status);
    g_autoptr(GArray) expected_tokens = g_array_new(FALSE, FALSE, sizeof(Token));
    g_autoptr(GArray) actual_tokens = g_array_new(FALSE, FALSE, sizeof(Token));
    Walk walk = {filter, mask, visit, data, expected_tokens, actual_tokens};
    EACH (const Stream, stream, expected->streams) {
        if (!filter_keeps(filter, stream))
            continue;
        const Stream *other = output_find(actual, stream->name);
        char *mismatch = other ? walk_stream(&walk, stream, other) : g_strdup_printf("%s is missing", stream->name);
        if (mismatch)
            return mismatch;
    }
    EACH (const Stream, stream, actual->streams)
        if (!output_find(expected, stream->name) && filter_keeps(filter, stream))
            return g_strdup_printf("there is an extra file, %s", stream->name);
    return NULL;
}

void difference_each_line(const Output *output, const Filter *filter, LineVisitor visit, void *data)
{
    g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(Token));
    EACH (const Stream, stream, output->streams) {
        if (!filter_keeps(filter, stream) || stream_is_binary(stream))
            continue;
        g_autoptr(GArray) lines = filter_lines(filter, stream);
        for (guint i = 0; i < lines->len; i++) {
            token_split(g_array_index(lines, Line, i), tokens);
            visit((TokenPlace){stream->name, i, 0}, g_array_index(lines, Line, i), tokens, data);
        }
    }
}
