// The loops that are running, and the probes that follow them. The program passes each probe the depth it should be
// at, so levels that an exception or longjmp left behind end at the next probe.
#include "runtime/trace_state.h"

#include <string.h>

enum {
    RECENT_ITERATIONS = TRACE_MOST_DISTANCE + 1,
    RECENT_INVOCATIONS = 1 << 14,
};

typedef struct {
    uint32_t depth;     // as the program counts; 0 for the level that stands for no loop
    uint32_t iteration; // its number, from 0
    uint32_t *starts;   // a ring of the times when the last iterations began
    uint32_t *bounds;   // its two among those of `Now`
} Level;

Now heddle_trace_now;
__thread bool heddle_trace_awake;
bool *heddle_trace_entered;

static __thread uint32_t program_depth __attribute__((tls_model("local-exec")));
static __thread uint32_t top_depth __attribute__((tls_model("local-exec"))); // of `top`; 0 in other threads
static Level levels[MOST_LEVELS + 1], *top = levels;
static Context *contexts[MOST_CONTEXTS];
static uint32_t context_count;
static bool sampling;

Context *heddle_trace_context(uint32_t number)
{
    return contexts[number];
}

static void switch_context(Context *context)
{
    heddle_trace_now.context = context;
    heddle_trace_now.context_key = (uint64_t)context->number << KEY_CONTEXT;
    heddle_trace_edges = context->edges;
    top = &levels[context->depth];
    top_depth = top->depth;
}

void heddle_trace_start_loops(void)
{
    memset(heddle_trace_now.bounds, 0xff, sizeof heddle_trace_now.bounds);
    heddle_trace_now.bounds[0] = 0;
    for (uint32_t i = 1; i <= MOST_LEVELS; i++) {
        levels[i].starts = heddle_trace_map(RECENT_ITERATIONS * sizeof(uint32_t));
        levels[i].bounds = &heddle_trace_now.bounds[2 * i - 1];
    }
    heddle_trace_entered = heddle_trace_map(heddle_trace_settings.loop_count);
    Context *outside = contexts[context_count++] = heddle_trace_allocate(sizeof(Context));
    outside->edges = heddle_trace_edges;
    switch_context(outside);
}

__attribute__((noinline)) static Context *add_context(Context *parent, uint32_t loop, bool repeated)
{
    heddle_trace_busy = true;
    Context *context = heddle_trace_allocate(sizeof *context);
    *context = (Context){
        .number = context_count,
        .depth = parent->depth + 1,
        .repeats = parent->repeats | (uint32_t)repeated << parent->depth,
        .parent = parent,
        .next_sibling = parent->first_child,
        .edges = heddle_trace_map(heddle_trace_settings.edge_count),
        .fresh_history = heddle_trace_fresh_history(parent->depth + 1),
        .recent = heddle_trace_map(RECENT_INVOCATIONS * sizeof(Invocation)),
    };
    memcpy(context->loops, parent->loops, sizeof context->loops);
    context->loops[parent->depth] = loop;
    heddle_trace_entered[loop] = true;
    contexts[context_count++] = parent->first_child = context;
    heddle_trace_busy = false;
    return context;
}

// NULL if the loop gets no level of its own.
static Context *context_inside(Context *parent, uint32_t loop)
{
    for (Context *child = parent->first_child; child; child = child->next_sibling)
        if (child->loops[parent->depth] == loop)
            return child;
    uint32_t repeats = 0;
    for (uint32_t level = 0; level < parent->depth; level++)
        repeats += parent->loops[level] == loop;
    if (repeats <= heddle_trace_limits.recursion && parent->depth < MOST_LEVELS && context_count < MOST_CONTEXTS)
        return add_context(parent, loop, repeats);
    if (!repeats)
        heddle_trace_fact(FACT_TOO_DEEP, loop, 0, 0)->count++;
    return NULL;
}

static uint32_t iteration_start(const Level *level, uint32_t iteration)
{
    return level->starts[iteration % RECENT_ITERATIONS];
}

static void pop_level(uint32_t skipped)
{
    Now *now = &heddle_trace_now;
    Context *context = now->context;
    uint32_t *bounds = top->bounds;
    uint32_t last = top->iteration - (skipped && top->iteration);
    context->recent[context->invocations++ % RECENT_INVOCATIONS] = (Invocation){*bounds, iteration_start(top, last)};
    context->iterations += top->iteration + 1 - skipped;
    bounds[0] = bounds[1] = UINT32_MAX;
    now->iteration = bounds[-1];
    if (sampling && !context->parent->depth)
        heddle_trace_awake = false;
    switch_context(context->parent);
}

// The rest of the running loops goes untraced. What comes later is traced as if they were not there.
__attribute__((noinline)) static void cut_short(void)
{
    heddle_trace_give_up_liveness();
    sampling = true;
    while (top_depth)
        pop_level(0);
    heddle_trace_overdue = false;
}

bool heddle_trace_abandon(uint32_t depth)
{
    const Context *context = heddle_trace_now.context;
    if (context->depth != 1 || top_depth != depth)
        return false;
    heddle_trace_busy = true;
    heddle_trace_fact(FACT_THINNED, context->loops[0], 0, 0)->count++;
    pop_level(0);
    heddle_trace_busy = false;
    return true;
}

uint32_t heddle_trace_depth(void)
{
    return program_depth;
}

void heddle_trace_leave(uint32_t depth, uint32_t skipped)
{
    while (top_depth > depth)
        pop_level(top_depth == program_depth ? skipped : 0);
    program_depth = depth;
}

void heddle_trace_enter(uint32_t depth, uint32_t loop)
{
    heddle_trace_leave(depth - 1, 0);
    program_depth = depth;
    if (!top_depth && !heddle_trace_admits(loop))
        return;
    Now *now = &heddle_trace_now;
    Context *context = context_inside(now->context, loop);
    if (!context)
        return;
    Level *level = &levels[context->depth];
    level->depth = depth;
    level->iteration = 0;
    level->starts[0] = level->bounds[0] = level->bounds[1] = now->iteration = ++now->clock;
    switch_context(context);
    heddle_trace_awake = true;
}

void heddle_trace_next(uint32_t depth)
{
    if (top_depth != depth)
        return;
    Now *now = &heddle_trace_now;
    top->starts[++top->iteration % RECENT_ITERATIONS] = top->bounds[1] = now->iteration = ++now->clock;
    if (__builtin_expect(heddle_trace_overdue, 0))
        cut_short();
}

uint64_t heddle_trace_distance(uint32_t level, uint32_t time, uint64_t known)
{
    const Level *at = &levels[level + 1];
    uint32_t near = 1, far = known < at->iteration ? (uint32_t)known : at->iteration;
    if (far <= 1 || time < iteration_start(at, at->iteration - far + 1))
        return far;
    while (near < far) {
        uint32_t middle = (near + far) / 2;
        if (time >= iteration_start(at, at->iteration - middle))
            far = middle;
        else
            near = middle + 1;
    }
    return near;
}

bool heddle_trace_in_last_iteration(const Context *context, uint32_t time)
{
    uint64_t high = context->invocations - 1;
    uint64_t low = high < RECENT_INVOCATIONS ? 0 : high - RECENT_INVOCATIONS + 1;
    if (context->recent[high % RECENT_INVOCATIONS].start <= time)
        low = high;
    while (low < high) {
        uint64_t middle = (low + high + 1) / 2;
        if (context->recent[middle % RECENT_INVOCATIONS].start <= time)
            low = middle;
        else
            high = middle - 1;
    }
    return time >= context->recent[low % RECENT_INVOCATIONS].last_iteration;
}

static void harvest_context(const Context *context)
{
    uint32_t loop = context->loops[context->depth - 1];
    heddle_trace_fact(FACT_INVOCATIONS, loop, 0, 0)->count += context->invocations;
    heddle_trace_fact(FACT_ITERATIONS, loop, 0, 0)->count += context->iterations;
}

static void harvest_edges(const Context *context)
{
    for (uint32_t edge = 0; edge < heddle_trace_settings.edge_count; edge++) {
        if (!context->edges[edge])
            continue;
        heddle_trace_fact(FACT_REACHED, 0, 0, edge)->count = 1;
        for (uint32_t level = 0; level < context->depth; level++)
            heddle_trace_fact(FACT_EDGE, context->loops[level], 0, edge)->count = 1;
    }
}

void heddle_trace_harvest_loops(void)
{
    while (heddle_trace_now.context->depth)
        pop_level(0);
    for (uint32_t i = 1; i < context_count; i++)
        harvest_context(contexts[i]);
    for (uint32_t i = 0; i < context_count; i++)
        harvest_edges(contexts[i]);
}
