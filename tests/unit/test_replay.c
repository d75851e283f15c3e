// Which of the user's files a replay can reach.
#include "store_fixture.h"

#include "adapt/replay.h"

static json_t *encoded(const char *text)
{
    g_autofree char *base64 = g_base64_encode((const guchar *)text, strlen(text));
    return json_string(base64);
}

// The arguments that stand for a real run with this one word; NULL if it is not replayed.
static char *replayed(const char *word)
{
    g_autoptr(Unpacked) unpacked = g_new0(Unpacked, 1);
    unpacked->tree = tree_new(g_get_tmp_dir(), "/project", "", NULL);
    unpacked->options = json_pack("{ss}", "directory", unpacked->tree->scratch);
    json_auto_t *record = fake_record((FakeRun){0});
    json_object_set_new(record, "replay",
                        json_pack("{so s[o]}", "directory", encoded("/nowhere"), "arguments", encoded(word)));
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify)run_free);
    g_ptr_array_add(runs, run_new(record));
    g_autoptr(GArray) replays = replay_prepare(unpacked, runs);
    return replays->len ? g_strdup(g_array_index(replays, Replay, 0).arguments) : NULL;
}

static void test_plain_words_stay(void)
{
    const char *words[] = {"/dev/null", "--log=/dev/stderr", "1,2,3", "1/2", "a,/dev/null", "scheme://no-such-place/x"};
    for (gsize i = 0; i < G_N_ELEMENTS(words); i++) {
        g_autofree char *arguments = replayed(words[i]);
        g_assert_cmpstr(arguments, ==, words[i]);
    }
}

static void test_files_in_memory_are_copied(void)
{
    g_autofree char *directory = files_make_temporary("/dev/shm", NULL);
    if (!directory) {
        g_test_skip("cannot write /dev/shm");
        return;
    }
    g_autofree char *path = g_build_filename(directory, "result", NULL);
    g_assert_true(files_write(path, "mine", -1, NULL));
    g_autofree char *arguments = replayed(path);
    files_remove(directory);
    g_assert_true(g_str_has_prefix(arguments, ".replay/"));
}

static void test_files_in_a_list_are_not_reached(void)
{
    g_autofree char *directory = files_make_temporary(g_get_tmp_dir(), NULL);
    g_autofree char *path = g_build_filename(directory, "result", NULL);
    g_assert_true(files_write(path, "mine", -1, NULL));
    g_autofree char *list = g_strdup_printf("%s,%s", path, path), *setting = g_strconcat("--set=out=", path, NULL);
    g_autofree char *of_list = replayed(list), *of_setting = replayed(setting);
    files_remove(directory);
    g_assert_null(of_list);
    g_assert_null(of_setting);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/replay/plain-words", test_plain_words_stay);
    g_test_add_func("/replay/files-in-memory", test_files_in_memory_are_copied);
    g_test_add_func("/replay/files-in-a-list", test_files_in_a_list_are_not_reached);
    return g_test_run();
}
