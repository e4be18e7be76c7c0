/* Sets a solver up from its sample, and reads a model from it. */
#include <string.h>

#include "base/fast_paths.h"
#include "base/random.h"
#include "base/util.h"
#include "penalty/classes.h"
#include "solve/proximal/state.h"

/* With fewer blocks, checking them all costs little. */
enum { FEWEST_ANCHORED = 100 };

/* ---- Opening ---- */

static void allocate(ock_proximal *self)
{
    ock_arena *arena = self->arena;
    ock_newton_system *system = &self->system;
    const size_t count = self->coefficients, padding = self->view.length - self->targets.rows;
    const size_t factored = ock_min(count, OCK_LARGEST_FACTOR);
    double **by_coefficient[] = {&self->beta,
                                 &self->score,
                                 &self->trial,
                                 &self->diagonal,
                                 &self->packed,
                                 &system->diagonal,
                                 &system->residual,
                                 &system->step,
                                 &system->penalty.gradient,
                                 &system->penalty.diagonal,
                                 &system->penalty.rank_one};
    double **by_predictor[] = {&self->linear, &self->residuals, &self->change,
                               &self->model_residuals, &self->random};
    for (size_t v = 0; v < OCK_COUNT(by_coefficient); v++)
        *by_coefficient[v] = OCK_NEW(arena, double, count);
    for (size_t v = 0; v < OCK_COUNT(by_predictor); v++)
        *by_predictor[v] = OCK_NEW(arena, double, self->predictors + padding);
    for (size_t a = 0; a < OCK_EXTRAPOLATED; a++)
        self->earlier[a] = OCK_NEW(arena, double, count);
    self->curvatures = OCK_NEW(arena, double, ock_curvature_size(self->family, &self->targets));
    self->moved = OCK_NEW(arena, double, OCK_HESSIAN_BATCH * self->predictors + padding);
    self->pushed = OCK_NEW(arena, double, OCK_HESSIAN_BATCH * self->predictors + padding);
    self->by_column =
        OCK_NEW(arena, double, count + OCK_HESSIAN_BATCH * factored * self->blocks.classes);
    self->working = ock_block_set_make(&self->blocks, arena);
    self->checked = ock_block_set_make(&self->blocks, arena);
    self->standing = OCK_NEW(arena, unsigned char, self->blocks.count);
    self->entry_levels = OCK_NEW(arena, double, self->blocks.count);
    system->support = ock_block_set_make(&self->blocks, arena);
    system->conjugate_scratch = OCK_NEW(arena, double, 2 * count);
    system->factor.coefficients = OCK_NEW(arena, size_t, factored);
    system->factor.row_of = OCK_NEW(arena, size_t, count);
    system->factor.side = OCK_NEW(arena, double, factored + 1);
}

static ock_status read_targets(ock_proximal *self, const ock_sample *sample, ock_error *error)
{
    self->targets = ock_sample_targets(sample, self->arena);
    double *centred = self->family->quadratic ? OCK_NEW(self->arena, double, sample->count) : NULL;
    OCK_CHECK_MEMORY(self->arena, error);
    if (!centred)
        return OCK_OK;
    const double *response = self->targets.response;
    self->origin =
        OCK_ISA_PICK(ock_columns)->moments(sample->count, response, sample->weights).mean;
    for (size_t i = 0; i < sample->count; i++)
        centred[i] = response[i] - self->origin;
    self->targets.response = centred;
    return OCK_OK;
}

ock_status ock_proximal_open(const ock_sample *sample, const ock_proximal_settings *settings,
                             ock_arena *arena, ock_proximal **solver, ock_error *error)
{
    const size_t classes = ock_predictors(sample->data->classes);
    ock_proximal *self = *solver = OCK_NEW(arena, ock_proximal, 1);
    OCK_CHECK_MEMORY(arena, error);
    *self = (ock_proximal){.settings = *settings,
                           .family = sample->data->family,
                           .predictors = sample->count * classes,
                           .coefficients = (sample->data->column_count + 1) * classes,
                           .arena = arena};
    OCK_TRY(ock_view_open(sample, settings->cache_bytes, arena, &self->view, error));
    OCK_TRY(read_targets(self, sample, error));
    OCK_TRY(ock_blocks_make(&self->view, settings->penalty, settings->unstandardised, &self->blocks,
                            error));
    if (settings->quantised && !self->blocks.has_bases && !settings->penalty->by_term &&
        classes <= OCK_MOST_BOUNDED)
        OCK_TRY(
            ock_dot_bounds_open(settings->quantised, sample, classes, arena, &self->bounds, error));
    if (!self->bounds.quantised && settings->alpha > 0 && self->blocks.count >= FEWEST_ANCHORED &&
        ock_fast_path("lasso.anchors")) {
        self->anchors.residuals = OCK_NEW(arena, double, OCK_ANCHORS * self->predictors);
        self->anchors.scores = OCK_NEW(arena, double, OCK_ANCHORS * self->coefficients);
    }
    allocate(self);
    OCK_CHECK_MEMORY(arena, error);
    ock_random random = ock_random_stream(0, "copies of columns", 0);
    ock_random_normals(&random, self->predictors, self->random);
    OCK_TRY(ock_begin_path(self, error));
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

ock_proximal_start ock_proximal_start_of(const ock_proximal *solver)
{
    ock_proximal_start start = {.top = solver->top / solver->view.weight, .spread = solver->spread};
    for (size_t b = 0; b < solver->blocks.slope_blocks; b += solver->blocks.classes) {
        const ock_coefficient_block *block = &solver->blocks.items[b];
        start.variance += block->factor > 0 ? block->norm_bound / block->factor : 0;
    }
    return start;
}

const ock_column_view *ock_proximal_view(const ock_proximal *solver)
{
    return &solver->view;
}

/* ---- The solution ---- */

static void centre_classes(ock_proximal *solver, const size_t *columns, ock_class_slopes slopes)
{
    const ock_proximal_settings *settings = &solver->settings;
    for (size_t i = 0; settings->penalty->symmetric && i < slopes.size; i++)
        if (solver->view.sample->data->columns[columns[i]].penalty == 0)
            ock_centre_at_mean(slopes, i);
        else if (settings->alpha == 1 && !settings->penalty->by_term)
            ock_centre_at_median(slopes, i, solver->system.residual);
    ock_centre_intercepts(slopes);
}

ock_proximal_solution ock_proximal_read(ock_proximal *solver)
{
    const ock_column_view *view = &solver->view;
    const size_t classes = solver->blocks.classes, last = view->sample->data->column_count;
    double *beta = memcpy(solver->packed, solver->beta, solver->coefficients * sizeof(double));
    double *slopes = solver->by_column, *centres = solver->system.step;
    size_t size = 0, *columns = solver->checked.columns;
    for (size_t b = 0; solver->blocks.has_bases && b < solver->working.count; b++)
        ock_block_to_columns(ock_block_at(&solver->working, b),
                             beta + ock_block_at(&solver->working, b)->first);
    for (size_t c = 0; c < solver->working.width; c++) {
        const size_t j = columns[size] = solver->working.columns[c];
        size +=
            j < last && !ock_is_zero(&(ock_coefficient_block){j * classes, .size = classes}, beta);
    }
    for (size_t i = 0; i < size; i++) {
        centres[i] = view->centres[columns[i]];
        for (size_t k = 0; k < classes; k++)
            slopes[k * size + i] = beta[columns[i] * classes + k] * view->scales[columns[i]];
    }
    double *levels = beta + last * classes;
    if (classes > 1)
        centre_classes(solver, columns, (ock_class_slopes){classes, size, slopes, centres, levels});
    levels[0] += solver->origin;
    return (ock_proximal_solution){.size = size,
                                   .columns = columns,
                                   .slopes = slopes,
                                   .centres = centres,
                                   .levels = levels,
                                   .loss = 2 * solver->value,
                                   .theta = solver->targets.theta,
                                   .violation = solver->violation / view->weight};
}
