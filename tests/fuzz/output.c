// The input is two outputs, with a form feed between them.
#include "base/strings.h"
#include "fuzz.h"
#include "trial/compare.h"
#include "trial/label.h"

#include <math.h>

static Output *printed(const char *text, size_t length)
{
    Output *output = output_new(0);
    // A block of its own and of its exact size, so that the sanitizer sees a read past its end.
    output_add(output, STREAM_OUT, g_bytes_new(text, length));
    return output;
}

static bool passes(const Accuracy *accuracy, const Output *expected, const Output *actual)
{
    g_autoptr(Mask) mask = mask_new();
    g_auto(Comparison) comparison = {0};
    g_assert(compare_outputs(accuracy, expected, actual, mask, &comparison, NULL));
    g_assert(!isnan(comparison.distortion) && comparison.distortion >= 0);
    g_assert(!comparison.failure ||
             (g_utf8_validate(comparison.failure, -1, NULL) && !strchr(comparison.failure, '\n')));
    return !comparison.failure;
}

static void label(G_GNUC_UNUSED TokenPlace start, Line line, const GArray *tokens, G_GNUC_UNUSED void *data)
{
    label_is_timing(line);
    label_is_threads(line);
    for (guint i = 0; i < MIN(tokens->len, 4); i++) {
        Token token = g_array_index(tokens, Token, i);
        g_assert(token.length > 0 && token.text >= line.text && token.text + token.length <= line.text + line.length);
        label_is_date(line, token);
        label_is_incidental(line, token);
        label_is_time_unit(token);
    }
}

static Accuracy *accuracy_with(const char *name, const char *value)
{
    g_autoptr(Options) options = options_new();
    g_assert(options_set(options, name, value, NULL));
    return accuracy_new(options);
}

void fuzz_output(const GString *input)
{
    static Accuracy *exact, *usual, *loose, *others[3];
    if (!exact) {
        exact = accuracy_with("tolerance", "0");
        usual = accuracy_with("tolerance", "1e-9");
        loose = accuracy_with("tolerance", "0.1");
        others[0] = accuracy_with("distortion", "0.01");
        others[1] = accuracy_with("select", "=(.*)");
        others[2] = accuracy_with("ignore", "t[a-z]+ \\d+");
    }
    const char *end = input->str + input->len, *mark = memchr(input->str, '\f', input->len);
    size_t first = mark ? (size_t)(mark - input->str) : input->len, second = mark ? (size_t)(end - mark - 1) : 0;
    g_autoptr(Output) expected = printed(input->str, first), actual = printed(end - second, second);

    g_assert(passes(exact, expected, actual) == (first == second && memcmp(input->str, end - second, first) == 0));
    g_assert(passes(usual, expected, expected));
    g_assert(!passes(usual, expected, actual) || passes(loose, expected, actual));
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        passes(others[i], expected, actual);
    difference_each_line(expected, &usual->filter, label, NULL);
}
