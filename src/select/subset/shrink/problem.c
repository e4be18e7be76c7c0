/* A ridge problem that works on the columns: its preparation, and the exact fits of its models. */
#include <lapacke.h>
#include <math.h>

#include "base/util.h"
#include "model/glm.h"
#include "select/subset/shrink/fit.h"
#include "select/subset/shrink/shrink.h"

/* In bytes: how much of a model's dense columns its fit may copy. */
enum { FIT_CACHE_BYTES = 64 << 20 };
/* The Newton steps of a typical fit whose loss is not quadratic. */
enum { USUAL_STEPS = 6 };

/* A factor serves up to so many columns whatever the rows, and the second with more rows. */
enum { ALWAYS_FACTORED = 100, MOST_FACTORED = 2048 };

bool ock_shrink_needs_columns(ock_family family, size_t rows, size_t columns, bool is_dense)
{
    return !family->quadratic ||
           (columns > ALWAYS_FACTORED && (!is_dense || columns >= rows || columns > MOST_FACTORED));
}

bool ock_shrink_takes_columns(const ock_subset_problem *problem)
{
    const ock_dataset *data = problem->sample->data;
    const bool is_dense = !ock_has_nonzeros(data) && !ock_has_genotypes(data);
    return problem->options->shrink > 0 &&
           (problem->options->relaxed ||
            ock_shrink_needs_columns(data->family, problem->sample->count, problem->width,
                                     is_dense));
}

/* The unpenalised fit of the kept terms tells which of their columns are aliased. */
static ock_status fit_kept(ock_subset_problem *problem, ock_shrunken *shrunken, ock_arena *arena,
                           ock_error *error)
{
    OCK_SCOPED(ock_path, fit);
    size_t *kept = OCK_NEW(arena, size_t, problem->width), count = 0;
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j < problem->width; j++)
        if (problem->fates[j] == OCK_IN && ock_subset_term(problem, j)->keep) {
            kept[count++] = j;
            problem->fates[j] = OCK_OUT;
        }
    if (count == 0)
        return OCK_OK;
    OCK_TRY(ock_glm_fit(problem->sample, kept, count, (ock_glm_options){0}, 0, &fit, error));
    for (size_t i = 0; i < fit.models->size; i++) {
        kept[i] = fit.models->columns[i];
        problem->fates[kept[i]] = OCK_IN;
    }
    shrunken->kept = (ock_column_list){fit.models->size, kept};
    shrunken->separated = fit.models->flags & OCK_SEPARATED;
    return OCK_OK;
}

ock_status ock_shrink_prepare(ock_subset_problem *problem, int threads, ock_arena *arena,
                              ock_error *error)
{
    const ock_sample *sample = problem->sample;
    ock_shrunken *shrunken = OCK_NEW(arena, ock_shrunken, 1);
    double *lengths = OCK_NEW(arena, double, problem->width + 1);
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(ock_shrunken_of(sample, problem->options->shrink, sample->count, threads, arena,
                            shrunken, error));
    for (size_t j = 0; j < problem->width; j++)
        if (shrunken->scales[j] == 0)
            problem->fates[j] = OCK_OUT;
    OCK_TRY(fit_kept(problem, shrunken, arena, error));
    const double length = lengths[problem->width] = sqrt(shrunken->squares);
    shrunken->unit = !problem->iterative && length > 0 ? length * length : 1;
    shrunken->shift = problem->shift;
    problem->factor = (ock_factor){.width = problem->width,
                                   .lengths = lengths,
                                   .rows = sample->count,
                                   .weight = shrunken->weight};
    problem->shrunken = shrunken;
    problem->ops = &ock_shrink_ops;
    problem->regular = true;
    return OCK_OK;
}

/* One model's columns as a dataset of their own, so that a fit costs nothing for the others. */
typedef struct {
    ock_dataset data;
    ock_sample sample;
    ock_column_view view;
    ock_shrunken_fit fit;
    ock_arena arena;
} model_fit;

static void model_fit_free(model_fit *self)
{
    ock_arena_free(&self->arena);
}

static ock_status fit_model(const ock_shrunken *shrunken, const size_t *columns, size_t size,
                            model_fit *self, ock_error *error)
{
    ock_column *own = OCK_NEW(&self->arena, ock_column, size);
    size_t *places = OCK_NEW(&self->arena, size_t, size);
    OCK_CHECK_MEMORY(&self->arena, error);
    self->data = *shrunken->sample->data;
    self->data.columns = own;
    self->data.column_count = size;
    self->sample = *shrunken->sample;
    self->sample.data = &self->data;
    self->sample.gram = NULL;
    const size_t bytes = (size + 1) * (self->sample.count + 32) * sizeof(double);
    OCK_TRY(ock_view_open(&self->sample, ock_min(bytes, FIT_CACHE_BYTES), &self->arena, &self->view,
                          error));
    self->view.preset = true;
    for (size_t i = 0; i < size; i++) {
        places[i] = i;
        own[i] = shrunken->sample->data->columns[columns[i]];
        self->view.centres[i] = shrunken->centres[columns[i]];
        self->view.scales[i] = shrunken->scales[columns[i]];
    }
    const ock_column_list list = {size, places};
    return ock_fit_shrunken(shrunken, &self->view, list, NULL, &self->arena, &self->fit)
               ? OCK_OK
               : OCK_NO_MEMORY(error);
}

ock_status ock_shrink_loss(const ock_subset_problem *problem, const size_t *columns, size_t size,
                           double *loss, ock_error *error)
{
    OCK_SCOPED(model_fit, self);
    OCK_TRY(fit_model(problem->shrunken, columns, size, &self, error));
    *loss = self.fit.converged || size == problem->kept
                ? fmax(ock_search_loss(problem, self.fit.newton.at.value), 0)
                : NAN;
    return OCK_OK;
}

double ock_shrink_fit_work(const ock_subset_problem *problem, size_t size)
{
    const double k = (double)size + 1, rows = (double)problem->sample->count;
    const double step = k * (0.4 * k + 6) * problem->shrunken->product_work + k * k * k / 10;
    return 1e4 + rows * (10 + k) + (problem->iterative ? USUAL_STEPS * (step + 10 * rows) : step);
}

/* The trace of the hat matrix, less the intercept's share. It overwrites the fit's root. */
static double freedom_of(ock_shrunken_fit *fit)
{
    const size_t order = fit->base.order;
    double freedom = (double)order - 1;
    if (LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', (int)order, fit->newton.root, (int)order) != 0)
        return freedom;
    for (size_t j = 0; j + 1 < order; j++)
        freedom -= fit->penalties[j] * fit->newton.root[j * (order + 1)];
    return freedom;
}

ock_status ock_shrink_refit(const ock_subset_problem *problem, const size_t *columns, size_t size,
                            ock_path *path, ock_error *error)
{
    if (!ock_shrinks_on_columns(problem))
        return ock_shrink_factor_fit(problem, columns, size, path, error);
    OCK_SCOPED(model_fit, self);
    const ock_shrunken *shrunken = problem->shrunken;
    OCK_TRY(fit_model(shrunken, columns, size, &self, error));
    ock_model *model = ock_path_add(path, size, size);
    if (!model)
        return OCK_NO_MEMORY(error);
    const double *coefficients = self.fit.newton.coefficients;
    for (size_t i = 0; i < size; i++) {
        model->columns[i] = columns[i];
        model->centres[i] = shrunken->centres[columns[i]];
        model->slopes[i] = coefficients[i] * shrunken->scales[columns[i]];
    }
    model->level = self.data.family->shift_invariant ? 0 : shrunken->level + coefficients[size];
    model->loss = self.fit.loss;
    model->df = freedom_of(&self.fit);
    model->lambda = problem->options->shrink;
    model->flags =
        (self.fit.converged ? 0 : OCK_UNCONVERGED) | (shrunken->separated ? OCK_SEPARATED : 0);
    return OCK_OK;
}
