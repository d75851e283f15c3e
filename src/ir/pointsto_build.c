// Pointers are followed through values of every type, since a struct may be copied as integers or byte by byte. Only
// pointers get a node unasked; another value gets one when it is stored, passed or turned into a pointer.
#include "ir/pointsto_build.h"

#include "ir/pointsto_address.h"
#include "ir/values.h"

enum {
    LONGEST_TABLE = 256, // the elements of a longer initializer are not told apart
    COST_OF_VALUE = 10,
};

// `value` is a function when the whole instance is waiting.
typedef struct {
    Instance *instance;
    LLVMValueRef value;
    Node *node;
} Pending;

gint64 builder_size(const Builder *builder, LLVMTypeRef type)
{
    return LLVMTypeIsSized(type) ? (gint64)LLVMABISizeOfType(builder->layout, type) : 0;
}

static gint64 stored_bytes(const Builder *builder, LLVMValueRef value)
{
    return (gint64)LLVMStoreSizeOfType(builder->layout, LLVMTypeOf(value));
}

void builder_note(GArray *uses, LLVMValueRef instruction, Node *address, guint64 bytes, Node *stored)
{
    MemoryUse use = {instruction, address, bytes, stored};
    if (address)
        g_array_append_val(uses, use);
}

Node *builder_object(Builder *builder, ObjectKind kind, LLVMValueRef value, Object **object)
{
    Object *made = graph_object(builder->graph, kind, value);
    if (object)
        *object = made;
    return graph_node_of(builder->graph, graph_target(builder->graph, made, PLACE_START));
}

Node *builder_library_storage(Builder *builder, const char *label, LLVMValueRef value)
{
    Node *node = label ? g_hash_table_lookup(builder->library, label) : NULL;
    if (node)
        return node;
    Object *object;
    node = builder_object(builder, OBJECT_LIBRARY, value, &object);
    object->label = label;
    graph_store(builder->graph, node, POINTER_BYTES, node);
    if (label)
        g_hash_table_insert(builder->library, (gpointer)label, node);
    return node;
}

static bool is_wide_integer(LLVMTypeRef type)
{
    if (LLVMGetTypeKind(type) == LLVMVectorTypeKind)
        type = LLVMGetElementType(type);
    return LLVMGetTypeKind(type) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) >= POINTER_BYTES * 8;
}

static bool is_arithmetic(LLVMOpcode opcode)
{
    return opcode >= LLVMAdd && opcode <= LLVMXor;
}

static bool may_hold_pointer(LLVMValueRef value)
{
    switch (LLVMGetValueKind(value)) {
    case LLVMArgumentValueKind:
    case LLVMFunctionValueKind:
    case LLVMGlobalAliasValueKind:
    case LLVMGlobalIFuncValueKind:
    case LLVMGlobalVariableValueKind:
    case LLVMConstantExprValueKind:
    case LLVMConstantArrayValueKind:
    case LLVMConstantStructValueKind:
    case LLVMConstantVectorValueKind: return true;
    case LLVMInstructionValueKind: break;
    default: return false;
    }
    LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    if (is_arithmetic(opcode))
        return is_wide_integer(LLVMTypeOf(value));
    bool is_number =
        (opcode >= LLVMFPToUI && opcode <= LLVMFPExt) || opcode == LLVMICmp || opcode == LLVMFCmp || opcode == LLVMFNeg;
    return !is_number && LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMVoidTypeKind;
}

Node *builder_node(Builder *builder, Instance *instance, LLVMValueRef value)
{
    if (!may_hold_pointer(value))
        return NULL;
    bool is_constant = LLVMIsConstant(value);
    GHashTable *nodes = is_constant ? builder->constants : instance->nodes;
    Node *node = g_hash_table_lookup(nodes, value);
    if (!node) {
        node = graph_node(builder->graph);
        g_hash_table_insert(nodes, value, node);
        Pending pending = {is_constant ? NULL : instance, value, node};
        g_array_append_val(builder->pending, pending);
    }
    return node;
}

static void instance_free(gpointer data)
{
    Instance *instance = data;
    g_hash_table_unref(instance->nodes);
    g_free(instance);
}

Instance *builder_instance(Builder *builder, LLVMValueRef function, LLVMValueRef outermost_call)
{
    Instance *instance = outermost_call ? NULL : g_hash_table_lookup(builder->shared, function);
    if (instance)
        return instance;
    instance = g_new(Instance, 1);
    *instance = (Instance){function, outermost_call, g_hash_table_new(NULL, NULL), graph_node(builder->graph), NULL};
    if (LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function)))
        instance->variadic = builder_library_storage(builder, NULL, function);
    if (!outermost_call)
        g_hash_table_insert(builder->shared, function, instance);
    if (!g_hash_table_contains(builder->instances, function))
        g_hash_table_insert(builder->instances, function, g_ptr_array_new_with_free_func(instance_free));
    g_ptr_array_add(g_hash_table_lookup(builder->instances, function), instance);
    Pending pending = {instance, function, NULL};
    g_array_append_val(builder->pending, pending);
    return instance;
}

static void apply_compute(Graph *graph, const Rule *rule, Target *target)
{
    graph_add(graph, rule->node, graph_target(graph, target->object, PLACE_ANYWHERE));
}

void builder_compute(Builder *builder, Node *from, Node *to)
{
    graph_rule(builder->graph, from, (Rule){.apply = apply_compute, .node = to});
}

// A scaled difference is a count of elements, which leads to no other object.
static void apply_scaling(Graph *graph, const Rule *rule, Target *target)
{
    if (target->object->kind != OBJECT_DISTANCE)
        apply_compute(graph, rule, target);
}

// An address that was computed from the difference of two pointers may have moved into the object of either.
static void apply_address(Graph *graph, const Rule *rule, Target *target)
{
    if (target->object->kind == OBJECT_DISTANCE)
        graph_flow(graph, rule->data, rule->node);
    else
        graph_add(graph, rule->node, target);
}

static void integer_to_pointer(Builder *builder, Node *integer, Node *pointer)
{
    graph_rule(builder->graph, integer, (Rule){.apply = apply_address, .node = pointer, .data = builder->measured});
}

static void define_arithmetic(Builder *builder, Instance *instance, LLVMValueRef value, Node *node)
{
    LLVMOpcode opcode = value_opcode(value);
    LLVMValueRef operands[] = {LLVMGetOperand(value, 0), LLVMGetOperand(value, 1)};
    bool measures =
        opcode == LLVMSub && value_opcode(operands[0]) == LLVMPtrToInt && value_opcode(operands[1]) == LLVMPtrToInt;
    bool scales = opcode >= LLVMMul && opcode <= LLVMAShr;
    if (measures)
        graph_flow(builder->graph, builder->distance, node);
    for (size_t i = 0; i < G_N_ELEMENTS(operands); i++)
        graph_rule(
            builder->graph, builder_node(builder, instance, operands[i]),
            (Rule){.apply = scales ? apply_scaling : apply_compute, .node = measures ? builder->measured : node});
}

static void define_address(Builder *builder, Instance *instance, LLVMValueRef address, Node *node)
{
    LLVMValueRef base = LLVMGetOperand(address, 0);
    if (LLVMIsAConstantPointerNull(base) && LLVMGetNumOperands(address) > 1)
        integer_to_pointer(builder, builder_node(builder, instance, LLVMGetOperand(address, 1)), node);
    else
        address_flow(builder->graph, builder->layout, address, builder_node(builder, instance, base), node);
}

static Node *define_variable(Builder *builder, LLVMValueRef variable, LLVMTypeRef type, gint64 count)
{
    Object *object;
    Node *start = builder_object(builder, OBJECT_VARIABLE, variable, &object);
    object->size = builder_size(builder, type) * count;
    while (LLVMGetTypeKind(type) == LLVMArrayTypeKind)
        type = LLVMGetElementType(type);
    object->flat = LLVMGetTypeKind(type) != LLVMStructTypeKind && LLVMGetTypeKind(type) != LLVMPointerTypeKind;
    return start;
}

static void initialize(Builder *builder, Object *object, Place place, LLVMValueRef constant)
{
    if (!may_hold_pointer(constant))
        return;
    LLVMTypeRef type = LLVMTypeOf(constant);
    unsigned count = (unsigned)LLVMGetNumOperands(constant);
    if (LLVMIsAConstantStruct(constant)) {
        for (unsigned i = 0; i < count; i++)
            initialize(builder, object, place_member(place, (gint64)LLVMOffsetOfElement(builder->layout, type, i), 0),
                       LLVMGetOperand(constant, i));
    } else if (LLVMIsAConstantArray(constant)) {
        gint64 step = builder_size(builder, LLVMGetElementType(type));
        for (unsigned i = 0; i < count; i++)
            initialize(builder, object,
                       count > LONGEST_TABLE ? place_element(place, step, count) : place_member(place, step * i, 0),
                       LLVMGetOperand(constant, i));
    } else {
        graph_store(builder->graph, graph_node_of(builder->graph, graph_target(builder->graph, object, place)),
                    stored_bytes(builder, constant), builder_node(builder, NULL, constant));
    }
}

static void define_global(Builder *builder, LLVMValueRef global, Node *node)
{
    LLVMValueRef initializer = LLVMGetInitializer(global);
    Node *start = define_variable(builder, global, LLVMGlobalGetValueType(global), initializer != NULL);
    graph_flow(builder->graph, start, node);
    Object *object = ((Target *)start->targets->pdata[0])->object;
    object->constant = initializer && LLVMIsGlobalConstant(global);
    if (initializer)
        initialize(builder, object, PLACE_START, initializer);
    else
        graph_flow(builder->graph, start, builder->escaped);
}

static void define_alloca(Builder *builder, LLVMValueRef alloca, Node *node)
{
    LLVMValueRef count = LLVMGetOperand(alloca, 0);
    bool single = LLVMIsAConstantInt(count) && LLVMConstIntGetZExtValue(count) == 1;
    graph_flow(builder->graph, define_variable(builder, alloca, LLVMGetAllocatedType(alloca), single), node);
}

// The result is made of its operands, unchanged.
static void define_merge(Builder *builder, Instance *instance, LLVMValueRef value, Node *node)
{
    for (int i = LLVMIsASelectInst(value) ? 1 : 0; i < LLVMGetNumOperands(value); i++)
        graph_flow(builder->graph, builder_node(builder, instance, LLVMGetOperand(value, (unsigned)i)), node);
}

// Else `to[i] = from[i]` on one int of a struct would seem to copy the pointers behind it too.
static bool loads_plain_number(LLVMValueRef load)
{
    const char *type = value_access_type(load);
    return type && !g_str_equal(type, "any pointer") && !g_str_equal(type, "long");
}

static void define_operation(Builder *builder, Instance *instance, LLVMValueRef value, Node *node)
{
    LLVMOpcode opcode = value_opcode(value);
    switch (opcode) {
    case LLVMCall:
    case LLVMInvoke:
    case LLVMCallBr: break;
    case LLVMAlloca: define_alloca(builder, value, node); break;
    case LLVMGetElementPtr: define_address(builder, instance, value, node); break;
    case LLVMIntToPtr:
        integer_to_pointer(builder, builder_node(builder, instance, LLVMGetOperand(value, 0)), node);
        break;
    case LLVMLoad:
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg:
        if (!loads_plain_number(value))
            graph_load(builder->graph, builder_node(builder, instance, LLVMGetOperand(value, 0)),
                       stored_bytes(builder, opcode == LLVMLoad ? value : LLVMGetOperand(value, 1)), node);
        break;
    case LLVMVAArg:
        graph_load(builder->graph, builder_node(builder, instance, LLVMGetOperand(value, 0)), POINTER_BYTES, node);
        graph_load(builder->graph, node, POINTER_BYTES, node);
        break;
    case LLVMLandingPad: graph_flow(builder->graph, builder->unknown, node); break;
    default: (is_arithmetic(opcode) ? define_arithmetic : define_merge)(builder, instance, value, node);
    }
}

static void define(Builder *builder, Instance *instance, LLVMValueRef value, Node *node)
{
    switch (LLVMGetValueKind(value)) {
    case LLVMArgumentValueKind: break;
    case LLVMFunctionValueKind:
        graph_flow(builder->graph, builder_object(builder, OBJECT_FUNCTION, value, NULL), node);
        break;
    case LLVMGlobalVariableValueKind: define_global(builder, value, node); break;
    case LLVMGlobalIFuncValueKind:
        define_merge(builder, NULL, value, builder->escaped);
        graph_flow(builder->graph, builder->unknown, node);
        break;
    case LLVMInstructionValueKind:
    case LLVMConstantExprValueKind: define_operation(builder, instance, value, node); break;
    default: define_merge(builder, NULL, value, node);
    }
}

static void add_write(Builder *builder, Instance *instance, LLVMValueRef write, unsigned pointer, unsigned operand)
{
    LLVMValueRef value = LLVMGetOperand(write, operand);
    Node *address = builder_node(builder, instance, LLVMGetOperand(write, pointer));
    Node *stored = builder_node(builder, instance, value);
    gint64 bytes = stored_bytes(builder, value);
    if (LLVMIsAAtomicRMWInst(write) && LLVMGetAtomicRMWBinOp(write) != LLVMAtomicRMWBinOpXchg) {
        Node *combined = graph_node(builder->graph);
        builder_compute(builder, stored, combined);
        builder_compute(builder, builder_node(builder, instance, write), combined);
        stored = combined;
    }
    graph_store(builder->graph, address, bytes, stored);
    builder_note(builder->writes, write, address, (guint64)bytes, stored);
    if (!LLVMIsAStoreInst(write))
        builder_note(builder->reads, write, address, (guint64)bytes, NULL);
}

static void add_instruction(Builder *builder, Instance *instance, LLVMValueRef instruction)
{
    if (LLVMGetTypeKind(LLVMTypeOf(instruction)) == LLVMPointerTypeKind)
        builder_node(builder, instance, instruction);
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMLoad:
        builder_note(builder->reads, instruction, builder_node(builder, instance, LLVMGetOperand(instruction, 0)),
                     (guint64)stored_bytes(builder, instruction), NULL);
        break;
    case LLVMStore: add_write(builder, instance, instruction, 1, 0); break;
    case LLVMAtomicRMW: add_write(builder, instance, instruction, 0, 1); break;
    case LLVMAtomicCmpXchg: add_write(builder, instance, instruction, 0, 2); break;
    case LLVMRet: define_merge(builder, instance, instruction, instance->result); break;
    case LLVMCall:
    case LLVMInvoke:
    case LLVMCallBr: builder_call(builder, instance, instruction); break;
    default: break;
    }
}

static void add_body(Builder *builder, Instance *instance)
{
    for (unsigned i = 0; i < LLVMCountParams(instance->function); i++) {
        LLVMValueRef parameter = LLVMGetParam(instance->function, i);
        Node *node = builder_node(builder, instance, parameter);
        if (ir_byval_type(instance->function, i))
            graph_flow(builder->graph, builder_object(builder, OBJECT_COPY, parameter, NULL), node);
    }
    EACH_BLOCK (block, instance->function)
        EACH_INSTRUCTION (instruction, block)
            add_instruction(builder, instance, instruction);
}

void builder_solve(Builder *builder)
{
    do {
        for (guint i = 0; i < builder->pending->len && !graph_exhausted(builder->graph); i++) {
            Pending pending = g_array_index(builder->pending, Pending, i);
            graph_spend(builder->graph, COST_OF_VALUE);
            if (pending.node)
                define(builder, pending.instance, pending.value, pending.node);
            else
                add_body(builder, pending.instance);
        }
        g_array_set_size(builder->pending, 0);
    } while (graph_solve(builder->graph));
}

// Unknown code may store any pointer that it knows in an escaped object, and take any pointer out of it.
static void apply_escape(Graph *graph, const Rule *rule, Target *target)
{
    Builder *builder = rule->data;
    Object *object = target->object;
    if (object->escaped || object->kind == OBJECT_DISTANCE)
        return;
    object->escaped = true;
    if (object->kind == OBJECT_FUNCTION) {
        builder_expose(builder, object->value);
        return;
    }
    Node *anywhere = graph_node_of(graph, graph_target(graph, object, PLACE_ANYWHERE));
    graph_load(graph, anywhere, 1, builder->escaped);
    if (!object->constant)
        graph_store(graph, anywhere, 1, builder->unknown);
}

static bool is_visible(LLVMValueRef global)
{
    LLVMLinkage linkage = LLVMGetLinkage(global);
    return linkage == LLVMExternalLinkage || linkage == LLVMWeakAnyLinkage || linkage == LLVMWeakODRLinkage ||
           linkage == LLVMCommonLinkage;
}

// A run starts at main, or at the constructors and destructors that lists such as llvm.global_ctors name. A module
// without main is a library, and all that it exports may be used in any way.
static void add_roots(Builder *builder)
{
    LLVMValueRef main = LLVMGetNamedFunction(builder->module, "main");
    bool is_program = main && !LLVMIsDeclaration(main);
    if (is_program) {
        Instance *instance = builder_instance(builder, main, NULL);
        for (unsigned i = 1; i < LLVMCountParams(main); i++)
            graph_flow(builder->graph, builder_library_storage(builder, "argv", NULL),
                       builder_node(builder, instance, LLVMGetParam(main, i)));
    }
    for (LLVMValueRef global = LLVMGetFirstGlobal(builder->module); global; global = LLVMGetNextGlobal(global))
        if (g_str_has_prefix(ir_name(global), "llvm.global_") || (!is_program && is_visible(global)))
            graph_flow(builder->graph, builder_node(builder, NULL, global), builder->escaped);
    for (LLVMValueRef f = LLVMGetFirstFunction(builder->module); f && !is_program; f = LLVMGetNextFunction(f))
        if (is_visible(f))
            graph_flow(builder->graph, builder_node(builder, NULL, f), builder->escaped);
}

static void callees_free(gpointer data)
{
    Callees *callees = data;
    g_ptr_array_unref(callees->functions);
    g_free(callees);
}

Builder *builder_new(LLVMModuleRef module, Effort effort)
{
    Builder *builder = g_new(Builder, 1);
    Graph *graph = graph_new(effort);
    *builder = (Builder){
        .graph = graph,
        .module = module,
        .layout = LLVMGetModuleDataLayout(module),
        .constants = g_hash_table_new(NULL, NULL),
        .instances = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        .shared = g_hash_table_new(NULL, NULL),
        .wrappers = g_hash_table_new(NULL, NULL),
        .library = g_hash_table_new(g_str_hash, g_str_equal),
        .callees = g_hash_table_new_full(NULL, NULL, NULL, callees_free),
        .callbacks = g_hash_table_new_full(NULL, NULL, NULL, callees_free),
        .pending = g_array_new(false, false, sizeof(Pending)),
        .reads = g_array_new(false, false, sizeof(MemoryUse)),
        .writes = g_array_new(false, false, sizeof(MemoryUse)),
        .unknown = graph_unknown(graph),
        .escaped = graph_escaped(graph),
        .measured = graph_node(graph),
    };
    builder->distance = builder_object(builder, OBJECT_DISTANCE, NULL, NULL);
    graph_rule(graph, builder->escaped, (Rule){.apply = apply_escape, .data = builder});
    add_roots(builder);
    builder_solve(builder);
    return builder;
}

void builder_free(Builder *builder)
{
    GHashTable *tables[] = {builder->constants, builder->instances, builder->shared,   builder->wrappers,
                            builder->library,   builder->callees,   builder->callbacks};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_array_unref(builder->pending);
    g_array_unref(builder->reads);
    g_array_unref(builder->writes);
    graph_free(builder->graph);
    g_free(builder);
}
