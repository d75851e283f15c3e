// Each file in Inputs/pointsto is a program that states what the analysis should find; see claims.h there.
#include "base/process.h"
#include "ir/pointsto.h"

#include <glib/gstdio.h>
#include <string.h>

typedef struct {
    int line;
    const char *kind;
    LLVMValueRef a, b;
    guint64 a_bytes, b_bytes;
} Claim;

static char *sample_path(const char *name)
{
    g_autofree char *here = g_path_get_dirname(__FILE__);
    return g_build_filename(here, "Inputs", "pointsto", name, NULL);
}

static void inline_calls(IrModule *module)
{
    unsigned never = LLVMGetEnumAttributeKindForName("noinline", strlen("noinline"));
    unsigned always = LLVMGetEnumAttributeKindForName("alwaysinline", strlen("alwaysinline"));
    LLVMAttributeIndex whole = (LLVMAttributeIndex)LLVMAttributeFunctionIndex;
    EACH_FUNCTION (function, module)
        if (!LLVMIsDeclaration(function) && !library_lookup(function) &&
            !LLVMGetEnumAttributeAtIndex(function, whole, never))
            LLVMAddAttributeAtIndex(function, whole, LLVMCreateEnumAttribute(module->context, always, 0));
    g_assert_true(ir_module_run_passes(module, "always-inline,function(sroa,early-cse)", NULL));
}

static IrModule *compile_sample(const char *name)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *source = sample_path(name);
    g_autofree char *bitcode = NULL;
    g_close(g_file_open_tmp("heddle-XXXXXX.bc", &bitcode, &error), NULL);
    g_assert_no_error(error);
    Process clang = {.argv = ARGV(HEDDLE_CLANG, "-O2", "-gline-tables-only", "-w", "-Xclang", "-disable-llvm-passes",
                                  "-emit-llvm", "-c", source, "-o", bitcode)};
    g_autoptr(ProcessResult) result = process_run_checked(&clang, "clang", &error);
    g_assert_no_error(error);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_ptr_array_add(paths, bitcode);
    IrModule *module = ir_module_load(paths, "/", &error);
    g_assert_no_error(error);
    g_unlink(bitcode);
    inline_calls(module);
    return module;
}

static const char *string_of(LLVMValueRef global)
{
    size_t length;
    return LLVMGetAsString(LLVMGetInitializer(global), &length);
}

static guint64 number_at(LLVMValueRef call, unsigned index)
{
    return LLVMConstIntGetZExtValue(LLVMGetOperand(call, index));
}

// Left in, the calls would let their arguments escape.
static GArray *take_claims(IrModule *module)
{
    GArray *claims = g_array_new(false, false, sizeof(Claim));
    LLVMValueRef marker = LLVMGetNamedFunction(module->llvm, "claim");
    for (LLVMUseRef use; (use = LLVMGetFirstUse(marker));) {
        LLVMValueRef call = LLVMGetUser(use);
        Claim claim = {.line = (int)number_at(call, 0),
                       .kind = string_of(LLVMGetOperand(call, 1)),
                       .a = LLVMGetOperand(call, 2),
                       .a_bytes = number_at(call, 3),
                       .b = LLVMGetOperand(call, 4),
                       .b_bytes = number_at(call, 5)};
        g_array_append_val(claims, claim);
        LLVMInstructionEraseFromParent(call);
    }
    return claims;
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static char *callees_text(PointsTo *pt, LLVMValueRef call)
{
    const GPtrArray *callees = pointsto_callees(pt, call);
    if (!callees)
        return g_strdup("unknown");
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, true);
    for (guint i = 0; i < callees->len; i++)
        g_ptr_array_add(names, (gpointer)ir_name(callees->pdata[i]));
    g_ptr_array_sort(names, compare_names);
    return g_strjoinv(" ", (char **)names->pdata);
}

static bool answer(PointsTo *pt, const Claim *claim, const char *kind)
{
    static const struct {
        const char *kind;
        bool (*query)(PointsTo *, LLVMValueRef);
    } simple[] = {{"block", pointsto_is_block_start},
                  {"start", pointsto_is_object_start},
                  {"owner", pointsto_is_sole_owner},
                  {"escapes", pointsto_escapes}};
    for (size_t i = 0; i < G_N_ELEMENTS(simple); i++)
        if (g_str_equal(kind, simple[i].kind))
            return simple[i].query(pt, claim->a);
    if (g_str_equal(kind, "overlap"))
        return pointsto_may_overlap(pt, claim->a, claim->a_bytes, claim->b, claim->b_bytes);
    if (g_str_equal(kind, "share"))
        return pointsto_may_share_object(pt, claim->a, claim->b);
    if (g_str_equal(kind, "read"))
        return pointsto_may_be_read(pt, claim->a, claim->a_bytes, NULL, NULL);
    if (g_str_equal(kind, "written"))
        return pointsto_may_be_written(pt, claim->a, claim->a_bytes, NULL, NULL);
    g_autofree char *text = g_str_equal(kind, "callees") ? callees_text(pt, claim->a) : pointsto_text(pt, claim->a);
    return g_str_equal(text, string_of(claim->b));
}

static void check_claim(PointsTo *pt, const Claim *claim, const char *sample)
{
    bool denied = claim->kind[0] == '!';
    // Otherwise "may overlap" would pass for code that the analysis never reached.
    bool analysed = pointsto_class(pt, claim->a) && pointsto_class(pt, claim->b);
    bool about_a_load = !g_str_has_suffix(claim->kind, "owner") || LLVMIsALoadInst(claim->a);
    if (analysed && about_a_load && answer(pt, claim, claim->kind + denied) != denied)
        return;
    g_autofree char *a = pointsto_text(pt, claim->a), *b = pointsto_text(pt, claim->b);
    g_test_message("%s:%d: not \"%s\" of {%s} and {%s}", sample, claim->line, claim->kind, a, b);
    g_test_fail();
}

static void test_sample(gconstpointer name)
{
    g_autoptr(IrModule) module = compile_sample(name);
    g_autoptr(GArray) claims = take_claims(module);
    g_autoptr(PointsTo) pt = pointsto_new(module);
    g_assert_false(pointsto_gave_up(pt));
    g_assert_cmpuint(claims->len, >, 0);
    for (guint i = 0; i < claims->len; i++)
        check_claim(pt, &g_array_index(claims, Claim, i), name);
}

static void test_spent_budget_gives_cautious_answers(void)
{
    g_autoptr(IrModule) module = compile_sample("owners.c");
    g_autoptr(GArray) claims = take_claims(module);
    g_autoptr(PointsTo) pt = pointsto_solve(module->llvm, 500);
    g_assert_true(pointsto_gave_up(pt));
    for (guint i = 0; i < claims->len; i++) {
        LLVMValueRef pointer = g_array_index(claims, Claim, i).a;
        g_assert_true(pointsto_may_overlap(pt, pointer, 1, LLVMGetNamedGlobal(module->llvm, "row"), 1));
        g_assert_true(pointsto_may_be_read(pt, pointer, 1, NULL, NULL));
        g_assert_false(pointsto_is_sole_owner(pt, pointer));
        g_assert_false(pointsto_is_object_start(pt, pointer));
        g_assert_null(pointsto_objects(pt, pointer));
    }
}

// Whichever attempt fits a budget, it must still find all that can overlap.
static void test_coarse_attempts_stay_sound(void)
{
    g_autoptr(IrModule) module = compile_sample("tangle.c");
    g_autoptr(GArray) claims = take_claims(module);
    g_autoptr(PointsTo) exact = pointsto_new(module);
    int coarse = 0;
    for (guint64 budget = 1000; budget < 1000000; budget *= 2) {
        g_autoptr(PointsTo) pt = pointsto_solve(module->llvm, budget);
        for (guint i = 0; i < claims->len && !pointsto_gave_up(pt); i++) {
            const Claim *claim = &g_array_index(claims, Claim, i);
            check_claim(pt, claim, "tangle.c");
            coarse += pointsto_escapes(pt, claim->a) && !pointsto_escapes(exact, claim->a);
        }
    }
    g_assert_cmpint(coarse, >, 0);
}

static bool is_call(LLVMValueRef instruction, G_GNUC_UNUSED void *data)
{
    return ir_is_call(instruction);
}

static void test_readers_are_filtered(void)
{
    g_autoptr(IrModule) module = compile_sample("calls.c");
    g_array_unref(take_claims(module));
    g_autoptr(PointsTo) pt = pointsto_new(module);
    LLVMValueRef record = LLVMGetNamedGlobal(module->llvm, "record");
    g_assert_true(pointsto_may_be_read(pt, record, sizeof(int), NULL, NULL));
    g_assert_false(pointsto_may_be_read(pt, record, sizeof(int), is_call, NULL));
    g_assert_true(pointsto_may_be_read(pt, record, 0, is_call, NULL));
    g_autoptr(GPtrArray) objects = pointsto_objects(pt, record);
    g_assert_true(objects->len == 1 && objects->pdata[0] == record);
}

static void test_dump_is_repeatable(void)
{
    g_autoptr(IrModule) module = compile_sample("calls.c");
    g_array_unref(take_claims(module));
    g_autoptr(IrModule) clone = ir_module_clone(module);
    g_autoptr(PointsTo) first = pointsto_new(module);
    g_autoptr(PointsTo) second = pointsto_new(clone);
    g_autofree char *dump = pointsto_dump(first), *again = pointsto_dump(second);
    g_assert_cmpstr(dump, ==, again);
    g_assert_nonnull(strstr(dump, ": store @early\n"));
    g_assert_nonnull(strstr(dump, ": call @right\n"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_autofree char *folder = sample_path(NULL);
    g_autoptr(GDir) samples = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(samples));) {
        g_autofree char *path = g_strconcat("/pointsto/sample/", name, NULL);
        if (!g_str_has_suffix(name, ".h"))
            g_test_add_data_func(path, g_intern_string(name), test_sample);
    }
    g_test_add_func("/pointsto/budget", test_spent_budget_gives_cautious_answers);
    g_test_add_func("/pointsto/coarse", test_coarse_attempts_stay_sound);
    g_test_add_func("/pointsto/readers", test_readers_are_filtered);
    g_test_add_func("/pointsto/dump", test_dump_is_repeatable);
    return g_test_run();
}
