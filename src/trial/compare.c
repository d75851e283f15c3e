#include "trial/compare.h"

#include "trial/user_check.h"

#include <math.h>

// A miss is narrow up to this relative change, or below this absolute one, where numbers are mostly round-off.
#define NARROW_RELATIVE 1e-3
#define NARROW_ABSOLUTE 1e-7
#define NARROW_DISTORTION_FACTOR 10
// Decimal steps are not exact in binary.
#define STEP_SLACK 1.01

Accuracy *accuracy_new(const Options *options)
{
    Accuracy *accuracy = g_new(Accuracy, 1);
    *accuracy = (Accuracy){
        .tolerance = options->tolerance,
        .abs_tolerance = options->abs_tolerance,
        .distortion = options->distortion,
        .bound_each = options_given(options, "tolerance"),
        .check = options->check,
        .check_directory = options->directory,
        .check_timeout = options->timeout,
    };
    filter_init(&accuracy->filter, options->select, options->ignore);
    return accuracy;
}

void accuracy_free(Accuracy *accuracy)
{
    if (!accuracy)
        return;
    filter_clear(&accuracy->filter);
    g_free(accuracy);
}

void comparison_clear(Comparison *comparison)
{
    g_free(comparison->failure);
    g_free(comparison->advice);
    *comparison = (Comparison){0};
}

// 0 for two NaNs or equal infinities, and infinite where only one is.
static long double absolute_change(long double expected, long double actual)
{
    if (expected == actual || (isnan(expected) && isnan(actual)))
        return 0;
    return isfinite(expected) && isfinite(actual) ? fabsl(actual - expected) : INFINITY;
}

// Zero has no scale, so a change from it counts as it is.
static long double relative_change(long double expected, long double actual)
{
    long double change = absolute_change(expected, actual);
    return expected == 0 || !isfinite(expected) ? change : change / fabsl(expected);
}

// %g drops trailing zeros, so the longer spelling shows the precision.
static long double finer_step(Token a, Token b)
{
    long double first = token_step(a), second = token_step(b);
    return first > 0 && second > 0 ? fminl(first, second) : fmaxl(first, second);
}

static bool are_measurements(Token a, Token b)
{
    return a.kind != TOKEN_WORD && b.kind != TOKEN_WORD && (a.kind == TOKEN_REAL || b.kind == TOKEN_REAL);
}

bool compare_numbers(const Accuracy *accuracy, Token expected, Token actual)
{
    // %.0f rounds a tiny negative number to "-0".
    bool zeros = expected.kind == TOKEN_INTEGER && actual.kind == TOKEN_INTEGER && expected.length != actual.length &&
                 expected.length + actual.length == 3 && token_value(expected) == 0 && token_value(actual) == 0;
    if (!zeros && !are_measurements(expected, actual))
        return false;
    long double value = token_value(expected), change = absolute_change(value, token_value(actual));
    if (isinf(change))
        return false;
    if (accuracy->abs_tolerance > 0 && change <= accuracy->abs_tolerance)
        return true;
    return accuracy->tolerance > 0 &&
           change <= fmaxl(accuracy->tolerance * fabsl(value), STEP_SLACK * finer_step(expected, actual));
}

typedef struct {
    const Accuracy *accuracy;
    Mask *mask;
    char *first_miss;
    char *first_word;  // the first difference that is not between numbers
    double change_sum; // of relative changes
    size_t numbers;
    double relative_needed, absolute_needed; // to admit the narrow misses
    bool wide_miss;
} Tally;

static void tally_difference(const Difference *difference, void *data)
{
    Tally *tally = data;
    if (difference->expected.kind == TOKEN_WORD || difference->actual.kind == TOKEN_WORD) {
        if (!tally->first_word)
            tally->first_word = difference_text(difference);
        return;
    }
    long double expected = token_value(difference->expected), actual = token_value(difference->actual);
    long double absolute = absolute_change(expected, actual), relative = relative_change(expected, actual);
    if (absolute > tally->accuracy->abs_tolerance)
        tally->change_sum += (double)relative;
    if (compare_numbers(tally->accuracy, difference->expected, difference->actual))
        return;
    if (!tally->first_miss)
        tally->first_miss = difference_text(difference);
    bool admissible = are_measurements(difference->expected, difference->actual);
    if (admissible && expected != 0 && relative <= NARROW_RELATIVE)
        tally->relative_needed = fmax(tally->relative_needed, (double)relative);
    else if (admissible && absolute <= NARROW_ABSOLUTE)
        tally->absolute_needed = fmax(tally->absolute_needed, (double)absolute);
    else
        tally->wide_miss = true;
}

static void count_numbers(TokenPlace place, Line line, const GArray *tokens, void *data)
{
    (void)line;
    Tally *tally = data;
    for (; place.token < tokens->len; place.token++)
        tally->numbers += g_array_index(tokens, Token, place.token).kind != TOKEN_WORD && !mask_has(tally->mask, place);
}

// A round bound with room for the next run to be a little worse.
static double round_bound(double needed)
{
    return pow(10, ceil(log10(2 * needed)));
}

static char *tolerance_advice(const Tally *tally)
{
    if (tally->wide_miss || tally->relative_needed + tally->absolute_needed == 0)
        return NULL;
    GString *advice = g_string_new(NULL);
    if (tally->relative_needed > 0)
        g_string_append_printf(advice, "--tolerance %g ", round_bound(tally->relative_needed));
    if (tally->absolute_needed > 0)
        g_string_append_printf(advice, "--abs-tolerance %g", round_bound(tally->absolute_needed));
    return g_strchomp(g_string_free(advice, FALSE));
}

// For outputs that differ in numbers only.
static void judge_numbers(const Tally *tally, Comparison *comparison)
{
    const Accuracy *accuracy = tally->accuracy;
    if (!tally->first_miss && !(accuracy->distortion >= 0 && accuracy->bound_each))
        return;
    if (tally->first_miss && (accuracy->distortion < 0 || accuracy->bound_each)) {
        comparison->failure = g_strdup(tally->first_miss);
        comparison->advice = tolerance_advice(tally);
    } else if (comparison->distortion > accuracy->distortion) {
        comparison->failure =
            g_strdup_printf("the distortion is %.3g, above %g%s%s", comparison->distortion, accuracy->distortion,
                            tally->first_miss ? "; " : "", tally->first_miss ? tally->first_miss : "");
        if (comparison->distortion <= NARROW_DISTORTION_FACTOR * accuracy->distortion)
            comparison->advice = g_strdup_printf("--distortion %.1g", 2 * comparison->distortion);
    }
}

bool compare_outputs(const Accuracy *accuracy, const Output *expected, const Output *actual, Mask *mask,
                     Comparison *comparison, GError **error)
{
    comparison_clear(comparison);
    Tally tally = {.accuracy = accuracy, .mask = mask};
    g_autofree char *mismatch = difference_walk(expected, actual, &accuracy->filter, mask, tally_difference, &tally);
    if (mismatch || tally.first_word) {
        comparison->distortion = INFINITY;
        comparison->failure = g_strdup(tally.first_word ? tally.first_word : mismatch);
    } else {
        if (tally.change_sum > 0) {
            difference_each_line(expected, &accuracy->filter, count_numbers, &tally);
            comparison->distortion = tally.change_sum / (double)tally.numbers;
        }
        judge_numbers(&tally, comparison);
    }
    g_free(tally.first_miss);
    g_free(tally.first_word);
    if (!accuracy->check || expected->status != actual->status)
        return true;
    g_clear_pointer(&comparison->failure, g_free);
    g_clear_pointer(&comparison->advice, g_free);
    return user_check_run(accuracy, expected, actual, &comparison->failure, error);
}
