#include "solve/proximal/blocks.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "kernel/isa.h"

/* A column is aliased if earlier ones of its term leave less than this share of its variance. */
static const double least_variance = 1e-10;

/* Gram and Schmidt's method, given the columns' correlations. An aliased column's coordinate stands
 * for nothing. Returns how many others there are. */
static size_t orthonormalise(size_t width, const double *correlations, double *basis,
                             double *mean_squares)
{
    size_t rank = 0;
    for (size_t c = 0; c < width; c++) {
        const double *products = correlations + c * width;
        double *own = basis + c * width, left = products[c];
        own[c] = 1;
        for (size_t d = 0; d < c; d++) {
            double along = 0;
            for (size_t i = 0; i <= d; i++)
                along += basis[d * width + i] * products[i];
            for (size_t i = 0; i <= d; i++)
                own[i] -= along * basis[d * width + i];
            left -= along * along;
        }
        const bool is_new = left > least_variance;
        for (size_t i = 0; i <= c; i++)
            own[i] *= is_new ? 1 / sqrt(left) : 0;
        mean_squares[c] = is_new;
        rank += is_new;
    }
    return rank;
}

/* Returns how many of the block's coordinates stand for something. */
static size_t set_basis(ock_blocks *blocks, ock_coefficient_block *block, bool unstandardised,
                        const size_t *all_columns, const double *shares)
{
    const ock_column_view *view = blocks->view;
    const size_t width = block->width;
    const ock_column_list list = {width, all_columns + block->column};
    OCK_SCOPED(ock_arena, scratch);
    double *basis = OCK_NEW(view->arena, double, width *width);
    double *correlations = unstandardised ? basis : OCK_NEW(&scratch, double, width *width);
    double *mean_squares = blocks->mean_squares + block->column;
    view->arena->failed |= scratch.failed;
    if (!basis || !correlations)
        return 0;
    block->basis = basis;
    blocks->has_bases = true;
    if (!unstandardised) {
        ock_view_cross(view, list, list, shares, correlations);
        return orthonormalise(width, correlations, basis, mean_squares);
    }
    ock_view_load(view, list);
    block->norm_bound = 0;
    for (size_t c = 0; c < width; c++) {
        const double scale = view->scales[block->column + c];
        /* An unpenalised column's conditions are to hold on both scales. */
        const double spread = fmax(scale > 0 ? 1 / scale : 0, block->factor > 0 ? 0 : 1);
        basis[c * width + c] = spread;
        block->norm_bound += mean_squares[c] = spread * spread;
    }
    return width;
}

static ock_status set_bases(ock_blocks *blocks, bool unstandardised, ock_error *error)
{
    const ock_column_view *view = blocks->view;
    const ock_sample *sample = view->sample;
    OCK_SCOPED(ock_arena, scratch);
    size_t *all_columns = OCK_NEW(&scratch, size_t, sample->data->column_count);
    double *shares = OCK_NEW(&scratch, double, view->length);
    OCK_CHECK_MEMORY(&scratch, error);
    for (size_t j = 0; j < sample->data->column_count; j++)
        all_columns[j] = j;
    for (size_t i = 0; i < sample->count; i++)
        shares[i] = ock_sample_weight(sample, i) / view->weight;
    for (size_t b = 0; b < blocks->slope_blocks; b++) {
        ock_coefficient_block *block = &blocks->items[b];
        if (unstandardised || block->width > 1)
            block->factor *=
                sqrt((double)set_basis(blocks, block, unstandardised, all_columns, shares));
    }
    OCK_CHECK_MEMORY(view->arena, error);
    return OCK_OK;
}

/* Adds one block of these columns for all classes, or else one for each class. */
static void add_blocks(ock_blocks *blocks, size_t column, size_t width, ock_penalty penalty,
                       double factor)
{
    const size_t all = width * blocks->classes, size = penalty->by_term ? all : 1;
    for (size_t first = 0; first < all; first += size)
        blocks->items[blocks->count++] =
            (ock_coefficient_block){.first = column * blocks->classes + first,
                                    .size = size,
                                    .column = column,
                                    .width = width,
                                    .penalty = penalty,
                                    .factor = factor,
                                    .norm_bound = 1};
}

ock_status ock_blocks_make(const ock_column_view *view, ock_penalty penalty, bool unstandardised,
                           ock_blocks *blocks, ock_error *error)
{
    const ock_dataset *data = view->sample->data;
    const size_t classes = ock_predictors(data->classes), last = data->column_count;
    *blocks =
        (ock_blocks){.view = view,
                     .classes = classes,
                     .items = OCK_NEW(view->arena, ock_coefficient_block, (last + 1) * classes),
                     .mean_squares = OCK_NEW(view->arena, double, last + 1)};
    OCK_CHECK_MEMORY(view->arena, error);
    for (size_t j = 0; j <= last; j++)
        blocks->mean_squares[j] = 1;
    for (size_t j = 0, width = 1; j < last; j += width) {
        width = penalty->by_term ? data->terms[data->columns[j].term].width : 1;
        double factor = 0;
        for (size_t c = j; c < j + width; c++)
            factor += data->columns[c].penalty / (double)width;
        add_blocks(blocks, j, width, penalty, factor);
    }
    blocks->slope_blocks = blocks->count;
    if (!data->family->shift_invariant)
        add_blocks(blocks, last, 1, &ock_elastic_net, 0);
    return unstandardised || penalty->by_term ? set_bases(blocks, unstandardised, error) : OCK_OK;
}

/* These two are inlined once for a single class, which is then much quicker. */
OCK_INLINE void to_columns(const ock_coefficient_block *block, size_t classes, double *coefficients)
{
    const size_t width = block->basis ? block->width : 0;
    for (size_t c = 0; c < width; c++)
        for (size_t k = 0; k < classes; k++) {
            double sum = 0;
            for (size_t d = c; d < width; d++)
                sum += block->basis[d * width + c] * coefficients[d * classes + k];
            coefficients[c * classes + k] = sum;
        }
}

OCK_INLINE void from_columns(const ock_coefficient_block *block, size_t classes, double *scores)
{
    const size_t width = block->basis ? block->width : 0;
    for (size_t d = width; d-- > 0;)
        for (size_t k = 0; k < classes; k++) {
            double sum = 0;
            for (size_t c = 0; c <= d; c++)
                sum += block->basis[d * width + c] * scores[c * classes + k];
            scores[d * classes + k] = sum;
        }
}

void ock_block_to_columns(const ock_coefficient_block *block, double *coefficients)
{
    if (block->size == block->width)
        to_columns(block, 1, coefficients);
    else
        to_columns(block, block->size / block->width, coefficients);
}

void ock_block_from_columns(const ock_coefficient_block *block, double *scores)
{
    if (block->size == block->width)
        from_columns(block, 1, scores);
    else
        from_columns(block, block->size / block->width, scores);
}

/* ---- Sets of blocks ---- */

ock_block_set ock_block_set_make(const ock_blocks *blocks, ock_arena *arena)
{
    const size_t width = blocks->view->sample->data->column_count + 1;
    return (ock_block_set){.of = blocks,
                           .blocks = OCK_NEW(arena, size_t, blocks->count),
                           .coefficients = OCK_NEW(arena, size_t, width * blocks->classes),
                           .columns = OCK_NEW(arena, size_t, width),
                           .column_of = OCK_NEW(arena, size_t, width * blocks->classes)};
}

void ock_block_set_clear(ock_block_set *set)
{
    set->count = set->size = set->width = 0;
}

void ock_block_set_add(ock_block_set *set, size_t block)
{
    const ock_coefficient_block *added = &set->of->items[block];
    set->blocks[set->count++] = block;
    if (set->width == 0 || set->columns[set->width - 1] != added->column)
        for (size_t c = 0; c < added->width; c++)
            set->columns[set->width++] = added->column + c;
    const size_t skipped = (added->column + added->width - set->width) * set->of->classes;
    for (size_t i = added->first; i < added->first + added->size; i++) {
        set->column_of[set->size] = i - skipped;
        set->coefficients[set->size++] = i;
    }
}

static void change_coordinates(const ock_block_set *set, size_t count, double *packed,
                               void (*change)(const ock_coefficient_block *, double *))
{
    for (size_t v = 0; set->of->has_bases && v < count; v++)
        for (size_t b = 0; b < set->count; packed += set->of->items[set->blocks[b++]].size)
            change(&set->of->items[set->blocks[b]], packed);
}

/* Where the view has a packed entry of one vector: class by class, and then by column. */
static size_t slot_of(const ock_block_set *set, size_t entry)
{
    const uint32_t place = (uint32_t)set->column_of[entry], classes = (uint32_t)set->of->classes;
    return place % classes * set->width + place / classes;
}

void ock_block_set_combine(const ock_block_set *set, size_t count, double *packed, double *linear,
                           double *scratch)
{
    const size_t classes = set->of->classes, each = classes * set->width;
    change_coordinates(set, count, packed, ock_block_to_columns);
    if (classes > 1)
        memset(scratch, 0, count * each * sizeof(double));
    for (size_t v = 0; classes > 1 && v < count; v++)
        for (size_t i = 0; i < set->size; i++)
            scratch[v * each + slot_of(set, i)] = packed[v * set->size + i];
    ock_view_combine(set->of->view, (ock_column_list){set->width, set->columns},
                     classes > 1 ? scratch : packed,
                     (ock_vectors){linear, count * classes, set->of->view->sample->count});
}

void ock_block_set_dots(const ock_block_set *set, size_t count, double *vectors, double *packed,
                        double *scratch)
{
    const size_t classes = set->of->classes, each = classes * set->width;
    ock_view_dots(set->of->view, (ock_column_list){set->width, set->columns},
                  (ock_vectors){vectors, count * classes, set->of->view->sample->count},
                  classes > 1 ? scratch : packed);
    for (size_t v = 0; classes > 1 && v < count; v++)
        for (size_t i = 0; i < set->size; i++)
            packed[v * set->size + i] = scratch[v * each + slot_of(set, i)];
    change_coordinates(set, count, packed, ock_block_from_columns);
}
