// The members of a slot that errands use, and the code that fills them, points at them and empties them.
#include "moves/queue_errands.h"

#include "base/each.h"
#include "moves/queue_draws.h"

enum { MOST_DRAWS_IN_SLOT = 1024 };

static const char IN_TURN[] = "{\n"
                              "\twhile (${name}_leaving) // an earlier iteration is ending the program\n"
                              "\t\tcontinue;\n"
                              "\t${code}\n"
                              "}\n";

static const char DRAW_ALIKE[] = "for (${draw} = ${first}; ${draw} < ${first} + ${count}; ${draw}++)\n"
                                 "\t*${draw} = ${call};\n";

static const char *intern(char *text)
{
    g_autofree char *owned = text;
    return g_intern_string(owned);
}

// `e->errors` gives `e_errors`, and `std::cerr` gives `cerr`.
static const char *target_word(const Errand *errand)
{
    g_autoptr(GRegex) gaps = g_regex_new("^(std)?\\W+|\\W+", G_REGEX_RAW, 0, NULL);
    g_autofree char *word = g_regex_replace_literal(gaps, errand->target, -1, 0, "_", 0, NULL);
    return g_intern_string(word + (*word == '_'));
}

bool errand_seeds_library(const Errand *errand)
{
    return errand->node->kind == NODE_CALL;
}

const char *errand_pointer(const Writer *writer, const Errand *errand)
{
    if (errand->kind == ERRAND_DRAW)
        return writer->names->draw_source;
    if (errand->kind == ERRAND_SEED)
        return writer_file_name(
            writer,
            intern(g_strconcat("own_", errand_seeds_library(errand) ? "random_state" : target_word(errand), NULL)));
    return writer_file_name(writer, intern(g_strconcat("queued_", target_word(errand), NULL)));
}

const char *errand_type(const Writer *writer, const Errand *errand)
{
    switch (errand->kind) {
    case ERRAND_DRAW: return draws_type(writer->flow);
    case ERRAND_SEED: return errand_seeds_library(errand) ? "unsigned long long" : errand->node->type->canonical;
    case ERRAND_PRINT: return intern(g_strconcat("struct ", writer_file_name(writer, "held_text"), NULL));
    case ERRAND_INSERT: return "std::ostringstream";
    case ERRAND_COUNT: return node_child(errand->node, 0)->type->canonical;
    }
    g_assert_not_reached();
}

bool errand_leads_field(const Piece *helper, const Errand *errand)
{
    EACH (Errand, other, helper->errands)
        if (helper->kind != PIECE_RELAY || other->target == errand->target)
            return other == errand;
    return false;
}

static const char *field_of(const Writer *writer, const Piece *helper, const Errand *errand)
{
    guint number = 0;
    EACH (Piece, other, writer->flow->pieces)
        number += other->kind == helper->kind && other->index <= helper->index && piece_assists(other);
    const char *stem = helper->kind == PIECE_DRAW   ? "drawn"
                       : helper->kind == PIECE_SEED ? "random_state"
                                                    : intern(g_strconcat("for_", target_word(errand), NULL));
    return number > 1 ? intern(g_strdup_printf("%s%u", stem, number)) : stem;
}

static const char *member_of(const Writer *writer, const Piece *helper, const Errand *errand)
{
    return intern(g_strconcat(writer->slot, ".", field_of(writer, helper, errand), NULL));
}

bool errands_need_buffer(const Piece *draw)
{
    return draw->kind == PIECE_DRAW && piece_assists(draw) &&
           !g_ascii_string_to_signed(draw->draws, 10, 1, MOST_DRAWS_IN_SLOT, NULL, NULL);
}

// Calls `write` for each member of the slot that belongs to a helper of `served`, or to any helper if that is NULL.
static char *for_each_field(const Writer *writer, const Piece *served,
                            char *(*write)(const Writer *, const Piece *, const Errand *))
{
    GString *code = g_string_new(NULL);
    EACH (Piece, helper, writer->flow->pieces)
        EACH (Errand, errand, helper->errands)
            if ((!served || helper->served == served) && piece_assists(helper) && errand_leads_field(helper, errand)) {
                g_autofree char *line = write(writer, helper, errand);
                g_string_append(code, line ? line : "");
            }
    return g_string_free(code, false);
}

static char *declare_field(const Writer *writer, const Piece *helper, const Errand *errand)
{
    const char *type = errand_type(writer, errand), *field = field_of(writer, helper, errand);
    if (helper->kind != PIECE_DRAW)
        return g_strdup_printf("%s %s;\n", type, field);
    return errands_need_buffer(helper) ? g_strdup_printf("%s *%s;\n", type, field)
                                       : g_strdup_printf("%s %s[%s];\n", type, field, helper->draws);
}

char *errands_fields(const Writer *writer)
{
    return for_each_field(writer, NULL, declare_field);
}

static char *prepare_field(const Writer *writer, const Piece *helper, const Errand *errand)
{
    const char *member = member_of(writer, helper, errand);
    const QueueNames *names = writer->names;
    if (errand->kind == ERRAND_PRINT)
        return g_strdup_printf("%s.bytes = NULL;\n%s.length = 0;\n", member, member);
    if (errand->kind == ERRAND_INSERT)
        return g_strdup_printf("%s.copyfmt(%s).tie(NULL);\n", member, errand->target);
    if (errand->kind == ERRAND_COUNT)
        return g_strdup_printf("%s = 0;\n", member);
    if (!errands_need_buffer(helper))
        return NULL;
    GString *code = g_string_new(NULL);
    g_string_append_printf(code, "%s = %s + (size_t)%s * %s", member, names->draws, names->slot, names->each);
    EACH (Piece, earlier, writer->flow->pieces)
        if (earlier->index < helper->index && errands_need_buffer(earlier))
            g_string_append_printf(code, " + %s", earlier->draws);
    return g_string_free(g_string_append(code, ";\n"), false);
}

char *errands_prepare_slot(const Writer *writer)
{
    return for_each_field(writer, NULL, prepare_field);
}

static char *run_draw(const Writer *writer, const Piece *helper, const Errand *errand)
{
    const char *member = member_of(writer, helper, errand), *draw = writer->names->draw;
    if (!helper->rehearsal)
        return code_fill(DRAW_ALIKE, "draw", draw, "first", member, "count", helper->draws, "call", errand->target,
                         NULL);
    g_autofree char *calls = code_fill(helper->rehearsal, "draw", draw, NULL);
    return g_strdup_printf("%s = %s;\n%s", draw, member, calls);
}

// 30 bits, and odd: a value that suits the usual generators.
static char *run_seed(const Writer *writer, const Piece *helper, const Errand *errand)
{
    const char *member = member_of(writer, helper, errand), *type = errand_type(writer, errand);
    if (errand_seeds_library(errand))
        return g_strdup_printf("%s = (%s)%s();\n", member, type,
                               name_among(errand->target, "drand48") ? "lrand48" : errand->target);
    return code_fill("${seeds} += ${state};\n"
                     "${member} = (${type})(${scramble}(&${seeds}) >> 34 | 1);\n"
                     "${state} = (${type})(${scramble}(&${seeds}) >> 34 | 1);\n",
                     "seeds", writer->names->seeds, "state", errand->target, "member", member, "type", type, "scramble",
                     writer_file_name(writer, "scramble"), NULL);
}

static char *run_errand(const Writer *writer, const Piece *helper, const Errand *errand)
{
    const char *member = member_of(writer, helper, errand), *target = errand->target;
    switch (errand->kind) {
    case ERRAND_DRAW: return run_draw(writer, helper, errand);
    case ERRAND_SEED: return run_seed(writer, helper, errand);
    case ERRAND_PRINT:
        return g_strdup_printf("%s_release(&%s, %s);\n", writer_file_name(writer, "held_text"), member, target);
    case ERRAND_INSERT: return g_strdup_printf("%s << %s.str();\n%s.str(\"\");\n", target, member, member);
    case ERRAND_COUNT: return g_strdup_printf("%s += %s;\n%s = 0;\n", target, member, member);
    }
    g_assert_not_reached();
}

char *errands_run(const Writer *writer, const Piece *helper)
{
    GString *code = g_string_new(NULL);
    EACH (Errand, errand, helper->errands)
        if (errand_leads_field(helper, errand)) {
            g_autofree char *lines = run_errand(writer, helper, errand);
            g_string_append(code, lines);
        }
    return g_string_free(code, false);
}

static char *point_at_slot(const Writer *writer, const Piece *helper, const Errand *errand)
{
    return g_strdup_printf("%s = %s%s;\n", errand_pointer(writer, errand), helper->kind == PIECE_DRAW ? "" : "&",
                           member_of(writer, helper, errand));
}

static char *point_away(const Writer *writer, const Piece *helper G_GNUC_UNUSED, const Errand *errand)
{
    return g_strdup_printf("%s = NULL;\n", errand_pointer(writer, errand));
}

char *errands_in_turn(const Writer *writer, const char *code)
{
    EACH (Piece, piece, writer->flow->pieces)
        if (queue_waits(writer->flow, piece))
            return code_fill(IN_TURN, "name", writer_file_name(writer, "wait_for_turn"), "code", code, NULL);
    return g_strdup(code);
}

char *errands_around(const Writer *writer, const Piece *piece, const char *code)
{
    g_autofree char *before = for_each_field(writer, piece, point_at_slot);
    g_autofree char *after = for_each_field(writer, piece, point_away);
    if (!queue_waits(writer->flow, piece))
        return g_strconcat(before, code, after, NULL);
    const char *wait = writer_file_name(writer, "wait_for_turn");
    return g_strdup_printf("%s%s_needed = 1;\n%s%s_needed = 0;\n%s", before, wait, code, wait, after);
}
