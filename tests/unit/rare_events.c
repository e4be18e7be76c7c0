/* Every method against an independent solver, on logistic problems that strain Newton's method:
 * 2,000 to 200,000 rows, rare events, rare indicators, counts as weights, weights over five orders
 * of magnitude, and outliers. `test_rare_events FIRST COUNT` checks other seeds. */
#include <stdio.h>

#include "base/arena.h"
#include "base/fast_paths.h"
#include "base/random.h"
#include "ockham/ockham.h"
#include "support/check.h"
#include "support/reference_logistic.h"

enum { WIDTH = REFERENCE_COLUMNS, MASKS = 1 << WIDTH, ALL = MASKS - 1, FOLDS = 3 };
enum { COMMON, MARKER, A, B, RARE };

static const char *const names[WIDTH] = {"common", "marker", "a", "b", "rare"};
static const double LAMBDA = 0.002;

typedef struct {
    uint64_t seed;
    logistic_data data;
    reference_fit fits[MASKS];
    double *folds;      /* NULL, or a column of them */
    ock_result *result; /* of the last run */
    ock_arena arena;
} trial;

static void trial_free(trial *self)
{
    ock_result_destroy(self->result);
    ock_arena_free(&self->arena);
}

static double between(ock_random *random, double least, double most)
{
    return least + (most - least) * ock_random_uniform(random);
}

static void draw_columns(const logistic_data *data, ock_random *random)
{
    ock_random_normals(random, data->rows, data->x[A]);
    ock_random_normals(random, data->rows, data->x[B]);
    for (size_t i = 0; i < data->rows; i++)
        data->x[COMMON][i] = ock_random_uniform(random) < 0.3;
    for (size_t j = MARKER; j <= RARE; j += RARE - MARKER)
        for (size_t left = 3 + ock_random_below(random, 22); left > 0; left--)
            data->x[j][ock_random_below(random, data->rows)] = 1;
}

static void draw(trial *self, size_t rows)
{
    ock_random random = ock_random_stream(self->seed, "rare events", 0);
    logistic_data *data = &self->data;
    data->rows = rows ? rows : (size_t)(2000 * pow(100, pow(ock_random_uniform(&random), 10)));
    for (size_t j = 0; j < WIDTH; j++)
        data->x[j] = OCK_NEW(&self->arena, double, data->rows);
    data->y = OCK_NEW(&self->arena, double, data->rows);
    data->w = OCK_NEW(&self->arena, double, data->rows);
    draw_columns(data, &random);
    double slopes[WIDTH] = {[A] = 0.4};
    slopes[COMMON] = between(&random, 1, 4);
    slopes[MARKER] = between(&random, 3, 7);
    slopes[RARE] = between(&random, -1, 7);
    const double level = between(&random, -7, -3);
    for (size_t i = 0; i < data->rows; i++) {
        double linear = level;
        for (size_t j = 0; j < WIDTH; j++)
            linear += slopes[j] * data->x[j][i];
        data->y[i] = i < 6 || ock_random_uniform(&random) < 1 / (1 + exp(-linear));
        const bool counted = self->seed % 4 == 1 && data->y[i] + data->x[MARKER][i] == 0;
        data->w[i] = counted               ? floor(between(&random, 1, 300))
                     : self->seed % 4 == 2 ? pow(10, between(&random, -2.5, 2.5))
                                           : 1;
    }
    for (size_t j = A; self->seed % 3 == 2 && j <= B; j++) {
        /* In the row of a rare indicator, it would call for a slope beyond the reference's steps.
         */
        const size_t row = ock_random_below(&random, j == A ? 12 : data->rows);
        if (data->x[MARKER][row] + data->x[RARE][row] == 0)
            data->x[j][row] *= pow(10, between(&random, 2, 7));
    }
}

/* Each model starts from the one without its last column. */
static void fit_all_models(trial *self)
{
    self->fits[0] = fit_reference(&self->data, 0, (reference_fit){.beta = {-4}});
    for (unsigned last = 1; last < MASKS; last *= 2)
        for (unsigned rest = 0; rest < last; rest++)
            self->fits[last | rest] = fit_reference(&self->data, last | rest, self->fits[rest]);
}

/* `settings` are keys and values, ending in NULL. */
static ock_status run(trial *self, const char *command, const char *const *settings)
{
    static const char *const usual[] = {"response", "y", "weights", "w", "threads", "1", NULL};
    ock_job *job = ock_job_create();
    assert_ok(ock_job_set(job, "command", command, &test_error));
    for (const char *const *pair = usual; *pair; pair += 2)
        assert_ok(ock_job_set(job, pair[0], pair[1], &test_error));
    for (const char *const *pair = settings; pair && *pair; pair += 2)
        assert_ok(ock_job_set(job, pair[0], pair[1], &test_error));
    assert_ok(ock_job_add_column(job, "y", self->data.y, self->data.rows, &test_error));
    assert_ok(ock_job_add_column(job, "w", self->data.w, self->data.rows, &test_error));
    for (size_t j = 0; j < WIDTH; j++)
        assert_ok(ock_job_add_column(job, names[j], self->data.x[j], self->data.rows, &test_error));
    if (self->folds)
        assert_ok(ock_job_add_column(job, "fold", self->folds, self->data.rows, &test_error));
    ock_result_destroy(self->result);
    const ock_status status = ock_run(job, &self->result, &test_error);
    ock_job_destroy(job);
    return status;
}

static const ock_table *table_of(const trial *self, const char *name)
{
    const ock_table *table = NULL;
    assert_ok(ock_result_table(self->result, name, &table, &test_error));
    return table;
}

/* Of terms joined by " + ". */
static unsigned mask_of(const char *terms)
{
    char padded[64], word[16];
    unsigned mask = 0;
    snprintf(padded, sizeof padded, " %s ", terms ? terms : "");
    for (size_t j = 0; j < WIDTH; j++) {
        snprintf(word, sizeof word, " %s ", names[j]);
        mask |= (strstr(padded, word) != NULL) << j;
    }
    return mask;
}

static void assert_loss(const trial *self, double loss, unsigned mask, const char *what)
{
    const double least = self->fits[mask].deviance;
    require(fabs(loss - least) <= 1e-7 * least, "seed %d, %s, columns %#x: %.10g, not %.10g\n",
            (int)self->seed, what, mask, loss, least);
}

/* Whether some whole multiples of the constant and the indicators in `mask` separate the classes.
 */
static bool separate_without(const trial *self, unsigned mask, size_t fold)
{
    static const int indicators[] = {COMMON, MARKER, RARE};
    bool present[8][2] = {0};
    for (size_t i = 0; i < self->data.rows; i++) {
        int cell = 0;
        for (int k = 0; k < 3; k++)
            cell |= (mask >> indicators[k] & 1 && self->data.x[indicators[k]][i] != 0) << k;
        present[cell][self->data.y[i] != 0] |= i % FOLDS != fold;
    }
    for (int code = 0; code < 625; code++) {
        const int d[4] = {code % 5 - 2, code / 5 % 5 - 2, code / 25 % 5 - 2, code / 125 - 2};
        bool gains = false, loses = false;
        for (int cell = 0; cell < 8; cell++) {
            const int move = d[3] + d[0] * (cell & 1) + d[1] * (cell >> 1 & 1) + d[2] * (cell >> 2);
            gains |= move != 0 && present[cell][move > 0];
            loses |= move != 0 && present[cell][move < 0];
        }
        if (gains && !loses)
            return true;
    }
    return false;
}

static bool indicators_separate(const trial *self, unsigned mask)
{
    return separate_without(self, mask, FOLDS);
}

static void check_fit(trial *self)
{
    assert_ok(run(self, "fit", NULL));
    assert_loss(self, ock_result_number(self->result, "loss"), ALL, "fit");
    require(ock_result_number(self->result, "unconverged") == 0 &&
                ock_result_number(self->result, "separated") == indicators_separate(self, ALL),
            "seed %d: fit has the wrong flags\n", (int)self->seed);
}

static void check_step(trial *self)
{
    assert_ok(run(self, "step", NULL));
    const ock_table *steps = table_of(self, "steps");
    unsigned before = 0, after = 0;
    for (size_t row = 1; row < ock_table_rows(steps); row++) {
        if (ock_table_number(steps, "step", row) > ock_table_number(steps, "step", row - 1))
            before = after;
        const unsigned mask = before ^ mask_of(ock_table_text(steps, "term", row));
        assert_loss(self, ock_table_number(steps, "loss", row), mask, "step");
        after = ock_table_number(steps, "taken", row) == 1 ? mask : after;
    }
}

static void check_subset(trial *self)
{
    assert_ok(run(self, "subset", NULL));
    const ock_table *models = table_of(self, "models");
    assert_int_equal(ock_table_rows(models), WIDTH + 1);
    for (int size = 1; size <= WIDTH; size++) {
        const double loss = ock_table_number(models, "loss", size);
        unsigned best = mask_of(ock_table_text(models, "terms", size));
        assert_loss(self, loss, best, "subset's own model");
        for (unsigned mask = 0; mask < MASKS; mask++)
            if (__builtin_popcount(mask) == size &&
                self->fits[mask].deviance < self->fits[best].deviance)
                best = mask;
        assert_loss(self, loss, best, "subset");
        require(ock_table_number(models, "proved", size) == 1, "seed %d\n", (int)self->seed);
    }
}

static void check_screen(trial *self)
{
    assert_ok(run(self, "screen", (const char *const[]){"keep", "common", NULL}));
    const ock_table *tests = table_of(self, "tests");
    for (size_t row = 0, j = MARKER; j < WIDTH; row++, j++) {
        const unsigned mask = 1U << COMMON | 1U << j;
        const double miss = ock_table_number(tests, "estimate", row) - self->fits[mask].beta[j + 1];
        /* Rows that the kept column separates are left out, and the rest are tested as usual. */
        const bool separated = indicators_separate(self, 1U << COMMON)
                                   ? ock_table_number(tests, "firth", row) == 1
                                   : indicators_separate(self, mask);
        require(ock_table_number(tests, "p", row) >= 0 &&
                    ock_table_number(tests, "firth", row) == separated &&
                    (separated || fabs(miss) < 1e-3 * ock_table_number(tests, "se", row)),
                "seed %d: screen misses %s by %g\n", (int)self->seed, names[j], miss);
    }
}

/* The worst violation of the elastic net's optimality conditions, on standardised columns. */
static double violation(const logistic_data *data, const double *beta, double alpha)
{
    double score[WIDTH + 1], weight = 0;
    reference_score(data, beta, score);
    for (size_t i = 0; i < data->rows; i++)
        weight += data->w[i];
    double worst = fabs(score[0]) / weight;
    for (size_t j = 0; j < WIDTH; j++) {
        double mean = 0, variance = 0;
        for (size_t i = 0; i < data->rows; i++)
            mean += data->w[i] * data->x[j][i] / weight;
        for (size_t i = 0; i < data->rows; i++)
            variance += data->w[i] * pow(data->x[j][i] - mean, 2) / weight;
        const double lambda = j > MARKER ? LAMBDA : 0, slope = beta[j + 1] * sqrt(variance);
        const double pull = (score[j + 1] - mean * score[0]) / weight / sqrt(variance) -
                            (1 - alpha) * lambda * slope;
        worst = fmax(worst, slope == 0 ? fabs(pull) - alpha * lambda
                                       : fabs(pull - copysign(alpha * lambda, slope)));
    }
    return worst;
}

static void check_kept_columns(trial *self, const char *method, double alpha)
{
    static const char *const settings[] = {"keep",      "common,marker", "lambda", "0.002",
                                           "criterion", "aic",           NULL};
    if (indicators_separate(self, 1U << COMMON | 1U << MARKER)) {
        assert_refused(run(self, method, settings), "separate");
        return;
    }
    require(run(self, method, settings) == OCK_OK, "seed %d: %s\n", (int)self->seed,
            test_error.message);
    const ock_table *table = table_of(self, "coefficients");
    double beta[WIDTH + 1] = {0};
    for (size_t row = 0; row < ock_table_rows(table); row++)
        beta[__builtin_ffs((int)mask_of(ock_table_text(table, "term", row)))] =
            ock_table_number(table, "estimate", row);
    const double worst = violation(&self->data, beta, alpha);
    require(worst < 1e-5 * LAMBDA, "seed %d: %s misses by %g\n", (int)self->seed, method, worst);
}

/* The default path converges in every fold, to the held-out errors of Newton's method at each λ. */
static void check_ridge_path(trial *self)
{
    static const char *const settings[] = {"keep", "common,marker", "fold-column", "fold", NULL};
    for (size_t fold = 0; fold < FOLDS; fold++)
        if (separate_without(self, 1U << COMMON | 1U << MARKER, fold))
            return; /* that fold has no fit to converge to */
    self->folds = OCK_NEW(&self->arena, double, self->data.rows);
    for (size_t i = 0; i < self->data.rows; i++)
        self->folds[i] = (double)(i % FOLDS);
    ock_fast_paths_test("ridge.lockstep,ridge.knots");
    assert_ok(run(self, "ridge", settings));
    ock_result *plain = self->result;
    const ock_table *expected = table_of(self, "path");
    self->result = NULL;
    ock_fast_paths_test("");
    assert_ok(run(self, "ridge", settings));
    const ock_table *path = table_of(self, "path");
    for (size_t row = 0; row < ock_table_rows(path); row++) {
        const double cv = ock_table_number(path, "cv", row),
                     kkt = ock_table_number(path, "kkt", row);
        const double miss = cv / ock_table_number(expected, "cv", row) - 1;
        require(fabs(miss) < 1e-6 && kkt < 1e-6, "seed %d, λ %zu: cv is off by %g, kkt is %g\n",
                (int)self->seed, row, miss, kkt);
    }
    assert_true(ock_result_number(self->result, "unconverged") == 0);
    ock_result_destroy(plain);
}

static void check_problem(uint64_t seed, size_t rows)
{
    OCK_SCOPED(trial, self);
    self.seed = seed;
    draw(&self, rows);
    fit_all_models(&self);
    check_fit(&self);
    check_step(&self);
    check_subset(&self);
    check_screen(&self);
    check_kept_columns(&self, "lasso", 1);
    check_kept_columns(&self, "ridge", 0);
    if (self.data.rows < 5000)
        check_ridge_path(&self);
}

static void one_seed(void **state)
{
    check_problem(*(const uint64_t *)*state, 0);
}

static void small_problems(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 24; seed++)
        check_problem(seed, 2000 + 100 * seed);
}

static void far_outliers_in_a_candidate(void **state)
{
    (void)state;
    check_problem(131, 0);
    check_problem(155, 0);
}

static void additions_to_a_separated_model(void **state)
{
    (void)state;
    check_problem(122, 0);
}

static void firths_fit_of_a_light_indicator(void **state)
{
    (void)state;
    check_problem(12502, 0);
}

static void a_large_problem(void **state)
{
    (void)state;
    check_problem(26, 200000);
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_problems), cmocka_unit_test(far_outliers_in_a_candidate),
        cmocka_unit_test(additions_to_a_separated_model),
        cmocka_unit_test(firths_fit_of_a_light_indicator), cmocka_unit_test(a_large_problem)};
    if (count != 3)
        return cmocka_run_group_tests(tests, NULL, NULL);
    uint64_t seed = strtoull(arguments[1], NULL, 10);
    const struct CMUnitTest chosen[] = {cmocka_unit_test_prestate(one_seed, &seed)};
    int failures = 0;
    for (long left = strtol(arguments[2], NULL, 10); left > 0; left--, seed++)
        failures += cmocka_run_group_tests(chosen, NULL, NULL);
    printf("%s seeds, %d failed\n", arguments[2], failures);
    return failures > 0;
}
