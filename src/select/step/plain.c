/* Steps for any family and any columns: the current model and each candidate get an exact fit.
 * Where neighbours.h applies, it weighs most of the candidates first. */
#include <math.h>

#include "base/util.h"
#include "model/glm.h"
#include "select/step/neighbours.h"
#include "work/work.h"

enum { WORTH_THREADS = 20000 }; /* rows times moves */

typedef struct {
    ock_stepper base;
    ock_neighbours *neighbours; /* may be NULL */
    bool has_failed;            /* some candidate's fit did not converge */
} plain_stepper;

/* Fits the model's terms, with the term `toggled` added or removed. */
static ock_status fit_terms(const ock_stepper *stepper, size_t toggled, ock_glm_options options,
                            ock_path *fit, ock_error *error)
{
    const ock_dataset *data = stepper->sample->data;
    size_t count = 0, *columns = OCK_NEW(&fit->arena, size_t, data->column_count);
    OCK_CHECK_MEMORY(&fit->arena, error);
    for (size_t t = 0; t < data->term_count; t++)
        for (size_t j = 0; stepper->in[t] != (t == toggled) && j < data->terms[t].width; j++)
            columns[count++] = data->terms[t].first + j;
    return ock_glm_fit(stepper->sample, columns, count, options, 0, fit, error);
}

static ock_status refit(ock_stepper *stepper, const ock_model *from, ock_error *error)
{
    const plain_stepper *self = (plain_stepper *)stepper;
    OCK_SCOPED(ock_path, fit);
    ock_glm_options options = {.start = from, .threads = stepper->threads};
    if (self->neighbours)
        OCK_TRY(ock_neighbours_reserve(self->neighbours, &options.information, error));
    OCK_TRY(fit_terms(stepper, OCK_NONE, options, &fit, error));
    ock_model_assign(&stepper->model, fit.models);
    stepper->model.flags |= self->has_failed ? OCK_UNCONVERGED : 0;
    if (self->neighbours)
        ock_neighbours_follow(self->neighbours);
    return OCK_OK;
}

static ock_status start(ock_stepper *stepper, ock_error *error)
{
    return refit(stepper, NULL, error);
}

static ock_status follow(ock_stepper *stepper, const ock_move *move, ock_error *error)
{
    (void)move;
    return refit(stepper, &stepper->model, error);
}

/* A fit that failed ranks last, and the models from here on say that the search may have erred. */
static ock_status weigh_by_fitting(plain_stepper *self, ock_move *move, ock_error *error)
{
    OCK_SCOPED(ock_path, fit);
    const ock_glm_options options = {.start = &self->base.model, .only_loss = true};
    OCK_TRY(fit_terms(&self->base, move->term, options, &fit, error));
    move->size = fit.models->size;
    move->loss = fit.models->loss;
    if (fit.models->flags & OCK_UNCONVERGED) {
        move->loss = INFINITY;
#pragma omp atomic write
        self->has_failed = true;
    }
    return OCK_OK;
}

static ock_status weigh_batch(plain_stepper *self, ock_move *moves, size_t count, double *to_beat,
                              ock_error *error)
{
    OCK_TRY(ock_check_stop(error));
    for (size_t m = 0; m < count; m++)
        moves[m].loss = NAN;
    if (self->neighbours)
        OCK_TRY(ock_neighbours_weigh(self->neighbours, moves, count, to_beat, error));
    for (ock_move *move = moves; move != moves + count; move++) {
        /* Nothing beats complete separation by one more column. */
        if (isnan(move->loss) && !move->drop && to_beat && *to_beat == 0)
            *move = (ock_move){move->term, false, self->base.model.size + 1, INFINITY};
        if (isnan(move->loss))
            OCK_TRY(weigh_by_fitting(self, move, error));
        if (to_beat && move->size == self->base.model.size + 1)
            *to_beat = fmin(*to_beat, move->loss);
    }
    return OCK_OK;
}

static int team_for(const ock_stepper *stepper, size_t moves)
{
    return moves * stepper->sample->count > WORTH_THREADS ? stepper->threads : 1;
}

/* The batches do not depend on the threads. */
static ock_status weigh(ock_stepper *stepper, ock_move *moves, size_t count, bool only_best,
                        ock_error *error)
{
    plain_stepper *self = (plain_stepper *)stepper;
    const size_t batch = self->neighbours ? OCK_MOST_CANDIDATES : 1;
    double to_beat = INFINITY;
    ock_status status = OCK_OK;
#pragma omp parallel for schedule(monotonic                                                        \
                                  : dynamic) firstprivate(to_beat)                                 \
    num_threads(team_for(stepper, count))
    for (size_t first = 0; first < count; first += batch) {
        ock_error own;
        const ock_status outcome = weigh_batch(self, moves + first, ock_min(batch, count - first),
                                               only_best ? &to_beat : NULL, &own);
        if (outcome != OCK_OK) {
#pragma omp critical(ock_step_failure)
            {
                status = outcome;
                *error = own;
            }
        }
    }
    return status;
}

ock_status ock_plain_stepper(ock_stepper base, ock_stepper **stepper, ock_error *error)
{
    static const ock_stepper_ops ops = {start, weigh, follow};
    plain_stepper *self = OCK_NEW(base.arena, plain_stepper, 1);
    OCK_CHECK_MEMORY(base.arena, error);
    self->base = base;
    self->base.ops = &ops;
    *stepper = &self->base;
    return ock_neighbours_open(&self->base, &self->neighbours, error);
}
