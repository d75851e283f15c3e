#include "ir/pointsto_graph.h"

#include "base/each.h"

#include <string.h>

enum {
    SMALL_SET = 12,   // larger sets get a hash table
    MOST_CELLS = 512, // in one object; copying an object into itself could otherwise make cells for ever
    // Work in steps, where applying a rule is one.
    COST_OF_MEMBER = 3,
    COST_OF_TARGET = 4,
    COST_OF_OVERLAP = 2,
};

// Waits for cells that overlap an area. Their contents go to `node`, or are copied to `destination`.
typedef struct {
    Area area;
    Node *node;
    Target *destination;
} Listener;

struct Graph {
    GPtrArray *nodes, *objects, *memory;
    GHashTable *targets;
    Node *unknown, *escaped;
    GQueue queue; // Node
    guint64 steps;
    Effort effort;
};

static guint target_hash(gconstpointer key)
{
    const Target *target = key;
    const Place *place = &target->place;
    gint64 parts[] = {place->offset, place->stride, place->repeats[0].step, place->depth, place->home.size};
    guint hash = target->object->id;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        hash = hash * 1000003U + (guint)parts[i];
    return hash;
}

static gboolean target_equal(gconstpointer left, gconstpointer right)
{
    const Target *a = left, *b = right;
    return a->object == b->object && memcmp(&a->place, &b->place, sizeof a->place) == 0;
}

static void target_free(gpointer data)
{
    Target *target = data;
    g_slist_free_full(target->cells, g_free);
    g_free(target);
}

static void node_free(gpointer data)
{
    Node *node = data;
    g_ptr_array_unref(node->targets);
    g_clear_pointer(&node->members, g_hash_table_unref);
    g_clear_pointer(&node->rules, g_array_unref);
    g_free(node);
}

static void object_free(gpointer data)
{
    Object *object = data;
    g_ptr_array_unref(object->cells);
    g_ptr_array_unref(object->listeners);
    g_free(object);
}

Graph *graph_new(Effort effort)
{
    Graph *graph = g_new0(Graph, 1);
    graph->nodes = g_ptr_array_new_with_free_func(node_free);
    graph->objects = g_ptr_array_new_with_free_func(object_free);
    graph->memory = g_ptr_array_new_with_free_func(g_free);
    graph->targets = g_hash_table_new_full(target_hash, target_equal, target_free, NULL);
    graph->effort = effort;
    Object *unknown = graph_object(graph, OBJECT_UNKNOWN, NULL);
    unknown->label = "unknown";
    graph->unknown = graph_node_of(graph, graph_target(graph, unknown, PLACE_ANYWHERE));
    graph->escaped = graph_node_of(graph, graph->unknown->targets->pdata[0]);
    return graph;
}

Node *graph_unknown(const Graph *graph)
{
    return graph->unknown;
}

Node *graph_escaped(const Graph *graph)
{
    return graph->escaped;
}

void graph_free(Graph *graph)
{
    g_queue_clear(&graph->queue);
    g_hash_table_unref(graph->targets);
    g_ptr_array_unref(graph->nodes);
    g_ptr_array_unref(graph->objects);
    g_ptr_array_unref(graph->memory);
    g_free(graph);
}

void *graph_allocate(Graph *graph, size_t size)
{
    void *memory = g_malloc0(size);
    g_ptr_array_add(graph->memory, memory);
    return memory;
}

void graph_spend(Graph *graph, guint64 steps)
{
    graph->steps += steps;
}

bool graph_exhausted(const Graph *graph)
{
    return graph->steps > graph->effort.steps;
}

Object *graph_object(Graph *graph, ObjectKind kind, LLVMValueRef value)
{
    Object *object = g_new(Object, 1);
    *object = (Object){.id = graph->objects->len,
                       .kind = kind,
                       .value = value,
                       .cells = g_ptr_array_new(),
                       .listeners = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(graph->objects, object);
    return object;
}

Target *graph_target(Graph *graph, Object *object, Place place)
{
    bool has_layout = object->kind == OBJECT_VARIABLE || object->kind == OBJECT_BLOCK || object->kind == OBJECT_COPY;
    if (!has_layout || (object->flat && (place.stride || place.depth)))
        place = PLACE_ANYWHERE;
    graph->steps += COST_OF_TARGET;
    Target key = {.object = object, .place = place, .id = g_hash_table_size(graph->targets)};
    Target *target = g_hash_table_lookup(graph->targets, &key);
    if (target)
        return target;
    // Constants hold the tables of virtual functions, which must stay exact if anything is to.
    if (object->places++ >= graph->effort.places && !object->constant && place.stride != 1)
        return graph_target(graph, object, PLACE_ANYWHERE);
    target = g_memdup2(&key, sizeof key);
    g_hash_table_add(graph->targets, target);
    return target;
}

Node *graph_node(Graph *graph)
{
    Node *node = g_new0(Node, 1);
    node->targets = g_ptr_array_new();
    g_ptr_array_add(graph->nodes, node);
    return node;
}

Node *graph_node_of(Graph *graph, Target *target)
{
    Node *node = graph_node(graph);
    graph_add(graph, node, target);
    return node;
}

static void enqueue(Graph *graph, Node *node)
{
    if (!node->queued && node->rules && node->targets->len) {
        node->queued = true;
        g_queue_push_tail(&graph->queue, node);
    }
}

void graph_add(Graph *graph, Node *node, Target *target)
{
    if (!node || (node->has_unknown && target->object->escaped))
        return;
    if (node->members ? g_hash_table_contains(node->members, target) : list_has(node->targets, target))
        return;
    ObjectKind kind = target->object->kind;
    bool is_full = node->targets->len >= graph->effort.targets && node != graph->escaped;
    if (is_full && kind != OBJECT_UNKNOWN && kind != OBJECT_DISTANCE) {
        graph_add(graph, graph->escaped, target);
        graph_add(graph, node, graph->unknown->targets->pdata[0]);
        return;
    }
    graph->steps += COST_OF_MEMBER;
    node->has_unknown |= kind == OBJECT_UNKNOWN;
    g_ptr_array_add(node->targets, target);
    if (node->members) {
        g_hash_table_add(node->members, target);
    } else if (node->targets->len > SMALL_SET) {
        node->members = g_hash_table_new(NULL, NULL);
        EACH (Target, member, node->targets)
            g_hash_table_add(node->members, member);
    }
    enqueue(graph, node);
}

void graph_rule(Graph *graph, Node *node, Rule rule)
{
    if (!node)
        return;
    if (!node->rules)
        node->rules = g_array_new(false, false, sizeof(Rule));
    g_array_append_val(node->rules, rule);
    enqueue(graph, node);
}

static void apply_flow(Graph *graph, const Rule *rule, Target *target)
{
    graph_add(graph, rule->node, target);
}

void graph_flow(Graph *graph, Node *from, Node *to)
{
    if (to && to != from)
        graph_rule(graph, from, (Rule){.apply = apply_flow, .node = to});
}

static void apply_slide(Graph *graph, const Rule *rule, Target *target)
{
    graph_add(graph, rule->node, graph_target(graph, target->object, place_slide(target->place, rule->number)));
}

Node *graph_slide(Graph *graph, Node *from, gint64 step)
{
    Node *to = graph_node(graph);
    graph_rule(graph, from, (Rule){.apply = apply_slide, .node = to, .number = step});
    return to;
}

static Cell *cell_at(Target *target, gint64 bytes)
{
    for (GSList *link = target->cells; link; link = link->next)
        if (((Cell *)link->data)->area.bytes == bytes)
            return link->data;
    Cell *cell = g_new(Cell, 1);
    *cell = (Cell){.object = target->object, .area = {target->place, bytes}};
    target->cells = g_slist_prepend(target->cells, cell);
    return cell;
}

static Node *held_at(Graph *graph, Target *target, gint64 bytes);

static void notify(Graph *graph, const Listener *listener, const Cell *cell)
{
    graph->steps += COST_OF_OVERLAP;
    if (!areas_overlap(&listener->area, &cell->area))
        return;
    Node *to = listener->node;
    if (!to) {
        Object *object = listener->destination->object;
        Area area = object->cells->len < MOST_CELLS
                        ? area_copied(&cell->area, &listener->area, listener->destination->place)
                        : (Area){listener->destination->place, listener->area.bytes};
        to = held_at(graph, graph_target(graph, object, area.place), area.bytes);
    }
    graph_flow(graph, cell->held, to);
}

// Most cells only ever hold numbers, so a cell joins its object when its first target arrives.
static void apply_listing(Graph *graph, const Rule *rule, G_GNUC_UNUSED Target *target)
{
    Cell *cell = rule->data;
    if (cell->listed)
        return;
    cell->listed = true;
    g_ptr_array_add(cell->object->cells, cell);
    EACH (Listener, listener, cell->object->listeners)
        notify(graph, listener, cell);
}

static Node *held_at(Graph *graph, Target *target, gint64 bytes)
{
    Cell *cell = cell_at(target, bytes);
    if (!cell->held) {
        cell->held = graph_node(graph);
        graph_rule(graph, cell->held, (Rule){.apply = apply_listing, .data = cell});
    }
    return cell->held;
}

static void add_listener(Graph *graph, Object *object, Listener listener)
{
    g_ptr_array_add(object->listeners, g_memdup2(&listener, sizeof listener));
    EACH (Cell, cell, object->cells)
        notify(graph, &listener, cell);
}

static bool is_storage(const Target *target)
{
    return target->object->kind != OBJECT_DISTANCE && target->object->kind != OBJECT_FUNCTION;
}

static void apply_load(Graph *graph, const Rule *rule, Target *target)
{
    if (!is_storage(target))
        return;
    Cell *cell = cell_at(target, rule->number);
    if (!cell->loaded) {
        cell->loaded = graph_node(graph);
        add_listener(graph, target->object, (Listener){.area = cell->area, .node = cell->loaded});
    }
    graph_flow(graph, cell->loaded, rule->node);
}

void graph_load(Graph *graph, Node *address, gint64 bytes, Node *to)
{
    if (to)
        graph_rule(graph, address, (Rule){.apply = apply_load, .node = to, .number = bytes});
}

static void apply_store(Graph *graph, const Rule *rule, Target *target)
{
    if (is_storage(target))
        graph_flow(graph, rule->node, held_at(graph, target, rule->number));
}

void graph_store(Graph *graph, Node *address, gint64 bytes, Node *from)
{
    if (from)
        graph_rule(graph, address, (Rule){.apply = apply_store, .node = from, .number = bytes});
}

static void apply_copy_in(Graph *graph, const Rule *rule, Target *source)
{
    if (is_storage(source))
        add_listener(graph, source->object,
                     (Listener){.area = {source->place, rule->number}, .destination = rule->data});
}

static void apply_copy_out(Graph *graph, const Rule *rule, Target *destination)
{
    const Target *buffer = rule->data;
    if (is_storage(destination))
        add_listener(graph, buffer->object, (Listener){.area = {.bytes = rule->number}, .destination = destination});
}

// Going through a buffer costs sources plus destinations, not their product.
Node *graph_copy(Graph *graph, Node *source, Node *destination, gint64 bytes)
{
    Target *buffer = graph_target(graph, graph_object(graph, OBJECT_COPY, NULL), PLACE_START);
    graph_rule(graph, source, (Rule){.apply = apply_copy_in, .number = bytes, .data = buffer});
    graph_rule(graph, destination, (Rule){.apply = apply_copy_out, .number = bytes, .data = buffer});
    Node *copied = graph_node(graph);
    add_listener(graph, buffer->object, (Listener){.node = copied});
    return copied;
}

// Rules and targets may be added while this runs, so both are reached by index.
static void apply_rule(Graph *graph, Node *node, guint index, guint first, guint end)
{
    Rule rule = g_array_index(node->rules, Rule, index);
    graph->steps += end - first;
    for (guint i = first; i < end && !graph_exhausted(graph); i++)
        rule.apply(graph, &rule, g_ptr_array_index(node->targets, i));
}

static void visit(Graph *graph, Node *node)
{
    guint rules = node->rules->len, targets = node->targets->len;
    guint old_rules = node->rules_done, old_targets = node->targets_done;
    node->queued = false;
    node->rules_done = rules;
    node->targets_done = targets;
    for (guint i = old_targets < targets ? 0 : old_rules; i < rules; i++)
        apply_rule(graph, node, i, i < old_rules ? old_targets : 0, targets);
}

bool graph_solve(Graph *graph)
{
    bool worked = false;
    for (Node *node; !graph_exhausted(graph) && (node = g_queue_pop_head(&graph->queue)); worked = true)
        visit(graph, node);
    return worked;
}
