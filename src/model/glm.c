#include "model/glm.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "model/firth.h"
#include "model/least_squares.h"
#include "model/separation.h"
#include "work/stop.h"

enum { MOST_THETA_ROUNDS = 100 };

/* With less information than this in some direction, per unit weight, columns may be aliased. */
static const double HEALTHY_PIVOT = 1e-7;
/* The same for orthonormal columns, below which the loss does not depend on that direction. */
static const double EMPTY_PIVOT = 1e-12;

typedef struct {
    ock_glm_options options;
    ock_likelihood likelihood;
    ock_newton newton;
    unsigned flags;
    ock_arena arena;
} fitter;

static void fitter_free(fitter *self)
{
    ock_arena_free(&self->arena);
}

/* The first coefficient with less information than this per unit weight, given the earlier ones. */
static size_t first_weak_pivot(const fitter *self, double least)
{
    const size_t order = self->likelihood.base.order;
    for (size_t j = 0; j < order; j++)
        if (!(pow(self->newton.root[j * order + j], 2) >= least * self->likelihood.base.weight))
            return j;
    return OCK_NONE;
}

static bool is_healthy(const fitter *self)
{
    return !self->newton.damped && first_weak_pivot(self, HEALTHY_PIVOT) == OCK_NONE;
}

static bool fits_theta(const fitter *self)
{
    return self->likelihood.family->fit_theta && self->options.theta == 0;
}

/* Sets *loss to that of the model without columns, whose intercepts are `levels`. */
static ock_status find_null_loss(fitter *self, const double *levels, double *loss, ock_error *error)
{
    const ock_likelihood *likelihood = &self->likelihood;
    const ock_targets *targets = &likelihood->targets;
    double *curvatures =
        OCK_NEW(&self->arena, double, ock_curvature_size(likelihood->family, targets));
    OCK_CHECK_MEMORY(&self->arena, error);
    double *linear = likelihood->trial;
    for (size_t k = 0; k < ock_predictors(targets->classes); k++)
        for (size_t i = 0; i < targets->rows; i++)
            linear[k * targets->rows + i] = levels[k] + (targets->offset ? targets->offset[i] : 0);
    *loss = likelihood->family->evaluate(targets, linear, linear, curvatures);
    return OCK_OK;
}

static void start_at(fitter *self, const ock_model *model)
{
    ock_likelihood_read_model(&self->likelihood, model, self->newton.coefficients);
    ock_newton_evaluate(&self->newton);
}

/* Starts from the nearby model if that fits at least as well as the null model. */
static ock_status begin(fitter *self, const ock_model *start, ock_error *error)
{
    ock_likelihood *likelihood = &self->likelihood;
    ock_targets *targets = &likelihood->targets;
    OCK_TRY(ock_likelihood_prepare(likelihood, self->options.threads, &self->arena, error));
    self->newton = ock_newton_make(&likelihood->base, &self->arena);
    self->newton.jeffreys = self->options.firth;
    self->newton.may_stop = self->options.may_stop;
    double *levels = OCK_NEW(&self->arena, double, ock_predictors(targets->classes));
    OCK_CHECK_MEMORY(&self->arena, error);
    likelihood->family->null_fit(targets, levels);
    if (start && !(start->flags & (OCK_SEPARATED | OCK_UNCONVERGED))) {
        double null_loss = 0;
        if (fits_theta(self) && start->theta > 0)
            targets->theta = start->theta;
        OCK_TRY(find_null_loss(self, levels, &null_loss, error));
        start_at(self, start);
        if (self->newton.at.value <= null_loss + 1e-12 * fabs(null_loss))
            return OCK_OK;
    }
    start_at(self, &(ock_model){.classes = targets->classes, .level = *levels, .levels = levels});
    return OCK_OK;
}

/* A loss that ignores constants also ignores, say, a column that is constant in each stratum. */
static ock_status drop_ignored_columns(fitter *self, ock_error *error)
{
    ock_likelihood *likelihood = &self->likelihood;
    for (size_t weak; (weak = first_weak_pivot(self, EMPTY_PIVOT)) != OCK_NONE && weak > 0;) {
        likelihood->width--;
        memmove(likelihood->columns + weak - 1, likelihood->columns + weak,
                (likelihood->width - weak) * sizeof(size_t));
        OCK_TRY(
            ock_likelihood_orthogonalise(likelihood, self->options.threads, &self->arena, error));
        OCK_TRY(begin(self, NULL, error));
    }
    return OCK_OK;
}

/* Begins on the columns as they are if their information is healthy, and else on a basis. */
static ock_status begin_unaliased(fitter *self, ock_error *error)
{
    ock_likelihood *likelihood = &self->likelihood;
    if (likelihood->width <= likelihood->sample->count) {
        OCK_TRY(begin(self, self->options.start, error));
        if (is_healthy(self))
            return OCK_OK;
    }
    OCK_TRY(ock_likelihood_orthogonalise(likelihood, self->options.threads, &self->arena, error));
    if (!likelihood->family->shift_invariant)
        return begin(self, self->options.start, error);
    OCK_TRY(begin(self, NULL, error));
    return drop_ignored_columns(self, error);
}

/* A row whose own class is not the likeliest has a deviance of at least 2 log 2 times its weight.
 * So has an unweighted event whose risk is not the highest. */
double ock_separated_below(const ock_sample *sample)
{
    ock_family family = sample->data->family;
    if (sample->data->offset ||
        !(family->survival ? !sample->weights : family->binary || family->by_class))
        return -INFINITY;
    double least_weight = 1;
    for (size_t i = 0; sample->weights && i < sample->count; i++)
        least_weight = i == 0 ? sample->weights[0] : fmin(least_weight, sample->weights[i]);
    return 1.99 * M_LN2 * least_weight;
}

static unsigned outcome_flags(ock_newton_outcome outcome, size_t separated_rows)
{
    if (separated_rows > 0)
        return OCK_SEPARATED;
    return outcome == OCK_NEWTON_FAILED ? OCK_UNCONVERGED : 0;
}

static ock_status check_stop(const fitter *self, ock_error *error)
{
    return self->options.may_stop ? ock_check_stop(error) : OCK_OK;
}

/* Newton's method only raises the suspicion of separation; a witness decides. Without one it goes
 * on, as it must where an outlier holds the steps back. A step can also carry separated rows so far
 * that they vanish at once, which leaves a converged fit with no information in their direction. */
static ock_status maximise(fitter *self, ock_error *error)
{
    const ock_sample *sample = self->likelihood.sample;
    const double complete = ock_separated_below(sample);
    self->newton.enough = self->options.only_loss ? complete : -INFINITY;
    for (;;) {
        const ock_newton_outcome outcome = ock_newton_run(&self->newton);
        OCK_TRY(check_stop(self, error));
        const bool is_complete = self->newton.at.value < complete;
        const bool in_doubt = outcome != OCK_NEWTON_CONVERGED || !is_healthy(self);
        size_t separated = is_complete * sample->count;
        if (in_doubt && (!is_complete || self->options.separation))
            OCK_TRY(ock_find_separation(&self->likelihood, &self->newton, self->options.separation,
                                        &separated, error));
        self->flags = outcome_flags(outcome, separated);
        if (is_complete || (separated == sample->count && ock_is_by_row(self->likelihood.family)))
            self->newton.at.value = 0;
        if (separated || outcome != OCK_NEWTON_DIVERGING)
            return OCK_OK;
    }
}

static ock_status maximise_at_theta(fitter *self, ock_error *error)
{
    if (!self->options.firth)
        return maximise(self, error);
    bool converged = false;
    OCK_TRY(ock_firth_maximise(&self->likelihood, &self->newton, &converged, error));
    self->flags = converged ? 0 : OCK_UNCONVERGED;
    return check_stop(self, error);
}

/* Fits θ and the coefficients in turn. The two are nearly orthogonal, so few rounds are needed. */
static ock_status alternate_with_theta(fitter *self, ock_error *error)
{
    ock_likelihood *likelihood = &self->likelihood;
    for (int round = 0; round < MOST_THETA_ROUNDS; round++) {
        const double loss = self->newton.at.value, theta = likelihood->targets.theta;
        ock_newton_evaluate(&self->newton);
        likelihood->targets.theta =
            likelihood->family->fit_theta(&likelihood->targets, likelihood->linear);
        ock_newton_evaluate(&self->newton);
        self->newton.iterations = 0;
        OCK_TRY(maximise_at_theta(self, error));
        if (fabs(likelihood->targets.theta / theta - 1) < 1e-8 ||
            fabs(loss - self->newton.at.value) < 1e-13 * fabs(loss))
            return OCK_OK;
    }
    self->flags |= OCK_UNCONVERGED;
    return OCK_OK;
}

static ock_status fit_least_squares(const ock_sample *sample, const size_t *columns, size_t count,
                                    ock_glm_options options, size_t position, ock_path *path,
                                    ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_factor part;
    OCK_TRY(ock_factor_unaliased(sample, columns, count, options.threads, &arena, &part, error));
    const size_t order = part.height;
    if (options.information) {
        memset(options.information, 0, order * order * sizeof(double));
        options.information[0] = sqrt(part.weight);
    }
    for (size_t j = 0; options.information && j < part.width; j++)
        for (size_t i = 0; i <= j; i++)
            options.information[(j + 1) * order + i + 1] = part.r[j * order + i] * part.lengths[j];
    return ock_factor_solve(&part, position, path, error);
}

ock_status ock_glm_fit(const ock_sample *sample, const size_t *columns, size_t count,
                       ock_glm_options options, size_t position, ock_path *path, ock_error *error)
{
    options.threads = options.threads > 1 ? options.threads : 1;
    if (sample->data->family->quadratic)
        return fit_least_squares(sample, columns, count, options, position, path, error);
    OCK_SCOPED(fitter, self);
    ock_likelihood *likelihood = &self.likelihood;
    self.options = options;
    OCK_TRY(ock_likelihood_standardise(sample, columns, count, self.options.threads, &self.arena,
                                       likelihood, error));
    if (options.theta > 0)
        likelihood->targets.theta = options.theta;
    OCK_TRY(begin_unaliased(&self, error));
    OCK_TRY(maximise_at_theta(&self, error));
    if (fits_theta(&self))
        OCK_TRY(alternate_with_theta(&self, error));
    double loss = self.newton.at.value;
    if (options.information) {
        likelihood->expected = true;
        ock_newton_evaluate(&self.newton);
        loss = self.flags & OCK_SEPARATED ? loss : self.newton.at.value;
        ock_likelihood_write_information(likelihood, self.newton.root, options.information);
    }
    ock_model *model =
        ock_path_add_classes(path, likelihood->width - 1, likelihood->targets.classes, position);
    if (!model)
        return OCK_NO_MEMORY(error);
    ock_likelihood_write_model(likelihood, self.newton.coefficients, model);
    model->loss = fmax(loss, likelihood->family->shift_invariant ? -INFINITY : 0);
    model->flags = self.flags;
    return OCK_OK;
}

ock_status ock_fit_unpenalised(const ock_sample *sample, ock_path *path, ock_error *error)
{
    const ock_dataset *data = sample->data;
    size_t count = 0, *columns = OCK_NEW(&path->arena, size_t, data->column_count);
    OCK_CHECK_MEMORY(&path->arena, error);
    for (size_t j = 0; j < data->column_count; j++)
        if (data->columns[j].penalty == 0)
            columns[count++] = j;
    return ock_glm_fit(sample, columns, count, (ock_glm_options){0}, 0, path, error);
}

ock_status ock_null_loss(const ock_sample *sample, double *loss, ock_error *error)
{
    OCK_SCOPED(ock_path, null);
    OCK_TRY(ock_glm_fit(sample, NULL, 0, (ock_glm_options){0}, 0, &null, error));
    *loss = null.models->loss;
    return OCK_OK;
}
