/* The logistic subset search, and each of its bounds, against brute force. */
#include "base/util.h"
#include "select/subset/glm/trial.h"
#include "select/subset/search.h"
#include "support/subsets.h"

static void test_logistic_problems(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const bool separable = seed % 4 == 0;
        problem *made = draw_subset_problem(seed, separable ? 8 + seed / 2 : 120, 4 + seed % 6,
                                            OCK_BINOMIAL, &arena);
        ock_subset_options options = options_for(seed);
        options.hierarchy = seed % 10 == 1;
        if (seed % 5 == 1)
            make_terms(made, options.hierarchy);
        if (seed % 5 == 2)
            overwrite(made, 1, (double)(seed % 2), 0);
        for (size_t i = 0; seed % 5 == 3 && i < made->data.rows; i++)
            made->x[i] = made->y[i] == 1 && i % 7 == 0; /* separates some rows */
        check_against_brute_force(made, options, separable || seed % 5 == 3 ? 1e-7 : 0, seed);
    }
}

/* With many rows the quadratic under the deviance is tight; with outliers it must give way. */
static void test_larger_logistic_problems(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made = draw_subset_problem(seed, 300, 10, OCK_BINOMIAL, &arena);
        for (size_t i = 0; seed % 2 && i < 5 * made->data.rows; i++)
            made->x[i] = pow(made->x[i], 3);
        check_against_brute_force(made, (ock_subset_options){.max_size = OCK_NONE, .top = 3}, 0,
                                  seed);
    }
}

/* A dummy that marks a few rows of one class. */
static void separate_some(problem *made)
{
    double *dummy = made->x + any_column(made) * made->data.rows;
    const double class = (double)ock_random_below(&made->random, 2);
    for (size_t i = 0; i < made->data.rows; i++)
        dummy[i] = made->y[i] == class && ock_random_below(&made->random, 20) == 0;
}

/* The first three columns are the dummies of a factor whose reference level holds one class. */
static void separate_the_reference(problem *made)
{
    const size_t rows = made->data.rows;
    for (size_t i = 0; i < rows; i++)
        for (size_t level = 0; level < 3; level++)
            made->x[level * rows + i] = i % 3 == level && !(made->y[i] == 1 && i % 5 == 0);
}

static void spoil(problem *made, uint64_t way)
{
    const size_t rows = made->data.rows;
    if (way == 0)
        separate_some(made);
    else if (way == 1)
        separate_the_reference(made);
    else if (way == 2) /* a code for a missing value */
        made->x[any_column(made) * rows + ock_random_below(&made->random, rows)] = 9999999;
    else if (way == 3)
        overwrite(made, 1, -2, 0);
    else if (way == 4)
        overwrite(made, 1, 0, 1e-5);
    for (size_t i = 0; way == 5 && i < rows; i++)
        for (size_t j = 5; j-- > 0;)
            made->x[j * rows + i] = pow(8 + made->x[i], (double)j + 1);
}

/* Each of these leaves the plain fit of all columns without a bound. */
static void test_separation_outliers_and_dependence(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 36; seed++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made = draw_subset_problem(seed, 60 + 20 * (seed % 5), 8, OCK_BINOMIAL, &arena);
        spoil(made, seed % 6);
        spoil(made, seed / 6 % 5);
        check_against_brute_force(made, options_for(seed), 1e-7, seed);
    }
}

/* Without the outlier's row, the rest of its column is a sliver of the whole, but not nothing. */
static void test_a_huge_outlier_does_not_hide_its_column(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 12; seed++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made = draw_subset_problem(7 * seed, 150, 7, OCK_BINOMIAL, &arena);
        double *column = made->x + seed % 7 * made->data.rows;
        for (size_t i = 0; i < made->data.rows; i++)
            column[i] += 2 * made->y[i];
        column[0] = (2 * made->y[0] - 1) * pow(10, 12 + (double)(seed % 3));
        check_against_brute_force(made, (ock_subset_options){.max_size = OCK_NONE, .top = 2}, 1e-4,
                                  seed);
    }
}

/* Without bounds of its own, each of 2^26 models would be fitted. */
static void test_a_rare_dummy_does_not_stop_the_bounds(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    problem *made = draw_subset_problem(0, 600, 26, OCK_BINOMIAL, &arena);
    separate_some(made);
    separate_some(made);
    /* So short a budget is used up by counted work, which does not depend on the clock. */
    const ock_subset_options options = {
        .max_size = OCK_NONE, .top = 1, .budget = 1e-9, .fallback_budget = 2};
    assert_ok(search_subsets(made, &options, 1, &path));
    assert_true(path.models[26].flags & OCK_SEPARATED);
    for (size_t m = 0; m < path.count; m++)
        assert_false(path.models[m].flags & OCK_UNPROVED);
}

/* Rare events; indicators of a few rows that hold mostly events; counts or very uneven numbers as
 * weights; outliers. Newton's method overshoots on each. */
static problem *draw_rare(uint64_t seed, ock_arena *arena)
{
    const size_t rows = seed % 6 == 5 ? 60 : 1000 + 500 * (seed % 5);
    problem *made = draw_subset_problem(4 * seed, rows, 6, OCK_BINOMIAL, arena);
    ock_random *random = &made->random;
    double *weights = OCK_NEW(arena, double, rows);
    const double rarity = seed % 6 == 5 ? 1 : 0.02 + 0.1 * ock_random_uniform(random);
    for (size_t i = 0; i < rows; i++) {
        made->y[i] *= ock_random_uniform(random) < rarity;
        weights[i] = seed % 6 == 5
                         ? ceil(pow(made->y[i] != 0 ? 30 : 3000, ock_random_uniform(random)))
                         : pow(1e5, ock_random_uniform(random) - 0.5);
    }
    for (size_t markers = 1 + seed % 2; markers > 0; markers--) {
        double *marker = made->x + any_column(made) * rows;
        const size_t count = 4 + ock_random_below(random, 30), first = rows / 2 * (markers - 1);
        for (size_t i = 0; i < rows; i++) {
            marker[i] = i >= first && i < first + count;
            made->y[i] = marker[i] != 0 ? ock_random_uniform(random) < 0.8 : made->y[i];
        }
    }
    if (seed % 4 == 1)
        made->x[ock_random_below(random, 6 * rows)] = pow(-10, (double)(2 + seed % 5));
    made->sample.weights = seed % 3 == 2 ? weights : NULL;
    return made;
}

static void test_rare_indicators_and_uneven_weights(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < count_seeds(12); seed++) {
        OCK_SCOPED(ock_arena, arena);
        check_against_brute_force(draw_rare(seed, &arena), options_for(seed), 1e-7, seed);
    }
}

/* A nested model is made to look better than a fit can, as it would if that fit had diverged. */
static void test_a_failed_fit_is_not_ranked_and_blocks_the_proof(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_search, search);
    OCK_SCOPED(ock_acceptance, acceptance);
    OCK_SCOPED(ock_buffer, found);
    OCK_SCOPED(ock_path, path);
    const problem *made = draw_subset_problem(0, 200, 5, OCK_BINOMIAL, &arena);
    const ock_subset_options options = {.max_size = OCK_NONE, .top = 1};
    search.limits = (ock_limits){INFINITY, INFINITY, INFINITY};
    assert_ok(ock_search_open(&search, &made->sample, &options, NULL, 1, &test_error));
    assert_ok(ock_acceptance_open(&search.problem, search.open, NULL, &acceptance, &test_error));
    const size_t columns[] = {0, 1, 2};
    assert_true(ock_incumbents_add(&acceptance.found, 1, columns, 1));
    assert_false(ock_acceptance_offer(&acceptance, columns, 2));
    assert_int_equal(ock_incumbents_count(&acceptance.found, 2), 0);
    ock_incumbents_pack(&acceptance.found, OCK_PACK_ALL, &found);
    ock_reader reader = ock_reader_of(&found);
    assert_ok(ock_incumbents_unpack(&search.incumbents, &reader, &test_error));
    assert_ok(ock_search_report(&search, 1, &path, &test_error));
    assert_true(path.models[2].flags & OCK_UNPROVED);
    assert_false(path.models[3].flags & OCK_UNPROVED);
}

enum { WIDTH = 6 };

typedef struct {
    ock_subset_problem search;
    ock_tree tree;
    ock_trial trial;
} bench;

static void bench_free(bench *self)
{
    ock_tree_free(&self->tree);
}

static double exact_fit(const bench *self, unsigned bits, double *coefficients)
{
    OCK_SCOPED(ock_path, path);
    size_t columns[WIDTH], count = 0;
    for (size_t j = 0; j < WIDTH; j++)
        if (bits >> j & 1)
            columns[count++] = j;
    assert_ok(ock_subset_refit(&self->search, columns, count, &path, &test_error));
    const ock_factor *factor = &self->search.factor;
    for (size_t j = 0; j <= WIDTH; j++)
        coefficients[j] = j ? 0 : path.models->level;
    for (size_t i = 0; i < count; i++)
        coefficients[columns[i] + 1] =
            path.models->slopes[i] * factor->lengths[columns[i]] / sqrt(factor->weight);
    return path.models->loss;
}

/* Opens a trial of all the columns, and returns their deviance. */
static double open_bench(problem *made, ock_arena *arena, bench *self)
{
    static const ock_subset_options options = {.max_size = OCK_NONE, .top = 1};
    double unused[WIDTH + 1];
    assert_ok(
        ock_subset_prepare(&made->sample, &options, NULL, 1, arena, &self->search, &test_error));
    self->tree.most_work = self->tree.deadline = INFINITY;
    assert_true(ock_trial_open(&self->tree, self->search.rows, NULL, WIDTH, &self->trial));
    for (size_t j = 0; j < WIDTH; j++)
        ock_trial_add(&self->trial, j);
    return exact_fit(self, (1U << WIDTH) - 1, unused);
}

static void check_floors(bench *self)
{
    size_t listed[WIDTH];
    double floors[WIDTH], unused[WIDTH + 1];
    for (size_t j = 0; j < WIDTH; j++)
        listed[j] = j + 1;
    OCK_ISA_PICK(ock_trials)->bound_without(&self->trial, listed, WIDTH, floors);
    for (size_t j = 0; j < WIDTH; j++)
        assert_true(floors[j] <= exact_fit(self, ((1U << WIDTH) - 1) ^ 1U << j, unused));
}

/* Returns the largest share of a subset's rise that the quadratic accounts for. */
static double check_minorant(bench *self, double least, double ceiling)
{
    const double base = OCK_ISA_PICK(ock_find_minorant)(&self->trial, ceiling);
    double best = 0;
    for (unsigned bits = 0; !isnan(base) && bits < 1U << WIDTH; bits++) {
        double coefficients[WIDTH + 1], quadratic = base;
        const double loss = exact_fit(self, bits, coefficients);
        for (size_t i = 0; i <= WIDTH; i++) {
            double miss = -self->trial.score[i];
            for (size_t j = i; j <= WIDTH; j++)
                miss += self->trial.root[j * (WIDTH + 1) + i] * coefficients[j];
            quadratic += miss * miss;
        }
        assert_true(loss > ceiling || quadratic <= loss);
        best = loss <= ceiling && loss > least + 0.1
                   ? fmax(best, (quadratic - least) / (loss - least))
                   : best;
    }
    return best;
}

/* The search would hide a bound that is only slightly too high. Wide gaps end the fit early. */
static void test_bounds_hold_at_unconverged_points(void **state)
{
    (void)state;
    double best = 0;
    for (uint64_t seed = 0; seed < 24; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(bench, self);
        problem *made = draw_subset_problem(seed, 80 << seed % 5, WIDTH, OCK_BINOMIAL, &arena);
        for (size_t i = 0; seed % 3 == 0 && i < 2 * made->data.rows; i++)
            made->x[i] = exp(made->x[i]);
        const double least = open_bench(made, &arena, &self);
        const double ceiling = least + pow(4, (double)(seed % 4));
        assert_int_equal(OCK_ISA_PICK(ock_trials)->fit(&self.trial, ceiling, false), OCK_BOUNDED);
        assert_true(self.trial.bound <= least && self.trial.bound > least - (ceiling - least) / 20);
        check_floors(&self);
        best = fmax(best, check_minorant(&self, least, ceiling));
    }
    assert_true(best > 0.9);
}

/* Dropping the second column moves its slope to the first, which sends the outlier's predictor far
 * along the straight part of its loss. The ceiling is just over that model. */
static void test_the_quadratic_stays_under_an_outlier(void **state)
{
    (void)state;
    double unused[WIDTH + 1];
    size_t checked = 0;
    for (uint64_t seed = 0; seed < 60; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(bench, self);
        problem *made = draw_subset_problem(seed, 200, WIDTH, OCK_BINOMIAL, &arena);
        for (size_t i = 0; i < made->data.rows; i++)
            made->x[i] = made->x[made->data.rows + i] + made->x[i] / 20;
        made->x[0] = seed % 2 ? 300 : -300;
        const double least = open_bench(made, &arena, &self);
        const double ceiling = exact_fit(&self, ((1U << WIDTH) - 1) ^ 2, unused) + 1e-3;
        if (OCK_ISA_PICK(ock_trials)->fit(&self.trial, ceiling, false) != OCK_BOUNDED)
            continue;
        check_floors(&self);
        checked += check_minorant(&self, least, ceiling) > 0;
    }
    assert_true(checked > 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_logistic_problems),
        cmocka_unit_test(test_larger_logistic_problems),
        cmocka_unit_test(test_separation_outliers_and_dependence),
        cmocka_unit_test(test_a_huge_outlier_does_not_hide_its_column),
        cmocka_unit_test(test_a_rare_dummy_does_not_stop_the_bounds),
        cmocka_unit_test(test_rare_indicators_and_uneven_weights),
        cmocka_unit_test(test_a_failed_fit_is_not_ranked_and_blocks_the_proof),
        cmocka_unit_test(test_bounds_hold_at_unconverged_points),
        cmocka_unit_test(test_the_quadratic_stays_under_an_outlier),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
