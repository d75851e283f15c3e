// Renders the loops of tests/Inputs/moves from the facts in their comments, builds the result four ways, and runs it
// against the original.
#include "base/each.h"
#include "base/files.h"
#include "base/process.h"
#include "base/strings.h"
#include "moves/region.h"
#include "source/code.h"

typedef struct {
    char *root, *original;
    SourceFile *file;
    MoveContext context;
    GPtrArray *outermost; // Loop, borrowed
    GArray *forces;
    GPtrArray *expected; // texts in the result
} Bench;

static void bench_free(Bench *bench)
{
    files_remove(bench->root);
    g_free(bench->root);
    g_free(bench->original);
    sources_free(bench->context.sources);
    g_ptr_array_unref(bench->context.loops);
    g_ptr_array_unref(bench->outermost);
    g_array_unref(bench->forces);
    g_ptr_array_unref(bench->expected);
    g_free(bench);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bench, bench_free)

// `->` and `.` lead to fields, `[]` to an array's elements, `{}` to a container's, and `&` through a reference.
static Path *parse_path(const Node *loop, const char *text)
{
    g_auto(GStrv) parts = g_regex_split_simple("(->|\\.|\\[]|\\{}|&)", text, 0, 0);
    const Decl *root = node_find_outer(loop, parts[0]);
    Path *path = path_new(!root ? ROOT_THIS : root->scope == SCOPE_GLOBAL ? ROOT_GLOBAL : ROOT_LOCAL, parts[0]);
    for (char **part = parts + 1; *part; part++) {
        PathStep step = {.kind = **part == '-'   ? PATH_POINTER
                                 : **part == '[' ? PATH_ARRAY
                                 : **part == '{' ? PATH_CONTAINER
                                 : **part == '&' ? PATH_REFERENCE
                                                 : PATH_FIELD};
        step.indexed = step.kind == PATH_ARRAY || step.kind == PATH_CONTAINER;
        step.field = g_intern_string(*part);
        if (**part && **part != '.')
            g_array_append_val(path->steps, step);
    }
    return path;
}

static void read_word(Loop *loop, const Node *statement, Storage *storage, const char *word)
{
    static const char *const operators[] = {"", "add", "multiply", "and", "or", "xor", "min", "max", "set"};
    const char *value = strchr(word, '=');
    for (ReduceOp op = REDUCE_ADD; op <= REDUCE_SET && storage->role == ROLE_REDUCTION; op++)
        if (g_str_has_prefix(word, operators[op]))
            storage->op = op;
    if (value)
        *(storage->role == ROLE_COUNTER ? &storage->step : &storage->constant) = g_strdup(value + 1);
    storage->live_out |= g_str_equal(word, "live");
    storage->always_written |= g_str_equal(word, "always");
    storage->last_tie_wins |= g_str_equal(word, "last");
    storage->in_callee |= g_str_equal(word, "callee");
    storage->value = g_str_equal(word, "float") ? VALUE_FLOAT : storage->value;
    evidence_parse(word, &storage->evidence);
    if (storage->role == ROLE_FOLLOWER) {
        g_autoptr(Path) leader = parse_path(statement, word);
        g_autofree char *name = path_text(leader);
        storage->leader = loop_find_storage(loop, name);
    }
}

static bool read_storage(Loop *loop, const Node *statement, const char *kind, const char *rest)
{
    for (Role role = ROLE_DISJOINT; role <= ROLE_CARRIED; role++) {
        if (!g_str_equal(kind, role_name(role)))
            continue;
        g_auto(GStrv) words = g_strsplit(rest, " ", -1);
        Storage *storage = storage_new(parse_path(statement, words[0]));
        storage->role = role;
        storage->evidence = EVIDENCE_PROVEN;
        storage->value = VALUE_INTEGER;
        storage->live_out = role == ROLE_REDUCTION || role == ROLE_FOLLOWER;
        for (char **word = words + 1; *word; word++)
            read_word(loop, statement, storage, *word);
        g_ptr_array_add(loop->storage, storage);
        return true;
    }
    return false;
}

static void read_hazard(Loop *loop, const char *kind, const char *rest)
{
    g_auto(GStrv) parts = g_strsplit(rest, ", ", -1);
    Hazard *hazard = g_new0(Hazard, 1);
    if (g_str_equal(kind, "exit")) {
        hazard->kind = HAZARD_EXIT;
        g_ptr_array_add(loop->exits, access_new(false, g_array_new(false, false, sizeof(Frame))));
        ((Access *)loop->exits->pdata[0])->ran = false;
    }
    if (g_str_equal(kind, "condition") || g_str_equal(kind, "exit")) {
        hazard->guard = guard_new(GUARD_CONDITION);
        hazard->guard->condition = g_strdup(rest);
    } else if (g_str_equal(kind, "apart")) {
        hazard->guard = guard_new(GUARD_APART);
        hazard->guard->first = (GuardRange){g_strdup(parts[0]), g_strdup(parts[1])};
        hazard->guard->second = (GuardRange){g_strdup(parts[2]), g_strdup(parts[3])};
    } else if (g_str_equal(kind, "distinct")) {
        hazard->guard = guard_new(GUARD_DISTINCT);
        hazard->guard->key = g_strdup(parts[0]);
        hazard->guard->key_bytes = g_strdup(parts[1]);
    } else {
        g_assert_cmpstr(kind, ==, "hazard");
    }
    loop->evidence = hazard->guard ? EVIDENCE_GUARDED : EVIDENCE_NONE;
    g_ptr_array_add(loop->hazards, hazard);
}

static void read_loop(Bench *bench, const Token *comment)
{
    Location where = source_location(bench->file, source_token_after(bench->file, comment->span.end)->span.begin);
    const Node *statement = sources_loop(bench->context.sources, where, NULL);
    g_assert_nonnull(statement);
    Loop *loop = loop_new(where, "sample");
    loop->analysed = loop->counted = true;
    loop->evidence = EVIDENCE_PROVEN;
    loop->share = loop->seconds = 1;
    loop->invocations = 1;
    loop->iterations = loop->fewest_trips = loop->most_trips = 100000;
    g_ptr_array_add(bench->context.loops, loop);
    g_ptr_array_add(bench->outermost, loop);

    g_autofree char *text = source_text(bench->file, comment->span);
    g_auto(GStrv) items = g_regex_split_simple("^/.@\\s*|;\\s*|\\s*\\*/$", text, 0, 0);
    for (char **item = items; *item; item++) {
        if (!**item)
            continue;
        g_auto(GStrv) words = g_strsplit(*item, " ", 2);
        const char *kind = words[0], *rest = words[1] ? words[1] : "";
        g_autofree char *option = g_strdup_printf("%s:%u=%s", where.file, where.line, rest);
        Force force;
        if (g_str_equal(kind, "force") && force_parse(option, &force, NULL))
            g_array_append_val(bench->forces, force);
        else if (g_str_equal(kind, "expect"))
            strings_add(bench->expected, rest);
        else if (g_str_equal(kind, "inner"))
            g_ptr_array_remove(bench->outermost, loop);
        else if (!read_storage(loop, statement, kind, rest))
            read_hazard(loop, kind, rest);
    }
}

static Bench *bench_new(const char *name, const char *text)
{
    Bench *bench = g_new0(Bench, 1);
    bench->root = g_dir_make_tmp("heddle-moves-XXXXXX", NULL);
    bench->original = g_build_filename(bench->root, name, NULL);
    g_assert_true(files_write(bench->original, text, -1, NULL));
    bench->context = (MoveContext){.sources = sources_new(bench->root), .evidence = EVIDENCE_TESTED, .threads = 2};
    bench->context.loops = g_ptr_array_new_with_free_func((GDestroyNotify)loop_free);
    bench->outermost = g_ptr_array_new();
    bench->forces = g_array_new(false, false, sizeof(Force));
    bench->expected = strings_new();
    sources_add_unit(bench->context.sources, name, ".", NULL);
    bench->file = sources_file(bench->context.sources, name);
    for (guint i = 0; i < bench->file->tokens->len; i++) {
        const Token *token = &g_array_index(bench->file->tokens, Token, i);
        if (token->kind == TOKEN_COMMENT && text[token->span.begin + 2] == '@')
            read_loop(bench, token);
    }
    return bench;
}

static char *bench_render(const Bench *bench)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Plan) plan = plan_new();
    EACH (Loop, loop, bench->outermost) {
        LoopPlan *steps = moves_force(&bench->context, loop, bench->forces, NULL, &error);
        g_assert_no_error(error);
        plan_set(plan, steps);
    }
    g_autoptr(GPtrArray) files = moves_render(&bench->context, plan, &error);
    g_assert_no_error(error);
    GBytes *after = ((EditedFile *)files->pdata[0])->after;
    char *text = g_strndup(g_bytes_get_data(after, NULL), g_bytes_get_size(after));
    g_test_message("%s", text);
    // Without the comments, which hold the expected texts themselves.
    g_autoptr(GRegex) facts = g_regex_new("//@[^\\n]*|/\\*@.*?\\*/", G_REGEX_DOTALL, 0, NULL);
    g_autofree char *code = g_regex_replace_literal(facts, text, -1, 0, "", 0, NULL);
    EACH (char, expected, bench->expected)
        g_assert_cmpstr(strstr(code, expected) ? expected : "", ==, expected);
    return text;
}

// What the program prints for no iteration, one, a few and many.
static char *behaviour(const Bench *bench, const char *compiler, const char *flags, const char *source)
{
    g_autofree char *script = g_strdup_printf("%s -O1 -Wall -Werror -Wno-unknown-pragmas %s %s -o program && "
                                              "for n in 0 1 7 1000; do ./program $n || exit; done",
                                              compiler, flags, source);
    g_autoptr(GError) error = NULL;
    Process process = {.argv = ARGV("sh", "-c", script),
                       .directory = bench->root,
                       .environment = ARGV("OMP_NUM_THREADS=3", "OMP_WAIT_POLICY=passive")};
    g_autoptr(ProcessResult) result = process_run_checked(&process, script, &error);
    g_assert_no_error(error);
    return g_strdup(result->out->str);
}

static void check_sample(const char *name, const char *standard)
{
    g_autofree char *here = g_path_get_dirname(__FILE__), *text = NULL;
    g_autofree char *path = g_build_filename(here, "..", "Inputs", "moves", name, NULL);
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_autoptr(Bench) bench = bench_new(name, text);
    const char *compilers[] = {bench->file->cxx ? "g++" : "gcc", bench->file->cxx ? HEDDLE_CLANGXX : HEDDLE_CLANG};
    g_autofree char *expected = behaviour(bench, compilers[0], standard, name), *rewritten = bench_render(bench);
    g_assert_true(files_write(bench->original, rewritten, -1, NULL));
    for (guint way = 0; way < 4; way++) {
        g_autofree char *flags = g_strconcat(standard, way < 2 ? " -fopenmp" : "", NULL);
        g_autofree char *actual = behaviour(bench, compilers[way % 2], flags, name);
        g_assert_cmpstr(actual, ==, expected);
    }
}

static void test_headers(void)
{
    check_sample("headers.c", "-std=c99");
}

static void test_storage(void)
{
    check_sample("storage.c", "-std=c89 -pedantic");
}

static void test_objects(void)
{
    check_sample("objects.cpp", "-std=c++11");
}

static void test_bindings(void)
{
    check_sample("bindings.cpp", "-std=c++17");
}

static Bench *bench_around(const char *loop)
{
    g_autofree char *text = g_strdup_printf(
        "int g; _Thread_local int own;\nvoid f(int n, int *a) { double sum = 0; int big[1000000];\n%s\n}\n", loop);
    return bench_new("a.c", text);
}

// The first reason why the parallel shape is not offered; NULL if it is.
static const char *refusal(const Bench *bench, Evidence *evidence)
{
    Loop *loop = bench->outermost->pdata[0];
    g_ptr_array_set_size(loop->reasons, 0);
    g_autoptr(Site) site = site_new(&bench->context, loop, NULL);
    g_autoptr(GPtrArray) offers = g_ptr_array_new_with_free_func((GDestroyNotify)offer_free);
    move_find("parallel")->offer(site, offers);
    if (offers->len == 0)
        return ((Reason *)loop->reasons->pdata[0])->message;
    *evidence = offer_evidence(offers->pdata[0], NULL);
    return NULL;
}

static void test_refusals(void)
{
    static const char *const cases[][2] = {
        {"/*@*/ for (int i = 0; i < n; i++) if (a[i]) break;", "line 3 leaves the loop"},
        {"/*@*/ for (int i = 1; i < n; i *= 2) a[i] = 0;", "cannot be counted"},
        {"/*@ carried sum */ for (int i = 0; i < n; i++) a[i] = sum += i;", "use `sum` in order"},
        {"/*@ reduction sum add float */ for (int i = 0; i < n; i++) sum += i;", "last digits"},
        {"/*@ counter g callee */ for (g = 0; g < n; g++) a[g] = 0;", "another name"},
        {"/*@ hazard */ for (int i = 0; i < n; i++) a[a[i]] = 0;", "independent"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Bench) bench = bench_around(cases[i][0]);
        bench->context.exact = true;
        Evidence evidence;
        const char *reason = refusal(bench, &evidence);
        g_assert_cmpstr(reason && strstr(reason, cases[i][1]) ? cases[i][1] : reason, ==, cases[i][1]);
    }
}

static void test_no_shape_takes_a_thread_local(void)
{
    g_autoptr(Bench) bench = bench_around("/*@*/ for (int i = 0; i < n; i++) a[i] = own;");
    Loop *loop = bench->outermost->pdata[0];
    g_autoptr(GPtrArray) offers = moves_offer(&bench->context, loop);
    g_assert_cmpuint(offers->len, ==, 0);
    g_assert_nonnull(strstr(((Reason *)loop->reasons->pdata[0])->message, "thread-local"));
}

static void test_evidence(void)
{
    g_autoptr(Bench) bench = bench_around("/*@ hazard */ for (int i = 0; i < n; i++) a[a[i]] = 0;");
    g_autoptr(GArray) assumed = g_array_new(false, false, sizeof(Location));
    g_array_append_val(assumed, ((Location){"./a.c", 3, 0}));
    bench->context.assumed = assumed;
    Evidence evidence = EVIDENCE_NONE;
    g_assert_null(refusal(bench, &evidence));
    g_assert_cmpint(evidence, ==, EVIDENCE_ASSUMED);

    g_autoptr(Bench) traced = bench_around("/*@ scratch sum tested */ for (int i = 0; i < n; i++) a[i] = sum = i;");
    g_assert_null(refusal(traced, &evidence));
    g_assert_cmpint(evidence, ==, EVIDENCE_TESTED);
    traced->context.evidence = EVIDENCE_GUARDED;
    g_assert_nonnull(refusal(traced, &evidence));
}

static void test_large_array_stays_off_the_stack(void)
{
    g_autoptr(Bench) bench = bench_around("/*@ scratch big[] */ for (int i = 0; i < n; i++) a[i] = big[i % 9] = i;");
    Loop *loop = bench->outermost->pdata[0];
    g_autoptr(Site) site = site_new(&bench->context, loop, NULL);
    Choice *choice = choice_new(MOVE_STORAGE, "big[]");
    move_find("private")->propose(site, loop->storage->pdata[0], choice);
    g_assert_cmpuint(choice->alternatives->len, ==, 0);
    choice_free(choice);
}

static void test_force(void)
{
    Force force;
    g_assert_true(force_parse("dir/a:b.c:12=reduction(p->sum[]):sum", &force, NULL));
    g_assert_true(location_equal(force.where, (Location){g_intern_string("dir/a:b.c"), 12, 0}));
    g_assert_true(step_equal(force.step, step_make("reduction", "p->sum[]", "sum")));
    g_assert_false(force_parse("a.c:12=faster", &force, NULL));
    g_assert_false(force_parse("a.c=parallel", &force, NULL));
    g_assert_false(moves_place_matches((Location){"a.c", 3, 0}, (Location){"data.c", 3, 1}));

    static const char *const refused[][2] = {
        {"force schedule:often", "schedule:often does not apply"},
        {"force replicate", "replicate does not apply"},
        {"force tiles:2,2", "tiles:2,2 does not apply"},
        {"force speculate; force threshold:4", "threshold:4 does not apply"},
        {"force schedule:often; force speculate", "schedule:often does not apply"},
        {"force schedule:block; force wavefront", "wavefront does not apply"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        g_autofree char *loop = g_strdup_printf("/*@ %s */ for (int i = 0; i < n; i++) a[i] = 0;", refused[i][0]);
        g_autoptr(Bench) bench = bench_around(loop);
        g_autoptr(GError) error = NULL;
        g_assert_null(moves_force(&bench->context, bench->outermost->pdata[0], bench->forces, NULL, &error));
        g_assert_cmpstr(strstr(error->message, refused[i][1]) ? refused[i][1] : error->message, ==, refused[i][1]);
    }
}

static void test_helper_stands_once_above_its_earliest_user(void)
{
    g_autoptr(Bench) bench = bench_new("a.c", "int f(void) { return 1; }\nint g(void) { return 2; }\n");
    g_autoptr(Rewrite) rewrite = rewrite_new(&bench->context);
    edits_insert(rewrite->edits, bench->file, 0, "static ");
    for (guint i = 2; i-- > 0;)
        rewrite_helper(rewrite, node_child(bench->file->root, i), "key", "int helper;\n");
    edits_include(rewrite->edits, node_child(bench->file->root, 0), "<stddef.h>");
    rewrite_finish(rewrite);
    g_autofree char *text = edits_text(rewrite->edits, bench->file, (Span){0, bench->file->length});
    g_assert_cmpstr(
        text, ==, "#include <stddef.h>\nint helper;\n\nstatic int f(void) { return 1; }\nint g(void) { return 2; }\n");
}

static void test_plan_round_trip(void)
{
    Step steps[] = {step_make("parallel", NULL, NULL), step_make("private", "t", NULL),
                    step_make("schedule", NULL, "block")};
    g_autoptr(Plan) plan = plan_new(), shuffled = plan_new();
    for (guint line = 1; line <= 2; line++) {
        LoopPlan *loop = loop_plan_new((Location){g_intern_string("a.c"), line, 1});
        LoopPlan *other = loop_plan_new((Location){g_intern_string("a.c"), 3 - line, 1});
        for (guint i = 0; i < 3; i++) {
            loop_plan_add(loop, steps[i]);
            loop_plan_add(other, steps[(3 - i) % 3]);
        }
        plan_set(plan, loop);
        plan_set(shuffled, other);
    }
    json_t *json = plan_to_json(shuffled);
    g_autoptr(Plan) loaded = plan_from_json(json, NULL);
    g_autofree char *key = plan_key(plan), *loaded_key = plan_key(loaded);
    g_assert_cmpstr(key, ==, loaded_key);
    json_object_del(json_array_get(json_object_get(json, "loops"), 0), "line");
    g_assert_null(plan_from_json(json, NULL));
    json_decref(json);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/moves/headers", test_headers);
    g_test_add_func("/moves/storage", test_storage);
    g_test_add_func("/moves/objects", test_objects);
    g_test_add_func("/moves/bindings", test_bindings);
    g_test_add_func("/moves/refusals", test_refusals);
    g_test_add_func("/moves/no-shape-takes-a-thread-local", test_no_shape_takes_a_thread_local);
    g_test_add_func("/moves/evidence", test_evidence);
    g_test_add_func("/moves/large-array-stays-off-the-stack", test_large_array_stays_off_the_stack);
    g_test_add_func("/moves/force", test_force);
    g_test_add_func("/moves/helper-stands-once", test_helper_stands_once_above_its_earliest_user);
    g_test_add_func("/moves/plan-round-trip", test_plan_round_trip);
    return g_test_run();
}
