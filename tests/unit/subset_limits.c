/* Subset searches that are cut short, or too large for brute force. */
#include "base/util.h"
#include "support/subsets.h"

static size_t check_enclosed(const ock_path *partial, const ock_path *exact)
{
    size_t unproved = 0;
    assert_int_equal(partial->count, exact->count);
    for (size_t m = 0; m < exact->count; m++) {
        const ock_model *model = &partial->models[m];
        assert_true(model->bound <= exact->models[m].loss * (1 + 1e-9));
        assert_true(model->loss >= exact->models[m].loss * (1 - 1e-9));
        if (model->flags & OCK_UNPROVED)
            unproved++;
        else
            assert_memory_equal(model->columns, exact->models[m].columns,
                                model->size * sizeof(size_t));
    }
    return unproved;
}

static void test_stopped_searches_enclose_the_optimum(void **state)
{
    (void)state;
    size_t unproved = 0;
    for (uint64_t seed = 0; seed < 12; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, exact);
        OCK_SCOPED(ock_path, timed);
        OCK_SCOPED(ock_path, stopped);
        const problem *made = seed % 4 ? draw_subset_problem(seed, 50, 34, OCK_GAUSSIAN, &arena)
                                       : draw_subset_problem(seed, 150, 18, OCK_BINOMIAL, &arena);
        ock_subset_options options = {.max_size = OCK_NONE, .top = 1};
        assert_ok(search_subsets(made, &options, 1, &exact));
        options.cold = seed % 2;
        ock_request_stop();
        assert_ok(search_subsets(made, &options, 1, &stopped));
        ock_clear_stop();
        unproved += check_enclosed(&stopped, &exact);
        options.time_limit = 1e-3 * (double)(1 + seed);
        assert_ok(search_subsets(made, &options, 1 + (int)seed % 2, &timed));
        check_enclosed(&timed, &exact);
    }
    assert_true(unproved > 0);
}

/* On nearly orthogonal columns the diagonal bound is nearly exact, so any excess shows. */
static void test_root_bounds_are_tight_but_valid(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 35; seed += 7) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, exact);
        OCK_SCOPED(ock_path, stopped);
        const problem *made = draw_subset_problem(seed, 20000, 40, OCK_GAUSSIAN, &arena);
        const ock_subset_options options = {.max_size = OCK_NONE, .top = 1, .cold = true};
        assert_ok(search_subsets(made, &options, 1, &exact));
        ock_request_stop();
        assert_ok(search_subsets(made, &options, 1, &stopped));
        ock_clear_stop();
        assert_true(check_enclosed(&stopped, &exact) > 10);
        const double least = exact.models[40].loss;
        assert_true(stopped.models[6].bound - least > 0.9 * (exact.models[6].loss - least));
    }
}

static void test_a_budget_proves_the_quickest_sizes(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, one);
    OCK_SCOPED(ock_path, two);
    const problem *made = draw_subset_problem(1, 20, 150, OCK_GAUSSIAN, &arena);
    const ock_subset_options options = {
        .max_size = OCK_NONE, .top = 1, .budget = 1, .fallback_budget = 0.002};
    assert_ok(search_subsets(made, &options, 1, &one));
    assert_ok(search_subsets(made, &options, 2, &two));
    assert_int_equal(one.count, 20);
    assert_false(one.models[3].flags & OCK_UNPROVED);
    assert_true(one.models[8].flags & OCK_UNPROVED);
    for (size_t m = 0; m < one.count; m++) {
        assert_int_equal(one.models[m].flags, two.models[m].flags);
        assert_true(one.models[m].loss == two.models[m].loss);
    }
}

static void test_a_budget_stops_the_middle_sizes(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, exact);
    OCK_SCOPED(ock_path, partial);
    const problem *made = draw_subset_problem(6, 60, 46, OCK_GAUSSIAN, &arena);
    ock_subset_options options = {.max_size = OCK_NONE, .top = 1};
    assert_ok(search_subsets(made, &options, 1, &exact));
    options.budget = options.fallback_budget = 0.002;
    assert_ok(search_subsets(made, &options, 1, &partial));
    assert_true(check_enclosed(&partial, &exact) > 0);
    assert_int_equal(partial.models[3].flags | partial.models[43].flags, 0);
    for (int threads = 2; threads <= 3; threads++) {
        OCK_SCOPED(ock_path, shared);
        assert_ok(search_subsets(made, &options, threads, &shared));
        for (size_t m = 0; m < partial.count; m++) {
            assert_int_equal(shared.models[m].flags, partial.models[m].flags);
            assert_true(shared.models[m].loss == partial.models[m].loss);
            assert_true(shared.models[m].bound == partial.models[m].bound);
        }
    }
}

/* Wide enough that the triples span several tiles and are dealt out as tasks. */
static void test_a_hidden_triple_among_many_columns(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    const size_t rows = 20, hidden[] = {97, 700, 1391};
    problem *made = draw_subset_problem(0, rows, 1400, OCK_GAUSSIAN, &arena);
    for (size_t i = 0; i < rows; i++)
        made->x[hidden[2] * rows + i] = made->x[hidden[0] * rows + i] +
                                        made->x[hidden[1] * rows + i] + made->y[i] / 1000 +
                                        1e-5 * ock_random_uniform(&made->random);
    assert_ok(search_subsets(made, &(ock_subset_options){.max_size = 3, .top = 1}, 2, &path));
    assert_memory_equal(path.models[3].columns, hidden, sizeof hidden);
    assert_int_equal(path.models[3].flags, OCK_AT_LIMIT);
}

static void test_many_samples_follow_the_guide(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, guide);
    const problem *made = draw_subset_problem(2, 40, 16, OCK_GAUSSIAN, &arena);
    const ock_subset_options options = {.max_size = 9, .top = 2};
    const ock_selector *selector = ock_subset_selector(&options, &arena);
    assert_ok(search_subsets(made, &options, 1, &guide));
    problem parts[3] = {*made, *made, *made};
    ock_sample samples[3];
    ock_path paths[3] = {0};
    for (size_t i = 0; i < 3; i++) {
        parts[i].sample.count = 10 + 10 * i;
        samples[i] = parts[i].sample;
    }
    ock_executor executor = ock_executor_threaded(2);
    assert_ok(selector->ops->fit_many(selector, samples, 3, &guide, &executor, paths, &test_error));
    for (size_t i = 0; i < 3; i++) {
        OCK_SCOPED(ock_path, alone);
        assert_ok(
            search_subsets(&parts[i], &(ock_subset_options){.max_size = 9, .top = 1}, 1, &alone));
        assert_int_equal(check_enclosed(&paths[i], &alone), 0);
        ock_path_free(&paths[i]);
    }
}

/* Local search soon separates wide data, which proves such sizes without a search. A split that
 * searched them for the first of its ties would never end. */
static void test_splits_skip_sizes_that_were_never_searched(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 3; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, guide);
        OCK_SCOPED(ock_path, path);
        problem *made = draw_subset_problem(seed, 60, 300, OCK_BINOMIAL, &arena);
        const ock_subset_options options = {
            .max_size = 12, .top = 1, .budget = 1, .fallback_budget = 0.002};
        assert_ok(search_subsets(made, &options, 1, &guide));
        assert_false(guide.models[12].flags & OCK_UNPROVED);
        for (size_t size = 1; size <= 12; size++)
            assert_true(guide.models[size].loss <= guide.models[size - 1].loss + 1e-6);
        const ock_selector *selector = ock_subset_selector(&options, &arena);
        ock_executor executor = ock_executor_threaded(1);
        made->sample.count = 54;
        assert_ok(
            selector->ops->fit(selector, &made->sample, &guide, &executor, &path, &test_error));
        assert_int_equal(path.count, guide.count);
    }
}

/* Here the guide's fits are perfect and the sample's are not, which would leave 1e14 to search. */
static void test_a_perfect_guide_does_not_start_a_hopeless_search(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, guide);
    OCK_SCOPED(ock_path, path);
    problem *made = draw_subset_problem(0, 40, 300, OCK_BINOMIAL, &arena);
    for (size_t i = 0; i < made->data.rows; i++)
        made->y[i] = made->x[i] > 0;
    const ock_subset_options options = {
        .max_size = 8, .top = 1, .budget = 1, .fallback_budget = 0.01};
    assert_ok(search_subsets(made, &options, 1, &guide));
    assert_false(guide.models[4].flags & OCK_UNPROVED);
    for (size_t i = 0; i < made->data.rows; i++)
        made->y[i] = (double)(i % 2);
    const ock_selector *selector = ock_subset_selector(&options, &arena);
    ock_executor executor = ock_executor_threaded(1);
    assert_ok(selector->ops->fit(selector, &made->sample, &guide, &executor, &path, &test_error));
    assert_false(path.models[1].flags & OCK_UNPROVED);
    assert_true(path.models[3].flags & OCK_UNPROVED);
}

static void test_nested_models_skip_aliased_terms(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    problem *made = draw_subset_problem(1, 30, 7, OCK_GAUSSIAN, &arena);
    memcpy(made->x + 3 * made->data.rows, made->x, made->data.rows * sizeof(double));
    made->terms[6].keep = true;
    join_terms(made, 1, 2);
    const ock_subset_options options = {.max_size = 5, .top = 1, .nested = true};
    assert_ok(search_subsets(made, &options, 1, &path));
    const uint32_t wanted[] = {0x40, 0x41, 0x47, 0x57};
    assert_int_equal(path.count, OCK_COUNT(wanted));
    for (size_t m = 0; m < path.count; m++)
        assert_int_equal(bits_of(&path.models[m]), wanted[m]);
    assert_int_equal(path.models[3].flags, OCK_AT_LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_stopped_searches_enclose_the_optimum),
        cmocka_unit_test(test_root_bounds_are_tight_but_valid),
        cmocka_unit_test(test_a_budget_proves_the_quickest_sizes),
        cmocka_unit_test(test_a_budget_stops_the_middle_sizes),
        cmocka_unit_test(test_a_hidden_triple_among_many_columns),
        cmocka_unit_test(test_many_samples_follow_the_guide),
        cmocka_unit_test(test_splits_skip_sizes_that_were_never_searched),
        cmocka_unit_test(test_a_perfect_guide_does_not_start_a_hopeless_search),
        cmocka_unit_test(test_nested_models_skip_aliased_terms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
