// The input is a trace record. The traced program shares its memory with the tracer, and may have scribbled on it.
#include "base/each.h"
#include "base/files.h"
#include "base/process.h"
#include "base/strings.h"
#include "fuzz.h"
#include "ir/instrument.h"
#include "ir/trace_program.h"

#include <sanitizer/lsan_interface.h>

static const char SOURCE[] = "int a[9]; static void f(int i) { a[i] += a[i - 1]; } void (*g)(int) = f;\n"
                             "int main(void) { for (int k = 0; k < 2; k++) for (int i = 1; i < 9; i++) g(i); }\n";

static TraceProgram *instrument(void)
{
    g_autofree char *source = g_build_filename(fuzz_scratch(), "main.c", NULL);
    g_autoptr(GPtrArray) bitcode = strings_new();
    g_ptr_array_add(bitcode, g_build_filename(fuzz_scratch(), "main.bc", NULL));
    g_assert(files_write(source, SOURCE, -1, NULL));
    const char *const *argv = ARGV(HEDDLE_CLANG, "-O2", "-g", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c",
                                   source, "-o", bitcode->pdata[0]);
    process_result_free(process_run(&(Process){.argv = argv}, NULL));
    IrModule *module = ir_module_load(bitcode, fuzz_scratch(), NULL);
    g_assert(module && ir_module_run_passes(module, "function(sroa)", NULL));
    const Cfg *cfg = cfg_new(module, LLVMGetNamedFunction(module->llvm, "main"));
    return trace_program_new(module, cfg->loops, NULL, fuzz_scratch(), NULL);
}

void fuzz_trace(const GString *input)
{
    static TraceProgram *program;
    if (!program) {
        __lsan_disable();
        program = instrument();
        __lsan_enable();
    }
    // Most inputs get the closing fact, which the fuzzer would be slow to find.
    g_autoptr(GString) record = g_string_new_len(input->str, (gssize)input->len);
    if (input->len % sizeof(TraceFact) != 0) {
        g_string_truncate(record, input->len - input->len % sizeof(TraceFact));
        g_string_append_len(record, (const char *)&(TraceFact){.kind = FACT_END}, sizeof(TraceFact));
    }
    g_autofree char *path = g_build_filename(program->directory, TRACE_RECORD_PREFIX "1", NULL);
    g_assert(g_file_set_contents_full(path, record->str, (gssize)record->len, G_FILE_SET_CONTENTS_NONE, 0600, NULL));

    g_autoptr(Trace) trace = trace_new(program->loops);
    TraceOutcome outcome;
    g_assert(trace_add_run(trace, program, &outcome, NULL));
    g_assert(outcome.end <= TRACE_END_FAILED);
    EACH (const CfgLoop, loop, program->loops) {
        const LoopTrace *seen = trace_loop(trace, loop);
        g_assert(outcome.end != TRACE_END_FAILED || (!seen->complete && !seen->dependences->len));
        EACH (const TraceDependence, dependence, seen->dependences)
            g_assert(LLVMIsAInstruction(dependence->source) && LLVMIsAInstruction(dependence->sink));
    }
}
