#include "project/compiler.h"

#include "base/process.h"
#include "base/strings.h"

typedef enum {
    EXACT,
    PREFIX,
    VALUE, // has a value, joined to it or in the next word
    NEXT,  // has a value in the next word
} FlagShape;

typedef struct {
    FlagShape shape;
    unsigned traits;
    const char *const *names;
} FlagRule;

// The first match counts.
static const FlagRule rules[] = {
    {EXACT, FLAG_NO_CODE, ARGV("-E", "-S", "-M", "-MM", "-fsyntax-only", "--version", "-###", "-r")},
    {EXACT, FLAG_OUTPUT, ARGV("-c", "-MD", "-MMD", "-MP", "-MG", "-v")},
    {PREFIX, FLAG_OUTPUT, ARGV("-Wp,-M", "-save-temps", "-Wl,--dependency-file", "-fdiagnostics-color")},
    {VALUE, FLAG_OUTPUT, ARGV("-o", "-x", "-MF", "-MT", "-MQ", "-MJ")},
    {EXACT, FLAG_OPENMP, ARGV("-fopenmp", "-qopenmp", "-fiopenmp")},
    {PREFIX, FLAG_OPENMP, ARGV("-fopenmp=")},
    {NEXT, 0, ARGV("-include-pch", "-Xclang", "-Xpreprocessor", "-Xassembler", "-mllvm", "--param", "-target", "-B")},
    {NEXT, 0, ARGV("-dumpbase", "-dumpdir", "-aux-info")},
    {NEXT, FLAG_MEANING | FLAG_LINKING, ARGV("--sysroot")},
    {NEXT, FLAG_MEANING, ARGV("-isysroot")},
    {VALUE, FLAG_MEANING | FLAG_PATH, ARGV("-I", "-iquote", "-isystem", "-idirafter", "-include", "-imacros")},
    {VALUE, FLAG_MEANING, ARGV("-D", "-U")},
    {VALUE, FLAG_LINKING | FLAG_PATH, ARGV("-L")},
    {VALUE, FLAG_LINKING, ARGV("-l")},
    {NEXT, FLAG_LINKING, ARGV("-Xlinker", "-e", "-u", "-z", "-T")},
    {PREFIX, FLAG_LINKING, ARGV("-Wl,", "-static", "-fuse-ld=")},
    {EXACT, FLAG_LINKING, ARGV("-shared", "-rdynamic", "-pie", "-no-pie", "-nostdlib")},
    {EXACT, FLAG_MEANING | FLAG_LINKING, ARGV("-pthread", "-m32", "-m64")},
    {PREFIX, FLAG_MEANING | FLAG_LINKING,
     ARGV("-mcmodel=", "-march=", "-mcpu=", "-stdlib=", "--sysroot=", "--gcc-toolchain=")},
    {PREFIX, FLAG_MEANING, ARGV("-std=", "--std=", "-Wp,-D", "-Wp,-U", "-nostdinc", "-fpack-struct", "-fno-builtin")},
    {PREFIX, FLAG_MEANING, ARGV("-msse", "-mssse", "-mavx512", "-mbmi", "-ftemplate-depth", "-fconstexpr-depth")},
    {EXACT, FLAG_MEANING, ARGV("-mavx", "-mavx2", "-mfma", "-mpopcnt", "-mlzcnt", "-mf16c", "-maes", "-mpclmul")},
    {EXACT, FLAG_MEANING,
     ARGV("-ansi", "-trigraphs", "-fwrapv", "-fno-strict-overflow", "-fno-strict-aliasing", "-fsigned-char",
          "-funsigned-char", "-fshort-enums", "-fshort-wchar", "-fcommon", "-fgnu89-inline", "-fms-extensions",
          "-fno-exceptions", "-fexceptions", "-fno-rtti", "-fno-operator-names", "-fchar8_t", "-fno-char8_t",
          "-faligned-new", "-fno-elide-constructors", "-frounding-math", "-ffreestanding", "-fPIC", "-fpic", "-fPIE",
          "-fpie", "-fno-pic", "-fno-pie", "-fno-PIE", "-fno-threadsafe-statics")},
    {PREFIX, FLAG_SPEED, ARGV("-O", "-mtune=", "-ffp-contract=")},
    {EXACT, FLAG_SPEED,
     ARGV("-ffast-math", "-fno-math-errno", "-fno-trapping-math", "-funsafe-math-optimizations", "-funroll-loops")},

    // Each of these takes back one of the others, or a part of it, and must go where that goes.
    {PREFIX, FLAG_MEANING, ARGV("-mno-sse", "-mno-ssse", "-mno-avx512", "-mno-bmi")},
    {EXACT, FLAG_MEANING,
     ARGV("-mno-avx", "-mno-avx2", "-mno-fma", "-mno-popcnt", "-mno-lzcnt", "-mno-f16c", "-mno-aes", "-mno-pclmul")},
    {EXACT, FLAG_MEANING,
     ARGV("-fno-wrapv", "-fstrict-overflow", "-fstrict-aliasing", "-fno-signed-char", "-fno-unsigned-char",
          "-fno-short-enums", "-fno-short-wchar", "-fno-common", "-fno-gnu89-inline", "-fno-ms-extensions", "-frtti",
          "-fno-aligned-new", "-felide-constructors", "-fno-rounding-math", "-fhosted", "-fbuiltin", "-fno-PIC",
          "-fthreadsafe-statics")},
    {EXACT, FLAG_SPEED,
     ARGV("-fno-fast-math", "-fmath-errno", "-ftrapping-math", "-fno-unsafe-math-optimizations",
          "-fno-finite-math-only", "-fsigned-zeros", "-fno-associative-math", "-fno-reciprocal-math",
          "-fno-unroll-loops")},
};

static const FlagRule input_rule = {EXACT, FLAG_LINKING, NULL};
static const FlagRule unknown_rule = {EXACT, 0, NULL};

// `*name` gets the part of `word` that names the flag.
static const FlagRule *find_rule(const char *word, const char **name)
{
    *name = word;
    if (word[0] != '-')
        return &input_rule;
    for (const FlagRule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++) {
        for (const char *const *known = rule->names; *known; known++) {
            bool by_prefix = rule->shape == PREFIX || rule->shape == VALUE;
            if (by_prefix ? g_str_has_prefix(word, *known) : g_str_equal(word, *known)) {
                *name = rule->shape == VALUE ? *known : word;
                return rule;
            }
        }
    }
    return &unknown_rule;
}

guint flag_length(const char *word)
{
    const char *name = NULL;
    FlagShape shape = find_rule(word, &name)->shape;
    return shape == VALUE || shape == NEXT ? 2 : 1;
}

unsigned flag_traits(const char *word)
{
    const char *name = NULL;
    return find_rule(word, &name)->traits;
}

static void add_flag_at(GPtrArray *to, const GPtrArray *flags, guint index)
{
    for (guint i = 0; i < flag_length(flags->pdata[index]); i++)
        strings_add(to, flags->pdata[index + i]);
}

void flags_add_with(GPtrArray *to, const GPtrArray *flags, unsigned traits)
{
    for (guint i = 0; i < flags->len; i += flag_length(flags->pdata[i]))
        if (flag_traits(flags->pdata[i]) & traits)
            add_flag_at(to, flags, i);
}

void flags_add_without(GPtrArray *to, const GPtrArray *flags, unsigned traits)
{
    for (guint i = 0; i < flags->len; i += flag_length(flags->pdata[i]))
        if (!(flag_traits(flags->pdata[i]) & traits))
            add_flag_at(to, flags, i);
}

void flags_map_paths(GPtrArray *flags, char *(*map)(const char *flag, const char *path, const void *data),
                     const void *data)
{
    for (guint i = 0; i < flags->len; i += flag_length(flags->pdata[i])) {
        const char *word = flags->pdata[i];
        bool is_input = word[0] != '-';
        if (!is_input && !(flag_traits(word) & FLAG_PATH))
            continue;
        guint at = is_input ? i : i + 1;
        g_autofree char *path = flags->pdata[at];
        flags->pdata[at] = map(is_input ? NULL : word, path, data);
    }
}

void flags_add_for_clang(GPtrArray *to, const Unit *unit)
{
    flags_add_with(to, unit->flags, FLAG_MEANING);
    // Also silences what clang takes for errors and gcc lets pass, such as old C's implicit declarations.
    strings_add_all(to, ARGV("-Wno-everything", "-x", unit_language_name(unit)));
}

bool compiler_language_of(const char *file, Language *language)
{
    const char *extension = strrchr(file, '.');
    if (!extension || !g_strv_contains(ARGV(".c", ".cc", ".cpp", ".cxx", ".c++", ".cp", ".C", ".CPP"), extension))
        return false;
    *language = g_str_equal(extension, ".c") ? LANGUAGE_C : LANGUAGE_CXX;
    return true;
}

bool compiler_is_known(const char *name)
{
    return g_regex_match_simple("^(.*-)?(cc|c\\+\\+|gcc|g\\+\\+|clang|clang\\+\\+|icx|icpx|icc|icpc)(-[0-9.]+)?$", name,
                                G_REGEX_RAW, 0);
}

bool compiler_is_for_cxx(const char *compiler)
{
    return g_regex_match_simple("(\\+\\+|cxx|icp[xc])[^/]*$", compiler, G_REGEX_RAW, 0);
}

char *compiler_for_cxx(const char *compiler)
{
    static const char *const pairs[][2] = {{"gcc", "g++"},  {"clang", "clang++"}, {"icx", "icpx"},
                                           {"icc", "icpc"}, {"mpicc", "mpicxx"},  {"cc", "c++"}};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        g_autofree char *pattern = g_strdup_printf("(?<![^-/])%s(?=(-[0-9.]+)?$)", pairs[i][0]);
        g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
        if (g_regex_match(regex, compiler, 0, NULL))
            return g_regex_replace_literal(regex, compiler, -1, 0, pairs[i][1], 0, NULL);
    }
    return g_strdup(compiler);
}

GPtrArray *compiler_words(const char *command, const char *directory)
{
    GPtrArray *words = strings_new();
    strings_split(words, command, "", NULL);
    if (g_regex_match_simple("^\\S*ccache +\\w", command, 0, 0))
        g_ptr_array_remove_index(words, 0);
    if (strchr(words->pdata[0], '/')) {
        g_autofree char *spelled = words->pdata[0];
        words->pdata[0] = g_canonicalize_filename(spelled, directory);
    }
    return words;
}

static void source_argument_free(void *data)
{
    SourceArgument *source = data;
    g_free(source->spelling);
    g_free(source);
}

// `forced` is the value of the last -x.
static void add_input(Invocation *invocation, const char *file, const char *forced)
{
    Language language = g_str_equal(forced, "c") ? LANGUAGE_C : LANGUAGE_CXX;
    if (g_str_equal(forced, "none") && compiler_language_of(file, &language)) {
        if (compiler_is_for_cxx(invocation->compiler))
            language = LANGUAGE_CXX;
    } else if (!g_strv_contains(ARGV("c", "c++"), forced)) {
        strings_add(invocation->flags, file);
        return;
    }
    SourceArgument *source = g_new(SourceArgument, 1);
    *source = (SourceArgument){.spelling = g_strdup(file), .language = language};
    g_ptr_array_add(invocation->sources, source);
}

Invocation *invocation_parse(const char *directory, const GPtrArray *words)
{
    Invocation *invocation = g_new0(Invocation, 1);
    invocation->compiler = g_strdup(words->pdata[0]);
    invocation->directory = g_strdup(directory);
    invocation->sources = g_ptr_array_new_with_free_func(source_argument_free);
    invocation->flags = strings_new();
    const char *output = NULL, *forced = "none";
    for (guint i = 1; i < words->len; i++) {
        const char *word = words->pdata[i], *name = NULL, *value = NULL;
        const FlagRule *rule = find_rule(word, &name);
        if (rule->shape == VALUE && word[strlen(name)] != '\0')
            value = word + strlen(name);
        else if (rule->shape == VALUE || rule->shape == NEXT)
            value = i + 1 < words->len ? words->pdata[++i] : "";

        invocation->compiles_only |= g_str_equal(name, "-c");
        invocation->makes_no_code |= (rule->traits & FLAG_NO_CODE) != 0;
        if (g_str_equal(name, "-o"))
            output = value;
        else if (g_str_equal(name, "-x"))
            forced = value;
        else if (rule == &input_rule)
            add_input(invocation, word, forced);
        else if (!(rule->traits & (FLAG_OUTPUT | FLAG_NO_CODE)))
            strings_add_all(invocation->flags, ARGV(name, value));
    }
    if (output || !invocation->compiles_only)
        invocation->output = g_canonicalize_filename(output ? output : "a.out", directory);
    return invocation;
}

void invocation_free(Invocation *invocation)
{
    if (!invocation)
        return;
    g_free(invocation->compiler);
    g_free(invocation->directory);
    g_free(invocation->output);
    g_ptr_array_unref(invocation->sources);
    g_ptr_array_unref(invocation->flags);
    g_free(invocation);
}

// One command can hold C and C++. gcc then ignores the other language's standard, and clang refuses it.
static bool applies_to_unit(const char *flag, Language language)
{
    if (g_str_has_prefix(flag, "-std=") || g_str_has_prefix(flag, "--std="))
        return (strstr(flag, "++") != NULL) == (language == LANGUAGE_CXX);
    return (flag_traits(flag) & (FLAG_LINKING | FLAG_MEANING)) != FLAG_LINKING;
}

Unit *unit_new(const Invocation *invocation, const SourceArgument *source)
{
    Unit *unit = g_new0(Unit, 1);
    unit->path = g_canonicalize_filename(source->spelling, invocation->directory);
    unit->directory = g_strdup(invocation->directory);
    unit->language = source->language;
    unit->compiler = g_strdup(invocation->compiler);
    unit->spelling = g_strdup(source->spelling);
    unit->flags = strings_new();
    const GPtrArray *flags = invocation->flags;
    for (guint i = 0; i < flags->len; i += flag_length(flags->pdata[i]))
        if (applies_to_unit(flags->pdata[i], source->language))
            add_flag_at(unit->flags, flags, i);
    return unit;
}

const char *unit_language_name(const Unit *unit)
{
    return unit->language == LANGUAGE_C ? "c" : "c++";
}

void unit_free(Unit *unit)
{
    g_free(unit->file);
    g_free(unit->path);
    g_free(unit->directory);
    g_free(unit->compiler);
    g_free(unit->spelling);
    g_ptr_array_unref(unit->flags);
    g_free(unit);
}

GPtrArray *compiler_parse_dependencies(const char *rule)
{
    GPtrArray *files = strings_new();
    g_autoptr(GString) name = g_string_new(NULL);
    const char *colon = strchr(rule, ':');
    for (const char *c = colon ? colon + 1 : ""; *c; c++) {
        if ((c[0] == '\\' && (c[1] == ' ' || c[1] == '#')) || (c[0] == '$' && c[1] == '$')) {
            g_string_append_c(name, *++c);
        } else if (*c != ' ' && *c != '\n' && !(c[0] == '\\' && c[1] == '\n')) {
            g_string_append_c(name, *c);
        } else if (name->len > 0) {
            strings_add(files, name->str);
            g_string_truncate(name, 0);
        }
    }
    return files;
}
