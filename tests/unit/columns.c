/* Every kind of columns, through the standardised view, against sums over the dense values. */
#include "support/check.h"

#include "base/fast_paths.h"
#include "columns/sparse.h"
#include "columns/view.h"
#include "data/splits.h"
#include "model/predict.h"
#include "support/genotypes.h"
#include "support/sparse.h"

enum { COLUMNS = 40, WIDTH = COLUMNS + 1, VECTORS = 3 };
enum { DENSE, GENOTYPES, SPARSE, MOSTLY_ZERO, KINDS };

/* Column 7 is constant, 8 is empty, 9 is full, and 10 has a missing value. Among sparse columns,
 * those from 20 are indicators. */
static problem *problem_of(uint64_t seed, ock_arena *arena)
{
    static const size_t heights[] = {11, 90, 1530};
    const size_t rows = heights[seed / KINDS % 3], kind = seed % KINDS;
    problem *made =
        make_problem((problem_spec){seed, rows, COLUMNS, .weighted = seed % 5 < 2}, arena);
    if (kind >= SPARSE)
        thin_columns(made, 3, 0.02);
    for (size_t i = 20 * rows; kind >= SPARSE && i < COLUMNS * rows; i++)
        made->x[i] = ock_random_uniform(&made->random) < 0.1 ? 3 : 0;
    for (size_t i = 0; i < rows; i++) {
        made->x[7 * rows + i] = 0.1;
        made->x[8 * rows + i] = 0;
        made->x[9 * rows + i] += 1e6;
    }
    made->x[10 * rows + 2] = NAN;
    if (kind == GENOTYPES)
        pack_genotypes(made, 12, 0.05, arena);
    if (kind == SPARSE)
        store_sparsely(made, 5, arena);
    return made;
}

/* The whole sample, a fold or a bootstrap draw. */
static ock_sample sample_of(uint64_t seed, const problem *made, ock_arena *arena)
{
    const ock_scheme scheme = {seed % 7 < 3 ? OCK_FOLDS : OCK_BOOTSTRAP, 3, 1, .seed = seed};
    ock_sample part = made->sample, held_out;
    ock_splits splits;
    assert_ok(ock_splits_plan(&made->sample, &scheme, arena, &splits, &test_error));
    if (seed % 7 < 5)
        assert_ok(ock_splits_get(&splits, 0, arena, &part, &held_out, &test_error));
    if (seed % KINDS == MOSTLY_ZERO)
        part.data = ock_with_sparse_columns(part.data, 2, arena);
    assert_true(seed % KINDS < SPARSE || made->data.rows < 20 || ock_has_nonzeros(part.data));
    return part;
}

static ock_moments standardise(const problem *made, const ock_sample *part, size_t j, double *out)
{
    for (size_t i = 0; i < part->count; i++)
        out[i] = j < COLUMNS ? made->x[j * made->data.rows + ock_sample_row(part, i)] : 1;
    const ock_moments moments = OCK_ISA_PICK(ock_columns)->moments(part->count, out, part->weights);
    const double spread = sqrt(moments.squares / ock_sample_total_weight(part));
    for (size_t i = 0; j < COLUMNS && i < part->count; i++)
        out[i] = isnan(out[i]) || spread == 0 ? 0 : (out[i] - moments.mean) / spread;
    return moments;
}

static double product(size_t rows, const double *a, const double *b, const double *weights)
{
    double sum = 0;
    for (size_t i = 0; i < rows; i++)
        sum += a[i] * b[i] * (weights ? weights[i] : 1);
    return sum;
}

static void check_products(const ock_column_view *view, ock_column_list list, const double *plain,
                           ock_random *random)
{
    const size_t rows = view->sample->count;
    double *values = OCK_NEW(view->arena, double, VECTORS * view->length);
    double *sums = OCK_NEW(view->arena, double, VECTORS * view->length);
    double dots[VECTORS * WIDTH], cross[WIDTH * WIDTH];
    ock_random_normals(random, VECTORS * rows, values);
    ock_view_dots(view, list, (ock_vectors){values, VECTORS, rows}, dots);
    ock_view_cross(view, list, list, values, cross);
    ock_view_combine(view, list, dots, (ock_vectors){sums, VECTORS, rows});
    for (size_t c = 0; c < WIDTH; c++) {
        const double *column = plain + list.columns[c] * rows;
        for (size_t b = 0; b < VECTORS; b++)
            assert_within(dots[b * WIDTH + c], product(rows, column, values + b * rows, NULL),
                          1e-7);
        for (size_t d = 0; d < WIDTH; d++)
            assert_within(cross[d * WIDTH + c],
                          product(rows, column, plain + list.columns[d] * rows, values), 1e-7);
        for (size_t i = 0; i < VECTORS * rows; i++)
            sums[i] -= dots[i / rows * WIDTH + c] * column[i % rows];
    }
    for (size_t i = 0; i < VECTORS * view->length; i++)
        assert_within(sums[i], 0, 1e-7);
}

static void check_views(void)
{
    for (uint64_t seed = 0; seed < 48; seed++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made = problem_of(seed, &arena);
        const ock_sample part = sample_of(seed, made, &arena);
        double *plain = OCK_NEW(&arena, double, (WIDTH + 1) * part.count);
        double *read = plain + WIDTH * part.count;
        size_t columns[WIDTH];
        ock_column_view view;
        assert_ok(ock_view_open(&part, seed < 24 ? 0 : 1 << 20, &arena, &view, &test_error));
        for (size_t j = 0; j < WIDTH; j++)
            standardise(made, &part, columns[j] = j, plain + j * part.count);
        ock_random_shuffle(&made->random, WIDTH, columns);
        check_products(&view, (ock_column_list){WIDTH, columns}, plain, &made->random);
        for (size_t j = 0; j < WIDTH; j++) {
            ock_view_read(&view, j, read);
            for (size_t i = 0; i < part.count; i++)
                assert_within(read[i], plain[j * part.count + i], 1e-10);
        }
    }
}

static void the_view_multiplies_as_plain_sums_do(void **state)
{
    (void)state;
    ock_fast_paths_test("columns.indicators");
    check_views();
    ock_fast_paths_test("");
    check_views();
    assert_true(ock_fast_path_uses("columns.indicators") > 0);
}

static void moments_and_predictions_are_those_of_the_dense_values(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 24; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        problem *made = problem_of(seed, &arena);
        const ock_sample part = sample_of(seed, made, &arena);
        double *plain = OCK_NEW(&arena, double, 3 * part.count), *sum = plain + part.count;
        ock_moments moments[COLUMNS];
        assert_ok(
            ock_sample_moments(&part, (ock_block){.width = COLUMNS}, 1, moments, &test_error));
        ock_model *model = ock_path_add(&path, COLUMNS, 0);
        for (size_t j = 0; j < COLUMNS; j++) {
            const ock_moments expected = standardise(made, &part, model->columns[j] = j, plain);
            model->centres[j] = expected.mean;
            assert_close(moments[j].mean, expected.mean, 1e-12);
            assert_close(moments[j].squares, expected.squares, 1e-11);
            model->slopes[j] =
                expected.squares > 0 ? sqrt(ock_sample_total_weight(&part) / expected.squares) : 0;
            for (size_t i = 0; i < part.count; i++)
                sum[i] += plain[i];
        }
        ock_predict_linear(model, &part, sum + part.count);
        for (size_t i = 0; i < part.count; i++)
            assert_within(sum[part.count + i], sum[i], 1e-9);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_view_multiplies_as_plain_sums_do),
        cmocka_unit_test(moments_and_predictions_are_those_of_the_dense_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
