/* The natural cubic splines of R's ns(): the cubic B-splines on the knots, less the first, turned
 * by the Householder reflections that isolate the second derivatives at the two boundary knots
 * (Hastie, in Statistical Models in S). Beyond those knots they are straight. O(rows width).
 *
 * A recurrence lists the knots in order, with the boundary knots first and last. */
#include <math.h>

#include "base/sort.h"
#include "data/design/variable.h"

enum { ORDER = 4, ENDS = 2, MOST_SPLINES = OCK_MAX_DEGREE + 3 };

typedef struct {
    ock_numbers knots;
    size_t count; /* of B-splines */
    /* Unit normals of the reflections, over the B-splines. Entry 0 is unused. */
    double normals[ENDS][MOST_SPLINES];
} basis;

/* The knots with each boundary repeated ORDER times. */
static double knot(const basis *self, size_t i)
{
    return self->knots.items[ock_min(i < ORDER ? 0 : i - (ORDER - 1), self->knots.count - 1)];
}

/* A derivative of every B-spline at x, between the boundaries, by de Boor's recurrence. */
static void b_splines(const basis *self, double x, size_t derivative, double out[MOST_SPLINES + 1])
{
    size_t span = ORDER - 1;
    while (span + 1 < self->count && knot(self, span + 1) <= x)
        span++;
    for (size_t i = 0; i <= self->count; i++)
        out[i] = i == span;
    for (size_t degree = 1; degree < ORDER; degree++) {
        const bool differentiate = degree + derivative >= ORDER;
        for (size_t i = span - degree; i <= span; i++) {
            const double from = knot(self, i), to = knot(self, i + degree + 1);
            const double rising = differentiate ? (double)degree : x - from;
            const double falling = differentiate ? -(double)degree : to - x;
            double value = 0;
            if (i > span - degree)
                value += rising * out[i] / (knot(self, i + degree) - from);
            if (i < span)
                value += falling * out[i + 1] / (to - knot(self, i + 1));
            out[i] = value;
        }
    }
}

static void reflect(const basis *self, size_t end, double *values)
{
    double along = 0;
    for (size_t i = end + 1; i < self->count; i++)
        along += self->normals[end][i] * values[i];
    for (size_t i = end + 1; i < self->count; i++)
        values[i] -= 2 * along * self->normals[end][i];
}

static double length_from(size_t first, size_t count, const double *values)
{
    double length = 0;
    for (size_t i = first; i < count; i++)
        length = hypot(length, values[i]);
    return length;
}

/* The signs are those of R's qr(). */
static void make_basis(ock_numbers knots, basis *self)
{
    *self = (basis){.knots = knots, .count = knots.count + 2};
    for (size_t end = 0; end < ENDS; end++) {
        double curvature[MOST_SPLINES + 1] = {0};
        b_splines(self, knots.items[end ? knots.count - 1 : 0], 2, curvature);
        if (end > 0)
            reflect(self, 0, curvature);
        const double size = length_from(end + 1, self->count, curvature);
        curvature[end + 1] += curvature[end + 1] < 0 ? -size : size;
        const double length = length_from(end + 1, self->count, curvature);
        for (size_t i = end + 1; i < self->count; i++)
            self->normals[end][i] = curvature[i] / length;
    }
}

void ock_spline_expand(ock_numbers knots, size_t rows, const double *values, double *parts)
{
    basis self;
    make_basis(knots, &self);
    double splines[MOST_SPLINES + 1] = {0}, slopes[MOST_SPLINES + 1] = {0};
    for (size_t row = 0; row < rows; row++) {
        const double inside = fmin(fmax(values[row], knots.items[0]), knots.items[knots.count - 1]);
        b_splines(&self, inside, 0, splines);
        if (inside != values[row]) { /* a missing value too, which so spreads to every part */
            b_splines(&self, inside, 1, slopes);
            for (size_t i = 0; i < self.count; i++)
                splines[i] += (values[row] - inside) * slopes[i];
        }
        for (size_t end = 0; end < ENDS; end++)
            reflect(&self, end, splines);
        for (size_t part = 0; part + 1 < knots.count; part++)
            parts[part * rows + row] = splines[part + 1 + ENDS];
    }
}

/* R's default quantile, of type 7. */
static double quantile(size_t count, const double *sorted, double share)
{
    const double position = (double)(count - 1) * share, fraction = position - floor(position);
    const double below = sorted[(size_t)position], above = sorted[(size_t)ceil(position)];
    return below == above ? below : (1 - fraction) * below + fraction * above;
}

/* As in R 4.5, interior knots on a boundary move an eighth of the way to the next interior knot. */
static void move_inside(size_t count, double *knots)
{
    size_t low = 1, high = count - 2;
    while (low <= high && knots[low] == knots[0])
        low++;
    for (size_t i = 1; low <= high && i < low; i++)
        knots[i] += (knots[low] - knots[0]) / 8;
    while (high > 0 && knots[high] == knots[count - 1])
        high--;
    for (size_t i = high + 1; high > 0 && i + 1 < count; i++)
        knots[i] -= (knots[count - 1] - knots[high]) / 8;
}

ock_status ock_spline_learn(ock_cells cells, size_t width, const double *interior, ock_arena *arena,
                            ock_numbers *learned, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    double *values = OCK_NEW(&scratch, double, ock_frame_rows(cells.frame));
    double *knots = OCK_NEW(arena, double, width + 1);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_CHECK_MEMORY(arena, error);
    const size_t count = ock_present_values(cells, values);
    if (count == 0)
        return ock_refuse_empty(cells, error);
    ock_sort_ascending(count, values);
    for (size_t i = 0; i <= width; i++)
        knots[i] = interior && i > 0 && i < width
                       ? interior[i - 1]
                       : quantile(count, values, (double)i / (double)width);
    if (interior)
        ock_sort_ascending(width - 1, knots + 1);
    else
        move_inside(width + 1, knots);
    *learned = (ock_numbers){width + 1, knots};
    if (knots[0] < knots[1] && knots[width - 1] < knots[width])
        return OCK_OK;
    return OCK_FAIL(error,
                    "%s, column \"%s\": the spline's knots do not lie strictly between its least "
                    "and greatest training values, %g and %g; give others, as in ns(x, knots = "
                    "c(1, 5))",
                    cells.frame->source, cells.field->name, knots[0], knots[width]);
}
