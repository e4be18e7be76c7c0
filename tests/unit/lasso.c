/* Lasso paths of one sample, against the optimality conditions. */
#include "support/lasso.h"
#include "support/check.h"
#include "support/genotypes.h"

static void paths_meet_the_optimality_conditions(void **state)
{
    (void)state;
    static const double correlations[] = {0, 0.7, 0.99}, alphas[] = {1, 1, 0.5, 0.05};
    for (uint64_t seed = 0; seed < 120; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        problem *made = seeded_problem(seed, correlations[seed / 10 % 3], &arena);
        ock_lasso_settings settings = seed < 30 ? default_lasso : brief_lasso;
        settings.alpha = alphas[seed / 30];
        for (size_t j = 0; seed % 4 == 1 && j < made->data.column_count; j++)
            made->columns[j].penalty = j == 2 ? 0 : 0.3 + 2 * ock_random_uniform(&made->random);
        fit_lasso(settings, &made->sample, NULL, &path);
        assert_int_equal(path.models[0].size, seed % 4 == 1);
        assert_true(path.models[1].size > path.models[0].size);
        assert_optimal(made, &path, settings.alpha);
    }
}

static bool holds(const ock_model *model, size_t column)
{
    for (size_t i = 0; i < model->size; i++)
        if (model->columns[i] == column)
            return true;
    return false;
}

/* The last third of the columns are copies of the first, a constant, and sums of two others. */
static void dependent_columns_are_solved_and_the_first_copy_wins(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 30; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        problem *made = seeded_problem(seed, 0.5, &arena);
        const size_t n = made->sample.count, p = made->data.column_count, copies = p / 3;
        double *x = made->x;
        for (size_t i = 0; i < n; i++) {
            x[(copies + 1) * n + i] = seed < 20 ? 7.1 : x[i] + x[n + i];
            x[copies * n + i] = seed < 10 ? x[copies * n + i] : x[i] - x[n + i];
        }
        memcpy(x + (p - copies) * n, x, copies * n * sizeof *x);
        fit_lasso(seed % 2 ? default_lasso : brief_lasso, &made->sample, NULL, &path);
        assert_optimal(made, &path, 1);
        for (size_t m = 0; m < path.count; m++)
            for (size_t j = p - copies; j < p; j++)
                require(!holds(&path.models[m], j), "seed %d: a copy entered\n", (int)seed);
    }
}

static void a_given_grid_is_solved_whole_even_when_the_fit_saturates(void **state)
{
    (void)state;
    static const double lambdas[] = {1e-5, 1e3, 0.1, 1e-3, 1e-4, 0.1};
    for (uint64_t seed = 0; seed < 30; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        problem *made = seeded_problem(seed, seed < 20 ? 0.3 : 0.99, &arena);
        for (size_t i = 0; seed / 5 == 1 && i < made->sample.count; i++)
            made->y[i] = made->x[i] > 0;
        const ock_lasso_settings settings = {.grid.given = {6, lambdas},
                                             .alpha = seed / 10 == 1 ? 0.5 : 1};
        fit_lasso(settings, &made->sample, NULL, &path);
        assert_int_equal(path.count, 5);
        assert_int_equal(path.models[0].size, 0);
        assert_optimal(made, &path, settings.alpha);
    }
}

/* Long strides, and models with nearly a column for each row, from rows and from cross-products. */
static void a_coarse_grid_is_followed_to_a_full_model(void **state)
{
    (void)state;
    static const double lambdas[] = {0.3, 1e-2, 1e-5};
    for (uint64_t seed = 0; seed < 4; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        const problem_spec spec = {seed, 150, seed < 2 ? 160 : 600, 0.5, .weighted = seed % 2};
        const problem *made = make_problem(spec, &arena);
        fit_lasso((ock_lasso_settings){.grid.given = {3, lambdas}, .alpha = 1}, &made->sample, NULL,
                  &path);
        assert_true(path.models[2].size >= 148);
        assert_optimal(made, &path, 1);
    }
}

static void huge_means_and_scales_change_no_model(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 10; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, before);
        OCK_SCOPED(ock_path, after);
        problem *made = seeded_problem(seed, 0.5, &arena);
        const size_t n = made->sample.count;
        for (size_t i = 0; i < n; i++)
            made->x[i] = made->x[i] + 1e9 - 1e9;
        fit_lasso(brief_lasso, &made->sample, NULL, &before);
        for (size_t i = 0; i < n; i++) {
            made->x[i] += 1e9;
            made->x[n + i] *= 1e-12;
            made->x[2 * n + i] *= 1e12;
        }
        fit_lasso(brief_lasso, &made->sample, NULL, &after);
        assert_int_equal(after.count, before.count);
        for (size_t m = 0; m < before.count; m++) {
            assert_int_equal(after.models[m].size, before.models[m].size);
            assert_close(after.models[m].loss, before.models[m].loss, 1e-6);
        }
    }
}

/* Of an unweighted linear lasso, over λ, with every sum in extended precision. */
static double precise_violation(const problem *made, const ock_model *model)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t n = made->sample.count;
    long double *residuals = OCK_NEW(&arena, long double, n), worst = 0;
    for (size_t i = 0; i < n; i++) {
        residuals[i] = (long double)made->y[i] - model->level;
        for (size_t c = 0; c < model->size; c++)
            residuals[i] -= (long double)model->slopes[c] * made->x[model->columns[c] * n + i];
    }
    for (size_t j = 0, next = 0; j < made->data.column_count; j++) {
        long double mean = 0, squares = 0, product = 0;
        for (size_t i = 0; i < n; i++)
            mean += (long double)made->x[j * n + i] / n;
        for (size_t i = 0; i < n; i++) {
            squares += (made->x[j * n + i] - mean) * (made->x[j * n + i] - mean);
            product += (made->x[j * n + i] - mean) * residuals[i];
        }
        const long double ratio = product / sqrtl(squares * n) / model->lambda;
        const bool in = next < model->size && model->columns[next] == j;
        worst =
            fmaxl(worst, in ? fabsl(ratio - copysign(1, model->slopes[next++])) : fabsl(ratio) - 1);
    }
    return (double)worst;
}

/* The response lies in the small differences between columns, so the coefficients are huge. */
static void kkt_is_honest_where_rounding_sets_it(void **state)
{
    (void)state;
    size_t flagged = 0;
    for (uint64_t seed = 0; seed < 8; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        const size_t n = 400, p = 6 + 2 * seed;
        problem *made = make_problem((problem_spec){.seed = seed, .rows = n, .columns = p}, &arena);
        for (size_t i = n; i < n * p; i++)
            made->x[i] = made->x[i % n] + 1e-4 * made->x[i];
        double lambdas[40];
        for (size_t m = 0; m < OCK_COUNT(lambdas); m++)
            lambdas[m] = 1e-4 * pow(0.75, (double)m);
        fit_lasso((ock_lasso_settings){.grid.given = {OCK_COUNT(lambdas), lambdas}, .alpha = 1},
                  &made->sample, NULL, &path);
        for (const ock_model *model = path.models; model < path.models + path.count; model++) {
            const double found = precise_violation(made, model);
            assert_within(model->kkt, found, 5e-8 + 0.02 * found);
            assert_int_equal((model->flags & OCK_UNCONVERGED) != 0, model->kkt > 1e-6);
            flagged += model->kkt > 1e-6;
        }
    }
    assert_true(flagged > 0);
}

static void packed_genotypes_meet_the_conditions(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        const problem_spec spec = {
            seed, 131, seed < 6 ? 300 : 20, 0, ock_families[seed % 2], seed % 3 == 0};
        problem *made = make_problem(spec, &arena);
        pack_genotypes(made, seed % 4, seed < 2 ? 0 : 0.05, &arena);
        fit_lasso(brief_lasso, &made->sample, NULL, &path);
        assert_optimal(made, &path, 1);
    }
}

static void relaxed_and_unpenalised_models_have_no_gradient(void **state)
{
    (void)state;
    static const double lambdas[] = {0.05, 0};
    for (uint64_t seed = 0; seed < 4; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, shrunken);
        OCK_SCOPED(ock_path, relaxed);
        problem *made = make_problem(
            (problem_spec){seed, 200, 9, 0.5, ock_families[seed % 2], seed > 1}, &arena);
        fit_lasso((ock_lasso_settings){.grid.given = {2, lambdas}, .alpha = 1}, &made->sample, NULL,
                  &shrunken);
        fit_lasso((ock_lasso_settings){.grid.given = {2, lambdas}, .alpha = 1, .relax = true},
                  &made->sample, NULL, &relaxed);
        ock_model *model = &relaxed.models[0];
        assert_int_equal(model->size, shrunken.models[0].size);
        assert_int_equal(shrunken.models[1].size, 9);
        assert_true(shrunken.models[1].kkt < 1e-8);
        for (size_t j = 0; j < 9; j++)
            made->columns[j].penalty = holds(model, j) ? 0 : 1e9;
        assert_within(worst_violation(made, model, 1), 0, 1e-5);
    }
}

static void kept_columns_that_separate_are_flagged(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    problem *made = make_problem((problem_spec){3, 60, 5, 0, OCK_BINOMIAL, false}, &arena);
    for (size_t i = 0; i < 60; i++)
        made->y[i] = made->x[i] > 0;
    made->columns[0].penalty = 0;
    fit_lasso(default_lasso, &made->sample, NULL, &path);
    for (size_t m = 0; m < path.count; m++)
        assert_true(path.models[m].flags & OCK_SEPARATED);
}

static void a_constant_response_gives_the_empty_model(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 5; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        problem *made = seeded_problem(seed, 0, &arena);
        for (size_t i = 0; i < made->sample.count; i++)
            made->y[i] = 0.3;
        fit_lasso(default_lasso, &made->sample, NULL, &path);
        assert_int_equal(path.count, 1);
        assert_int_equal(path.models[0].size, 0);
        assert_within(path.models[0].level, 0.3, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_meet_the_optimality_conditions),
        cmocka_unit_test(dependent_columns_are_solved_and_the_first_copy_wins),
        cmocka_unit_test(a_given_grid_is_solved_whole_even_when_the_fit_saturates),
        cmocka_unit_test(a_coarse_grid_is_followed_to_a_full_model),
        cmocka_unit_test(huge_means_and_scales_change_no_model),
        cmocka_unit_test(kkt_is_honest_where_rounding_sets_it),
        cmocka_unit_test(packed_genotypes_meet_the_conditions),
        cmocka_unit_test(relaxed_and_unpenalised_models_have_no_gradient),
        cmocka_unit_test(kept_columns_that_separate_are_flagged),
        cmocka_unit_test(a_constant_response_gives_the_empty_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
