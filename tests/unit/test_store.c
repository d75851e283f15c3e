#include "store_fixture.h"

#include "base/error.h"
#include "store/sql.h"

#include <unistd.h>

static json_int_t count_rows(Store *store, const char *table)
{
    g_autofree char *sql = g_strconcat("SELECT count(*) AS n FROM ", table, NULL);
    json_auto_t *rows = sql_query(store, sql, NULL, NULL);
    return rows ? json_integer_value(json_object_get(json_array_get(rows, 0), "n")) : -1;
}

static void test_migration(void)
{
    static const char *const steps[] = {"CREATE TABLE a (x); INSERT INTO a VALUES (7)",
                                        "CREATE TABLE b AS SELECT x FROM a", "DROP TABLE a; nonsense"};
    g_auto(Home) home = home_empty();
    g_assert_true(sql_migrate(home.store, &(Schema){"sample", steps, 1}, NULL));

    // A step that fails undoes those before it.
    g_assert_false(sql_migrate(home.store, &(Schema){"sample", steps, 3}, NULL));
    g_assert_cmpint(count_rows(home.store, "a"), ==, 1);
    g_assert_cmpint(count_rows(home.store, "b"), ==, -1);

    for (int again = 0; again < 2; again++)
        g_assert_true(sql_migrate(home.store, &(Schema){"sample", steps, 2}, NULL));
    g_assert_cmpint(count_rows(home.store, "b"), ==, 1);
}

static void test_newer_store_is_refused(void)
{
    g_auto(Home) home = home_with_program(1 << 20);
    g_assert_true(sql_script(home.store, "UPDATE schemas SET version = version + 1", NULL));
    g_autoptr(GError) error = NULL;
    g_assert_null(store_open(store_home(home.store), &error));
    g_assert_nonnull(strstr(error->message, "written by a newer heddle"));
    g_assert_cmpint(count_rows(home.store, "programs"), ==, 1);
}

static void test_runs_count_once(void)
{
    g_auto(Home) home = home_with_program(1 << 20);
    json_auto_t *record = fake_record((FakeRun){0});
    g_assert_cmpint(store_add_run(home.store, record, NULL), ==, RUN_ADDED);
    g_assert_cmpint(store_add_run(home.store, record, NULL), ==, RUN_KNOWN);

    home_add_runs(&home, 20, (FakeRun){0});
    g_assert_true(store_trim_runs(home.store, "prog", 1000, NULL));
    json_auto_t *sums = sql_query(home.store, "SELECT sum(length(record)) AS bytes FROM runs", NULL, NULL);
    json_int_t left = json_integer_value(json_object_get(json_array_get(sums, 0), "bytes"));
    g_assert_true(left > 0 && left <= 1000);
    g_assert_cmpint(count_rows(home.store, "runs"), <, 5);
    g_assert_cmpint(store_add_run(home.store, record, NULL), ==, RUN_KNOWN);
    json_auto_t *counts = store_count_runs(home.store, "prog", NULL);
    g_assert_cmpint(json_integer_value(json_object_get(counts, "0")), ==, 21);

    json_object_set_new(record, "edition", json_string("def"));
    g_assert_cmpint(store_add_run(home.store, record, NULL), ==, RUN_FOREIGN);
    json_object_set_new(record, "user", json_string("../root"));
    g_assert_cmpint(store_add_run(home.store, record, NULL), ==, RUN_INVALID);
}

static void test_a_late_crash_is_recent(void)
{
    g_auto(Home) home = home_with_program(1 << 30);
    json_auto_t *crash = fake_record((FakeRun){.version = 1, .crash = 11}), *plain = fake_record((FakeRun){0});
    home_add_runs(&home, 1001, (FakeRun){0});
    g_assert_cmpint(store_add_run(home.store, crash, NULL), ==, RUN_ADDED);
    g_assert_cmpint(store_add_run(home.store, plain, NULL), ==, RUN_ADDED);
    g_autoptr(GPtrArray) runs = store_recent_runs(home.store, "prog", "small", NULL);
    g_assert_cmpuint(runs->len, ==, 1001);
    g_assert_true(((const StoredRun *)runs->pdata[0])->crashed);
}

static void test_recent_runs_are_bounded_in_size(void)
{
    g_auto(Home) home = home_with_program(1 << 30);
    g_autofree char *padding = g_strnfill(3 << 20, 'x');
    for (int i = 0; i < 7; i++) {
        json_auto_t *record = fake_record((FakeRun){0});
        json_object_set_new(record, "padding", json_string(padding));
        g_assert_cmpint(store_add_run(home.store, record, NULL), ==, RUN_ADDED);
    }
    g_autoptr(GPtrArray) runs = store_recent_runs(home.store, "prog", NULL, NULL);
    g_assert_cmpuint(runs->len, ==, 5);
}

// A link to a file that is not there yet is unreadable for root too.
static void test_an_unreadable_record_waits(void)
{
    g_auto(Home) home = home_with_program(1 << 20);
    g_autofree char *unreadable = g_build_filename(store_home(home.store), "spool", "a.json", NULL);
    g_autofree char *damaged = g_build_filename(store_home(home.store), "spool", "b.json", NULL);
    g_autofree char *target = g_build_filename(home.directory, "record", NULL);
    g_assert_true(symlink(target, unreadable) == 0 && files_write(damaged, "{", -1, NULL));
    g_assert_true(spool_drain(home.store, NULL));
    g_assert_true(g_file_test(unreadable, G_FILE_TEST_IS_SYMLINK));
    g_assert_false(g_file_test(damaged, G_FILE_TEST_EXISTS));

    json_auto_t *record = fake_record((FakeRun){0});
    g_assert_true(json_dump_file(record, target, 0) == 0 && spool_drain(home.store, NULL));
    g_assert_cmpint(count_rows(home.store, "runs"), ==, 1);
    g_assert_false(g_file_test(unreadable, G_FILE_TEST_IS_SYMLINK));
}

static void test_objects(void)
{
    g_auto(Home) home = home_with_program(1 << 20);
    g_autofree char *named = home_add_object(&home, "original"), *loose = home_add_object(&home, "loose");
    g_autofree char *path = object_path(home.store, loose);
    g_assert_null(object_add(home.store, path, named, NULL));
    g_assert_true(object_release(home.store, named, NULL) && object_release(home.store, loose, NULL));
    g_assert_cmpint(object_size(home.store, named), ==, 8);
    g_assert_cmpint(object_size(home.store, loose), <, 0);
}

static void test_exchange(void)
{
    g_auto(Home) from = home_with_program(1 << 20);
    g_auto(Home) to = home_empty();
    home_add_runs(&from, 3, (FakeRun){0});
    json_auto_t *document = store_export(from.store, "prog", EXPORT_HISTORY, NULL), *damaged = json_deep_copy(document);
    json_object_set_new(json_array_get(json_object_get(damaged, "versions"), 0), "artifact", json_string("../x"));
    g_autoptr(GError) error = NULL;
    g_assert_false(store_import(to.store, "prog", damaged, &error));
    g_assert_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE);
    g_assert_false(store_import(to.store, "other", document, NULL));
    g_assert_cmpint(count_rows(to.store, "programs"), ==, 0);

    g_assert_true(store_import(to.store, "prog", document, NULL));
    json_auto_t *again = store_export(to.store, "prog", EXPORT_HISTORY, NULL);
    g_assert_true(json_equal(document, again));
    g_assert_cmpint(count_rows(to.store, "runs"), ==, 0);

    json_object_set_new(document, "runs", json_pack("[o]", fake_record((FakeRun){0})));
    g_assert_true(store_import(to.store, "prog", document, NULL));
    g_assert_cmpint(count_rows(to.store, "runs"), ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/store/migration", test_migration);
    g_test_add_func("/store/newer-is-refused", test_newer_store_is_refused);
    g_test_add_func("/store/runs-count-once", test_runs_count_once);
    g_test_add_func("/store/late-crash", test_a_late_crash_is_recent);
    g_test_add_func("/store/recent-size", test_recent_runs_are_bounded_in_size);
    g_test_add_func("/store/unreadable-record", test_an_unreadable_record_waits);
    g_test_add_func("/store/objects", test_objects);
    g_test_add_func("/store/exchange", test_exchange);
    return g_test_run();
}
