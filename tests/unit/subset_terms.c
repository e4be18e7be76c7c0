/* Subset searches over factors and hierarchies that are too large for brute force. */
#include "base/util.h"
#include "select/step.h"
#include "select/subset/search.h"
#include "support/subsets.h"

/* Turns each term of several columns into the dummies of a factor whose first levels are rare. */
static problem *draw_factors(uint64_t seed, size_t rows, size_t columns, ock_family family,
                             ock_arena *arena)
{
    problem *made = draw_subset_problem(seed, rows, columns, family, arena);
    make_terms(made, seed % 2);
    for (const ock_term *term = made->terms; term < made->terms + made->data.term_count; term++)
        for (size_t i = 0; term->width > 1 && i < rows; i++) {
            double *first = made->x + term->first * rows + i;
            const size_t row = (i + 3 * term->first) % rows; /* so that every level occurs */
            const size_t level =
                row <= term->width ? row : (size_t)fmax(0, fmin(*first + 2.5, (double)term->width));
            for (size_t j = 0; j < term->width; j++)
                first[j * rows] = level == j + 1;
        }
    return made;
}

static double best_loss(const ock_search *search, size_t size)
{
    return ock_incumbents_count(&search->incumbents, size)
               ? ock_incumbents_entry(&search->incumbents, size, 0)->key
               : INFINITY;
}

static void check_additions(const ock_search *search, size_t size, double tolerance, uint64_t seed)
{
    const ock_subset_problem *whole = &search->problem;
    const size_t *columns = ock_incumbents_entry(&search->incumbents, size, 0)->columns;
    for (size_t t = 0; t < whole->sample->data->term_count; t++) {
        OCK_SCOPED(ock_path, fit);
        size_t larger[128];
        const size_t grown = size + whole->term_widths[t];
        bool held = grown == size;
        for (size_t i = 0; i < size; i++)
            held |= whole->sample->data->columns[columns[i]].term == t;
        ock_apply_move(whole, columns, size, (ock_term_move){OCK_NONE, t, 0}, larger);
        if (held || !ock_subset_is_whole(whole, larger, grown))
            continue;
        double loss = 0;
        assert_ok(ock_subset_loss(whole, larger, grown, &loss, &fit, &test_error));
        require(best_loss(search, grown) <= loss * (1 + tolerance),
                "seed %d: size %zu plus term %zu is better\n", (int)seed, size, t);
    }
}

static void check_steps(const ock_search *search, ock_criterion criterion, ock_arena *arena)
{
    OCK_SCOPED(ock_path, path);
    const ock_step_settings settings = {.direction = OCK_BOTH_WAYS,
                                        .criterion = criterion,
                                        .max_size = OCK_NONE,
                                        .hierarchy = search->problem.options->hierarchy};
    const ock_selector *step = ock_step_selector(&settings, arena);
    ock_executor executor = ock_executor_nested();
    assert_ok(step->ops->fit(step, search->problem.sample, NULL, &executor, &path, &test_error));
    for (const ock_model *model = path.models; model < path.models + path.count; model++)
        assert_true(best_loss(search, model->size) * search->problem.unit <=
                    model->loss * (1 + 1e-8));
}

/* A logistic addition is only predicted, so a nearly equal one may be missed. */
static void test_first_models_beat_steps_and_additions(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_search, search);
        const bool linear = seed < 6;
        const problem *made =
            draw_factors(seed, 400, linear ? 60 : 26, linear ? OCK_GAUSSIAN : OCK_BINOMIAL, &arena);
        const ock_subset_options options = {
            .max_size = OCK_NONE, .top = 1, .hierarchy = seed % 2, .criterion = OCK_BIC};
        search.limits = (ock_limits){INFINITY, INFINITY, INFINITY};
        assert_ok(ock_search_open(&search, &made->sample, &options, NULL, 1, &test_error));
        check_steps(&search, OCK_BIC, &arena);
        for (size_t size = 0; size <= search.problem.largest; size++)
            if (ock_incumbents_count(&search.incumbents, size) > 0)
                check_additions(&search, size, linear ? 1e-8 : 1e-3, seed);
    }
}

static const ock_model *chosen_by_bic(const problem *made, const ock_path *path)
{
    ock_scorer scorer;
    assert_ok(ock_scorer_of(&made->sample, OCK_SCALE_DEVIANCE, 1, &scorer, &test_error));
    const ock_model *best = path->models;
    for (const ock_model *model = path->models; model < path->models + path->count; model++)
        if (ock_score(&scorer, OCK_BIC, model->loss, model->df) <
            ock_score(&scorer, OCK_BIC, best->loss, best->df))
            best = model;
    return best;
}

/* Without local search, only the attempt at the chosen model can find it. */
static void test_a_small_budget_proves_the_chosen_model(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 2; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, exact);
        const problem *made = draw_factors(seed * 8, 500, 80, OCK_GAUSSIAN, &arena);
        ock_subset_options options = {.max_size = OCK_NONE, .top = 1, .criterion = OCK_BIC};
        assert_ok(search_subsets(made, &options, 1, &exact));
        const ock_model *wanted = chosen_by_bic(made, &exact);
        options.budget = 600;
        options.fallback_budget = 0.02;
        options.cold = true;
        size_t unproved[2] = {0, 0};
        for (int threads = 1; threads <= 2; threads++) {
            OCK_SCOPED(ock_path, partial);
            assert_ok(search_subsets(made, &options, threads, &partial));
            const ock_model *chosen = chosen_by_bic(made, &partial);
            assert_true(chosen->loss == wanted->loss && chosen->flags == 0);
            for (size_t m = 0; m < exact.count; m++) {
                assert_true(partial.models[m].bound <= exact.models[m].loss * (1 + 1e-9));
                unproved[threads - 1] += partial.models[m].flags & OCK_UNPROVED;
            }
        }
        assert_true(unproved[0] > 0 && unproved[0] == unproved[1]);
    }
}

static void test_rare_baselines_against_brute_force(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < count_seeds(24); seed++) {
        OCK_SCOPED(ock_arena, arena);
        const bool linear = seed % 8 < 7;
        const problem *made =
            draw_factors(seed, 300, linear ? 19 : 10, linear ? OCK_GAUSSIAN : OCK_BINOMIAL, &arena);
        ock_subset_options options = options_for(seed);
        options.hierarchy = seed % 2;
        check_against_brute_force(made, options, linear ? 0 : 1e-7, seed);
    }
}

/* Its 1,100 columns are too many for any bound, and for listing every set of three. */
static void test_few_terms_with_a_very_wide_factor(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    const size_t wide = 1100;
    problem *made = draw_subset_problem(0, 1150, wide + 3, OCK_GAUSSIAN, &arena);
    join_terms(made, 1, wide);
    const ock_subset_options options = {.max_size = OCK_NONE, .top = 3};
    assert_ok(search_subsets(made, &options, 1, &path));
    assert_int_equal(path.count, 16); /* every model */
    for (size_t m = 0; m < path.count; m++)
        assert_false(path.models[m].flags & OCK_UNPROVED);
    assert_int_equal(path.models[8].size, wide);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_first_models_beat_steps_and_additions),
        cmocka_unit_test(test_a_small_budget_proves_the_chosen_model),
        cmocka_unit_test(test_few_terms_with_a_very_wide_factor),
        cmocka_unit_test(test_rare_baselines_against_brute_force),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
