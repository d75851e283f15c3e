#include "ir/trace_program.h"

#include "base/error.h"
#include "base/files.h"
#include "ir/trace_control.h"
#include "ir/trace_twin.h"

#include <unistd.h>

TraceProgram *trace_program_new(const IrModule *module, const GPtrArray *loops, GHashTable *watched,
                                const char *directory, GError **error)
{
    g_assert(loops->len > 0);
    g_autoptr(TraceProgram) program = g_new0(TraceProgram, 1);
    program->loops = g_ptr_array_new();
    g_ptr_array_extend(program->loops, (GPtrArray *)loops, NULL, NULL);
    program->instructions = g_ptr_array_new();
    program->targets = g_ptr_array_new();
    program->edges = g_array_new(FALSE, FALSE, sizeof(TraceEdge));
    program->unfollowed = g_hash_table_new(NULL, NULL);
    program->directory = g_strdup(directory);
    program->link = g_ptr_array_new_null_terminated(0, g_free, TRUE);

    g_autoptr(Instrumenter) in = instrumenter_new(module);
    trace_add_probes(in, program, module, watched);
    if (program->instructions->len > TRACE_MOST_INSTRUCTIONS) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "the program has %u memory accesses to trace, and the limit is %d", program->instructions->len,
                    TRACE_MOST_INSTRUCTIONS);
        return NULL;
    }
    g_autofree char *path = g_build_filename(directory, "trace.bc", NULL);
    g_autofree char *runtime = files_resource("trace.o", error);
    g_autofree char *inlined = runtime ? files_resource("trace_gather.bc", error) : NULL;
    if (!inlined || (program->repeaters && !trace_twin_add(in, error)) || !ir_module_link(in->module, inlined, error) ||
        !instrument_optimize(in, "always-inline,globaldce,function(sroa,adce)", error) ||
        !instrument_write(in, path, program->link, error))
        return NULL;
    g_ptr_array_add(program->link, g_steal_pointer(&runtime));
    return g_steal_pointer(&program);
}

void trace_program_free(TraceProgram *program)
{
    if (!program)
        return;
    g_ptr_array_unref(program->loops);
    g_ptr_array_unref(program->instructions);
    g_ptr_array_unref(program->targets);
    g_array_unref(program->edges);
    g_hash_table_unref(program->unfollowed);
    g_ptr_array_unref(program->link);
    g_free(program->directory);
    g_free(program);
}

guint32 trace_ticks(double seconds)
{
    return (guint32)MIN(seconds * 1e9 / (double)TRACE_TICK_NANOSECONDS + 1, G_MAXINT32);
}

TraceLimits trace_limits(double seconds, double loop_seconds)
{
    return (TraceLimits){
        .bytes = (guint64)sysconf(_SC_PHYS_PAGES) * (guint64)getpagesize() / 3,
        .ticks = trace_ticks(seconds),
        .loop_ticks = loop_seconds > 0 ? trace_ticks(loop_seconds) : 0,
        .exact_byte_pages = 8, // for the stack, and for variables that lie next to characters
        .recursion = 2,
    };
}

bool trace_program_limit(const TraceProgram *program, TraceLimits limits, GError **error)
{
    g_autofree char *path = g_build_filename(program->directory, TRACE_LIMITS_FILE, NULL);
    return files_write(path, &limits, sizeof limits, error);
}
