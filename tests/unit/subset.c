/* The linear subset search against brute force. */
#include <cblas.h>

#include "base/fast_paths.h"
#include "base/util.h"
#include "support/subsets.h"

static void test_ordinary_problems(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 160; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t columns = 1 + seed % 14;
        problem *made =
            draw_subset_problem(seed, columns + 2 + seed % 23, columns, OCK_GAUSSIAN, &arena);
        if (seed % 6 == 5)
            made->terms[any_column(made)].keep = true;
        check_against_brute_force(made, options_for(seed), 0, seed);
    }
}

/* Smaller problems are mostly settled by listing, without the diagonal bound. */
static void test_larger_problems(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 28; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t columns = 19 + seed % 4;
        problem *made =
            draw_subset_problem(seed, seed % 3 ? 30 : 200, columns, OCK_GAUSSIAN, &arena);
        if (seed % 2)
            ock_random_normals(&made->random, made->data.rows, made->y);
        if (seed % 9 == 0)
            make_terms(made, false);
        check_against_brute_force(
            made, (ock_subset_options){.max_size = OCK_NONE, .top = 1 + seed % 3}, 0, seed);
    }
}

/* Columns in threes, as a variable with its square and cube, make the diagonal bound weak. */
static void test_larger_collinear_problems(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 12; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t rows = 60, columns = 20 + seed % 3;
        problem *made = draw_subset_problem(seed, rows, columns, OCK_GAUSSIAN, &arena);
        for (size_t j = columns; j-- > 0;)
            for (size_t i = 0; i < rows; i++)
                made->x[j * rows + i] = pow(4 + made->x[j / 3 * 3 * rows + i], (double)(j % 3 + 1));
        if (seed % 2)
            ock_random_normals(&made->random, rows, made->y);
        check_against_brute_force(
            made, (ock_subset_options){.max_size = OCK_NONE, .top = 1 + seed % 4}, 0, seed);
    }
}

static void test_factors_and_hierarchy(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 90; seed++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made =
            draw_subset_problem(seed, seed % 9 ? 30 : 11, 8 + seed % 9, OCK_GAUSSIAN, &arena);
        ock_subset_options options = options_for(seed);
        options.hierarchy = seed % 2;
        make_terms(made, options.hierarchy);
        if (seed % 7 == 6 && seed % 9 && options.max_size == OCK_NONE)
            made->terms[made->data.term_count / 2].keep = true;
        check_against_brute_force(made, options, 0, seed);
    }
}

static void test_duplicate_constant_and_dependent_columns(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 100; seed++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made = draw_subset_problem(seed, 24, 5 + seed % 11, OCK_GAUSSIAN, &arena);
        for (size_t change = 0; change <= seed % 4; change++) {
            const size_t kind = ock_random_below(&made->random, 4);
            overwrite(made, kind == 0 ? 0 : kind == 1 ? -2 : 1, kind == 3, 0);
        }
        check_against_brute_force(made, options_for(seed), 0, seed);
    }
}

static void test_more_columns_than_rows(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made =
            draw_subset_problem(seed, 2 + seed % 11, 12 + seed % 4, OCK_GAUSSIAN, &arena);
        if (seed % 4 == 0)
            overwrite(made, 1, 0, 0);
        check_against_brute_force(made, options_for(seed), 1e-7 * (seed % 2), seed);
    }
}

static void test_near_duplicates(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made = draw_subset_problem(seed, 26, 8 + seed % 8, OCK_GAUSSIAN, &arena);
        for (size_t change = 0; change <= seed % 3; change++)
            overwrite(made, 1, (double)(seed % 2), pow(10, -3.0 - (double)(seed % 5)));
        check_against_brute_force(made, options_for(seed), 1e-6, seed);
    }
}

/* Totals that were rounded when they were saved. No inverse is formed until most are decided. */
static void test_many_near_dependencies(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 16; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t rows = 40, sound = 9, columns = 15;
        problem *made = draw_subset_problem(seed, rows, columns, OCK_GAUSSIAN, &arena);
        const double unit = pow(10, -5 - (double)(seed % 3));
        for (size_t j = sound; j < columns; j++) {
            const double *first = made->x + (j - sound) * rows,
                         *second = first + (1 + seed % 3) * rows;
            for (size_t i = 0; i < rows; i++)
                made->x[j * rows + i] =
                    unit * round((first[i] + (double)(j % 2) * second[i]) / unit);
        }
        check_against_brute_force(made, options_for(seed), 1e-6, seed);
    }
}

static void make_nearly_dependent(problem *made, uint64_t seed)
{
    const size_t rows = made->data.rows, columns = made->data.column_count;
    const size_t sound = seed % 3 == 0 ? 6 : columns - 4 - seed % 5,
                 members = seed % 3 == 0 ? sound : seed % 3;
    for (size_t j = sound; j < columns; j++) {
        double *column = made->x + j * rows;
        cblas_dscal((int)rows, pow(10, -6 - (double)(seed % 4) / 2), column, 1);
        for (size_t k = 0; k < members; k++)
            cblas_daxpy((int)rows, 0.5 + ock_random_uniform(&made->random),
                        made->x + ock_random_below(&made->random, sound) * rows, 1, column, 1);
    }
}

/* Copies, sums, and mixtures of a few columns, with enough columns to form inverses below. */
static void test_square_roots_equal_reflections(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < count_seeds(12); seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, plain);
        OCK_SCOPED(ock_path, path);
        problem *made = draw_subset_problem(seed, 50, 21 + seed % 4, OCK_GAUSSIAN, &arena);
        make_nearly_dependent(made, seed);
        if (seed % 5 == 4)
            make_terms(made, false);
        ock_subset_options options = {.max_size = OCK_NONE, .top = 1 + seed % 2};
        ock_fast_paths_test("subset.roots");
        assert_ok(search_subsets(made, &options, 1, &plain));
        ock_fast_paths_test("");
        options.cold = seed % 4 < 2;
        assert_ok(search_subsets(made, &options, 1, &path));
        assert_true(ock_fast_path_uses("subset.roots") > 0);
        assert_int_equal(path.count, plain.count);
        for (size_t m = 0; m < path.count; m++)
            require(bits_of(&path.models[m]) == bits_of(&plain.models[m]),
                    "seed %d, model %zu: a loss of %.15g, wanted %.15g\n", (int)seed, m,
                    path.models[m].loss, plain.models[m].loss);
    }
}

static void test_raw_powers_and_huge_means(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 40; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t rows = 30, columns = 10 + seed % 6, degree = 6 + seed % 5;
        problem *made = draw_subset_problem(seed, rows, columns, OCK_GAUSSIAN, &arena);
        for (size_t i = 0; i < rows; i++) {
            const double x = 10 * ock_random_uniform(&made->random);
            for (size_t j = 0; j < columns; j++) {
                double *value = &made->x[j * rows + i];
                *value = j < degree ? pow(x, (double)j + 1) : j % 2 ? *value + 1e9 : *value * 1e-12;
            }
            made->y[i] = 1e6 + made->y[i] / 10 + sin(x);
        }
        check_against_brute_force(made, options_for(seed), 1e-6, seed);
    }
}

static void fit_exactly(problem *made, size_t used, double noise)
{
    const size_t rows = made->data.rows;
    for (size_t i = 0; i < rows; i++)
        made->y[i] = noise * ock_random_uniform(&made->random);
    for (size_t u = 0; u < used; u++) {
        const double *column = made->x + any_column(made) * rows;
        for (size_t i = 0; i < rows; i++)
            made->y[i] += column[i];
    }
}

static void test_perfect_and_nearly_perfect_fits(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made =
            draw_subset_problem(seed, seed % 4 ? 25 : 10, 8 + seed % 8, OCK_GAUSSIAN, &arena);
        const bool noisy = seed % 2;
        fit_exactly(made, seed % 7, noisy ? 1e-7 : 0);
        check_against_brute_force(made, options_for(seed), noisy ? 1e-4 : 0, seed);
    }
}

/* Every model that holds the true columns ties, and there are 2^55 of them. */
static void test_a_perfect_fit_does_not_explode(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    problem *made = draw_subset_problem(1, 100, 60, OCK_GAUSSIAN, &arena);
    fit_exactly(made, 5, 0);
    assert_ok(
        search_subsets(made, &(ock_subset_options){.max_size = OCK_NONE, .top = 2}, 1, &path));
    assert_int_equal(path.count, 2 * 61 - 2);
    const ock_model *model = ock_path_at(&path, 30);
    assert_int_equal(model->flags, OCK_PERFECT);
    assert_int_equal(model->columns[24], 24);
}

/* Of the 10^9 triples, a million hold the one true column. */
static void test_perfect_fits_among_many_columns(void **state)
{
    (void)state;
    for (size_t rows = 4; rows <= 12; rows += 8) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        problem *made = draw_subset_problem(0, rows, 1500, OCK_GAUSSIAN, &arena);
        memcpy(made->y, made->x + 900 * rows, rows * sizeof(double));
        assert_ok(search_subsets(made, &(ock_subset_options){.max_size = 3, .top = 1}, 1, &path));
        assert_memory_equal(path.models[3].columns, ((size_t[]){0, 1, rows == 4 ? 2 : 900}),
                            3 * sizeof(size_t));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ordinary_problems),
        cmocka_unit_test(test_larger_problems),
        cmocka_unit_test(test_larger_collinear_problems),
        cmocka_unit_test(test_factors_and_hierarchy),
        cmocka_unit_test(test_duplicate_constant_and_dependent_columns),
        cmocka_unit_test(test_more_columns_than_rows),
        cmocka_unit_test(test_near_duplicates),
        cmocka_unit_test(test_many_near_dependencies),
        cmocka_unit_test(test_square_roots_equal_reflections),
        cmocka_unit_test(test_raw_powers_and_huge_means),
        cmocka_unit_test(test_perfect_and_nearly_perfect_fits),
        cmocka_unit_test(test_a_perfect_fit_does_not_explode),
        cmocka_unit_test(test_perfect_fits_among_many_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
