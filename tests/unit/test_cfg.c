#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "ir/cfg.h"

#include <string.h>

// Loads `copies` files that each hold `text`.
static IrModule *parse(const char *text, guint copies, GError **error)
{
    g_autofree char *directory = g_dir_make_tmp("heddle-test-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(directory, "module.ll", NULL);
    g_assert_true(files_write(path, text, -1, NULL));
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    while (copies--)
        g_ptr_array_add(paths, path);
    IrModule *module = ir_module_load(paths, directory, error);
    files_remove(directory);
    return module;
}

static void test_bad_modules(void)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(parse("no IR at all", 1, &error));
    g_assert_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED);
    g_clear_error(&error);
    g_assert_null(parse("@twice = global i32 0", 2, &error));
    g_assert_nonnull(strstr(error->message, "twice"));
    g_clear_error(&error);
    g_autoptr(IrModule) module = parse("", 1, NULL);
    g_assert_false(ir_module_run_passes(module, "no-such-pass", &error));
    g_assert_nonnull(strstr(error->message, "no-such-pass"));
}

static void test_callee_through_alias(void)
{
    IrModule *module =
        parse("@other = alias void (), ptr @f\ndefine void @f() {\n call void @other()\n ret void\n}", 1, NULL);
    g_autoptr(IrModule) clone = ir_module_clone(module);
    ir_module_free(module);
    LLVMValueRef function = LLVMGetFirstFunction(clone->llvm);
    g_assert_true(ir_callee(LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function))) == function);
}

// Whether a path leads from one block to the other without touching `avoided`.
static bool reaches(const CfgBlock *from, const CfgBlock *to, const CfgBlock *avoided)
{
    g_autoptr(GPtrArray) seen = g_ptr_array_new();
    if (from != avoided)
        g_ptr_array_add(seen, (gpointer)from);
    EACH (CfgBlock, block, seen)
        EACH (CfgBlock, next, block->successors)
            if (next != avoided && !g_ptr_array_find(seen, next, NULL))
                g_ptr_array_add(seen, next);
    return g_ptr_array_find(seen, to, NULL);
}

static void assert_definitions_hold(const Cfg *cfg)
{
    EACH (CfgBlock, above, cfg->blocks) {
        bool heads = false;
        EACH (CfgBlock, below, cfg->blocks) {
            g_assert_true(cfg_dominates(above, below) == !reaches(cfg->blocks->pdata[0], below, above));
            heads |= cfg_dominates(above, below) && g_ptr_array_find(below->successors, above, NULL);
        }
        g_assert_true(heads == (above->loop && above->loop->header == above));
    }
    EACH (CfgLoop, loop, cfg->loops) {
        EACH (CfgBlock, block, cfg->blocks) {
            bool inside = block == loop->header;
            EACH (CfgBlock, latch, loop->latches)
                inside |= reaches(block, latch, loop->header);
            g_assert_true(inside == cfg_loop_contains(loop, block));
            g_assert_true(inside == g_ptr_array_find(loop->blocks, block, NULL));
        }
    }
}

static void test_random_graphs(void)
{
    enum { GRAPHS = 300, BLOCKS = 12 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) text = g_string_new(NULL);
    for (int graph = 0; graph < GRAPHS; graph++) {
        g_string_append_printf(text, "define void @f%d(i1 %%c) {\n br label %%b0\n", graph);
        for (int i = 0; i < BLOCKS; i++) {
            int forward = g_rand_int_range(random, i + 1, MIN(i + 3, BLOCKS + 1));
            int any = g_rand_boolean(random) ? forward : g_rand_int_range(random, 0, BLOCKS);
            g_string_append_printf(text, "b%d: br i1 %%c, label %%b%d, label %%b%d\n", i, forward, any);
        }
        g_string_append_printf(text, "b%d: ret void\n}\n", BLOCKS);
    }
    g_autoptr(IrModule) module = parse(text->str, 1, NULL);
    int irreducible = 0, loops = 0;
    EACH_FUNCTION (function, module) {
        g_autoptr(Cfg) cfg = cfg_new(module, function);
        assert_definitions_hold(cfg);
        irreducible += cfg->irreducible;
        loops += (int)cfg->loops->len;
    }
    g_assert_cmpint(loops, >, GRAPHS);
    g_assert_true(irreducible > 0 && irreducible < GRAPHS);
}

// A recursive walk would overflow the stack here, and a quadratic one would take minutes.
static void test_long_function(void)
{
    enum { BLOCKS = 100000 };
    g_autoptr(GString) text = g_string_new("define void @f(i1 %c) {\n br label %b0\nlatch: br label %b0\n");
    for (int i = 0; i < BLOCKS; i++)
        g_string_append_printf(text, "b%d: br i1 %%c, label %%b%d, label %%latch\n", i, i + 1);
    g_string_append_printf(text, "b%d: ret void\n}\n", BLOCKS);
    g_autoptr(IrModule) module = parse(text->str, 1, NULL);
    g_autoptr(Cfg) cfg = cfg_new(module, LLVMGetFirstFunction(module->llvm));
    g_assert_cmpuint(cfg->loops->len, ==, 1);
    g_assert_cmpuint(((CfgLoop *)cfg->loops->pdata[0])->blocks->len, ==, BLOCKS + 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/module/bad-modules", test_bad_modules);
    g_test_add_func("/module/callee-through-alias", test_callee_through_alias);
    g_test_add_func("/cfg/random-graphs", test_random_graphs);
    g_test_add_func("/cfg/long-function", test_long_function);
    return g_test_run();
}
