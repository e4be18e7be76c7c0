/* Loops that idle threads join. Each test repeats its loop until one has, so none assumes a speed.
 */
#include "work/loop.h"

#include <sched.h>

#include "base/fast_paths.h"
#include "support/check.h"
#include "support/genotypes.h"
#include "support/lasso.h"
#include "work/work.h"

enum { ITEMS = 1000, STEP = 16, SCRATCH_BYTES = 100, SHARED_LOOPS = 50 };

typedef struct {
    int visits[ITEMS];
    char scratch[SCRATCH_BYTES];
    atomic_bool was_joined, was_misaligned;
} counting;

static void count_visits(const void *context, size_t first, size_t end, void *scratch)
{
    counting *all = (counting *)context;
    memset(scratch, 1, SCRATCH_BYTES);
    if (scratch != all->scratch)
        all->was_joined = true;
    if (first % STEP != 0)
        all->was_misaligned = true;
    for (size_t i = first; i < end; i++)
        all->visits[i]++;
    sched_yield();
}

static ock_status loop_until_joined(void *context, ock_error *error)
{
    (void)context;
    for (int shared = 0; shared < SHARED_LOOPS;) {
        counting all = {0};
        ock_loop_run(
            &(ock_loop){ITEMS, STEP, 1000, &all, count_visits, all.scratch, SCRATCH_BYTES});
        for (size_t i = 0; i < ITEMS; i++)
            if (all.visits[i] != 1 || all.was_misaligned)
                return OCK_FAIL(error, "item %zu was done %d times", i, all.visits[i]);
        shared += all.was_joined;
    }
    return OCK_OK;
}

static void a_lone_task_gets_the_other_threads(void **state)
{
    (void)state;
    assert_ok(ock_run_with_idle_threads(4, loop_until_joined, NULL, &test_error));
}

static ock_status run_task(void *context, ock_task *task, ock_error *error)
{
    (void)task;
    return loop_until_joined(context, error);
}

static ock_status count_task(void *context, size_t number, ock_reader *result, ock_error *error)
{
    (void)number, (void)result, (void)error;
    ++*(size_t *)context;
    return OCK_OK;
}

static void a_few_tasks_share_the_threads_that_have_none(void **state)
{
    (void)state;
    for (size_t count = 1; count <= 4; count++) {
        size_t merged = 0;
        ock_executor executor = ock_executor_threaded(5);
        const ock_work work = {
            .count = count, .context = &merged, .run = run_task, .merge = count_task};
        assert_ok(ock_work_run(&executor, &work, &test_error));
        assert_int_equal(merged, count);
    }
}

typedef struct {
    const problem *made;
    ock_path path;
} fitting;

static ock_status fit_path(void *context, ock_error *error)
{
    (void)error;
    fitting *f = context;
    ock_path_free(&f->path);
    ock_lasso_settings settings = brief_lasso;
    settings.grid.count = 8;
    settings.grid.ratio = 0.4;
    fit_lasso(settings, &f->made->sample, NULL, &f->path);
    return OCK_OK;
}

static void assert_identical(const ock_path *path, const ock_path *expected)
{
    assert_int_equal(path->count, expected->count);
    for (size_t m = 0; m < path->count; m++) {
        const ock_model *model = &path->models[m], *other = &expected->models[m];
        assert_int_equal(model->size, other->size);
        assert_memory_equal(model->slopes, other->slopes, model->size * sizeof(double));
        assert_within(model->loss, other->loss, 0);
    }
}

/* Over a thousand rows are two chunks. */
static void a_path_is_the_same_to_the_last_bit(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 2; seed++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made =
            make_problem((problem_spec){seed, 1100, 600, 0.3, &ock_binomial, seed}, &arena);
        if (seed)
            pack_genotypes(made, 2, 0.03, &arena);
        fitting alone = {made, {0}}, joined = {made, {0}};
        assert_ok(fit_path(&alone, &test_error));
        ock_fast_paths_test("work.shared_loops");
        assert_ok(ock_run_with_idle_threads(3, fit_path, &joined, &test_error));
        assert_identical(&joined.path, &alone.path);
        for (ock_fast_paths_test(""); ock_fast_path_uses("work.shared_loops") == 0;) {
            assert_ok(ock_run_with_idle_threads(3, fit_path, &joined, &test_error));
            assert_identical(&joined.path, &alone.path);
        }
        ock_path_free(&alone.path);
        ock_path_free(&joined.path);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lone_task_gets_the_other_threads),
        cmocka_unit_test(a_few_tasks_share_the_threads_that_have_none),
        cmocka_unit_test(a_path_is_the_same_to_the_last_bit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
