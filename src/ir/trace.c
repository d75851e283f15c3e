// Adds up the records of runs, and answers questions about them.
#include "ir/trace_program.h"

#include "base/each.h"
#include "base/files.h"

typedef struct {
    gconstpointer first, second;
    guint kind;
} Pair;

// A watched instruction, with what its interference density is worked out from.
typedef struct Tally Tally;
struct Tally {
    TraceAccess access;
    guint number;
    bool is_call;
    Tally *group; // towards the one that stands for all stores to the same storage
    double writes, first_writes, carried_writes;
};

typedef struct {
    TraceDependence dependence;
    guint source, sink; // their numbers
} Found;

struct TraceCoverage {
    GHashTable *blocks;      // set
    GHashTable *edges;       // set of Pair
    GHashTable *targets;     // set of Pair: a call, and a function or NULL
    GHashTable *tallies;     // instruction -> Tally
    GHashTable *dependences; // Pair -> Found
    GHashTable *reached;     // the Trace's
};

struct Trace {
    GPtrArray *loops; // LoopTrace
    GHashTable *by_loop;
    GHashTable *reached; // set of blocks
};

static guint pair_hash(gconstpointer data)
{
    const Pair *pair = data;
    return (g_direct_hash(pair->first) * 31 + g_direct_hash(pair->second)) * 3 + pair->kind;
}

static gboolean pair_equal(gconstpointer a, gconstpointer b)
{
    const Pair *x = a, *y = b;
    return x->first == y->first && x->second == y->second && x->kind == y->kind;
}

static Pair *pair_new(gconstpointer first, gconstpointer second, guint kind)
{
    return g_memdup2(&(Pair){first, second, kind}, sizeof(Pair));
}

static LoopTrace *loop_trace_new(const CfgLoop *loop, GHashTable *reached)
{
    LoopTrace *trace = g_new0(LoopTrace, 1);
    trace->loop = loop;
    trace->dependences = g_ptr_array_new();
    trace->accesses = g_ptr_array_new();
    trace->coverage = g_new(TraceCoverage, 1);
    *trace->coverage = (TraceCoverage){
        .blocks = g_hash_table_new(NULL, NULL),
        .edges = g_hash_table_new_full(pair_hash, pair_equal, g_free, NULL),
        .targets = g_hash_table_new_full(pair_hash, pair_equal, g_free, NULL),
        .tallies = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .dependences = g_hash_table_new_full(pair_hash, pair_equal, g_free, g_free),
        .reached = reached,
    };
    return trace;
}

static void loop_trace_free(gpointer data)
{
    LoopTrace *trace = data;
    g_ptr_array_unref(trace->dependences);
    g_ptr_array_unref(trace->accesses);
    g_hash_table_unref(trace->coverage->blocks);
    g_hash_table_unref(trace->coverage->edges);
    g_hash_table_unref(trace->coverage->targets);
    g_hash_table_unref(trace->coverage->tallies);
    g_hash_table_unref(trace->coverage->dependences);
    g_free(trace->coverage);
    g_free(trace);
}

Trace *trace_new(const GPtrArray *loops)
{
    Trace *trace = g_new0(Trace, 1);
    trace->loops = g_ptr_array_new_with_free_func(loop_trace_free);
    trace->by_loop = g_hash_table_new(NULL, NULL);
    trace->reached = g_hash_table_new(NULL, NULL);
    EACH (CfgLoop, loop, loops) {
        LoopTrace *added = loop_trace_new(loop, trace->reached);
        g_ptr_array_add(trace->loops, added);
        g_hash_table_insert(trace->by_loop, loop, added);
    }
    return trace;
}

void trace_free(Trace *trace)
{
    if (!trace)
        return;
    g_ptr_array_unref(trace->loops);
    g_hash_table_unref(trace->by_loop);
    g_hash_table_unref(trace->reached);
    g_free(trace);
}

static bool is_site(const TraceProgram *program, guint32 site)
{
    return site / 4 >= 1 && site / 4 <= program->instructions->len;
}

// The program shares its memory with the tracer, and a stray write of its own can end up in the record.
static bool is_sound(const TraceProgram *program, const TraceFact *fact)
{
    if (fact->loop >= program->loops->len || fact->kind >= FACT_END)
        return false;
    if (!fact->count)
        return true;
    switch ((TraceFactKind)fact->kind) {
    case FACT_FLOW:
    case FACT_ANTI:
    case FACT_OUTPUT:
    case FACT_OVERWRITE: return is_site(program, fact->source) && is_site(program, fact->sink);
    case FACT_TARGET: return is_site(program, fact->sink) && fact->source <= program->targets->len;
    case FACT_EDGE:
    case FACT_REACHED: return fact->sink < program->edges->len;
    case FACT_INVOCATIONS:
    case FACT_ITERATIONS:
    case FACT_TOO_DEEP:
    case FACT_THINNED: return true;
    default: return is_site(program, fact->sink);
    }
}

static LLVMValueRef instruction_at(const TraceProgram *program, guint32 site)
{
    return program->instructions->pdata[site / 4 - 1];
}

static Tally *tally_at(LoopTrace *loop, const TraceProgram *program, guint32 site)
{
    LLVMValueRef instruction = instruction_at(program, site);
    Tally *tally = g_hash_table_lookup(loop->coverage->tallies, instruction);
    if (!tally) {
        tally = g_new0(Tally, 1);
        *tally = (Tally){.access.instruction = instruction, .number = site / 4, .is_call = ir_is_call(instruction)};
        g_hash_table_insert(loop->coverage->tallies, instruction, tally);
        g_ptr_array_add(loop->accesses, &tally->access);
    }
    return tally;
}

static Tally *group_of(Tally *tally)
{
    while (tally->group) {
        if (tally->group->group)
            tally->group = tally->group->group;
        tally = tally->group;
    }
    return tally;
}

static void add_write(LoopTrace *loop, const TraceProgram *program, const TraceFact *fact)
{
    Tally *tally = tally_at(loop, program, fact->sink);
    tally->writes += (double)fact->count;
    if (fact->kind == FACT_FIRST_WRITE) {
        tally->first_writes += (double)fact->count;
        return;
    }
    if (fact->kind == FACT_OUTPUT)
        tally->carried_writes += (double)fact->count;
    Tally *earlier = group_of(tally_at(loop, program, fact->source));
    if (earlier != group_of(tally))
        earlier->group = group_of(tally);
}

static void add_dependence(LoopTrace *loop, const TraceProgram *program, const TraceFact *fact, DependenceKind kind)
{
    LLVMValueRef source = instruction_at(program, fact->source), sink = instruction_at(program, fact->sink);
    Found *found = g_hash_table_lookup(loop->coverage->dependences, &(Pair){source, sink, kind});
    if (!found) {
        found = g_new(Found, 1);
        *found = (Found){{kind, source, sink, 0, G_MAXUINT64}, fact->source / 4, fact->sink / 4};
        g_hash_table_insert(loop->coverage->dependences, pair_new(source, sink, kind), found);
        g_ptr_array_add(loop->dependences, &found->dependence);
    }
    found->dependence.count += fact->count;
    found->dependence.distance = MIN(found->dependence.distance, MAX(fact->distance, 1));
}

static void add_edge(LoopTrace *loop, TraceEdge edge)
{
    g_hash_table_add(loop->coverage->edges, pair_new(edge.from, edge.to, 0));
    const Cfg *cfg = loop->loop->cfg;
    if (!cfg_loop_contains(loop->loop, cfg_block(cfg, edge.from)) ||
        cfg_loop_contains(loop->loop, cfg_block(cfg, edge.to)))
        g_hash_table_add(loop->coverage->blocks, edge.to);
}

// A call has a probe just for counting. An atomic operation is counted by its read.
static void add_executions(Tally *tally, const TraceFact *fact)
{
    TraceOperation counted = LLVMIsAStoreInst(tally->access.instruction) ? TRACE_WRITE : TRACE_READ;
    if (fact->sink % 4 == (tally->is_call ? TRACE_CALL : counted))
        tally->access.count += fact->count;
}

static void add_fact(LoopTrace *loop, const TraceProgram *program, const TraceFact *fact)
{
    switch ((TraceFactKind)fact->kind) {
    case FACT_FLOW: add_dependence(loop, program, fact, DEPENDENCE_FLOW); break;
    case FACT_ANTI: add_dependence(loop, program, fact, DEPENDENCE_ANTI); break;
    case FACT_OUTPUT:
        add_dependence(loop, program, fact, DEPENDENCE_OUTPUT);
        add_write(loop, program, fact);
        break;
    case FACT_OVERWRITE:
    case FACT_FIRST_WRITE: add_write(loop, program, fact); break;
    case FACT_RAN: add_executions(tally_at(loop, program, fact->sink), fact); break;
    case FACT_EXPOSED: tally_at(loop, program, fact->sink)->access.exposed = true; break;
    case FACT_INITIAL: tally_at(loop, program, fact->sink)->access.read_initial = true; break;
    case FACT_LIVE_OUT: tally_at(loop, program, fact->sink)->access.live_out = true; break;
    case FACT_LIVE_OUT_EARLY: tally_at(loop, program, fact->sink)->access.live_out_early = true; break;
    case FACT_TARGET:
        g_hash_table_add(loop->coverage->targets,
                         pair_new(instruction_at(program, fact->sink),
                                  fact->source ? program->targets->pdata[fact->source - 1] : NULL, 0));
        break;
    case FACT_EDGE: add_edge(loop, g_array_index(program->edges, TraceEdge, fact->sink)); break;
    case FACT_INVOCATIONS: loop->invocations += fact->count; break;
    case FACT_ITERATIONS: loop->iterations += fact->count; break;
    case FACT_REACHED:
    case FACT_TOO_DEEP:
    case FACT_THINNED:
    case FACT_END: break;
    }
}

// Adds to `missed` the LoopTraces that the process ran without tracing them.
static TraceOutcome add_record(Trace *trace, const TraceProgram *program, GBytes *record, GHashTable *missed)
{
    gsize bytes = 0;
    const TraceFact *facts = g_bytes_get_data(record, &bytes);
    gsize count = bytes / sizeof *facts;
    bool sound = count && facts[count - 1].kind == FACT_END && facts[count - 1].sink < TRACE_END_FAILED;
    for (gsize i = 0; sound && i < count - 1; i++)
        sound = is_sound(program, &facts[i]);
    if (!sound)
        return (TraceOutcome){.end = TRACE_END_FAILED};
    const TraceFact *last = &facts[count - 1];
    bool too_deep = false;
    for (const TraceFact *fact = facts; fact < last; fact++) {
        if (fact->kind == FACT_REACHED && fact->count && last->sink <= TRACE_END_THINNED)
            g_hash_table_add(trace->reached, g_array_index(program->edges, TraceEdge, fact->sink).to);
        too_deep |= fact->kind == FACT_TOO_DEEP;
        if (fact->kind == FACT_TOO_DEEP || fact->kind == FACT_THINNED)
            g_hash_table_add(missed, trace->loops->pdata[fact->loop]);
        if (fact->count)
            add_fact(trace->loops->pdata[fact->loop], program, fact);
    }
    return (TraceOutcome){(TraceEnd)last->sink, last->distance, last->count, too_deep};
}

// Counting each address's writers would take a counter for every loop in every cell. So the writes of a group of
// stores are taken to spread evenly over the addresses that it wrote.
static void estimate_densities(const LoopTrace *loop)
{
    g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    EACH (Tally, tally, loop->accesses) {
        Tally *sum = g_hash_table_lookup(sums, group_of(tally));
        if (!sum)
            g_hash_table_insert(sums, group_of(tally), sum = g_new0(Tally, 1));
        sum->writes += tally->writes;
        sum->first_writes += tally->first_writes;
        sum->carried_writes += tally->carried_writes;
    }
    EACH (Tally, tally, loop->accesses) {
        const Tally *sum = g_hash_table_lookup(sums, group_of(tally));
        double writes_per_address = sum->writes / MAX(sum->first_writes, 1);
        double from_other_iterations = sum->carried_writes / MAX(sum->carried_writes + sum->first_writes, 1);
        tally->access.density = tally->writes * writes_per_address * from_other_iterations;
    }
}

static int tally_compare(gconstpointer a, gconstpointer b)
{
    return (int)(*(Tally *const *)a)->number - (int)(*(Tally *const *)b)->number;
}

static int found_compare(gconstpointer a, gconstpointer b)
{
    const Found *x = *(Found *const *)a, *y = *(Found *const *)b;
    if (x->sink != y->sink)
        return (int)x->sink - (int)y->sink;
    return x->source != y->source ? (int)x->source - (int)y->source : (int)x->dependence.kind - (int)y->dependence.kind;
}

// A workload may start the program several times, and each process leaves a record.
static bool add_records(Trace *trace, const TraceProgram *program, GHashTable *missed, TraceOutcome *outcome,
                        GError **error)
{
    g_autoptr(GDir) directory = g_dir_open(program->directory, 0, error);
    if (!directory)
        return false;
    guint records = 0;
    *outcome = (TraceOutcome){.end = TRACE_END_WHOLE};
    for (const char *name; (name = g_dir_read_name(directory));) {
        if (!g_str_has_prefix(name, TRACE_RECORD_PREFIX))
            continue;
        g_autofree char *path = g_build_filename(program->directory, name, NULL);
        g_autoptr(GBytes) record = files_read(path, error);
        if (!record)
            return false;
        TraceOutcome own = add_record(trace, program, record, missed);
        *outcome = (TraceOutcome){MAX(outcome->end, own.end), MAX(outcome->touched_bytes, own.touched_bytes),
                                  MAX(outcome->used_bytes, own.used_bytes), outcome->too_deep || own.too_deep};
        files_remove(path);
        records++;
    }
    if (!records)
        outcome->end = TRACE_END_FAILED;
    return true;
}

bool trace_add_run(Trace *trace, const TraceProgram *program, TraceOutcome *outcome, GError **error)
{
    g_autofree guint64 *before = g_new(guint64, trace->loops->len);
    EACH (LoopTrace, loop, trace->loops)
        before[loop_index] = loop->invocations;
    g_autoptr(GHashTable) missed = g_hash_table_new(NULL, NULL);
    if (!add_records(trace, program, missed, outcome, error))
        return false;
    EACH (LoopTrace, loop, trace->loops) {
        loop->complete |= outcome->end <= TRACE_END_THINNED && loop->invocations > before[loop_index] &&
                          !g_hash_table_contains(missed, loop) &&
                          !g_hash_table_contains(program->unfollowed, loop->loop);
        estimate_densities(loop);
        g_ptr_array_sort(loop->accesses, tally_compare);
        g_ptr_array_sort(loop->dependences, found_compare);
    }
    return true;
}

const LoopTrace *trace_loop(const Trace *trace, const CfgLoop *loop)
{
    return g_hash_table_lookup(trace->by_loop, loop);
}

const TraceAccess *trace_access(const LoopTrace *loop, LLVMValueRef instruction)
{
    return g_hash_table_lookup(loop->coverage->tallies, instruction);
}

bool trace_ran_block(const LoopTrace *loop, LLVMBasicBlockRef block)
{
    return g_hash_table_contains(loop->coverage->blocks, block);
}

bool trace_took_edge(const LoopTrace *loop, LLVMBasicBlockRef from, LLVMBasicBlockRef to)
{
    return g_hash_table_contains(loop->coverage->edges, &(Pair){from, to, 0});
}

bool trace_reached(const LoopTrace *loop, LLVMValueRef instruction)
{
    return g_hash_table_contains(loop->coverage->reached, LLVMGetInstructionParent(instruction));
}

static int function_compare(gconstpointer a, gconstpointer b)
{
    return g_strcmp0(ir_name(*(const LLVMValueRef *)a), ir_name(*(const LLVMValueRef *)b));
}

GPtrArray *trace_call_targets(const LoopTrace *loop, LLVMValueRef call, bool *unknown)
{
    GPtrArray *functions = g_ptr_array_new();
    *unknown = g_hash_table_contains(loop->coverage->targets, &(Pair){call, NULL, 0});
    GHashTableIter each;
    g_hash_table_iter_init(&each, loop->coverage->targets);
    for (gpointer key; g_hash_table_iter_next(&each, &key, NULL);) {
        const Pair *pair = key;
        if (pair->first == call && pair->second)
            g_ptr_array_add(functions, (gpointer)pair->second);
    }
    g_ptr_array_sort(functions, function_compare);
    return functions;
}
