/* Responses are gathered into null models, and each block of columns is a task that meets them all.
 * Only if the null models would not fit in memory together are the columns read again. */
#include "select/screen.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/util.h"
#include "select/screen/by_fit.h"
#include "select/screen/projection.h"

/* The numbers that the responses of one null model may hold, and the null models of one pass. */
enum { MOST_SHARED_VALUES = 1 << 23, MOST_PASS_VALUES = 1 << 26 };
/* A block holds a few numbers for each of its columns and responses. */
enum { MOST_BLOCK_TESTS = 1 << 19, MOST_SHARED_RESPONSES = 2048 };

typedef struct {
    const ock_sample *sample;
    ock_screen_plan plan;
    size_t *order;   /* the responses, with those of each null model together */
    ock_null *nulls; /* those of the pass in hand are built */
    size_t null_count, pass_start, pass_end;
    size_t block; /* columns in a task */
    ock_tests *tests;
    ock_arena arena;
} screen_work;

static void screen_work_free(screen_work *work)
{
    for (size_t i = work->pass_start; i < work->null_count; i++)
        ock_null_free(&work->nulls[i]);
    ock_arena_free(&work->arena);
}

void ock_tests_free(ock_tests *tests)
{
    ock_buffer_free(&tests->reported);
}

/* ---- Null models ---- */

/* 0 if two responses are linear and have the same missing rows. */
static int compare_rows(const screen_work *work, size_t one, size_t other)
{
    const ock_response *a = &work->plan.responses[one], *b = &work->plan.responses[other];
    if (!a->family->quadratic || !b->family->quadratic)
        return a->family->quadratic ? -1 : b->family->quadratic ? 1 : (one > other) - (one < other);
    for (size_t i = 0; i < work->sample->count; i++) {
        const size_t row = ock_sample_row(work->sample, i);
        if (!isnan(a->values[row]) != !isnan(b->values[row]))
            return isnan(a->values[row]) ? 1 : -1;
    }
    return 0;
}

static int by_rows(const void *left, const void *right, void *work)
{
    const size_t one = *(const size_t *)left, other = *(const size_t *)right;
    const int order = compare_rows(work, one, other);
    return order ? order : (one > other) - (one < other);
}

static ock_status gather_responses(screen_work *work, ock_error *error)
{
    const ock_screen_plan *plan = &work->plan;
    const size_t count = plan->response_count, kinds = plan->takes_extra ? 2 : 1;
    const size_t most = ock_min(MOST_SHARED_RESPONSES, MOST_SHARED_VALUES / work->sample->count);
    size_t *order = work->order = OCK_NEW(&work->arena, size_t, count);
    work->nulls = OCK_NEW(&work->arena, ock_null, kinds * count);
    OCK_CHECK_MEMORY(&work->arena, error);
    for (size_t m = 0; m < count; m++)
        order[m] = m;
    qsort_r(order, count, sizeof *order, by_rows, work);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && end - first < most &&
               compare_rows(work, order[first], order[end]) == 0)
            end++;
        for (size_t kind = 0; kind < kinds; kind++)
            work->nulls[work->null_count++] =
                (ock_null){plan, end - first, order + first, .has_extra = kind == 1};
    }
    return OCK_OK;
}

/* Frees the null models of the last pass, and builds those of the next. */
static ock_status begin_pass(screen_work *work, ock_error *error)
{
    enum { COPIES = 5, VECTORS = 8 }; /* of the kept columns and the responses, and others */
    for (; work->pass_start < work->pass_end; work->pass_start++)
        ock_null_free(&work->nulls[work->pass_start]);
    for (size_t held = 0; work->pass_end < work->null_count && held < MOST_PASS_VALUES;) {
        ock_null *null = &work->nulls[work->pass_end++];
        OCK_TRY(ock_null_build(work->sample, null, error));
        held += work->sample->data->rows *
                (COPIES * (null->kept.column_count + null->response_count) + VECTORS);
    }
    return OCK_OK;
}

/* ---- Blocks of columns ---- */

static bool starts_candidate(const ock_null *null, size_t column)
{
    const ock_dataset *data = null->sample.data;
    const ock_term *term = &data->terms[data->columns[column].term];
    const bool takes_extra = null->plan->takes_extra && null->plan->takes_extra[column];
    return !term->keep && term->first == column && takes_extra == null->has_extra;
}

static void list_nearby(ock_reporter *reporter, double least, double most)
{
    const ock_null *null = reporter->null;
    reporter->nearby_count = 0;
    for (size_t m = 0; m < null->response_count; m++)
        if (!null->plan->positions ||
            (ock_null_response(null, m)->from <= most && ock_null_response(null, m)->to >= least))
            reporter->nearby[reporter->nearby_count++] = m;
}

static bool is_in_any_window(const ock_reporter *reporter, size_t column)
{
    for (size_t i = 0; i < reporter->nearby_count; i++)
        if (ock_null_is_in_window(reporter->null, reporter->nearby[i], column))
            return true;
    return false;
}

/* `fast` has room for the columns from `first` to `end`. */
static ock_status test_against(const ock_reporter *reporter, size_t first, size_t end, size_t *fast,
                               ock_error *error)
{
    const ock_null *null = reporter->null;
    const ock_dataset *data = null->sample.data;
    size_t fast_count = 0;
    for (size_t column = first; column < end; column++) {
        if (!starts_candidate(null, column) || !is_in_any_window(reporter, column))
            continue;
        if (null->basis && data->terms[data->columns[column].term].width == 1) {
            fast[fast_count++] = column;
            continue;
        }
        OCK_TRY(ock_check_stop(error));
        for (size_t m = 0; m < null->response_count; m++)
            if (ock_null_is_in_window(null, m, column))
                OCK_TRY(ock_test_by_fit(reporter, m, column, error));
    }
    return fast_count > 0 ? ock_test_by_projection(reporter, fast, fast_count, error) : OCK_OK;
}

/* A task's result is its tests, and then this much of its counts. */
static size_t counts_size(const screen_work *work)
{
    return work->plan.report_below > 0 ? sizeof(ock_test_counts)
                                       : offsetof(ock_test_counts, by_deviate);
}

static ock_status test_block(void *context, ock_task *task, ock_error *error)
{
    const screen_work *work = context;
    const ock_dataset *data = work->sample->data;
    const size_t first = task->number * work->block;
    const size_t end = ock_min(first + work->block, data->column_count);
    OCK_SCOPED(ock_arena, arena);
    size_t *fast = OCK_NEW(&arena, size_t, end - first);
    ock_reporter reporter = {
        .log_limit = work->plan.report_below > 0 ? log(work->plan.report_below) : INFINITY,
        .nearby =
            OCK_NEW(&arena, size_t, ock_min(work->plan.response_count, MOST_SHARED_RESPONSES)),
        .reported = task->result,
        .counts = OCK_NEW(&arena, ock_test_counts, 1)};
    OCK_CHECK_MEMORY(&arena, error);
    double least = INFINITY, most = -INFINITY;
    for (size_t column = first; work->plan.positions && column < end; column++) {
        least = fmin(least, work->plan.positions[column]);
        most = fmax(most, work->plan.positions[column]);
    }
    for (size_t i = work->pass_start; i < work->pass_end; i++) {
        reporter.null = &work->nulls[i];
        list_nearby(&reporter, least, most);
        if (reporter.nearby_count > 0)
            OCK_TRY(test_against(&reporter, first, end, fast, error));
    }
    ock_buffer_put(task->result, reporter.counts, counts_size(work));
    return data->bank && data->bank->check ? data->bank->check(data->bank, error) : OCK_OK;
}

static ock_status take_block(void *context, size_t number, ock_reader *result, ock_error *error)
{
    (void)number;
    const screen_work *work = context;
    const size_t size = result->left - counts_size(work);
    if (result->left < counts_size(work) || size % sizeof(ock_test) != 0)
        return OCK_FAIL(error, "a saved block of tests is cut short");
    ock_buffer_put(&work->tests->reported, result->next, size);
    OCK_CHECK_MEMORY(&work->tests->reported, error);
    ock_test_counts counts, *all = &work->tests->counts;
    memcpy(&counts, result->next + size, counts_size(work));
    all->tested += counts.tested;
    all->untested += counts.untested;
    for (size_t bin = 0; work->plan.report_below > 0 && bin < OCK_DEVIATE_BINS; bin++)
        all->by_deviate[bin] += counts.by_deviate[bin];
    return OCK_OK;
}

/* From the shape alone. Genotypes need many columns to repay their tables. */
static size_t block_size(const screen_work *work)
{
    const ock_dataset *data = work->sample->data;
    const ock_family family = work->plan.responses->family;
    const size_t most = ock_max(256, MOST_BLOCK_TESTS / work->plan.response_count);
    if (ock_has_genotypes(data) && (family->quadratic || family->binary)) {
        const size_t least = family->quadratic ? 2 : 1;
        return ock_min(most, 256 * ock_min(4, ock_max(least, data->column_count / 256 / 16)));
    }
    const size_t least =
        ock_max(ock_min(64, 4 * work->plan.response_count), 32768 / work->sample->count);
    return ock_min(most, least * ock_min(32, ock_max(1, data->column_count / least / 32)));
}

/* Where all tests are reported, room for them at once spares copies and page faults. */
static void reserve_tests(const screen_work *work)
{
    ock_buffer *reported = &work->tests->reported;
    const size_t count = work->sample->data->column_count * work->plan.response_count;
    if (work->plan.report_below == 0 && !work->plan.positions &&
        ock_buffer_grow(reported, count * sizeof(ock_test)))
        ock_prefer_huge_pages(reported->data, reported->capacity);
}

ock_status ock_test_terms(const ock_sample *sample, ock_screen_plan plan, ock_executor *executor,
                          ock_tests *tests, ock_error *error)
{
    const ock_dataset *data = sample->data;
    const ock_response own = {data->family, data->response, .classes = data->classes};
    if (plan.response_count == 0) {
        plan.response_count = 1;
        plan.responses = &own;
    }
    OCK_SCOPED(screen_work, context);
    context = (screen_work){.sample = sample, .plan = plan, .tests = tests};
    context.block = block_size(&context);
    OCK_TRY(gather_responses(&context, error));
    reserve_tests(&context);
    OCK_CHECK_MEMORY(&tests->reported, error);
    const ock_work work = {.label = "column blocks",
                           .count = ock_ceil_div(data->column_count, context.block),
                           .context = &context,
                           .run = test_block};
    while (context.pass_end < context.null_count) {
        OCK_TRY(begin_pass(&context, error));
        OCK_TRY(ock_work_map(executor, &work, take_block, error));
    }
    return OCK_OK;
}
