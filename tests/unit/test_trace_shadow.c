// The tracer against brute force, on a program that accesses memory at random and prints all that it does. The brute
// force keeps every access of every byte, with the iterations it was made in. Loops and accesses go by their lines.
#include "trace_fixture.h"

#include <stdio.h>

enum { SEEDS = 96, ARENA_BYTES = 1024, MOST_DEPTH = 8 };

typedef struct {
    unsigned line, iterations;
} Invocation;

typedef struct {
    unsigned line, depth; // line 0: there was no such access
    const Invocation *invocations[MOST_DEPTH];
    unsigned iterations[MOST_DEPTH];
} Moment;

typedef struct {
    GArray *writes, *reads; // Moment; the reads since the last write
} Byte;

typedef struct {
    Byte bytes[ARENA_BYTES];
    Moment now;
    GPtrArray *invocations;
    GHashTable *facts;
} Oracle;

// Facts are texts, each with its least distance or its count.
static GHashTable *facts_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void note(GHashTable *facts, const char *kind, unsigned loop, unsigned source, unsigned sink, guint64 value)
{
    char *text = g_strdup_printf("%s in %u: %u > %u", kind, loop, source, sink);
    guint64 known = GPOINTER_TO_SIZE(g_hash_table_lookup(facts, text));
    value = g_str_equal(kind, "count") ? known + value : known ? MIN(known, value) : value;
    g_hash_table_insert(facts, text, GSIZE_TO_POINTER(value));
}

static bool same_invocation(const Moment *a, const Moment *b, unsigned level)
{
    return level < a->depth && level < b->depth && a->invocations[level] == b->invocations[level];
}

static void note_carried(Oracle *oracle, const char *kind, const Moment *then)
{
    const Moment *now = &oracle->now;
    for (unsigned level = 0; same_invocation(then, now, level); level++)
        if (then->iterations[level] != now->iterations[level])
            note(oracle->facts, kind, now->invocations[level]->line, then->line, now->line,
                 now->iterations[level] - then->iterations[level]);
}

static Moment last_write(const Byte *byte)
{
    return byte->writes->len ? g_array_index(byte->writes, Moment, byte->writes->len - 1) : (Moment){0};
}

static void note_liveness(Oracle *oracle, const Byte *byte)
{
    Moment write = last_write(byte);
    for (unsigned level = 0; level < write.depth; level++) {
        if (same_invocation(&write, &oracle->now, level))
            continue;
        const Invocation *ended = write.invocations[level];
        note(oracle->facts, "live", ended->line, 0, write.line, 1);
        for (guint i = 0; i < byte->writes->len && write.iterations[level] != ended->iterations; i++) {
            const Moment *other = &g_array_index(byte->writes, Moment, i);
            if (same_invocation(other, &write, level) && other->iterations[level] != write.iterations[level])
                note(oracle->facts, "early", ended->line, 0, write.line, 1);
        }
    }
}

static void read_byte(Oracle *oracle, Byte *byte)
{
    const Moment *now = &oracle->now;
    Moment write = last_write(byte);
    note_carried(oracle, "flow", &write);
    note_liveness(oracle, byte);
    for (unsigned level = 0; level < now->depth; level++) {
        if (!same_invocation(&write, now, level))
            note(oracle->facts, "initial", now->invocations[level]->line, 0, now->line, 1);
        if (!same_invocation(&write, now, level) || write.iterations[level] != now->iterations[level])
            note(oracle->facts, "exposed", now->invocations[level]->line, 0, now->line, 1);
    }
    g_array_append_val(byte->reads, *now);
}

static void write_byte(Oracle *oracle, Byte *byte)
{
    Moment write = last_write(byte);
    note_carried(oracle, "output", &write);
    for (guint i = 0; i < byte->reads->len; i++)
        note_carried(oracle, "anti", &g_array_index(byte->reads, Moment, i));
    g_array_set_size(byte->reads, 0);
    g_array_append_val(byte->writes, oracle->now);
}

static void replay(Oracle *oracle, const char *event)
{
    Moment *now = &oracle->now;
    unsigned offset = 0, bytes = 0;
    g_assert_cmpint(sscanf(event + 1, "%u %u %u", &now->line, &offset, &bytes), >=, 1);
    if (*event == 'E') {
        Invocation *invocation = g_memdup2(&(Invocation){now->line, 0}, sizeof *invocation);
        g_ptr_array_add(oracle->invocations, invocation);
        now->invocations[now->depth++] = invocation;
    } else if (*event == 'I') {
        now->iterations[now->depth - 1] = ++((Invocation *)now->invocations[now->depth - 1])->iterations;
        note(oracle->facts, "count", now->line, 0, 0, 1);
    } else if (*event == 'X') {
        now->depth--;
    } else {
        for (unsigned level = 0; level < now->depth; level++)
            note(oracle->facts, "count", now->invocations[level]->line, 0, now->line, 1);
        for (unsigned i = offset; i < offset + bytes; i++)
            (*event == 'R' ? read_byte : write_byte)(oracle, &oracle->bytes[i]);
    }
}

static GHashTable *expected_facts(const char *log)
{
    g_autofree Oracle *oracle = g_new0(Oracle, 1);
    g_autoptr(GPtrArray) arrays = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GPtrArray) invocations = oracle->invocations = g_ptr_array_new_with_free_func(g_free);
    oracle->facts = facts_new();
    for (Byte *byte = oracle->bytes; byte < oracle->bytes + ARENA_BYTES; byte++) {
        g_ptr_array_add(arrays, byte->writes = g_array_new(FALSE, FALSE, sizeof(Moment)));
        g_ptr_array_add(arrays, byte->reads = g_array_new(FALSE, FALSE, sizeof(Moment)));
    }
    g_auto(GStrv) events = g_strsplit(log, "\n", -1);
    for (GStrv event = events; **event; event++)
        replay(oracle, *event);
    return oracle->facts;
}

static GHashTable *traced_facts(const Subject *subject, const Trace *trace)
{
    const IrModule *module = subject->sample->module;
    GHashTable *facts = facts_new();
    EACH (CfgLoop, loop, subject->loops) {
        const LoopTrace *seen = trace_loop(trace, loop);
        unsigned line = loop->where.line;
        if (seen->iterations)
            note(facts, "count", line, 0, 0, seen->iterations);
        EACH (TraceDependence, found, seen->dependences)
            note(facts, dependence_kind_name(found->kind), line, debug_location(module, found->source).line,
                 debug_location(module, found->sink).line, found->distance);
        EACH (TraceAccess, access, seen->accesses) {
            const char *kinds[] = {"exposed", "initial", "live", "early"};
            bool holds[] = {access->exposed, access->read_initial, access->live_out, access->live_out_early};
            unsigned at = debug_location(module, access->instruction).line;
            note(facts, "count", line, 0, at, access->count);
            for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
                if (holds[i])
                    note(facts, kinds[i], line, 0, at, 1);
        }
    }
    return facts;
}

// One seed in four makes the program access single bytes. Half of those runs get narrow cells.
static bool has_narrow_cells(unsigned seed)
{
    return seed % 4 == 0 && seed < SEEDS / 2;
}

// Distances are lower bounds for anti-dependences, and in narrow cells.
static void assert_same_facts(GHashTable *expected, GHashTable *traced, unsigned seed)
{
    GHashTableIter each;
    gpointer fact = NULL, value = NULL;
    for (g_hash_table_iter_init(&each, traced); g_hash_table_iter_next(&each, &fact, &value);) {
        gsize truth = GPOINTER_TO_SIZE(g_hash_table_lookup(expected, fact)), given = GPOINTER_TO_SIZE(value);
        bool bound = g_str_has_prefix(fact, "anti") || (has_narrow_cells(seed) && !g_str_has_prefix(fact, "count"));
        if (bound ? given > truth : given != truth)
            g_error("seed %u: '%s' is %zu, and should be %zu", seed, (char *)fact, given, truth);
    }
    for (g_hash_table_iter_init(&each, expected); g_hash_table_iter_next(&each, &fact, NULL);)
        if (!g_hash_table_contains(traced, fact))
            g_error("seed %u: '%s' was missed", seed, (char *)fact);
}

static GHashTable *arena_accesses(const Subject *subject)
{
    GHashTable *watched = g_hash_table_new(NULL, NULL);
    EACH (Cfg, cfg, subject->cfgs)
        EACH (CfgBlock, block, cfg->blocks)
            EACH_INSTRUCTION (instruction, block->llvm)
                if (LLVMIsAMemSetInst(instruction) ||
                    ((LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction)) && LLVMGetVolatile(instruction)))
                    g_hash_table_add(watched, instruction);
    return watched;
}

static void test_against_brute_force(void)
{
    g_autoptr(Subject) subject = subject_new("random_accesses.c", ARGV("1"), "LOOP(");
    g_autoptr(GHashTable) watched = arena_accesses(subject);
    const Build *build = NULL;
    g_autoptr(TraceProgram) program = subject_instrument(subject, watched, &build);
    guint compared = 0;
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        TraceLimits limits = {.bytes = 1U << 30, .ticks = 10000, .exact_byte_pages = has_narrow_cells(seed) ? 0 : 2};
        g_assert_true(trace_program_limit(program, limits, NULL));
        g_autofree char *argument = g_strdup_printf("%u", seed);
        g_autoptr(ProcessResult) run = process_run(&(Process){.argv = ARGV(build->executable, argument)}, NULL);
        g_autoptr(Trace) trace = trace_new(subject->loops);
        TraceOutcome outcome;
        g_assert_true(trace_add_run(trace, program, &outcome, NULL));
        g_assert_cmpint(outcome.end, ==, TRACE_END_WHOLE);
        g_autoptr(GHashTable) expected = expected_facts(run->out->str);
        g_autoptr(GHashTable) traced = traced_facts(subject, trace);
        assert_same_facts(expected, traced, seed);
        compared += g_hash_table_size(expected);
    }
    g_assert_cmpuint(compared, >, SEEDS * 50UL);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/trace/against-brute-force", test_against_brute_force);
    return g_test_run();
}
