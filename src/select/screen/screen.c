/* A column's test needs only its products with [Z r] (Frisch and Waugh 1933), which blocks of
 * columns get from one matrix product. Its missing rows are taken out of the null model's
 * cross-products, so the test is that of its complete rows. O(n k + missing k² + k³) a column. */
#include "select/screen.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "kernel/downdate.h"
#include "prob/tails.h"
#include "select/screen/refine.h"

/* A sum of squares that shrinks below this share has lost too many digits to cancellation. */
static const double LEAST_SHARE = 1e-4;

typedef struct {
    const ock_null *null;
    size_t block; /* columns in a task */
    ock_test *tests;
} screen_work;

/* What one task holds. Its columns are sorted by their form. */
typedef struct {
    const ock_null *null;
    size_t first;
    ock_test *tests; /* from column `first` on */
    size_t *packed, *dense, packed_count, dense_count;
    size_t *missing; /* the dataset rows that the column in hand lacks */
    double *factor, *products;
    ock_refiner *refiner; /* logistic only */
    ock_arena arena;
} tester;

static void tester_free(tester *self)
{
    ock_arena_free(&self->arena);
}

static bool finish_linear(const ock_null *null, const ock_projection *given, ock_test *test)
{
    const size_t corner = null->order * null->width + null->order;
    const double slope = given->score / given->squares;
    const double rss = given->factor[corner] - slope * given->score;
    if (!(rss > LEAST_SHARE * null->cross[corner]) || test->rows <= null->order + 1)
        return false;
    const double df = (double)(test->rows - null->order - 1);
    test->estimate = slope;
    test->se = sqrt(rss / df / given->squares);
    test->log_p = ock_t_log_p(slope / test->se, df);
    return true;
}

/* `sums` are the products of x - origin with `null->weighted`, over the rows present. */
static ock_status test_column(tester *self, size_t column, ock_moments moments, size_t missing,
                              const double *sums, double origin, ock_error *error)
{
    const ock_null *null = self->null;
    const ock_downdate_kernels *kernels = OCK_ISA_PICK(ock_downdate);
    const size_t order = null->order, width = null->width;
    ock_test *test = &self->tests[column - self->first];
    test->rows = null->sample.count;
    for (size_t i = 0; i < missing; i++)
        test->rows -= null->copies[self->missing[i]];
    if (moments.squares == 0)
        return OCK_OK;
    const double *cross = null->cross;
    if (missing > 0) {
        cross = memcpy(self->factor, cross, width * width * sizeof(double));
        kernels->remove_rows(width, null->rooted, self->missing, missing, self->factor);
    }
    double *products = self->products;
    products[0] = 0;
    for (size_t j = 1; j <= order; j++)
        products[j] = sums[j - 1] - (moments.mean - origin) * cross[j];
    if (missing > 0 && !kernels->factor(width, order, LEAST_SHARE * null->weight, self->factor))
        return ock_test_by_fit(null, column, test, error);
    ock_projection projection = {column, moments, missing > 0 ? self->factor : null->factor,
                                 products, .squares = moments.squares};
    kernels->forward(width, order, projection.factor, products);
    projection.score = products[order];
    for (size_t j = 0; j < order; j++)
        projection.squares -= products[j] * products[j];
    const bool is_stable = projection.squares > LEAST_SHARE * moments.squares;
    if (is_stable && self->refiner)
        return ock_refiner_add(self->refiner, &projection, test, error);
    if (is_stable && finish_linear(null, &projection, test))
        return OCK_OK;
    return ock_test_by_fit(null, column, test, error);
}

static ock_status test_packed(tester *self, ock_error *error)
{
    const ock_null *null = self->null;
    const ock_packed_kernels *kernels = OCK_ISA_PICK(ock_packed);
    const size_t count = self->packed_count, width = null->packed_vectors.width;
    const uint8_t **calls = OCK_NEW(&self->arena, const uint8_t *, count);
    double *sums = OCK_NEW(&self->arena, double, count *width);
    double *scratch = OCK_NEW(&self->arena, double, ock_product_scratch(count, width));
    OCK_CHECK_MEMORY(&self->arena, error);
    const ock_packed_rows *rows = &null->packed_rows;
    for (size_t c = 0; c < count; c++)
        calls[c] = ock_sample_calls(&null->sample, self->packed[c]);
    if (null->digits.chunks)
        OCK_ISA_PICK(ock_by_digits)->multiply(calls, count, &null->digits, width, sums);
    else
        (*OCK_ISA_PICK(ock_packed_products))(calls, count, null->packed_vectors, scratch, sums);
    for (size_t c = 0; c < count; c++) {
        const ock_moments moments = kernels->moments(calls[c], rows);
        const bool is_complete = !rows->weights && moments.weight == (double)null->sample.count;
        const size_t missing =
            is_complete ? 0 : kernels->find_missing(calls[c], rows, self->missing);
        OCK_TRY(ock_check_stop(error));
        OCK_TRY(test_column(self, self->packed[c], moments, missing, sums + c * width, 0, error));
    }
    return OCK_OK;
}

static size_t find_missing(tester *self, size_t column, ock_moments moments, double *scratch)
{
    const ock_sample *sample = &self->null->working;
    if (!sample->weights && moments.weight == (double)sample->count)
        return 0;
    const double *values = ock_sample_read(sample, column, 0, sample->count, scratch);
    size_t count = 0;
    for (size_t i = 0; i < sample->count; i++)
        if (isnan(values[i]) &&
            (i == 0 || ock_sample_row(sample, i - 1) != ock_sample_row(sample, i)))
            self->missing[count++] = ock_sample_row(sample, i);
    return count;
}

static ock_status test_dense(tester *self, ock_error *error)
{
    const ock_null *null = self->null;
    const ock_column_kernels *kernels = OCK_ISA_PICK(ock_columns);
    const size_t n = null->sample.count, order = null->order;
    const size_t most = ock_min(self->dense_count, ock_max(4, 32768 / n));
    double *tile = OCK_NEW(&self->arena, double, n *most);
    double *sums = OCK_NEW(&self->arena, double, order *most);
    ock_moments *moments = OCK_NEW(&self->arena, ock_moments, most);
    OCK_CHECK_MEMORY(&self->arena, error);
    for (size_t done = 0; done < self->dense_count; done += most) {
        const size_t *columns = self->dense + done, count = ock_min(most, self->dense_count - done);
        for (size_t c = 0; c < count; c++) {
            const double *values = ock_sample_read(&null->sample, columns[c], 0, n, tile + c * n);
            moments[c] = kernels->moments(n, values, null->working.weights);
            kernels->standardise(n, values, moments[c].mean, 1, NULL, tile + c * n);
        }
        cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, (int)order, (int)count, (int)n, 1,
                    null->weighted, (int)n, tile, (int)n, 0, sums, (int)order);
        OCK_TRY(ock_check_stop(error));
        for (size_t c = 0; c < count; c++)
            OCK_TRY(test_column(self, columns[c], moments[c],
                                find_missing(self, columns[c], moments[c], tile), sums + c * order,
                                moments[c].mean, error));
    }
    return OCK_OK;
}

static ock_status test_quickly(tester *self, ock_error *error)
{
    const ock_null *null = self->null;
    self->missing = OCK_NEW(&self->arena, size_t, null->sample.count);
    self->factor = OCK_NEW(&self->arena, double, null->width * null->width);
    self->products = OCK_NEW(&self->arena, double, null->order + 1);
    self->refiner = null->chunks ? ock_refiner_new(null, &self->arena) : NULL;
    OCK_CHECK_MEMORY(&self->arena, error);
    if (self->packed_count > 0)
        OCK_TRY(test_packed(self, error));
    OCK_TRY(test_dense(self, error));
    return self->refiner ? ock_refiner_finish(self->refiner, error) : OCK_OK;
}

static ock_status test_block(void *context, ock_task *task, ock_error *error)
{
    const screen_work *work = context;
    const ock_null *null = work->null;
    const ock_dataset *data = null->sample.data;
    OCK_SCOPED(tester, self);
    self.null = null;
    self.first = task->number * work->block;
    const size_t count = ock_min(work->block, data->column_count - self.first);
    self.tests = OCK_NEW(&self.arena, ock_test, count);
    self.packed = OCK_NEW(&self.arena, size_t, count);
    self.dense = OCK_NEW(&self.arena, size_t, count);
    OCK_CHECK_MEMORY(&self.arena, error);
    for (size_t c = 0, column = self.first; c < count; c++, column++) {
        self.tests[c] = (ock_test){NAN, NAN, NAN, .rows = null->sample.count};
        if (data->terms[data->columns[column].term].keep)
            continue;
        OCK_TRY(ock_check_stop(error));
        if (!null->is_sound)
            OCK_TRY(ock_test_by_fit(null, column, &self.tests[c], error));
        else if (!ock_sample_calls(&null->sample, column))
            self.dense[self.dense_count++] = column;
        else if (null->classes[0].mask)
            OCK_TRY(ock_test_by_counts(null, column, &self.tests[c], error));
        else
            self.packed[self.packed_count++] = column;
    }
    if (null->is_sound)
        OCK_TRY(test_quickly(&self, error));
    ock_buffer_put(task->result, self.tests, count * sizeof *self.tests);
    return data->bank && data->bank->check ? data->bank->check(data->bank, error) : OCK_OK;
}

static ock_status take_block(void *context, size_t number, ock_reader *result, ock_error *error)
{
    const screen_work *work = context;
    const size_t first = number * work->block;
    const size_t count = ock_min(work->block, work->null->sample.data->column_count - first);
    ock_reader_get(result, work->tests + first, count * sizeof(ock_test));
    return result->failed ? OCK_FAIL(error, "a saved block of tests is cut short") : OCK_OK;
}

/* From the shape alone. Genotypes need many columns to repay their tables. */
static size_t block_size(const ock_null *null)
{
    const ock_dataset *data = null->sample.data;
    if (null->packed_rows.mask)
        return ock_min(1024, 256 * ock_max(null->chunks ? 1 : 2, data->column_count / 256 / 16));
    const size_t least = ock_max(4, 32768 / null->sample.count);
    return ock_min(32 * least, least * ock_max(1, data->column_count / least / 32));
}

ock_status ock_test_columns(const ock_sample *sample, ock_executor *executor, ock_test *tests,
                            ock_error *error)
{
    OCK_SCOPED(ock_null, null);
    OCK_TRY(ock_null_build(sample, &null, error));
    screen_work context = {&null, block_size(&null), tests};
    const ock_work work = {.label = "column blocks",
                           .count = ock_ceil_div(sample->data->column_count, context.block),
                           .context = &context,
                           .run = test_block};
    return ock_work_map(executor, &work, take_block, error);
}

ock_status ock_screen(const ock_sample *sample, ock_correction correction, double level,
                      ock_executor *executor, ock_arena *arena, ock_screening *screening,
                      ock_error *error)
{
    const size_t count = sample->data->column_count;
    *screening = (ock_screening){.tests = OCK_NEW_DENSE(arena, ock_test, count),
                                 .log_adjusted = OCK_NEW(arena, double, count),
                                 .significant = OCK_NEW(arena, bool, count)};
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(ock_test_columns(sample, executor, screening->tests, error));
    double *adjusted = screening->log_adjusted;
    for (size_t j = 0; j < count; j++)
        adjusted[j] = screening->tests[j].log_p;
    OCK_TRY(ock_correct(correction, count, adjusted, adjusted, error));
    const double log_level = log(level);
    for (size_t j = 0; j < count; j++) {
        screening->significant[j] = adjusted[j] <= log_level;
        screening->tested += !isnan(adjusted[j]);
        screening->hits += screening->significant[j];
    }
    return OCK_OK;
}
