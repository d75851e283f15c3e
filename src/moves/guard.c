// Run-time checks that close hazards. Where one fails, the loop runs as it always did.
#include "base/each.h"
#include "base/strings.h"
#include "moves/counter.h"

// A macro, because without OpenMP a function that only an `if` clause calls would draw a warning.
static const char apart_helper[] =
    "#define ${name}(a, a_end, b, b_end) ((size_t)(a_end) <= (size_t)(b) || (size_t)(b_end) <= (size_t)(a))\n";

static const char distinct_helper[] =
    "// Whether any two keys are at least `gap` apart. Says no if memory is short.\n"
    "${storage} int ${name}(const size_t *keys, size_t count, size_t gap)\n"
    "{\n"
    "\tsize_t buckets = 2 * count + 1, *heads, *links, i, j, cell;\n"
    "\tint distinct = 1;\n"
    "\tfor (i = 1; i < count && keys[i] > keys[i - 1] && keys[i] - keys[i - 1] >= gap; i++)\n"
    "\t\tcontinue;\n"
    "\tif (i >= count || gap == 0)\n"
    "\t\treturn 1;\n"
    "\theads = (size_t *)calloc(buckets + count, sizeof *heads);\n"
    "\tif (!heads)\n"
    "\t\treturn 0;\n"
    "\tlinks = heads + buckets;\n"
    "\tfor (i = 0; distinct && i < count; i++) {\n"
    "\t\tsize_t own = keys[i] / gap, reach = gap > 1;\n"
    "\t\tfor (cell = own - reach; cell != own + reach + 1; cell++)\n"
    "\t\t\tfor (j = heads[cell % buckets]; j; j = links[j - 1])\n"
    "\t\t\t\tdistinct &= keys[i] - keys[j - 1] >= gap && keys[j - 1] - keys[i] >= gap;\n"
    "\t\tlinks[i] = heads[own % buckets];\n"
    "\t\theads[own % buckets] = i + 1;\n"
    "\t}\n"
    "\tfree(heads);\n"
    "\treturn distinct;\n"
    "}\n";

static const char spans_helper[] =
    "${storage} int ${name}_order(const void *a, const void *b)\n"
    "{\n"
    "\treturn (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);\n"
    "}\n"
    "\n"
    "// Whether no two of the spans, each a start and an end, overlap. May sort them.\n"
    "${storage} int ${name}(size_t *spans, size_t count)\n"
    "{\n"
    "\tsize_t i, sorted;\n"
    "\tfor (sorted = 0; sorted < 2; sorted++) {\n"
    "\t\tif (sorted)\n"
    "\t\t\tqsort(spans, count, 2 * sizeof *spans, ${name}_order);\n"
    "\t\tfor (i = 1; i < count && spans[2 * i - 1] <= spans[2 * i]; i++)\n"
    "\t\t\tcontinue;\n"
    "\t\tif (i >= count)\n"
    "\t\t\treturn 1;\n"
    "\t}\n"
    "\treturn 0;\n"
    "}\n";

static const char keys_template[] = "if (${flag}) {\n"
                                    "\tsize_t *${keys} = (size_t *)malloc(${trips} * sizeof *${keys});\n"
                                    "\tlong ${n};\n"
                                    "\tfor (${n} = 0; ${keys} && ${n} < ${trips}; ${n}++) {\n"
                                    "\t\t${counters}\n"
                                    "\t\t${keys}[${n}] = (size_t)(${key});\n"
                                    "\t}\n"
                                    "\t${flag} = ${keys} && ${check}(${keys}, ${trips}, ${bytes});\n"
                                    "\tfree(${keys});\n"
                                    "}\n";

static const char spans_template[] =
    "if (${flag}) {\n"
    "\tsize_t *${keys} = (size_t *)malloc(2 * ${trips} * sizeof *${keys}), ${used} = 0;\n"
    "\tlong ${n};\n"
    "\tfor (${n} = 0; ${keys} && ${n} < ${trips}; ${n}++) {\n"
    "\t\t${counters}\n"
    "\t\tif ((long)(${bytes}) > 0) {\n"
    "\t\t\t${keys}[${used}] = (size_t)(${key});\n"
    "\t\t\t${keys}[${used} + 1] = ${keys}[${used}] + (size_t)(${bytes});\n"
    "\t\t\t${used} += 2;\n"
    "\t\t}\n"
    "\t}\n"
    "\t${flag} = ${keys} && ${check}(${keys}, ${used} / 2);\n"
    "\tfree(${keys});\n"
    "}\n";

// The names that the checks of one loop share.
typedef struct {
    Region *region;
    const char *flag, *keys, *n, *used;
} Checks;

static const char *use_helper(Region *region, const char *wanted, const char *template)
{
    edits_include(region->rewrite->edits, region->site->statement, "<stdlib.h>");
    return rewrite_named_helper(region->rewrite, region->site->statement, wanted, template);
}

// Outside a key, the counter stands for its first value.
static char *at_start(const Region *region, const char *text)
{
    const LoopHeader *header = region->site->header;
    if (!header || header->kind == HEADER_RANGE || region->init)
        return g_strdup(text);
    g_autofree char *start = header_start(header);
    g_autofree char *whole = code_substitute(text, header->counter.variable->name, start);
    g_autoptr(GRegex) zero = g_regex_new(" \\+ 0(?=$|[,)\\]]| [-+] )", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(zero, whole, -1, 0, "", 0, NULL);
}

static char *condition_of(Region *region, const Guard *guard)
{
    if (guard->kind == GUARD_CONDITION)
        return at_start(region, guard->condition);
    const char *helper = use_helper(region, "RANGES_APART", apart_helper);
    g_autofree char *call = g_strdup_printf("%s(%s, %s, %s, %s)", helper, guard->first.begin, guard->first.end,
                                            guard->second.begin, guard->second.end);
    g_autofree char *either =
        g_strdup_printf("(size_t)(%s) == (size_t)(%s) || %s", guard->first.begin, guard->second.begin, call);
    return at_start(region, guard->or_same ? either : call);
}

// A key speaks of the counter as an iteration finds it, before a test such as `i-- > 0` steps it.
static char *value_before_test(Region *region, Counter *counter, const char *n)
{
    const LoopHeader *header = region->site->header;
    g_autofree char *value = counter_value(region, counter, n);
    bool stepped = header->steps_in_test && counter->variable == header->counter.variable;
    return g_strconcat(value, !stepped ? "" : header->downward ? " + 1" : " - 1", NULL);
}

// Declares the counters that `text` mentions, with their values in iteration `n`.
static char *counters_for(Region *region, const char *text, const char *n)
{
    const Site *site = region->site;
    GString *code = g_string_new(NULL);
    if (site->header->kind == HEADER_RANGE) {
        const Node *variable = node_child(site->statement, 0);
        g_autofree char *declaration = counter_range_variable(region, n);
        if (variable->kind != NODE_VARIABLE || code_mentions(text, variable->name))
            g_string_append(code, declaration);
    } else {
        counter_of_header(region);
    }
    EACH (Counter, counter, region->counters)
        if (code_mentions(text, counter->variable->name)) {
            g_autofree char *value = value_before_test(region, counter, n);
            g_autofree char *declaration = region_copy(region, counter->variable->type, counter->variable->name, value);
            g_string_append(code, declaration);
        }
    return g_string_free(code, false);
}

static char *distinct_check(const Checks *checks, const Guard *guard)
{
    Region *region = checks->region;
    const char *bytes = guard->key_bytes ? guard->key_bytes : "1";
    g_autofree char *both = g_strconcat(guard->key, " ", bytes, NULL);
    g_autofree char *counters = counters_for(region, both, checks->n),
                    *varying = counters_for(region, bytes, checks->n);
    const char *check = *varying ? use_helper(region, "spans_apart", spans_helper)
                                 : use_helper(region, "keys_distinct", distinct_helper);
    bool literal = g_regex_match_simple("^(\\d+|sizeof\\b[^-+]*)$", bytes, G_REGEX_RAW, 0);
    g_autofree char *gap =
        *varying || literal ? g_strdup(bytes) : code_fill("(long)(${b}) > 0 ? ${b} : 0", "b", bytes, NULL);
    return code_fill(*varying ? spans_template : keys_template, "flag", checks->flag, "keys", checks->keys, "n",
                     checks->n, "used", checks->used, "trips", region_trips(region), "counters", counters, "key",
                     guard->key, "bytes", gap, "check", check, NULL);
}

// Checks that need statements run one after another, each only if those before it passed.
static void check_in_turn(Region *region, const GPtrArray *guards)
{
    const char *trips = region_trips(region);
    Checks checks = {.region = region, .flag = region_name(region, "independent")};
    checks.keys = region_name(region, "keys");
    checks.n = region_name(region, "nth");
    checks.used = region_name(region, "used");
    region_declare(region, PART_SETUP, g_strdup_printf("int %s = %s > 1;\n", checks.flag, trips));
    EACH (Guard, guard, guards) {
        g_autofree char *condition = guard->kind == GUARD_DISTINCT ? NULL : condition_of(region, guard);
        const char *template = "${flag} = ${flag} && (${condition});\n";
        region_add(region, PART_SETUP,
                   condition ? code_fill(template, "flag", checks.flag, "condition", condition, NULL)
                             : distinct_check(&checks, guard));
    }
    strings_add(region->conditions, checks.flag);
}

static void check_at_once(Region *region, const GPtrArray *guards)
{
    bool entered = !region->site->header;
    EACH (Guard, guard, guards) {
        g_autofree char *condition = condition_of(region, guard);
        // What reads memory or divides may be invalid when there is no iteration.
        if (!entered && (guard->kind == GUARD_APART || counter_text_may_fail(condition))) {
            g_ptr_array_add(region->conditions, counter_entered(region));
            entered = true;
        }
        strings_add(region->conditions, condition);
    }
}

static void explain(Region *region, const Hazard *hazard)
{
    if (hazard->guard->kind == GUARD_DISTINCT)
        region_comment(region,
                       hazard->guard->key_bytes ? "In parallel only if no two iterations share what is at `%s`."
                                                : "In parallel only if `%s` differs in every iteration.",
                       hazard->guard->key);
    else if (hazard->guard->kind == GUARD_APART)
        region_comment(region, "In parallel only if the arrays do not overlap.");
    else
        region_comment(region, "Iterations may depend on each other unless `%s`.", hazard->guard->condition);
}

void region_guard(Region *region)
{
    region_guard_hazards(region, region->site->loop->hazards);
}

void region_guard_hazards(Region *region, const GPtrArray *hazards)
{
    g_autoptr(GPtrArray) guards = g_ptr_array_new(), texts = strings_new();
    bool keyed = false;
    EACH (Hazard, hazard, hazards) {
        g_autofree char *text = hazard->guard ? guard_text(hazard->guard) : NULL;
        // Nothing may leave a parallel region, even one of a single thread.
        region->branches |= text && (hazard->kind == HAZARD_EXIT || hazard->kind == HAZARD_CALL);
        if (!text || strings_contain(texts, text))
            continue;
        strings_add(texts, text);
        g_ptr_array_add(guards, hazard->guard);
        keyed |= hazard->guard->kind == GUARD_DISTINCT;
        explain(region, hazard);
    }
    if (keyed && !region->site->header)
        rewrite_fail(region->rewrite, "the iterations of the loop at %s:%u cannot be checked beforehand",
                     region->site->file->name, region->site->statement->where.line);
    else if (keyed)
        check_in_turn(region, guards);
    else
        check_at_once(region, guards);
}
