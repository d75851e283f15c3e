#include "moves/region.h"

#include "base/each.h"
#include "base/strings.h"

// Where a long directive is continued on the next line.
#define DIRECTIVE_WIDTH 88

typedef struct {
    const char *kind, *variable; // interned
} Clause;

Region *region_new(const Site *site, Rewrite *rewrite)
{
    Region *region = g_new(Region, 1);
    *region = (Region){
        .site = site,
        .rewrite = rewrite,
        .body = edits_new(),
        .clauses = g_ptr_array_new_with_free_func(g_free),
        .conditions = strings_new(),
        .comments = strings_new(),
        .counters = g_ptr_array_new_with_free_func(g_free),
    };
    for (Part part = 0; part < PART_COUNT; part++) {
        region->declarations[part] = g_string_new(NULL);
        region->statements[part] = g_string_new(NULL);
    }
    return region;
}

void region_free(Region *region)
{
    for (Part part = 0; part < PART_COUNT; part++) {
        g_string_free(region->declarations[part], true);
        g_string_free(region->statements[part], true);
    }
    edits_free(region->body);
    g_ptr_array_unref(region->clauses);
    g_ptr_array_unref(region->conditions);
    g_ptr_array_unref(region->comments);
    g_ptr_array_unref(region->counters);
    g_free(region->schedule);
    g_free(region->fixed_schedule);
    g_free(region->init);
    g_free(region);
}

void region_emit(Region *region, const LoopPlan *plan)
{
    region->plan = plan;
    for (guint i = 1; i < plan->steps->len; i++) {
        Step step = loop_plan_step(plan, i);
        const Move *move = move_find(step.move);
        const Storage *storage = step.subject ? loop_find_storage(region->site->loop, step.subject) : NULL;
        if (!move || move->kind == MOVE_SHAPE || (move->kind == MOVE_STORAGE && !storage))
            rewrite_fail(region->rewrite, "the step `%s` does not fit the loop at %s:%u", step.move, plan->where.file,
                         plan->where.line);
        else if (move->emit)
            move->emit(region, storage, step.argument);
    }
}

// Loops of one function may share a scope, so a name serves only one of them.
static bool claim_name(Region *region, const char *name)
{
    const Site *site = region->site;
    if (sources_name_taken(site->context->sources, site->file, name) ||
        g_hash_table_contains(region->rewrite->names, name))
        return false;
    g_autofree char *key = g_strdup_printf("%p %s", (void *)node_enclosing(site->statement, NODE_FUNCTION), name);
    return rewrite_once(region->rewrite, site->file, key);
}

const char *region_name(Region *region, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *wanted = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GString) name = g_string_new(NULL);
    for (const char *c = wanted; *c; c++)
        if (g_ascii_isalnum(*c))
            g_string_append_printf(name, "%s%c", name->len && !g_ascii_isalnum(c[-1]) ? "_" : "", *c);
    if (!g_ascii_isalpha(*name->str))
        g_string_prepend(name, "value");
    size_t stem = name->len;
    for (guint attempt = 2; !claim_name(region, name->str); attempt++)
        g_string_append_printf(g_string_truncate(name, stem), "%u", attempt);
    return g_intern_string(name->str);
}

static Clause *find_clause(const Region *region, const char *kind, const char *variable)
{
    EACH (Clause, clause, region->clauses)
        if ((!kind || g_str_equal(clause->kind, kind)) && g_strcmp0(clause->variable, variable) == 0)
            return clause;
    return NULL;
}

void region_clause(Region *region, const char *clause, const char *variable)
{
    if (find_clause(region, g_str_equal(clause, "private") ? NULL : clause, variable))
        return;
    g_ptr_array_remove(region->clauses, find_clause(region, "private", variable));
    region->ascending |= g_str_equal(clause, "lastprivate");
    Clause added = {g_intern_string(clause), g_intern_string(variable)};
    g_ptr_array_add(region->clauses, g_memdup2(&added, sizeof added));
}

void region_drop_clauses(Region *region, const char *variable)
{
    while (g_ptr_array_remove(region->clauses, find_clause(region, NULL, variable)))
        continue;
}

void region_declare(Region *region, Part part, char *code)
{
    g_string_append(region->declarations[part], code);
    g_free(code);
}

void region_add(Region *region, Part part, char *code)
{
    g_string_append(region->statements[part], code);
    g_free(code);
}

void region_require(Region *region, const char *condition)
{
    region->branches = true;
    if (!strings_contain(region->conditions, condition))
        strings_add(region->conditions, condition);
}

char *region_copy(const Region *region, const Type *type, const char *name, const char *value)
{
    g_autofree char *declarator = type_declare(type, name);
    // In C++ the spelling may name a type that is not visible here.
    bool visible = !region->site->file->cxx ||
                   (type->kind != TYPE_RECORD && type->kind != TYPE_DEPENDENT && type->spelling == type->canonical) ||
                   g_regex_match_simple("^(std::)?(size|ptrdiff|u?int\\d+)_t$", type->spelling, G_REGEX_RAW, 0);
    if (declarator && visible && !strstr(declarator, "restrict "))
        return g_strdup_printf("%s = %s;\n", declarator, value);
    if (region->site->file->cxx)
        return g_strdup_printf("auto %s = %s;\n", name, value);
    return g_strdup_printf("__typeof__(%s%s) %s = %s;\n", value, type->kind == TYPE_POINTER ? " + 0" : "", name, value);
}

void region_comment(Region *region, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *comment = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!strings_contain(region->comments, comment))
        strings_add(region->comments, comment);
}

char *region_comments(const Region *region)
{
    GString *code = g_string_new(NULL);
    EACH (char, comment, region->comments)
        g_string_append_printf(code, "// %s\n", comment);
    return g_string_free(code, false);
}

static const char thread_function[] = "${storage} int ${name}(void)\n"
                                      "{\n"
                                      "#ifdef _OPENMP\n"
                                      "\treturn ${call}();\n"
                                      "#else\n"
                                      "\treturn ${alone};\n"
                                      "#endif\n"
                                      "}\n";

static const char *thread_query(Region *region, const char *wanted, const char *call, const char *alone)
{
    const Site *site = region->site;
    const char *name = rewrite_name(region->rewrite, site->file, wanted);
    g_autofree char *code = code_fill(thread_function, "storage", site->file->header ? "static inline" : "static",
                                      "name", name, "call", call, "alone", alone, NULL);
    edits_include(region->rewrite->edits, site->statement, "<omp.h>");
    rewrite_helper(region->rewrite, site->statement, wanted, code);
    g_autofree char *expression = g_strconcat(name, "()", NULL);
    return g_intern_string(expression);
}

const char *region_thread_count(Region *region)
{
    return thread_query(region, "thread_count", "omp_get_max_threads", "1");
}

const char *region_thread_number(Region *region)
{
    return thread_query(region, "thread_number", "omp_get_thread_num", "0");
}

char *region_part(const Region *region, Part part)
{
    return g_strconcat(region->declarations[part]->str, region->statements[part]->str, NULL);
}

char *region_condition(const Region *region)
{
    if (region->conditions->len == 0)
        return NULL;
    GString *text = g_string_new(NULL);
    size_t line_start = 0;
    EACH (char, condition, region->conditions) {
        if (text->len > 0) {
            bool wraps = text->len - line_start + strlen(condition) > DIRECTIVE_WIDTH;
            g_string_append(text, wraps ? " &&\n\t" : " && ");
            line_start = wraps ? text->len : line_start;
        }
        bool loose = region->conditions->len > 1 && (strstr(condition, "||") || strchr(condition, '?'));
        g_string_append_printf(text, loose ? "(%s)" : "%s", condition);
    }
    return g_string_free(text, false);
}

// A clause that the `for` directive must have when it stands apart from `parallel`.
static bool shares_work(const Region *region, const Clause *clause)
{
    return clause->variable &&
           (g_str_has_prefix(clause->kind, "reduction") || find_clause(region, "lastprivate", clause->variable));
}

// If the directives are `split`, adds only the clauses of the `for`, or only the others.
static void add_data_clauses(const Region *region, bool split, bool of_loop, GPtrArray *words)
{
    g_autoptr(GPtrArray) kinds = strings_new();
    EACH (Clause, first, region->clauses) {
        if ((split && shares_work(region, first) != of_loop) || strings_contain(kinds, first->kind))
            continue;
        strings_add(kinds, first->kind);
        GString *word = g_string_new(first->kind);
        if (first->variable) {
            if (g_str_has_suffix(word->str, ")"))
                g_string_append(g_string_truncate(word, word->len - 1), " : ");
            else
                g_string_append_c(word, '(');
            EACH (Clause, clause, region->clauses)
                if (clause->kind == first->kind && (!split || shares_work(region, clause) == of_loop))
                    g_string_append_printf(word, "%s%s", clause == first ? "" : ", ", clause->variable);
            g_string_append_c(word, ')');
        }
        g_ptr_array_add(words, g_string_free(word, false));
    }
}

static void add_loop_clauses(const Region *region, GPtrArray *words)
{
    const char *schedule = region->fixed_schedule ? region->fixed_schedule : region->schedule;
    if (region->collapse > 1)
        g_ptr_array_add(words, g_strdup_printf("collapse(%u)", region->collapse));
    // Otherwise clang 19 vectorizes as if even one thread's iterations shared nothing, and its runtime loses last
    // values.
    bool modified = schedule && !g_str_has_prefix(schedule, "static");
    if (schedule)
        g_ptr_array_add(words, g_strdup_printf("schedule(%s%s)", modified ? "monotonic : " : "", schedule));
}

static char *directive(const char *name, const GPtrArray *words)
{
    GString *text = g_string_new("#pragma omp ");
    g_string_append(text, name);
    size_t line_start = 0;
    EACH (char, word, words) {
        bool wraps = text->len - line_start + strlen(word) > DIRECTIVE_WIDTH;
        line_start = wraps ? text->len : line_start;
        g_string_append(text, wraps ? " \\\n\t" : " ");
        for (const char *c = word; *c; c++)
            g_string_append_printf(text, "%s%c", *c == '\n' ? " \\" : "", *c);
    }
    return g_string_free(text, false);
}

char *region_directive(const Region *region, const char *name)
{
    g_autoptr(GPtrArray) words = strings_new();
    bool loop = g_str_has_suffix(name, "for");
    if (loop)
        add_loop_clauses(region, words);
    add_data_clauses(region, false, false, words);
    if (loop && region->nowait)
        strings_add(words, "nowait");
    return directive(name, words);
}

static const char combined_template[] = "${before}\n"
                                        "${parallel}\n"
                                        "${loop}\n"
                                        "${after}\n";

static const char split_template[] = "${before}\n"
                                     "${parallel}\n"
                                     "{\n"
                                     "\t${start}\n"
                                     "\t${for}\n"
                                     "\t${loop}\n"
                                     "\t${end}\n"
                                     "}\n"
                                     "${after}\n";

// A part that follows other statements.
static char *later_part(const Region *region, Part part)
{
    g_autofree char *code = region_part(region, part);
    bool scoped = region->site->file->c89 && region->declarations[part]->len > 0;
    return code_fill(scoped ? "{\n\t${code}\n}\n" : "${code}\n", "code", code, NULL);
}

char *region_wrap(Region *region, const char *loop, const char *extra)
{
    g_autofree char *before = region_part(region, PART_BEFORE), *after = later_part(region, PART_AFTER);
    g_autofree char *start = region_part(region, PART_THREAD_START), *end = later_part(region, PART_THREAD_END);
    bool split = *start || *end;
    g_autoptr(GPtrArray) outer = strings_new(), inner = strings_new();
    add_loop_clauses(region, split ? inner : outer);
    add_data_clauses(region, split, false, outer);
    add_data_clauses(region, split, true, inner);
    if (extra)
        strings_add(outer, extra);
    if (region->nowait || !*end)
        strings_add(inner, "nowait");
    g_autofree char *parallel = directive(split ? "parallel" : "parallel for", outer), *share = directive("for", inner);
    rewrite_check(region->rewrite, region->body);
    return code_fill(split ? split_template : combined_template, "before", before, "parallel", parallel, "start", start,
                     "for", share, "loop", loop, "end", end, "after", after, NULL);
}

char *region_iteration(const Region *region, const char *body)
{
    g_autofree char *start = region_part(region, PART_ITERATION_START), *end = later_part(region, PART_ITERATION_END);
    g_autoptr(GPtrArray) jumps = node_loop_jumps(region->site->statement);
    const Node *first = node_child(region->site->body, 0);
    const char *template = "${start}\n${body}\n${end}\n";
    if (*end && jumps->len > 0)
        template = "${start}\ndo {\n\t${body}\n} while (0);\n${end}\n";
    else if (region->site->file->c89 && region->statements[PART_ITERATION_START]->len > 0 &&
             node_is(first, NODE_DECLARATION, NULL))
        template = "${start}\n{\n\t${body}\n}\n${end}\n";
    return code_fill(template, "start", start, "body", body, "end", end, NULL);
}

char *region_loop(Region *region, const char *header, const char *body)
{
    g_autofree char *iteration = region_iteration(region, body);
    g_autofree char *loop = code_fill("${header} {\n\t${body}\n}\n", "header", header, "body", iteration, NULL);
    return region_wrap(region, loop, NULL);
}
