#include "ir/library.h"
#include "ir/library_table.h"
#include "ir/module.h"

#include <llvm-c/IRReader.h>
#include <string.h>

#define STRING "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"

static const char program[] = "@stderr = external global ptr\n"
                              "@_ZSt4cout = external global ptr\n"
                              "@counting = constant [5 x i8] c\"%hhn\\00\"\n"
                              "@percent = constant [4 x i8] c\"%%n\\00\"\n"
                              "declare i32 @fprintf(ptr, ptr, ...)\n"
                              "declare i64 @fread(ptr, i64, i64, ptr)\n"
                              "declare ptr @_ZNSolsEi(ptr, i32)\n"
                              "declare double @constant(double) memory(none)\n"
                              "declare double @mystery(double)\n"
                              "define double @sin(double %x) { ret double %x }\n"
                              "define available_externally i32 @putchar(i32 %c) { ret i32 %c }\n"
                              "define void @main(ptr %file, i64 %n) {\n"
                              "  %err = load ptr, ptr @stderr\n"
                              "  %plain = call i32 (ptr, ptr, ...) @fprintf(ptr %err, ptr @percent, i64 1, ptr %file)\n"
                              "  %counts = call i32 (ptr, ptr, ...) @fprintf(ptr %file, ptr @counting, ptr %file)\n"
                              "  %fixed = call i64 @fread(ptr %file, i64 8, i64 3, ptr %file)\n"
                              "  %varying = call i64 @fread(ptr %file, i64 8, i64 %n, ptr %file)\n"
                              "  %first = call ptr @_ZNSolsEi(ptr @_ZSt4cout, i32 1)\n"
                              "  %chained = call ptr @_ZNSolsEi(ptr %first, i32 2)\n"
                              "  ret void\n"
                              "}\n";

static LLVMModuleRef module;

static LLVMValueRef call_named(const char *name)
{
    EACH_INSTRUCTION (instruction, LLVMGetFirstBasicBlock(LLVMGetNamedFunction(module, "main")))
        if (g_str_equal(ir_name(instruction), name))
            return instruction;
    g_assert_not_reached();
}

static LibraryArgument argument_of(const char *call, unsigned index)
{
    return library_argument(library_lookup_call(call_named(call)), call_named(call), index);
}

static const char *state_of(const char *call)
{
    return library_state_name(library_lookup_call(call_named(call)), call_named(call));
}

static void check_row(const LibraryRow *row)
{
    LibraryCall entry = library_row_parse(row);
    g_assert_true((entry.copies_from < 0) == (entry.copies_to < 0));
    g_assert_true((entry.stores < 0) == (entry.stores_into < 0));
    int written[] = {entry.copies_to, entry.stores_into, entry.allocates_into};
    for (size_t i = 0; i < G_N_ELEMENTS(written); i++)
        g_assert_true(written[i] < 0 || entry.arguments[written[i]].access & LIBRARY_WRITES);
    if (entry.result == RESULT_OWNED)
        g_assert_cmpint(entry.arguments[entry.result_argument].extent.kind, ==, EXTENT_OBJECT);
    // No earlier row hides one of this row's names.
    g_auto(GStrv) names = g_strsplit(row->names, " ", -1);
    for (char **name = names; *name; name++)
        if (**name && !strpbrk(*name, "*?"))
            g_assert_cmpstr(library_lookup_name(*name)->name, ==, entry.name);
}

static void test_rows_are_consistent(void)
{
    const LibraryRow *tables[] = {library_intrinsic_rows, library_math_rows,   library_c_rows,
                                  library_cxx_rows,       library_inline_rows, library_stream_rows};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const LibraryRow *row = tables[i]; row->names; row++)
            check_row(row);
}

static void test_purity(void)
{
    const char *pure[] = {"sqrt", "powf", "expl", "__muldc3", "toupper", "llvm.fmuladd.f64"};
    const char *impure[] = {"lgamma", "lgammaf", "rand", "strtok", "frexp", "modff", "malloc", "free", "exit", "clock"};
    for (size_t i = 0; i < G_N_ELEMENTS(pure); i++)
        g_assert_true(library_is_pure(library_lookup_name(pure[i])));
    for (size_t i = 0; i < G_N_ELEMENTS(impure); i++)
        g_assert_false(library_is_pure(library_lookup_name(impure[i])));
    g_assert_true(library_is_pure(library_lookup(LLVMGetNamedFunction(module, "constant"))));
    g_assert_null(library_lookup(LLVMGetNamedFunction(module, "mystery")));
}

static void test_own_definition_wins(void)
{
    g_assert_null(library_lookup(LLVMGetNamedFunction(module, "sin")));
    g_assert_true(library_lookup(LLVMGetNamedFunction(module, "putchar"))->state.output);
}

static void test_names(void)
{
    g_assert_true(library_lookup_name("__isoc99_fscanf") == library_lookup_name("fscanf"));
    g_assert_cmpint(library_lookup_name("fscanf")->rest.access, ==, LIBRARY_WRITES);
    g_assert_cmpstr(library_lookup_name("srandom")->state.name, ==, "rand");
    g_assert_cmpstr(library_lookup_name("_ZNSt6chrono3_V212steady_clock3nowEv")->state.name, ==, "the clock");
    g_assert_cmpint(library_lookup_name("_ZSt20__throw_length_errorPKc")->leaves, ==, LEAVES_OUT_OF_MEMORY);
    g_assert_cmpint(library_lookup_name("_ZSt24__throw_out_of_range_fmtPKcz")->leaves, ==, LEAVES_THROWING);
    g_assert_cmpint(library_lookup_name("_Z" STRING "9_M_appendEPKcm")->arguments[0].extent.shape, ==, SHAPE_STRING);
    g_assert_cmpint(library_lookup_name("fmaxf")->meaning, ==, MEANS_MAX);
    g_assert_true(library_lookup_name("llvm.umin.i64")->is_unsigned);
    g_assert_true(library_lookup_name("realloc")->allocates && library_lookup_name("realloc")->frees == 0);
}

static void test_arguments(void)
{
    g_assert_cmpint(argument_of("plain", 0).access, ==, LIBRARY_UNTOUCHED);
    g_assert_cmpint(argument_of("plain", 2).access, ==, LIBRARY_UNTOUCHED);
    g_assert_cmpint(argument_of("plain", 3).access, ==, LIBRARY_READS);
    g_assert_cmpint(argument_of("plain", 9).access, ==, LIBRARY_UNTOUCHED);
    g_assert_cmpint(argument_of("counts", 2).access, ==, LIBRARY_UPDATES);
    g_assert_cmpuint(library_extent_bytes(argument_of("fixed", 0).extent, call_named("fixed")), ==, 24);
    g_assert_cmpuint(library_extent_bytes(argument_of("varying", 0).extent, call_named("varying")), ==, 0);
}

static void test_streams(void)
{
    g_assert_cmpstr(state_of("plain"), ==, "stderr");
    g_assert_cmpstr(state_of("counts"), ==, "a file");
    g_assert_cmpstr(state_of("chained"), ==, "stdout");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    LLVMContextRef context = LLVMContextCreate();
    LLVMMemoryBufferRef text = LLVMCreateMemoryBufferWithMemoryRangeCopy(program, strlen(program), "program");
    g_assert_false(LLVMParseIRInContext(context, text, &module, NULL));
    g_test_add_func("/library/rows", test_rows_are_consistent);
    g_test_add_func("/library/purity", test_purity);
    g_test_add_func("/library/own-definition", test_own_definition_wins);
    g_test_add_func("/library/names", test_names);
    g_test_add_func("/library/arguments", test_arguments);
    g_test_add_func("/library/streams", test_streams);
    int status = g_test_run();
    LLVMContextDispose(context);
    return status;
}
