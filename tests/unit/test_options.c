#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/process.h"
#include "project/options.h"

static Options *parse(OptionScope command, const char *ini, const char *const *arguments, GError **error)
{
    g_assert_true(files_write("heddle.ini", ini, -1, NULL));
    return options_parse(command, arguments, error);
}

static void assert_list(const GPtrArray *list, const char *const *expected)
{
    g_assert_cmpstrv((const char *const *)list->pdata, expected);
}

static void test_command_line(void)
{
    g_autoptr(Options) options =
        parse(FOR_TUNE, "", ARGV("a.c", "--args", "-n 5", "--args=", "--threads=3", "--json", "--", "-b.c"), NULL);
    assert_list(options->sources, ARGV("a.c", "-b.c"));
    assert_list(options->args, ARGV("-n 5", ""));
    g_assert_cmpint(options->threads, ==, 3);
    g_assert_true(options->json);
    g_assert_cmpfloat(options->tolerance, ==, 1e-9);
    g_assert_false(options_given(options, "tolerance"));
}

static void test_ini_as_people_save_it(void)
{
    g_assert_true(files_write("src/b.c", "", -1, NULL) && files_write("src/a.c", "", -1, NULL));
    g_autoptr(Options) options = parse(FOR_TUNE,
                                       "\xEF\xBB\xBF[heddle]\r\n; caf\xE9\r\n\r\n"
                                       "  Sources = main.c src/*.c \r\n"
                                       "args=\xC2\xA0"
                                       "1 2\r\n--args = \"3 4\"  # the larger one\r\nargs = 'a # b' c\r\n"
                                       "abs_tolerance\t= 1e-3 # enough\r\n"
                                       "ignore = ^time\\s+\\d\r\ncflags = “-O3 -g”\r"
                                       "allow-races\r\nreverse = yes",
                                       ARGV(NULL), NULL);
    assert_list(options->sources, ARGV("main.c", "src/a.c", "src/b.c"));
    assert_list(options->args, ARGV("1 2", "3 4", "'a # b' c"));
    assert_list(options->ignore, ARGV("^time\\s+\\d"));
    g_assert_cmpfloat(options->abs_tolerance, ==, 1e-3);
    g_assert_cmpstr(options->cflags, ==, "-O3 -g");
    g_assert_true(options->allow_races);
    g_assert_false(options->reverse); // it belongs to another command
}

static void test_command_line_beats_ini(void)
{
    g_autoptr(Options) options = parse(FOR_TUNE, "build = make\nrun = ./a\nthreads = 8\nignore = a\nbudget = 9\n",
                                       ARGV("a.c", "--threads", "2", "--ignore=b"), NULL);
    g_assert_null(options->build);
    g_assert_cmpuint(options->run->len, ==, 0);
    g_assert_cmpint(options->threads, ==, 2);
    assert_list(options->ignore, ARGV("b"));
    g_assert_cmpfloat(options->budget, ==, 9);
}

static void test_wrong_usage(void)
{
    static const struct {
        const char *ini, *argument, *message;
    } cases[] = {
        {"", "--treads=2", "did you mean --threads?"},
        {"", "--tol=2", "did you mean --tolerance?"},
        {"", "-threads", "did you mean --threads?"},
        {"", "-O3", "--cflags"},
        {"", "--threads", "needs a value"},
        {"", "--threads=0", "a whole number"},
        {"", "--tolerance=0,5", "not '0,5'"},
        {"", "--tolerance=nan", "not 'nan'"},
        {"", "--goal=95", "between 0 and 1"},
        {"", "--args=\"open", "every quote closed"},
        {"", "--select=(", "regular expression"},
        {"", "--force=a.c=parallel", "FILE:LINE=MOVE"},
        {"", "--reverse", "not an option of this command"},
        {"", "--build=make", "--source and --build cannot be used together"},
        {"\nbudgett = 5", "--json", "heddle.ini:2: unknown option --budgett; did you mean --budget?"},
        {"threads: 5", "--json", "heddle.ini:1: expected 'option = value'"},
        {"cc = a\ncc = b", "--json", "heddle.ini:2: cc is set twice"},
        {"out = caf\xE9", "--json", "not UTF-8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(parse(FOR_TUNE, cases[i].ini, ARGV("a.c", cases[i].argument), &error));
        g_assert_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE);
        if (!strstr(error->message, cases[i].message))
            g_error("'%s' lacks '%s'", error->message, cases[i].message);
    }
}

static void test_json_round_trip(void)
{
    g_autoptr(Options) tuned = parse(FOR_TUNE, "goal = 0.9", ARGV("é.c", "--args=1", "--args=2", "--cc=gcc"), NULL);
    json_auto_t *saved = options_to_json(tuned);
    g_autoptr(Options) same = options_from_json(saved, NULL, NULL);
    json_auto_t *again = options_to_json(same);
    g_assert_true(json_equal(saved, again));

    g_autoptr(Options) verify = parse(FOR_VERIFY, "goal = 0.5", ARGV("--args=3"), NULL);
    g_autoptr(Options) merged = options_from_json(saved, verify, NULL);
    assert_list(merged->args, ARGV("3"));
    assert_list(merged->sources, ARGV("é.c"));
    g_assert_cmpfloat(merged->goal, ==, 0.9);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
    g_assert_cmpint(chdir(directory), ==, 0);
    g_test_add_func("/options/command-line", test_command_line);
    g_test_add_func("/options/ini", test_ini_as_people_save_it);
    g_test_add_func("/options/precedence", test_command_line_beats_ini);
    g_test_add_func("/options/wrong-usage", test_wrong_usage);
    g_test_add_func("/options/json", test_json_round_trip);
    int status = g_test_run();
    files_remove(directory);
    return status;
}
