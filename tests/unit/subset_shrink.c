/* Best subsets with a ridge term, and the bounds that come with it, against brute force. */
#include "base/fast_paths.h"
#include "base/util.h"
#include "support/genotypes.h"
#include "support/sparse.h"
#include "support/subsets.h"

enum { MOST_SIZE = 14, MOST_TOP = 3, MOST_ROWS = 80, ORDER = MOST_SIZE + 1 };

/* ---- The reference: Newton's method on a dense copy, for every model ---- */

typedef struct {
    double objective, loss, freedom;
    size_t columns[MOST_SIZE];
} candidate;

typedef struct {
    const problem *made;
    ock_subset_options options;
    ock_targets targets;
    double *x; /* standardised, and then the constant */
    double penalty;
    candidate best[MOST_SIZE + 1][MOST_TOP];
    size_t counts[MOST_SIZE + 1];
} census;

static void standardise(const ock_sample *sample, const double *values, double *out)
{
    double mean = 0, squares = 0, present = 0;
    for (size_t i = 0; i < sample->count; i++)
        if (!isnan(values[i])) {
            present += ock_sample_weight(sample, i);
            mean += ock_sample_weight(sample, i) * (values[i] - mean) / present;
        }
    for (size_t i = 0; i < sample->count; i++) {
        out[i] = isnan(values[i]) ? 0 : values[i] - mean;
        squares += ock_sample_weight(sample, i) * out[i] * out[i];
    }
    for (size_t i = 0; i < sample->count; i++)
        out[i] = squares > 0 ? out[i] * sqrt(ock_sample_total_weight(sample) / squares) : NAN;
}

static double dot(size_t rows, const double *a, const double *b)
{
    double sum = 0;
    for (size_t i = 0; i < rows; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Gauss-Jordan elimination in place. */
static void invert(size_t order, double matrix[ORDER][ORDER])
{
    for (size_t k = 0; k < order; k++) {
        const double pivot = matrix[k][k];
        matrix[k][k] = 1;
        for (size_t j = 0; j < order; j++)
            matrix[k][j] /= pivot;
        for (size_t i = 0; i < order; i++) {
            const double factor = i == k ? 0 : matrix[i][k];
            matrix[i][k] = i == k ? matrix[i][k] : 0;
            for (size_t j = 0; j < order; j++)
                matrix[i][j] -= factor * matrix[k][j];
        }
    }
}

/* Evaluates the model at `slopes`, and then takes a step. Returns what that promised. */
static double take_step(const census *all, candidate *model, size_t size, double *slopes)
{
    const ock_dataset *data = &all->made->data;
    const size_t rows = all->targets.rows, order = size + !data->family->shift_invariant;
    const double *x[ORDER];
    double linear[MOST_ROWS], residuals[MOST_ROWS], image[MOST_ROWS], curvatures[16 * MOST_ROWS];
    double hessian[ORDER][ORDER], score[ORDER], penalties[ORDER], promise = 0;
    for (size_t i = 0; i < rows; i++)
        linear[i] = all->targets.offset ? all->targets.offset[i] : 0;
    for (size_t j = 0; j < order; j++) {
        const size_t column = j < size ? model->columns[j] : data->column_count;
        x[j] = all->x + rows * column;
        penalties[j] = j == size || data->terms[data->columns[column].term].keep ? 0 : all->penalty;
        for (size_t i = 0; i < rows; i++)
            linear[i] += slopes[j] * x[j][i];
    }
    model->objective = model->loss =
        data->family->evaluate(&all->targets, linear, residuals, curvatures);
    for (size_t j = 0; j < order; j++) {
        model->objective += penalties[j] * slopes[j] * slopes[j];
        score[j] = dot(rows, x[j], residuals) - penalties[j] * slopes[j];
        ock_hessian_apply(data->family, &all->targets, curvatures, x[j], image);
        for (size_t k = 0; k <= j; k++)
            hessian[j][k] = hessian[k][j] = dot(rows, x[k], image) + (j == k) * penalties[j];
    }
    invert(order, hessian);
    model->freedom = (double)size;
    for (size_t j = 0; j < order; j++) {
        promise += score[j] * dot(order, hessian[j], score);
        model->freedom -= penalties[j] * hessian[j][j];
    }
    const double length = data->family->quadratic ? 1 : fmin(1, 3 / sqrt(fabs(promise)));
    for (size_t j = 0; j < order; j++)
        slopes[j] += length * dot(order, hessian[j], score);
    return promise;
}

static bool is_allowed(const census *all, const size_t *columns, size_t size)
{
    const ock_dataset *data = &all->made->data;
    size_t held[256] = {0};
    for (size_t j = 0; j < size; j++)
        held[data->columns[columns[j]].term]++;
    for (size_t t = 0; t < data->term_count; t++) {
        const ock_term *term = &data->terms[t];
        if (held[t] != term->width && (held[t] || term->keep))
            return false;
        for (size_t p = 0; held[t] && all->options.hierarchy && p < term->parent_count; p++)
            if (!held[term->parents[p]])
                return false;
    }
    return size >= all->options.min_size;
}

/* Models arrive in column order, so the first of a tie stays ahead. */
static void visit(census *all, candidate model, size_t size, size_t next)
{
    if (is_allowed(all, model.columns, size)) {
        double slopes[ORDER] = {0};
        for (int step = 0; take_step(all, &model, size, slopes) > 1e-18 * (1 + model.objective);)
            assert_true(++step < 200);
        candidate *best = all->best[size];
        size_t at = all->counts[size];
        all->counts[size] += at < all->options.top;
        for (; at > 0 && model.objective < best[at - 1].objective * (1 - 1e-12); at--)
            if (at < all->options.top)
                best[at] = best[at - 1];
        if (at < all->options.top)
            best[at] = model;
    }
    for (size_t j = next; j < all->made->data.column_count && size < all->options.max_size; j++) {
        model.columns[size] = j;
        if (!isnan(all->x[j * all->targets.rows]))
            visit(all, model, size + 1, j + 1);
    }
}

static census *take_census(const problem *made, ock_subset_options options, ock_arena *arena)
{
    const size_t rows = made->sample.count, width = made->data.column_count;
    census *all = OCK_NEW(arena, census, 1);
    *all = (census){made, options, ock_sample_targets(&made->sample, arena),
                    OCK_NEW(arena, double, rows *(width + 1)),
                    .penalty = options.shrink * ock_sample_total_weight(&made->sample)};
    assert_true(ock_curvature_size(made->data.family, &all->targets) <= 16 * (size_t)MOST_ROWS);
    for (size_t j = 0; j < width; j++)
        standardise(&made->sample, made->x + j * rows, all->x + j * rows);
    for (size_t i = 0; i < rows; i++)
        all->x[width * rows + i] = 1;
    visit(all, (candidate){0}, 0, 0);
    return all;
}

static void check_path(const census *all, const ock_path *path, uint64_t seed)
{
    const ock_model *model = path->models;
    for (size_t size = 0; size <= MOST_SIZE; size++)
        for (const candidate *wanted = all->best[size];
             wanted < all->best[size] + all->counts[size]; wanted++, model++) {
            require(model < path->models + path->count && model->size == size &&
                        !(model->flags & OCK_UNPROVED) &&
                        memcmp(model->columns, wanted->columns, size * sizeof(size_t)) == 0,
                    "seed %d, size %zu: not the best model, or not proved\n", (int)seed, size);
            require(fabs(model->bound - wanted->objective) <= 1e-8 * fabs(wanted->objective) &&
                        fabs(model->loss - wanted->loss) <= 1e-6 * fabs(wanted->objective) &&
                        fabs(model->df - wanted->freedom) <= 1e-4,
                    "seed %d, size %zu: objective %.12g for %.12g, df %g for %g\n", (int)seed, size,
                    model->bound, wanted->objective, model->df, wanted->freedom);
        }
    require(model == path->models + path->count, "seed %d: too many models\n", (int)seed);
}

/* With and without local search, and where there is a choice, in both forms of the problem. */
static void check(const problem *made, ock_subset_options options, uint64_t seed)
{
    OCK_SCOPED(ock_arena, arena);
    const census *all = take_census(made, options, &arena);
    options.criterion = OCK_CV;
    for (int variant = 0; variant < (made->data.family->quadratic ? 4 : 2); variant++) {
        OCK_SCOPED(ock_path, path);
        options.cold = variant & 1;
        options.relaxed = variant & 2;
        assert_ok(search_subsets(made, &options, variant == (int)(seed % 8) ? 2 : 1, &path));
        check_path(all, &path, seed);
    }
}

/* ---- Tests ---- */

static ock_subset_options shrunken_options(uint64_t seed)
{
    static const double lambdas[] = {0.05, 1, 0.002, 0.2, 10, 1e-5};
    ock_subset_options options = options_for(seed);
    options.shrink = lambdas[seed % OCK_COUNT(lambdas)];
    return options;
}

static void test_linear_models(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < count_seeds(18); seed++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made = draw_subset_problem(seed, seed % 2 ? 7 : 40, 10, OCK_GAUSSIAN, &arena);
        ock_subset_options options = shrunken_options(seed);
        options.min_size = seed % 8 == 5 ? 2 : 0;
        for (int copy = 0; seed % 3 == 1 && copy < 5; copy++)
            overwrite(made, copy % 2 ? -2 : 1, 0, 0);
        if (seed % 6 == 3)
            overwrite(made, 0, 0, 0);
        check(made, options, seed);
    }
}

static void test_other_families(void **state)
{
    (void)state;
    const ock_family families[] = {OCK_BINOMIAL, &ock_poisson, OCK_BINOMIAL, &ock_cox,
                                   &ock_binomial_counts};
    for (uint64_t seed = 0; seed < count_seeds(15); seed++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made =
            draw_subset_problem(seed, seed % 2 ? 20 : 50, 8, families[seed % 5], &arena);
        ock_subset_options options = shrunken_options(seed);
        options.shrink = fmax(options.shrink, 1e-3);
        if (seed % 3 == 1)
            add_offset(made, &arena);
        check(made, options, seed);
    }
}

static void test_factors_hierarchies_and_kept_terms(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < count_seeds(18); seed++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made =
            draw_subset_problem(seed, 70, 11, seed % 3 ? OCK_GAUSSIAN : OCK_BINOMIAL, &arena);
        ock_subset_options options = shrunken_options(seed / 3);
        options.max_size = OCK_NONE;
        options.hierarchy = seed % 2;
        make_terms(made, options.hierarchy);
        made->terms[seed % made->data.term_count].keep = seed % 4 < 2;
        check(made, options, seed);
    }
}

static void test_sparse_and_packed_columns(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < count_seeds(12); seed++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made =
            draw_subset_problem(seed, 80, 12, seed % 3 ? OCK_GAUSSIAN : OCK_BINOMIAL, &arena);
        if (seed % 2) {
            thin_columns(made, 1, 0.1);
            store_sparsely(made, 1, &arena);
        } else {
            pack_genotypes(made, 1, 0.03, &arena);
        }
        made->terms[0].keep = seed % 4 < 2;
        check(made, (ock_subset_options){.max_size = 3, .top = 1, .shrink = 0.05}, seed);
    }
}

/* Enough columns for quantised products, and then enough places for several sets. */
static void test_more_columns_than_rows(void **state)
{
    (void)state;
    ock_fast_paths_test("");
    for (uint64_t seed = 0; seed < count_seeds(6); seed++) {
        OCK_SCOPED(ock_arena, arena);
        const bool is_long = seed % 3 == 0;
        problem *made = draw_subset_problem(
            seed, is_long ? 20 : 30, is_long ? 210 : 32 - 12 * (seed % 2), OCK_GAUSSIAN, &arena);
        const size_t size = is_long ? 2 : 3 + 2 * (seed % 2);
        check(made,
              (ock_subset_options){
                  .min_size = size, .max_size = size, .top = 1 + seed % 2, .shrink = 0.1},
              seed);
    }
    assert_true(ock_fast_path_uses("subset.quantised") > 0);
}

static void test_the_least_eigenvalue_bounds_plain_least_squares(void **state)
{
    (void)state;
    ock_fast_paths_test("");
    for (uint64_t seed = 0; seed < count_seeds(20); seed++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made = draw_subset_problem(seed, 60, 13, OCK_GAUSSIAN, &arena);
        ock_subset_options options = options_for(seed);
        options.relaxed = true;
        options.hierarchy = seed % 8 == 1;
        if (seed % 4 == 1)
            make_terms(made, options.hierarchy);
        made->terms[0].keep = seed % 5 == 2;
        check_against_brute_force(made, options, 0, seed);
    }
    assert_true(ock_fast_path_uses("subset.eigenvalue") > 0);
}

static void compare_without(const char *name, const problem *made, ock_subset_options options)
{
    OCK_SCOPED(ock_path, plain);
    OCK_SCOPED(ock_path, fast);
    options.criterion = OCK_CV;
    options.cold = true;
    ock_fast_paths_test(name);
    assert_ok(search_subsets(made, &options, 1, &plain));
    ock_fast_paths_test("");
    assert_ok(search_subsets(made, &options, 1, &fast));
    require(ock_fast_path_uses(name) > 0, "%s did not run\n", name);
    assert_int_equal(fast.count, plain.count);
    for (size_t m = 0; m < plain.count; m++) {
        const ock_model *model = &fast.models[m], *wanted = &plain.models[m];
        assert_int_equal(model->size, wanted->size);
        assert_memory_equal(model->columns, wanted->columns, model->size * sizeof(size_t));
        assert_false((model->flags | wanted->flags) & OCK_UNPROVED);
    }
}

static void test_fast_paths_change_no_model(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < count_seeds(4); seed++) {
        OCK_SCOPED(ock_arena, arena);
        const problem *wide = draw_subset_problem(seed, 40, 210, OCK_GAUSSIAN, &arena);
        const problem *tall = draw_subset_problem(seed, 60, 20, OCK_GAUSSIAN, &arena);
        const ock_subset_options shrunken = {.max_size = 3, .top = 1 + seed % 2, .shrink = 0.3};
        compare_without("subset.quantised", wide, shrunken);
        compare_without("subset.sets", wide, shrunken);
        compare_without("subset.eigenvalue", tall,
                        (ock_subset_options){.max_size = 6, .top = 1, .relaxed = true});
    }
}

/* The full search on a factor, which the tests above check, gives the optimum here. */
static size_t check_enclosed(const problem *made, ock_subset_options options, const ock_path *exact)
{
    OCK_SCOPED(ock_path, partial);
    assert_ok(search_subsets(made, &options, options.time_limit > 0 ? 2 : 1, &partial));
    assert_int_equal(partial.count, exact->count);
    size_t bounded = 0;
    for (size_t m = 0; m < exact->count; m++) {
        const ock_model *model = &partial.models[m], *best = &exact->models[m];
        assert_true(model->bound <= best->bound * (1 + 1e-9));
        if (model->flags & OCK_UNPROVED)
            bounded += model->bound > 0.3 * best->bound;
        else
            assert_memory_equal(model->columns, best->columns, model->size * sizeof(size_t));
    }
    return bounded;
}

static void test_stopped_searches_enclose_the_optimum(void **state)
{
    (void)state;
    size_t bounded = 0;
    for (uint64_t seed = 0; seed < count_seeds(6); seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, exact);
        const problem *made = draw_subset_problem(seed, 40, 36, OCK_GAUSSIAN, &arena);
        ock_subset_options options = {.max_size = 7, .top = 1, .shrink = 0.2, .criterion = OCK_CV};
        assert_ok(search_subsets(made, &options, 1, &exact));
        options.relaxed = true;
        options.cold = seed % 2;
        assert_int_equal(check_enclosed(made, options, &exact), 0);
        ock_request_stop();
        bounded += check_enclosed(made, options, &exact);
        ock_clear_stop();
        options.budget = options.fallback_budget = 2e-3;
        check_enclosed(made, options, &exact);
        options.time_limit = 2e-3 * (double)(1 + seed);
        check_enclosed(made, options, &exact);
    }
    assert_true(bounded > 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_linear_models),
        cmocka_unit_test(test_other_families),
        cmocka_unit_test(test_factors_hierarchies_and_kept_terms),
        cmocka_unit_test(test_sparse_and_packed_columns),
        cmocka_unit_test(test_more_columns_than_rows),
        cmocka_unit_test(test_the_least_eigenvalue_bounds_plain_least_squares),
        cmocka_unit_test(test_fast_paths_change_no_model),
        cmocka_unit_test(test_stopped_searches_enclose_the_optimum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
