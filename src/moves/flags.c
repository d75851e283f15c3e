// Compiler flags: the optimization level, this machine's instructions, and link-time optimization. None of them changes
// what floating-point code means.
#include "moves/sequential_move.h"

#include "base/each.h"
#include "base/strings.h"
#include "model/overview.h"

// Guesses at the share of time saved: in code that is not optimized, and in long innermost loops that are.
#define UNOPTIMIZED_GAIN 0.6
#define LEVEL_GAIN 0.08
#define NATIVE_GAIN 0.1
#define LEAST_GAIN 0.02
#define VECTOR_TRIPS 8
#define CALL_SECONDS 1e-9

// A target with fused multiply-add would otherwise round once where the user's rounds twice. GCC 12's vectorizer
// fuses complex products even with -ffp-contract=off, so the instructions are ruled out too.
#ifdef __x86_64__
#define NATIVE "-march=native -ffp-contract=off -mno-fma -mno-fma4 -mno-avx512f"
#else
#define NATIVE "-mcpu=native"
#endif

static bool is_innermost(const GPtrArray *loops, const Loop *loop)
{
    EACH (const Loop, other, loops)
        if (g_ptr_array_find(other->parents, loop, NULL))
            return false;
    return true;
}

static double vector_share(const GPtrArray *loops)
{
    double share = 0;
    EACH (const Loop, loop, loops)
        if (loop->share >= LOOP_HOT_SHARE && loop_mean_trips(loop) >= VECTOR_TRIPS && is_innermost(loops, loop))
            share += loop->share;
    return MIN(share, 1);
}

// What inlining could save of the calls to functions that other units can see.
static double linking_gain(const Situation *situation)
{
    double gain = 0;
    EACH (const Reading, reading, situation->readings->probes) {
        const Node *function =
            reading->kind == PROBE_CALLS ? sources_function(situation->context->sources, reading->where) : NULL;
        if (function && !function->decl->internal && !function->file->header)
            gain += situation_rate(situation, reading) * CALL_SECONDS;
    }
    return CLAMP(gain, LEAST_GAIN, 0.3);
}

static void add(const SequentialMove *move, const Situation *situation, GPtrArray *proposals, double gain,
                const char *first, const char *second)
{
    // Where the build lets the compiler reorder sums, other flags may give another order.
    bool reorders = situation_has_flag(situation, "-(Ofast|ffast-math|funsafe-math|fassociative-math)");
    g_autofree char *flags = g_strstrip(g_strjoin(" ", first, second, NULL));
    if (*flags)
        proposals_add_settings(proposals, move, gain, reorders ? EVIDENCE_TESTED : EVIDENCE_PROVEN,
                               (BuildSettings){.flags = flags});
}

static char *propose(const SequentialMove *move, const Situation *situation, GPtrArray *proposals)
{
    g_autoptr(GPtrArray) levels = strings_matches("(?<![^ ])-O\\S*", situation->build->flags);
    const char *level = levels->len ? levels->pdata[levels->len - 1] : "-O0";
    // -O3 after -Ofast would take its floating-point rules back.
    bool raises = !g_str_equal(level, "-O3") && !g_str_equal(level, "-Ofast");
    bool links = situation->build->units > 1 && !situation_has_flag(situation, "-flto");
    bool targeted = situation_has_flag(situation, "-m(arch|cpu|fma|avx512|32)");

    double vectors = vector_share(situation->context->loops), gain = links ? linking_gain(situation) : 0;
    if (raises)
        gain += g_str_equal(level, "-O0") ? UNOPTIMIZED_GAIN : LEAST_GAIN + LEVEL_GAIN * vectors;
    double native_gain = (1 - gain) * (LEAST_GAIN + NATIVE_GAIN * vectors);
    g_autofree char *portable = g_strconcat(raises ? "-O3" : "", links ? " -flto" : "", NULL);
    if (!targeted)
        add(move, situation, proposals, gain + native_gain, portable, NATIVE);
    add(move, situation, proposals, gain, portable, "");
    if (!targeted && *portable && !g_str_equal(level, "-O0"))
        add(move, situation, proposals, MIN(native_gain, gain), "", NATIVE);
    return g_strdup("the build has its highest optimization level and its target already");
}

const SequentialMove sequential_flags = {"flags", {.hope = 0.1}, propose};
