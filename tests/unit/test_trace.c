#include "discover/trace.h"
#include "trace_fixture.h"

static const TraceLimits AMPLE = {.bytes = 1U << 30, .ticks = 10000, .recursion = 2};

static Trace *trace_all(const Subject *subject, GHashTable *watched, double seconds)
{
    g_autoptr(GError) error = NULL;
    TraceRequest request = {subject->sample->module, subject->loops, watched, seconds, 0};
    Trace *trace = trace_loops(subject->sample->project, subject->sample->reference, &request, &error);
    g_assert_no_error(error);
    return trace;
}

static const char *name_of(const Subject *subject, LLVMValueRef instruction)
{
    return sample_name_at(subject->sample, debug_location(subject->sample->module, instruction));
}

static const LoopTrace *loop_named(const Subject *subject, const Trace *trace, const char *name)
{
    EACH (CfgLoop, loop, subject->loops)
        if (g_str_equal(sample_name_at(subject->sample, loop->where), name))
            return trace_loop(trace, loop);
    g_error("there is no loop '%s'", name);
}

// The last instruction on the named line for which `is_kind` holds.
static LLVMValueRef instruction_named(const Subject *subject, const char *name, LLVMValueRef (*is_kind)(LLVMValueRef))
{
    LLVMValueRef found = NULL;
    EACH (Cfg, cfg, subject->cfgs)
        EACH (CfgBlock, block, cfg->blocks)
            EACH_INSTRUCTION (instruction, block->llvm)
                if (is_kind(instruction) && g_str_equal(name_of(subject, instruction), name))
                    found = instruction;
    g_assert_nonnull(found);
    return found;
}

static const TraceAccess *access_named(const Subject *subject, const Trace *trace, const char *loop, const char *name,
                                       LLVMValueRef (*is_kind)(LLVMValueRef))
{
    return trace_access(loop_named(subject, trace, loop), instruction_named(subject, name, is_kind));
}

// Holds each loop to the list in its comment.
static void assert_dependences(const Subject *subject, const Trace *trace)
{
    EACH (CfgLoop, loop, subject->loops) {
        const char *line = subject->sample->lines[loop->where.line - 1];
        const char *list = strchr(strstr(line, "// @"), ':') + 1;
        g_auto(GStrv) expected = g_strsplit(list, ",", -1);
        g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        EACH (TraceDependence, found, trace_loop(trace, loop)->dependences) {
            char *text =
                g_strdup_printf(" %s %s>%s %lu", dependence_kind_name(found->kind), name_of(subject, found->source),
                                name_of(subject, found->sink), found->distance);
            if (!g_strv_contains((const char *const *)expected, text))
                g_error("unexpected%s (line %u) in\n%s", text,
                        debug_location(subject->sample->module, found->sink).line, line);
            g_hash_table_add(seen, text);
        }
        if (g_hash_table_size(seen) != g_strv_length(expected))
            g_error("only %u dependences in\n%s", g_hash_table_size(seen), line);
        g_assert_true(trace_loop(trace, loop)->complete);
    }
}

static void assert_accesses(const Subject *subject, const Trace *trace)
{
    const TraceAccess *update = access_named(subject, trace, "time", "update", LLVMIsALoadInst);
    g_assert_cmpuint(update->count, ==, 60);
    g_assert_true(update->exposed && update->read_initial);
    g_assert_false(access_named(subject, trace, "fresh", "zeroed", LLVMIsALoadInst)->exposed);
    g_assert_cmpuint(access_named(subject, trace, "copying", "copy", LLVMIsAMemCpyInst)->count, ==, 19);
    g_assert_cmpuint(access_named(subject, trace, "recursive", "leaf", LLVMIsAStoreInst)->count, ==, 128);

    const TraceAccess *always = access_named(subject, trace, "outliving", "always", LLVMIsAStoreInst);
    const TraceAccess *sometimes = access_named(subject, trace, "outliving", "sometimes", LLVMIsAStoreInst);
    g_assert_true(always->live_out && !always->live_out_early);
    g_assert_true(sometimes->live_out && sometimes->live_out_early);
    g_assert_false(access_named(subject, trace, "outliving", "unread", LLVMIsAStoreInst)->live_out);

    // Each of 20 writes shares its bin with 4 others.
    g_assert_cmpfloat_with_epsilon(access_named(subject, trace, "histogram", "bin", LLVMIsAStoreInst)->density, 80,
                                   1e-6);
    g_assert_cmpfloat(access_named(subject, trace, "histogram", "own", LLVMIsAStoreInst)->density, ==, 0);
}

static void assert_coverage(const Subject *subject, const Trace *trace)
{
    LLVMBasicBlockRef leaf = LLVMGetInstructionParent(instruction_named(subject, "leaf", LLVMIsAStoreInst));
    LLVMBasicBlockRef never = LLVMGetInstructionParent(instruction_named(subject, "never", LLVMIsACallInst));
    g_assert_true(trace_ran_block(loop_named(subject, trace, "recursive"), leaf));
    g_assert_false(trace_ran_block(loop_named(subject, trace, "map"), leaf));
    g_assert_false(trace_ran_block(loop_named(subject, trace, "exiting"), never));

    const LoopTrace *map = loop_named(subject, trace, "map");
    EACH (CfgBlock, next, map->loop->header->successors) {
        g_assert_true(trace_took_edge(map, map->loop->header->llvm, next->llvm));
        g_assert_true(trace_ran_block(map, next->llvm) == cfg_loop_contains(map->loop, next));
    }
}

static void test_c(void)
{
    g_autoptr(Subject) subject = subject_new("traced.c", NULL, "// @");
    g_autoptr(Trace) trace = trace_all(subject, NULL, 1);
    assert_dependences(subject, trace);
    assert_accesses(subject, trace);
    assert_coverage(subject, trace);
    g_assert_cmpuint(loop_named(subject, trace, "space")->invocations, ==, 3);
    g_assert_cmpuint(loop_named(subject, trace, "space")->iterations, ==, 60);
    g_assert_cmpuint(loop_named(subject, trace, "abandoned")->iterations, ==, 4);

    g_autoptr(GHashTable) watched = g_hash_table_new(NULL, NULL);
    g_hash_table_add(watched, instruction_named(subject, "set", LLVMIsAStoreInst));
    g_autoptr(Trace) narrow = trace_all(subject, watched, 1);
    g_assert_cmpuint(loop_named(subject, narrow, "private")->dependences->len, ==, 1);
    g_assert_cmpuint(loop_named(subject, narrow, "recurrence")->accesses->len, ==, 0);
}

static void test_containers(void)
{
    g_autoptr(Subject) subject = subject_new("scratch.cpp", NULL, "// @");
    g_autoptr(Trace) trace = trace_all(subject, NULL, 1);
    assert_dependences(subject, trace);
}

static LLVMValueRef is_indirect_call(LLVMValueRef instruction)
{
    return ir_is_call(instruction) && !ir_callee(instruction) ? instruction : NULL;
}

static void test_exceptions_and_virtual_calls(void)
{
    g_autoptr(Subject) subject = subject_new("thrown.cpp", NULL, "// @");
    g_autoptr(Trace) trace = trace_all(subject, NULL, 1);
    const LoopTrace *fill = loop_named(subject, trace, "fill"), *attempts = loop_named(subject, trace, "attempts");
    g_assert_cmpuint(fill->invocations, ==, 3);
    g_assert_cmpuint(fill->dependences->len, ==, 0);
    g_assert_cmpuint(attempts->iterations, ==, 3);
    g_assert_true(access_named(subject, trace, "attempts", "cell", LLVMIsAStoreInst)->density > 0);
    g_assert_true(
        trace_ran_block(fill, LLVMGetInstructionParent(instruction_named(subject, "throw", LLVMIsAStoreInst))));

    guint unwound = 0;
    EACH (CfgBlock, block, attempts->loop->blocks) {
        LLVMValueRef invoke = LLVMIsAInvokeInst(LLVMGetBasicBlockTerminator(block->llvm));
        if (invoke && trace_took_edge(attempts, block->llvm, LLVMGetUnwindDest(invoke))) {
            g_assert_false(trace_took_edge(attempts, block->llvm, LLVMGetNormalDest(invoke)));
            unwound++;
        }
    }
    g_assert_cmpuint(unwound, ==, 1);

    bool unknown = true;
    g_autoptr(GPtrArray) targets = trace_call_targets(
        loop_named(subject, trace, "shapes"), instruction_named(subject, "virtual", is_indirect_call), &unknown);
    g_assert_false(unknown);
    g_assert_cmpuint(targets->len, ==, 2);
    g_assert_cmpstr(ir_name(targets->pdata[0]), ==, "_ZN4Line4areaEi");
    g_assert_cmpstr(ir_name(targets->pdata[1]), ==, "_ZN6Square4areaEi");
}

static Trace *run_limited(const Subject *subject, const TraceProgram *program, const Build *build, const char *rounds,
                          TraceLimits limits, TraceEnd expected)
{
    g_assert_true(trace_program_limit(program, limits, NULL));
    process_result_free(process_run(&(Process){.argv = ARGV(build->executable, rounds)}, NULL));
    Trace *trace = trace_new(subject->loops);
    TraceOutcome outcome;
    g_assert_true(trace_add_run(trace, program, &outcome, NULL));
    g_assert_cmpint(outcome.end, ==, expected);
    g_assert_true(loop_named(subject, trace, "cells")->complete == (expected == TRACE_END_WHOLE));
    return trace;
}

static void test_limits(void)
{
    g_autoptr(Subject) subject = subject_new("endless.c", ARGV("20", "2"), "// @");
    g_autoptr(Trace) hurried = trace_all(subject, NULL, 0);
    g_assert_cmpuint(loop_named(subject, hurried, "rounds")->invocations, ==, 1);
    g_autoptr(Trace) both = trace_all(subject, NULL, 100);
    g_assert_cmpuint(loop_named(subject, both, "rounds")->iterations, ==, 22);

    const Build *build = NULL;
    g_autoptr(TraceProgram) program = subject_instrument(subject, NULL, &build);
    trace_free(run_limited(subject, program, build, "20", AMPLE, TRACE_END_WHOLE));
    trace_free(
        run_limited(subject, program, build, "20", (TraceLimits){.bytes = 17000, .ticks = 10000}, TRACE_END_MEMORY));
    g_autoptr(Trace) stopped = run_limited(subject, program, build, "2000000000",
                                           (TraceLimits){.bytes = AMPLE.bytes, .ticks = 3}, TRACE_END_TIME);
    g_assert_cmpuint(loop_named(subject, stopped, "rounds")->dependences->len, ==, 2);

    // Sampling leaves the first loops early, and still reaches the last.
    g_autoptr(Trace) sampled =
        run_limited(subject, program, build, "40000",
                    (TraceLimits){.bytes = AMPLE.bytes, .ticks = 10000, .loop_ticks = 2}, TRACE_END_SAMPLED);
    g_assert_cmpuint(loop_named(subject, sampled, "rounds")->iterations, <, 40000);
    g_assert_cmpuint(loop_named(subject, sampled, "cells")->dependences->len, ==, 0);
    g_assert_cmpuint(loop_named(subject, sampled, "late")->dependences->len, ==, 2);
}

static Trace *run_thinned(const Subject *subject, const TraceProgram *program, const Build *build, const char *ending,
                          TraceEnd expected)
{
    TraceLimits limits = AMPLE;
    limits.repeater_ticks = limits.traced_repeater_ticks = 1;
    g_assert_true(trace_program_limit(program, limits, NULL));
    g_autoptr(ProcessResult) run = process_run(&(Process){.argv = ARGV(build->executable, ending)}, NULL);
    g_assert_cmpstr(run->out->str, ==, "20000 20000 200\n");
    Trace *trace = trace_new(subject->loops);
    TraceOutcome outcome;
    g_assert_true(trace_add_run(trace, program, &outcome, NULL));
    g_assert_cmpint(outcome.end, ==, expected);
    return trace;
}

// Tracing all 20,000 rounds would take dozens of ticks on any machine.
static void test_thinning(void)
{
    g_autoptr(Subject) subject = subject_new("stepped.c", ARGV("return"), "// @");
    const Build *build = NULL;
    g_autoptr(TraceProgram) program = subject_instrument(subject, NULL, &build);
    g_autoptr(Trace) trace = run_thinned(subject, program, build, "return", TRACE_END_THINNED);
    const LoopTrace *cells = loop_named(subject, trace, "cells"), *rare = loop_named(subject, trace, "rare");
    g_assert_true(cells->complete);
    g_assert_cmpuint(cells->invocations, <, 20000);
    g_assert_cmpuint(cells->iterations, ==, cells->invocations * 4000);
    g_assert_cmpuint(cells->dependences->len, ==, 0);
    g_assert_true(rare->complete);
    g_assert_cmpuint(rare->dependences->len, ==, 2);
    g_assert_false(loop_named(subject, trace, "steps")->complete);
    g_assert_true(loop_named(subject, trace, "late")->complete);

    g_autoptr(Trace) cut = run_thinned(subject, program, build, "exit", TRACE_END_RESTING);
    g_assert_false(loop_named(subject, cut, "cells")->complete);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/trace/c", test_c);
    g_test_add_func("/trace/containers", test_containers);
    g_test_add_func("/trace/exceptions-and-virtual-calls", test_exceptions_and_virtual_calls);
    g_test_add_func("/trace/limits", test_limits);
    g_test_add_func("/trace/thinning", test_thinning);
    return g_test_run();
}
