// Decides what a slot of the queue holds: which values can be queued at all, which must be, and under what names.
#include "base/each.h"
#include "moves/queue_flow.h"

#include <string.h>

// What an object that owns memory is taken to hold, when the length of a strip is chosen.
enum { GUESSED_STRING_BYTES = 256, GUESSED_OBJECT_BYTES = 16 << 10, GUESSED_DRAWS = 1024 };

static bool is_deduced(const char *spelling)
{
    return g_regex_match_simple("\\b(auto|decltype|typeof|__typeof__|__auto_type|__gnu_cxx|reference|\\w+_type)\\b",
                                spelling, 0, 0);
}

char *queue_declare(const Type *type, const char *name)
{
    if (type->kind == TYPE_ARRAY) {
        g_autofree char *array =
            g_strdup_printf(*name == '*' || *name == '&' ? "(%s)[%" G_GINT64_FORMAT "]" : "%s[%" G_GINT64_FORMAT "]",
                            name, type->count);
        return type->count > 0 ? queue_declare(type->element, array) : NULL;
    }
    Type bare = *type;
    bare.constant = bare.reference = false;
    // A deduced type is spelled as its own class sees it.
    bool unqualified = strstr(type->canonical, "::") && !strstr(type->spelling, "::");
    g_autoptr(GString) canonical = g_string_new(type->canonical);
    g_string_replace(canonical, "(anonymous namespace)::", "", 0);
    if ((unqualified || is_deduced(type->spelling)) && type->kind != TYPE_DEPENDENT)
        bare.spelling = canonical->str;
    return type_declare(&bare, name);
}

bool queue_can_hold(const Type *type)
{
    g_autofree char *declaration = queue_declare(type, "x");
    if (!declaration || type->is_volatile || type->fixed_member || type->kind == TYPE_VOID ||
        type->kind == TYPE_FUNCTION || type->kind == TYPE_OTHER || strstr(type->canonical, "(lambda") ||
        strstr(type->canonical, "(unnamed"))
        return false;
    if (type->kind == TYPE_DEPENDENT)
        return !is_deduced(type->spelling) && !strchr(type->spelling, '<');
    if (type->plain)
        return type->size > 0;
    return type->kind == TYPE_RECORD && !type_is_standard(type, "lock_guard unique_lock") &&
           (type->copyable ||
            type_is_standard(type, "unique_ptr shared_ptr basic_ostringstream basic_istringstream basic_stringstream"));
}

GArray *queue_name_spans(const Node *use)
{
    GArray *spans = g_array_new(false, false, sizeof(Span));
    if (!use->in_macro)
        return g_array_append_val(spans, use->span);
    const SourceFile *file = use->file;
    for (const Token *token = source_token_after(file, use->span.begin); token && token->span.end <= use->span.end;
         token = source_token_after(file, token->span.end)) {
        const Token *before = source_token_before(file, token->span.begin);
        if (source_token_is(file, token, use->name) && !source_token_is(file, before, ".") &&
            !source_token_is(file, before, "->") && !source_token_is(file, before, "::"))
            g_array_append_val(spans, token->span);
    }
    return spans;
}

bool queue_can_rename(const Node *use)
{
    if (use->kind == NODE_VARIABLE)
        return true;
    g_autoptr(GArray) spans = queue_name_spans(use);
    const Node *lambda = node_enclosing(use, NODE_LAMBDA);
    return spans->len && (!lambda || decl_inside(use->decl, lambda));
}

static bool is_lvalue(const Node *expression)
{
    const Node *node = node_unwrap(expression);
    if (node->decl && node->decl->kind == DECL_FUNCTION)
        return node->decl->type->reference ||
               (!node->decl->node && name_among(node->name, "operator[] operator* at front back") &&
                !node->type->is_bool && !strstr(node->type->canonical, "_Bit_"));
    if (node_is(node, NODE_MEMBER, ".") || (node->kind == NODE_INDEX && node_child(node, 0)->type->kind == TYPE_ARRAY))
        return is_lvalue(node_child(node, 0));
    return node->kind == NODE_NAME || node->kind == NODE_MEMBER || node->kind == NODE_INDEX ||
           node_is(node, NODE_UNARY, "*");
}

// A reference is queued as a pointer, so it must not be what keeps a temporary alive.
static bool outlives_stage(const Flow *flow, const Datum *reference)
{
    const Piece *definition = reference->definition;
    if (!definition)
        return false;
    if (definition->kind != PIECE_ELEMENT) {
        const Node *value = node_last(definition->node);
        return definition->kind == PIECE_VARIABLE && is_lvalue(value) &&
               value->type->canonical == reference->type->canonical;
    }
    const Type *range = node_child(flow->site->statement, 1)->type;
    if (range->kind == TYPE_ARRAY)
        return range->element->canonical == reference->type->canonical;
    if (type_is_standard(range, "map multimap unordered_map"))
        return g_str_has_prefix(reference->type->canonical, "std::pair<const ");
    return type_is_standard(range, "vector deque list forward_list array set multiset unordered_set") &&
           !reference->type->is_bool && g_str_has_prefix(strchr(range->canonical, '<') + 1, reference->type->canonical);
}

static bool lives_in_place(const Datum *datum)
{
    if (datum->original)
        return !datum->shadows;
    if (!datum->variable)
        return true;
    return !datum->type->reference && (datum->escapes || !datum->definition || datum->seeded || !datum->type->plain ||
                                       datum->type->kind == TYPE_ARRAY);
}

static bool can_queue(const Flow *flow, const Datum *datum)
{
    if (datum->type->reference) {
        g_autofree char *declaration = queue_declare(datum->type, "*x");
        return declaration && outlives_stage(flow, datum);
    }
    if (!queue_can_hold(datum->type) || (datum->seeded && !datum->type->copyable))
        return false;
    if (lives_in_place(datum))
        EACH (Touch, touch, datum->touches)
            if (touch->use && !queue_can_rename(touch->use))
                return false;
    return true;
}

void queue_pin(Flow *flow)
{
    EACH (Datum, datum, flow->data) {
        if (datum->kind != DATUM_LOCAL || !datum->variable || datum->original || !datum_is_written(datum) ||
            can_queue(flow, datum))
            continue;
        datum->pinned = true;
        // What points into it must stay with it.
        if (datum->escapes)
            EACH (Datum, member, flow->data)
                if (member != datum && datum_group(member) == datum_group(datum))
                    EACH (Touch, touch, member->touches)
                        datum_touch(datum, (Touch){.piece = touch->piece, .offset = touch->offset});
    }
}

static bool crosses_stages(const Datum *datum)
{
    if (datum_is_written(datum))
        EACH (Touch, touch, datum->touches)
            if (touch->piece->stage != ((Touch *)datum->touches->pdata[0])->piece->stage)
                return true;
    return false;
}

bool queue_is_assisted(const Flow *flow, const Piece *piece)
{
    EACH (Piece, helper, flow->pieces)
        if (helper->served == piece && piece_assists(helper))
            return true;
    return false;
}

static void name_field(const Flow *flow, Datum *datum)
{
    for (guint number = 1; !datum->field; number++) {
        g_autofree char *name = number == 1 ? g_strdup(datum->name) : g_strdup_printf("%s%u", datum->name, number);
        const char *field = g_intern_string(name);
        EACH (Datum, other, flow->data)
            if (other->field == field)
                field = NULL;
        datum->field = field;
    }
}

// A queued pointer must not be left pointing at a variable of an earlier stage.
static void queue_targets(Flow *flow, Datum *holder)
{
    if (holder->type && !type_is_arithmetic(holder->type))
        EACH (Datum, member, flow->data)
            if (member->escapes && datum_group(member) == datum_group(holder) &&
                member->variable->scope == SCOPE_LOCAL) {
                member->queued = true;
                member->pinned |= !datum_is_written(member);
            }
}

// What a test assigns must be stored before its branches run.
static void queue_storing_tests(Flow *flow)
{
    EACH (Datum, datum, flow->data)
        if (datum->queued && datum->variable)
            EACH (Touch, touch, datum->touches) {
                const Piece *piece = piece_carrier(touch->piece);
                if (touch->writes && piece->kind == PIECE_TEST)
                    piece->result->queued = true;
            }
}

// The queue is freed before a `return` or a `throw` is evaluated.
static bool is_returned(const Datum *datum)
{
    EACH (Touch, touch, datum->touches)
        if (touch->use && touch->piece->kind == PIECE_LEAVE && lives_in_place(datum) &&
            (node_statement(touch->use)->kind == NODE_RETURN || node_statement(touch->use)->kind == NODE_THROW))
            return true;
    return false;
}

void queue_slot(Flow *flow)
{
    EACH (Datum, datum, flow->data)
        if (datum->kind == DATUM_LOCAL && crosses_stages(datum)) {
            datum->queued = true;
            queue_targets(flow, datum);
        }
    // A piece that takes its draws or leaves its messages in the slot runs as a statement of its own.
    EACH (Piece, piece, flow->pieces) {
        if (piece->kind == PIECE_TERM && queue_is_assisted(flow, piece->served))
            piece->result->queued = true;
        if (piece->result && (queue_is_assisted(flow, piece) || queue_waits(flow, piece)))
            piece->result->queued = true;
    }
    queue_storing_tests(flow);
    EACH (Datum, datum, flow->data) {
        if (!datum->queued)
            continue;
        if (datum->pinned || is_returned(datum))
            flow_refuse(flow, flow->site->statement, NULL,
                        "a variable that the queue cannot hand on is needed by two stages");
        datum->in_place = lives_in_place(datum);
        name_field(flow, datum);
    }
}

gint64 queue_slot_bytes(const Flow *flow)
{
    gint64 bytes = 1;
    EACH (Datum, datum, flow->data) {
        const Type *type = datum->type;
        if (!datum->queued)
            continue;
        if (!type || type->reference || type->size < 0)
            bytes += (gint64)sizeof(void *);
        else if (type->plain)
            bytes += type->size;
        else
            bytes += type_is_standard(type, "basic_string") ? GUESSED_STRING_BYTES : GUESSED_OBJECT_BYTES;
    }
    EACH (Piece, piece, flow->pieces) {
        gint64 draws = GUESSED_DRAWS;
        if (piece->kind == PIECE_DRAW) {
            g_ascii_string_to_signed(piece->draws, 10, 0, G_MAXINT64, &draws, NULL);
            bytes += draws * (gint64)sizeof(double);
        }
    }
    return bytes;
}
