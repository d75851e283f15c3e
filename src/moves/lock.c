// Updates that take more than one step, such as a maximum, hold a lock. The lock is picked from a fixed table by the
// address of the element, or of its object where neighbouring statements update several of its fields.
#include "base/each.h"
#include "moves/calls.h"
#include "moves/updates.h"

#define COST 0.25

static const char locks_template[] =
    "#ifndef HEDDLE_LOCK\n"
    "// Striped locks, each on a cache line of its own. The table is weak, so all files share one.\n"
    "#ifdef _OPENMP\n"
    "__attribute__((weak)) char heddle_locks[1021][64];\n"
    "#define HEDDLE_STRIPE(address) heddle_locks[(unsigned long)(address) / 8 % 1021]\n"
    "#define HEDDLE_LOCK(address) while (__atomic_test_and_set(HEDDLE_STRIPE(address), __ATOMIC_ACQUIRE)) "
    "sched_yield()\n"
    "#define HEDDLE_UNLOCK(address) __atomic_clear(HEDDLE_STRIPE(address), __ATOMIC_RELEASE)\n"
    "#else\n"
    "#define HEDDLE_LOCK(address) (void)0\n"
    "#define HEDDLE_UNLOCK(address) (void)0\n"
    "#endif\n"
    "#endif\n";

// The lock's address is worked out before and after the statement, whatever its conditions say.
static bool has_steady_address(const Update *update)
{
    if (!update->target || !node_is_pure(update->target))
        return false;
    const Node *condition = update->statement->kind == NODE_IF ? node_child(update->statement, 0) : NULL;
    bool always_reached = !condition;
    g_autoptr(GPtrArray) nodes = node_descendants(update->statement);
    EACH (Node, node, nodes) {
        if (node_is(node, NODE_BINARY, "&&") || node_is(node, NODE_BINARY, "||"))
            return false;
        if (node_is_written(node) && node_variable(node) && !node_equal(node, update->target) &&
            node_mentions(update->target, node_variable(node)))
            return false;
        always_reached |= condition && node_inside(node, condition) && node_equal(node, update->target);
    }
    return always_reached;
}

static bool is_field(const Update *update)
{
    const Node *target = node_unwrap(update->target);
    return target->kind == NODE_MEMBER && !target->in_macro && node_child(target, 0) && target->decl &&
           target->decl->scope == SCOPE_MEMBER;
}

typedef enum { KEY_OBJECT, KEY_ELEMENT, KEY_NONE } KeyKind;

// Every update of one piece of memory must pick the same lock, so the weakest of them decides for all.
static KeyKind key_kind(const Loop *loop, const GPtrArray *updates)
{
    KeyKind kind = KEY_OBJECT;
    EACH (Storage, storage, loop->storage)
        if (storage->aliased && storage->role == ROLE_REDUCTION)
            kind = KEY_ELEMENT;
    EACH (Update, update, updates) {
        if (!has_steady_address(update))
            return KEY_NONE;
        if (!is_field(update))
            kind = KEY_ELEMENT;
    }
    return kind;
}

static char *key_text(const Update *update, KeyKind kind)
{
    if (kind == KEY_NONE)
        return g_strdup("0");
    const Node *target = node_unwrap(update->target);
    const Node *keyed = kind == KEY_OBJECT ? node_child(target, 0) : target;
    if (keyed->kind == NODE_THIS)
        return g_strdup("this");
    g_autofree char *text = node_text(keyed);
    bool through_pointer = kind == KEY_OBJECT && node_is(target, NODE_MEMBER, "->");
    return g_strconcat(!through_pointer ? "&" : keyed->type->kind == TYPE_POINTER ? "" : "&*", text, NULL);
}

// A thread that holds a lock must not ask for another. Any function that assigns may get one, for this loop or another.
static bool may_call_a_lock(const Site *site, const Node *statement)
{
    g_autoptr(GPtrArray) nodes = node_descendants(statement);
    EACH (Node, node, nodes) {
        bool calls = node->kind == NODE_CALL || node->kind == NODE_CONSTRUCT || node->overloaded;
        if (calls && (node->decl ? calls_definition(site, node) && !node_is_pure(node) : node->kind == NODE_CALL))
            return true;
    }
    EACH (Storage, storage, site->loop->storage)
        EACH (Access, access, storage->accesses)
            for (guint i = 0; storage->role == ROLE_REDUCTION && access->writes && i < access->stack->len; i++) {
                Location call = g_array_index(access->stack, Frame, i).where;
                if (!location_equal(call, access->where) && moves_place_within(call, statement->file, statement->span))
                    return true;
            }
    return false;
}

static void propose(const Site *site, const Storage *storage, Choice *choice)
{
    g_autoptr(GPtrArray) updates = updates_may_interleave(site, storage) ? updates_find(site, storage) : NULL;
    if (!updates)
        return;
    // A lock's key is spelled with the loop's own names, and a stage may keep those variables in its queue.
    EACH (Update, update, updates)
        if (may_call_a_lock(site, update->statement) || (site->staged && node_inside(update->statement, site->body)))
            return;
    choice_add(choice, (Alternative){
                           .step = step_make("lock", storage->name, NULL),
                           .evidence = EVIDENCE_PROVEN,
                           .cost = updates_cost(storage, COST) * (key_kind(site->loop, updates) == KEY_NONE ? 4 : 1),
                           .reorders = updates_round(storage),
                       });
}

static const Node *neighbour(const Node *statement, int direction)
{
    guint index = 0;
    if (statement->parent->kind != NODE_BLOCK || !g_ptr_array_find(statement->parent->children, statement, &index))
        return NULL;
    return index == 0 && direction < 0 ? NULL : node_child(statement->parent, direction < 0 ? index - 1 : index + 1);
}

// Whether the statement next to the update's takes the same lock, and so can share it.
static bool joins(const GPtrArray *updates, const Update *update, KeyKind kind, int direction)
{
    g_autofree char *key = key_text(update, kind);
    EACH (Update, other, updates) {
        g_autofree char *other_key = key_text(other, kind);
        if (other->statement == neighbour(update->statement, direction) && g_strcmp0(key, other_key) == 0)
            return true;
    }
    return false;
}

// Drops updates that lie inside another's statement; false if the two would want different locks.
static bool drop_nested(GPtrArray *updates, KeyKind kind)
{
    for (guint i = updates->len; i-- > 0;) {
        const Update *inner = g_ptr_array_index(updates, i);
        EACH (Update, outer, updates) {
            if (outer == inner || !node_inside(inner->statement, outer->statement))
                continue;
            g_autofree char *inner_key = key_text(inner, kind), *outer_key = key_text(outer, kind);
            if (g_strcmp0(inner_key, outer_key) != 0)
                return false;
            g_ptr_array_remove_index(updates, i);
            break;
        }
    }
    return true;
}

static void emit(Region *region, const Storage *storage, const char *argument G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) updates = updates_of_plan(region, "lock", storage);
    KeyKind kind = key_kind(region->site->loop, updates);
    if (!drop_nested(updates, kind))
        drop_nested(updates, kind = KEY_NONE);
    // Another loop may have locked a callee's statement already, which does only if it picks its locks alike.
    g_autofree char *way = g_strdup_printf("lock by key %d", kind);
    for (guint i = updates->len; i-- > 0;)
        if (!updates_claim(region, way, ((Update *)g_ptr_array_index(updates, i))->statement))
            g_ptr_array_remove_index(updates, i);
    EACH (Update, update, updates) {
        Edits *edits = updates_edits(region, update->statement);
        edits_include(region->rewrite->edits, update->statement, "<sched.h>");
        rewrite_helper(region->rewrite, update->statement, "HEDDLE_LOCK", locks_template);
        g_autofree char *key = key_text(update, kind);
        g_autofree char *lock = g_strdup_printf("HEDDLE_LOCK(%s);\n", key);
        g_autofree char *unlock = g_strdup_printf("HEDDLE_UNLOCK(%s);\n", key);
        if (!joins(updates, update, kind, -1))
            edits_before(edits, update->statement, lock);
        if (!joins(updates, update, kind, +1))
            edits_after(edits, update->statement, unlock);
    }
}

const Move move_lock = {
    .name = "lock",
    .kind = MOVE_STORAGE,
    .summary = "striped locks around the updates of `${subject}`",
    .propose = propose,
    .emit = emit,
};
