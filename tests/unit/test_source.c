#include "base/each.h"
#include "base/files.h"
#include "base/process.h"
#include "source/code.h"
#include "source/header.h"
#include "source/openmp.h"

typedef struct {
    char *root;
    Sources *sources;
    SourceFile *file;
} Sample;

static void sample_clear(Sample *sample)
{
    sources_free(sample->sources);
    files_remove(sample->root);
    g_free(sample->root);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sample, sample_clear)

static void sample_write(const Sample *sample, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(sample->root, name, NULL);
    g_assert_true(files_write(path, text, -1, NULL));
}

static Sample sample_open(void)
{
    Sample sample = {.root = g_dir_make_tmp("heddle-source-XXXXXX", NULL)};
    sample.sources = sources_new(sample.root);
    return sample;
}

static Sample sample_new(const char *name, const char *text, const char *flag)
{
    Sample sample = sample_open();
    sample_write(&sample, name, text);
    sources_add_unit(sample.sources, name, ".", ARGV(flag));
    sample.file = sources_file(sample.sources, g_intern_string(name));
    g_assert_nonnull(sample.file);
    return sample;
}

static Location at(const Sample *sample, const char *text)
{
    const char *found = strstr(sample->file->text, text);
    g_assert_nonnull(found);
    return source_location(sample->file, (guint)(found - sample->file->text));
}

static Node *loop_at(const Sample *sample, const char *text)
{
    g_autofree char *why = NULL;
    Node *loop = sources_loop(sample->sources, at(sample, text), &why);
    g_assert_cmpstr(why, ==, NULL);
    return loop;
}

// Frees `actual`.
static void assert_text(char *actual, const char *expected)
{
    g_assert_cmpstr(actual, ==, expected);
    g_free(actual);
}

static void assert_refused(const Sample *sample, const char *text, const char *phrase)
{
    g_autofree char *why = NULL;
    g_assert_null(sources_loop(sample->sources, at(sample, text), &why));
    g_assert_nonnull(strstr(why, phrase));
}

static char *result_of(const Edits *edits, const SourceFile *file)
{
    return edits_text(edits, file, (Span){0, file->length});
}

static void test_tree(void)
{
    g_auto(Sample) sample = sample_new("a.cpp",
                                       "struct V { V &operator+=(const V &); V operator++(int); };\n"
                                       "struct W { V &operator[](long); };\n"
                                       "#define TWICE(x) ((x) + (x))\n"
                                       "struct S { V sum; W w; int n; int size() const;\n"
                                       "  void f() { for (;; n = TWICE(2)) if (size()) sum += w[n]++; } };\n",
                                       NULL);
    assert_text(node_dump(loop_at(&sample, "for")), "for\n"
                                                    "  empty\n"
                                                    "  empty\n"
                                                    "  assign =\n"
                                                    "    member -> n\n"
                                                    "      this\n"
                                                    "    paren =4 (macro)\n"
                                                    "      binary + =4 (macro)\n"
                                                    "        paren =2 (macro)\n"
                                                    "          literal =2 (macro)\n"
                                                    "        paren =2 (macro)\n"
                                                    "          literal =2 (macro)\n"
                                                    "  if\n"
                                                    "    call size\n"
                                                    "      member -> size\n"
                                                    "        this\n"
                                                    "    assign +=\n"
                                                    "      member -> sum\n"
                                                    "        this\n"
                                                    "      unary ++\n"
                                                    "        index []\n"
                                                    "          member -> w\n"
                                                    "            this\n"
                                                    "          member -> n\n"
                                                    "            this\n"
                                                    "    empty\n");
}

static void test_units_share_declarations(void)
{
    g_auto(Sample) sample = sample_open();
    sample_write(&sample, "inc dir/h.h", "void work(void);\nstatic inline void z(int *a) { while (*a) a++; }\n");
    sample_write(&sample, "src/a.c",
                 "#include \"h.h\"\nstatic int own;\nvoid f(void) { for (;;) { work(); own++; } }\n");
    sample_write(&sample, "src/b.c", "#include \"h.h\"\nstatic int own;\nvoid work(void) { own--; }\n");
    g_autofree char *directory = g_get_current_dir();
    sources_add_unit(sample.sources, "a.c", "src", ARGV("-I../inc dir"));
    sources_add_unit(sample.sources, "b.c", "src", ARGV("-I../inc dir"));
    g_assert_nonnull(sources_loop(sample.sources, (Location){g_intern_string("inc dir/h.h"), 2, 0}, NULL));
    sample.file = sources_file(sample.sources, "src/a.c");
    const Node *loop = loop_at(&sample, "for");
    const Node *work = sources_definition(sample.sources, node_child(node_last(loop), 0)->decl);
    g_assert_cmpstr(work->file->name, ==, "src/b.c");
    g_assert_true(sources_function(sample.sources, (Location){work->file->name, 3, 0}) == work);
    g_assert_true(node_find_outer(loop, "own") != node_find_outer(work, "own"));
    assert_text(g_get_current_dir(), directory);
}

static void test_refusals(void)
{
    g_auto(Sample) sample = sample_new("a.c",
                                       "#define EVERY(i) for (int i = 0; i < 9; i++)\n"
                                       "void f(int *a) { EVERY(k) a[k] = 0;\n"
                                       "#pragma omp parallel\n"
                                       "{ for (int j = 0; j < 9; j++) a[j] = 1; }\n"
                                       "#if 1\nwhile (*a)\n#endif\n a++; }\n",
                                       "-fopenmp");
    assert_refused(&sample, "EVERY(k", "macro");
    assert_refused(&sample, "for (int j", "OpenMP");
    assert_refused(&sample, "while", "#if");
    g_auto(Sample) broken = sample_new("b.c", "void f(int n) { while (n--) missing++; }\n", NULL);
    assert_refused(&broken, "while", "b.c:1: use of undeclared identifier");
}

static void test_spelling(void)
{
    g_auto(Sample) sample = sample_new("a.c",
                                       "struct G { struct { double mass; } *cells; };\n"
                                       "void f(struct G *grid, int i, double (*m)[3], double *p) {\n"
                                       "  grid->cells[i].mass += *p; }\n",
                                       NULL);
    assert_text(sources_spell(at(&sample, "+="), sample.sources), "grid->cells[i].mass");
    assert_text(sources_spell(at(&sample, "cells[i]"), sample.sources), "grid->cells[i].mass");
    assert_text(sources_spell(at(&sample, "*p;"), sample.sources), "*p");
    const Node *function = sources_function(sample.sources, at(&sample, "+="));
    assert_text(type_declare(node_child(function, 2)->type, "x"), "double (*x)[3]");
    assert_text(type_declare(node_child(function, 2)->type->element, "*x"), "double (*x)[3]");
    assert_text(type_declare(node_child(function, 3)->type, "x"), "double *x");
    g_assert_true(sources_name_taken(sample.sources, sample.file, "mass"));
    g_assert_false(sources_name_taken(sample.sources, sample.file, "volume"));
}

static void test_headers(void)
{
    static const struct {
        const char *loop, *trips; // NULL: not counted
        bool canonical;
    } cases[] = {
        {"for (i = 0; i < n; i++) ;", "(long)n", true},
        {"for (i = n - 1; 0 <= i; i -= 2) ;", "((long)(n - 1)) / 2 + 1", true},
        {"for (i = 1; (i < n); i++) ;", "(long)n - 1", false},
        {"for (i = 0; i != n; i += 2) ;", "((long)n) / 2", false},
        {"for (i = 0; i + 4 <= n; i += 4) ;", "((long)n - (0 + 4)) / 4 + 1", false},
        {"for (i = n; i-- > 0;) ;", "(long)n", false},
        {"for (i = 0, p = a; i < n; i++, p += 2) ;", "(long)n", false},
        {"for (i = 0, i = 5; i < n; i++) ;", "(long)n - i", false},
        {"for (i = 0, p = a + i++; i < n; i++) ;", "(long)n - i", false},
        {"for (p = a; p < a + n; ++p) ;", "(a + n) - a", true},
        {"while (n--) *p++ = 0;", "(long)n", false},
        {"while (p != a) *--p = 0;", "p - a", false},
        {"for (i = 0; i < n; i++) n--;", NULL, false},
        {"for (i = 0; i < n; i++) i += a[i];", NULL, false},
        {"for (i = 1; i < n; i *= 2) ;", NULL, false},
        {"for (i = 0; i < n && a[i]; i++) ;", NULL, false},
        {"for (i = 0; i < next(); i++) ;", NULL, false},
        {"for (unsigned u = n; u < n; u--) ;", NULL, false},
        {"for (double x = 0; x < n; x += 1) ;", NULL, false},
        {"while (i < n) { if (a[i]) continue; i++; }", NULL, false},
        {"while (i < n) if (a[i]) i++;", NULL, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text =
            g_strdup_printf("int next(void);\nvoid f(int i, int n, int *a, int *p) {\n%s\n}\n", cases[i].loop);
        g_auto(Sample) sample = sample_new("a.c", text, NULL);
        g_autoptr(LoopHeader) header = header_analyse(loop_at(&sample, cases[i].loop), NULL);
        assert_text(header ? header_trips(header, NULL) : NULL, cases[i].trips);
        g_assert_cmpint(header && header->canonical, ==, cases[i].canonical);
    }
}

static void test_bound_in_header(void)
{
    g_auto(Sample) sample = sample_new("a.c", "void f(int m) { for (int i = 0, n = m; i < n; i++) ; }\n", NULL);
    char *why = NULL;
    g_autoptr(LoopHeader) header = header_analyse(loop_at(&sample, "for"), &why);
    g_assert_null(why);
    g_assert_false(header_is_simple(header));
    assert_text(header_trips(header, "i"), "(long)n - i");
}

static void test_pragma_operator(void)
{
    g_auto(Sample) sample = sample_new("a.c",
                                       "void f(int a) {\n"
                                       "  _Pragma(\"omp parallel for\") for (int i = 0; i < a; i++) while (a < 1) ;\n"
                                       "  while (a < 2) { _Pragma(\"omp barrier\") }\n"
                                       "  _Pragma(\"once more\") while (a < 3) ;\n}\n",
                                       "-fopenmp");
    assert_refused(&sample, "for (", "OpenMP");
    assert_refused(&sample, "while (a < 1)", "OpenMP");
    assert_refused(&sample, "while (a < 2)", "OpenMP");
    loop_at(&sample, "while (a < 3)");
}

static void test_edits_add_braces(void)
{
    g_auto(Sample) sample =
        sample_new("a.c", "#include <stdio.h>\nvoid f(int a)\n{\n  while (a)\n    if (a > 1) a--; // why\n}\n", NULL);
    const Node *loop = loop_at(&sample, "while"), *decrement = node_child(node_last(loop), 1);
    g_autoptr(Edits) edits = edits_new();
    edits_after(edits, node_last(loop), "outer();\n");
    edits_after(edits, decrement, "after();\n");
    edits_before(edits, decrement, "before();\n");
    for (int twice = 0; twice < 2; twice++) {
        edits_include(edits, loop, "<stdlib.h>");
        edits_include(edits, loop, "<stdio.h>");
    }
    assert_text(result_of(edits, sample.file), "#include <stdio.h>\n#include <stdlib.h>\nvoid f(int a)\n{\n"
                                               "  while (a) {\n"
                                               "    if (a > 1) {\n"
                                               "      before();\n"
                                               "      a--; // why\n"
                                               "      after();\n"
                                               "    }\n"
                                               "    outer();\n"
                                               "  }\n}\n");
    g_assert_null(edits_conflict(edits).file);
    edits_replace(edits, sample.file, loop->span, "");
    g_assert_cmpuint(edits_conflict(edits).line, ==, 4);
}

static void test_directive_ends_its_line(void)
{
    g_auto(Sample) sample = sample_new("a.c", "void f(void)\n{\n  static int a; static int b;\n}\n", NULL);
    const Node *body = node_last(sources_function(sample.sources, at(&sample, "static")));
    g_autoptr(Edits) edits = edits_new();
    edits_after(edits, node_child(body, 0), "#pragma a\n");
    edits_after(edits, node_child(body, 1), "#pragma b\n");
    assert_text(result_of(edits, sample.file),
                "void f(void)\n{\n  static int a;\n  #pragma a\n   static int b;\n  #pragma b\n}\n");
}

static void test_getting_from_a_stream(void)
{
    g_auto(Sample) sample = sample_new("a.cpp",
                                       "#include <istream>\n#include <memory>\n"
                                       "void f(std::istream &in, std::unique_ptr<int> &p) { in.get(); p.get(); }\n",
                                       NULL);
    const Node *body = node_last(sources_function(sample.sources, at(&sample, "in.get")));
    g_assert_false(node_is_pure(node_child(body, 0)));
    g_assert_true(node_is_pure(node_child(body, 1)));
}

static void test_directory_named_like_a_language(void)
{
    g_auto(Sample) sample = sample_open();
    sample_write(&sample, "a.cpp", "int x;\n");
    sources_add_unit(sample.sources, "a.cpp", ".", ARGV("-x", "c++", "-I", "c"));
    g_assert_true(sources_file(sample.sources, g_intern_string("a.cpp"))->cxx);
}

static void test_layout_follows_the_file(void)
{
    g_auto(Sample) sample = sample_new(
        "a.c", "/* c */\r\nvoid f(int a)\r\n{\r\n\twhile (a)\r\n\t{\r\n\t\ta--; // {\r\n\t}\r\n}\r\n/**/", NULL);
    const Node *loop = loop_at(&sample, "while");
    g_autofree char *quoted = code_quote(sample.file, loop->span, NULL);
    g_autofree char *code = code_fill("// Note.\nif (${test}) {\n\t${nothing}\n\t${loop}\n} else {\n}\n", "test", "a",
                                      "nothing", "", "loop", quoted, NULL);
    assert_text(code_layout(sample.file, "\t", code),
                "\t/* Note. */\r\n\tif (a)\r\n\t{\r\n\t\twhile (a)\r\n\t\t{\r\n\t\t\ta--; // {\r\n\t\t}\r\n\t}\r\n"
                "\telse\r\n\t{\r\n\t}\r\n");
}

static void test_quote_mixed_indentation(void)
{
    g_auto(Sample) sample = sample_new("a.c", "void f(int a)\n{\n      while (a)\n\ta--;\n}\n", NULL);
    g_autofree char *quoted = code_quote_statement(loop_at(&sample, "while"), NULL);
    assert_text(code_layout(sample.file, "      ", quoted), "      while (a)\n\ta--;\n");
    assert_text(code_layout(sample.file, "        ", quoted), "        while (a)\n\t  a--;\n");
}

static void test_dormant_openmp(void)
{
    g_auto(Sample) sample = sample_new("a.c",
                                       "#if defined(_OPENMP)\n#endif\n#define P _Pragma(\"omp critical\")\n"
                                       "void f(void) {\n  #pragma omp parallel \\\n if (1)\n  ; /* _OPENMP */ }\n",
                                       NULL);
    g_autoptr(Edits) edits = edits_new();
    g_autoptr(GArray) places = openmp_dormant_places(sample.sources);
    g_assert_cmpuint(places->len, ==, 3);
    openmp_keep_asleep(sample.sources, edits);
    assert_text(result_of(edits, sample.file),
                "#if defined(ORIGINAL_OPENMP)\n#endif\n#define P /* _Pragma(\"omp critical\") */\nvoid f(void) {\n"
                "#ifdef ORIGINAL_OPENMP\n  #pragma omp parallel \\\n if (1)\n#endif\n  ; /* _OPENMP */ }\n");
}

static void test_dormant_macros(void)
{
    g_auto(Sample) sample = sample_new("a.c",
                                       "#define PRAGMA(x) _Pragma(#x)\n#define OMP(x) PRAGMA(omp x) // omp is off\n"
                                       "#define SAY puts(\"omp is off\")\n#define DO_PRAGMA(x) _Pragma(x)\n"
                                       "void f(int omp) { PRAGMA(omp single) f(omp); DO_PRAGMA(\"omp single\"); }\n",
                                       NULL);
    g_autoptr(Edits) edits = edits_new();
    openmp_keep_asleep(sample.sources, edits);
    assert_text(result_of(edits, sample.file),
                "#define PRAGMA(x) _Pragma(#x)\n#define OMP(x) PRAGMA(original_omp x) // omp is off\n"
                "#define SAY puts(\"omp is off\")\n#define DO_PRAGMA(x) _Pragma(x)\n"
                "void f(int omp) { PRAGMA(original_omp single) f(omp); DO_PRAGMA(\"original_omp single\"); }\n");
}

static void test_include_within_line(void)
{
    g_auto(Sample) sample = sample_new("a.c", "int b; void f(int a) { while (a) a--; }\n", NULL);
    g_autoptr(Edits) edits = edits_new();
    edits_include(edits, loop_at(&sample, "while"), "<stdlib.h>");
    assert_text(result_of(edits, sample.file), "int b; \n#include <stdlib.h>\nvoid f(int a) { while (a) a--; }\n");
}

static void test_patch_applies(gconstpointer command)
{
    g_auto(Sample) sample =
        sample_new("caf\xC3\xA9 dir/a b.c", "\xEF\xBB\xBF/* \xE9 */\r\nvoid f(int a) {\r\n  while (a) a--;\r\n}", NULL);
    g_autoptr(Edits) edits = edits_new();
    edits_before(edits, loop_at(&sample, "while"), "a++;\n");
    edits_include(edits, loop_at(&sample, "while"), "<stdlib.h>");
    g_autoptr(GPtrArray) files = edits_apply(edits);
    g_autoptr(GBytes) patch = edited_files_diff(files, NULL);
    g_autofree char *patch_path = g_build_filename(sample.root, "p", NULL);
    g_assert_true(files_write_bytes(patch_path, patch, NULL));

    g_autoptr(GError) error = NULL;
    Process apply = {.argv = ARGV("sh", "-c", command), .directory = sample.root, .input = patch_path};
    g_autoptr(ProcessResult) result = process_run_checked(&apply, command, &error);
    g_assert_no_error(error);
    g_autofree char *path = g_build_filename(sample.root, sample.file->name, NULL), *patched = NULL;
    g_assert_true(g_file_get_contents(path, &patched, NULL, NULL));
    g_assert_cmpstr(
        patched, ==,
        "\xEF\xBB\xBF#include <stdlib.h>\r\n/* \xE9 */\r\nvoid f(int a) {\r\n  a++;\r\n  while (a) a--;\r\n}");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/source/tree", test_tree);
    g_test_add_func("/source/units-share-declarations", test_units_share_declarations);
    g_test_add_func("/source/refusals", test_refusals);
    g_test_add_func("/source/spelling", test_spelling);
    g_test_add_func("/source/headers", test_headers);
    g_test_add_func("/source/bound-in-header", test_bound_in_header);
    g_test_add_func("/source/include-within-line", test_include_within_line);
    g_test_add_func("/source/pragma-operator", test_pragma_operator);
    g_test_add_func("/source/edits-add-braces", test_edits_add_braces);
    g_test_add_func("/source/directive-ends-its-line", test_directive_ends_its_line);
    g_test_add_func("/source/getting-from-a-stream", test_getting_from_a_stream);
    g_test_add_func("/source/directory-named-like-a-language", test_directory_named_like_a_language);
    g_test_add_func("/source/layout-follows-the-file", test_layout_follows_the_file);
    g_test_add_func("/source/quote-mixed-indentation", test_quote_mixed_indentation);
    g_test_add_func("/source/dormant-openmp", test_dormant_openmp);
    g_test_add_func("/source/dormant-macros", test_dormant_macros);
    g_test_add_data_func("/source/patch", "patch -p1", test_patch_applies);
    g_test_add_data_func("/source/git-apply", "git apply", test_patch_applies);
    return g_test_run();
}
