/* Conformance of penalised paths: every family, kind of columns and penalty, with the fast paths on
 * and off, against optimality conditions that are worked out here from the dense values. */
#include "support/check.h"

#include <lapacke.h>

#include "base/fast_paths.h"
#include "model/predict.h"
#include "select/ridge.h"
#include "solve/sparse_path.h"
#include "study/validate.h"
#include "support/genotypes.h"
#include "support/lasso.h"
#include "support/sparse.h"

enum { DENSE, GENOTYPES, SPARSE, MOSTLY_ZERO, KINDS };
enum { MOST_WIDTH = 4, MOST_CLASSES = 5 };

static const ock_lasso_settings penalties[] = {
    {.alpha = 1},
    {.alpha = 0.3},
    {.alpha = 0, .ridge_grid = true},
    {.alpha = 1, .grouped = true},
    {.alpha = 0.5, .grouped = true},
    {.alpha = 1, .nonnegative = true},
    {.alpha = 0, .nonnegative = true, .ridge_grid = true},
    {.alpha = 0.8, .unstandardised = true},
    {.alpha = 1, .grouped = true, .unstandardised = true},
};

/* ---- The conditions ---- */

typedef struct {
    const problem *made;
    ock_lasso_settings settings;
    const ock_model *model;
    size_t classes;
    double weight;
    double *centred;   /* the columns, with 0 for a missing value */
    double *residuals; /* by predictor, over the weight */
    double *slopes;    /* by class and column */
} conditions;

static double mean_product(const conditions *at, size_t a, size_t b)
{
    const size_t rows = at->made->data.rows;
    double sum = 0;
    for (size_t i = 0; i < rows; i++)
        sum += ock_sample_weight(&at->made->sample, i) * at->centred[a * rows + i] *
               at->centred[b * rows + i];
    return sum / at->weight;
}

/* The upper triangular R for which the penalty is on R times the slopes of these columns. */
static void find_root(const conditions *at, size_t first, size_t width, double *root)
{
    for (size_t i = 0; i < width * width; i++)
        root[i] = at->settings.unstandardised
                      ? i / width == i % width
                      : mean_product(at, first + i / width, first + i % width);
    root[0] = root[0] > 0 ? root[0] : 1;
    assert_int_equal(LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'U', (int)width, root, (int)width), 0);
}

/* Of one class: the coefficients and the gradient in the penalty's coordinates. */
static void read_block(const conditions *at, size_t first, size_t width, size_t class, double *beta,
                       double *score)
{
    const size_t rows = at->made->data.rows;
    const double *slopes = at->slopes + class * at->made->data.column_count + first;
    double root[MOST_WIDTH * MOST_WIDTH] = {0};
    find_root(at, first, width, root);
    for (size_t c = 0; c < width; c++) {
        beta[c] = score[c] = 0;
        for (size_t i = 0; i < rows; i++)
            score[c] += at->centred[(first + c) * rows + i] * at->residuals[class * rows + i];
        for (size_t d = 0; d < c; d++)
            score[c] -= root[c * width + d] * score[d];
        score[c] /= root[c * width + c];
        for (size_t d = c; d < width; d++)
            beta[c] += root[d * width + c] * slopes[d];
    }
}

static double block_violation(const conditions *at, size_t first, size_t width, size_t class)
{
    const size_t classes = at->settings.grouped ? at->classes : 1;
    const double lambda =
        at->model->lambda * at->made->columns[first].penalty * sqrt((double)width);
    const double l1 = lambda * at->settings.alpha, l2 = lambda - l1;
    double beta[MOST_WIDTH * MOST_CLASSES] = {0}, score[MOST_WIDTH * MOST_CLASSES] = {0};
    double length = 0, squares = 0;
    for (size_t k = 0; k < classes; k++)
        read_block(at, first, width, class + k, beta + k * width, score + k * width);
    for (size_t i = 0; i < classes * width; i++)
        length = hypot(length, beta[i]);
    if (at->settings.nonnegative && beta[0] <= 0)
        return beta[0] < 0 ? INFINITY : score[0] - l1;
    for (size_t i = 0; i < classes * width; i++)
        squares += pow(score[i] - (length > 0 ? l1 / length + l2 : 0) * beta[i], 2);
    return sqrt(squares) - (length > 0 ? 0 : l1);
}

static void centre_columns(conditions *at)
{
    const size_t rows = at->made->data.rows;
    for (size_t j = 0; j < at->made->data.column_count; j++) {
        const double *x = at->made->x + j * rows;
        const double mean =
            OCK_ISA_PICK(ock_columns)->moments(rows, x, at->made->sample.weights).mean;
        for (size_t i = 0; i < rows; i++)
            at->centred[j * rows + i] = isnan(x[i]) ? 0 : x[i] - mean;
    }
}

/* Checks the model's loss on the way, and its θ unless that is held. */
static void find_residuals(conditions *at, ock_arena *arena)
{
    const ock_dataset *data = &at->made->data;
    const ock_model *model = at->model;
    ock_targets targets = ock_sample_targets(&at->made->sample, arena);
    targets.theta = model->theta;
    double *curvatures = OCK_NEW(arena, double, ock_curvature_size(data->family, &targets));
    ock_predict_linear(model, &at->made->sample, at->residuals);
    if (data->family->fit_theta && model->theta < 1e6 && 2 * data->column_count <= data->rows)
        assert_close(data->family->fit_theta(&targets, at->residuals), model->theta, 1e-6);
    const double loss = data->family->evaluate(&targets, at->residuals, at->residuals, curvatures);
    assert_within(model->loss, loss, 1e-8 * (fabs(loss) + at->weight));
    for (size_t i = 0; i < at->classes * data->rows; i++)
        at->residuals[i] /= at->weight;
    for (size_t i = 0; i < at->classes * model->size; i++)
        at->slopes[i / model->size * data->column_count + model->columns[i % model->size]] =
            model->slopes[i];
}

/* Over λ. */
static double violation_of(const problem *made, ock_lasso_settings settings, const ock_model *model)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t rows = made->data.rows, columns = made->data.column_count;
    conditions at = {made,
                     settings,
                     model,
                     ock_predictors(model->classes),
                     ock_sample_total_weight(&made->sample),
                     OCK_NEW(&arena, double, rows *columns),
                     OCK_NEW(&arena, double, rows *MOST_CLASSES),
                     OCK_NEW(&arena, double, columns *MOST_CLASSES)};
    centre_columns(&at);
    find_residuals(&at, &arena);
    double worst = 0;
    for (size_t k = 0; k < at.classes; k++) {
        double level = 0;
        for (size_t i = 0; i < rows; i++)
            level += at.residuals[k * rows + i];
        worst = fmax(worst, fabs(level));
        for (size_t j = 0, width = 1; j < columns && (k == 0 || !settings.grouped); j += width) {
            width = settings.grouped ? made->terms[made->columns[j].term].width : 1;
            worst = fmax(worst, block_violation(&at, j, width, k));
        }
    }
    return worst / model->lambda;
}

/* With the fast paths and without. The two agree, and the second has taken none. */
static void check_paths(const problem *made, ock_lasso_settings settings, uint64_t seed)
{
    OCK_SCOPED(ock_path, fast);
    OCK_SCOPED(ock_path, plain);
    ock_fast_paths_test("all");
    fit_lasso(settings, &made->sample, NULL, &plain);
    ock_fast_paths_test("");
    fit_lasso(settings, &made->sample, NULL, &fast);
    assert_int_equal(fast.count, plain.count);
    assert_true(plain.count > 2 || settings.nonnegative);
    for (size_t m = 0; m < 2 * plain.count && plain.count > 1; m++) {
        const ock_model *model = &(m % 2 ? &fast : &plain)->models[m / 2];
        const double worst = violation_of(made, settings, model);
        require(worst <= 1e-6 && model->kkt <= 1e-6 && !(model->flags & OCK_UNCONVERGED),
                "seed %d, %s, model %zu, fast %zu: violation %g, reported as %g\n", (int)seed,
                made->data.family->name, m / 2, m % 2, worst, model->kkt);
        assert_close(model->lambda, plain.models[m / 2].lambda, 1e-4);
        assert_close(model->loss, plain.models[m / 2].loss, 1e-4);
    }
}

/* ---- The problems ---- */

static size_t family_count(void)
{
    size_t count = 1;
    while (ock_families[count])
        count++;
    return count;
}

/* Column 0 is kept, 1 has a penalty factor, 2 is on another scale, and some terms are wider. */
static problem *problem_of(problem_spec spec, size_t kind, ock_arena *arena)
{
    problem *made = make_problem(spec, arena);
    made->columns[0].penalty = 0;
    made->columns[1].penalty = 2.5;
    for (size_t i = 0; i < spec.rows; i++)
        made->x[2 * spec.rows + i] = 50 + 4 * made->x[2 * spec.rows + i];
    join_terms(made, 3, 2);
    join_terms(made, 5, MOST_WIDTH);
    if (kind >= SPARSE)
        thin_columns(made, 12, 0.04);
    if (kind == SPARSE)
        store_sparsely(made, 8, arena);
    if (kind == GENOTYPES)
        pack_genotypes(made, 12, 0.05, arena);
    if (spec.seed % 3 == 0 && !spec.family->quadratic && !spec.family->by_class)
        add_offset(made, arena);
    return made;
}

static void every_family_kind_of_columns_and_penalty_is_solved(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < family_count() * KINDS * OCK_COUNT(penalties); seed++) {
        OCK_SCOPED(ock_arena, arena);
        const bool wide = seed % 5 == 0;
        const problem_spec spec = {seed,
                                   wide ? 70 : 130,
                                   wide ? 135 : 40,
                                   0.6,
                                   ock_families[seed / KINDS % family_count()],
                                   seed % 11 < 5};
        ock_lasso_settings settings = penalties[seed / KINDS / family_count()];
        settings.grid = (ock_grid_spec){.count = 5, .ratio = settings.alpha > 0 ? 0.03 : 1e-4};
        check_paths(problem_of(spec, seed % KINDS, &arena), settings, seed);
    }
}

/* A kept rare indicator that holds mostly events, weights over five orders of magnitude, an
 * outlier, or columns that are all but copies. */
static void make_awkward(problem *made, uint64_t kind)
{
    const size_t rows = made->data.rows;
    double *weights = (double *)made->sample.weights;
    for (size_t i = 0, highs = 0, lows = 0; kind == 0 && i < rows; i++) {
        const bool high = made->y[i] > 0 && highs < 12 && (!made->status || made->status[i] > 0);
        const bool other = !high && lows < 6;
        made->x[i] = high || other;
        highs += high;
        lows += other;
    }
    for (size_t i = 0; kind == 1 && !made->data.trials && i < rows; i++)
        weights[i] = pow(10, 5 * ock_random_uniform(&made->random));
    if (kind == 2)
        made->x[7] = made->x[4 * rows + 9] = 1e4;
    for (size_t i = 4 * rows; kind == 3 && i < rows * made->data.column_count; i++)
        made->x[i] = made->x[i - rows] + 1e-3 * made->x[i];
}

/* OCKHAM_LONG_TESTS asks for 2,800 problems. */
static void awkward_data_are_solved(void **state)
{
    (void)state;
    enum { WAYS = 4 };
    const size_t rounds = getenv("OCKHAM_LONG_TESTS") ? 100 : 2;
    for (uint64_t seed = 0; seed < family_count() * WAYS * rounds; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const problem_spec spec = {seed, 1200, 18, 0.3, ock_families[seed / WAYS % family_count()],
                                   true};
        problem *made = problem_of(spec, DENSE, &arena);
        make_awkward(made, seed % WAYS);
        ock_lasso_settings settings = penalties[seed < family_count() * WAYS ? 0 : seed % 9];
        settings.grid = (ock_grid_spec){.count = 6, .ratio = 1e-3};
        check_paths(made, settings, seed);
    }
}

/* The likeliest class is that of the largest of the first columns. */
static void redraw_classes(problem *made, size_t classes)
{
    const size_t rows = made->data.rows;
    made->data.classes = classes;
    for (size_t i = 0; i < rows; i++) {
        double best = -INFINITY;
        for (size_t k = 0; k < classes; k++) {
            const double own = made->x[k * rows + i] - log(-log(ock_random_uniform(&made->random)));
            made->y[i] = own > best ? (double)k : made->y[i];
            best = fmax(best, own);
        }
    }
}

/* With an even number of classes many slopes are equally good, and both solvers must report the
 * same ones. No column has more parameters than the classes less one. */
static void classes_have_the_same_slopes_in_both_solvers(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, fast);
        OCK_SCOPED(ock_path, plain);
        const size_t classes = 2 + seed / 2, columns = seed % 2 ? 150 : 21;
        const problem_spec spec = {seed, seed % 2 ? 90 : 1000, columns,
                                   0.3,  &ock_multinomial,     seed % 3 == 0};
        problem *made = make_problem(spec, &arena);
        redraw_classes(made, classes);
        made->columns[7].penalty = 0;
        const ock_lasso_settings settings = {.grid = {.count = 8, .ratio = seed % 2 ? 0.1 : 2e-3},
                                             .alpha = 1};
        ock_fast_paths_test("all");
        fit_lasso(settings, &made->sample, NULL, &plain);
        ock_fast_paths_test("");
        fit_lasso(settings, &made->sample, NULL, &fast);
        assert_true(ock_fast_path_uses(seed % 2 ? "lasso.active_set" : "lasso.float32") > 0);
        assert_int_equal(fast.count, plain.count);
        for (size_t m = 1; m < plain.count; m++) {
            const ock_model *own = &fast.models[m], *other = &plain.models[m];
            assert_true(violation_of(made, settings, own) <= 1e-6);
            assert_int_equal(own->size, other->size);
            assert_true(own->df == other->df && own->df <= (double)(own->size * (classes - 1)));
            for (size_t i = 0; i < classes * own->size; i++)
                assert_within(own->slopes[i], other->slopes[i], 1e-4);
            for (size_t k = 0; k < classes; k++)
                assert_within(own->levels[k], other->levels[k], 1e-4);
        }
    }
}

/* ---- Fast paths, resampling and degrees of freedom ---- */

static void validate_with(const ock_selector *selector, const problem *made, const char *off,
                          ock_path *path)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_scheme scheme = {OCK_FOLDS, 3, 1, .seed = 1};
    ock_executor executor = ock_executor_nested();
    ock_splits splits;
    ock_fast_paths_test(off);
    assert_ok(ock_splits_plan(&made->sample, &scheme, &arena, &splits, &test_error));
    assert_ok(ock_validate(selector, &splits, &executor, path, NULL, &test_error));
}

static void assert_alike(const ock_path *path, const ock_path *other)
{
    assert_int_equal(path->count, other->count);
    for (size_t m = 0; m < path->count; m++) {
        assert_close(path->models[m].loss, other->models[m].loss, 1e-5);
        assert_close(path->models[m].held_out.mean, other->models[m].held_out.mean, 1e-4);
        assert_within(path->models[m].df, other->models[m].df, 0.02);
    }
}

static void each_fast_path_runs_and_agrees(void **state)
{
    (void)state;
    static const double lambdas[] = {0.3, 0.1, 0.03, 0.01};
    const ock_grid_spec grid = {.given = {OCK_COUNT(lambdas), lambdas}};
    const struct {
        const char *name;
        problem_spec spec;
        double alpha;
    } cases[] = {{"lasso.active_set", {1, 200, 30, 0.5, &ock_cox, false}, 0.5},
                 {"lasso.float32", {2, 1500, 24, 0.5, &ock_poisson, false}, 1},
                 {"lasso.float32", {3, 1500, 24, 0.5, &ock_cox, true}, 1},
                 {"lasso.float32", {8, 1100, 24, 0.5, &ock_multinomial, true}, 0.7},
                 {"lasso.quantised", {4, 90, 200, 0.5, &ock_multinomial, false}, 1},
                 {"lasso.dual", {5, 60, 400, 0.5, &ock_binomial, false}, 0.02},
                 {"ridge.matrix", {6, 60, 90, 0.5, &ock_gaussian, true}, 0},
                 {"ridge.matrix", {7, 200, 20, 0.5, &ock_binomial, false}, 0}};
    for (size_t c = 0; c < OCK_COUNT(cases); c++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, fast);
        OCK_SCOPED(ock_path, plain);
        const problem *made = make_problem(cases[c].spec, &arena);
        const ock_lasso_settings lasso = {.grid = grid, .alpha = cases[c].alpha};
        const ock_selector *selector =
            lasso.alpha > 0 ? ock_lasso_selector(&lasso, &arena)
                            : ock_ridge_selector(&(ock_ridge_settings){.grid = grid}, &arena);
        validate_with(selector, made, "all", &plain);
        validate_with(selector, made, "", &fast);
        require(ock_fast_path_uses(cases[c].name) > 0, "%s did not run\n", cases[c].name);
        assert_alike(&fast, &plain);
    }
}

/* The selector's own validation shares work between the splits; the generic one only calls `fit`.
 */
static void held_out_losses_are_those_of_separate_fits(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 2 * family_count(); seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, shared);
        OCK_SCOPED(ock_path, separate);
        const problem_spec spec = {seed, 300, 30, 0.3, ock_families[seed / 2], seed % 4 == 0};
        const problem *made = problem_of(spec, seed % 2 ? SPARSE : DENSE, &arena);
        const ock_lasso_settings settings = {.grid = {.count = 6, .ratio = 0.05}, .alpha = 1};
        ock_selector *selector = (ock_selector *)ock_lasso_selector(&settings, &arena);
        const ock_selector_ops only_fit = {.fit = selector->ops->fit};
        validate_with(selector, made, "", &shared);
        selector->ops = &only_fit;
        validate_with(selector, made, "", &separate);
        assert_alike(&shared, &separate);
    }
}

/* Few rows and a slight ridge, so that θ is sensitive to the fit. */
static void held_out_losses_with_a_theta_are_close(void **state)
{
    (void)state;
    static const double lambdas[] = {3, 0.3, 0.03, 0.01};
    for (uint64_t seed = 0; seed < 12; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, fast);
        OCK_SCOPED(ock_path, plain);
        const problem *made =
            make_problem((problem_spec){seed, 30, 12, 0.5, &ock_negbin, true}, &arena);
        const ock_ridge_settings settings = {.grid.given = {OCK_COUNT(lambdas), lambdas}};
        validate_with(ock_ridge_selector(&settings, &arena), made, "all", &plain);
        validate_with(ock_ridge_selector(&settings, &arena), made, "", &fast);
        for (size_t m = 0; m < plain.count; m++)
            assert_close(plain.models[m].held_out.mean, fast.models[m].held_out.mean, 5e-5);
    }
}

/* A fine grid, on which most blocks are cleared by bounds from earlier solutions. */
static void anchors_clear_no_block_that_should_enter(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 6; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const problem_spec spec = {seed,    60, 160, 0.5, ock_families[seed % family_count()],
                                   seed % 2};
        ock_lasso_settings settings = penalties[seed % 3 ? 3 : 8];
        settings.grid = (ock_grid_spec){.count = 30, .ratio = 0.2};
        check_paths(problem_of(spec, seed % 2 ? DENSE : SPARSE, &arena), settings, seed);
        assert_true(ock_fast_path_uses("lasso.anchors") > 0);
    }
}

static void of_identical_columns_the_first_enters(void **state)
{
    (void)state;
    enum { ROWS = 200, HALF = 80 };
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    problem *made = make_problem((problem_spec){.rows = ROWS, .columns = 2 * (size_t)HALF}, &arena);
    thin_columns(made, 0, 0.03);
    memcpy(made->x + (size_t)HALF * ROWS, made->x, sizeof(double) * HALF * ROWS);
    store_sparsely(made, 0, &arena);
    fit_lasso(brief_lasso, &made->sample, NULL, &path);
    assert_true(path.models[path.count - 1].size > HALF / 2);
    for (size_t m = 1; m < path.count; m++)
        assert_true(path.models[m].columns[path.models[m].size - 1] < HALF);
}

/* ---- Sparse columns in lanes ---- */

/* Indicators, of which some are copies and some add up to others, after 12 dense columns. */
static problem *indicator_problem(problem_spec spec, ock_arena *arena)
{
    problem *made = problem_of(spec, MOSTLY_ZERO, arena);
    for (size_t j = 12; j < spec.columns; j++)
        for (size_t i = 0; j % 4 != 0 && i < spec.rows; i++) {
            double *x = &made->x[j * spec.rows + i];
            *x = j % 20 == 3   ? x[-(ptrdiff_t)spec.rows] + x[-2 * (ptrdiff_t)spec.rows]
                 : j % 20 == 6 ? x[-(ptrdiff_t)spec.rows]
                               : *x != 0;
        }
    store_sparsely(made, 8, arena);
    return made;
}

/* OCKHAM_LONG_TESTS asks for 240 problems. */
static void lanes_agree_with_the_plain_solver(void **state)
{
    (void)state;
    static const size_t by_column[] = {0, 1, 2, 5, 6, 7};
    const size_t rounds = getenv("OCKHAM_LONG_TESTS") ? 20 : 1;
    for (uint64_t seed = 0; seed < 2 * OCK_COUNT(by_column) * rounds; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, fast);
        OCK_SCOPED(ock_path, plain);
        const problem_spec spec = {seed,
                                   seed % 5 < 2 ? 250 : 500,
                                   seed % 5 < 2 ? 400 : 220,
                                   0.5,
                                   seed % 2 ? &ock_binomial : &ock_gaussian,
                                   seed % 7 < 3};
        const problem *made = indicator_problem(spec, &arena);
        ock_lasso_settings settings = penalties[by_column[seed / 2 % OCK_COUNT(by_column)]];
        settings.grid = (ock_grid_spec){.count = 20, .ratio = settings.alpha > 0 ? 0.03 : 1e-4};
        const ock_selector *selector = ock_lasso_selector(&settings, &arena);
        validate_with(selector, made, "all", &plain);
        validate_with(selector, made, "", &fast);
        assert_true(ock_fast_path_uses("lasso.sparse") > 0);
        assert_int_equal(fast.count, plain.count);
        for (size_t m = 0; m < fast.count; m++) {
            const ock_model *model = &fast.models[m], *other = &plain.models[m];
            const double worst = violation_of(made, settings, model);
            require(model->kkt <= 1e-6 && worst <= model->kkt + 1e-9,
                    "seed %d, model %zu: violation %g, reported as %g\n", (int)seed, m, worst,
                    model->kkt);
            assert_close(model->loss, other->loss, 1e-5);
            if (settings.alpha == 1) /* a sum of columns leaves the coefficients not unique */
                continue;
            assert_close(model->held_out.mean, other->held_out.mean, 1e-3);
            assert_within(model->df, other->df, model->size > 150 ? 2 * sqrt(other->df) : 0.02);
        }
    }
}

/* The only column that matters at first has a ten-thousandth of the others' penalty. */
static void lanes_heed_a_lightly_penalised_column(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 4; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, fast);
        OCK_SCOPED(ock_path, plain);
        const problem_spec spec = {seed, 300, 150, 0, seed % 2 ? &ock_binomial : &ock_gaussian,
                                   false};
        problem *made = make_problem(spec, &arena);
        thin_columns(made, 1, 0.03);
        for (size_t i = 0; i < spec.rows; i++)
            made->x[i] = 1e4 * (made->x[i] + made->y[i]);
        made->columns[0].penalty = seed < 2 ? 1 : 1e-4;
        store_sparsely(made, 1, &arena);
        const ock_lasso_settings settings = {
            {.count = 8, .ratio = 0.1}, 1, .unstandardised = seed < 2};
        const ock_selector *selector = ock_lasso_selector(&settings, &arena);
        validate_with(selector, made, "all", &plain);
        validate_with(selector, made, "", &fast);
        assert_true(ock_fast_path_uses("lasso.sparse") > 0);
        for (size_t m = 0; m < plain.count; m++)
            assert_close(fast.models[m].held_out.mean, plain.models[m].held_out.mean, 1e-4);
    }
}

/* Far below the first λ, in one leap, and on a response of any size. */
static void lanes_need_no_help_from_the_plain_solver(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const problem_spec spec = {seed, 1500, 600, 0.2, seed % 4 ? &ock_gaussian : &ock_binomial,
                                   false};
        problem *made = indicator_problem(spec, &arena);
        for (size_t i = 0; seed % 4 && i < spec.rows; i++)
            made->y[i] = (made->y[i] + 1000) * pow(1e30, (double)(seed % 4) - 2);
        const ock_proximal_settings settings = {&ock_elastic_net, 1, .only_predicts = seed < 4};
        ock_proximal *plain = NULL;
        ock_sparse_path *lanes = NULL;
        ock_proximal_solution found;
        assert_ok(ock_proximal_open(&made->sample, &settings, &arena, &plain, &test_error));
        const double top = ock_proximal_start_of(plain).top, lambda = top / 15;
        assert_ok(ock_sparse_path_open(plain, &settings, top, &arena, &lanes, &test_error));
        assert_ok(ock_sparse_path_solve(lanes, 1, &lambda, &found, &test_error));
        assert_non_null(found.columns);
        assert_ok(ock_proximal_solve(plain, lambda, &test_error));
        assert_within(found.loss / ock_proximal_read(plain).loss, 1, seed < 4 ? 1e-3 : 1e-6);
    }
}

/* Rare indicators are often pure, and some become so only once others' rows are set aside. */
static void relaxed_sparse_models_are_the_exact_fits(void **state)
{
    (void)state;
    size_t separated = 0;
    for (uint64_t seed = 0; seed < 4; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, fast);
        OCK_SCOPED(ock_path, plain);
        const problem_spec spec = {seed,     600, 90, 0, seed < 3 ? &ock_binomial : &ock_poisson,
                                   seed == 1};
        problem *made = make_problem(spec, &arena);
        thin_columns(made, 2, 0.01);
        for (size_t i = 2 * spec.rows; seed != 2 && i < spec.rows * spec.columns; i++)
            made->x[i] = made->x[i] != 0;
        if (seed % 2 == 0)
            add_offset(made, &arena);
        if (seed > 0)
            store_sparsely(made, 1, &arena);
        const ock_lasso_settings settings = {{.count = 10, .ratio = 0.01}, 1, .relax = true};
        ock_fast_paths_test("fit.sparse,lasso.pure_columns");
        fit_lasso(settings, &made->sample, NULL, &plain);
        ock_fast_paths_test("");
        fit_lasso(settings, &made->sample, NULL, &fast);
        assert_true(ock_fast_path_uses("fit.sparse") > 0);
        assert_int_equal(ock_fast_path_uses("lasso.pure_columns"), seed < 3);
        assert_int_equal(fast.count, plain.count);
        for (size_t m = 0; m < fast.count; m++) {
            const ock_model *model = &fast.models[m];
            assert_int_equal(model->size, plain.models[m].size);
            assert_int_equal(model->flags, plain.models[m].flags);
            assert_close(model->loss, plain.models[m].loss, 1e-8);
            assert_close(ock_mean_loss(model, &made->sample) *
                             ock_sample_total_weight(&made->sample),
                         model->loss, 1e-8);
            separated += (model->flags & OCK_SEPARATED) != 0;
        }
        if (seed > 1)
            continue;
        /* A held-out exception to a pure column costs the same, however the folds are scored. */
        OCK_SCOPED(ock_path, shared);
        OCK_SCOPED(ock_path, separate);
        const ock_lasso_settings brief = {{.count = 4, .ratio = 0.3}, 1, .relax = true};
        ock_selector *selector = (ock_selector *)ock_lasso_selector(&brief, &arena);
        const ock_selector_ops only_fit = {.fit = selector->ops->fit};
        validate_with(selector, made, "", &shared);
        selector->ops = &only_fit;
        validate_with(selector, made, "", &separate);
        assert_alike(&shared, &separate);
    }
    assert_true(separated > 10);
}

static void many_degrees_of_freedom_are_estimated_closely(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, exact);
    OCK_SCOPED(ock_path, estimated);
    const problem *made = make_problem((problem_spec){.rows = 300, .columns = 600}, &arena);
    const double lambdas[] = {10, 1, 0.1};
    const ock_ridge_settings settings = {.grid.given = {OCK_COUNT(lambdas), lambdas}};
    validate_with(ock_ridge_selector(&settings, &arena), made, "", &exact);
    validate_with(ock_ridge_selector(&settings, &arena), made, "all", &estimated);
    for (size_t m = 0; m < exact.count; m++)
        assert_within(estimated.models[m].df, exact.models[m].df, 2 * sqrt(exact.models[m].df));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_family_kind_of_columns_and_penalty_is_solved),
        cmocka_unit_test(awkward_data_are_solved),
        cmocka_unit_test(classes_have_the_same_slopes_in_both_solvers),
        cmocka_unit_test(each_fast_path_runs_and_agrees),
        cmocka_unit_test(held_out_losses_are_those_of_separate_fits),
        cmocka_unit_test(held_out_losses_with_a_theta_are_close),
        cmocka_unit_test(anchors_clear_no_block_that_should_enter),
        cmocka_unit_test(of_identical_columns_the_first_enters),
        cmocka_unit_test(lanes_agree_with_the_plain_solver),
        cmocka_unit_test(lanes_heed_a_lightly_penalised_column),
        cmocka_unit_test(lanes_need_no_help_from_the_plain_solver),
        cmocka_unit_test(relaxed_sparse_models_are_the_exact_fits),
        cmocka_unit_test(many_degrees_of_freedom_are_estimated_closely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
