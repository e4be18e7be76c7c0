/* The orthonormal polynomials of R's poly(), by the three-term recurrence (Forsythe 1957). On
 * skewed points that recurrence alone loses orthogonality, so each degree is projected off all
 * lower ones, twice (Brubeck, Nakatsukasa and Trefethen 2021). New points replay the same steps.
 * O(rows degree²).
 *
 * A recurrence lists the centre, the constant of degree 0, and then for each degree d its 2d
 * projections and its length. */
#include <math.h>

#include "data/design/variable.h"

enum { CENTRE, CONSTANT, FIRST_STEP, PASSES = 2 };

size_t ock_polynomial_recurrence_length(size_t degree)
{
    return FIRST_STEP + degree * (degree + 1) + degree;
}

/* Here and below, a NULL column stands for the constant one. */
static double dot(size_t count, const double *a, const double *b, double constant)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * (b ? b[i] : constant);
    return sum;
}

static void subtract(size_t count, double multiple, const double *b, double constant, double *a)
{
    for (size_t i = 0; i < count; i++)
        a[i] -= multiple * (b ? b[i] : constant);
}

/* Follows the recurrence. With `learned` set to the same array, finds each step before using it. */
static void run_recurrence(size_t count, const double *values, size_t degree,
                           const double *recurrence, double *learned, double *parts)
{
    const double centre = recurrence[CENTRE], constant = recurrence[CONSTANT];
    size_t step = FIRST_STEP;
    for (size_t d = 1; d <= degree; d++) {
        double *next = parts + (d - 1) * count;
        for (size_t i = 0; i < count; i++)
            next[i] = (values[i] - centre) * (d > 1 ? parts[(d - 2) * count + i] : constant);
        for (size_t projection = 0; projection < PASSES * d; projection++, step++) {
            const double *lower = projection % d ? parts + (projection % d - 1) * count : NULL;
            if (learned)
                learned[step] = dot(count, next, lower, constant);
            subtract(count, recurrence[step], lower, constant, next);
        }
        if (learned)
            learned[step] = sqrt(dot(count, next, next, 0));
        for (size_t i = 0; i < count; i++)
            next[i] /= recurrence[step];
        step++;
    }
}

ock_status ock_polynomial_learn(ock_cells cells, size_t degree, ock_arena *arena,
                                ock_variable *variable, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    const char *name = cells.field->name;
    const size_t rows = ock_frame_rows(cells.frame);
    const size_t length = ock_polynomial_recurrence_length(degree);
    const size_t distinct = ock_distinct_values(cells, &scratch).count;
    double *values = OCK_NEW(&scratch, double, rows);
    double *parts = OCK_NEW(&scratch, double, rows *degree);
    double *recurrence = OCK_NEW(arena, double, length);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_CHECK_MEMORY(arena, error);
    if (distinct <= degree)
        return OCK_FAIL(error,
                        "%s, column \"%s\": a polynomial of degree %zu needs %zu distinct values, "
                        "and the training rows have %zu; lower the degree",
                        cells.frame->source, name, degree, degree + 1, distinct);
    const size_t count = ock_present_values(cells, values);
    recurrence[CENTRE] = dot(count, values, NULL, 1) / (double)count;
    recurrence[CONSTANT] = 1 / sqrt((double)count);
    run_recurrence(count, values, degree, recurrence, recurrence, parts);
    *variable = (ock_variable){.name = name,
                               .coding = OCK_POLYNOMIAL,
                               .width = degree,
                               .recurrence = {length, recurrence}};
    return OCK_OK;
}

void ock_polynomial_expand(const ock_variable *variable, size_t rows, const double *values,
                           double *parts)
{
    run_recurrence(rows, values, variable->width - variable->indicated, variable->recurrence.items,
                   NULL, parts);
}
