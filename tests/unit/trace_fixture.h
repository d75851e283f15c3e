// A Sample with its loops found, for the tests of the tracer.
#pragma once

#include "discover/instrumented.h"
#include "ir/instrument.h"
#include "ir/trace_program.h"
#include "sample_fixture.h"

typedef struct {
    Sample *sample;
    GPtrArray *cfgs;
    GPtrArray *loops; // CfgLoop: those on lines that contain the mark
} Subject;

static inline void subject_free(Subject *subject)
{
    g_ptr_array_unref(subject->loops);
    g_ptr_array_unref(subject->cfgs);
    sample_free(subject->sample);
    g_free(subject);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Subject, subject_free)

static inline Subject *subject_new(const char *name, const char *const *workloads, const char *mark)
{
    Subject *subject = g_new(Subject, 1);
    *subject = (Subject){sample_new(name, workloads), g_ptr_array_new_with_free_func((GDestroyNotify)cfg_free),
                         g_ptr_array_new()};
    IrModule *module = subject->sample->module;
    g_assert_true(ir_module_run_passes(module, "function(sroa),cgscc(inline,function(sroa))", NULL));
    EACH_FUNCTION (function, module) {
        if (LLVMIsDeclaration(function))
            continue;
        Cfg *cfg = cfg_new(module, function);
        g_ptr_array_add(subject->cfgs, cfg);
        EACH (CfgLoop, loop, cfg->loops)
            if (instrument_is_project_loop(loop) && strstr(subject->sample->lines[loop->where.line - 1], mark))
                g_ptr_array_add(subject->loops, loop);
    }
    return subject;
}

// An instrumented build, for tests that run it themselves.
static inline TraceProgram *subject_instrument(const Subject *subject, GHashTable *watched, const Build **build)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *directory = instrumented_directory(subject->sample->project, NULL);
    TraceProgram *program = trace_program_new(subject->sample->module, subject->loops, watched, directory, &error);
    g_assert_no_error(error);
    *build = project_link(subject->sample->project, (const char *const *)program->link->pdata, &error);
    g_assert_no_error(error);
    return program;
}
