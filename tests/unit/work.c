/* Runs alone, and under mpirun from tests/cli/test_ranks.py. */
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "cluster/cluster.h"
#include "support/check.h"
#include "work/monitor.h"

static ock_executor executor;

/* Numbered tasks whose merge depends on their order. */
typedef struct {
    size_t next, digest;
    size_t bytes, fails_from, stops_at;
    atomic_size_t runs;
} chain;

static ock_status run_link(void *context, ock_task *task, ock_error *error)
{
    chain *c = context;
    c->runs++;
    if (task->thread >= executor.threads || (c->fails_from && task->number >= c->fails_from))
        return OCK_MISUSE(error, "task %zu failed", task->number);
    if (task->number % 4096 == 1)
        usleep(2000);
    const size_t size = sizeof(size_t) + c->bytes + task->number % 7;
    char *bytes = ock_buffer_extend(task->result, size);
    memset(bytes, (char)task->number, size);
    memcpy(bytes, &task->number, sizeof(size_t));
    return OCK_OK;
}

static ock_status merge_link(void *context, size_t number, ock_reader *result, ock_error *error)
{
    chain *c = context;
    const bool aligned = (uintptr_t)result->next % sizeof(double) == 0;
    size_t sent = 0;
    OCK_GET(result, sent);
    if (!aligned || number != c->next++ || sent != number ||
        result->left != c->bytes + number % 7 ||
        (result->left > 0 && result->next[result->left - 1] != (char)number))
        return OCK_FAIL(error, "result %zu is wrong", number);
    c->digest = 31 * c->digest + number;
    if (c->stops_at && number == c->stops_at)
        ock_request_stop();
    return OCK_OK;
}

static void save_chain(void *context, ock_buffer *state)
{
    ock_buffer_put(state, context, 2 * sizeof(size_t));
}

static ock_status load_chain(void *context, ock_reader *state, ock_error *error)
{
    (void)error;
    ock_reader_get(state, context, 2 * sizeof(size_t));
    return OCK_OK;
}

static ock_work chain_work(chain *c, size_t count)
{
    return (ock_work){
        .label = "links", .count = count, .context = c, .run = run_link, .merge = merge_link};
}

static void results_merge_in_order(void **state)
{
    (void)state;
    const size_t counts[] = {0, 1, 2, 3, 100, 50000};
    for (size_t i = 0; i < OCK_COUNT(counts); i++) {
        chain c = {0};
        const ock_work work = chain_work(&c, counts[i]);
        assert_ok(ock_work_run(&executor, &work, &test_error));
        assert_int_equal(c.next, executor.rank == 0 ? counts[i] : 0);
    }
}

static void every_rank_takes_large_mapped_results(void **state)
{
    (void)state;
    chain c = {.bytes = 9 << 20};
    const ock_work work = chain_work(&c, 9);
    assert_ok(ock_work_map(&executor, &work, merge_link, &test_error));
    assert_int_equal(c.next, 9);
}

static void the_first_failure_reaches_every_rank(void **state)
{
    (void)state;
    for (size_t first = 1; first < 20000; first *= 7) {
        chain c = {.fails_from = first};
        const ock_work work = chain_work(&c, 20000);
        char expected[64];
        snprintf(expected, sizeof expected, "task %zu failed", first);
        assert_int_equal(ock_work_run(&executor, &work, &test_error), OCK_USAGE);
        assert_string_equal(test_error.message, expected);
    }
}

/* A search that adds up ranges of numbers, and halves what is left whenever it yields. */
typedef struct {
    size_t sum, abandoned, merges, stops_after;
} adding;

enum { SPAN = 300000, TREES = 3 };

typedef struct {
    size_t from, to;
} span;

static span span_of(ock_reader *input)
{
    span s = {0, SPAN};
    if (input->left > 0)
        OCK_GET(input, s);
    return s;
}

static ock_status add_span(void *context, ock_task *task, ock_error *error)
{
    (void)context;
    size_t briefed = 0, sum = 0;
    OCK_GET(&task->news, briefed);
    span s = span_of(&task->input);
    do
        sum += s.from++;
    while (s.from < s.to && sum < (size_t)SPAN * 5000 && !ock_task_should_yield(task));
    const size_t middle = s.from + (s.to - s.from) / 2;
    const span halves[] = {{middle, s.to}, {s.from, middle}};
    for (size_t h = 0; h < 2; h++)
        if (halves[h].from < halves[h].to)
            ock_task_hand_back(task, &halves[h], sizeof(span), 0.5);
    OCK_PUT(task->result, sum);
    return briefed == task->number ? OCK_OK : OCK_FAIL(error, "the news is for another number");
}

static ock_status merge_sum(void *context, size_t number, ock_reader *result, ock_error *error)
{
    (void)number, (void)error;
    adding *a = context;
    size_t sum = 0;
    OCK_GET(result, sum);
    a->sum += sum;
    if (++a->merges == a->stops_after)
        ock_request_stop();
    return OCK_OK;
}

static void brief_number(void *context, size_t number, ock_buffer *news)
{
    (void)context;
    OCK_PUT(news, number);
}

static void abandon_span(void *context, size_t number, ock_reader *input)
{
    (void)number;
    const span s = span_of(input);
    ((adding *)context)->abandoned += (s.to - s.from) * (s.from + s.to - 1) / 2;
}

static void save_sum(void *context, ock_buffer *state)
{
    OCK_PUT(state, ((adding *)context)->sum);
}

static ock_status load_sum(void *context, ock_reader *state, ock_error *error)
{
    (void)error;
    OCK_GET(state, ((adding *)context)->sum);
    return OCK_OK;
}

static ock_work adding_work(adding *a)
{
    return (ock_work){.label = "spans",
                      .count = TREES,
                      .context = a,
                      .run = add_span,
                      .merge = merge_sum,
                      .save = save_sum,
                      .load = load_sum,
                      .brief = brief_number,
                      .abandon = abandon_span};
}

static void assert_accounted_for(const adding *a, bool finished)
{
    if (executor.rank > 0)
        return;
    assert_int_equal(a->sum + a->abandoned, (size_t)TREES * SPAN * (SPAN - 1) / 2);
    assert_int_equal(a->abandoned == 0, finished);
}

static void a_search_covers_its_trees_once(void **state)
{
    (void)state;
    adding whole = {0}, limited = {0}, nested = {0};
    ock_work work = adding_work(&whole);
    assert_ok(ock_work_run(&executor, &work, &test_error));
    assert_accounted_for(&whole, true);
    ock_executor inner = ock_executor_nested();
    work = adding_work(&nested);
    assert_ok(ock_work_run(&inner, &work, &test_error));
    assert_accounted_for(&nested, true);
    work = adding_work(&limited);
    work.time_limit = 2e-4;
    assert_ok(ock_work_run(&executor, &work, &test_error));
    assert_accounted_for(&limited, false);
    assert_false(executor.stopped);
}

/* A journal in memory. */
typedef struct {
    ock_journal base;
    ock_buffer records, earlier;
    size_t longest_append;
    __typeof__(ock_work_map) *map; /* NULL for ock_work_run */
} notebook;

static void notebook_free(notebook *n)
{
    ock_buffer_free(&n->base.index);
    ock_buffer_free(&n->records);
    ock_buffer_free(&n->earlier);
}

static ock_status append(ock_journal *journal, const ock_buffer *records,
                         const ock_progress *progress, ock_error *error)
{
    (void)progress, (void)error;
    notebook *n = (notebook *)journal;
    n->longest_append = ock_max(n->longest_append, records->size);
    ock_buffer_put(&n->records, records->data, records->size);
    return OCK_OK;
}

/* One run of several works, which continues from the notebook less its last `torn` bytes. */
static ock_status run_saved(notebook *n, size_t torn, const ock_work *works, size_t count)
{
    ock_buffer_clear(&n->earlier);
    ock_buffer_clear(&n->base.index);
    ock_buffer_put(&n->earlier, n->records.data, n->records.size - ock_min(torn, n->records.size));
    n->records.size = ock_records_index(ock_reader_of(&n->earlier), &n->base.index);
    n->base.append = append;
    OCK_SCOPED(ock_monitor, monitor);
    assert_ok(ock_monitor_start(&monitor, NULL, &n->base, &test_error));
    executor.monitor = executor.rank == 0 ? &monitor : NULL;
    ock_status status = OCK_OK;
    for (size_t w = 0; w < count && status == OCK_OK; w++)
        status = n->map ? n->map(&executor, &works[w], works[w].merge, &test_error)
                        : ock_work_run(&executor, &works[w], &test_error);
    assert_ok(ock_monitor_save(&monitor, &test_error));
    status = executor.stopped ? OCK_STOPPED : status;
    executor.monitor = NULL;
    executor.stopped = false;
    ock_clear_stop();
    return status;
}

static void stopped_work_continues_from_its_journal(void **state)
{
    (void)state;
    enum { LINKS = 40000 };
    chain plain = {0};
    ock_executor inner = ock_executor_nested();
    const ock_work undisturbed = chain_work(&plain, LINKS);
    assert_ok(ock_work_run(&inner, &undisturbed, &test_error));
    OCK_SCOPED(notebook, n);
    for (size_t attempt = 0; attempt < 7; attempt++) {
        chain logged = {.stops_at = attempt < 2 ? 1 + 5 * attempt : 0};
        chain saved = {.stops_at = attempt == 2 ? 3 : 0};
        adding search = {.stops_after = attempt == 3 || attempt == 4 ? 9 : 0};
        ock_work works[] = {chain_work(&logged, LINKS), chain_work(&saved, LINKS),
                            adding_work(&search)};
        works[1].save = save_chain;
        works[1].load = load_chain;
        const ock_status status = run_saved(&n, attempt < 6 ? attempt % 2 : 0, works, 3);
        assert_int_equal(status, attempt < 5 ? OCK_STOPPED : OCK_OK);
        if (attempt < 3 || executor.rank > 0)
            continue;
        assert_true(logged.digest == plain.digest && saved.digest == plain.digest);
        assert_accounted_for(&search, attempt >= 5);
        if (attempt == 6)
            assert_int_equal(logged.runs + saved.runs + search.merges, 0);
    }
}

static void tasks_run_together_continue_from_the_journal(void **state)
{
    (void)state;
    OCK_SCOPED(notebook, n);
    n.map = ock_work_map_together;
    chain first = {.stops_at = 40}, second = {0};
    if (executor.ranks > 1)
        return; /* a stop ends the ranks' use of each other; test_resume.py covers it */
    assert_int_equal(run_saved(&n, 0, (ock_work[]){chain_work(&first, 100)}, 1), OCK_STOPPED);
    assert_ok(run_saved(&n, 0, (ock_work[]){chain_work(&second, 100)}, 1));
    assert_int_equal(second.next, 100);
    assert_int_equal(second.runs, 59);
}

static void records_wait_in_little_memory_however_fast_they_come(void **state)
{
    (void)state;
    OCK_SCOPED(notebook, n);
    chain c = {.bytes = 1000};
    assert_ok(run_saved(&n, 0, (ock_work[]){chain_work(&c, 7500)}, 1));
    if (executor.ranks == 1)
        assert_true(n.records.size > 7500000 && n.longest_append < 5 << 20);
}

static void see_step(void *context, const ock_progress *progress)
{
    if (progress && progress->count == 0 && strcmp(progress->label, "a long step") == 0)
        *(atomic_bool *)context = true;
}

static void an_announced_step_is_shown(void **state)
{
    (void)state;
    atomic_bool seen = false;
    const ock_observer observer = {.context = &seen, .progress = see_step};
    OCK_SCOPED(ock_monitor, monitor);
    assert_ok(ock_monitor_start(&monitor, &observer, NULL, &test_error));
    ock_executor_announce(&(ock_executor){.monitor = &monitor}, "a long step");
    for (int wait = 0; !seen && wait < 3000; wait++)
        usleep(10000);
    assert_true(seen);
}

/* This ends the cluster's life, so it comes last. */
static void a_rank_that_fails_alone_is_not_waited_for(void **state)
{
    (void)state;
    chain c = {0};
    const ock_work work = chain_work(&c, 10);
    const ock_status status = executor.rank == executor.ranks - 1
                                  ? OCK_MISUSE(&test_error, "the last rank failed")
                                  : ock_work_run(&executor, &work, &test_error);
    assert_int_equal(ock_executor_leave(&executor, status, &test_error), OCK_USAGE);
    assert_string_equal(test_error.message, "the last rank failed");
}

static void ranks_that_disagree_on_a_works_size_all_fail(void **state)
{
    (void)state;
    ock_communicator everyone;
    ock_executor own;
    assert_ok(ock_cluster_launch(false, &everyone, &test_error));
    assert_ok(ock_cluster_open(everyone, 1, &own, &test_error));
    const ock_work work = {.count = (size_t)own.rank};
    if (own.ranks > 1)
        assert_refused(ock_work_run(&own, &work, &test_error), "different ways");
    ock_cluster_close(&own);
}

int main(void)
{
    ock_communicator everyone;
    if (ock_cluster_launch(false, &everyone, &test_error) ||
        ock_cluster_open(everyone, 2, &executor, &test_error))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_merge_in_order),
        cmocka_unit_test(ranks_that_disagree_on_a_works_size_all_fail),
        cmocka_unit_test(every_rank_takes_large_mapped_results),
        cmocka_unit_test(the_first_failure_reaches_every_rank),
        cmocka_unit_test(a_search_covers_its_trees_once),
        cmocka_unit_test(stopped_work_continues_from_its_journal),
        cmocka_unit_test(tasks_run_together_continue_from_the_journal),
        cmocka_unit_test(records_wait_in_little_memory_however_fast_they_come),
        cmocka_unit_test(an_announced_step_is_shown),
        cmocka_unit_test(a_rank_that_fails_alone_is_not_waited_for)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ock_cluster_close(&executor);
    return failures;
}
