#include "select/step.h"

#include <cblas.h>

#include "base/fast_paths.h"
#include "model/glm.h"
#include "model/least_squares.h"
#include "model/predict.h"
#include "select/step/rare_columns.h"
#include "support/check.h"
#include "support/genotypes.h"
#include "support/sparse.h"

enum { MOST_TERMS = 64 };

static void search(const ock_sample *sample, ock_step_settings settings, ock_executor executor,
                   ock_path *path)
{
    OCK_SCOPED(ock_arena, arena);
    settings.every_candidate = true;
    const ock_selector *selector = ock_step_selector(&settings, &arena);
    assert_ok(selector->ops->fit(selector, sample, NULL, &executor, path, &test_error));
}

static const ock_model *refit(const ock_sample *sample, const bool *in, ock_path *fits)
{
    size_t columns[MOST_TERMS], count = 0;
    for (size_t j = 0; j < sample->data->column_count; j++)
        if (in[sample->data->columns[j].term])
            columns[count++] = j;
    assert_ok(ock_glm_fit(sample, columns, count, (ock_glm_options){0}, 0, fits, &test_error));
    return &fits->models[fits->count - 1];
}

static size_t term_in_row(const ock_table *trail, size_t row)
{
    return (size_t)ock_table_find(trail, "term")->values[row];
}

/* A backward search lists the terms of its start as the first step's candidates. */
static void find_start(const ock_dataset *data, const ock_table *trail, bool *in)
{
    for (size_t t = 0; t < data->term_count; t++)
        in[t] = data->terms[t].keep;
    for (size_t row = 1; row < trail->rows && ock_table_number(trail, "step", row) == 1; row++)
        in[term_in_row(trail, row)] = strcmp(ock_table_text(trail, "action", row), "drop") == 0;
}

/* Every candidate has the size and loss of a fresh fit, and each model has the loss it claims. */
static void assert_matches_refits(const ock_sample *sample, const ock_path *path, double tolerance)
{
    const ock_table *trail = &path->trail;
    const double least = 1e-9 * (double)sample->count;
    bool in[MOST_TERMS] = {false};
    size_t pending = OCK_NONE;
    find_start(sample->data, trail, in);
    for (size_t row = 1; row < trail->rows; row++) {
        OCK_SCOPED(ock_path, fits);
        if (pending != OCK_NONE &&
            ock_table_number(trail, "step", row) > ock_table_number(trail, "step", row - 1)) {
            in[pending] ^= true;
            pending = OCK_NONE;
        }
        const size_t term = term_in_row(trail, row);
        in[term] ^= true;
        const ock_model *fresh = refit(sample, in, &fits);
        in[term] ^= true;
        assert_int_equal(ock_table_number(trail, "size", row), fresh->size);
        assert_within(ock_table_number(trail, "loss", row), fresh->loss,
                      tolerance * fresh->loss + (fresh->flags ? least : 0));
        pending = ock_table_number(trail, "taken", row) == 1 ? term : pending;
    }
    for (const ock_model *model = path->models; model != path->models + path->count; model++)
        assert_within(ock_mean_loss(model, sample) * ock_sample_total_weight(sample), model->loss,
                      tolerance * model->loss + least);
}

static void assert_same_models(const ock_path *actual, const ock_path *expected)
{
    assert_int_equal(actual->count, expected->count);
    assert_int_equal(actual->stop, expected->stop);
    for (size_t m = 0; m < actual->count; m++) {
        assert_int_equal(actual->models[m].size, expected->models[m].size);
        assert_memory_equal(actual->models[m].columns, expected->models[m].columns,
                            actual->models[m].size * sizeof(size_t));
    }
}

/* Two factors; a duplicate, a constant and a sum; and a column that is one of a factor's. */
static void make_awkward(problem *made)
{
    const size_t rows = made->sample.count;
    double *x = made->x;
    for (size_t i = 0; i < rows; i++) {
        x[3 * rows + i] = x[i];
        x[4 * rows + i] = 7;
        x[5 * rows + i] = x[rows + i] - 2 * x[2 * rows + i];
        x[7 * rows + i] = x[2 * rows + i];
        x[10 * rows + i] = i % 9 == 0;
    }
    join_terms(made, 9, 2);
    join_terms(made, 6, 3);
}

static void check_against_refits(ock_family family, size_t rows, size_t columns, uint64_t seed)
{
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    OCK_SCOPED(ock_path, quiet);
    problem *made =
        make_problem((problem_spec){seed, rows, columns, 0.7, family, seed / 3 % 2}, &arena);
    if (seed / 6 % 2)
        make_awkward(made);
    made->terms[1].keep = seed % 5 == 0;
    if (seed % 7 == 6 && !family->quadratic && !family->by_class)
        add_offset(made, &arena);
    const ock_step_settings settings = {
        .direction = seed % 3, .max_size = OCK_NONE, .past_stop = true};
    search(&made->sample, settings, ock_executor_threaded(2), &path);
    assert_matches_refits(&made->sample, &path, family == OCK_GAUSSIAN ? 1e-9 : 1e-7);
    search(&made->sample, settings, ock_executor_nested(), &quiet);
    assert_int_equal(quiet.trail.rows, 0);
    assert_same_models(&quiet, &path);
}

static void candidates_of_every_family_equal_refits(void **state)
{
    (void)state;
    for (const ock_family *family = ock_families + 1; *family; family++)
        for (uint64_t seed = 4; seed < 8; seed++)
            check_against_refits(*family, 200, 11, seed);
}

static void fast_paths_run_and_change_no_model(void **state)
{
    (void)state;
    for (const ock_family *family = ock_families; *family; family++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, fast);
        OCK_SCOPED(ock_path, plain);
        problem *made = make_problem((problem_spec){1, 200, 12, 0.5, *family, true}, &arena);
        make_awkward(made);
        const ock_step_settings settings = {.direction = OCK_BOTH_WAYS, .max_size = OCK_NONE};
        ock_fast_paths_test("all");
        search(&made->sample, settings, ock_executor_nested(), &plain);
        ock_fast_paths_test("");
        search(&made->sample, settings, ock_executor_nested(), &fast);
        assert_int_equal(ock_fast_path_uses("step.linear") + ock_fast_path_uses("step.neighbours"),
                         !(*family)->fit_theta && !(*family)->expected_curvatures);
        assert_same_models(&fast, &plain);
    }
}

static void linear_candidates_equal_refits(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 36; seed++) {
        check_against_refits(OCK_GAUSSIAN, 50, 14, seed);
        check_against_refits(OCK_GAUSSIAN, 22, 30, seed);
    }
}

static void logistic_candidates_equal_refits(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 12; seed++) {
        check_against_refits(OCK_BINOMIAL, 600, 12, seed);
        check_against_refits(OCK_BINOMIAL, 60, 20, seed);
        check_against_refits(OCK_BINOMIAL, 45, 50, seed);
    }
}

/* The short tables end in separation, where the bound on an addition must not be trusted wrongly.
 */
static void multinomial_candidates_equal_refits(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 12; seed++) {
        check_against_refits(&ock_multinomial, 400, 11, seed);
        check_against_refits(&ock_multinomial, 50, 16, seed);
    }
}

/* A model that holds aliased columns is fitted on a basis, from which candidates must still start.
 */
static void candidates_of_aliased_models_equal_refits(void **state)
{
    (void)state;
    for (const ock_family *family = ock_families + 1; *family; family++)
        for (uint64_t seed = 6; !(*family)->fit_theta && seed < 200; seed += seed % 6 == 5 ? 7 : 1)
            check_against_refits(*family, 100, 11, seed);
}

static void collinear_columns_and_close_fits_keep_their_digits(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 24; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        const size_t rows = seed % 2 ? 40 : 16;
        problem *made =
            make_problem((problem_spec){seed, rows, 18, 0.2, OCK_GAUSSIAN, false}, &arena);
        for (size_t i = 0; i < rows; i++) {
            made->x[rows + i] = made->x[i] + 1e-6 * made->x[rows + i];
            if (seed / 6 % 2)
                made->y[i] = 1e-6 * made->y[i] + made->x[2 * rows + i] - made->x[5 * rows + i];
        }
        const ock_step_settings settings = {
            .direction = seed % 3, .max_size = 10, .past_stop = true};
        search(&made->sample, settings, ock_executor_threaded(1), &path);
        assert_matches_refits(&made->sample, &path, 1e-6);
    }
}

static void shifting_and_scaling_columns_changes_no_model(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 12; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, plain);
        OCK_SCOPED(ock_path, shifted);
        const size_t rows = 60, columns = seed < 6 ? 10 : 64;
        problem *made = make_problem(
            (problem_spec){seed, rows, columns, 0.5, ock_families[seed % 2], false}, &arena);
        for (size_t i = 0; i < rows * columns; i++)
            made->x[i] = round(64 * made->x[i]) / 64;
        const ock_step_settings settings = {
            .direction = seed % 3, .criterion = OCK_BIC, .max_size = 5};
        search(&made->sample, settings, ock_executor_threaded(1), &plain);
        for (size_t i = 0; i < rows * columns; i++)
            made->x[i] = i / rows % 2 ? made->x[i] + 1e9 : made->x[i] * (i / rows % 4 ? 1e-6 : 1e6);
        search(&made->sample, settings, ock_executor_threaded(1), &shifted);
        assert_same_models(&shifted, &plain);
    }
}

static void genotypes_and_sparse_columns_act_as_their_values(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 16; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        const size_t rows = 61;
        problem *made = make_problem(
            (problem_spec){seed, rows, 64, 0, ock_families[seed % 2], seed / 2 % 2}, &arena);
        if (seed < 8) {
            pack_genotypes(made, 3, 0.02, &arena);
        } else {
            thin_columns(made, 3, 0.15);
            store_sparsely(made, 3, &arena);
        }
        uint32_t copies[61];
        for (size_t i = 0; i < rows; i++)
            copies[i] = seed % 8 < 4 ? 1 : i % 3;
        ock_sample drawn;
        assert_ok(ock_sample_take(&made->sample, copies, &arena, &drawn, &test_error));
        const ock_step_settings settings = {.direction = OCK_BOTH_WAYS, .max_size = 5};
        search(&drawn, settings, ock_executor_threaded(1), &path);
        assert_matches_refits(&drawn, &path, 1e-7);
    }
}

/* Without a trail, most logistic candidates are ruled out by a bound. */
static void threads_and_bounds_change_no_model(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 4; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, threaded);
        OCK_SCOPED(ock_path, quiet);
        problem *made = make_problem(
            (problem_spec){seed, 150, 1500, 0.5, ock_families[seed % 2], seed / 2}, &arena);
        const ock_step_settings settings = {.direction = OCK_BOTH_WAYS, .max_size = 9};
        search(&made->sample, settings, ock_executor_threaded(3), &threaded);
        search(&made->sample, settings, ock_executor_nested(), &quiet);
        assert_same_models(&quiet, &threaded);
        assert_int_equal(quiet.models[quiet.stop].flags, OCK_AT_LIMIT);
    }
}

/* Some of the columns are pure, and enter. Stored densely they act the same. */
static void bounds_on_rare_columns_change_no_model(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 4; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, bounded);
        OCK_SCOPED(ock_path, plain);
        const problem_spec spec = {seed, 500, 220, 0, OCK_BINOMIAL, seed == 1};
        problem *made = make_problem(spec, &arena);
        thin_columns(made, 2, 0.02);
        for (size_t i = 2 * spec.rows; seed < 3 && i < spec.rows * spec.columns; i++)
            made->x[i] = made->x[i] != 0;
        if (seed > 0)
            store_sparsely(made, 2, &arena);
        const ock_step_settings settings = {.direction = OCK_BOTH_WAYS, .max_size = 12};
        ock_fast_paths_test("step.rare_columns");
        search(&made->sample, settings, ock_executor_nested(), &plain);
        ock_fast_paths_test("");
        search(&made->sample, settings, ock_executor_nested(), &bounded);
        assert_int_equal(ock_fast_path_uses("step.rare_columns"), 1);
        assert_same_models(&bounded, &plain);
    }
}

/* Of every rare column, at a fit that has a pure one. */
static void a_rare_column_gains_no_more_than_its_bound(void **state)
{
    (void)state;
    enum { ROWS = 400, COLUMNS = 300, SIZE = 6, ORDER = SIZE + 1 };
    for (uint64_t seed = 0; seed < 3; seed++) {
        OCK_SCOPED(ock_path, fits);
        ock_arena *arena = &fits.arena;
        problem *made =
            make_problem((problem_spec){seed, ROWS, COLUMNS, 0.5, OCK_BINOMIAL, seed == 1}, arena);
        thin_columns(made, 3, 0.02);
        for (size_t i = 0; i < ROWS; i++)
            made->x[(size_t)3 * ROWS + i] = i < 20 && made->y[i] > 0;
        double root[ORDER * ORDER], basis[ROWS * ORDER], residuals[ROWS], curvatures[ROWS];
        assert_ok(ock_glm_fit(&made->sample, NULL, SIZE, (ock_glm_options){.information = root}, 0,
                              &fits, &test_error));
        for (size_t i = 0; i < (size_t)ROWS * ORDER; i++)
            basis[i] = i < ROWS ? 1 : made->x[i - ROWS] - fits.models->centres[i / ROWS - 1];
        cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, ROWS, ORDER,
                    1, root, ORDER, basis, ROWS);
        const ock_whitened_fit current = {OCK_BINOMIAL,
                                          ock_sample_targets(&made->sample, arena),
                                          ROWS,
                                          ORDER,
                                          basis,
                                          .residuals = residuals,
                                          .curvatures = curvatures};
        ock_predict_linear(fits.models, &made->sample, residuals);
        OCK_BINOMIAL->evaluate(&current.targets, residuals, residuals, curvatures);
        ock_rare_columns *rare = NULL;
        assert_ok(ock_rare_columns_open(&made->sample, arena, &rare, &test_error));
        ock_rare_columns_follow(rare, &current);
        size_t close = 0, columns[ORDER] = {0, 1, 2, 3, 4, 5};
        for (columns[SIZE] = SIZE; columns[SIZE] < COLUMNS; columns[SIZE]++) {
            assert_ok(ock_glm_fit(&made->sample, columns, ORDER, (ock_glm_options){0}, 0, &fits,
                                  &test_error));
            const double gain = fits.models->loss - fits.models[fits.count - 1].loss;
            const double bound = ock_most_gain(rare, columns[SIZE]);
            require(gain <= bound + 1e-7, "column %zu gains %g > %g\n", columns[SIZE], gain, bound);
            close += bound < 2 * gain + 1;
        }
        assert_true(close > COLUMNS / 2);
    }
}

static double loss_with(const ock_sample *sample, const ock_model *model, size_t column)
{
    OCK_SCOPED(ock_path, fit);
    size_t columns[MOST_TERMS], place = 0;
    for (size_t i = 0; i < model->size; i++) {
        place += model->columns[i] < column;
        columns[i + (model->columns[i] > column)] = model->columns[i];
    }
    columns[place] = column;
    assert_ok(ock_least_squares(sample, columns, model->size + 1, 1, 0, &fit, &test_error));
    return fit.models->loss;
}

/* On so many values one pass serves several steps. Its products decide which column enters next. */
static void cached_products_leave_the_candidates_exact(void **state)
{
    (void)state;
    enum { ROWS = 150, COLUMNS = 7000, STEPS = 24 };
    for (uint64_t seed = 0; seed < 2; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        OCK_SCOPED(ock_path, plain);
        problem *made =
            make_problem((problem_spec){seed, ROWS, COLUMNS, 0.6, OCK_GAUSSIAN, seed}, &arena);
        uint32_t copies[ROWS];
        double *far = made->x + ROWS, *gapped = far + ROWS, *constant = gapped + ROWS;
        for (size_t i = 0; i < ROWS; i++) {
            copies[i] = seed ? (i + 1) % 3 : 1;
            far[i] += 1e9;
            gapped[i] = copies[i] ? gapped[i] : NAN;
            constant[i] = 7;
        }
        ock_sample drawn;
        assert_ok(ock_sample_take(&made->sample, copies, &arena, &drawn, &test_error));
        const ock_step_settings settings = {.direction = OCK_FORWARD, .max_size = STEPS};
        ock_fast_paths_test("step.product_cache");
        search(&drawn, settings, ock_executor_threaded(2), &plain);
        ock_fast_paths_test("");
        search(&drawn, settings, ock_executor_threaded(2), &path);
        assert_true(ock_fast_path_uses("step.product_cache") > 0);
        assert_same_models(&path, &plain);
        assert_int_equal(path.count, STEPS + 1);
        for (size_t row = 1; row < path.trail.rows; row++) {
            const size_t column = term_in_row(&path.trail, row);
            if (column > 4 && column % 1000 != 999 &&
                ock_table_number(&path.trail, "taken", row) != 1)
                continue;
            const ock_model *before =
                path.models + (size_t)ock_table_number(&path.trail, "step", row) - 1;
            assert_close(ock_table_number(&path.trail, "loss", row),
                         loss_with(&drawn, before, column), 1e-9);
        }
    }
}

static void a_perfect_fit_ends_the_search(void **state)
{
    (void)state;
    for (ock_direction direction = OCK_FORWARD; direction <= OCK_BOTH_WAYS; direction++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        problem *made = make_problem((problem_spec){.seed = 5, .rows = 40, .columns = 9}, &arena);
        for (size_t i = 0; i < 40; i++)
            made->y[i] = 3 + made->x[40 + i] - 0.7 * made->x[200 + i];
        search(&made->sample, (ock_step_settings){.direction = direction, .max_size = OCK_NONE},
               ock_executor_threaded(1), &path);
        assert_int_equal(path.models[path.stop].size, 2);
        assert_int_equal(path.models[path.stop].flags, OCK_PERFECT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(linear_candidates_equal_refits),
        cmocka_unit_test(logistic_candidates_equal_refits),
        cmocka_unit_test(candidates_of_aliased_models_equal_refits),
        cmocka_unit_test(multinomial_candidates_equal_refits),
        cmocka_unit_test(candidates_of_every_family_equal_refits),
        cmocka_unit_test(fast_paths_run_and_change_no_model),
        cmocka_unit_test(collinear_columns_and_close_fits_keep_their_digits),
        cmocka_unit_test(shifting_and_scaling_columns_changes_no_model),
        cmocka_unit_test(genotypes_and_sparse_columns_act_as_their_values),
        cmocka_unit_test(threads_and_bounds_change_no_model),
        cmocka_unit_test(bounds_on_rare_columns_change_no_model),
        cmocka_unit_test(a_rare_column_gains_no_more_than_its_bound),
        cmocka_unit_test(cached_products_leave_the_candidates_exact),
        cmocka_unit_test(a_perfect_fit_ends_the_search),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
