#include <unistd.h>

#include "base/each.h"
#include "base/files.h"
#include "base/strings.h"
#include "project/workload.h"

#define PRINT_VALUE "#include <stdio.h>\nint value(void);\nint main(void) { printf(\"%d\\n\", value()); }\n"
#define VALUE(number) "int value(void) { return " #number "; }\n"

typedef struct {
    char *home; // the user's directory
    char *listing;
    Options *options;
    Project *project;
} Fixture;

static char *shell(const char *directory, const char *script)
{
    g_autoptr(GError) error = NULL;
    Process process = {.argv = ARGV("sh", "-c", script), .directory = directory};
    g_autoptr(ProcessResult) result = process_run_checked(&process, script, &error);
    g_assert_no_error(error);
    return g_strdup(result->out->str);
}

static char *list_home(const Fixture *fixture)
{
    return shell(fixture->home, "find . -printf '%p %s %T@\\n' | sort");
}

static void set_up(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    fixture->home = g_dir_make_tmp("a projéct-XXXXXX", NULL);
    g_assert_cmpint(chdir(fixture->home), ==, 0);
}

// Every test also checks that the user's files were left alone.
static void tear_down(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    g_autofree char *listing = list_home(fixture);
    g_assert_cmpstr(listing, ==, fixture->listing);
    project_free(fixture->project);
    options_free(fixture->options);
    g_assert_cmpint(chdir("/"), ==, 0);
    files_remove(fixture->home);
    g_free(fixture->home);
    g_free(fixture->listing);
}

static void put(const char *path, const char *text)
{
    g_assert_true(files_write(path, text, -1, NULL));
}

static Project *open_with(Fixture *fixture, const char *const *arguments)
{
    g_autoptr(GError) error = NULL;
    fixture->listing = list_home(fixture);
    fixture->options = options_parse(FOR_TUNE, arguments, NULL);
    fixture->project = project_open(fixture->options, &error);
    g_assert_no_error(error);
    return fixture->project;
}

static void assert_prints(Project *project, const Build *build, const char *expected)
{
    g_autoptr(Stage) stage = stage_new(project, build, project_workloads(project)->pdata[0], NULL);
    Process process = stage_process(stage);
    g_autoptr(ProcessResult) result = process_run(&process, NULL);
    g_assert_cmpstr(result->out->str, ==, expected);
}

static void assert_units(const Project *project, const char *expected)
{
    g_autoptr(GPtrArray) files = strings_new();
    EACH (const Unit, unit, project_units(project))
        strings_add(files, unit->file);
    g_autofree char *joined = g_strjoinv(" ", (GStrv)files->pdata);
    g_assert_cmpstr(joined, ==, expected);
}

static GHashTable *edit(const char *file, const char *text)
{
    GHashTable *files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_bytes_unref);
    g_hash_table_insert(files, (void *)file, g_bytes_new(text, strlen(text)));
    return files;
}

static const Build *build_with(Project *project, const char *file, const char *text, Variant variant)
{
    g_autoptr(GHashTable) files = edit(file, text);
    g_autoptr(GError) error = NULL;
    variant.files = files;
    const Build *build = project_build(project, &variant, &error);
    g_assert_no_error(error);
    return build;
}

static void assert_relinks_from_bitcode(Project *project, const char *expected)
{
    g_autoptr(GError) error = NULL;
    const GPtrArray *bitcode = project_bitcode(project, &error);
    g_assert_no_error(error);
    const Build *build = project_link(project, strings_vector(bitcode), &error);
    g_assert_no_error(error);
    assert_prints(project, build, expected);
}

static void test_variants(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    put("main.c", PRINT_VALUE);
    put("value.c", "#include \"value.h\"\n");
    put("value.h", VALUE(1));
    put("counting-cc", "#!/bin/sh\necho \"$@\" >>\"$TMPDIR/log\"\nexec cc \"$@\"\n");
    chmod("counting-cc", 0755);
    Project *project = open_with(fixture, ARGV("main.c", "value.c", "value.h", "--cc=./counting-cc"));
    assert_prints(project, project_original(project), "1\n");

    g_autoptr(GHashTable) two = edit("value.h", VALUE(2));
    g_autoptr(GHashTable) broken = edit("value.h", VALUE(missing));
    GError *failures[2] = {0};
    g_autoptr(GPtrArray) builds =
        project_build_all(project, (Variant[]){{.files = two}, {.files = broken}}, 2, failures, NULL);
    assert_prints(project, builds->pdata[0], "2\n");
    g_assert_null(builds->pdata[1]);
    g_assert_nonnull(strstr(failures[1]->message, "value.h:1:"));
    g_error_free(failures[1]);
    g_assert_true(build_with(project, "value.h", VALUE(2), (Variant){0}) == builds->pdata[0]);
    g_autofree char *compiles = shell(project_scratch(project), "grep -c -e '-c main.c' temporary/log");
    g_assert_cmpstr(compiles, ==, "1\n");

    // The header's last replacement must be gone again.
    assert_prints(project, build_with(project, "value.c", "#include \"value.h\" \n", (Variant){0}), "1\n");
    const char *by_openmp = "int value(void) {\n#ifdef _OPENMP\nreturn 7;\n#endif\nreturn 0; }\n";
    assert_prints(project, build_with(project, "value.h", by_openmp, (Variant){.openmp = OPENMP_ON}), "7\n");
}

static void test_stage_is_fresh(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    put("count.c", "#include <stdio.h>\nint main(int argc, char **argv) {\n"
                   "FILE *log = fopen(argv[1], \"a\"); fputs(\"x\", log); fclose(fopen(\"new\", \"w\"));\n"
                   "printf(\"%s %ld %d %c\\n\", argv[0], ftell(log), remove(\"gone\"), getchar()); }\n");
    put("data/log", "ab");
    put("gone", "i");
    g_autofree char *arguments = g_strdup_printf("--args='%s/data/log' < gone", fixture->home);
    Project *project = open_with(fixture, ARGV("count.c", arguments));
    assert_prints(project, project_original(project), "./count 3 0 i\n");
    assert_prints(project, project_original(project), "./count 3 0 i\n");

    g_autoptr(Stage) stage = stage_new(project, project_original(project), project_workloads(project)->pdata[0], NULL);
    Process process = stage_process(stage);
    process_result_free(process_run(&process, NULL));
    g_autoptr(GPtrArray) written = stage_written_files(stage);
    g_assert_cmpstrv(strings_vector(written), ARGV("data/log", "new"));
}

static void test_sources_elsewhere(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    put("src/old.c", "#include \"../include/n.h\"\nmain() { printf(\"%d\\n\", N); }\n");
    put("src/unrelated.txt", "");
    put("include/n.h", "#define N 4\n");
    g_assert_true(files_make_directory("work", NULL) && chdir("work") == 0);
    g_autofree char *absolute = g_build_filename(fixture->home, "src", "old.c", NULL);
    Project *project = open_with(fixture, ARGV(absolute, "--cflags=-O2 -std=gnu89 -fipa-pta"));
    assert_units(project, "src/old.c");
    g_assert_true(project_can_edit(project, "include/n.h"));
    g_assert_false(project_can_edit(project, "src/unrelated.txt")); // not copied
    assert_prints(project, build_with(project, "include/n.h", "#define N 5\n", (Variant){.clang = true}), "5\n");
    assert_relinks_from_bitcode(project, "4\n");
}

static void test_large_directory(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    put("read.c", "#include <stdio.h>\nint main(int argc, char **argv) {\n"
                  "printf(\"%c%c\", fgetc(fopen(\"tables/a.txt\", \"r\")), fgetc(fopen(argv[1] + 5, \"r\"))); }\n");
    put("tables/a.txt", "a");
    put("b.txt", "b");
    g_free(shell(".", "truncate -s 3G huge"));
    Project *project = open_with(fixture, ARGV("read.c", "--args=--in=b.txt"));
    assert_prints(project, project_original(project), "ab");

    g_autoptr(Options) options = options_parse(FOR_TUNE, ARGV("--build=make"), NULL);
    g_autoptr(GError) error = NULL;
    g_assert_null(project_open(options, &error));
    g_assert_nonnull(strstr(error->message, "too large to copy"));
}

static void test_cxx_with_a_c_driver(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    put("main.cpp", "extern \"C\" int value(), putchar(int);\nint main() { putchar(*new int(value())); }\n");
    put("value.c", "int value(void) { int class = 'k'; return class; }\n");
    Project *project = open_with(fixture, ARGV("main.cpp", "value.c", "--cc=gcc", "--cflags=-std=c++14"));
    assert_prints(project, project_original(project), "k");
    assert_relinks_from_bitcode(project, "k");
}

// Stale objects, a generated header, a response file, an unused member with a clashing symbol, and a second program.
static void test_makefile(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    put("main.c", PRINT_VALUE);
    put("lib/value.c", "#include \"size.h\"\n" VALUE(SIZE + EXTRA));
    put("lib/spare.c", "int main(void) { return 1; }\n");
    put("generate.c", "#include <stdio.h>\nint main(void) { puts(\"#define SIZE 10\"); }\n");
    put("flags", "-I.. -D'EXTRA=(1 + 1)'\n");
    put("Makefile", "CC = gcc -std=c11\n"
                    "bin/app: main.o libvalue.a\n\t$(CC) main.o -L. -lvalue && mkdir -p bin && mv a.out $@\n"
                    "libvalue.a: lib/value.c lib/spare.c size.h\n"
                    "\tcd lib && gcc @../flags -c value.c spare.c && ar rcs ../$@ value.o spare.o && rm *.o\n"
                    "size.h: generate.c\n\tgcc -o generate $< && ./generate >$@\n");
    g_free(shell(".", "make && rm size.h"));
    Project *project = open_with(fixture, ARGV("--build=make", "--run=cd bin && ./app"));
    assert_units(project, "main.c lib/value.c");
    g_assert_true(project_can_edit(project, "lib/value.c"));
    g_assert_false(project_can_edit(project, "size.h"));
    g_assert_false(project_uses_openmp(project));
    assert_prints(project, project_original(project), "12\n");
    assert_prints(project, build_with(project, "lib/value.c", VALUE(EXTRA), (Variant){0}), "2\n");
    assert_relinks_from_bitcode(project, "12\n");
}

// The user has configured and built already, so their cache points at their own tree.
static void test_cmake(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    put("main.c", PRINT_VALUE);
    put("value.c", "#include <value.h>\n");
    put("include/value.h", VALUE(1));
    put("CMakeLists.txt", "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nadd_library(value SHARED value.c)\n"
                          "target_include_directories(value PRIVATE include)\n"
                          "add_executable(app main.c)\ntarget_link_libraries(app value)\n");
    g_free(shell(".", "cmake -G Ninja -B build && cmake --build build"));
    Project *project =
        open_with(fixture, ARGV("--build=cmake -G Ninja -B build && cmake --build build", "--run=build/app"));
    assert_units(project, "main.c value.c");
    assert_prints(project, project_original(project), "1\n");
    assert_prints(project, build_with(project, "include/value.h", VALUE(2), (Variant){0}), "2\n");
    g_autofree char *advice = project_build_advice(project);
    g_assert_nonnull(strstr(advice, "OpenMP::OpenMP_C)"));
}

static void test_program_behind_a_script(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    put("unused.c", "int main(void) {}\n");
    put("solve.c", "#include <stdio.h>\nint main(void) { puts(\"old\"); }\n");
    put("run.sh", "./solve >result && cat result\n");
    Project *project =
        open_with(fixture, ARGV("--build=cc solve.c -o solve; cc unused.c -o unused", "--run=sh run.sh"));
    assert_units(project, "solve.c");
    const char *text = "#include <stdio.h>\nint main(void) { puts(\"new\"); }\n";
    assert_prints(project, build_with(project, "solve.c", text, (Variant){0}), "new\n");
}

static void test_rule_without_prerequisites(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    put("main.c", PRINT_VALUE);
    put("real/value.c", VALUE(1));
    put("Makefile", "app:\n\tcc -c value.c && ar rc v.a value.o\n"
                    "\tcc main.c -Wl,--whole-archive v.a -Wl,--no-whole-archive -o app && strip app\n");
    g_free(shell(".", "ln -s real/value.c && make"));
    Project *project = open_with(fixture, ARGV("--build=make"));
    assert_units(project, "main.c real/value.c");
    assert_prints(project, build_with(project, "real/value.c", VALUE(2), (Variant){0}), "2\n");
}

static void test_build_with_openmp(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    const char *text = "#include <stdio.h>\nint main(void) {\n#ifdef _OPENMP\nputs(\"on\");\n#endif\n}\n";
    put("main.c", text);
    Project *project = open_with(fixture, ARGV("--build=$CC -fopenmp main.c -oapp", "--cc=gcc"));
    g_assert_true(project_uses_openmp(project));
    g_assert_null(project_build_advice(project));
    assert_prints(project, build_with(project, "main.c", text, (Variant){0}), "on\n");
    assert_prints(project, build_with(project, "main.c", text, (Variant){.openmp = OPENMP_OFF}), "");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/project/variants", Fixture, NULL, set_up, test_variants, tear_down);
    g_test_add("/project/stage", Fixture, NULL, set_up, test_stage_is_fresh, tear_down);
    g_test_add("/project/sources-elsewhere", Fixture, NULL, set_up, test_sources_elsewhere, tear_down);
    g_test_add("/project/large-directory", Fixture, NULL, set_up, test_large_directory, tear_down);
    g_test_add("/project/cxx-with-c-driver", Fixture, NULL, set_up, test_cxx_with_a_c_driver, tear_down);
    g_test_add("/project/makefile", Fixture, NULL, set_up, test_makefile, tear_down);
    g_test_add("/project/cmake", Fixture, NULL, set_up, test_cmake, tear_down);
    g_test_add("/project/script", Fixture, NULL, set_up, test_program_behind_a_script, tear_down);
    g_test_add("/project/no-prerequisites", Fixture, NULL, set_up, test_rule_without_prerequisites, tear_down);
    g_test_add("/project/openmp", Fixture, NULL, set_up, test_build_with_openmp, tear_down);
    return g_test_run();
}
