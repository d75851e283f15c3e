// What a call that the library table describes does to pointers.
#include "ir/pointsto.h"
#include "ir/pointsto_build.h"

enum { VA_LIST_BYTES = 24, STRING_BUFFER_OFFSET = 16, STRING_BUFFER_BYTES = 16 };

typedef struct {
    Builder *builder;
    Graph *graph;
    Instance *instance;
    LLVMValueRef call;
    const LibraryCall *entry;
    Node *linked; // all that tree and list arguments lead to; with `links`, the characters of string arguments
} Call;

guint64 pointsto_extent(LibraryExtent extent, LLVMValueRef call)
{
    if (extent.kind == EXTENT_OBJECT)
        return POINTSTO_OWNED | (extent.shape == SHAPE_NODES ? POINTSTO_LINKED : 0) | extent.bytes;
    guint64 bytes = library_extent_bytes(extent, call);
    return bytes < PLACE_ENDLESS ? bytes : 0;
}

static Node *argument(const Call *call, int index)
{
    return builder_argument(call->builder, call->instance, call->call, index);
}

static Node *result(const Call *call)
{
    return builder_node(call->builder, call->instance, call->call);
}

static LibraryExtent extent_of(const Call *call, int index)
{
    return call->entry->arguments[index].extent;
}

// For the array of qsort or bsearch, the size of an element if it is a constant. Otherwise 0.
static gint64 element_bytes(const Call *call, int index)
{
    LibraryExtent extent = extent_of(call, index);
    if (extent.kind != EXTENT_PRODUCT)
        return 0;
    return (gint64)pointsto_extent((LibraryExtent){.kind = EXTENT_ARGUMENT, .count = extent.factor}, call->call);
}

static Node *inside(const Call *call, int index)
{
    return graph_slide(call->graph, argument(call, index), MAX(element_bytes(call, index), 1));
}

static LLVMValueRef allocation_site(const Call *call)
{
    return call->instance->outermost_call ? call->instance->outermost_call : call->call;
}

static void apply_own_buffer(Graph *graph, const Rule *rule, Target *string)
{
    Place buffer = place_member(string->place, STRING_BUFFER_OFFSET, STRING_BUFFER_BYTES);
    graph_add(graph, rule->node, graph_target(graph, string->object, buffer));
}

// Each of the next three returns what the call may store in the object.
static Node *change_string(const Call *call, Node *string)
{
    Node *characters = builder_object(call->builder, OBJECT_BLOCK, allocation_site(call), NULL);
    graph_rule(call->graph, string, (Rule){.apply = apply_own_buffer, .node = characters});
    if (call->entry->links) {
        graph_load(call->graph, string, POINTER_BYTES, call->linked);
        graph_flow(call->graph, call->linked, characters);
    }
    graph_store(call->graph, string, POINTER_BYTES, characters);
    return characters;
}

static Node *change_opaque(const Call *call, Node *object, unsigned index, gint64 bytes)
{
    LLVMAttributeRef size = ir_parameter_attribute(call->call, index, "dereferenceable");
    Node *owned = builder_library_storage(call->builder, NULL, allocation_site(call));
    graph_store(call->graph, object, bytes || !size ? bytes : (gint64)LLVMGetEnumAttributeValue(size), owned);
    return owned;
}

static Node *follow_links(const Call *call, Node *object, gint64 bytes)
{
    graph_flow(call->graph, object, call->linked);
    graph_load(call->graph, call->linked, bytes, call->linked);
    if (call->entry->links)
        graph_store(call->graph, call->linked, bytes, call->linked);
    return call->linked;
}

static Node *use_object(Call *call, unsigned index, LibraryArgument use)
{
    Node *object = argument(call, (int)index);
    if (!call->linked)
        call->linked = graph_node(call->graph);
    if (use.extent.shape == SHAPE_NODES)
        return follow_links(call, object, use.extent.bytes);
    if (!(use.access & LIBRARY_WRITES))
        return NULL;
    return use.extent.shape == SHAPE_STRING ? change_string(call, object)
                                            : change_opaque(call, object, index, use.extent.bytes);
}

static Node *add_copy(const Call *call)
{
    int from = call->entry->copies_from, to = call->entry->copies_to;
    if (from == to) {
        Node *elements = inside(call, from);
        return graph_copy(call->graph, elements, elements, element_bytes(call, from));
    }
    gint64 bytes = (gint64)pointsto_extent(extent_of(call, to), call->call);
    return graph_copy(call->graph, argument(call, from), argument(call, to), bytes);
}

static Node *new_block(const Call *call)
{
    const LibraryCall *entry = call->entry;
    if (!entry->heap && entry->block.kind == EXTENT_UNKNOWN)
        return builder_library_storage(call->builder, NULL, allocation_site(call));
    Object *object;
    Node *block = builder_object(call->builder, OBJECT_BLOCK, allocation_site(call), &object);
    object->heap = entry->heap;
    object->size = (gint64)pointsto_extent(entry->block, call->call);
    if (entry->frees != LIBRARY_NO_ARGUMENT)
        builder_note(call->builder->writes, call->call, block, 0,
                     graph_copy(call->graph, argument(call, entry->frees), block, 0));
    return block;
}

// The pointer that the call stores through an argument, or NULL.
static Node *stored_through(const Call *call, int index)
{
    const LibraryCall *entry = call->entry;
    if (index == entry->allocates_into)
        return new_block(call);
    if (index == entry->stores_into)
        return inside(call, entry->stores);
    return index == 0 && entry->meaning == MEANS_VA_START ? call->instance->variadic : NULL;
}

static void use_argument(Call *call, unsigned index)
{
    const LibraryCall *entry = call->entry;
    LibraryArgument use = library_argument(entry, call->call, index);
    if ((int)index == entry->state.stream)
        use.access = entry->state.access;
    if (!use.access)
        return;
    Node *address = argument(call, (int)index);
    Node *stored = stored_through(call, (int)index);
    graph_store(call->graph, address, entry->meaning == MEANS_VA_START ? VA_LIST_BYTES : POINTER_BYTES, stored);
    if ((int)index == entry->copies_to)
        stored = add_copy(call);
    if (use.extent.kind == EXTENT_OBJECT)
        stored = use_object(call, index, use);

    guint64 bytes = pointsto_extent(use.extent, call->call);
    if (use.access & LIBRARY_READS)
        builder_note(call->builder->reads, call->call, address, bytes, NULL);
    if (use.access & LIBRARY_WRITES)
        builder_note(call->builder->writes, call->call, address, bytes, stored);
}

static Node *owned_by(const Call *call, int index)
{
    LibraryExtent extent = extent_of(call, index);
    if (extent.shape == SHAPE_NODES)
        return call->linked;
    Node *owned = graph_node(call->graph);
    graph_load(call->graph, argument(call, index), extent.shape == SHAPE_STRING ? POINTER_BYTES : extent.bytes, owned);
    return graph_slide(call->graph, owned, 1);
}

static Node *returned(const Call *call)
{
    const LibraryCall *entry = call->entry;
    switch (entry->result) {
    case RESULT_ARGUMENT: return argument(call, entry->result_argument);
    case RESULT_INSIDE: return inside(call, entry->result_argument);
    case RESULT_OWNED: return owned_by(call, entry->result_argument);
    case RESULT_FRESH: return new_block(call);
    case RESULT_LIBRARY:
        if (entry->meaning == MEANS_CATCH)
            return call->builder->unknown;
        return builder_library_storage(call->builder, entry->state.name ? entry->state.name : entry->name, NULL);
    case RESULT_PLAIN: break;
    }
    // A declaration that disagrees with the table gets no benefit from it.
    bool returns = entry->leaves == LEAVES_RETURNING && entry->meaning != MEANS_MARKER;
    return returns && LLVMGetTypeKind(LLVMTypeOf(call->call)) == LLVMPointerTypeKind ? call->builder->unknown : NULL;
}

static void add_callback(const Call *call)
{
    const LibraryCall *entry = call->entry;
    Node *arguments = graph_node(call->graph);
    for (int i = 0; i < (int)MIN(LLVMGetNumArgOperands(call->call), LIBRARY_MAX_ARGUMENTS); i++) {
        bool is_pointer = LLVMGetTypeKind(LLVMTypeOf(LLVMGetOperand(call->call, (unsigned)i))) == LLVMPointerTypeKind;
        bool is_passed = entry->callback_deferred ? i == entry->callback + 1 : i != entry->callback;
        if (is_pointer && is_passed)
            graph_flow(call->graph, extent_of(call, i).kind == EXTENT_PRODUCT ? inside(call, i) : argument(call, i),
                       arguments);
    }
    builder_callback(call->builder, call->call, argument(call, entry->callback), arguments);
}

// The library may use what it retains in any later call, just as unknown code may.
static void retain(const Call *call)
{
    Builder *builder = call->builder;
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call->call); i++)
        if ((int)i != call->entry->state.stream)
            graph_flow(call->graph, argument(call, (int)i), builder->escaped);
    if (call->entry->result != RESULT_PLAIN)
        graph_flow(call->graph, builder->unknown, result(call));
    builder_note(builder->reads, call->call, builder->unknown, 0, NULL);
    builder_note(builder->writes, call->call, builder->unknown, 0, NULL);
}

// Such as llvm.umax or llvm.expect on an address.
static bool computes_integer(const Call *call)
{
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(call->call));
    return (kind == LLVMIntegerTypeKind || kind == LLVMStructTypeKind) && ir_calls(call->call, "llvm.");
}

void builder_library_call(Builder *builder, Instance *instance, LLVMValueRef instruction, const LibraryCall *entry)
{
    Call call = {builder, builder->graph, instance, instruction, entry, NULL};
    unsigned count = LLVMGetNumArgOperands(instruction);
    for (unsigned i = 0; i < count && entry->meaning != MEANS_MARKER; i++)
        use_argument(&call, i);
    Node *value = returned(&call);
    if (value)
        graph_flow(call.graph, value, result(&call));
    for (unsigned i = 0; i < count && computes_integer(&call); i++)
        builder_compute(builder, argument(&call, (int)i), result(&call));
    if (entry->callback != LIBRARY_NO_ARGUMENT)
        add_callback(&call);
    if (entry->retains)
        retain(&call);
}
