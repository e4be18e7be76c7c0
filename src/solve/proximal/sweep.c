/* One cycle of block coordinate descent (Tseng 2001) on a quadratic model of the loss, whose
 * Hessian is the diagonal of the family's curvatures. It lets blocks in and out, and always lowers
 * the model. The intercept follows each move at once, which amounts to centring the column by the
 * curvatures; both centrings stay implicit, so a sparse column costs only its non-zeros. */
#include <cblas.h>
#include <string.h>

#include "kernel/weighted_sums.h"
#include "solve/proximal/state.h"

/* As a share of a column's uncentred curvature, below which the centred one is lost in rounding. */
static const double least_curvature = 1e-12;

/* Of one class. */
typedef struct {
    double curvature, residual; /* summed over the rows */
    double moved;               /* the sum of curvature times `change` */
    double offsets; /* what the stored columns have added to `change` by not being centred */
} class_sums;

typedef struct {
    ock_proximal *solver;
    class_sums *classes;
    double steepest; /* the most curvature that any row has for its share of the weight */
    double *scores, *sums, *moves; /* by coefficient of a block */
} sweep;

static ock_column_sums sums_of(ock_stored_column column, const double *weights,
                               const double *vector)
{
    if (!column.positions)
        return OCK_ISA_PICK(ock_weighted_sums)(column.count, column.values, weights, vector);
    ock_column_sums sums = {0};
    for (size_t e = 0; e < column.count; e++) {
        const double weighted = weights[column.positions[e]] * column.values[e];
        sums.sum += weighted;
        sums.squares += weighted * column.values[e];
        sums.product += weighted * vector[column.positions[e]];
    }
    return sums;
}

/* Sets the block's scores in the model, and returns its columns' mean curvature. */
static double measure_block(sweep *self, const ock_coefficient_block *block)
{
    const ock_proximal *solver = self->solver;
    const size_t rows = solver->targets.rows, each = block->size / block->width;
    const size_t first_class = block->first - block->column * solver->blocks.classes;
    double total = 0;
    for (size_t c = 0, i = 0; c < block->width; c++) {
        const ock_stored_column column = ock_view_stored(&solver->view, block->column + c);
        for (size_t k = first_class; k < first_class + each; k++, i++) {
            const class_sums *all = &self->classes[k];
            const ock_column_sums own =
                sums_of(column, solver->curvatures + k * rows, solver->change + k * rows);
            const double mean = own.sum / all->curvature, centred = own.squares - mean * own.sum;
            self->sums[i] = own.sum;
            self->scores[i] =
                (column.offset - mean) * all->residual - own.product + mean * all->moved;
            total +=
                centred > least_curvature * own.squares ? centred : least_curvature * own.squares;
        }
    }
    ock_block_from_columns(block, self->scores);
    for (size_t i = 0; i < block->size; i++)
        self->scores[i] += solver->score[block->first + i];
    return total / (double)block->size;
}

static void move_block(sweep *self, const ock_coefficient_block *block)
{
    const ock_proximal *solver = self->solver;
    const size_t rows = solver->targets.rows, each = block->size / block->width;
    const size_t first_class = block->first - block->column * solver->blocks.classes;
    ock_block_to_columns(block, self->moves);
    for (size_t c = 0, i = 0; c < block->width; c++) {
        const ock_stored_column column = ock_view_stored(&solver->view, block->column + c);
        for (size_t k = first_class; k < first_class + each; k++, i++) {
            if (column.positions)
                ock_stored_add(column, self->moves[i], solver->change + k * rows);
            else
                cblas_daxpy((int)rows, self->moves[i], column.values, 1, solver->change + k * rows,
                            1);
            self->classes[k].moved += self->moves[i] * self->sums[i];
            self->classes[k].offsets += self->moves[i] * column.offset;
        }
    }
}

static void descend_block(sweep *self, const ock_coefficient_block *block)
{
    ock_proximal *solver = self->solver;
    const double *beta = solver->beta + block->first;
    const double mean_curvature = measure_block(self, block);
    const double bound = (block->size == 1 ? mean_curvature : self->steepest) * block->norm_bound;
    double *trial = solver->trial + block->first;
    if (!(bound > 0))
        return;
    for (size_t i = 0; i < block->size; i++) {
        const size_t column = block->column + (block->width > 1 ? i / solver->blocks.classes : 0);
        solver->diagonal[block->first + i] = mean_curvature * solver->blocks.mean_squares[column];
        trial[i] = beta[i] + self->scores[i] / bound;
    }
    block->penalty->prox(ock_penalty_on(solver, block), bound, trial);
    bool moves = false;
    for (size_t i = 0; i < block->size; i++)
        moves |= (self->moves[i] = trial[i] - beta[i]) != 0;
    if (moves)
        move_block(self, block);
}

static void begin(sweep *self)
{
    const ock_proximal *solver = self->solver;
    for (size_t k = 0, at = 0; k < solver->blocks.classes; k++) {
        class_sums sums = {.curvature = 1e-300};
        for (size_t i = 0; i < solver->targets.rows; i++, at++) {
            sums.curvature += solver->curvatures[at];
            sums.residual += solver->residuals[at];
        }
        self->classes[k] = sums;
        for (size_t i = 0; solver->settings.penalty->by_term && i < solver->targets.rows; i++) {
            const double own = solver->curvatures[k * solver->targets.rows + i] *
                               solver->view.weight / ock_target_weight(&solver->targets, i);
            self->steepest = own > self->steepest ? own : self->steepest;
        }
    }
    memset(solver->change, 0, solver->predictors * sizeof(double));
}

static void move_intercepts(const sweep *self)
{
    ock_proximal *solver = self->solver;
    const size_t rows = solver->targets.rows, classes = solver->blocks.classes;
    const size_t first = solver->view.sample->data->column_count * classes;
    for (size_t k = 0; k < classes; k++) {
        const class_sums *all = &self->classes[k];
        const double shift = (all->residual - all->moved) / all->curvature;
        for (size_t i = 0; i < rows; i++)
            solver->change[k * rows + i] += shift;
        solver->trial[first + k] = solver->beta[first + k] + all->offsets + shift;
        solver->diagonal[first + k] = all->curvature;
    }
}

static bool is_visited(const ock_proximal *self, const ock_coefficient_block *block, bool whole)
{
    if (!ock_is_zero(block, self->beta))
        return whole;
    return block->penalty->violation(ock_penalty_on(self, block), self->beta + block->first,
                                     self->score + block->first) > 0;
}

void ock_sweep(ock_proximal *self, bool whole)
{
    sweep state = {.solver = self,
                   .classes = (class_sums *)self->pushed,
                   .scores = self->system.residual,
                   .sums = self->system.step,
                   .moves = self->packed};
    begin(&state);
    for (size_t b = 0; b < self->working.count; b++) {
        const ock_coefficient_block *block = ock_block_at(&self->working, b);
        if (self->working.blocks[b] < self->blocks.slope_blocks && is_visited(self, block, whole))
            descend_block(&state, block);
    }
    move_intercepts(&state);
}
