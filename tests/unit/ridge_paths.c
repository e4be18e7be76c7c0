/* Each of ridge's fast paths runs, and gives what the plain path gives. */
#include "base/fast_paths.h"
#include "select/ridge.h"
#include "study/validate.h"
#include "support/check.h"
#include "support/problem.h"
#include "support/sparse.h"

/* Has an offset where the family takes one, a kept column and unequal penalty factors. */
static problem *problem_of(problem_spec spec, ock_arena *arena)
{
    problem *made = make_problem(spec, arena);
    if (!spec.family->quadratic)
        add_offset(made, arena);
    made->columns[1].penalty = 0;
    made->terms[1].keep = true;
    made->columns[2].penalty = 3;
    return made;
}

static void validate(const problem *made, ock_grid_spec grid, const char *switched_off,
                     ock_path *path)
{
    OCK_SCOPED(ock_arena, arena);
    ock_executor executor = ock_executor_threaded(1);
    const ock_scheme scheme = {.kind = OCK_FOLDS, .folds = 3, .repeats = 1, .seed = 1};
    const ock_selector *ridge = ock_ridge_selector(&(ock_ridge_settings){.grid = grid}, &arena);
    ock_splits splits;
    ock_fast_paths_test(switched_off);
    assert_ok(ock_splits_plan(&made->sample, &scheme, &arena, &splits, &test_error));
    assert_ok(ock_validate(ridge, &splits, &executor, path, NULL, &test_error));
}

static void assert_alike(const ock_path *fast, const ock_path *plain, double tolerance)
{
    assert_int_equal(fast->count, plain->count);
    for (size_t m = 0; m < fast->count; m++) {
        const ock_model *a = &fast->models[m], *b = &plain->models[m];
        assert_false((a->flags | b->flags) & OCK_UNCONVERGED);
        assert_int_equal(a->size, b->size);
        for (size_t j = 0; j < a->size; j++)
            assert_within(a->slopes[j], b->slopes[j], tolerance);
        assert_within(a->level, b->level, tolerance);
        assert_close(a->theta, b->theta, 10 * tolerance);
        assert_close(a->df, b->df, tolerance);
        assert_close(a->loss, b->loss, tolerance);
        assert_close(a->held_out.mean, b->held_out.mean, tolerance);
    }
}

static void compare(problem_spec spec, ock_grid_spec grid, const char *name, double tolerance)
{
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, fast);
    OCK_SCOPED(ock_path, plain);
    const problem *made = problem_of(spec, &arena);
    validate(made, grid, name, &plain);
    validate(made, grid, "", &fast);
    require(ock_fast_path_uses(name) > 0, "%s did not run\n", name);
    assert_alike(&fast, &plain, tolerance);
}

static const double lambdas[] = {20, 5, 1};
static const ock_grid_spec few = {.given = {OCK_COUNT(lambdas), lambdas}};

static void linear_paths_agree(void **state)
{
    (void)state;
    compare((problem_spec){1, 200, 20, 0.5, &ock_gaussian, true}, few, "ridge.gram", 1e-9);
    compare((problem_spec){2, 40, 90, 0.5, &ock_gaussian, true}, few, "ridge.kernel", 1e-9);
    compare((problem_spec){3, 600, 150, 0, &ock_gaussian, true}, few, "ridge.lanczos", 1e-8);
    compare((problem_spec){4, 660, 1500, 0, &ock_gaussian, true}, few, "ridge.passes", 1e-8);
}

static void paths_agree_in_every_family(void **state)
{
    (void)state;
    static const ock_family families[] = {&ock_binomial, &ock_binomial_counts, &ock_poisson,
                                          &ock_negbin, &ock_cox};
    const ock_grid_spec fine = {.count = 50, .ratio = 0.002};
    for (size_t f = 0; f < OCK_COUNT(families); f++) {
        const problem_spec tall = {f, 150, 8, 0.5, families[f], f % 2 == 0};
        const problem_spec wide = {f, 36, 45, 0.1, families[f], f % 2 == 1};
        compare(tall, (ock_grid_spec){.given = {1, lambdas + 2}}, "ridge.matrix", 1e-4);
        compare(tall, fine, "ridge.knots", 1e-6);
        compare(tall, few, "ridge.lockstep", 1e-6);
        compare(wide, few, "ridge.kernel", 1e-6);
    }
}

static void sparse_columns_give_what_dense_ones_do(void **state)
{
    (void)state;
    static const ock_family families[] = {&ock_gaussian, &ock_poisson, &ock_cox};
    for (uint64_t seed = 0; seed < 12; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, dense);
        OCK_SCOPED(ock_path, sparse);
        const size_t columns = seed & 2 ? 130 : 12;
        const problem_spec spec = {seed, 90, columns, 0, families[seed / 4], seed % 2};
        problem *made = problem_of(spec, &arena);
        thin_columns(made, 3, 0.2);
        validate(made, few, "", &dense);
        store_sparsely(made, 3, &arena);
        validate(made, few, "", &sparse);
        assert_true(ock_fast_path_uses("ridge.matrix") > 0);
        assert_alike(&sparse, &dense, 1e-7);
    }
}

/* A table's zeros are found too. A large logistic model goes to the sparse solver. */
static void large_sparse_folds_need_no_matrix(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 3; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, fast);
        OCK_SCOPED(ock_path, plain);
        const problem_spec spec = {seed,
                                   seed == 1 ? 410 : 700,
                                   seed == 1 ? 600 : 410,
                                   0,
                                   seed < 2 ? &ock_gaussian : &ock_binomial,
                                   seed != 2};
        problem *made = problem_of(spec, &arena);
        thin_columns(made, 3, 0.03);
        validate(made, few, seed < 2 ? "ridge.lanczos" : "all", &plain);
        validate(made, few, "", &fast);
        assert_true(ock_fast_path_uses(seed < 2 ? "ridge.lanczos" : "lasso.sparse") > 0);
        for (size_t m = 0; m < plain.count; m++)
            assert_close(fast.models[m].held_out.mean, plain.models[m].held_out.mean,
                         seed < 2 ? 1e-8 : 2e-4);
    }
}

static void wide_splits_are_refitted_as_fit_would(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, guide);
    const problem *made = problem_of((problem_spec){4, 1200, 1300, 0, &ock_gaussian, true}, &arena);
    ock_selector *selector = (ock_selector *)ock_ridge_selector(&(ock_ridge_settings){0}, &arena);
    const ock_selector_ops only_fit = {.fit = selector->ops->fit};
    ock_executor executor = ock_executor_nested();
    ock_path parts[2][2] = {0};
    ock_splits splits;
    ock_path_add(&guide, 0, 0)->lambda = 300;
    ock_path_add(&guide, 0, 1)->lambda = 100;
    const ock_scheme scheme = {OCK_FOLDS, 2, 1, .seed = 1};
    assert_ok(ock_splits_plan(&made->sample, &scheme, &arena, &splits, &test_error));
    ock_fast_paths_test("");
    for (size_t way = 0; way < 2; way++, selector->ops = &only_fit)
        assert_ok(ock_refit_splits(selector, &splits, &guide, &executor, parts[way], &test_error));
    assert_true(ock_fast_path_uses("ridge.passes") > 0);
    for (size_t s = 0; s < 2; s++) {
        for (size_t m = 0; m < 2; m++) {
            const ock_model *model = ock_path_at(&parts[0][s], m), *other = &parts[1][s].models[m];
            assert_int_equal(model->size, other->size);
            assert_close(model->level, other->level, 1e-8);
            for (size_t j = 0; j < model->size; j++)
                assert_within(model->slopes[j], other->slopes[j], 1e-8);
        }
        ock_path_free(&parts[0][s]);
        ock_path_free(&parts[1][s]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(linear_paths_agree),
        cmocka_unit_test(paths_agree_in_every_family),
        cmocka_unit_test(sparse_columns_give_what_dense_ones_do),
        cmocka_unit_test(large_sparse_folds_need_no_matrix),
        cmocka_unit_test(wide_splits_are_refitted_as_fit_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
