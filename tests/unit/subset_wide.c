/* Searches among many columns, which have no factor and keep their stored form. */
#include "base/fast_paths.h"
#include "base/util.h"
#include "select/subset/columns.h"
#include "select/subset/local.h"
#include "support/genotypes.h"
#include "support/sparse.h"
#include "support/subsets.h"

enum { DENSE, SPARSE, PACKED, KINDS };

static problem *draw_stored(problem_spec spec, size_t kind, ock_arena *arena)
{
    problem *made = make_problem(spec, arena);
    if (kind == SPARSE) {
        thin_columns(made, 2, 0.15);
        store_sparsely(made, 2, arena);
    } else if (kind == PACKED) {
        pack_genotypes(made, 2, 0.02, arena);
    }
    return made;
}

static void assert_same_models(const ock_path *path, const ock_path *wanted, uint64_t seed)
{
    assert_int_equal(path->count, wanted->count);
    for (size_t m = 0; m < path->count; m++) {
        const ock_model *a = &path->models[m], *b = &wanted->models[m];
        require(a->size == b->size && a->flags == b->flags &&
                    memcmp(a->columns, b->columns, a->size * sizeof(size_t)) == 0 &&
                    fabs(a->loss - b->loss) <= 1e-8 * b->loss,
                "seed %d, model %zu: a loss of %.15g, wanted %.15g\n", (int)seed, m, a->loss,
                b->loss);
    }
}

/* The least RSS of any two columns, from their correlations. */
static double best_pair_loss(const problem *made, ock_arena *arena)
{
    const size_t rows = made->data.rows, width = made->data.column_count;
    double *units = OCK_NEW(arena, double, rows *(width + 1)), total = 0, best = 0;
    double *along = OCK_NEW(arena, double, width);
    for (size_t j = 0; j <= width; j++) {
        const double *values = j < width ? made->x + j * rows : made->y;
        double mean = 0;
        for (size_t i = 0; i < rows; i++)
            mean += values[i] / (double)rows;
        total = 0;
        for (size_t i = 0; i < rows; i++)
            total += (values[i] - mean) * (values[i] - mean);
        for (size_t i = 0; i < rows; i++)
            units[j * rows + i] = (values[i] - mean) / sqrt(total);
    }
    for (size_t j = 0; j < width; j++) {
        for (size_t i = 0; i < rows; i++)
            along[j] += units[j * rows + i] * units[width * rows + i];
        for (size_t k = 0; k < j; k++) {
            double r = 0;
            for (size_t i = 0; i < rows; i++)
                r += units[j * rows + i] * units[k * rows + i];
            best = fmax(best, along[k] * along[k] + pow(along[j] - r * along[k], 2) / (1 - r * r));
        }
    }
    return total * (1 - best);
}

/* In odd seeds the best pair's columns are nearly equal, and neither predicts on its own. */
static void test_the_best_pair_is_found(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 6; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        const size_t rows = 35 + 9 * seed;
        problem *made =
            make_problem((problem_spec){seed, rows, 1030 + seed, 0.8, NULL, false}, &arena);
        double *first = made->x + any_column(made) * rows,
               *second = made->x + any_column(made) * rows;
        for (size_t i = 0; seed % 2 && i < rows; i++)
            second[i] = first[i] + 1e-4 * (made->y[i] + 60 * ock_random_uniform(&made->random));
        ock_fast_paths_test("");
        const ock_subset_options options = {.max_size = 2, .top = 1, .cold = seed % 3 == 0};
        assert_ok(search_subsets(made, &options, 1, &path));
        assert_true(ock_fast_path_uses("subset.pairs") > 0);
        assert_false(path.models[2].flags & OCK_UNPROVED);
        assert_true(fabs(path.models[2].loss / best_pair_loss(made, &arena) - 1) < 1e-7);
    }
}

/* The search on a factor, without its fast path, is checked against brute force elsewhere. */
static void test_pairs_and_triples_equal_those_on_a_factor(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < count_seeds(12); seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, plain);
        const problem_spec spec = {seed, 60 + seed % 12 * 3, 270, 0.6, NULL, seed % 4 == 1};
        problem *made = draw_stored(spec, seed % KINDS, &arena);
        made->terms[0].keep = made->terms[1].keep = seed % 2;
        for (size_t i = 0; seed % 4 > 1 && i < spec.rows; i++)
            made->x[i] += 1e9;
        ock_subset_options options = {
            .max_size = 3 + 2 * (seed % 2), .top = 3, .cold = seed % 5 == 0};
        ock_fast_paths_test("subset.pairs");
        assert_ok(search_subsets(made, &options, 1, &plain));
        ock_fast_paths_test("");
        for (int variant = 0; variant < 2; variant++) {
            OCK_SCOPED(ock_path, path);
            options.unfactored = variant;
            assert_ok(search_subsets(made, &options, 1 + (seed % 4 == 2), &path));
            assert_same_models(&path, &plain, seed);
        }
    }
}

/* With local search, whose steps differ with the family and with how columns are stored. */
static void test_other_families_equal_those_on_a_factor(void **state)
{
    (void)state;
    const ock_family families[] = {OCK_GAUSSIAN, OCK_BINOMIAL, &ock_poisson, &ock_multinomial};
    for (uint64_t seed = 0; seed < KINDS * OCK_COUNT(families); seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        OCK_SCOPED(ock_path, plain);
        const problem_spec spec = {seed, 200, 14, 0.3, families[seed / KINDS], seed % 2};
        problem *made = draw_stored(spec, seed % KINDS, &arena);
        ock_subset_options options = {.max_size = 3, .top = 1};
        assert_ok(search_subsets(made, &options, 1, &plain));
        options.unfactored = true;
        assert_ok(search_subsets(made, &options, 1, &path));
        assert_same_models(&path, &plain, seed);
    }
}

/* Column 0 marks three events among rows that seldom have one. Its score statistic is the largest,
 * but column 1 lowers the deviance more. */
static void test_a_rare_column_is_not_overrated(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    const size_t rows = 600;
    problem *made = make_problem((problem_spec){1, rows, 2, 0, OCK_BINOMIAL, false}, &arena);
    for (size_t i = 0; i < rows; i++) {
        made->y[i] = i < 30;
        made->x[i] = i < 3;
        made->x[rows + i] = i >= 10 && i < 140;
    }
    store_sparsely(made, 0, &arena);
    const ock_subset_options options = {
        .max_size = 1, .top = 1, .criterion = OCK_CV, .unfactored = true};
    ock_subset_problem prepared;
    OCK_SCOPED(ock_acceptance, acceptance);
    OCK_SCOPED(ock_local_search, search);
    assert_ok(ock_subset_prepare(&made->sample, &options, NULL, 1, &arena, &prepared, &test_error));
    assert_ok(ock_acceptance_open(&prepared, prepared.wanted, NULL, &acceptance, &test_error));
    assert_ok(ock_local_open(&prepared, &search, &test_error));
    ock_acceptance_offer(&acceptance, (size_t[]){0}, 0);
    assert_ok(ock_local_complete(&search, &acceptance, INFINITY));
    assert_int_equal(ock_incumbents_entry(&acceptance.found, 1, 0)->columns[0], 1);
}

static void test_sparse_columns_stay_sparse(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    problem *made =
        draw_stored((problem_spec){1, 80, 1100, 0, OCK_BINOMIAL, false}, SPARSE, &arena);
    const ock_subset_options options = {.max_size = 5, .top = 1, .criterion = OCK_CV};
    ock_subset_problem prepared;
    assert_ok(ock_subset_prepare(&made->sample, &options, NULL, 1, &arena, &prepared, &test_error));
    assert_null(prepared.factor.r);
    assert_non_null(prepared.rows->sample);
    assert_non_null(ock_view_stored(&prepared.unfactored->view, 500).positions);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_best_pair_is_found),
        cmocka_unit_test(test_pairs_and_triples_equal_those_on_a_factor),
        cmocka_unit_test(test_other_families_equal_those_on_a_factor),
        cmocka_unit_test(test_a_rare_column_is_not_overrated),
        cmocka_unit_test(test_sparse_columns_stay_sparse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
