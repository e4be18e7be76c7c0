#include "data/splits.h"
#include "support/check.h"
#include "support/problem.h"

enum { ROWS = 103 };

typedef struct {
    size_t trained[ROWS], held[ROWS]; /* copies of each row */
    size_t held_count, held_events;
} census;

static census take_census(const ock_splits *splits, size_t index)
{
    OCK_SCOPED(ock_arena, arena);
    ock_sample training, held_out;
    assert_ok(ock_splits_get(splits, index, &arena, &training, &held_out, &test_error));
    census counted = {.held_count = held_out.count};
    for (size_t i = 0; i < training.count; i++)
        counted.trained[training.rows[i]]++;
    for (size_t i = 0; i < held_out.count; i++) {
        assert_int_equal(counted.trained[held_out.rows[i]], 0);
        counted.held[held_out.rows[i]]++;
        counted.held_events += held_out.data->response[held_out.rows[i]] == 1;
    }
    return counted;
}

/* The first `events` rows are the events. */
static const ock_sample *binary_sample(size_t events, ock_arena *arena)
{
    problem *made = make_problem((problem_spec){1, ROWS, 1, 0, OCK_BINOMIAL, false}, arena);
    for (size_t i = 0; i < ROWS; i++)
        made->y[i] = i < events;
    return &made->sample;
}

static void folds_partition_the_rows_and_share_out_a_rare_class(void **state)
{
    (void)state;
    for (size_t seed = 0; seed < 20; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t folds = 2 + seed % 9, events = 2 + seed;
        const ock_scheme scheme = {.folds = folds, .repeats = 2, .seed = seed};
        ock_splits splits;
        assert_ok(
            ock_splits_plan(binary_sample(events, &arena), &scheme, &arena, &splits, &test_error));
        assert_int_equal(splits.count, 2 * folds);
        size_t held[ROWS] = {0};
        for (size_t s = 0; s < splits.count; s++) {
            const census counted = take_census(&splits, s);
            assert_in_range(counted.held_count, ROWS / folds, ROWS / folds + 1);
            assert_in_range(counted.held_events, events / folds, ock_ceil_div(events, folds));
            for (size_t i = 0; i < ROWS; i++)
                held[i] += counted.held[i];
        }
        for (size_t i = 0; i < ROWS; i++)
            assert_int_equal(held[i], 2);
    }
}

static void groups_stay_together_in_every_scheme(void **state)
{
    (void)state;
    double groups[ROWS];
    for (size_t i = 0; i < ROWS; i++)
        groups[i] = (double)(i % 17);
    for (ock_scheme_kind kind = OCK_FOLDS; kind <= OCK_BOOTSTRAP; kind++) {
        OCK_SCOPED(ock_arena, arena);
        const ock_scheme scheme = {kind, 5, 3, 0.3, 1, .group_ids = groups};
        ock_splits splits;
        assert_ok(ock_splits_plan(binary_sample(4, &arena), &scheme, &arena, &splits, &test_error));
        for (size_t s = 0; s < splits.count; s++) {
            const census counted = take_census(&splits, s);
            assert_in_range(counted.held_events, 0, 3);
            for (size_t i = 17; i < ROWS; i++)
                assert_int_equal(counted.trained[i], counted.trained[i - 17]);
        }
    }
}

static void a_bootstrap_draw_leaves_out_a_third_and_is_split_by_row(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    const ock_scheme bootstrap = {.kind = OCK_BOOTSTRAP, .repeats = 400}, folds = {.folds = 5};
    ock_splits draws, inner;
    assert_ok(ock_splits_plan(binary_sample(50, &arena), &bootstrap, &arena, &draws, &test_error));
    double left_out = 0;
    for (size_t s = 0; s < draws.count; s++)
        left_out += (double)take_census(&draws, s).held_count;
    assert_within(left_out / 400 / ROWS, pow(1 - 1.0 / ROWS, ROWS), 0.006);
    ock_sample drawn, rest;
    assert_ok(ock_splits_get(&draws, 0, &arena, &drawn, &rest, &test_error));
    assert_int_equal(drawn.count, ROWS);
    assert_ok(ock_splits_plan(&drawn, &folds, &arena, &inner, &test_error));
    size_t held = 0;
    for (size_t s = 0; s < inner.count; s++)
        held += take_census(&inner, s).held_count; /* which checks that no copy is on both sides */
    assert_int_equal(held, ROWS);
}

static void a_holdout_takes_its_share_of_each_class(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    const ock_scheme scheme = {.kind = OCK_HOLDOUT, .fraction = 0.25, .repeats = 2};
    ock_splits splits;
    assert_ok(ock_splits_plan(binary_sample(20, &arena), &scheme, &arena, &splits, &test_error));
    const census first = take_census(&splits, 0), second = take_census(&splits, 1);
    assert_int_equal(first.held_count, 26);
    assert_int_equal(first.held_events, 5);
    assert_memory_not_equal(first.held, second.held, sizeof first.held);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folds_partition_the_rows_and_share_out_a_rare_class),
        cmocka_unit_test(groups_stay_together_in_every_scheme),
        cmocka_unit_test(a_bootstrap_draw_leaves_out_a_third_and_is_split_by_row),
        cmocka_unit_test(a_holdout_takes_its_share_of_each_class),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
