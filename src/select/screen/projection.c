/* A column's test needs only its products with [Z R] (Frisch and Waugh 1933), which blocks of
 * columns get from one matrix product. Its missing rows are taken out of the null model's
 * cross-products, so the test is that of its complete rows. O(n k + missing k² + k³) a column.
 * linear.c and logistic.c finish the tests. Whatever would lose digits goes to the plain path. */
#include "select/screen/projection.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/fast_paths.h"
#include "base/util.h"
#include "select/screen/by_fit.h"
#include "select/screen/linear.h"
#include "select/screen/logistic.h"

/* A tile of dense columns has about this many numbers, to stay in the second-level cache. With many
 * responses it has more columns, since each tile reads all the residuals. */
enum { TILE_SIZE = 32768, FEWEST_IN_TILE = 4, FEWEST_FOR_MANY = 48 };

typedef struct {
    size_t *columns, count;
} column_list;

typedef struct {
    const ock_reporter *reporter;
    const ock_null *null;
    const ock_basis *basis;
    column_list packed, sparse, dense;
    size_t *missing;
    double *factor, *products, *scratch;
    ock_linear_tester *linear; /* one of these two is set */
    ock_logistic_tester *logistic;
    ock_arena arena;
} tester;

static void tester_free(tester *self)
{
    ock_arena_free(&self->arena);
}

static double count_alleles(tester *self, size_t column, const ock_projection *given)
{
    const ock_sample *sample = &self->null->sample;
    const bool is_packed = ock_is_packed(sample, column);
    ock_moments plain = given->moments;
    if (self->basis->working.weights && is_packed)
        plain = ock_packed_moments(&self->basis->plain, column, NULL, NULL);
    else if (self->basis->working.weights)
        plain =
            OCK_ISA_PICK(ock_columns)
                ->moments(sample->count,
                          ock_sample_read(sample, column, 0, sample->count, self->scratch), NULL);
    return is_packed ? rint(plain.mean * plain.weight) : plain.mean * plain.weight;
}

/* A complete column and an orthogonal Z leave no system to solve. */
static void project_on_orthogonal(tester *self, ock_projection *projection)
{
    const ock_basis *basis = self->basis;
    const size_t order = basis->order, width = basis->width;
    const double shift = projection->moments.mean - projection->origin;
    double explained = 0, score = projection->sums[order - 1] - shift * basis->cross[order];
    self->products[0] = 0;
    for (size_t j = 1; j < order; j++) {
        const double *row = basis->factor + j * width;
        const double along = (projection->sums[j - 1] - shift * basis->cross[j]) * row[j];
        self->products[j] = along;
        explained += along * along;
        score -= along * row[order];
    }
    projection->factor = basis->factor;
    projection->score = score;
    projection->squares = projection->moments.squares - explained;
}

/* Sets the members from `factor` on. False if that would lose digits. */
static bool project(tester *self, ock_projection *projection)
{
    const ock_basis *basis = self->basis;
    const ock_downdate_kernels *kernels = OCK_ISA_PICK(ock_downdate);
    const size_t order = basis->order, width = basis->width;
    const bool is_complete = projection->missing_count == 0;
    const double *cross = basis->cross;
    projection->along = self->products;
    if (is_complete && basis->is_diagonal) {
        project_on_orthogonal(self, projection);
        return projection->squares > OCK_LEAST_SHARE * projection->moments.squares;
    }
    if (!is_complete) {
        cross = memcpy(self->factor, cross, width * width * sizeof(double));
        kernels->remove_rows(width, basis->rooted, self->missing, projection->missing_count,
                             self->factor);
    }
    double *products = self->products;
    products[0] = 0;
    for (size_t j = 1; j <= order; j++)
        products[j] =
            projection->sums[j - 1] - (projection->moments.mean - projection->origin) * cross[j];
    if (!is_complete &&
        !kernels->factor(width, order, OCK_LEAST_SHARE * basis->weight, self->factor))
        return false;
    projection->factor = is_complete ? basis->factor : self->factor;
    kernels->forward(width, order, projection->factor, products);
    projection->score = products[order];
    projection->squares = projection->moments.squares;
    for (size_t j = 0; j < order; j++)
        projection->squares -= products[j] * products[j];
    return projection->squares > OCK_LEAST_SHARE * projection->moments.squares;
}

/* The caller has set the projection's moments, missing_count and sums. */
static ock_status test_column(tester *self, size_t column, ock_projection *projection,
                              ock_error *error)
{
    const ock_null *null = self->null;
    projection->missing = self->missing;
    projection->blank = ock_blank_test(null, 0, column);
    for (size_t i = 0; i < projection->missing_count; i++)
        projection->blank.rows -= (uint32_t)self->basis->copies[self->missing[i]];
    if (ock_null_is_variant(null, column))
        projection->blank.alleles = count_alleles(self, column, projection);
    const bool is_constant = projection->moments.squares == 0;
    if (!is_constant && project(self, projection))
        return self->linear ? ock_test_linear(self->linear, projection, error)
                            : ock_test_logistic(self->logistic, projection, error);
    if (self->linear)
        ock_linear_tester_flush(self->linear);
    for (size_t i = 0; i < self->reporter->nearby_count; i++) {
        const size_t m = self->reporter->nearby[i];
        projection->blank.response = (uint32_t)null->responses[m];
        if (!ock_null_is_in_window(null, m, column))
            continue;
        if (is_constant)
            ock_report_test(self->reporter, &projection->blank);
        else
            OCK_TRY(ock_test_by_fit(self->reporter, m, column, error));
    }
    return OCK_OK;
}

static ock_status test_packed(tester *self, ock_error *error)
{
    const ock_basis *basis = self->basis;
    const column_list list = self->packed;
    const double *sums = ock_packed_multiply(&self->null->sample, list.columns, list.count,
                                             basis->by_row, &self->arena);
    OCK_CHECK_MEMORY(&self->arena, error);
    for (size_t c = 0; c < list.count; c++) {
        ock_projection projection = {.sums = sums + c * basis->by_row.width};
        projection.moments = ock_packed_moments(&basis->packed, list.columns[c], self->missing,
                                                &projection.missing_count);
        OCK_TRY(ock_check_stop(error));
        OCK_TRY(test_column(self, list.columns[c], &projection, error));
    }
    return OCK_OK;
}

static ock_nonzeros nonzeros_of(const tester *self, size_t column)
{
    const ock_dataset *data = self->null->sample.data;
    return data->bank->nonzeros(data->bank, data->columns[column].slot);
}

/* The working weight of a dataset row, which is 0 if the row is not in use. */
static double row_weight(const ock_basis *basis, size_t row)
{
    return basis->rooted[row * basis->width] * basis->rooted[row * basis->width];
}

/* False if the zeros hold under half of the weight, so that sums about 0 may lose digits. */
static bool multiply_sparse(tester *self, ock_nonzeros column, double *sums,
                            ock_projection *projection)
{
    const ock_basis *basis = self->basis;
    const size_t width = basis->by_row.width;
    double listed = 0, lacking = 0, total = 0, squares = 0;
    memset(sums, 0, width * sizeof *sums);
    for (size_t e = 0; e < column.count; e++) {
        const size_t row = (size_t)column.rows[e];
        const double weight = row_weight(basis, row), value = column.values[e];
        listed += weight;
        if (weight > 0 && isnan(value)) {
            self->missing[projection->missing_count++] = row;
            lacking += weight;
        } else if (weight > 0) {
            total += weight * value;
            squares += weight * value * value;
            for (size_t j = 0; j < width; j++)
                sums[j] += value * basis->by_row.values[row * width + j];
        }
    }
    const double weight = basis->weight - lacking, mean = total / weight;
    projection->moments = (ock_moments){mean, squares - mean * total, weight};
    return listed <= basis->weight / 2;
}

static ock_status test_sparse(tester *self, ock_error *error)
{
    double *sums = OCK_NEW(&self->arena, double, self->basis->by_row.width);
    OCK_CHECK_MEMORY(&self->arena, error);
    for (size_t c = 0; c < self->sparse.count; c++) {
        const size_t column = self->sparse.columns[c];
        ock_projection projection = {.sums = sums};
        OCK_TRY(ock_check_stop(error));
        if (multiply_sparse(self, nonzeros_of(self, column), sums, &projection))
            OCK_TRY(test_column(self, column, &projection, error));
        else
            self->dense.columns[self->dense.count++] = column;
    }
    return OCK_OK;
}

static size_t find_missing(tester *self, size_t column, ock_moments moments)
{
    const ock_sample *sample = &self->basis->working;
    if (!sample->weights && moments.weight == (double)sample->count)
        return 0;
    const double *values = ock_sample_read(sample, column, 0, sample->count, self->scratch);
    size_t count = 0;
    for (size_t i = 0; i < sample->count; i++)
        if (isnan(values[i]) &&
            (i == 0 || ock_sample_row(sample, i - 1) != ock_sample_row(sample, i)))
            self->missing[count++] = ock_sample_row(sample, i);
    return count;
}

typedef struct {
    size_t capacity;
    double *centred, *sums;
    ock_moments *moments;
    int16_t *quantised; /* these two only where the residuals are */
    double *rough_sums;
} dense_tile;

static dense_tile make_tile(tester *self)
{
    const size_t n = self->null->sample.count, responses = self->null->response_count;
    const size_t fewest = responses > FEWEST_FOR_MANY ? FEWEST_FOR_MANY : FEWEST_IN_TILE;
    const size_t most = ock_min(self->dense.count, ock_max(fewest, TILE_SIZE / (n + responses)));
    const size_t quantised = self->basis->quantised ? ock_round_up(most, OCK_SIEVE_COLUMNS) : 0;
    return (dense_tile){
        most,
        OCK_NEW(&self->arena, double, n *most),
        OCK_NEW(&self->arena, double, self->basis->product_count *most),
        OCK_NEW(&self->arena, ock_moments, most),
        OCK_NEW(&self->arena, int16_t, quantised * ock_sieve_rows(n)),
        OCK_NEW(&self->arena, double, quantised *ock_round_up(responses, OCK_SIEVE_PANEL))};
}

static void fill_tile(const tester *self, const size_t *columns, size_t count, dense_tile *tile)
{
    const ock_basis *basis = self->basis;
    const ock_column_kernels *kernels = OCK_ISA_PICK(ock_columns);
    const size_t n = self->null->sample.count;
    for (size_t c = 0; c < count; c++) {
        double *centred = tile->centred + c * n;
        const double *values = ock_sample_read(&self->null->sample, columns[c], 0, n, centred);
        const ock_moments moments = kernels->moments(n, values, basis->working.weights);
        kernels->standardise(n, values, moments.mean, 1, NULL, centred);
        tile->moments[c] = moments;
        if (basis->quantised)
            OCK_ISA_PICK(ock_sieve)->quantise(n, centred, basis->root_weights,
                                              moments.squares > 0 ? 1 / sqrt(moments.squares) : 0,
                                              tile->quantised + c * ock_sieve_rows(n));
    }
    const int products = (int)basis->product_count;
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, products, (int)count, (int)n, 1,
                basis->weighted, (int)n, tile->centred, (int)n, 0, tile->sums, products);
    if (basis->quantised)
        OCK_ISA_PICK(ock_sieve)->multiply(n, tile->quantised, count, basis->quantised,
                                          self->null->response_count, tile->rough_sums);
}

static ock_status test_dense(tester *self, ock_error *error)
{
    const size_t stride = ock_round_up(self->null->response_count, OCK_SIEVE_PANEL);
    dense_tile tile = make_tile(self);
    OCK_CHECK_MEMORY(&self->arena, error);
    for (size_t done = 0; done < self->dense.count; done += tile.capacity) {
        const size_t *columns = self->dense.columns + done;
        const size_t count = ock_min(tile.capacity, self->dense.count - done);
        fill_tile(self, columns, count, &tile);
        OCK_TRY(ock_check_stop(error));
        for (size_t c = 0; c < count; c++) {
            ock_projection projection = {
                .moments = tile.moments[c],
                .missing_count = find_missing(self, columns[c], tile.moments[c]),
                .sums = tile.sums + c * self->basis->product_count,
                .origin = tile.moments[c].mean,
                .centred = tile.centred + c * self->null->sample.count,
                .rough_sums = self->basis->quantised ? tile.rough_sums + c * stride : NULL};
            OCK_TRY(test_column(self, columns[c], &projection, error));
        }
    }
    return OCK_OK;
}

static void sort_by_form(tester *self, const size_t *columns, size_t count)
{
    const ock_sample *sample = &self->null->sample;
    const bool by_row = self->basis->by_row.values;
    const bool packs = by_row && ock_has_genotypes(sample->data) && ock_fast_path("screen.packed");
    const bool has_sparse =
        by_row && ock_has_nonzeros(sample->data) && ock_fast_path("screen.sparse");
    for (size_t c = 0; c < count; c++) {
        column_list *list = &self->dense;
        if (packs && ock_is_packed(sample, columns[c]))
            list = &self->packed;
        else if (has_sparse && !sample->data->columns[columns[c]].values)
            list = &self->sparse;
        list->columns[list->count++] = columns[c];
    }
}

ock_status ock_test_by_projection(const ock_reporter *reporter, const size_t *columns, size_t count,
                                  ock_error *error)
{
    OCK_SCOPED(tester, self);
    const ock_null *null = self.null = reporter->null;
    const ock_basis *basis = self.basis = null->basis;
    self.reporter = reporter;
    self.packed.columns = OCK_NEW(&self.arena, size_t, count);
    self.sparse.columns = OCK_NEW(&self.arena, size_t, count);
    self.dense.columns = OCK_NEW(&self.arena, size_t, count);
    self.missing = OCK_NEW(&self.arena, size_t, null->sample.count);
    self.scratch = OCK_NEW(&self.arena, double, null->sample.count);
    self.factor = OCK_NEW(&self.arena, double, basis->width * basis->width);
    self.products = OCK_NEW(&self.arena, double, basis->order + 1);
    if (null->kept.family->quadratic)
        self.linear = ock_linear_tester_new(reporter, &self.arena);
    else
        self.logistic = ock_logistic_tester_new(reporter, &self.arena);
    OCK_CHECK_MEMORY(&self.arena, error);
    sort_by_form(&self, columns, count);
    if (self.packed.count > 0)
        OCK_TRY(test_packed(&self, error));
    OCK_TRY(test_sparse(&self, error));
    OCK_TRY(test_dense(&self, error));
    if (self.logistic)
        return ock_logistic_tester_finish(self.logistic, error);
    ock_linear_tester_flush(self.linear);
    return OCK_OK;
}
