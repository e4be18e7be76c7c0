/* The score of the model with one more column is its linearisation at the null model, which the
 * projection gives in double precision, less a small remainder (kernel/shift.h). Each step solves
 * it with a Hessian whose row for the column is exact and whose Z block is the null model's.
 *
 * That block enters the standard error only through the regression of the column on Z, which each
 * step also improves, so the fixed point has the exact estimate and standard error. A column with
 * no effect needs two passes of O(n k), where each of Newton's takes O(n k²).
 *
 * The carriers of a rare column move too far for single precision, so they are summed apart. */
#include "select/screen/refine.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "kernel/shift.h"
#include "select/screen/by_fit.h"
#include "select/screen/carriers.h"

enum { TRIALS = 8, MOST_PASSES = 20 };

/* Carriers are looked for if the first step moves some row's log odds by more than this. */
static const double LONG_STEP = 0.5;
/* Single precision loses digits of an information that has shrunk below this share, as when the
 * fit takes the weight from an outlier. */
static const double LEAST_INFORMATION = 0.5;

/* x is scaled to a mean square of 1. Vectors are coordinates in the orthonormal basis Z U⁻¹, and
 * u is the projection's residual. The linear predictor has moved by slope u + moved. */
typedef struct {
    ock_test test;
    size_t passes;
    bool in_use, in_range;
    double mean, scale, reach, weight, squares, score, slope;
    double *factor, *along, *moved;
    double *tilt; /* u + tilt is the residual of x under the latest weights */
    float *x;     /* NaN for a carrier */
    ock_shift_trial shift;
    ock_carriers carriers;
    double *carrier_sums; /* laid out as the shift's sums, with one number for each */
} trial;

struct ock_refiner {
    const ock_reporter *reporter;
    const ock_null *null;
    const ock_basis *basis;
    size_t padded_rows;
    double *scratch, *gradient, *lean;
    trial trials[TRIALS];
};

ock_refiner *ock_refiner_new(const ock_reporter *reporter, ock_arena *arena)
{
    const ock_null *null = reporter->null;
    const ock_basis *basis = null->basis;
    ock_refiner *self = OCK_NEW(arena, ock_refiner, 1);
    if (!self)
        return NULL;
    const size_t n = null->sample.count, order = basis->order;
    *self = (ock_refiner){.reporter = reporter,
                          .null = null,
                          .basis = basis,
                          .padded_rows = ock_round_up(n, OCK_SHIFT_STEP),
                          .scratch = OCK_NEW(arena, double, n),
                          .gradient = OCK_NEW(arena, double, order + 1),
                          .lean = OCK_NEW(arena, double, order + 1)};
    for (trial *t = self->trials; t != self->trials + TRIALS; t++) {
        t->factor = OCK_NEW(arena, double, basis->width * basis->width);
        t->along = OCK_NEW(arena, double, order);
        t->moved = OCK_NEW(arena, double, order);
        t->tilt = OCK_NEW(arena, double, order);
        t->x = OCK_NEW(arena, float, self->padded_rows);
        t->carriers = ock_carriers_make(null, arena);
        t->carrier_sums = OCK_NEW(arena, double, 2 * (order + 1));
        t->shift =
            (ock_shift_trial){.order = order,
                              .shifts = OCK_NEW(arena, float, order),
                              .regression = OCK_NEW(arena, float, order),
                              .sums = OCK_NEW(arena, float, 2 * (order + 1) * OCK_SHIFT_LANES)};
    }
    return arena->failed ? NULL : self;
}

/* Z' W r, which differs from 0 because rows are missing. */
static double null_gradient(const ock_basis *basis, const trial *t, size_t j)
{
    return t->factor[j * basis->width + basis->order];
}

/* The sums of kernel/shift.h over the carriers, in double precision. */
static void sum_carriers(const ock_refiner *self, trial *t, const double *shifts,
                         const double *regression)
{
    const ock_null *null = self->null;
    const ock_basis *basis = self->basis;
    const size_t n = null->sample.count, order = basis->order;
    double *sums = memset(t->carrier_sums, 0, 2 * (order + 1) * sizeof(double));
    for (size_t c = 0; c < t->carriers.count; c++) {
        const size_t i = t->carriers.positions[c];
        const double *z = basis->columns + i;
        double u = (t->carriers.origin - t->mean + t->carriers.excesses[c]) * t->scale;
        double shift = t->slope * u;
        for (size_t j = 0; j < order; j++) {
            shift += shifts[j] * z[j * n];
            u -= regression[j] * z[j * n];
        }
        const double weight = ock_sample_weight(&null->sample, i);
        const double curvature = basis->working.weights[i];
        const double mean = null->kept.family->mean(null->linear[i] + shift);
        const double remainder =
            curvature * (z[order * n] - shift) - weight * (null->kept.response[i] - mean);
        const double bent = u * (weight * mean * (1 - mean) - curvature);
        for (size_t j = 0; j <= order; j++) {
            sums[2 * j] += remainder * (j < order ? z[j * n] : u);
            sums[2 * j + 1] += bent * (j < order ? z[j * n] : u);
        }
    }
}

static void aim(ock_refiner *self, trial *t)
{
    const size_t order = self->basis->order, width = self->basis->width;
    double *shifts = self->gradient, *regression = self->lean;
    for (size_t j = 0; j < order; j++) {
        shifts[j] = t->moved[j] - t->slope * t->along[j];
        regression[j] = t->along[j] - t->tilt[j];
    }
    OCK_ISA_PICK(ock_downdate)->backward(width, order, t->factor, shifts);
    OCK_ISA_PICK(ock_downdate)->backward(width, order, t->factor, regression);
    for (size_t j = 0; j < order; j++) {
        t->shift.shifts[j] = (float)shifts[j];
        t->shift.regression[j] = (float)regression[j];
    }
    sum_carriers(self, t, shifts, regression);
    t->shift.slope = (float)t->slope;
    t->in_range = true;
    memset(t->shift.sums, 0, 2 * (order + 1) * OCK_SHIFT_LANES * sizeof(float));
}

static double total(const ock_basis *basis, const trial *t, size_t index)
{
    double sum = 0;
    for (size_t lane = 0; lane < OCK_SHIFT_LANES; lane++)
        sum += t->shift.sums[index * OCK_SHIFT_LANES + lane];
    return sum * (basis->weight / (double)basis->working.count) + t->carrier_sums[index];
}

/* How far the last step, which is taken too, may move the linear predictor. The standard error is
 * off by a fraction of that, which the p-value magnifies by z², and few rows average it out less.
 */
static double tolerance(const ock_null *null, double z_squared)
{
    const double loosest = 1e-6, tightest = 5e-8;
    return null->sample.count < 2000 ? tightest : fmax(tightest, loosest / fmax(1, z_squared / 4));
}

/* Takes a step from the sums of a pass. Returns the column's information if it has converged. */
static double step(ock_refiner *self, trial *t)
{
    const ock_basis *basis = self->basis;
    const size_t order = basis->order;
    double *gradient = self->gradient, *lean = self->lean;
    for (size_t j = 0; j < order; j++) {
        gradient[j] = -total(basis, t, 2 * j);
        lean[j] = total(basis, t, 2 * j + 1);
    }
    OCK_ISA_PICK(ock_downdate)->forward(basis->width, order, t->factor, gradient);
    OCK_ISA_PICK(ock_downdate)->forward(basis->width, order, t->factor, lean);
    double score = t->score - t->squares * t->slope - total(basis, t, 2 * order);
    double information = t->squares + total(basis, t, 2 * order + 1), leaning = 0, length = 0;
    for (size_t j = 0; j < order; j++) {
        const double linear = null_gradient(basis, t, j) - t->moved[j];
        gradient[j] += linear;
        lean[j] += t->tilt[j];
        score += t->tilt[j] * linear - lean[j] * gradient[j];
        information += t->tilt[j] * t->tilt[j] - lean[j] * lean[j];
        leaning += lean[j] * lean[j];
    }
    const double change = score / information;
    t->slope += change;
    for (size_t j = 0; j < order; j++) {
        t->tilt[j] -= lean[j];
        t->moved[j] += gradient[j] + change * t->tilt[j];
        length += gradient[j] * gradient[j];
    }
    const double allowed = tolerance(self->null, t->slope * t->slope * information);
    const bool converged = fabs(change) * t->reach <= allowed &&
                           length <= allowed * allowed * t->weight &&
                           leaning <= allowed / 10 * information;
    return converged ? information : NAN;
}

static ock_status conclude(ock_refiner *self, trial *t, ock_error *error)
{
    const double information = t->in_range ? step(self, t) : NAN;
    ock_test *test = &t->test;
    if (!(information > 0) && t->in_range && ++t->passes < MOST_PASSES)
        return OCK_OK;
    t->in_use = false;
    if (!(information > (t->carriers.count > 0 ? 0 : LEAST_INFORMATION * t->squares)))
        return ock_test_by_fit(self->reporter, 0, test->column, error);
    test->estimate = t->slope * t->scale;
    test->se = t->scale / sqrt(information);
    ock_apply_wald(test, INFINITY);
    ock_report_test(self->reporter, test);
    return OCK_OK;
}

static ock_status pass(ock_refiner *self, ock_error *error)
{
    const ock_shift_kernels *kernels = OCK_ISA_PICK(ock_shift);
    trial *const end = self->trials + TRIALS;
    for (trial *t = self->trials; t != end; t++)
        if (t->in_use)
            aim(self, t);
    for (size_t first = 0; first < self->padded_rows; first += OCK_SHIFT_CHUNK) {
        const float *chunk = self->basis->chunks + first * (self->basis->order + 1);
        const size_t rows = ock_min(OCK_SHIFT_CHUNK, self->padded_rows - first);
        for (trial *t = self->trials; t != end; t++)
            if (t->in_use && t->in_range)
                t->in_range = kernels->add(rows, chunk, t->x + first, &t->shift);
    }
    for (trial *t = self->trials; t != end; t++)
        if (t->in_use)
            OCK_TRY(conclude(self, t, error));
    return OCK_OK;
}

/* Fills `x` with the centred and scaled column, and returns a bound on its size. */
static double read_narrow(ock_refiner *self, size_t column, double mean, double scale, float *x)
{
    const ock_sample *sample = &self->null->sample;
    if (!ock_is_packed(sample, column)) {
        const double *values = ock_sample_read(sample, column, 0, sample->count, self->scratch);
        return OCK_ISA_PICK(ock_shift)->narrow(sample->count, values, mean, scale, x);
    }
    ock_packed_read_floats(sample, column, mean, scale, x);
    return fmax(2 - mean, mean) * scale;
}

/* Starts at Newton's first step from the null model. */
static void begin(ock_refiner *self, trial *t, const ock_projection *given)
{
    const ock_basis *basis = self->basis;
    const double scale = sqrt(given->moments.weight / given->moments.squares);
    t->reach = read_narrow(self, t->test.column, given->moments.mean, scale, t->x);
    t->passes = 0;
    t->mean = given->moments.mean;
    t->scale = scale;
    t->weight = given->moments.weight;
    t->squares = given->squares * scale * scale;
    t->score = given->score * scale;
    t->slope = t->score / t->squares;
    t->carriers.count = 0;
    memcpy(t->factor, given->factor, basis->width * basis->width * sizeof(double));
    for (size_t j = 0; j < basis->order; j++) {
        t->along[j] = given->along[j] * scale;
        t->moved[j] = null_gradient(basis, t, j);
        t->tilt[j] = 0;
    }
}

/* Starts instead where only the carriers have moved, by their own slope. */
static void begin_at_carriers(const ock_refiner *self, trial *t)
{
    double se = 0;
    const double slope = ock_carriers_slope(self->null, &t->carriers, &se);
    t->slope = slope / t->scale;
    for (size_t j = 0; j < self->basis->order; j++)
        t->moved[j] += t->slope * t->along[j];
    t->moved[0] += slope * (t->mean - t->carriers.origin) / t->factor[0];
    for (size_t c = 0; c < t->carriers.count; c++)
        t->x[t->carriers.positions[c]] = NAN;
}

static ock_status admit(ock_refiner *self, trial *t, const ock_projection *given, ock_error *error)
{
    const ock_sample *sample = &self->null->sample;
    begin(self, t, given);
    if (fabs(t->slope) * t->reach > LONG_STEP)
        ock_carriers_find(self->null,
                          ock_sample_read(sample, t->test.column, 0, sample->count, self->scratch),
                          &t->carriers);
    if (ock_estimate_by_carriers(self->null, &t->carriers, &t->test)) {
        ock_report_test(self->reporter, &t->test);
        return OCK_OK;
    }
    if (ock_carriers_separate(self->null, &t->carriers))
        return ock_test_by_fit(self->reporter, 0, t->test.column, error);
    if (t->carriers.count > 0)
        begin_at_carriers(self, t);
    t->in_use = true;
    return OCK_OK;
}

ock_status ock_refiner_add(ock_refiner *refiner, const ock_projection *projection,
                           const ock_test *test, ock_error *error)
{
    for (;;) {
        for (trial *t = refiner->trials; t != refiner->trials + TRIALS; t++)
            if (!t->in_use) {
                t->test = *test;
                return admit(refiner, t, projection, error);
            }
        OCK_TRY(pass(refiner, error));
    }
}

ock_status ock_refiner_finish(ock_refiner *refiner, ock_error *error)
{
    for (const trial *t = refiner->trials; t != refiner->trials + TRIALS; t++)
        while (t->in_use)
            OCK_TRY(pass(refiner, error));
    return OCK_OK;
}
