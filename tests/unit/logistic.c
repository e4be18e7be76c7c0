#include "model/glm.h"
#include "model/inference.h"
#include "model/predict.h"
#include "support/check.h"
#include "support/problem.h"
#include "work/stop.h"

static const ock_model *fit(const problem *made, size_t count, ock_glm_options options,
                            ock_path *path)
{
    assert_ok(ock_glm_fit(&made->sample, NULL, count, options, 0, path, &test_error));
    return &path->models[path->count - 1];
}

static void assert_is_maximum(const ock_model *model, const problem *made, ock_arena *arena)
{
    const ock_sample *sample = &made->sample;
    double *linear = OCK_NEW(arena, double, sample->count);
    ock_predict_linear(model, sample, linear);
    assert_int_equal(model->flags, 0);
    assert_scores_vanish(made, model, linear, 1e-9);
    assert_close(model->loss, ock_mean_loss(model, sample) * ock_sample_total_weight(sample), 1e-9);
}

static void cold_and_warm_fits_zero_the_score(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 16; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        const size_t rows = seed < 12 ? 150 + 40 * seed : 9000;
        const double correlation = seed % 3 ? 0.5 : 1 - 1e-11;
        problem *made = make_problem(
            (problem_spec){seed, rows, 6, correlation, OCK_BINOMIAL, seed % 2}, &arena);
        const bool duplicated = seed % 4 == 1;
        if (duplicated)
            memcpy(made->x + 3 * rows, made->x, rows * sizeof(double));
        const ock_model *small = fit(made, 3, (ock_glm_options){0}, &path);
        assert_is_maximum(small, made, &arena);
        const ock_model *large =
            fit(made, 6, (ock_glm_options){.start = small, .threads = 2}, &path);
        assert_is_maximum(large, made, &arena);
        assert_int_equal(large->size, 6 - duplicated);
    }
}

/* With one column, the classes are separated exactly when their ranges at most touch. */
static bool ranges_overlap(const problem *made)
{
    double low[2] = {INFINITY, INFINITY}, high[2] = {-INFINITY, -INFINITY};
    for (size_t i = 0; i < made->sample.count; i++) {
        low[made->y[i] > 0] = fmin(low[made->y[i] > 0], made->x[i]);
        high[made->y[i] > 0] = fmax(high[made->y[i] > 0], made->x[i]);
    }
    return low[0] < high[1] && low[1] < high[0];
}

static void separation_is_flagged_exactly_when_it_holds(void **state)
{
    (void)state;
    size_t separated = 0;
    for (uint64_t seed = 0; seed < 1500; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        const size_t rows = 8 + seed % 90;
        problem *made =
            make_problem((problem_spec){seed, rows, 1, 0, OCK_BINOMIAL, seed % 2}, &arena);
        for (size_t i = 0; i < rows; i++) {
            made->y[i] = ock_random_uniform(&made->random) < 1 / (1 + exp(-12 * made->x[i]));
            made->x[i] = seed % 3 == 0   ? round(4 * made->x[i])
                         : seed % 3 == 1 ? pow(made->x[i], 3)
                                         : made->x[i];
        }
        if (seed % 5 == 0)
            made->x[0] = made->y[0] > 0 ? 1e5 : -1e5;
        const unsigned flags = fit(made, 1, (ock_glm_options){0}, &path)->flags;
        require(flags == (ranges_overlap(made) ? 0 : OCK_SEPARATED), "seed %d\n", (int)seed);
        separated += flags != 0;
        assert_int_equal(fit(made, 1, (ock_glm_options){.firth = true}, &path)->flags, 0);
    }
    assert_in_range(separated, 300, 1200);
}

static void one_separated_row_among_many_is_found(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    const size_t rows = 20000;
    problem *made = make_problem((problem_spec){3, rows, 4, 0.3, OCK_BINOMIAL, false}, &arena);
    for (size_t i = 0; i < rows; i++)
        made->x[3 * rows + i] = made->x[i] + (i == rows - 1);
    const ock_model all = *fit(made, 4, (ock_glm_options){0}, &path);
    assert_int_equal(all.flags, OCK_SEPARATED);
    made->sample.count--;
    assert_close(all.loss, fit(made, 3, (ock_glm_options){0}, &path)->loss, 1e-11);
}

/* For a two-by-two table, Firth's fit adds a half to each cell. */
static void firth_fits_a_table_with_an_empty_cell(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    problem *made = make_problem((problem_spec){4, 16, 1, 0, OCK_BINOMIAL, false}, &arena);
    for (size_t i = 0; i < 16; i++) {
        made->x[i] = i < 6;
        made->y[i] = i < 9;
    }
    double root[4];
    const ock_model *model =
        fit(made, 1, (ock_glm_options){.firth = true, .information = root}, &path);
    assert_close(model->slopes[0], log(6.5 / 0.5 * 7.5 / 3.5), 1e-8);
    assert_close(1 / fabs(root[3]), sqrt(7 * 7 / (6 * 6.5 * 0.5) + 11 * 11 / (10 * 7.5 * 3.5)),
                 1e-8);
}

static void only_the_full_fit_heeds_a_request_to_stop(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    const problem *made = make_problem((problem_spec){5, 200, 6, 0, OCK_BINOMIAL, false}, &arena);
    ock_request_stop();
    const ock_status full = ock_estimate_full_model(&made->sample, 1, &path, &test_error);
    const ock_status chosen = ock_estimate_model(&made->sample, NULL, 3, 1, &path, &test_error);
    ock_clear_stop();
    assert_int_equal(full, OCK_STOPPED);
    assert_ok(chosen);
    assert_is_maximum(path.models, made, &arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cold_and_warm_fits_zero_the_score),
        cmocka_unit_test(separation_is_flagged_exactly_when_it_holds),
        cmocka_unit_test(one_separated_row_among_many_is_found),
        cmocka_unit_test(firth_fits_a_table_with_an_empty_cell),
        cmocka_unit_test(only_the_full_fit_heeds_a_request_to_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
