/* The pieces of the lasso whose faults a correct path could hide. */
#include <cblas.h>

#include "select/lasso/trace.h"
#include "support/check.h"
#include "support/genotypes.h"
#include "support/lasso.h"

static double exact_product(const ock_sample *sample, size_t column, const double *residuals)
{
    OCK_SCOPED(ock_arena, arena);
    double *values = OCK_NEW(&arena, double, sample->count);
    const ock_block block = {.count = sample->count, .width = 1, .first = column};
    ock_moments moments;
    assert_ok(ock_sample_moments(sample, block, 1, &moments, &test_error));
    const double scale =
        moments.squares > 0 ? sqrt(ock_sample_total_weight(sample) / moments.squares) : 0;
    ock_sample_tile(sample, block, &moments.mean, &scale, NULL, values, sample->count);
    return fabs(cblas_ddot((int)sample->count, values, 1, residuals, 1));
}

/* Column 0 has an outlier, and column 1 a huge mean. The parts are folds and bootstrap draws. */
static void quantised_columns_bound_every_product_closely(void **state)
{
    (void)state;
    enum { COLUMNS = 60 };
    for (uint64_t seed = 0; seed < 12; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t rows = 37 + 200 * seed;
        problem *made =
            make_problem((problem_spec){seed, rows, COLUMNS, .weighted = seed % 2}, &arena);
        made->x[5] = 1e7;
        for (size_t i = 0; i < rows; i++)
            made->x[rows + i] += 1e9;
        if (seed % 3 == 0)
            pack_genotypes(made, 3, 0.1, &arena);
        const ock_scheme scheme = {seed % 4 ? OCK_FOLDS : OCK_BOOTSTRAP, 3, 1, .seed = seed};
        ock_splits splits;
        ock_sample part, held_out;
        ock_quantised_columns quantised;
        ock_dot_bounds view;
        assert_ok(ock_splits_plan(&made->sample, &scheme, &arena, &splits, &test_error));
        assert_ok(ock_splits_get(&splits, 0, &arena, &part, &held_out, &test_error));
        assert_ok(ock_quantise(&made->sample, 2, &arena, &quantised, &test_error));
        assert_ok(ock_dot_bounds_open(&quantised, &part, 2, &arena, &view, &test_error));
        double *residuals = OCK_NEW(&arena, double, 2 * part.count), bounds[COLUMNS];
        size_t columns[COLUMNS];
        for (size_t j = 0; j < COLUMNS; j++)
            columns[j] = j;
        ock_random_normals(&made->random, 2 * part.count, residuals);
        ock_dot_bounds_set(&view, 0, residuals, 1);
        ock_dot_bounds_set(&view, 1, residuals + part.count, 1);
        ock_bound_dots(&view, columns, COLUMNS, 2, bounds);
        for (size_t j = 0; j < COLUMNS; j++) {
            const double exact = fmax(exact_product(&part, j, residuals),
                                      exact_product(&part, j, residuals + part.count));
            assert_true(bounds[j] >= exact);
            assert_true(j == 0 || seed % 3 == 0 || bounds[j] < exact + 0.003 * (double)rows);
        }
    }
}

static void follow(const ock_lasso_problem *lasso, ock_path *path)
{
    OCK_SCOPED(ock_trace, trace);
    ock_grid grid;
    assert_ok(ock_trace_open(lasso, &trace, &test_error));
    assert_ok(ock_grid_make(&(ock_grid_spec){.count = 8, .ratio = 0.05}, lasso->sample, NULL,
                            trace.top, &path->arena, &grid, &test_error));
    assert_ok(ock_trace_follow(&trace, &grid, 0, grid.count, false, path, &test_error));
}

static void columns_that_are_not_kept_give_the_same_path(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 4; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, kept);
        OCK_SCOPED(ock_path, read_again);
        problem *made = make_problem(
            (problem_spec){seed, 1101, 40, 0.3, ock_families[seed % 2], seed > 1}, &arena);
        pack_genotypes(made, 10, 0.05, &arena);
        follow(&(ock_lasso_problem){&made->sample, &default_lasso, true, .cache_bytes = 1 << 20},
               &kept);
        follow(&(ock_lasso_problem){&made->sample, &default_lasso, .by_active_set = true},
               &read_again);
        assert_true(kept.models[7].size > 12);
        for (size_t m = 0; m < 8; m++) {
            assert_int_equal(read_again.models[m].size, kept.models[m].size);
            for (size_t i = 0; i < kept.models[m].size; i++)
                assert_within(read_again.models[m].slopes[i], kept.models[m].slopes[i], 1e-6);
        }
    }
}

/* Column 0 matters only once the others are in, and then nears its threshold faster than the strong
 * rule allows for. */
static void a_column_that_was_passed_over_is_caught(void **state)
{
    (void)state;
    size_t caught = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_trace, trace);
        OCK_SCOPED(ock_path, path);
        problem *made =
            make_problem((problem_spec){.seed = seed, .rows = 600, .columns = 12}, &arena);
        for (size_t i = 0; i < 600; i++) {
            double sum = 0;
            for (size_t j = 1; j < 12; j++)
                sum += made->x[j * 600 + i];
            made->y[i] = 0.3 * made->y[i] + 2 * made->x[i] + sum;
            made->x[i] = made->x[i] - 0.2 * sum;
        }
        const ock_lasso_problem lasso = {&made->sample, &default_lasso, true,
                                         .cache_bytes = 1 << 20};
        ock_grid grid;
        assert_ok(ock_trace_open(&lasso, &trace, &test_error));
        assert_ok(ock_grid_make(&(ock_grid_spec){.count = 100, .ratio = 0.05}, &made->sample, NULL,
                                trace.top, &arena, &grid, &test_error));
        assert_ok(ock_trace_follow(&trace, &grid, 0, grid.count, false, &path, &test_error));
        caught += trace.fast.solver.smooth->is_suspect[0];
        for (size_t m = 0; m < path.count; m++)
            assert_true(path.models[m].kkt < 1e-8);
    }
    assert_true(caught > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantised_columns_bound_every_product_closely),
        cmocka_unit_test(columns_that_are_not_kept_give_the_same_path),
        cmocka_unit_test(a_column_that_was_passed_over_is_caught)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
