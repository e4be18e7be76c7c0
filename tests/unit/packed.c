#include "support/check.h"
#include "support/genotypes.h"

enum { COLUMNS = 9 };

static const size_t row_counts[] = {1, 3, 31, 32, 33, 66, 127, 301, 8300};

static problem *make_genotypes(size_t rows, bool weighted, ock_arena *arena)
{
    problem *made = make_problem((problem_spec){rows, rows, COLUMNS, .weighted = weighted}, arena);
    pack_genotypes(made, 0, 0.1, arena);
    return made;
}

/* All rows, some of them, or a draw with repeats. */
static ock_sample some_rows(problem *made, size_t kind, ock_arena *arena)
{
    ock_sample part = made->sample;
    uint32_t *copies = OCK_NEW(arena, uint32_t, part.count);
    for (size_t i = 0; i < part.count; i++)
        copies[i] = i == 0 ? 1 : (uint32_t)ock_random_below(&made->random, kind + 1);
    if (kind > 0)
        assert_ok(ock_sample_take(&made->sample, copies, arena, &part, &test_error));
    return part;
}

static void assert_same_as_dense(const problem *made, const ock_sample *sample, ock_arena *arena)
{
    ock_dataset data;
    assert_ok(ock_dataset_of_matrix(made->data.rows, COLUMNS, made->x, made->y, OCK_GAUSSIAN, arena,
                                    &data, &test_error));
    const ock_sample dense = {&data, sample->count, sample->rows, sample->weights, NULL};
    const ock_block whole = {.count = sample->count, .width = COLUMNS};
    ock_moments got[COLUMNS], wanted[COLUMNS];
    double centres[COLUMNS], scales[COLUMNS];
    assert_ok(ock_sample_moments(sample, whole, 1, got, &test_error));
    assert_ok(ock_sample_moments(&dense, whole, 1, wanted, &test_error));
    for (size_t j = 0; j < COLUMNS; j++) {
        assert_within(got[j].mean, wanted[j].mean, 1e-13);
        assert_close(got[j].squares, wanted[j].squares, 1e-11);
        assert_close(got[j].weight, wanted[j].weight, 1e-13);
        centres[j] = got[j].mean;
        scales[j] = 0.3 + (double)j;
    }
    const size_t start = sample->count / 3, count = sample->count - start;
    const ock_block block = {start, count, COLUMNS, NULL, 0};
    double *tile = OCK_NEW(arena, double, count *COLUMNS);
    double *twin = OCK_NEW(arena, double, count *COLUMNS);
    ock_sample_tile(sample, block, centres, scales, sample->weights, tile, count);
    ock_sample_tile(&dense, block, centres, scales, sample->weights, twin, count);
    for (size_t i = 0; i < count * COLUMNS; i++)
        assert_within(tile[i], twin[i], 0);
}

static void moments_and_tiles_equal_those_of_dense_columns(void **state)
{
    (void)state;
    for (size_t r = 0; r < OCK_COUNT(row_counts); r++)
        for (size_t kind = 0; kind < 6; kind++) {
            OCK_SCOPED(ock_arena, arena);
            problem *made = make_genotypes(row_counts[r], kind >= 3, &arena);
            const ock_sample sample = some_rows(made, kind % 3, &arena);
            assert_same_as_dense(made, &sample, &arena);
        }
}

static void the_missing_calls_in_use_are_found(void **state)
{
    (void)state;
    for (size_t r = 0; r < OCK_COUNT(row_counts); r++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made = make_genotypes(row_counts[r], false, &arena);
        const ock_sample sample = some_rows(made, 1, &arena);
        size_t *found = OCK_NEW(&arena, size_t, sample.count), seen = 0;
        ock_packed_rows rows;
        assert_ok(ock_sample_packed_rows(&sample, &arena, &rows, &test_error));
        const size_t count =
            OCK_ISA_PICK(ock_packed)->find_missing(ock_sample_calls(&sample, 0), &rows, found);
        for (size_t i = 0; i < sample.count; i++)
            if (isnan(made->x[sample.rows[i]]))
                assert_int_equal(found[seen++], sample.rows[i]);
        assert_int_equal(count, seen);
    }
}

static void assert_products(const problem *made, ock_row_vectors vectors, ock_arena *arena)
{
    const size_t rows = vectors.rows, width = vectors.width;
    double *sums = OCK_NEW(arena, double, COLUMNS *width);
    const uint8_t *columns[COLUMNS];
    for (size_t j = 0; j < COLUMNS; j++)
        columns[j] = ock_sample_calls(&made->sample, j);
    double *scratch = OCK_NEW(arena, double, ock_product_scratch(COLUMNS, width));
    (*OCK_ISA_PICK(ock_packed_products))(columns, COLUMNS, vectors, scratch, sums);
    for (size_t at = 0; at < COLUMNS * width; at++) {
        const double *x = made->x + at / width * rows;
        double sum = 0;
        for (size_t i = 0; i < rows; i++)
            sum += isnan(x[i]) ? 0 : x[i] * vectors.values[i * width + at % width];
        assert_within(sums[at], sum, 1e-11);
    }
}

static void products_equal_plain_sums(void **state)
{
    (void)state;
    for (size_t r = 0; r < OCK_COUNT(row_counts); r++)
        for (size_t width = 4; width <= 28; width += 4) {
            OCK_SCOPED(ock_arena, arena);
            const size_t rows = row_counts[r];
            problem *made = make_genotypes(rows, false, &arena);
            double *values = OCK_NEW(&arena, double, (rows + OCK_CALLS_PER_WORD) * width);
            ock_random_normals(&made->random, rows * width, values);
            assert_products(made, (ock_row_vectors){rows, width, values}, &arena);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(moments_and_tiles_equal_those_of_dense_columns),
        cmocka_unit_test(the_missing_calls_in_use_are_found),
        cmocka_unit_test(products_equal_plain_sums),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
