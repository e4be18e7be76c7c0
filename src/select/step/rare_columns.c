#include "select/step/rare_columns.h"

#include <math.h>

#include "base/fast_paths.h"
#include "columns/sparse.h"
#include "columns/view.h"

/* With fewer columns every candidate's loss is wanted; a larger model gets no bounds. */
enum { FEWEST_COLUMNS = 200, LARGEST_ORDER = 512 };
/* A row that is fitted this closely is left out, and all of its deviance counts as gained. That
 * keeps separated rows, whose basis vectors are huge, from spoiling the bound. */
static const double negligible_miss = 1e-8;

struct ock_rare_columns {
    ock_sample sample; /* with its mostly zero columns stored as such */
    ock_column_view view;
    ock_stored_column *columns; /* without positions if it is dense */
    const ock_whitened_fit *current;
    size_t capacity;
    double *by_row;    /* the fit's basis, row-major */
    double *misses;    /* by row: the probability of the other class; 0 if it is left out */
    double *leverages; /* by row */
    double longest;    /* the greatest length of a row of the basis */
    double left_out;   /* the deviance of such rows */
};

ock_status ock_rare_columns_open(const ock_sample *sample, ock_arena *arena,
                                 ock_rare_columns **rare, ock_error *error)
{
    const size_t width = sample->data->column_count;
    *rare = NULL;
    if (!sample->data->family->binary || width < FEWEST_COLUMNS ||
        !ock_is_mostly_zero(sample->data, 2) || !ock_fast_path("step.rare_columns"))
        return OCK_OK;
    ock_rare_columns *self = *rare = OCK_NEW(arena, ock_rare_columns, 1);
    OCK_CHECK_MEMORY(arena, error);
    *self = (ock_rare_columns){.sample = *sample,
                               .columns = OCK_NEW(arena, ock_stored_column, width),
                               .misses = OCK_NEW(arena, double, sample->count),
                               .leverages = OCK_NEW(arena, double, sample->count)};
    self->sample.data = ock_with_sparse_columns(sample->data, 2, arena);
    OCK_TRY(ock_view_open(&self->sample, 0, arena, &self->view, error));
    for (size_t j = 0; j < width; j++)
        if (ock_sample_nonzeros(&self->sample, j).rows)
            self->columns[j] = ock_view_stored(&self->view, j);
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

void ock_rare_columns_follow(ock_rare_columns *rare, const ock_whitened_fit *current)
{
    const size_t order = current->order;
    if (order > rare->capacity && order <= LARGEST_ORDER) {
        rare->capacity = 2 * order;
        rare->by_row = OCK_NEW(rare->view.arena, double, rare->capacity * current->rows);
    }
    rare->current = rare->by_row && order <= LARGEST_ORDER ? current : NULL;
    rare->longest = rare->left_out = 0;
    for (size_t i = 0; rare->current && i < current->rows; i++) {
        const double weight = ock_target_weight(&current->targets, i);
        const double miss = fabs(current->residuals[i]) / weight;
        double squares = 0;
        for (size_t j = 0; j < order; j++)
            squares += pow(rare->by_row[i * order + j] = current->basis[j * current->rows + i], 2);
        rare->misses[i] = miss > negligible_miss ? miss : 0;
        rare->leverages[i] = current->curvatures[i] * squares;
        if (rare->misses[i] > 0)
            rare->longest = fmax(rare->longest, sqrt(squares));
        else
            rare->left_out -= 2 * weight * log1p(-miss);
    }
}

/* Of moving a probability by `change`. */
static double divergence(double from, double change)
{
    const double to = from + change;
    return (to > 0 ? to * log(to / from) : 0) +
           (to < 1 ? (1 - to) * log((1 - to) / (1 - from)) : 0);
}

/* How the column's own rows zero its score. */
typedef struct {
    double score;
    double newton; /* the slope that does so to first order */
    double share;  /* or else how far each probability goes towards 0 or 1; 0 if that will do */
    double leverage;
} own_rows;

/* A row's entry, with the sign for which a positive slope raises its probability of a miss. */
static double towards_miss(const ock_rare_columns *rare, ock_stored_column column, size_t entry)
{
    const bool event = rare->current->targets.response[column.positions[entry]] != 0;
    return event ? -column.values[entry] : column.values[entry];
}

static own_rows measure(const ock_rare_columns *rare, ock_stored_column column)
{
    const ock_whitened_fit *current = rare->current;
    own_rows own = {0};
    double information = 0, room = 0;
    for (size_t e = 0; e < column.count; e++) {
        const int32_t i = column.positions[e];
        if (rare->misses[i] == 0)
            continue;
        own.score += column.values[e] * current->residuals[i];
        own.leverage += rare->leverages[i];
        information += column.values[e] * column.values[e] * current->curvatures[i];
    }
    own.newton = information > 0 ? own.score / information : 0;
    bool overshoots = false;
    for (size_t e = 0; own.leverage < 1 && e < column.count; e++) {
        const size_t i = (size_t)column.positions[e];
        const double miss = rare->misses[i], move = own.newton * towards_miss(rare, column, e);
        const double own_room = miss == 0 ? 0 : move > 0 ? 1 - miss : miss;
        room += ock_target_weight(&current->targets, i) * fabs(column.values[e]) * own_room;
        overshoots |= fabs(move) * miss * (1 - miss) > own_room;
    }
    own.share = overshoots ? fmin(fabs(own.score) / room, 1) : 0;
    return own;
}

double ock_most_gain(const ock_rare_columns *rare, size_t column)
{
    const ock_stored_column stored = rare->columns[column];
    if (!rare->current || !stored.positions)
        return INFINITY;
    const own_rows own = measure(rare, stored);
    if (!(own.leverage < 1))
        return INFINITY;
    const size_t order = rare->current->order;
    double gain = rare->left_out, squares = 0, scores[LARGEST_ORDER];
    for (size_t j = 0; j < order; j++)
        scores[j] = 0;
    for (size_t e = 0; e < stored.count; e++) {
        const size_t i = (size_t)stored.positions[e];
        const double miss = rare->misses[i], move = own.newton * towards_miss(rare, stored, e);
        if (miss == 0 || move == 0)
            continue;
        const double change =
            own.share == 0 ? move * miss * (1 - miss) : own.share * (move > 0 ? 1 - miss : -miss);
        const double weight = ock_target_weight(&rare->current->targets, i);
        const double taken = copysign(weight, rare->current->residuals[i]) * change;
        gain += 2 * weight * divergence(miss, change);
        for (size_t j = 0; j < order; j++)
            scores[j] += taken * rare->by_row[i * order + j];
    }
    for (size_t j = 0; j < order; j++)
        squares += scores[j] * scores[j];
    /* The other rows have at least this share of the information in any direction. Their Newton
     * step keeps probabilities within 0 and 1 if it moves no logit by over 1, and χ² bounds its
     * divergence. */
    const double share_left = 1 - own.leverage;
    return rare->longest * sqrt(squares) <= share_left ? gain + 2 * squares / share_left : INFINITY;
}
