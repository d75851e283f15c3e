#include "ir/solver.h"

#include "base/each.h"

#include <string.h>

// Past these, inequalities are dropped, which can only make a system look feasible.
enum { MOST_VARIABLES = 40, MOST_ROWS = 300 };
#define LARGEST_ENTRY (G_GINT64_CONSTANT(1) << 60)

typedef struct {
    gint64 constant;
    gint64 factors[MOST_VARIABLES];
} Row;

typedef struct {
    guint variables;
    Term products[MOST_VARIABLES]; // what each variable stands for
    GArray *rows;
    bool contradiction;
} Matrix;

static guint find_variable(const Matrix *matrix, const Term *term)
{
    guint at = 0;
    while (at < matrix->variables && memcmp(matrix->products[at].atoms, term->atoms, sizeof term->atoms) != 0)
        at++;
    return at;
}

// Dividing by the common factor and rounding the constant down is what makes this an integer test.
static void add_row(Matrix *matrix, Row *row)
{
    gint64 common = 0;
    for (guint v = 0; v < matrix->variables; v++)
        common = integer_gcd(row->factors[v], common);
    if (!common) {
        matrix->contradiction |= row->constant < 0;
        return;
    }
    for (guint v = 0; common > 1 && v < matrix->variables; v++)
        row->factors[v] /= common;
    row->constant = integer_floor(row->constant, common);
    for (guint i = 0; i < matrix->rows->len; i++) {
        Row *known = &g_array_index(matrix->rows, Row, i);
        if (memcmp(known->factors, row->factors, matrix->variables * sizeof(gint64)) == 0) {
            known->constant = MIN(known->constant, row->constant);
            return;
        }
    }
    if (matrix->rows->len < MOST_ROWS)
        g_array_append_val(matrix->rows, *row);
}

static void add_poly(Matrix *matrix, const Poly *poly)
{
    Row row = {.constant = poly->constant};
    for (guint i = 0; i < poly->count; i++) {
        guint variable = find_variable(matrix, &poly->terms[i]);
        if (variable == MOST_VARIABLES)
            return;
        if (variable == matrix->variables)
            matrix->products[matrix->variables++] = poly->terms[i];
        row.factors[variable] = poly->terms[i].factor;
    }
    add_row(matrix, &row);
}

static bool is_linked(const Matrix *matrix, const Poly *poly)
{
    for (guint i = 0; i < poly->count; i++)
        if (find_variable(matrix, &poly->terms[i]) < matrix->variables)
            return true;
    return !poly->count;
}

static void add_linked(Matrix *matrix, const GPtrArray *system)
{
    g_autofree bool *added = g_new0(bool, system->len + 1);
    for (bool grew = true; grew;) {
        grew = false;
        EACH (const Poly, poly, system) {
            if (added[poly_index] || !is_linked(matrix, poly))
                continue;
            add_poly(matrix, poly);
            added[poly_index] = grew = true;
        }
    }
}

// Small factors go first, so that those left share a divisor to round by. Returns -1 when none is left.
static int choose_variable(const Matrix *matrix)
{
    int best = -1;
    gint64 best_largest = 0, best_pairs = 0;
    for (guint v = 0; v < matrix->variables; v++) {
        gint64 lower = 0, upper = 0, largest = 0;
        for (guint i = 0; i < matrix->rows->len; i++) {
            gint64 factor = g_array_index(matrix->rows, Row, i).factors[v];
            lower += factor > 0;
            upper += factor < 0;
            largest = MAX(largest, ABS(factor));
        }
        if (!largest)
            continue;
        if (!lower || !upper)
            return (int)v;
        if (best < 0 || largest < best_largest || (largest == best_largest && lower * upper < best_pairs)) {
            best = (int)v;
            best_largest = largest;
            best_pairs = lower * upper;
        }
    }
    return best;
}

static bool combine_entry(gint64 a, gint64 a_scale, gint64 b, gint64 b_scale, gint64 *sum)
{
    return !__builtin_mul_overflow(a, a_scale, &a) && !__builtin_mul_overflow(b, b_scale, &b) &&
           !__builtin_add_overflow(a, b, sum) && *sum < LARGEST_ENTRY && *sum > -LARGEST_ENTRY;
}

static void combine(Matrix *matrix, const Row *lower, const Row *upper, int variable)
{
    gint64 lower_scale = -upper->factors[variable], upper_scale = lower->factors[variable];
    Row row = {0};
    bool fits = combine_entry(lower->constant, lower_scale, upper->constant, upper_scale, &row.constant);
    for (guint v = 0; fits && v < matrix->variables; v++)
        fits = combine_entry(lower->factors[v], lower_scale, upper->factors[v], upper_scale, &row.factors[v]);
    if (fits)
        add_row(matrix, &row);
}

static void eliminate(Matrix *matrix, int variable)
{
    g_autoptr(GArray) old = matrix->rows;
    matrix->rows = g_array_sized_new(FALSE, FALSE, sizeof(Row), old->len);
    const Row *rows = (const Row *)old->data;
    for (guint i = 0; i < old->len; i++)
        if (!rows[i].factors[variable])
            g_array_append_val(matrix->rows, rows[i]);
    for (guint i = 0; i < old->len; i++)
        for (guint j = 0; rows[i].factors[variable] > 0 && j < old->len; j++)
            if (rows[j].factors[variable] < 0)
                combine(matrix, &rows[i], &rows[j], variable);
}

bool solver_feasible(const GPtrArray *system, const Poly *const *goals)
{
    Matrix matrix = {.rows = g_array_new(FALSE, FALSE, sizeof(Row))};
    for (; *goals; goals++)
        add_poly(&matrix, *goals);
    add_linked(&matrix, system);
    for (int variable; !matrix.contradiction && (variable = choose_variable(&matrix)) >= 0;)
        eliminate(&matrix, variable);
    g_array_unref(matrix.rows);
    return !matrix.contradiction;
}

bool solver_implies(Algebra *algebra, const GPtrArray *system, const Poly *poly)
{
    const Poly *negated = poly_shift(algebra, poly_scale(algebra, poly, -1), -1);
    return negated && !solver_feasible(system, (const Poly *[]){negated, NULL});
}
