/* Subset searches in every family, with the fast path and without, against brute force. */
#include "base/fast_paths.h"
#include "base/util.h"
#include "support/subsets.h"

/* Makes the problem awkward in one of several ways. Returns the tolerance that this calls for. */
static double vary(problem *made, uint64_t way, ock_subset_options *options, ock_arena *arena)
{
    const size_t rows = made->data.rows;
    double *column = made->x + any_column(made) * rows;
    options->hierarchy = way == 1;
    if (way == 1 || way == 2)
        make_terms(made, options->hierarchy);
    if ((way == 2 || way == 3) && !made->data.family->by_class)
        add_offset(made, arena);
    if (way == 4)
        overwrite(made, 1, 1, 0);
    for (size_t i = 0; way == 5 && i < rows; i++) /* long tails */
        column[i] = pow(column[i], 3);
    for (size_t i = 0; way == 6 && i < rows; i++) /* a rare level without events */
        column[i] = (made->status ? made->status[i] : made->y[i]) == 0 && i % 3 == 0;
    return way == 6 ? 1e-7 : way == 4 ? 1e-9 : 0;
}

static void check_family(ock_family family, uint64_t seeds, size_t columns, bool has_fast_path)
{
    for (uint64_t seed = 0; seed < count_seeds(seeds); seed++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made =
            draw_subset_problem(seed + seed / 7, 80 << seed % 3, columns, family, &arena);
        ock_subset_options options = options_for(seed);
        const double tolerance = vary(made, seed % 7, &options, &arena);
        const bool plain = seed % 5 == 3;
        ock_fast_paths_test(plain ? "subset.duals" : "");
        const size_t before = ock_fast_path_uses("subset.duals");
        check_against_brute_force(made, options, tolerance, seed);
        assert_int_equal(ock_fast_path_uses("subset.duals") > before, has_fast_path && !plain);
    }
}

static void test_poisson(void **state)
{
    (void)state;
    check_family(&ock_poisson, 14, 8, true);
}

static void test_cox(void **state)
{
    (void)state;
    check_family(&ock_cox, 14, 7, true);
}

static void test_binomial(void **state)
{
    (void)state;
    check_family(&ock_binomial, 9, 7, true);
    check_family(&ock_binomial_counts, 7, 7, true);
}

static void test_negative_binomial(void **state)
{
    (void)state;
    check_family(&ock_negbin, 7, 5, false);
}

static void test_multinomial(void **state)
{
    (void)state;
    check_family(&ock_multinomial, 7, 6, false);
}

/* So small a budget leaves the two columns to local search. */
static void test_classes_among_many_columns(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    const size_t rows = 150, hidden[] = {123, 321};
    problem *made = draw_subset_problem(0, rows, 400, &ock_multinomial, &arena);
    for (size_t i = 0; i < rows; i++) {
        made->y[i] = (double)(i % made->data.classes);
        for (size_t k = 0; k < 2; k++)
            made->x[hidden[k] * rows + i] += 2 * (i % made->data.classes == k);
    }
    const ock_subset_options options = {
        .max_size = 3, .top = 1, .budget = 1e-6, .fallback_budget = 1e-6};
    assert_ok(search_subsets(made, &options, 1, &path));
    assert_memory_equal(path.models[2].columns, hidden, sizeof hidden);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_poisson),     cmocka_unit_test(test_cox),
        cmocka_unit_test(test_binomial),    cmocka_unit_test(test_negative_binomial),
        cmocka_unit_test(test_multinomial), cmocka_unit_test(test_classes_among_many_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
