// Finds what each call runs, and connects arguments and results.
#include "base/each.h"
#include "ir/pointsto_build.h"

#include <string.h>

enum {
    LARGEST_WRAPPER = 600,             // instructions, with the wrappers that it calls
    MOST_COPIED_INSTRUCTIONS = 100000, // over all wrappers
    NO_RECEIVER = -1,
};

// A call as one instance makes it.
typedef struct {
    Builder *builder;
    Instance *instance;
    LLVMValueRef call;
    Callees *callees;
    int receiver;    // for a virtual call, the argument whose table gives the function
    gint64 slot;     // and the offset in that table
    Node *bound;     // the functions that have been connected
    Node *arguments; // for a callback
} Site;

Node *builder_argument(Builder *builder, Instance *instance, LLVMValueRef call, int index)
{
    if (index < 0 || (unsigned)index >= LLVMGetNumArgOperands(call))
        return NULL;
    return builder_node(builder, instance, LLVMGetOperand(call, (unsigned)index));
}

static bool has_analysed_body(LLVMValueRef function)
{
    return !LLVMIsDeclaration(function) && !library_lookup(function);
}

// A wrapper is a small function that returns a pointer and allocates, by itself or through other wrappers. One that
// is still being measured counts as too large, so no cycle is made of wrappers alone.
static guint wrapper_size(Builder *builder, LLVMValueRef function)
{
    enum { BEING_MEASURED = LARGEST_WRAPPER + 1 };
    gpointer known;
    if (g_hash_table_lookup_extended(builder->wrappers, function, NULL, &known))
        return GPOINTER_TO_UINT(known);
    if (LLVMGetTypeKind(LLVMGetReturnType(LLVMGlobalGetValueType(function))) != LLVMPointerTypeKind)
        return 0;
    g_hash_table_insert(builder->wrappers, function, GUINT_TO_POINTER(BEING_MEASURED));
    guint size = 0;
    bool allocates = false;
    EACH_BLOCK (block, function)
        EACH_INSTRUCTION (instruction, block) {
            LLVMValueRef callee = ir_callee(instruction);
            const LibraryCall *entry = library_lookup(callee);
            guint inner = callee && has_analysed_body(callee) ? wrapper_size(builder, callee) : 0;
            allocates |= inner || (entry && entry->heap);
            size += inner + !(entry && entry->meaning == MEANS_MARKER);
        }
    size = allocates && size <= LARGEST_WRAPPER ? size : 0;
    g_hash_table_insert(builder->wrappers, function, GUINT_TO_POINTER(size));
    return size;
}

static Instance *callee_instance(const Site *site, LLVMValueRef function)
{
    Builder *builder = site->builder;
    guint size = ir_callee(site->call) == function ? wrapper_size(builder, function) : 0;
    LLVMValueRef outermost = site->instance->outermost_call;
    if (!size || (!outermost && builder->copied_instructions + size > MOST_COPIED_INSTRUCTIONS))
        return builder_instance(builder, function, NULL);
    builder->copied_instructions += outermost ? 0 : size;
    return builder_instance(builder, function, outermost ? outermost : site->call);
}

static void bind_argument(const Site *site, Instance *callee, unsigned index)
{
    Builder *builder = site->builder;
    Node *argument = builder_argument(builder, site->instance, site->call, (int)index);
    bool is_named = index < LLVMCountParams(callee->function);
    Node *parameter = is_named ? builder_node(builder, callee, LLVMGetParam(callee->function, index)) : NULL;
    LLVMTypeRef copied = ir_byval_type(is_named ? callee->function : site->call, index);
    if (copied) {
        gint64 bytes = builder_size(builder, copied);
        graph_copy(builder->graph, argument, is_named ? parameter : callee->variadic, bytes);
        builder_note(builder->reads, site->call, argument, (guint64)bytes, NULL);
    } else if (is_named) {
        graph_flow(builder->graph, argument, parameter);
    } else {
        graph_store(builder->graph, callee->variadic, POINTER_BYTES, argument);
    }
}

static bool may_pass_pointer(LLVMTypeRef type)
{
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    if (kind == LLVMIntegerTypeKind)
        return LLVMGetIntTypeWidth(type) >= POINTER_BYTES * 8;
    return kind == LLVMPointerTypeKind || kind == LLVMStructTypeKind || kind == LLVMArrayTypeKind ||
           kind == LLVMVectorTypeKind;
}

static void touch_escaped(Builder *builder, LLVMValueRef call)
{
    builder_note(builder->reads, call, builder->unknown, 0, NULL);
    builder_note(builder->writes, call, builder->unknown, 0, builder->unknown);
}

static void bind_unknown(const Site *site)
{
    Builder *builder = site->builder;
    for (unsigned i = 0; i < LLVMGetNumArgOperands(site->call); i++)
        if (may_pass_pointer(LLVMTypeOf(LLVMGetOperand(site->call, i))))
            graph_flow(builder->graph, builder_argument(builder, site->instance, site->call, (int)i), builder->escaped);
    if (may_pass_pointer(LLVMTypeOf(site->call)))
        graph_flow(builder->graph, builder->unknown, builder_node(builder, site->instance, site->call));
    touch_escaped(builder, site->call);
}

static void bind_function(const Site *site, LLVMValueRef function)
{
    Builder *builder = site->builder;
    list_add_once(site->callees->functions, function);
    const LibraryCall *entry = library_lookup(function);
    if (entry) {
        builder_library_call(builder, site->instance, site->call, entry);
    } else if (LLVMIsDeclaration(function)) {
        bind_unknown(site);
    } else {
        Instance *callee = callee_instance(site, function);
        for (unsigned i = 0; i < LLVMGetNumArgOperands(site->call); i++)
            if ((int)i != site->receiver || i >= LLVMCountParams(function))
                bind_argument(site, callee, i);
        graph_flow(builder->graph, callee->result, builder_node(builder, site->instance, site->call));
    }
}

// A pointer to the program's own data is no function, so calling it is not something that a valid run does.
static bool is_foreign_code(const Target *target)
{
    return target->object->kind == OBJECT_UNKNOWN || target->object->kind == OBJECT_LIBRARY;
}

static void apply_call(G_GNUC_UNUSED Graph *graph, const Rule *rule, Target *target)
{
    const Site *site = rule->data;
    if (target->object->kind == OBJECT_FUNCTION) {
        bind_function(site, target->object->value);
    } else if (is_foreign_code(target)) {
        site->callees->unknown = true;
        bind_unknown(site);
    }
}

// `rule->node` is the one receiver in whose table the function was found.
static void apply_method(Graph *graph, const Rule *rule, Target *target)
{
    const Site *site = rule->data;
    LLVMValueRef function = target->object->value;
    graph_add(graph, site->bound, target);
    if (target->object->kind != OBJECT_FUNCTION || !has_analysed_body(function) ||
        (unsigned)site->receiver >= LLVMCountParams(function))
        return;
    Instance *callee = builder_instance(site->builder, function, NULL);
    graph_flow(graph, rule->node,
               builder_node(site->builder, callee, LLVMGetParam(function, (unsigned)site->receiver)));
}

static void apply_slot(Graph *graph, const Rule *rule, Target *table)
{
    graph_add(graph, rule->node, graph_target(graph, table->object, place_shift(table->place, rule->number)));
}

// Each receiver is dispatched by itself, so that a method's `this` holds only objects of its own class.
static void apply_receiver(Graph *graph, const Rule *rule, Target *target)
{
    const Site *site = rule->data;
    Node *receiver = graph_node_of(graph, target);
    Node *table = graph_node(graph), *slot = graph_node(graph), *method = graph_node(graph);
    graph_load(graph, receiver, POINTER_BYTES, table);
    graph_rule(graph, table, (Rule){.apply = apply_slot, .node = slot, .number = site->slot});
    graph_load(graph, slot, POINTER_BYTES, method);
    graph_rule(graph, method, (Rule){.apply = apply_method, .node = receiver, .data = rule->data});
}

static LLVMValueRef unfrozen(LLVMValueRef value)
{
    while (LLVMIsAFreezeInst(value) && LLVMGetOperand(value, 0) != value)
        value = LLVMGetOperand(value, 0);
    return value;
}

static LLVMValueRef loaded_from(LLVMValueRef value)
{
    value = unfrozen(value);
    return LLVMIsALoadInst(value) ? unfrozen(LLVMGetOperand(value, 0)) : NULL;
}

// Recognizes (*object)[constant](object, ...).
static void find_receiver(Site *site)
{
    LLVMValueRef table = loaded_from(LLVMGetCalledValue(site->call));
    if (table && LLVMIsAGetElementPtrInst(table)) {
        if (LLVMGetNumOperands(table) != 2 || !LLVMIsAConstantInt(LLVMGetOperand(table, 1)))
            return;
        site->slot = LLVMConstIntGetSExtValue(LLVMGetOperand(table, 1)) *
                     builder_size(site->builder, LLVMGetGEPSourceElementType(table));
        table = LLVMGetOperand(table, 0);
    }
    LLVMValueRef object = table ? loaded_from(table) : NULL;
    for (unsigned i = 0; object && i < LLVMGetNumArgOperands(site->call) && site->receiver == NO_RECEIVER; i++)
        if (unfrozen(LLVMGetOperand(site->call, i)) == object && !ir_byval_type(site->call, i))
            site->receiver = (int)i;
}

Callees *builder_callees(GHashTable *table, LLVMValueRef call)
{
    Callees *callees = g_hash_table_lookup(table, call);
    if (!callees) {
        callees = g_new0(Callees, 1);
        callees->functions = g_ptr_array_new();
        g_hash_table_insert(table, call, callees);
    }
    return callees;
}

static Site *keep_site(Site site)
{
    return memcpy(graph_allocate(site.builder->graph, sizeof site), &site, sizeof site);
}

void builder_call(Builder *builder, Instance *instance, LLVMValueRef call)
{
    Graph *graph = builder->graph;
    Site site = {builder, instance, call, builder_callees(builder->callees, call), .receiver = NO_RECEIVER};
    LLVMValueRef called = LLVMGetCalledValue(call);
    LLVMValueRef function = ir_callee(call);
    if (function) {
        bind_function(&site, function);
    } else if (LLVMIsAInlineAsm(called)) {
        site.callees->unknown = true;
        bind_unknown(&site);
    } else {
        find_receiver(&site);
        site.bound = graph_node(graph);
        Site *kept = keep_site(site);
        graph_rule(graph, site.bound, (Rule){.apply = apply_call, .data = kept});
        if (site.receiver == NO_RECEIVER)
            graph_flow(graph, builder_node(builder, instance, called), site.bound);
        else
            graph_rule(graph, builder_argument(builder, instance, call, site.receiver),
                       (Rule){.apply = apply_receiver, .data = kept});
    }
}

static Instance *call_with(Builder *builder, LLVMValueRef function, Node *arguments)
{
    Instance *callee = builder_instance(builder, function, NULL);
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        LLVMValueRef parameter = LLVMGetParam(function, i);
        if (may_pass_pointer(LLVMTypeOf(parameter)))
            graph_flow(builder->graph, arguments, builder_node(builder, callee, parameter));
    }
    graph_store(builder->graph, callee->variadic, POINTER_BYTES, arguments);
    return callee;
}

void builder_expose(Builder *builder, LLVMValueRef function)
{
    if (has_analysed_body(function))
        graph_flow(builder->graph, call_with(builder, function, builder->unknown)->result, builder->escaped);
}

static void apply_callback(Graph *graph, const Rule *rule, Target *target)
{
    const Site *site = rule->data;
    LLVMValueRef function = target->object->kind == OBJECT_FUNCTION ? target->object->value : NULL;
    list_add_once(site->callees->functions, function);
    site->callees->unknown |= is_foreign_code(target);
    if (function && has_analysed_body(function)) {
        call_with(site->builder, function, site->arguments);
    } else if (function ? !library_lookup(function) : is_foreign_code(target)) {
        graph_flow(graph, site->arguments, site->builder->escaped);
        touch_escaped(site->builder, site->call);
    }
}

void builder_callback(Builder *builder, LLVMValueRef call, Node *function, Node *arguments)
{
    Site site = {
        .builder = builder, .call = call, .callees = builder_callees(builder->callbacks, call), .arguments = arguments};
    graph_rule(builder->graph, function, (Rule){.apply = apply_callback, .data = keep_site(site)});
}
