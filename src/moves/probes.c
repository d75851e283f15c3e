// Puts probes into the hot code. Every insertion stays on its line, so __LINE__ keeps its value.
#include "moves/sequential.h"

#include "base/each.h"
#include "base/strings.h"
#include "model/overview.h"
#include "moves/operands.h"
#include "runtime/probes.h"

// Reading the clock twice must be nothing beside a region's own time.
#define SHORTEST_REGION_SECONDS 5e-6

typedef struct {
    const MoveContext *context;
    unsigned kinds;
    Effects *effects;    // NULL unless values are binned
    GPtrArray *operands; // Operand: those of the function at hand
    GPtrArray *labels;   // char *, one a probe
    Edits *edits;
    bool pointers; // a function pointer is binned
} Placer;

// The new probe's number, or -1 if there is no room for it.
static int add_probe(Placer *placer, char letter, ProbeKind kind, Location where, const char *subject)
{
    if (!(placer->kinds & kind) || placer->labels->len == HEDDLE_MOST_PROBES)
        return -1;
    g_autofree char *file = g_strescape(where.file, NULL), *escaped = g_strescape(subject, NULL);
    g_ptr_array_add(placer->labels, g_strdup_printf("%c%s\t%s\t%u\t%u\t%s", letter, probe_kind_name(kind), file,
                                                    where.line, where.column, escaped));
    return (int)placer->labels->len - 1;
}

static void add_count(Placer *placer, GString *code, ProbeKind kind, Location where, const char *subject)
{
    int probe = add_probe(placer, 'c', kind, where, subject);
    if (probe >= 0)
        g_string_append_printf(code, "HEDDLE_PROBE_COUNT(%d); ", probe);
}

static void add_values(Placer *placer, GString *code, const Node *stretch)
{
    g_autoptr(GHashTable) binned = g_hash_table_new(NULL, NULL);
    EACH (const Operand, operand, placer->operands) {
        if (operand->stretch != stretch || !g_hash_table_add(binned, (gpointer)operand->text))
            continue;
        bool pointer = operand->role == OPERAND_CALLEE;
        int probe = add_probe(placer, pointer ? 'f' : 'v', PROBE_VALUES, stretch->where, operand->text);
        if (probe < 0)
            return;
        g_autoptr(GPtrArray) tests = strings_new();
        operand_add_pointer_tests(operand->use, stretch, tests);
        EACH (const char, test, tests)
            g_string_append_printf(code, "if (%s) ", test);
        g_string_append_printf(code, "HEDDLE_PROBE_%s(%d, %s); ",
                               operand->use->type->kind == TYPE_FLOAT ? "WHOLE" : "VALUE", probe, operand->text);
        placer->pointers |= pointer;
    }
}

static void add_region(Placer *placer, GString *code, const Node *statement)
{
    const Loop *loop = loops_find(placer->context->loops, statement->where);
    if (!loop || loop->share < LOOP_HOT_SHARE || loop->seconds < SHORTEST_REGION_SECONDS * (double)loop->invocations ||
        !operand_stretch_is_free(placer->context->sources, statement))
        return;
    int probe = add_probe(placer, 'r', PROBE_CYCLES, loop->where, "");
    if (probe >= 0)
        g_string_append_printf(code, "HEDDLE_PROBE_REGION(%d); ", probe);
}

// A branch of an `if`. Counting the bodies of loops would keep them from being vectorized, and the profile has those.
static bool is_block(const Placer *placer, const Node *node)
{
    const Node *parent = node->parent;
    return parent->kind == NODE_IF && node != node_child(parent, 0) && node->kind != NODE_EMPTY && !node->in_macro &&
           operand_stretch_is_free(placer->context->sources, parent);
}

static void place(Placer *placer, const Node *node)
{
    g_autoptr(GString) code = g_string_new(NULL);
    bool body = operand_is_body(node);
    if (node->in_macro || node->kind == NODE_RECORD)
        return;
    if (node_is_loop(node)) {
        add_region(placer, code, node);
        add_count(placer, code, PROBE_TRIPS, node->where, TRIPS_ENTRIES);
    }
    if (node_is_loop(node->parent) && node == node_loop_body(node->parent))
        add_count(placer, code, PROBE_TRIPS, node->parent->where, TRIPS_ITERATIONS);
    if (body)
        add_count(placer, code, PROBE_CALLS, node->parent->decl->where, node->parent->name);
    else if (placer->kinds & PROBE_BLOCKS && is_block(placer, node))
        add_count(placer, code, PROBE_BLOCKS, node->where, "");
    add_values(placer, code, node);

    Span span = node_statement_span(node);
    if (code->len)
        edits_insert(placer->edits, node->file, span.begin, g_string_prepend(code, "{ ")->str);
    EACH (const Node, child, node->children)
        place(placer, child);
    if (code->len)
        edits_insert(placer->edits, node->file, span.end, " }");
}

// A binned address gets its name from the units that take it.
static void name_functions(const Placer *placer, SourceFile *file)
{
    g_autoptr(GString) code = g_string_new(NULL);
    EACH (const Node, node, effects_function_addresses(placer->effects))
        if (node->file == file && operand_callee(placer->effects, node->decl->name))
            g_string_append_printf(code, "    HEDDLE_PROBE_NAME(%s);\n", node->decl->name);
    if (!code->len)
        return;
    g_string_prepend(code, "\n\n__attribute__((constructor)) static void heddle_name_functions(void)\n{\n");
    edits_insert(placer->edits, file, file->length, g_string_append(code, "}\n")->str);
}

// Weak, since a build may compile one file twice.
static void define_labels(const Placer *placer, SourceFile *file)
{
    g_autoptr(GString) code = g_string_new(NULL);
    g_string_printf(code, "\n\n__attribute__((weak)) extern const unsigned heddle_probe_kinds = %u;\n", placer->kinds);
    g_string_append(code, "__attribute__((weak)) extern const char *const heddle_probe_labels[] = {\n");
    EACH (const char, label, placer->labels) {
        g_autofree char *literal = g_strescape(label, NULL);
        g_string_append_printf(code, "    \"%s\",\n", literal);
    }
    edits_insert(placer->edits, file, file->length, g_string_append(code, "    0};\n")->str);
}

GPtrArray *sequential_place_probes(const MoveContext *context, unsigned kinds)
{
    g_autoptr(Effects) effects = kinds & PROBE_VALUES ? effects_new(context->sources) : NULL;
    g_autoptr(GPtrArray) labels = strings_new();
    g_autoptr(Edits) edits = edits_new();
    Placer placer = {context, kinds, effects, NULL, labels, edits, false};
    g_autoptr(GPtrArray) functions = operands_hot_functions(context);
    EACH (const Node, function, functions) {
        g_autoptr(GPtrArray) operands = effects ? operands_find(context, effects, function) : g_ptr_array_new();
        placer.operands = operands;
        place(&placer, node_last(function));
    }
    g_autoptr(GPtrArray) files = sources_all_files(context->sources);
    bool defined = false;
    EACH (SourceFile, file, files) {
        if (file->header)
            continue;
        if (placer.pointers)
            name_functions(&placer, file);
        if (!defined)
            define_labels(&placer, file);
        defined = true;
    }
    return edits_apply(edits);
}
