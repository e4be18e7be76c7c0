#include "select/step/candidate_fits.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "linalg/orthogonal.h"
#include "linalg/secant.h"

enum { TILE_ROWS = 504, MOST_ROUNDS = 40 };

/* A candidate's search: it stands at `point` and is about to try `point + step`. */
typedef struct {
    ock_candidate candidate;
    size_t order;
    double *point, *gradient, *step, *trial_gradient, *work;
    double loss, trial_loss, promise;
    ock_secant secant;
} search;

typedef struct {
    const ock_whitened_fit *current;
    search *live[OCK_MOST_CANDIDATES];
    size_t count;
    double *trials, *gradients; /* a column of the current fit's order for each live candidate */
    size_t tile_rows;           /* all of them, unless the loss is a sum over rows */
    double *tile, *curvatures;
} batch;

/* Adds the candidate's own columns to a tile of linear predictors, and leaves residuals in its
 * place. */
static void finish_tile(const batch *all, search *self, size_t start, size_t count, double *linear)
{
    const ock_whitened_fit *current = all->current;
    const ock_targets rows = count < current->rows
                                 ? ock_targets_slice(&current->targets, start, count)
                                 : current->targets;
    const double *columns = self->candidate.columns;
    for (size_t j = current->order; j < self->order; j++)
        cblas_daxpy((int)count, self->point[j] + self->step[j],
                    columns + (j - current->order) * current->rows + start, 1, linear, 1);
    if (rows.offset)
        cblas_daxpy((int)count, 1, rows.offset, 1, linear, 1);
    self->trial_loss += current->family->evaluate(&rows, linear, linear, all->curvatures);
    for (size_t j = current->order; j < self->order; j++)
        self->trial_gradient[j] += cblas_ddot(
            (int)count, columns + (j - current->order) * current->rows + start, 1, linear, 1);
}

static void constrain(const search *self, double *vector)
{
    if (self->candidate.barred > 0)
        ock_project_out(self->order, self->candidate.barred, self->candidate.directions, vector,
                        self->work);
}

static void try_steps(const batch *all)
{
    const ock_whitened_fit *current = all->current;
    const size_t order = current->order;
    for (size_t l = 0; l < all->count; l++) {
        search *self = all->live[l];
        for (size_t j = 0; j < order; j++)
            all->trials[l * order + j] = self->point[j] + self->step[j];
        self->trial_loss = 0;
        memset(self->trial_gradient, 0, self->order * sizeof(double));
    }
    for (size_t start = 0; start < current->rows; start += all->tile_rows) {
        const int rows = (int)ock_min(all->tile_rows, current->rows - start),
                  candidates = (int)all->count;
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, rows, candidates, (int)order, 1,
                    current->basis + start, (int)current->rows, all->trials, (int)order, 0,
                    all->tile, rows);
        for (size_t l = 0; l < all->count; l++)
            finish_tile(all, all->live[l], start, (size_t)rows, all->tile + l * (size_t)rows);
        cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, (int)order, candidates, rows, 1,
                    current->basis + start, (int)current->rows, all->tile, rows, start > 0,
                    all->gradients, (int)order);
    }
    for (size_t l = 0; l < all->count; l++) {
        memcpy(all->live[l]->trial_gradient, all->gradients + l * order, order * sizeof(double));
        constrain(all->live[l], all->live[l]->trial_gradient);
    }
}

static void propose(search *self)
{
    memcpy(self->step, self->gradient, self->order * sizeof(double));
    ock_secant_before(&self->secant, self->step);
    ock_secant_after(&self->secant, self->step);
    constrain(self, self->step);
    self->promise = cblas_ddot((int)self->order, self->step, 1, self->gradient, 1);
}

/* Goes to the least of the parabola through what is known along the step, within safe limits. */
static void shorten(search *self)
{
    const double rise = self->trial_loss - self->loss;
    const double part = fmin(0.5, fmax(0.05, self->promise / (rise + 2 * self->promise)));
    cblas_dscal((int)self->order, part, self->step, 1);
    self->promise *= part;
}

/* Around a separated fit some directions are flat but for rounding in the basis, and a candidate
 * that runs far along them fits that rounding. */
static bool has_strayed(const ock_whitened_fit *current, const search *self)
{
    return cblas_dnrm2((int)self->order, self->point, 1) >
           100 * sqrt(current->mean_weight * (double)current->rows);
}

/* Takes the step that was tried or shortens it. Returns whether the candidate has finished. */
static bool advance(const ock_whitened_fit *current, search *self)
{
    if (self->trial_loss < current->separated_below) {
        *self->candidate.loss = 0;
        return true;
    }
    if (!(self->trial_loss <= self->loss + 1e-13 * fabs(self->loss))) {
        shorten(self);
        return false;
    }
    ock_secant_record(&self->secant, self->step, self->gradient, self->trial_gradient);
    cblas_daxpy((int)self->order, 1, self->step, 1, self->point, 1);
    memcpy(self->gradient, self->trial_gradient, self->order * sizeof(double));
    self->loss = self->trial_loss;
    propose(self);
    if (!(fabs(self->promise) <= 1e-10 * current->mean_weight + 1e-12 * fabs(self->loss)))
        return false;
    *self->candidate.loss = has_strayed(current, self) ? NAN : self->loss - self->promise;
    return true;
}

/* An addition starts at the current fit, and a removal at the nearest point that it allows. */
static void begin(const ock_whitened_fit *current, search *self, double *room)
{
    const size_t order = self->order;
    self->point = room;
    self->gradient = room + order;
    self->step = room + 2 * order;
    self->trial_gradient = room + 3 * order;
    self->work = room + 4 * order;
    self->secant = (ock_secant){.order = order, .room = room + 5 * order};
    *self->candidate.loss = NAN;
    memcpy(self->point, current->point, current->order * sizeof(double));
    constrain(self, self->point);
    self->loss = self->candidate.barred > 0 ? INFINITY : current->loss;
    if (self->candidate.barred > 0)
        return;
    memcpy(self->gradient, current->gradient, current->order * sizeof(double));
    for (size_t j = 0; j < self->candidate.extra; j++)
        self->gradient[current->order + j] =
            cblas_ddot((int)current->rows, self->candidate.columns + j * current->rows, 1,
                       current->residuals, 1);
    propose(self);
}

ock_status ock_fit_candidates(const ock_whitened_fit *current, const ock_candidate *candidates,
                              size_t count, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    search searches[OCK_MOST_CANDIDATES];
    const size_t tile_rows =
        ock_is_by_row(current->family) ? ock_min(TILE_ROWS, current->rows) : current->rows;
    batch all = {.current = current,
                 .count = count,
                 .trials = OCK_NEW(&arena, double, current->order *count),
                 .gradients = OCK_NEW(&arena, double, current->order *count),
                 .tile_rows = tile_rows,
                 .tile = OCK_NEW(&arena, double, tile_rows *count),
                 .curvatures =
                     OCK_NEW(&arena, double, tile_rows *(1 + current->family->state_size))};
    for (size_t l = 0; l < count; l++) {
        searches[l] =
            (search){.candidate = candidates[l], .order = current->order + candidates[l].extra};
        double *room = OCK_NEW(&arena, double, (5 + 2 * OCK_SECANT_DEPTH) * searches[l].order);
        OCK_CHECK_MEMORY(&arena, error);
        begin(current, &searches[l], room);
        all.live[l] = &searches[l];
    }
    for (int round = 0; round < MOST_ROUNDS && all.count > 0; round++) {
        try_steps(&all);
        size_t kept = 0;
        for (size_t l = 0; l < all.count; l++)
            if (!advance(current, all.live[l]))
                all.live[kept++] = all.live[l];
        all.count = kept;
    }
    return OCK_OK;
}
