/* Resampled lasso paths, against a separate fit of each split. */
#include "model/predict.h"
#include "support/check.h"
#include "support/genotypes.h"
#include "support/lasso.h"

static void validate(ock_lasso_settings settings, const ock_splits *splits, int threads,
                     ock_path *path, ock_path *parts)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_selector *lasso = ock_lasso_selector(&settings, &arena);
    ock_executor executor = ock_executor_threaded(threads);
    assert_ok(lasso->ops->validate(lasso, splits, &executor, path, parts, &test_error));
}

static void assert_validates_as_refits(ock_lasso_settings settings, const ock_splits *splits,
                                       int threads)
{
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    OCK_SCOPED(ock_path, alone);
    ock_path *kept = OCK_NEW(&arena, ock_path, splits->count);
    validate(settings, splits, threads, &path, kept);
    fit_lasso(settings, splits->sample, NULL, &alone);
    assert_true(path.count == alone.count || (!settings.grid.count && path.count > alone.count));
    ock_tally *tallies = OCK_NEW(&arena, ock_tally, path.count);
    for (size_t s = 0; s < splits->count; s++) {
        OCK_SCOPED(ock_path, part);
        ock_sample training, held_out;
        assert_ok(ock_splits_get(splits, s, &arena, &training, &held_out, &test_error));
        fit_lasso(settings, &training, &path, &part);
        assert_int_equal(part.count, path.count);
        for (size_t m = 0; m < path.count; m++)
            ock_tally_add(&tallies[m], ock_mean_loss(&part.models[m], &held_out),
                          ock_sample_total_weight(&held_out));
        assert_true(kept[s].count >= path.count);
        for (size_t m = 0; m < path.count; m++)
            assert_close(ock_mean_loss(ock_path_at(&kept[s], m), &held_out),
                         ock_mean_loss(&part.models[m], &held_out), 1e-5);
        ock_path_free(&kept[s]);
    }
    for (size_t m = 0; m < alone.count; m++)
        assert_close(path.models[m].loss, alone.models[m].loss, 1e-6);
    for (size_t m = 0; m < path.count; m++)
        assert_close(path.models[m].held_out.mean, tallies[m].mean, 1e-6);
}

/* Ten threads on five fits cut the grid into blocks. Column 1 is constant in one training set. */
static void validation_equals_refitting_every_split(void **state)
{
    (void)state;
    static const ock_scheme_kind kinds[] = {OCK_FOLDS, OCK_FOLDS, OCK_BOOTSTRAP, OCK_HOLDOUT};
    for (uint64_t seed = 0; seed < 50; seed++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made = seeded_problem(seed, 0.6, &arena);
        for (size_t i = 0; seed % 2 && i < made->sample.count; i++)
            made->x[made->sample.count + i] = i == 3 ? 5.3 : 0.1;
        if (seed >= 40)
            pack_genotypes(made, 2, 0.03, &arena);
        const ock_scheme_kind kind = kinds[seed / 10 % 4];
        const ock_scheme scheme = {kind, 4, kind == OCK_FOLDS ? 1 : 4, .fraction = 0.3,
                                   .seed = seed};
        ock_lasso_settings settings = seed < 10 ? default_lasso : brief_lasso;
        settings.alpha = seed / 10 == 1 ? 0.6 : 1;
        settings.relax = seed == 30 || seed == 31 || seed == 36;
        ock_splits splits;
        assert_ok(ock_splits_plan(&made->sample, &scheme, &arena, &splits, &test_error));
        assert_validates_as_refits(settings, &splits, seed % 3 == 1 ? 10 : 1);
    }
}

/* With few more rows than columns, the later models are solved for their inactive columns. Seed 4
 * has a column that is constant in one training set, and seed 5 a copied column. */
static void nearly_square_data_validate_as_refits(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 6; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        const size_t n = 270 + 10 * seed, p = 200;
        problem *made = make_problem(
            (problem_spec){seed, n, p, seed == 2 ? 0.97 : 0.5, .weighted = seed % 2}, &arena);
        for (size_t j = 0; seed == 3 && j < p; j++)
            made->columns[j].penalty = j == 2 ? 0 : 0.3 + 2 * ock_random_uniform(&made->random);
        for (size_t i = 0; seed >= 4 && i < n; i++)
            made->x[n + i] = seed == 4 ? i == 3 : made->x[i];
        const ock_scheme scheme = {.folds = 10, .seed = seed};
        const ock_lasso_settings settings = {.grid = {.count = 30, .ratio = 1e-5}, .alpha = 1};
        ock_splits splits;
        assert_ok(ock_splits_plan(&made->sample, &scheme, &arena, &splits, &test_error));
        assert_validates_as_refits(settings, &splits, seed == 1 ? 2 : 1);
        validate(settings, &splits, 1, &path, NULL);
        assert_optimal(made, &path, 1);
    }
}

static void the_grid_grows_while_the_held_out_error_falls(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    OCK_SCOPED(ock_path, alone);
    problem *made = make_problem((problem_spec){.seed = 1, .rows = 100, .columns = 8}, &arena);
    for (size_t i = 0; i < 100; i++)
        made->y[i] += 1000 * made->x[i];
    ock_splits splits;
    assert_ok(
        ock_splits_plan(&made->sample, &(ock_scheme){.folds = 5}, &arena, &splits, &test_error));
    fit_lasso(default_lasso, &made->sample, NULL, &alone);
    validate(default_lasso, &splits, 1, &path, NULL);
    assert_true(alone.models[alone.count - 1].flags & OCK_AT_LIMIT);
    assert_true(alone.count < 50 && path.count > 90);
    assert_true(path.models[path.count - 1].held_out.mean < 2);
    assert_validates_as_refits(default_lasso, &splits, 1);
    assert_optimal(made, &path, 1);
}

/* Single precision does the work; nearly dependent columns make it hand over to double. */
static void tall_logistic_paths_meet_the_conditions(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 5; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        problem *made =
            make_problem((problem_spec){seed, 1500, 24, 0.5, OCK_BINOMIAL, seed % 2}, &arena);
        for (size_t i = 0; seed >= 2 && i < 1500; i++)
            made->x[i] = made->x[1500 + i] + (seed == 2 ? 0 : 1e-3) * (made->x[i] + made->y[i]);
        made->columns[0].penalty = made->columns[1].penalty = seed % 4 != 0;
        const ock_lasso_settings settings = {.grid = {.count = 30, .ratio = 1e-5}, .alpha = 1};
        fit_lasso(settings, &made->sample, NULL, &path);
        assert_optimal(made, &path, 1);
        ock_splits splits;
        assert_ok(ock_splits_plan(&made->sample, &(ock_scheme){.folds = 3}, &arena, &splits,
                                  &test_error));
        assert_validates_as_refits(settings, &splits, 1);
    }
}

/* Rounding matters most where a column's values repeat, and where the classes nearly separate. */
static void tall_logistic_folds_keep_their_digits(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 4; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t n = 800, p = 40;
        problem *made = make_problem((problem_spec){seed, n, p, 0, OCK_BINOMIAL, false}, &arena);
        for (size_t i = 0; seed % 2 && i < n * p; i++)
            made->x[i] = made->x[i] > 1 ? exp(2 * made->x[i]) : 0;
        for (size_t i = 0; seed % 2 == 0 && i < n; i++)
            made->y[i] = made->x[i] + made->x[n + i] > 0.4 * ock_random_uniform(&made->random);
        ock_splits splits;
        assert_ok(ock_splits_plan(&made->sample, &(ock_scheme){.folds = 4}, &arena, &splits,
                                  &test_error));
        assert_validates_as_refits(default_lasso, &splits, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(validation_equals_refitting_every_split),
        cmocka_unit_test(nearly_square_data_validate_as_refits),
        cmocka_unit_test(the_grid_grows_while_the_held_out_error_falls),
        cmocka_unit_test(tall_logistic_paths_meet_the_conditions),
        cmocka_unit_test(tall_logistic_folds_keep_their_digits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
