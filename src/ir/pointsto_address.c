#include "ir/pointsto_address.h"

#include "base/each.h"
#include "ir/module.h"

#include <string.h>

enum {
    // An address may feed its own base, round a loop. Once it has this many targets in one object it stops being exact.
    MOST_SHIFTS = 8,
    MOST_MEMBERS = 256,
    SMALLEST_FIELD_OFFSET = 4, // a shorter move of a char pointer is taken for a walk over text
};

typedef enum { STEP_SHIFT, STEP_WALK, STEP_SLIDE, STEP_MEMBER, STEP_ELEMENT, STEP_ANYWHERE } StepKind;

// `bytes` and `size` are the arguments of the matching place_ function.
typedef struct {
    StepKind kind;
    gint64 bytes, size;
} Step;

typedef struct {
    bool may_cycle;
    bool from_header, from_node; // of a std::map or std::list, to what follows the links
    unsigned count;
    Step steps[];
} Route;

static bool only_accessed(LLVMValueRef address)
{
    EACH_USE (use, address) {
        LLVMValueRef user = LLVMGetUser(use);
        if (!LLVMIsALoadInst(user) && !(LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != address))
            return false;
    }
    return true;
}

static bool constant_bytes(LLVMValueRef index, gint64 size, gint64 *bytes)
{
    return LLVMIsAConstantInt(index) && !__builtin_mul_overflow(LLVMConstIntGetSExtValue(index), size, bytes) &&
           *bytes > -PLACE_ENDLESS && *bytes < PLACE_ENDLESS;
}

// Clang adds bytes to reach a base class, and SROA to reach a field, so those moves are exact. Any other constant is
// likely to be added again and again, unless the address goes no further.
static Step arithmetic_step(LLVMValueRef index, gint64 size, bool may_cycle)
{
    gint64 bytes;
    if (!constant_bytes(index, size, &bytes))
        return (Step){STEP_SLIDE, size, 0};
    if (!bytes)
        return (Step){STEP_MEMBER, 0, 0};
    bool exact = !may_cycle || (size == 1 && ABS(bytes) >= SMALLEST_FIELD_OFFSET);
    return (Step){exact ? STEP_SHIFT : STEP_WALK, bytes, 0};
}

// Arrays of no or one element are the ways to write a flexible member.
static gint64 element_count(LLVMTypeRef type)
{
    guint64 count = LLVMGetTypeKind(type) == LLVMArrayTypeKind ? LLVMGetArrayLength2(type) : LLVMGetVectorSize(type);
    return count > 1 ? (gint64)count : PLACE_ENDLESS;
}

static bool is_named(LLVMTypeRef type, const char *name)
{
    const char *own = LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMGetStructName(type) : NULL;
    // Instances of a template differ by a suffix such as ".12".
    return own && g_str_has_prefix(own, name) && (own[strlen(name)] == '\0' || own[strlen(name)] == '.');
}

// The size of a member that an index cannot leave: an array, std::array or a union. Otherwise 0.
static gint64 home_size(LLVMTargetDataRef layout, LLVMTypeRef member)
{
    gint64 size = (gint64)LLVMABISizeOfType(layout, member);
    while (LLVMGetTypeKind(member) == LLVMStructTypeKind) {
        if (is_named(member, "union"))
            return size;
        if (LLVMCountStructElementTypes(member) != 1)
            return 0;
        member = LLVMStructGetTypeAtIndex(member, 0);
    }
    if (LLVMGetTypeKind(member) != LLVMArrayTypeKind)
        return 0;
    return element_count(member) == PLACE_ENDLESS ? PLACE_ENDLESS : size;
}

// Steps into `*type`, and updates it.
static Step inner_step(LLVMTargetDataRef layout, LLVMValueRef index, LLVMTypeRef *type)
{
    LLVMTypeRef outer = *type;
    if (LLVMGetTypeKind(outer) == LLVMStructTypeKind) {
        if (!LLVMIsAConstantInt(index))
            return (Step){STEP_ANYWHERE, 0, 0};
        unsigned field = (unsigned)LLVMConstIntGetZExtValue(index);
        gint64 offset = (gint64)LLVMOffsetOfElement(layout, outer, field);
        *type = LLVMStructGetTypeAtIndex(outer, field);
        // An empty hash table uses one of its own members as the array of buckets.
        if (offset && is_named(outer, "class.std::_Hashtable"))
            return (Step){STEP_MEMBER, offset, (gint64)LLVMABISizeOfType(layout, *type)};
        // A pointer to the first member is also a pointer to the whole struct.
        return (Step){STEP_MEMBER, offset, offset && !LLVMIsLiteralStruct(outer) ? home_size(layout, *type) : 0};
    }
    *type = LLVMGetElementType(outer);
    gint64 size = (gint64)LLVMABISizeOfType(layout, *type), bytes;
    if (constant_bytes(index, size, &bytes))
        return (Step){bytes < 0 ? STEP_SHIFT : STEP_MEMBER, bytes, 0};
    return (Step){STEP_ELEMENT, size, element_count(outer)};
}

static Route *route_new(Graph *graph, LLVMTargetDataRef layout, LLVMValueRef address)
{
    unsigned indices = (unsigned)LLVMGetNumOperands(address) - 1;
    Route *route = graph_allocate(graph, sizeof(Route) + indices * sizeof(Step));
    route->may_cycle = !LLVMIsConstant(address) && !only_accessed(address);
    LLVMTypeRef type = LLVMGetGEPSourceElementType(address);
    bool past_links = indices == 2 && LLVMIsNull(LLVMGetOperand(address, 1)) && !LLVMIsNull(LLVMGetOperand(address, 2));
    route->from_header = past_links && (is_named(type, "struct.std::_Rb_tree_header") ||
                                        is_named(type, "struct.std::__detail::_List_node_header"));
    route->from_node =
        past_links && (is_named(type, "struct.std::_Rb_tree_node") || is_named(type, "struct.std::_List_node"));
    for (unsigned i = 0; i < indices; i++) {
        LLVMValueRef index = LLVMGetOperand(address, i + 1);
        Step step = i ? inner_step(layout, index, &type)
                      : arithmetic_step(index, (gint64)LLVMABISizeOfType(layout, type), route->may_cycle);
        route->steps[route->count++] = step;
        if (step.kind == STEP_ANYWHERE)
            break;
    }
    return route;
}

static Place take_step(Place place, Step step, bool crowded)
{
    switch (step.kind) {
    case STEP_SHIFT: return crowded ? place_walk(place, step.bytes) : place_shift(place, step.bytes);
    case STEP_WALK: return place_walk(place, step.bytes);
    case STEP_SLIDE: return place_slide(place, step.bytes);
    case STEP_MEMBER: return place_member(place, step.bytes, step.size);
    case STEP_ELEMENT: return place_element(place, step.bytes, step.size);
    case STEP_ANYWHERE: break;
    }
    return PLACE_ANYWHERE;
}

// A node starts a block, or fills a slot of an allocator's pool. A header is a member of something.
static bool may_be_node(const Target *target)
{
    const Place *place = &target->place;
    if (place->stride || place->depth)
        return target->object->kind != OBJECT_BLOCK || place->offset == 0;
    return target->object->kind != OBJECT_VARIABLE && place->offset == 0;
}

static void apply_route(Graph *graph, const Rule *rule, Target *target)
{
    const Route *route = rule->data;
    Object *object = target->object;
    // end() has no value. Taking one from it would mix the container's contents with the members that follow it.
    target->sentinel |= route->from_header && !may_be_node(target);
    if (route->from_node && target->sentinel)
        return;
    bool shifts = route->count && route->steps[0].kind == STEP_SHIFT;
    guint crowd = 0;
    if (route->may_cycle && rule->node->targets->len >= (shifts ? MOST_SHIFTS : MOST_MEMBERS)) {
        graph_spend(graph, rule->node->targets->len / 16);
        EACH (Target, other, rule->node->targets)
            crowd += other->object == object;
    }
    Place place = crowd >= MOST_MEMBERS ? PLACE_ANYWHERE : target->place;
    for (unsigned i = 0; i < route->count; i++)
        place = take_step(place, route->steps[i], crowd >= MOST_SHIFTS);
    // A member beyond the end belongs to some other type, which this pointer holds at other times.
    bool has_member = route->count > 1 && route->steps[1].kind == STEP_MEMBER && !shifts;
    if (has_member && object->size && !place.stride && place.offset > object->size)
        return;
    graph_add(graph, rule->node, graph_target(graph, object, place));
}

void address_flow(Graph *graph, LLVMTargetDataRef layout, LLVMValueRef address, Node *base, Node *to)
{
    if (base)
        graph_rule(graph, base, (Rule){.apply = apply_route, .node = to, .data = route_new(graph, layout, address)});
}
