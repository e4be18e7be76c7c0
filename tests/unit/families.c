/* What every family must do, checked against its own loss by finite differences. */
#include "model/glm.h"
#include "model/predict.h"
#include "support/check.h"
#include "support/problem.h"

enum { ROWS = 300, SEEDS = 4 };

typedef struct {
    ock_family family;
    ock_targets targets;
    size_t length;
    double *linear, *direction, *residuals, *curvatures;
    ock_arena *arena;
} point;

static problem *problem_of(ock_family family, uint64_t seed, ock_arena *arena)
{
    problem *made = make_problem((problem_spec){seed, ROWS, 4, 0.4, family, seed % 2}, arena);
    made->data.breslow = seed % 4 >= 2;
    if (seed % 3 == 0 && !family->quadratic && !family->by_class)
        add_offset(made, arena);
    return made;
}

static point random_point(ock_family family, uint64_t seed, ock_arena *arena)
{
    problem *made = problem_of(family, seed, arena);
    point at = {family, ock_sample_targets(&made->sample, arena), .arena = arena};
    at.length = ROWS * ock_predictors(at.targets.classes);
    at.linear = OCK_NEW(arena, double, at.length);
    at.direction = OCK_NEW(arena, double, at.length);
    at.residuals = OCK_NEW(arena, double, at.length);
    at.curvatures = OCK_NEW(arena, double, ock_curvature_size(family, &at.targets));
    ock_random_normals(&made->random, at.length, at.linear);
    ock_random_normals(&made->random, at.length, at.direction);
    return at;
}

/* Returns the loss a distance along the direction, and leaves the derivatives there. */
static double move(const point *at, double distance)
{
    for (size_t i = 0; i < at->length; i++)
        at->residuals[i] = at->linear[i] + distance * at->direction[i];
    return at->family->evaluate(&at->targets, at->residuals, at->residuals, at->curvatures);
}

static void check_derivatives(const point *at)
{
    const double step = 1e-5, behind = move(at, -step);
    const double *before = ock_arena_copy(at->arena, at->residuals, at->length, sizeof(double));
    const double ahead = move(at, step);
    const double *after = ock_arena_copy(at->arena, at->residuals, at->length, sizeof(double));
    double *product = OCK_NEW(at->arena, double, at->length), slope = 0, slack = 0;
    move(at, 0);
    ock_hessian_apply(at->family, &at->targets, at->curvatures, at->direction, product);
    for (size_t i = 0; i < at->length; i++) {
        assert_within(product[i], (before[i] - after[i]) / (2 * step), 1e-6);
        slope -= 2 * at->residuals[i] * at->direction[i];
        slack += at->direction[i] * (at->curvatures[i] * at->direction[i] - product[i]);
    }
    assert_within(slope, (ahead - behind) / (2 * step), 1e-5);
    assert_true(slack > -1e-9);
}

static void derivatives_match_differences(void **state)
{
    (void)state;
    for (const ock_family *family = ock_families; *family; family++)
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            OCK_SCOPED(ock_arena, arena);
            const point at = random_point(*family, seed, &arena);
            check_derivatives(&at);
        }
}

static void far_predictors_give_numbers(void **state)
{
    (void)state;
    for (const ock_family *family = ock_families; *family; family++) {
        OCK_SCOPED(ock_arena, arena);
        const point at = random_point(*family, 1, &arena);
        const double near = move(&at, 0), far = move(&at, 1e4);
        require(isfinite(far) && far > near, "%s: %g\n", (*family)->name, far);
        for (size_t i = 0; i < at.length; i++)
            assert_true(isfinite(at.residuals[i]) && at.curvatures[i] >= 0);
    }
}

/* One far row takes Cox's sums off their common unit. Censored and at no risk, it changes nothing
 * else. */
static void a_far_row_leaves_the_other_risk_sets_alone(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        OCK_SCOPED(ock_arena, arena);
        point at = random_point(&ock_cox, seed, &arena);
        double *logs = OCK_NEW(&arena, double, 2 * (size_t)ROWS), losses[2];
        size_t far = 0;
        while (at.targets.status[far] != 0)
            far++;
        for (size_t side = 0; side < 2; side++) {
            at.linear[far] = side ? -500 : -45;
            check_derivatives(&at);
            losses[side] = move(&at, 0);
            ock_cox.log_baseline(&at.targets, at.linear, at.curvatures, logs + side * ROWS);
        }
        assert_close(losses[0], losses[1], 1e-12);
        for (size_t i = 0; i < ROWS; i++)
            assert_close(exp(logs[i]), exp(logs[ROWS + i]), 1e-10);
    }
}

/* Its gamma functions are products, or series, or both. */
static void the_negative_binomial_loss_is_its_density(void **state)
{
    (void)state;
    static const double counts[] = {0, 1, 16, 17, 40, 40, 1023, 1024, 250000};
    enum { COUNTS = OCK_COUNT(counts) };
    OCK_SCOPED(ock_arena, arena);
    ock_targets targets = {.rows = COUNTS, .response = counts};
    double linear[COUNTS], residuals[COUNTS], curvatures[COUNTS];
    ock_negbin.prepare(&targets, &arena);
    for (int power = -4; power <= 4; power++) {
        const double theta = targets.theta = pow(10, power);
        double expected = 0;
        for (size_t i = 0; i < COUNTS; i++) {
            const double y = counts[i], mean = exp(linear[i] = log(y + 1) + sin((double)i));
            expected -= 2 * (lgamma(y + theta) - lgamma(theta) - lgamma(y + 1) -
                             theta * log1p(mean / theta) - y * log1p(theta / mean));
        }
        assert_close(ock_negbin.evaluate(&targets, linear, residuals, curvatures), expected, 1e-10);
    }
    const double best = targets.theta = ock_negbin.fit_theta(&targets, linear);
    const double least = ock_negbin.evaluate(&targets, linear, residuals, curvatures);
    for (int side = -1; side <= 1; side += 2) {
        targets.theta = best * (1 + side * 1e-3);
        assert_true(ock_negbin.evaluate(&targets, linear, residuals, curvatures) > least);
    }
}

/* The loss rises when any one number of the model is nudged either way. */
static void assert_least(const ock_model *model, double *number, const ock_sample *sample)
{
    const double held = *number, least = ock_mean_loss(model, sample);
    for (int side = -1; side <= 1; side += 2) {
        *number = held + side * 1e-4;
        assert_true(ock_mean_loss(model, sample) > least - 1e-13);
    }
    *number = held;
}

static void check_fit(const problem *made, const ock_model *start, ock_path *path)
{
    assert_ok(ock_glm_fit(&made->sample, NULL, start ? 4 : 2, (ock_glm_options){.start = start}, 0,
                          path, &test_error));
    ock_model *model = &path->models[path->count - 1];
    assert_int_equal(model->flags, 0);
    assert_close(model->loss,
                 ock_mean_loss(model, &made->sample) * ock_sample_total_weight(&made->sample),
                 1e-11);
    for (size_t j = 0; j < model->size * ock_predictors(model->classes); j++)
        assert_least(model, &model->slopes[j], &made->sample);
    assert_least(model, model->classes ? &model->levels[1] : &model->level, &made->sample);
    assert_least(model, &model->theta, &made->sample);
}

static void fits_are_minima(void **state)
{
    (void)state;
    for (const ock_family *family = ock_families; *family; family++)
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            OCK_SCOPED(ock_arena, arena);
            OCK_SCOPED(ock_path, path);
            problem *made = problem_of(*family, seed, &arena);
            if (seed == 3)
                memcpy(made->x + (size_t)2 * ROWS, made->x, ROWS * sizeof(double));
            check_fit(made, NULL, &path);
            check_fit(made, path.models, &path);
            assert_int_equal(path.models[1].size, seed == 3 ? 3 : 4);
        }
}

/* Column 1 marks seven rows with the least response, and in survival data no event. */
static void separation_has_a_witness(void **state)
{
    (void)state;
    for (const ock_family *family = ock_families + 1; *family; family++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        problem *made = problem_of(*family, 2, &arena);
        for (size_t i = 0; i < ROWS; i++) {
            made->x[ROWS + i] = i < 7;
            if (i < 7)
                *(made->status ? &made->status[i] : &made->y[i]) = 0;
        }
        size_t columns[4];
        ock_separation witness = {.columns = columns};
        assert_ok(ock_glm_fit(&made->sample, NULL, 4, (ock_glm_options){.separation = &witness}, 0,
                              &path, &test_error));
        require(path.models->flags == OCK_SEPARATED, "%s\n", (*family)->name);
        assert_int_equal(witness.count, 1);
        assert_int_equal(columns[0], 1);
        assert_true(made->status || witness.rows == 7);
    }
}

/* The messages about separated models promise it. */
static void every_family_that_can_separate_has_firths_fit(void **state)
{
    (void)state;
    for (const ock_family *family = ock_families; *family; family++)
        assert_true((*family)->quadratic || ock_has_firth(*family));
}

/* For a table of classes by one indicator, Firth's fit adds a half to each cell. */
static void firth_fits_classes_with_an_empty_cell(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    static const double classes[] = {0, 0, 0, 1, 1, 2, 0, 0, 1, 1, 1};
    problem *made =
        make_problem((problem_spec){1, OCK_COUNT(classes), 1, 0, &ock_multinomial, false}, &arena);
    for (size_t i = 0; i < OCK_COUNT(classes); i++) {
        made->y[i] = classes[i];
        made->x[i] = i >= 6;
    }
    assert_ok(ock_glm_fit(&made->sample, NULL, 1, (ock_glm_options){.firth = true}, 0, &path,
                          &test_error));
    assert_int_equal(path.models->flags, 0);
    assert_within(path.models->slopes[1], log(3.5 / 2.5) - log(2.5 / 3.5), 1e-7);
    assert_within(path.models->slopes[2], log(0.5 / 2.5) - log(1.5 / 3.5), 1e-7);
}

/* One event, in the only marked row of a risk set of n: the hazard ratio is 3 (n - 1). */
static void firth_fits_a_monotone_partial_likelihood(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    problem *made = make_problem((problem_spec){1, 9, 1, 0, &ock_cox, false}, &arena);
    made->data.strata = NULL;
    for (size_t i = 0; i < 9; i++) {
        made->y[i] = (double)(i + 1);
        made->x[i] = made->status[i] = i == 0;
    }
    assert_ok(ock_glm_fit(&made->sample, NULL, 1, (ock_glm_options){.firth = true}, 0, &path,
                          &test_error));
    assert_within(path.models->slopes[0], log(3 * 8), 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(derivatives_match_differences),
        cmocka_unit_test(far_predictors_give_numbers),
        cmocka_unit_test(the_negative_binomial_loss_is_its_density),
        cmocka_unit_test(a_far_row_leaves_the_other_risk_sets_alone),
        cmocka_unit_test(fits_are_minima),
        cmocka_unit_test(separation_has_a_witness),
        cmocka_unit_test(every_family_that_can_separate_has_firths_fit),
        cmocka_unit_test(firth_fits_classes_with_an_empty_cell),
        cmocka_unit_test(firth_fits_a_monotone_partial_likelihood),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
