// The accuracy test, on outputs written out in tables.
#include "trial/compare.h"

#include <math.h>
#include <string.h>

typedef struct {
    const char *options; // "name=value", separated by ';'
    const char *expected, *actual;
    bool passes;
    const char *advice;
} Case;

static Output *printed(const char *text)
{
    Output *output = output_new(0);
    output_add(output, STREAM_OUT, g_bytes_new(text, strlen(text)));
    return output;
}

static void compare_with(const char *settings, const Output *expected, const Output *actual, Comparison *comparison)
{
    g_autoptr(Options) options = options_new();
    g_auto(GStrv) list = g_strsplit(settings, ";", -1);
    for (char **setting = list; *setting; setting++) {
        g_auto(GStrv) parts = g_strsplit(*setting, "=", 2);
        g_assert_true(options_set(options, parts[0], parts[1], NULL));
    }
    g_autoptr(Accuracy) accuracy = accuracy_new(options);
    g_autoptr(Mask) mask = mask_new();
    g_assert_true(compare_outputs(accuracy, expected, actual, mask, comparison, NULL));
}

static void compare_texts(const char *settings, const char *expected, const char *actual, Comparison *comparison)
{
    g_autoptr(Output) first = printed(expected);
    g_autoptr(Output) second = printed(actual);
    compare_with(settings, first, second, comparison);
}

static const Case cases[] = {
    // Numbers.
    {"", "e=1.000000000000\n", "e=1.000000000100\n", true, NULL},
    {"", "e=1.000000000000\n", "e=1.000000100000\n", false, "--tolerance 1e-06"},
    {"", "3.14", "3.15", true, NULL},
    {"", "3.14", "3.16", false, NULL},
    {"", "1.23e-10", "1.24e-10", true, NULL},
    {"", "0.5", "0.500001", true, NULL},
    {"", "0.5", "0.54", false, NULL},
    {"", "100", "99.9999", true, NULL},
    {"", "1e+06", "2e+06", false, NULL},
    {"", "0.1234567890123D+03", "0.1234567890133D+03", true, NULL},
    {"", "0.1234D+03", "0.1234D+04", false, NULL},
    {"", "0.1234-100", "0.1235-100", true, NULL},
    {"", "x  0.000 y", "x -0.000 y", true, NULL},
    {"", "0", "-0", true, NULL},
    {"", "nan", "-nan", true, NULL},
    {"", "1.0", "nan", false, NULL},
    {"tolerance=0.5", "inf", "1e+308", false, NULL},
    {"", "inf", "-inf", false, NULL},
    {"", "p 1.234e-400", "p 1.235e-400", true, NULL},
    {"", "p 1.234e-400", "p 5.678e-400", false, NULL},
    {"", "1.234e+400", "1.234e+500", false, NULL},
    // Integers, hashes and text are exact.
    {"", "123456789012345678901", "123456789012345678902", false, NULL},
    {"tolerance=0.1", "count 1000", "count 1001", false, NULL},
    {"", "12345678901234e5", "12345678901235e5", false, NULL},
    {"", "0x1.8p3", "0x1.9p3", false, NULL},
    {"", "v 1.2.3", "v 1.2.4", false, NULL},
    {"", "ok\n", "OK\n", false, NULL},
    {"", " * \n", "*  \n", false, NULL},
    {"", "a\n", "a", false, NULL},
    {"", "a\n", "a\nb\n", false, NULL},
    {"", "caf\xe9 1.50\r\n", "caf\xe9 1.51\r\n", true, NULL},
    {"", "\001 1.50", "\001 1.51", false, NULL},
    // Tolerances.
    {"tolerance=0", "3.14", "3.14", true, NULL},
    {"tolerance=0", "3.14", "3.15", false, NULL},
    {"tolerance=0", "0.0", "-0.0", false, NULL},
    {"", "residual 1.1e-15", "residual 3.3e-15", false, "--abs-tolerance 1e-14"},
    {"abs-tolerance=1e-14", "residual 1.1e-15", "residual 3.3e-15", true, NULL},
    {"", "1.000000 2.0e-16", "1.000020 9.0e-16", false, "--tolerance 0.0001 --abs-tolerance 1e-14"},
    {"", "1.000000 5.00", "1.000020 9.00", false, NULL},
    // Distortion.
    {"distortion=0.01", "100 2.000 3.000", "101 2.000 3.030", true, NULL},
    {"distortion=0.005", "100 2.000 3.000", "101 2.000 3.030", false, "--distortion 0.01"},
    {"distortion=0.01;tolerance=1e-3", "2.000 3.000", "2.000 3.030", false, NULL},
    {"distortion=0.5", "1.0 yes", "1.0 no", false, NULL},
    {"distortion=0.5", "1.0 1.0", "1.0 nan", false, NULL},
    // Choosing lines.
    {"ignore=^debug", "debug 1\nsum 4\n", "debug 2\ndebug 3\nsum 4\n", true, NULL},
    {"ignore=^debug", "debug 1\nsum 4\n", "debug 1\nsum 5\n", false, NULL},
    {"select=^sum", "a 1\nsum 4\n", "b\nsum 4\n", true, NULL},
    {"select=^sum", "a 1\nsum 4\n", "a 1\n", false, NULL},
    // The user's own test.
    {"check=cmp", "1.50", "1.51", false, NULL},
    {"check=grep -q good \"$2\"", "good 1", "good 2", true, NULL},
    {"check=grep -q old \"$HEDDLE_REFERENCE/stdout\"", "old", "new", true, NULL},
};

static void test_case(gconstpointer data)
{
    const Case *test = data;
    g_auto(Comparison) comparison = {0};
    compare_texts(test->options, test->expected, test->actual, &comparison);
    g_test_message("%s against %s: %s", test->actual, test->expected, comparison.failure);
    g_assert_true(test->passes == !comparison.failure);
    g_assert_cmpstr(comparison.advice, ==, test->advice);
}

static void test_distortion(void)
{
    g_auto(Comparison) comparison = {0};
    compare_texts("", "2.00 0.00\nnan 10\n", "2.20 0.30\nnan 10\n", &comparison);
    g_assert_cmpfloat_with_epsilon(comparison.distortion, (0.1 + 0.3) / 4, 1e-12);
    compare_texts("", "2.00", "inf", &comparison);
    g_assert_true(isinf(comparison.distortion));
}

static void test_message(void)
{
    g_auto(Comparison) comparison = {0};
    compare_texts("ignore=skip", "skip\nsum 1.00\n", "skip\nsum 2.00\n", &comparison);
    g_assert_cmpstr(comparison.failure, ==, "line 2 of standard output is \"sum 2.00\" instead of \"sum 1.00\"");
}

static void test_files_and_status(void)
{
    g_autoptr(Output) expected = printed("");
    g_autoptr(Output) actual = printed("");
    g_auto(Comparison) comparison = {0};
    output_add(expected, "image.bin", g_bytes_new("ab\0cd", 5));
    compare_with("", expected, actual, &comparison);
    g_assert_cmpstr(comparison.failure, ==, "image.bin is missing");
    compare_with("", actual, expected, &comparison);
    g_assert_cmpstr(comparison.failure, ==, "there is an extra file, image.bin");

    output_add(actual, "image.bin", g_bytes_new("ab\0ce", 5));
    compare_with("ignore=image", expected, actual, &comparison);
    g_assert_cmpstr(comparison.failure, ==, "the binary data in image.bin differs from byte 5 on");
    compare_with("ignore=.*\\.bin", expected, actual, &comparison);
    g_assert_null(comparison.failure);

    actual->status = 3;
    compare_with("check=true", expected, actual, &comparison);
    g_assert_cmpstr(comparison.failure, ==, "the exit status is 3 instead of 0");
}

static void test_check_of_files_above(void)
{
    g_autoptr(Output) expected = printed("");
    g_autoptr(Output) actual = printed("");
    output_add(expected, "../../out", g_bytes_new("old", 3));
    output_add(actual, "../../out", g_bytes_new("new", 3));
    const char *check = "check=cmp \"$HEDDLE_REFERENCE/files/../../out\" \"$HEDDLE_CANDIDATE/files/../../out\"";
    g_auto(Comparison) comparison = {0};
    compare_with(check, expected, expected, &comparison);
    g_assert_null(comparison.failure);
    compare_with(check, expected, actual, &comparison);
    g_assert_nonnull(comparison.failure);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strdup_printf("/compare/case/%zu", i);
        g_test_add_data_func(path, &cases[i], test_case);
    }
    g_test_add_func("/compare/distortion", test_distortion);
    g_test_add_func("/compare/message", test_message);
    g_test_add_func("/compare/files-and-status", test_files_and_status);
    g_test_add_func("/compare/check-of-files-above", test_check_of_files_above);
    return g_test_run();
}
