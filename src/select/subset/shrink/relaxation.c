#include "select/subset/shrink/relaxation.h"

#include <math.h>
#include <string.h>

/* Where the loss is not quadratic: the sweeps on each quadratic model, and the halvings of a step
 * that raises the value. */
enum { SWEEPS = 2, MOST_HALVINGS = 20 };

/* Of the mean weight. No row's curvature is taken to be less, so that steps stay finite. */
static const double LEAST_CURVATURE = 1e-6;
/* A member without a slope stays while its product is this share of what earns one. */
static const double NEAR_ENTRY = 0.9;
/* Nanoseconds: for a row of each kind of loss, and for sharing the places among each member. */
static const double QUADRATIC_ROW_WORK = 2, ROW_WORK = 10, SHARING_WORK = 25;

ock_status ock_relaxation_open(const ock_shrunken *shrunken, ock_arena *arena, ock_relaxation *self,
                               ock_error *error)
{
    const ock_dataset *data = shrunken->sample->data;
    OCK_TRY(ock_shrink_columns_open(shrunken, arena, &self->columns, error));
    const size_t length = self->columns.view.length;
    self->members = OCK_NEW(arena, ock_member, data->column_count);
    self->is_member = OCK_NEW(arena, bool, data->column_count);
    self->scratch = OCK_NEW(arena, double, data->column_count);
    self->linear = OCK_NEW(arena, double, length);
    self->residuals = OCK_NEW(arena, double, length);
    self->weights = OCK_NEW(arena, double, length);
    self->working = OCK_NEW(arena, double, length);
    self->curvatures = OCK_NEW(arena, double, ock_curvature_size(data->family, &shrunken->targets));
    OCK_CHECK_MEMORY(arena, error);
    for (size_t i = 0; i < shrunken->targets.rows; i++)
        self->weights[i] = ock_target_weight(&shrunken->targets, i);
    self->total_weight = shrunken->weight;
    return OCK_OK;
}

/* ---- The working set ---- */

void ock_relaxation_clear(ock_relaxation *self)
{
    while (self->count > 0)
        self->is_member[self->members[--self->count].column] = false;
}

void ock_relaxation_add(ock_relaxation *self, const ock_tree *tree, size_t column, double slope)
{
    if (self->is_member[column])
        return;
    const uint8_t set = ock_open_set(self, tree, column);
    const uint8_t block = self->blocks[set].places > 0 ? set : OCK_POOL;
    self->is_member[column] = true;
    self->members[self->count++] = (ock_member){
        column, slope, .set = set, .block = tree->fates[column] == OCK_IN ? OCK_FIXED_IN : block};
    if (self->columns.shrunken->sample->data->family->quadratic)
        OCK_ISA_PICK(ock_relaxation_loops)->measure(self, self->count - 1);
}

void ock_relaxation_thin(ock_relaxation *self)
{
    size_t count = 0;
    for (const ock_member *member = self->members; member < self->members + self->count; member++) {
        const bool stays =
            member->slope != 0 || member->block == OCK_FIXED_IN ||
            fabs(member->product) >= NEAR_ENTRY * ock_entry_threshold(self, member->set);
        self->is_member[member->column] = stays;
        if (stays)
            self->members[count++] = *member;
    }
    self->count = count;
}

/* ---- Points ---- */

static void evaluate(ock_relaxation *self)
{
    const ock_shrunken *shrunken = self->columns.shrunken;
    ock_family family = shrunken->sample->data->family;
    self->loss =
        family->evaluate(&shrunken->targets, self->linear, self->residuals, self->curvatures);
    self->value = self->loss + OCK_ISA_PICK(ock_relaxation_loops)->share_places(self);
    self->columns.work +=
        SHARING_WORK * (double)(self->count + 10 * self->open_sets) +
        (family->quadratic ? QUADRATIC_ROW_WORK : ROW_WORK) * (double)shrunken->targets.rows;
}

void ock_relaxation_start(ock_relaxation *self, double level)
{
    enum { BATCH = 64 };
    const ock_targets *targets = &self->columns.shrunken->targets;
    for (size_t i = 0; i < targets->rows; i++)
        self->linear[i] = level + (targets->offset ? targets->offset[i] : 0);
    size_t columns[BATCH], count = 0;
    double slopes[BATCH];
    for (size_t m = 0; m < self->count; m++) {
        columns[count] = self->members[m].column;
        slopes[count] = self->members[m].slope;
        count += slopes[count] != 0;
        if (count < BATCH && m + 1 < self->count)
            continue;
        ock_view_combine(&self->columns.view, (ock_column_list){count, columns}, slopes,
                         ock_one_vector(self->linear));
        self->columns.work += (double)count * self->columns.shrunken->product_work;
        count = 0;
    }
    evaluate(self);
}

double ock_relaxation_level(const ock_relaxation *self)
{
    const ock_targets *targets = &self->columns.shrunken->targets;
    return ock_targets_mean(targets, self->linear) - ock_targets_mean(targets, targets->offset);
}

/* ---- Steps ---- */

static void weigh_rows(ock_relaxation *self)
{
    const ock_shrunken *shrunken = self->columns.shrunken;
    const double least = LEAST_CURVATURE * shrunken->weight / (double)shrunken->targets.rows;
    self->total_weight = 0;
    for (size_t i = 0; i < shrunken->targets.rows; i++)
        self->total_weight += self->weights[i] =
            self->curvatures[i] > least ? self->curvatures[i] : least;
    OCK_ISA_PICK(ock_relaxation_loops)->measure(self, 0);
}

/* Minimises the quadratic model, and leaves the change in the linear predictor in `working`. */
static void descend(ock_relaxation *self, int sweeps)
{
    const size_t rows = self->columns.shrunken->targets.rows;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < rows; i++)
        sum += self->working[i] = self->residuals[i];
    self->level = -sum / self->total_weight;
    for (size_t m = 0; m < self->count; m++)
        self->members[m].before = self->members[m].slope;
    for (int sweep = 0; sweep < sweeps; sweep++)
        OCK_ISA_PICK(ock_relaxation_loops)->sweep(self);
#pragma omp simd
    for (size_t i = 0; i < rows; i++)
        self->working[i] = (self->residuals[i] - self->working[i]) / self->weights[i] - self->level;
    self->columns.work +=
        (2 * sweeps - 0.5) * (double)self->count * self->columns.shrunken->product_work;
}

static void move_predictor(ock_relaxation *self, double share)
{
    const size_t rows = self->columns.shrunken->targets.rows;
#pragma omp simd
    for (size_t i = 0; i < rows; i++)
        self->linear[i] += share * self->working[i];
    evaluate(self);
}

void ock_relaxation_step(ock_relaxation *self)
{
    const ock_shrunken *shrunken = self->columns.shrunken;
    const bool is_quadratic = shrunken->sample->data->family->quadratic;
    const double most = self->value + shrunken->rounding;
    if (!is_quadratic)
        weigh_rows(self);
    descend(self, is_quadratic ? 1 : SWEEPS);
    move_predictor(self, 1);
    double share = 1;
    for (int halving = 0; !is_quadratic && !(self->value <= most) && halving < MOST_HALVINGS;
         halving++) {
        for (ock_member *member = self->members; member < self->members + self->count; member++)
            member->slope = (member->slope + member->before) / 2;
        move_predictor(self, -(share /= 2));
    }
}
