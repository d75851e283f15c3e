#include "model/distillation.h"

#include "base/each.h"
#include "base/strings.h"

// A trap costs about as much as a chunk of iterations. Fewer traps than this are never worth a new build.
#define LEAST_TRAPS 8
#define TOLERATED_TRAP_RATE 0.002

#define SITE "\\w*[-+][0-9]+:[0-9]+"
#define LIST "\\s*\\(\\s*" SITE "(?:\\s*,\\s*" SITE ")*\\s*\\)"

static void add_site(GPtrArray *sites, const char *site)
{
    if (!strings_contain(sites, site))
        strings_add(sites, site);
    strings_sort(sites);
}

static GPtrArray *clause_sites(const char *pattern, const char *clauses)
{
    GPtrArray *sites = strings_new();
    g_autoptr(GPtrArray) lists = strings_matches(pattern, clauses);
    EACH (const char, list, lists) {
        g_autoptr(GPtrArray) found = strings_matches(SITE, list);
        EACH (const char, site, found)
            add_site(sites, site);
    }
    return sites;
}

Distillation *distillation_parse(const char *clauses)
{
    clauses = clauses ? clauses : "";
    if (!g_regex_match_simple("^(?:\\s*(?:cold|hot)" LIST ")*\\s*$", clauses, G_REGEX_RAW, 0))
        return NULL;
    Distillation *distillation = g_new(Distillation, 1);
    *distillation = (Distillation){clause_sites("cold" LIST, clauses), clause_sites("hot" LIST, clauses)};
    return distillation;
}

void distillation_free(Distillation *distillation)
{
    g_ptr_array_unref(distillation->cold);
    g_ptr_array_unref(distillation->hot);
    g_free(distillation);
}

static void append_clause(GString *text, const char *name, const GPtrArray *sites)
{
    g_autofree char *list = g_strjoinv(", ", (GStrv)strings_vector(sites));
    if (sites->len > 0)
        g_string_append_printf(text, "%s%s(%s)", text->len ? " " : "", name, list);
}

char *distillation_text(const Distillation *distillation)
{
    GString *text = g_string_new(NULL);
    append_clause(text, "cold", distillation->cold);
    append_clause(text, "hot", distillation->hot);
    return g_string_free(text, FALSE);
}

char *distillation_site(const char *function, unsigned base_line, Location where)
{
    g_autofree char *name =
        g_strcanon(g_strdup(function ? function : ""), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    return g_strdup_printf("%s%+d:%u", name, (int)where.line - (int)base_line, where.column);
}

// Adds one line's traps to `traps` (cold site -> double), and returns its iterations.
static double count_line(GHashTable *traps, const char *line, const char *file, int ordinal)
{
    json_auto_t *record = json_loads(line, 0, NULL);
    json_t *sites = NULL, *site = NULL, *name = NULL;
    const char *its_file = NULL;
    int format = 0, its_ordinal = 0;
    double parallel = 0;
    if (json_unpack(record, "{si ss si sF so}", "format", &format, "file", &its_file, "ordinal", &its_ordinal,
                    "parallel", &parallel, "sites", &sites) != 0 ||
        format != 1 || !g_str_equal(its_file, file) || (ordinal >= 0 && its_ordinal != ordinal))
        return 0;
    size_t i = 0, j = 0;
    json_array_foreach(sites, i, site)
    {
        json_array_foreach(json_object_get(site, "cold"), j, name)
        {
            const char *text = json_string_value(name);
            if (!text || !g_regex_match_simple("^" SITE "\\z", text, G_REGEX_RAW, 0))
                continue;
            if (!g_hash_table_contains(traps, text))
                g_hash_table_insert(traps, g_strdup(text), g_new0(double, 1));
            *(double *)g_hash_table_lookup(traps, text) += json_number_value(json_object_get(site, "traps"));
        }
    }
    return MAX(parallel, 0);
}

static bool make_hot(Distillation *distillation, const char *site)
{
    guint index = 0;
    if (g_ptr_array_find_with_equal_func(distillation->cold, site, g_str_equal, &index))
        g_ptr_array_remove_index(distillation->cold, index);
    else if (strings_contain(distillation->hot, site))
        return false;
    add_site(distillation->hot, site);
    return true;
}

bool distillation_learn(Distillation *distillation, const char *log, const char *file, int ordinal)
{
    g_autoptr(GHashTable) traps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *name = g_path_get_basename(file);
    g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
    double iterations = 0;
    for (char **line = lines; *line; line++)
        iterations += count_line(traps, *line, name, ordinal);
    GHashTableIter each;
    gpointer site = NULL, count = NULL;
    bool changed = false;
    for (g_hash_table_iter_init(&each, traps); g_hash_table_iter_next(&each, &site, &count);)
        if (*(double *)count >= MAX(LEAST_TRAPS, TOLERATED_TRAP_RATE * iterations))
            changed |= make_hot(distillation, site);
    return changed;
}

bool plan_speculates(const Plan *plan)
{
    EACH (const LoopPlan, loop, plan->loops)
        if (loop_plan_find(loop, DISTILLATION_MOVE))
            return true;
    return false;
}

Plan *distillation_revise(const Plan *plan, const char *log)
{
    g_autoptr(Plan) revised = plan_copy(plan);
    bool changed = false;
    const char *file = NULL;
    int ordinal = 0;
    EACH (LoopPlan, loop, revised->loops) {
        Step *step = (Step *)loop_plan_find(loop, DISTILLATION_MOVE);
        g_autoptr(Distillation) distillation = step ? distillation_parse(step->argument) : NULL;
        if (!distillation)
            continue;
        ordinal = loop->where.file == file ? ordinal + 1 : 0;
        file = loop->where.file;
        if (!distillation_learn(distillation, log, file, ordinal))
            continue;
        g_autofree char *text = distillation_text(distillation);
        *step = step_make(step->move, NULL, *text ? text : NULL);
        changed = true;
    }
    return changed ? g_steal_pointer(&revised) : NULL;
}
