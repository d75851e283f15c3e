#include "base/error.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/process.h"
#include "discover/analysis.h"
#include "discover/profile.h"

#include <signal.h>

static IrModule *compile(const char *directory, const char *text)
{
    g_autofree char *source = g_build_filename(directory, "a.c", NULL);
    g_autofree char *bitcode = g_build_filename(directory, "a.bc", NULL);
    g_assert_true(files_write(source, text, -1, NULL));
    Process clang = {.argv = ARGV(HEDDLE_CLANG, "-g", "-O1", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c",
                                  source, "-o", bitcode)};
    g_autoptr(ProcessResult) result = process_run_checked(&clang, "clang", NULL);
    g_assert_nonnull(result);
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_ptr_array_add(files, bitcode);
    return ir_module_load(files, directory, NULL);
}

// No process runs during analysis, so nothing else would notice the flag.
static void test_interrupt(void)
{
    g_autofree char *directory = files_make_temporary(g_get_tmp_dir(), NULL);
    g_autoptr(IrModule) module = compile(directory, "int a[99];\n"
                                                    "int main(void) { for (int i = 0; i < 99; i++) a[i] = i; }\n");
    files_remove(directory);
    g_autoptr(GPtrArray) loops = profile_list_loops(module);
    g_assert_cmpuint(loops->len, ==, 1);

    interrupt_install();
    raise(SIGINT);
    g_autoptr(GError) error = NULL;
    g_autoptr(Analysis) stopped = analysis_new(module, loops, &error);
    g_assert_null(stopped);
    g_assert_error(error, HEDDLE_ERROR, HEDDLE_ERROR_INTERRUPTED);

    interrupt_clear();
    g_autoptr(Analysis) analysis = analysis_new(module, loops, NULL);
    g_assert_cmpuint(analysis->copies->len, ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/analysis/interrupt", test_interrupt);
    return g_test_run();
}
