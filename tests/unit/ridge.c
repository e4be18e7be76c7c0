#include <lapacke.h>

#include "model/predict.h"
#include "select/ridge.h"
#include "study/validate.h"
#include "support/check.h"
#include "support/problem.h"

static const double lambdas[] = {30, 1, 0.8, 0.05, 0.002};

/* The penalised normal equations in the data's own units, about a model's centres. */
typedef struct {
    size_t order; /* the level, then every column */
    double *design, *information, *penalties, *score;
} equations;

static void fill_design(const ock_sample *sample, double lambda, equations *made)
{
    const size_t rows = sample->count;
    for (size_t i = 0; i < rows; i++)
        made->design[i] = 1;
    for (size_t j = 1; j < made->order; j++) {
        const ock_block block = {.count = rows, .width = 1, .first = j - 1};
        ock_moments moments;
        assert_ok(ock_sample_moments(sample, block, 1, &moments, &test_error));
        ock_sample_tile(sample, block, &moments.mean, NULL, NULL, made->design + j * rows, rows);
        made->penalties[j] = moments.squares == 0
                                 ? 1
                                 : lambda * moments.squares * sample->data->columns[j - 1].penalty;
    }
}

static equations equations_at(const ock_sample *sample, const ock_model *model, ock_arena *arena)
{
    const size_t rows = sample->count, order = sample->data->column_count + 1;
    equations made = {order, OCK_NEW(arena, double, rows *order),
                      OCK_NEW(arena, double, order *order), OCK_NEW(arena, double, order),
                      OCK_NEW(arena, double, order)};
    double *linear = OCK_NEW(arena, double, rows), *curvatures = OCK_NEW(arena, double, rows);
    fill_design(sample, model->lambda, &made);
    ock_predict_linear(model, sample, linear);
    for (size_t i = 0; i < rows; i++) {
        const double mean = sample->data->family->mean(linear[i]);
        const double weight = ock_sample_weight(sample, i);
        ock_family family = sample->data->family;
        curvatures[i] = weight * (family->quadratic ? 1
                                  : family->binary  ? mean * (1 - mean)
                                                    : mean);
        for (size_t j = 0; j < order; j++)
            made.score[j] += weight * (sample->data->response[ock_sample_row(sample, i)] - mean) *
                             made.design[j * rows + i];
    }
    for (size_t at = 0; at < order * order; at++) {
        const double *a = made.design + at / order * rows, *b = made.design + at % order * rows;
        for (size_t i = 0; i < rows; i++)
            made.information[at] += curvatures[i] * a[i] * b[i];
    }
    for (size_t j = 0; j < model->size; j++)
        made.score[model->columns[j] + 1] -=
            made.penalties[model->columns[j] + 1] * model->slopes[j];
    return made;
}

/* Replaces the information by the inverse of the penalised one. */
static void invert(equations *made, ock_arena *arena)
{
    const int order = (int)made->order;
    lapack_int *pivots = OCK_NEW(arena, lapack_int, made->order);
    for (size_t j = 0; j < made->order; j++)
        made->information[j * (made->order + 1)] += made->penalties[j];
    assert_int_equal(
        LAPACKE_dgetrf(LAPACK_COL_MAJOR, order, order, made->information, order, pivots), 0);
    LAPACKE_dgetri(LAPACK_COL_MAJOR, order, made->information, order, pivots);
}

static void assert_posterior(const ock_sample *sample, const ock_path *path, const ock_model *model,
                             const equations *inverse, ock_arena *arena)
{
    ock_executor executor = ock_executor_threaded(2);
    const size_t order = inverse->order;
    double *variances = OCK_NEW(arena, double, order), *origin = OCK_NEW(arena, double, order);
    assert_ok(ock_ridge_posterior(sample, model, model->position % 2 ? NULL : path->system,
                                  OCK_DISTRIBUTE_AUTO, &executor, variances, &test_error));
    origin[0] = 1;
    for (size_t j = 0; j < model->size; j++) {
        assert_close(variances[j + 1], inverse->information[(model->columns[j] + 1) * (order + 1)],
                     1e-7);
        origin[model->columns[j] + 1] = -model->centres[j];
    }
    double of_intercept = 0;
    for (size_t at = 0; at < order * order; at++)
        of_intercept += origin[at / order] * inverse->information[at] * origin[at % order];
    assert_close(variances[0], of_intercept, 1e-7);
}

static void assert_is_optimal(const ock_sample *sample, const ock_path *path, size_t index)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_model *model = &path->models[index];
    const double weight = ock_sample_total_weight(sample);
    equations made = equations_at(sample, model, &arena);
    for (size_t j = 0; j < made.order; j++)
        assert_within(made.score[j] / weight, 0, 1e-7 * fmin(model->lambda, 1));
    invert(&made, &arena);
    double df = (double)made.order - 1;
    for (size_t j = 0; j < made.order; j++)
        df -= made.penalties[j] * made.information[j * (made.order + 1)];
    assert_within(model->df, df, 1e-7);
    assert_close(model->loss, weight * ock_mean_loss(model, sample), 1e-9);
    require(model->kkt < 1e-7 && !(model->flags & OCK_UNCONVERGED),
            "kkt %g at λ %g in %s, %zu rows\n", model->kkt, model->lambda,
            sample->data->family->name, sample->count);
    assert_posterior(sample, path, model, &made, &arena);
}

/* Has a duplicate, a constant and a kept column, and unequal penalty factors. */
static problem *make_awkward(problem_spec spec, ock_arena *arena)
{
    problem *made = make_problem(spec, arena);
    memcpy(made->x + spec.rows, made->x, spec.rows * sizeof(double));
    for (size_t i = 0; i < spec.rows; i++)
        made->x[2 * spec.rows + i] = 7;
    made->columns[3].penalty = spec.seed % 3 ? 0 : 1;
    made->columns[5].penalty = spec.seed % 3 == 1 ? 0 : 0.1;
    made->columns[4].penalty = 4;
    return made;
}

static const ock_selector *ridge_at(size_t count, const double *values, ock_arena *arena)
{
    return ock_ridge_selector(&(ock_ridge_settings){.grid.given = {count, values}}, arena);
}

static void fits_meet_the_optimality_conditions(void **state)
{
    (void)state;
    static const size_t shapes[][2] = {{150, 12}, {41, 40}, {40, 90}};
    static const ock_family families[] = {&ock_gaussian, &ock_binomial, &ock_poisson};
    for (uint64_t seed = 0; seed < 48; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        const size_t *shape = shapes[seed / 8 % 3];
        ock_family family = families[seed < 24 ? seed / 2 % 2 : 2];
        const problem_spec spec = {seed,   shape[0], shape[1], seed & 4 ? 0.99 : 0.3,
                                   family, seed % 2};
        problem *made = make_awkward(spec, &arena);
        for (size_t i = 0; family == &ock_poisson && i < spec.rows; i++)
            made->y[i] = fmin(made->y[i], 1000); /* or rounding would exceed the tolerances */
        if (!family->quadratic && seed % 5 < 2)
            add_offset(made, &arena);
        const ock_selector *ridge = ridge_at(OCK_COUNT(lambdas), lambdas, &arena);
        ock_executor executor = ock_executor_threaded(1 + (int)(seed % 2));
        assert_ok(ridge->ops->fit(ridge, &made->sample, NULL, &executor, &path, &test_error));
        assert_int_equal(path.count, OCK_COUNT(lambdas));
        for (size_t m = 0; m < path.count; m++)
            assert_is_optimal(&made->sample, &path, m);
    }
}

static void assert_equals_refitting(const ock_selector *ridge, const ock_sample *sample,
                                    ock_scheme scheme)
{
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    ock_executor executor = ock_executor_threaded(2), alone = ock_executor_nested();
    ock_splits splits;
    assert_ok(ock_splits_plan(sample, &scheme, &arena, &splits, &test_error));
    ock_path *kept = OCK_NEW(&arena, ock_path, splits.count);
    assert_ok(ock_validate(ridge, &splits, &executor, &path, kept, &test_error));
    const bool linear = sample->data->family == OCK_GAUSSIAN;
    const double tolerance = linear ? 1e-9 : 1e-7;
    if (path.models[path.count - 1].lambda > 0 &&
        (!linear || sample->data->column_count <= sample->count))
        assert_true(kept->count >= path.count);
    ock_tally *tallies = OCK_NEW(&arena, ock_tally, path.count);
    for (size_t split = 0; split < splits.count; split++) {
        OCK_SCOPED(ock_path, part);
        ock_sample training, held_out;
        assert_ok(ock_splits_get(&splits, split, &arena, &training, &held_out, &test_error));
        assert_ok(ridge->ops->fit(ridge, &training, &path, &alone, &part, &test_error));
        for (size_t m = 0; m < path.count; m++)
            ock_tally_add(&tallies[m], ock_mean_loss(&part.models[m], &held_out),
                          ock_sample_total_weight(&held_out));
        for (size_t m = 0; kept[split].count > 0 && m < path.count; m++)
            assert_close(ock_mean_loss(ock_path_at(&kept[split], m), &held_out),
                         ock_mean_loss(&part.models[m], &held_out), 10 * tolerance);
        ock_path_free(&kept[split]);
    }
    for (size_t m = 0; m < path.count; m++) {
        assert_int_equal(path.models[m].held_out.count, splits.count);
        assert_close(path.models[m].held_out.mean, tallies[m].mean, tolerance);
    }
}

/* The larger shapes take Lanczos's shortcut, except where their columns are strongly correlated. */
static void validation_equals_refitting_each_split(void **state)
{
    (void)state;
    static const size_t shapes[][2] = {{200, 10}, {50, 48}, {30, 70}, {900, 150}, {440, 5000}};
    for (uint64_t seed = 0; seed < 18; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t *shape = shapes[seed / 4];
        const bool large = shape[0] > 400;
        const problem_spec spec = {seed,
                                   shape[0],
                                   shape[1],
                                   seed % 4 == 2 ? 0.99 : 0.1,
                                   ock_families[!large && seed % 4 == 3],
                                   seed % 2};
        problem *made = make_awkward(spec, &arena);
        made->data.imputes = seed % 8 == 1;
        made->x[7] = made->data.imputes ? NAN : 0;
        const ock_scheme scheme = {.kind = seed % 4 == 1 ? OCK_BOOTSTRAP : OCK_FOLDS,
                                   .folds = shape[0] < shape[1] ? 7 : 3,
                                   .repeats = seed % 4 == 1 ? 2 : 1,
                                   .seed = seed};
        assert_equals_refitting(ridge_at(!large     ? OCK_COUNT(lambdas)
                                         : seed % 2 ? 1
                                                    : 3,
                                         lambdas, &arena),
                                &made->sample, scheme);
    }
}

/* With the scaling and n λ fixed, leaving a row out is giving it a weight of 0. */
static double error_without(const ock_sample *sample, const ock_model *model, size_t row)
{
    OCK_SCOPED(ock_arena, arena);
    equations made = equations_at(sample, model, &arena);
    const size_t order = made.order, rows = sample->count;
    const double *own = made.design + row;
    double *right = OCK_NEW(&arena, double, order), residual = sample->data->response[row];
    for (size_t at = 0; at < order * order; at++)
        made.information[at] -=
            ock_sample_weight(sample, row) * own[at / order * rows] * own[at % order * rows];
    for (size_t at = 0; at < order * rows; at++)
        right[at / rows] += at % rows == row
                                ? 0
                                : ock_sample_weight(sample, at % rows) * made.design[at] *
                                      sample->data->response[at % rows];
    invert(&made, &arena);
    for (size_t a = 0; a < order; a++)
        for (size_t b = 0; b < order; b++)
            residual -= own[a * rows] * made.information[a * order + b] * right[b];
    return residual * residual;
}

static void leave_one_out_equals_leaving_each_row_out(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 6; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        const problem_spec spec = {seed, 20, seed < 3 ? 8 : 35, 0.5, OCK_GAUSSIAN, seed % 2};
        const ock_sample *sample = &make_awkward(spec, &arena)->sample;
        ock_executor executor = ock_executor_threaded(2);
        ock_splits splits;
        assert_ok(ock_splits_plan(sample, &(ock_scheme){.kind = OCK_LEAVE_ONE_OUT}, &arena, &splits,
                                  &test_error));
        assert_ok(ock_validate(ridge_at(OCK_COUNT(lambdas), lambdas, &arena), &splits, &executor,
                               &path, NULL, &test_error));
        for (size_t m = 0; m < path.count; m++) {
            ock_tally tally = {0};
            for (size_t row = 0; row < sample->count; row++)
                ock_tally_add(&tally, error_without(sample, &path.models[m], row),
                              ock_sample_weight(sample, row));
            assert_close(path.models[m].held_out.mean, tally.mean, 1e-8);
        }
    }
}

static void separated_classes_give_finite_exact_fits(void **state)
{
    (void)state;
    static const double tiny[] = {1e-2, 1e-7};
    for (uint64_t seed = 0; seed < 4; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        problem *made = make_problem((problem_spec){seed, 80, 6, 0.5, OCK_BINOMIAL, false}, &arena);
        for (size_t i = 0; i < 80; i++)
            made->y[i] = made->x[i] > 0;
        made->columns[0].penalty = seed < 3;
        const ock_selector *ridge = ridge_at(seed % 2 ? 2 : 0, tiny, &arena);
        ock_executor executor = ock_executor_threaded(1);
        assert_ok(ridge->ops->fit(ridge, &made->sample, NULL, &executor, &path, &test_error));
        for (size_t m = 0; m < path.count; m++)
            assert_true(seed < 3 ? path.models[m].kkt < 1e-6
                                 : path.models[m].flags & OCK_SEPARATED);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fits_meet_the_optimality_conditions),
        cmocka_unit_test(validation_equals_refitting_each_split),
        cmocka_unit_test(leave_one_out_equals_leaving_each_row_out),
        cmocka_unit_test(separated_classes_give_finite_exact_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
