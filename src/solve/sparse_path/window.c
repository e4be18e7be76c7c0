/* The window of λ. Its values are numbered in order, and value k is in lane k modulo the width. A
 * round gives the free lanes new values, takes steps until the oldest few have converged in the
 * working columns, and checks the other columns. */
#include <math.h>

#include "base/util.h"
#include "solve/sparse_path.h"
#include "solve/sparse_path/lanes.h"
#include "work/stop.h"

/* A λ that is a smaller share of the last is reached in stages, each solved roughly. */
static const double longest_stride = 0.8;
/* The worst score of a solution to report, as a share of λ. */
static const double to_report = 5e-7;
/* The length of the scores, as a share of that of the penalty's gradient: an error like that of
 * moving λ by this share. It is for stages, and for lanes that others will start from. */
static const double to_pass = 3e-2;
/* The same for a solution that only predicts, from MANY_ROWS; see tolerance_to_predict. */
static const double to_predict = 1e-3, least_to_predict = 2e-5;
enum { MANY_ROWS = 1600 };
/* A penalty far below the scores' sampling error hardly matters to a prediction. So this share of
 * that error stands in for it, up to so many times its size. */
static const double noise_share = 0.5, most_loosening = 30;
/* A lane moves until it is this far within its tolerance, which leaves room for other columns. */
static const double stopping_margin = 0.9;
/* A column joins the working ones once its score is this share of what it takes to enter. For the
 * next lanes, that is supposed to fall as this power of λ. */
static const double entry_margin = 0.98, entry_power = 0.7;
/* Below these shares of the response's spread, a penalty is lost in the lanes' rounding. */
static const double least_single_penalty = 1e-6, least_double_penalty = 1e-8;
/* So is a linear model's error in single precision, below this share of the null model's. */
static const double least_single_loss = 1e-6;
/* A round waits for one lane in AWAITED. New lanes follow the slope over one lane in EXTRAPOLATED,
 * to at most so many times its length. A round's end renews the preconditioner. */
enum { AWAITED = 4, EXTRAPOLATED = 8, LONGEST_EXTRAPOLATION = 4, LONGEST_ROUND = 100 };
/* The plain solver can factor a system of so many columns. That does better once a round needs more
 * than a few steps, and one more for each so many columns. */
enum { MOST_FACTORED = 3000, FEW_STEPS = 20, COLUMNS_PER_STEP = 8 };
/* A larger system is given up after so many steps that do not halve the violation. */
enum { PATIENCE = 3000 };
/* The most columns of a table that is left to the plain solver for its dense ones. */
enum { MOST_NARROW = 300 };

struct ock_sparse_path {
    ock_lane_problem problem;
    ock_lanes lanes;
    double tolerance; /* of solutions that only predict */
    /* Values before `oldest` are done with, those before `solved` have converged in all columns,
     * and those from `end` have no lane yet. */
    size_t oldest, solved, end;
    double lambdas[OCK_MOST_LANES];
    bool is_stage[OCK_MOST_LANES];
    ock_lane_violations checked;
    size_t idle_steps;      /* since the last progress */
    double least_violation; /* of the oldest value so far */
    bool gives_up;
    /* The solution last read. */
    size_t *columns;
    double *slopes, *centres, level, *scratch;
    size_t *listed, listed_count; /* the working columns' indices, in the dataset's order */
};

/* Such as a table of some measurements and a few factors. Lanes gain nothing on a dense column, and
 * the plain solver can factor the whole system. */
static bool is_narrow_and_mostly_dense(const ock_sample *sample)
{
    const ock_dataset *data = sample->data;
    if (data->column_count > MOST_NARROW)
        return false;
    size_t dense = 0, sparse = 0;
    for (size_t j = 0; j < data->column_count; j++) {
        const ock_nonzeros entries = ock_sample_nonzeros(sample, j);
        dense += entries.rows ? 0 : data->rows;
        sparse += entries.count;
    }
    return dense > 2 * sparse;
}

bool ock_sparse_path_applies(const ock_sample *sample, ock_penalty penalty)
{
    const ock_dataset *data = sample->data;
    return ock_has_nonzeros(data) && !penalty->by_term &&
           (data->family->quadratic || (data->family->binary && data->family->canonical)) &&
           !is_narrow_and_mostly_dense(sample);
}

/* It moves a held-out loss by about 1e-4 of itself. Errors average out over many rows, whereas with
 * few, or few that carry the weight, one row may decide that loss. */
static double tolerance_to_predict(const ock_lanes *lanes)
{
    double squares = 0;
    for (size_t i = 0; i < lanes->rows; i++)
        squares += lanes->shares[i] * lanes->shares[i];
    const double rows = 1 / squares / MANY_ROWS;
    return fmax(to_predict * fmin(sqrt(rows), rows * rows), least_to_predict);
}

ock_status ock_sparse_path_open(ock_proximal *plain, const ock_proximal_settings *settings,
                                double lambda, ock_arena *arena, ock_sparse_path **solver,
                                ock_error *error)
{
    const ock_column_view *view = ock_proximal_view(plain);
    const ock_sample *sample = view->sample;
    const size_t width = sample->data->column_count;
    const ock_proximal_solution start = ock_proximal_read(plain);
    const bool linear = sample->data->family->quadratic;
    ock_sparse_path *self = *solver = OCK_NEW(arena, ock_sparse_path, 1);
    OCK_CHECK_MEMORY(arena, error);
    *self = (ock_sparse_path){.problem = {view, *settings, ock_sample_targets(sample, arena),
                                          linear ? *start.levels : 0,
                                          linear ? ock_proximal_start_of(plain).spread : 1},
                              .columns = OCK_NEW(arena, size_t, width + 1),
                              .slopes = OCK_NEW(arena, double, width + 1),
                              .centres = OCK_NEW(arena, double, width + 1),
                              .listed = OCK_NEW(arena, size_t, width + 1),
                              .scratch = OCK_NEW(arena, double, 2 * sample->count)};
    OCK_CHECK_MEMORY(arena, error);
    ock_lanes *lanes = &self->lanes;
    OCK_TRY(ock_lanes_open(&self->problem, settings->only_predicts, arena, lanes, error));
    const ock_sparse_model model = {lambda,        *start.levels, start.size,
                                    start.columns, start.slopes,  NULL};
    for (size_t l = 0; l < lanes->width; l++) {
        ock_lanes_load(&self->problem, &model, l, lanes);
        self->lambdas[l] = lambda;
    }
    self->tolerance = tolerance_to_predict(lanes);
    self->least_violation = INFINITY;
    self->oldest = self->solved = self->end = lanes->width;
    ock_lanes_list_working(lanes);
    lanes->steps->evaluate(lanes);
    return OCK_OK;
}

/* ---- A round ---- */

static size_t lane_of(const ock_sparse_path *self, size_t value)
{
    return value % self->lanes.width;
}

static double penalty_squares(const ock_lanes *lanes, size_t lane)
{
    return lanes->penalty_squares[lane] + lanes->l1[lane] * lanes->l1[lane];
}

static bool is_roughly_solved(const ock_lanes *lanes, const ock_lane_violations *violations,
                              size_t lane)
{
    return violations->squares[lane] <= to_pass * to_pass * penalty_squares(lanes, lane);
}

/* Within this share of the tolerance. */
static bool has_converged(const ock_sparse_path *self, const ock_lane_violations *violations,
                          size_t lane, double share)
{
    const ock_lanes *lanes = &self->lanes;
    if (self->is_stage[lane])
        return is_roughly_solved(lanes, violations, lane);
    if (!self->problem.settings.only_predicts)
        return isfinite(violations->squares[lane]) &&
               violations->worst[lane] * self->problem.spread <=
                   share * to_report * self->lambdas[lane];
    const double penalty = penalty_squares(lanes, lane);
    const double noise = pow(noise_share * lanes->columns.least_emphasis, 2) *
                         (double)lanes->working_count * lanes->residual_squares[lane];
    return violations->squares[lane] <=
           pow(share * self->tolerance, 2) *
               fmax(penalty, fmin(noise, pow(most_loosening, 2) * penalty));
}

static bool is_lost_in_rounding(const ock_sparse_path *self, double lambda)
{
    const double alpha = self->problem.settings.alpha;
    return lambda * fmax(alpha / self->problem.spread, 1 - alpha) <
           (self->lanes.is_single ? least_single_penalty : least_double_penalty);
}

/* The value after `last`, or 0 if there is none. */
static double next_lambda(const ock_sparse_path *self, double last, size_t count,
                          const double *lambdas, bool *is_stage)
{
    size_t next = 0;
    while (next < count && lambdas[next] >= last)
        next++;
    if (next == count || is_lost_in_rounding(self, lambdas[next]))
        return 0;
    *is_stage = self->lanes.has_kinks && lambdas[next] < longest_stride * last;
    return *is_stage ? fmax(longest_stride * last, sqrt(last * lambdas[next])) : lambdas[next];
}

/* Gives the free lanes the next values. */
static void advance(ock_sparse_path *self, size_t count, const double *lambdas)
{
    ock_lanes *lanes = &self->lanes;
    ock_lane_extrapolation how = {lane_of(self, self->end - 1),
                                  lane_of(self, self->end - 1 - lanes->width / EXTRAPOLATED),
                                  {0},
                                  {0}};
    const double last = self->lambdas[how.last], earlier = self->lambdas[how.earlier];
    for (double lambda = last; self->end < self->oldest + lanes->width; self->end++) {
        const size_t lane = lane_of(self, self->end);
        lambda = next_lambda(self, lambda, count, lambdas, &self->is_stage[lane]);
        if (lambda == 0)
            break;
        self->lambdas[lane] = lambda;
        ock_lanes_set_lambda(&self->problem, lambda, lane, lanes);
        how.is_new[lane] = true;
        if (earlier > last)
            how.weights[lane] =
                fmin(log(last / lambda) / log(earlier / last), LONGEST_EXTRAPOLATION);
    }
    lanes->steps->extrapolate(lanes, &how);
}

static bool can_be_factored(const ock_sparse_path *self)
{
    return self->lanes.working_count <= MOST_FACTORED;
}

static size_t patience(const ock_sparse_path *self)
{
    return can_be_factored(self) ? FEW_STEPS + self->lanes.working_count / COLUMNS_PER_STEP
                                 : PATIENCE;
}

/* Returns the steps that it took. */
static size_t iterate(ock_sparse_path *self)
{
    ock_lanes *lanes = &self->lanes;
    const size_t awaited = self->oldest + lanes->width / AWAITED;
    for (size_t steps = 0;; steps++) {
        bool moves[OCK_MOST_LANES] = {0}, waits = false;
        for (size_t value = self->oldest; value < self->end; value++) {
            const size_t lane = lane_of(self, value);
            moves[lane] = !has_converged(self, &lanes->violations, lane, stopping_margin);
            waits |= moves[lane] &&
                     (value < awaited || !is_roughly_solved(lanes, &lanes->violations, lane));
        }
        if (!waits || steps == ock_min(LONGEST_ROUND, patience(self)))
            return steps;
        lanes->steps->step(lanes, moves);
    }
}

/* The first value that has not converged, by these violations. */
static size_t first_unsolved(const ock_sparse_path *self, const ock_lane_violations *violations)
{
    size_t value = self->oldest;
    while (value < self->end && has_converged(self, violations, lane_of(self, value), 1))
        value++;
    return value;
}

/* The least λ that the next round is likely to have. */
static double next_least_lambda(const ock_sparse_path *self, size_t count, const double *lambdas)
{
    const size_t end = first_unsolved(self, &self->lanes.violations) + self->lanes.width;
    double lambda = self->lambdas[lane_of(self, self->end - 1)];
    bool is_stage = false;
    for (size_t value = self->end; value < end; value++) {
        const double next = next_lambda(self, lambda, count, lambdas, &is_stage);
        lambda = next > 0 ? next : lambda;
    }
    return lambda;
}

/* Checks all columns, and chooses the working ones of the next round. */
static void check(ock_sparse_path *self, size_t count, const double *lambdas)
{
    ock_lanes *lanes = &self->lanes;
    const size_t last = lane_of(self, self->end - 1);
    double entry_l1[OCK_MOST_LANES];
    for (size_t l = 0; l < OCK_MOST_LANES; l++)
        entry_l1[l] = entry_margin * lanes->l1[l];
    entry_l1[last] *=
        pow(next_least_lambda(self, count, lambdas) / self->lambdas[last], entry_power);
    self->checked = lanes->violations;
    lanes->steps->check(lanes, entry_l1, &self->checked);
    self->solved = first_unsolved(self, &self->checked);
    ock_lanes_list_working(lanes);
    self->listed_count = 0;
    for (size_t j = 0; j < self->problem.view->sample->data->column_count; j++) {
        const size_t place = lanes->columns.place_of[j];
        self->listed[self->listed_count] = place - 1;
        self->listed_count += place > 0 && lanes->is_working[place - 1];
    }
}

static void note_progress(ock_sparse_path *self, size_t steps)
{
    const double violation = sqrt(self->checked.squares[lane_of(self, self->oldest)]);
    self->idle_steps += steps + 1;
    self->gives_up = self->idle_steps > patience(self);
    if (self->solved > self->oldest ||
        (!can_be_factored(self) && violation < self->least_violation / 2)) {
        self->idle_steps = 0;
        self->least_violation = self->solved > self->oldest ? INFINITY : violation;
    }
}

static void run_round(ock_sparse_path *self, size_t count, const double *lambdas)
{
    ock_lanes *lanes = &self->lanes;
    if (self->end == lanes->width)
        check(self, count, lambdas);
    advance(self, count, lambdas);
    lanes->steps->evaluate(lanes);
    lanes->steps->measure(lanes);
    const size_t steps = iterate(self);
    check(self, count, lambdas);
    note_progress(self, steps);
}

/* ---- A solution ---- */

static double loss_in(const ock_sparse_path *self, size_t lane)
{
    const ock_lanes *lanes = &self->lanes;
    const ock_lane_problem *problem = &self->problem;
    double *linear = self->scratch, squares = 0;
    if (lanes->is_logistic) {
        for (size_t i = 0; i < lanes->rows; i++)
            linear[i] = ock_lane_get(lanes, &lanes->linear[i], lane);
        return problem->view->sample->data->family->evaluate(&problem->targets, linear, linear,
                                                             linear + lanes->rows);
    }
    for (size_t i = 0; i < lanes->rows; i++)
        squares += pow(ock_lane_get(lanes, &lanes->residuals[i], lane), 2) / lanes->shares[i];
    return squares * problem->view->weight * problem->spread * problem->spread;
}

static ock_proximal_solution read_lane(ock_sparse_path *self, size_t lane)
{
    const ock_lanes *lanes = &self->lanes;
    const ock_lane_problem *problem = &self->problem;
    double level = lanes->level[lane];
    size_t size = 0;
    for (size_t w = 0; w < self->listed_count; w++) {
        const ock_lane_column *column = &lanes->columns.items[self->listed[w]];
        const double beta = ock_lane_get(lanes, &lanes->coefficients[self->listed[w]].beta, lane);
        level += beta * column->offset;
        self->columns[size] = column->column;
        self->centres[size] = problem->view->centres[column->column];
        self->slopes[size] = beta * problem->view->scales[column->column] * problem->spread;
        size += beta != 0;
    }
    self->level = problem->origin + level * problem->spread;
    return (ock_proximal_solution){.size = size,
                                   .columns = self->columns,
                                   .slopes = self->slopes,
                                   .centres = self->centres,
                                   .levels = &self->level,
                                   .loss = loss_in(self, lane),
                                   .violation = self->checked.worst[lane] * problem->spread};
}

static bool fits_too_closely(const ock_sparse_path *self, double loss)
{
    const ock_lane_problem *problem = &self->problem;
    return self->lanes.is_single && !self->lanes.is_logistic &&
           loss < least_single_loss * problem->view->weight * problem->spread * problem->spread;
}

ock_status ock_sparse_path_solve(ock_sparse_path *solver, size_t count, const double *lambdas,
                                 ock_proximal_solution *found, ock_error *error)
{
    *found = (ock_proximal_solution){0};
    while (!is_lost_in_rounding(solver, *lambdas)) {
        while (solver->oldest < solver->solved) {
            const size_t lane = lane_of(solver, solver->oldest++);
            if (solver->lambdas[lane] == *lambdas) {
                const ock_proximal_solution solution = read_lane(solver, lane);
                *found = fits_too_closely(solver, solution.loss) ? *found : solution;
                return OCK_OK;
            }
        }
        if (solver->gives_up)
            break;
        run_round(solver, count, lambdas);
        OCK_TRY(ock_check_stop(error));
    }
    return OCK_OK;
}

ock_status ock_sparse_path_df(const ock_sparse_path *solver, size_t count,
                              const ock_sparse_model *models, ock_error *error)
{
    return count > 0 ? ock_lanes_estimate_df(&solver->problem, count, models, error) : OCK_OK;
}
