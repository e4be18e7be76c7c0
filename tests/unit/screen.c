#include "select/screen.h"
#include "base/fast_paths.h"
#include "model/glm.h"
#include "model/least_squares.h"
#include "prob/gamma.h"
#include "prob/tails.h"
#include "support/check.h"
#include "support/genotypes.h"
#include "support/sparse.h"

enum { MOST_ORDER = 20 };

static void keep_first(problem *made, size_t count)
{
    for (size_t t = 0; t < count; t++)
        made->terms[t].keep = true;
}

/* The normal equations of the constant, the kept columns and one more, with the score last. */
typedef struct {
    size_t order, rows;
    long double matrix[MOST_ORDER][MOST_ORDER + 1], rss;
} equations;

static void add_row(equations *sums, const long double *x, long double weight, long double score)
{
    sums->rows++;
    sums->rss += score * score / weight;
    for (size_t a = 0; a < sums->order; a++) {
        for (size_t b = 0; b < sums->order; b++)
            sums->matrix[a][b] += weight * x[a] * x[b];
        sums->matrix[a][sums->order] += x[a] * score;
    }
}

static equations equations_at(const problem *made, const ock_sample *sample, size_t kept,
                              size_t column, const long double *beta)
{
    equations sums = {.order = kept + 2};
    for (size_t i = 0; i < sample->count; i++) {
        const size_t row = ock_sample_row(sample, i);
        long double x[MOST_ORDER] = {1}, linear = beta[0];
        for (size_t j = 0; j <= kept; j++) {
            x[j + 1] = made->x[(j < kept ? j : column) * made->data.rows + row];
            linear += beta[j + 1] * x[j + 1];
        }
        const bool binomial = made->data.family == OCK_BINOMIAL;
        const long double mean = binomial ? 1 / (1 + expl(-linear)) : linear;
        const long double w = ock_sample_weight(sample, i);
        if (!isnan(linear))
            add_row(&sums, x, binomial ? w * mean * (1 - mean) : w, w * (made->y[row] - mean));
    }
    return sums;
}

/* Gauss-Jordan, after which the last pivot is the last coefficient's information. */
static void take_step(equations *sums, long double *beta)
{
    const size_t order = sums->order;
    for (size_t a = 0; a < order; a++)
        for (size_t b = 0; b < order; b++) {
            const long double times = a == b ? 0 : sums->matrix[b][a] / sums->matrix[a][a];
            for (size_t c = a; c <= order; c++)
                sums->matrix[b][c] -= times * sums->matrix[a][c];
        }
    for (size_t a = 0; a < order; a++)
        beta[a] += sums->matrix[a][order] / sums->matrix[a][a];
}

/* Textbook Newton steps in extended precision. */
static ock_test plain_test(const problem *made, const ock_sample *sample, size_t kept,
                           size_t column)
{
    const bool binomial = made->data.family == OCK_BINOMIAL;
    long double beta[MOST_ORDER] = {0};
    equations sums;
    for (int iteration = 0; iteration < (binomial ? 9 : 2); iteration++) {
        sums = equations_at(made, sample, kept, column, beta);
        take_step(&sums, beta);
    }
    const double df = binomial ? INFINITY : (double)(sums.rows - sums.order);
    const long double variance = binomial ? 1 : sums.rss / df;
    ock_test test = {(double)beta[kept + 1],
                     (double)sqrtl(variance / sums.matrix[kept + 1][kept + 1]),
                     .rows = (uint32_t)sums.rows};
    test.log_p = ock_t_log_p(test.estimate / test.se, df);
    return test;
}

/* By response and then by column, without the joint tests. `plain` names fast paths to switch off.
 */
static ock_test *tests_by(const ock_sample *sample, ock_screen_plan plan, const char *plain,
                          int threads, ock_arena *arena)
{
    const size_t columns = sample->data->column_count;
    const size_t count = columns * ock_max(1, plan.response_count);
    ock_test *tests = OCK_NEW(arena, ock_test, count);
    ock_executor executor = ock_executor_threaded(threads);
    OCK_SCOPED(ock_tests, found);
    ock_fast_paths_test(plain);
    assert_ok(ock_test_terms(sample, plan, &executor, &found, &test_error));
    for (size_t i = 0; i < count; i++)
        tests[i].log_p = NAN;
    const ock_test *test = (const ock_test *)found.reported.data;
    for (size_t left = found.reported.size; left > 0; left -= sizeof *test, test++)
        if (!(test->flags & OCK_TEST_JOINT))
            tests[test->response * columns + test->column] = *test;
    return tests;
}

static ock_test *tests_of(const ock_sample *sample, int threads, ock_arena *arena)
{
    return tests_by(sample, (ock_screen_plan){.statistic = OCK_STATISTIC_WALD}, "", threads, arena);
}

static void assert_plain_tests(const problem *made, const ock_sample *sample, size_t kept)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_test *tests = tests_of(sample, 1, &arena);
    const double if_logistic = sample->count < 2000 ? 1e-7 : 3e-7;
    const double tolerance = made->data.family == OCK_BINOMIAL ? if_logistic : 1e-11;
    size_t compared = 0;
    for (size_t j = kept; j < made->data.column_count; j++) {
        if (tests[j].flags & OCK_TEST_FIRTH)
            continue;
        const ock_test wanted = plain_test(made, sample, kept, j);
        assert_int_equal(tests[j].rows, wanted.rows);
        assert_within(tests[j].estimate, wanted.estimate,
                      tolerance * (wanted.se + fabs(wanted.estimate)));
        assert_close(tests[j].se, wanted.se, tolerance);
        assert_within(tests[j].log_p, wanted.log_p, 4 * tolerance * (1 - wanted.log_p));
        compared++;
    }
    assert_true(2 * compared > made->data.column_count - kept);
    assert_true(kept == 0 || isnan(tests[0].log_p));
}

static void assert_same_test(ock_test got, ock_test wanted, double tolerance)
{
    assert_int_equal(got.rows, wanted.rows);
    assert_int_equal(got.flags, wanted.flags);
    assert_int_equal(isnan(got.se), isnan(wanted.se));
    assert_int_equal(isnan(got.log_p), isnan(wanted.log_p));
    if (isnan(wanted.log_p))
        return;
    assert_close(got.se, wanted.se, tolerance);
    assert_within(got.estimate, wanted.estimate, tolerance * (wanted.se + fabs(wanted.estimate)));
    assert_within(got.log_p, wanted.log_p, 100 * tolerance * (1 - wanted.log_p));
}

static void assert_as_plain(const ock_sample *sample, ock_screen_plan plan, size_t kept,
                            double tolerance)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t columns = sample->data->column_count;
    const ock_test *whole = tests_by(sample, plan, "all", 1, &arena);
    const ock_test *tests = tests_by(sample, plan, "", 1, &arena);
    for (size_t i = 0; i < columns * ock_max(1, plan.response_count); i++)
        if (i % columns >= kept)
            assert_same_test(tests[i], whole[i], tolerance);
}

static void assert_whole_fits(const ock_sample *sample, size_t kept, double tolerance)
{
    assert_as_plain(sample, (ock_screen_plan){.statistic = OCK_STATISTIC_WALD}, kept, tolerance);
    assert_as_plain(sample, (ock_screen_plan){0}, kept, tolerance);
}

static ock_sample resample(problem *made, size_t most_copies, ock_arena *arena)
{
    ock_sample part = made->sample;
    uint32_t *copies = OCK_NEW(arena, uint32_t, part.count);
    for (size_t i = 0; i < part.count; i++)
        copies[i] = (uint32_t)ock_random_below(&made->random, most_copies + 1);
    if (most_copies > 0)
        assert_ok(ock_sample_take(&made->sample, copies, arena, &part, &test_error));
    return part;
}

static void punch_holes(problem *made, size_t first, double share)
{
    for (size_t i = first * made->data.rows; i < made->data.column_count * made->data.rows; i++)
        made->x[i] = ock_random_uniform(&made->random) < share ? NAN : made->x[i];
}

/* The seed runs through each mix of family, weights, form, missing values and resampling. */
static void tests_equal_whole_fits_on_complete_rows(void **state)
{
    (void)state;
    static const size_t kept_counts[] = {0, 1, 3, 6, 14};
    for (uint64_t seed = 0; seed < 48; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t kept = kept_counts[seed % 5];
        const problem_spec spec = {seed, 401 + 7 * seed,         kept + 11,
                                   0.4,  ock_families[seed & 1], seed & 2};
        problem *made = make_problem(spec, &arena);
        keep_first(made, kept);
        if (seed & 4)
            pack_genotypes(made, kept, seed & 8 ? 0.05 : 0, &arena);
        else
            punch_holes(made, kept, seed & 8 ? 0.05 : 0);
        const ock_sample sample = resample(made, seed / 16, &arena);
        assert_plain_tests(made, &sample, kept);
    }
}

/* Few rows give constant and separated genotypes too. */
static void genotypes_without_covariates_equal_whole_fits(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 48; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t n = 30 + seed * seed * seed / 20;
        problem *made =
            make_problem((problem_spec){seed, n, 19, 0.3, ock_families[seed & 1], false}, &arena);
        pack_genotypes(made, 0, seed & 2 ? 0.1 : 0, &arena);
        const ock_sample sample = resample(made, seed % 3, &arena);
        assert_whole_fits(&sample, 0, seed & 1 ? 1e-7 : 1e-11);
    }
}

/* A limit on the p-values that are reported lets least squares pass over most tests. */
static void each_fast_path_runs_and_agrees(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        ock_family family;
        double report_below, tolerance;
    } cases[] = {
        {"screen.projection", OCK_GAUSSIAN, 0, 1e-11}, {"screen.projection", OCK_BINOMIAL, 0, 1e-7},
        {"screen.packed", OCK_GAUSSIAN, 0, 1e-11},     {"screen.counts", OCK_BINOMIAL, 0, 1e-7},
        {"screen.sift", OCK_GAUSSIAN, 0.2, 1e-11},     {"screen.sparse", OCK_GAUSSIAN, 0, 1e-11}};
    for (size_t c = 0; c < OCK_COUNT(cases); c++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t columns = 24, kept = strcmp(cases[c].name, "screen.counts") == 0 ? 0 : 2;
        problem *made =
            make_problem((problem_spec){c, 400, columns, 0.3, cases[c].family, false}, &arena);
        keep_first(made, kept);
        if (strcmp(cases[c].name, "screen.sparse") == 0) {
            thin_columns(made, kept, 0.2);
            store_sparsely(made, kept, &arena);
        } else {
            pack_genotypes(made, kept, 0.02, &arena);
        }
        const ock_screen_plan plan = {.statistic = OCK_STATISTIC_WALD,
                                      .report_below = cases[c].report_below};
        const ock_test *plain = tests_by(&made->sample, plan, cases[c].name, 1, &arena);
        const ock_test *fast = tests_by(&made->sample, plan, "", 1, &arena);
        require(ock_fast_path_uses(cases[c].name) > 0, "%s did not run\n", cases[c].name);
        size_t reported = 0;
        for (size_t j = kept; j < columns; j++) {
            assert_same_test(fast[j], plain[j], cases[c].tolerance);
            reported += !isnan(plain[j].log_p);
        }
        assert_true(reported > 0);
    }
}

static void weak_logistic_effects_on_many_rows_are_exact(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    problem *made = make_problem((problem_spec){3, 6001, 22, 0.3, OCK_BINOMIAL, false}, &arena);
    for (size_t i = 0; i < made->data.rows; i++)
        made->y[i] = ock_random_uniform(&made->random) < 1 / (1 + exp(2 - made->x[i]));
    keep_first(made, 2);
    pack_genotypes(made, 2, 0.01, &arena);
    assert_plain_tests(made, &made->sample, 2);
}

/* Heavy tails, near copies of a covariate, rare values, many gaps and very uneven weights. */
static void make_awkward(problem *made)
{
    const size_t n = made->data.rows;
    double *x = made->x, *weights = (double *)made->sample.weights;
    for (size_t i = 0; i < n; i++) {
        const double draw = ock_random_uniform(&made->random);
        x[2 * n + i] /= draw;
        x[3 * n + i] = x[i] + 0.02 * x[3 * n + i];
        x[4 * n + i] = x[i] + 1e-6 * x[4 * n + i];
        x[5 * n + i] = x[5 * n + i] > 2;
        x[6 * n + i] = draw < 0.8 ? NAN : x[6 * n + i];
        x[7 * n + i] = x[i] > 0 ? NAN : x[7 * n + i];
        x[8 * n + i] = made->y[i] + 0.3 * x[8 * n + i];
        if (weights)
            weights[i] = exp(6 * ock_random_uniform(&made->random));
    }
}

static void the_quick_ways_agree_with_whole_fits_on_awkward_columns(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t n = 12 + seed * seed;
        problem *made =
            make_problem((problem_spec){seed, n, 10, 0, ock_families[seed & 1], seed & 2}, &arena);
        keep_first(made, 2);
        make_awkward(made);
        assert_whole_fits(&made->sample, 2, seed & 1 ? 5e-7 : 1e-10);
    }
}

/* Their basis is then not quite orthogonal. */
static void nearly_collinear_covariates_lose_no_more_digits(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    const size_t n = 300;
    problem *made = make_problem((problem_spec){12, n, 9, 0.3, OCK_GAUSSIAN, false}, &arena);
    keep_first(made, 3);
    for (size_t i = 0; i < n; i++)
        made->x[n + i] = made->x[i] + 1e-6 * made->x[n + i];
    assert_whole_fits(&made->sample, 3, 1e-8);
}

static void a_kept_genotype_drops_the_rows_that_lack_it(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    problem *made = make_problem((problem_spec){.seed = 4, .rows = 203, .columns = 8}, &arena);
    keep_first(made, 2);
    pack_genotypes(made, 1, 0.1, &arena);
    assert_plain_tests(made, &made->sample, 2);
}

static void constant_and_aliased_columns_are_not_tests(void **state)
{
    (void)state;
    for (size_t f = 0; f < 2; f++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t n = 150;
        problem *made = make_problem((problem_spec){5, n, 7, 0, ock_families[f], false}, &arena);
        keep_first(made, 2);
        for (size_t i = 0; i < n; i++) {
            made->x[2 * n + i] = 7;
            made->x[3 * n + i] = 3 * made->x[i] - made->x[n + i];
            made->x[4 * n + i] = NAN;
            made->x[5 * n + i] = i < 2 ? (double)i : NAN;
        }
        OCK_SCOPED(ock_tests, found);
        ock_executor executor = ock_executor_threaded(1);
        assert_ok(
            ock_test_terms(&made->sample, (ock_screen_plan){0}, &executor, &found, &test_error));
        assert_int_equal(found.counts.tested, 1);
        assert_int_equal(found.counts.untested, 4);
        assert_int_equal(tests_of(&made->sample, 1, &arena)[4].rows, 0);
    }
}

static void a_covariate_that_is_constant_on_the_complete_rows_is_left_out(void **state)
{
    (void)state;
    for (size_t f = 0; f < 2; f++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t n = 120;
        problem *made = make_problem((problem_spec){6, n, 2, 0, ock_families[f], false}, &arena);
        keep_first(made, 1);
        for (size_t i = 0; i < n; i++) {
            made->x[i] = i < 30;
            made->x[n + i] = i < 30 ? NAN : made->x[n + i];
        }
        const ock_test got = tests_of(&made->sample, 1, &arena)[1];
        const ock_test wanted = plain_test(made, &made->sample, 0, 1);
        assert_close(got.estimate, wanted.estimate, 1e-8);
        assert_close(got.log_p, wanted.log_p, 1e-8);
    }
}

static void huge_means_and_scales_change_no_statistic(void **state)
{
    (void)state;
    for (size_t f = 0; f < 2; f++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t n = 300;
        problem *made = make_problem((problem_spec){7, n, 4, 0.5, ock_families[f], false}, &arena);
        keep_first(made, 1);
        for (size_t i = 0; i < 4 * n; i++)
            made->x[i] = round(made->x[i] * 1024) / 1024;
        punch_holes(made, 1, 0.03);
        const ock_test *before = tests_of(&made->sample, 1, &arena);
        for (size_t i = 0; i < 4 * n; i++)
            made->x[i] = i < 2 * n ? made->x[i] + 1e9 : made->x[i] * (i < 3 * n ? 1e-60 : 1e60);
        const ock_test *after = tests_of(&made->sample, 1, &arena);
        for (size_t j = 1; j < 4; j++)
            assert_close(after[j].log_p, before[j].log_p, 1e-6);
    }
}

/* In a 2 x 2 table Firth's estimate is the log odds ratio with 1/2 added to each cell. */
static void separation_gets_firths_fit(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    problem *made = make_problem((problem_spec){8, 50, 1, 0, OCK_BINOMIAL, false}, &arena);
    for (size_t i = 0; i < 50; i++) {
        made->x[i] = i < 4;
        made->y[i] = i < 18;
    }
    const ock_test test = tests_of(&made->sample, 1, &arena)[0];
    assert_true(test.flags & OCK_TEST_FIRTH);
    assert_close(test.estimate, log(4.5 / 0.5 / (14.5 / 32.5)), 1e-7);
    assert_close(test.se, sqrt(5 * 5 / (4 * 4.5 * 0.5) + 47 * 47 / (46 * 14.5 * 32.5)), 1e-7);
}

static void threads_change_no_bit(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    problem *made = make_problem((problem_spec){9, 130, 700, 0, OCK_BINOMIAL, false}, &arena);
    keep_first(made, 2);
    pack_genotypes(made, 2, 0.02, &arena);
    assert_memory_equal(tests_of(&made->sample, 1, &arena), tests_of(&made->sample, 3, &arena),
                        700 * sizeof(ock_test));
}

static ock_status fit_all(const ock_selector *selector, const ock_sample *sample,
                          const ock_path *guide, ock_executor *executor, ock_path *path,
                          ock_error *error)
{
    (void)selector;
    (void)guide;
    return ock_least_squares(sample, NULL, sample->data->column_count, executor->threads, 0, path,
                             error);
}

static void the_shortlist_has_whole_terms_parents_and_kept_terms(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    const size_t n = 200;
    problem *made = make_problem((problem_spec){.seed = 10, .rows = n, .columns = 12}, &arena);
    for (size_t i = 0; i < n; i++)
        made->y[i] = made->x[5 * n + i] + made->x[10 * n + i] + 0.1 * made->x[11 * n + i];
    keep_first(made, 1);
    join_terms(made, 4, 3);
    add_parent(made, made->columns[10].term, 2);
    const ock_selector inner = {&(const ock_selector_ops){.fit = fit_all}};
    const ock_selector *selector = ock_screened(&inner, (ock_shortlisting){.top = 2}, &arena);
    ock_executor executor = ock_executor_threaded(1);
    OCK_SCOPED(ock_path, path);
    assert_ok(selector->ops->fit(selector, &made->sample, NULL, &executor, &path, &test_error));
    static const size_t wanted[] = {0, 2, 4, 5, 6, 10};
    assert_int_equal(path.models[0].size, OCK_COUNT(wanted));
    assert_memory_equal(path.models[0].columns, wanted, sizeof wanted);
}

/* Rare indicators that hold no, some or mostly events; then counts or uneven weights, and outliers.
 */
static problem *make_rare(uint64_t seed, ock_arena *arena)
{
    const size_t n = 2000 + seed % 7 * 400, columns = 10;
    problem *made =
        make_problem((problem_spec){seed, n, columns, 0, OCK_BINOMIAL, seed & 1}, arena);
    double *x = made->x, *weights = (double *)made->sample.weights;
    for (size_t i = 0; i < n; i++) {
        const double draw = ock_random_uniform(&made->random);
        made->y[i] = ock_random_uniform(&made->random) < 1 / (1 + exp(4 - x[i] / 2));
        for (size_t j = 2; j < columns - 1; j++) {
            const double share =
                made->y[i] != 0 ? 0.01 * (double)(j * j % 5 * j) : 3e-4 * pow(2, j);
            x[j * n + i] = ock_random_uniform(&made->random) < share ? 1 + (draw < 0.1) : 0;
        }
        x[(columns - 1) * n + i] /= draw * draw;
        if (weights)
            weights[i] = seed & 2 ? pow(1e5, draw) : ceil(50 * draw * draw);
    }
    keep_first(made, 2);
    punch_holes(made, 2, seed & 4 ? 0.01 : 0);
    return made;
}

static void rare_columns_and_few_events_get_their_whole_fits(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 16; seed++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made = make_rare(seed, &arena);
        bool *is_variant = memset(OCK_NEW(&arena, bool, 10), true, 10);
        assert_whole_fits(&made->sample, 2, 1e-6);
        assert_as_plain(&made->sample, (ock_screen_plan){.is_variant = is_variant}, 2, 1e-6);
        const ock_test *tests = tests_of(&made->sample, 1, &arena);
        for (size_t j = 2; j < 10; j++)
            assert_true(tests[j].se > 0 || j < 4); /* the rarest may have no carrier */
    }
}

/* Fisher's test, with the tails taken at equal distances from the mean. */
static double exact_p(size_t rows, size_t events, size_t carriers, size_t both)
{
    const double mean = (double)(carriers * events) / (double)rows;
    double p = 0;
    for (size_t k = 0; k <= ock_min(carriers, events); k++)
        if (fabs((double)k - mean) >= fabs((double)both - mean) - 1e-9)
            p += exp(ock_log_choose((double)carriers, (double)k) +
                     ock_log_choose((double)(rows - carriers), (double)(events - k)) -
                     ock_log_choose((double)rows, (double)events));
    return p;
}

static void the_score_test_is_near_the_exact_one_for_few_carriers(void **state)
{
    (void)state;
    static const size_t tables[][2] = {{1, 1},  {2, 2},  {5, 1},   {5, 2},   {5, 5},
                                       {20, 2}, {20, 4}, {100, 5}, {100, 9}, {300, 12}};
    const size_t n = 10000, events = 100;
    OCK_SCOPED(ock_arena, arena);
    problem *made =
        make_problem((problem_spec){1, n, OCK_COUNT(tables), 0, OCK_BINOMIAL, false}, &arena);
    for (size_t i = 0; i < n; i++) {
        made->y[i] = i < events;
        for (size_t j = 0; j < OCK_COUNT(tables); j++)
            made->x[j * n + i] = i < tables[j][1] || i >= n - tables[j][0] + tables[j][1];
    }
    const ock_test *tests = tests_by(&made->sample, (ock_screen_plan){0}, "", 1, &arena);
    for (size_t j = 0; j < OCK_COUNT(tables); j++) {
        const double exact = log(exact_p(n, events, tables[j][0], tables[j][1]));
        assert_within(tests[j].log_p, exact + 0.15, 0.3);
        assert_close(ock_normal_log_p(tests[j].statistic), tests[j].log_p, 1e-9);
    }
}

static void sparse_columns_give_the_tests_of_dense_ones(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 12; seed++) {
        OCK_SCOPED(ock_arena, arena);
        problem *made = make_problem(
            (problem_spec){seed, 500, 12, 0, ock_families[seed & 1], seed & 2}, &arena);
        keep_first(made, 2);
        thin_columns(made, 4, 0.2);
        punch_holes(made, 2, 0.01);
        store_sparsely(made, 2, &arena);
        const ock_sample sample = resample(made, seed / 4, &arena);
        assert_plain_tests(made, &sample, 2);
        assert_true(ock_fast_path_uses("screen.sparse") > 0);
    }
}

static double loss_of(const ock_sample *sample, const size_t *columns, size_t count)
{
    OCK_SCOPED(ock_path, path);
    assert_ok(ock_glm_fit(sample, columns, count, (ock_glm_options){0}, 0, &path, &test_error));
    return path.models->loss;
}

static void a_wide_term_gets_one_test_in_any_family(void **state)
{
    (void)state;
    for (const ock_family *family = ock_families; *family; family++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t n = 300;
        problem *made = make_problem((problem_spec){11, n, 5, 0.3, *family, true}, &arena);
        if (!(*family)->quadratic && !(*family)->by_class)
            add_offset(made, &arena);
        keep_first(made, 1);
        join_terms(made, 1, 3);
        const double null = loss_of(&made->sample, NULL, 1), full = loss_of(&made->sample, NULL, 4);
        const double df = 3 * (double)((*family)->by_class ? made->data.classes - 1 : 1);
        const double wanted =
            (*family)->quadratic
                ? ock_f_log_p((null / full - 1) * (double)(n - 5) / 3, 3, (double)(n - 5))
                : ock_chi_squared_log_p(null - full, df);
        ock_screening found;
        ock_executor executor = ock_executor_threaded(1);
        assert_ok(ock_screen(&made->sample, (ock_testing){.level = 0.05, .fixed_dispersion = true},
                             &executor, &arena, &found, &test_error));
        for (size_t j = 1; j < 4; j++) {
            assert_close(found.log_p[j], wanted, 1e-6);
            assert_int_equal(found.significant[j], wanted + M_LN2 <= log(0.05));
        }
        assert_true(found.log_p[4] <= 0);
    }
}

/* Every ninth response lacks some rows of its own, and every tenth is binary. */
static ock_screen_plan draw_responses(problem *made, size_t count, ock_arena *arena)
{
    const size_t n = made->data.rows, columns = made->data.column_count;
    ock_response *responses = OCK_NEW(arena, ock_response, count);
    for (size_t m = 0; m < count; m++) {
        double *y = OCK_NEW(arena, double, n);
        for (size_t i = 0; i < n; i++) {
            const double x = made->x[m % columns * n + i], draw = ock_random_uniform(&made->random);
            y[i] = (isnan(x) ? 0 : x / 8) + (m == 1 ? 0 : draw);
            y[i] = m % 9 == 8 && (i + m) % 17 == 0 ? NAN : m % 10 == 9 ? draw < 0.4 : y[i];
        }
        responses[m] =
            (ock_response){ock_families[m % 10 == 9], y, 0, (double)m / 8, (double)m / 8 + 3};
    }
    return (ock_screen_plan){.response_count = count, .responses = responses};
}

static void many_responses_give_the_tests_of_each(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 4; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t columns = 14, count = 131;
        problem *made =
            make_problem((problem_spec){seed, 151, columns, 0.3, NULL, seed & 1}, &arena);
        keep_first(made, 2);
        if (seed & 2)
            pack_genotypes(made, 2, 0.01, &arena);
        else
            punch_holes(made, 8, 0.05);
        ock_screen_plan plan = draw_responses(made, count, &arena);
        assert_as_plain(&made->sample, plan, 2, 1e-6);
        const ock_test *all = tests_by(&made->sample, plan, "", 1, &arena);
        plan.report_below = 0.02;
        const ock_test *exactly = tests_by(&made->sample, plan, "screen.quantised", 1, &arena);
        const ock_test *roughly = tests_by(&made->sample, plan, "", 1, &arena);
        assert_true(ock_fast_path_uses("screen.quantised") > 0);
        plan.report_below = 0;
        plan.positions = (double[]){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13};
        const ock_test *near = tests_by(&made->sample, plan, "", 1, &arena);
        const ock_test none = {.log_p = NAN};
        for (size_t i = 0; i < columns * count; i++) {
            const size_t response = i / columns;
            const bool is_near = fabs((double)(i % columns) - (double)response / 8 - 1.5) <= 1.5;
            assert_same_test(exactly[i], all[i].log_p <= log(0.02) ? all[i] : none, 1e-9);
            assert_same_test(roughly[i], exactly[i], 1e-9);
            assert_same_test(near[i], is_near ? all[i] : none, 1e-9);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tests_equal_whole_fits_on_complete_rows),
        cmocka_unit_test(genotypes_without_covariates_equal_whole_fits),
        cmocka_unit_test(each_fast_path_runs_and_agrees),
        cmocka_unit_test(weak_logistic_effects_on_many_rows_are_exact),
        cmocka_unit_test(the_quick_ways_agree_with_whole_fits_on_awkward_columns),
        cmocka_unit_test(nearly_collinear_covariates_lose_no_more_digits),
        cmocka_unit_test(a_kept_genotype_drops_the_rows_that_lack_it),
        cmocka_unit_test(constant_and_aliased_columns_are_not_tests),
        cmocka_unit_test(a_covariate_that_is_constant_on_the_complete_rows_is_left_out),
        cmocka_unit_test(huge_means_and_scales_change_no_statistic),
        cmocka_unit_test(separation_gets_firths_fit),
        cmocka_unit_test(rare_columns_and_few_events_get_their_whole_fits),
        cmocka_unit_test(the_score_test_is_near_the_exact_one_for_few_carriers),
        cmocka_unit_test(sparse_columns_give_the_tests_of_dense_ones),
        cmocka_unit_test(a_wide_term_gets_one_test_in_any_family),
        cmocka_unit_test(many_responses_give_the_tests_of_each),
        cmocka_unit_test(threads_change_no_bit),
        cmocka_unit_test(the_shortlist_has_whole_terms_parents_and_kept_terms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
