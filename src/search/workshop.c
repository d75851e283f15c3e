#include "search/workshop.h"

#include "base/each.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "model/distillation.h"
#include "search/counting.h"
#include "search/culprit.h"
#include "search/training.h"

// What was made for one candidate.
typedef struct {
    GPtrArray *files; // EditedFile
    BuildSettings settings;
    GStrv flags, libraries;
    Variant variant;
    const Build *build;
} Product;

struct Workshop {
    Lab lab; // first, so that the lab's functions find the rest
    Survey *survey;
    Journal *journal;
    GPtrArray *products; // Product, by candidate number; NULL where there is none
};

// Takes `files`.
static Product *product_new(GPtrArray *files, const Plan *plan)
{
    Product *product = g_new0(Product, 1);
    product->files = files;
    product->settings = moves_settings(plan);
    product->flags = settings_words(product->settings.flags);
    product->libraries = settings_words(product->settings.libraries);
    product->variant = (Variant){.files = g_hash_table_new(g_str_hash, g_str_equal),
                                 .openmp = plan->loops->len ? OPENMP_ON : OPENMP_AS_ORIGINAL,
                                 .clang = product->settings.toolchain == TOOLCHAIN_CLANG,
                                 .driver = product->settings.toolchain == TOOLCHAIN_HEDDLE,
                                 .flags = (const char *const *)product->flags,
                                 .libraries = (const char *const *)product->libraries};
    EACH (const EditedFile, file, files)
        g_hash_table_insert(product->variant.files, (gpointer)file->name, file->after);
    return product;
}

static void product_free(Product *product)
{
    if (!product)
        return;
    g_hash_table_unref(product->variant.files);
    g_ptr_array_unref(product->files);
    g_strfreev(product->flags);
    g_strfreev(product->libraries);
    g_free(product);
}

static Product *product_of(const Lab *lab, const Candidate *candidate)
{
    return g_ptr_array_index(((const Workshop *)lab)->products, candidate->number);
}

static Survey *survey_of(const Lab *lab)
{
    return ((const Workshop *)lab)->survey;
}

static double now(G_GNUC_UNUSED Lab *lab)
{
    return progress_now();
}

static GPtrArray *offer(Lab *lab, Loop *loop)
{
    return survey_offer(survey_of(lab), loop);
}

// A compiler's message can fill pages; its first error says enough.
static void fail_to_build(Candidate *candidate, const char *prefix, const GError *failure)
{
    g_auto(GStrv) lines = g_strsplit(failure->message, "\n", -1);
    const char *line = lines[0];
    for (guint i = g_strv_length(lines); i-- > 0;)
        if (strstr(lines[i], "error:") || strstr(lines[i], "undefined reference"))
            line = lines[i];
    g_autofree char *text = g_strconcat(prefix, line, NULL);
    candidate_fail(candidate, FATE_UNBUILT, text, NULL);
}

static Product *render(Workshop *workshop, Candidate *candidate)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) files = moves_render(&workshop->survey->moves, candidate->plan, &failure);
    for (guint i = 0; files && !failure && i < files->len; i++) {
        const EditedFile *file = files->pdata[i];
        if (!project_can_edit(workshop->survey->project, file->name))
            g_set_error(&failure, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "it would edit %s, which the build generates",
                        file->name);
    }
    if (failure) {
        fail_to_build(candidate, "", failure);
        return NULL;
    }
    if (workshop->products->len <= candidate->number)
        g_ptr_array_set_size(workshop->products, (gint)candidate->number + 1);
    return workshop->products->pdata[candidate->number] = product_new(g_steal_pointer(&files), candidate->plan);
}

static Variant without_openmp(const Product *product)
{
    return (Variant){.files = product->variant.files, .openmp = OPENMP_OFF};
}

static bool build_guided(Lab *lab, Candidate *candidate, Product *product, GError **error)
{
    g_autoptr(GError) failure = NULL;
    product->build = training_build(survey_of(lab), &product->variant, &failure);
    if (!product->build)
        fail_to_build(candidate, "", failure);
    return interrupt_check(error);
}

// The first plan to speculate on a loop is built and run once beforehand, so that it traps only where that is rare.
static bool distil_again(Workshop *workshop, Candidate *candidate, GError **error)
{
    Survey *survey = workshop->survey;
    counting_revise(survey, &candidate->plan);
    if (!counting_is_due(survey, candidate->plan))
        return true;
    GPtrArray *files = moves_render(&survey->moves, candidate->plan, NULL);
    if (!files)
        return true;
    Product *product = product_new(files, candidate->plan);
    const Build *counted = project_build(survey->project, &product->variant, NULL);
    product_free(product);
    if (counted && !counting_run(survey, candidate->plan, counted, error))
        return false;
    counting_revise(survey, &candidate->plan);
    return interrupt_check(error);
}

static bool build(Lab *lab, const GPtrArray *candidates, GError **error)
{
    g_autoptr(GPtrArray) rendered = g_ptr_array_new();
    g_autoptr(GArray) variants = g_array_new(FALSE, FALSE, sizeof(Variant));
    EACH (Candidate, candidate, candidates) {
        if (!distil_again((Workshop *)lab, candidate, error))
            return false;
        Product *product = render((Workshop *)lab, candidate);
        if (product && product->settings.profile_guided) {
            if (!build_guided(lab, candidate, product, error))
                return false;
        } else if (product) {
            g_ptr_array_add(rendered, candidate);
            g_array_append_val(variants, product->variant);
        }
    }
    if (!rendered->len)
        return true;
    // One edited file keeps one core busy. Another can meanwhile make the build that the last checks will ask for.
    Project *project = survey_of(lab)->project;
    if (variants->len == 1 && product_of(lab, rendered->pdata[0])->files->len == 1 && !project_uses_openmp(project)) {
        Variant plain = without_openmp(product_of(lab, rendered->pdata[0]));
        g_array_append_val(variants, plain);
    }
    g_autofree GError **failures = g_new0(GError *, rendered->len + 1);
    g_autoptr(GPtrArray) builds =
        project_build_all(project, (const Variant *)variants->data, variants->len, failures, error);
    EACH (Candidate, candidate, rendered) {
        g_autoptr(GError) failure = failures[candidate_index];
        if (builds && failure)
            fail_to_build(candidate, "", failure);
        else if (builds)
            product_of(lab, candidate)->build = builds->pdata[candidate_index];
    }
    g_clear_error(&failures[rendered->len]);
    return builds != NULL;
}

static bool check_build(Lab *lab, Candidate *candidate, const Build *executable, CheckDepth depth, GError **error)
{
    g_auto(Trial) trial = {0};
    if (!trial_check(survey_of(lab)->reference, executable, depth, &trial, error))
        return false;
    // A plan with races may miss now and then. How often is for the statistical test to judge.
    if (trial.outcome == TRIAL_DIFFERED && candidate->races &&
        !trial_check(survey_of(lab)->reference, executable, depth, &trial, error))
        return false;
    if (trial.outcome != TRIAL_PASSED)
        candidate_fail(candidate, FATE_WRONG, trial.failure, trial.advice);
    return true;
}

static bool check_without_openmp(Lab *lab, Candidate *candidate, GError **error)
{
    static const char prefix[] = "without -fopenmp: ";
    const Survey *survey = survey_of(lab);
    Variant variant = without_openmp(product_of(lab, candidate));
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) builds = project_build_all(survey->project, &variant, 1, &failure, error);
    if (failure)
        fail_to_build(candidate, prefix, failure);
    if (!builds || failure)
        return builds != NULL;
    const Build *plain = builds->pdata[0];
    for (guint i = 0; i < reference_count(survey->reference) && candidate_is_fit(candidate); i++) {
        g_auto(Trial) trial = {0};
        if (!trial_run(survey->reference, plain, i, 1, &trial, error))
            return false;
        if (trial.outcome != TRIAL_PASSED) {
            g_autofree char *text = g_strconcat(prefix, trial.failure, NULL);
            candidate_fail(candidate, FATE_WRONG, text, trial.advice);
        }
    }
    return true;
}

static bool check(Lab *lab, Candidate *candidate, LabCheck kind, GError **error)
{
    CheckDepth depth = kind == LAB_SCREEN ? CHECK_QUICK : CHECK_THOROUGH;
    if (!check_build(lab, candidate, product_of(lab, candidate)->build, depth, error))
        return false;
    // A program that uses OpenMP already need not build without it.
    if (kind == LAB_SCREEN || !candidate_is_fit(candidate) || project_uses_openmp(survey_of(lab)->project) ||
        !product_of(lab, candidate)->files->len)
        return true;
    return check_without_openmp(lab, candidate, error);
}

static GPtrArray *contest(Lab *lab, const GPtrArray *candidates, const ContestRules *rules, GError **error)
{
    g_autofree const Build **builds = g_new(const Build *, candidates->len);
    EACH (const Candidate, candidate, candidates)
        builds[candidate_index] = product_of(lab, candidate)->build;
    return contest_run(survey_of(lab)->reference, builds, candidates->len, rules, error);
}

static bool race_check(Lab *lab, const Candidate *candidate, double seconds, RaceCheck *found, Location *culprit,
                       GError **error)
{
    const Survey *survey = survey_of(lab);
    const Product *product = product_of(lab, candidate);
    bool all_speculate = true;
    EACH (const LoopPlan, loop, candidate->plan->loops)
        all_speculate &= loop_plan_find(loop, DISTILLATION_MOVE) != NULL;
    if (all_speculate && plan_speculates(candidate->plan) && !candidate->plan->program->len) {
        found->outcome = RACE_CHECK_NOT_NEEDED;
        found->detail = g_strdup("not needed: speculation validates what each iteration read before it commits");
        return true;
    }
    // The sanitizer has its own allocator, and clang may not know the flags of the user's compiler.
    Variant variant = {.files = product->variant.files, .openmp = OPENMP_ON, .driver = product->variant.driver};
    if (!race_check_run(survey->reference, &variant, seconds, found, error))
        return false;
    if (found->outcome == RACE_CHECK_RACE)
        *culprit = culprit_find(&survey->moves, candidate->plan, product->files, found->region);
    return true;
}

static Guarantee *certify(Lab *lab, const Candidate *candidate, const CertifyRequest *request, GError **error)
{
    return certify_run(survey_of(lab)->reference, product_of(lab, candidate)->build, request, error);
}

static bool check_or_recall(Lab *lab, Candidate *candidate, LabCheck kind, GError **error)
{
    Journal *journal = ((Workshop *)lab)->journal;
    // The last checks begin here, and the timing that follows them is the one that is reported.
    if (kind == LAB_THOROUGH)
        journal_exempt(journal, candidate);
    else
        journal_identify(journal, candidate, product_of(lab, candidate)->files);
    if (journal_recall_screening(journal, candidate))
        return true;
    if (!check(lab, candidate, kind, error))
        return false;
    journal_keep_screening(journal, candidate);
    return true;
}

static GPtrArray *contest_or_recall(Lab *lab, const GPtrArray *candidates, const ContestRules *rules, GError **error)
{
    Journal *journal = ((Workshop *)lab)->journal;
    GPtrArray *entrants = journal_recall_contest(journal, candidates, rules);
    if (!entrants && (entrants = contest(lab, candidates, rules, error)))
        journal_keep_contest(journal, candidates, rules, entrants);
    return entrants;
}

void workshop_use_journal(Workshop *workshop, Journal *journal)
{
    workshop->journal = journal;
    workshop->lab.check = check_or_recall;
    workshop->lab.contest = contest_or_recall;
}

Workshop *workshop_new(Survey *survey)
{
    Workshop *workshop = g_new0(Workshop, 1);
    workshop->lab = (Lab){now, offer, build, check, contest, race_check, certify, NULL};
    workshop->survey = survey;
    workshop->products = g_ptr_array_new_with_free_func((GDestroyNotify)product_free);
    g_autoptr(Plan) unchanged = plan_new();
    Product *original = product_new(g_ptr_array_new(), unchanged);
    original->build = project_original(survey->project);
    g_ptr_array_add(workshop->products, original);
    return workshop;
}

void workshop_free(Workshop *workshop)
{
    g_ptr_array_unref(workshop->products);
    g_free(workshop);
}

Lab *workshop_lab(Workshop *workshop)
{
    return &workshop->lab;
}

const Build *workshop_build(const Workshop *workshop, const Candidate *candidate)
{
    return product_of(&workshop->lab, candidate)->build;
}

const GPtrArray *workshop_files(const Workshop *workshop, const Candidate *candidate)
{
    return product_of(&workshop->lab, candidate)->files;
}

GPtrArray *workshop_commands(const Workshop *workshop, const Candidate *candidate, const char *directory)
{
    const Product *product = product_of(&workshop->lab, candidate);
    if (settings_empty(product->settings))
        return g_ptr_array_new_with_free_func(g_free);
    return training_commands(workshop->survey, &product->variant, product->settings.profile_guided, directory);
}
