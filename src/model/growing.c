#include "model/growing.h"

#include <cblas.h>
#include <math.h>

#include "base/util.h"

ock_status ock_growing_start(const ock_sample *sample, const ock_path *sets, ock_arena *arena,
                             ock_growing *growing, ock_error *error)
{
    const size_t most = sample->data->column_count;
    size_t *order = OCK_NEW(arena, size_t, most), *place = OCK_NEW(arena, size_t, most), width = 0;
    OCK_CHECK_MEMORY(arena, error);
    for (size_t m = 0; m < sets->count; m++)
        for (size_t i = 0; i < sets->models[m].size; i++) {
            const size_t column = sets->models[m].columns[i];
            if (place[column] == 0) {
                order[width] = column;
                place[column] = ++width;
            }
        }
    *growing = (ock_growing){.sample = sample,
                             .place = place,
                             .picks = OCK_NEW(arena, size_t, width),
                             .slopes = OCK_NEW(arena, double, width),
                             .wanted = OCK_NEW(arena, bool, width)};
    OCK_CHECK_MEMORY(arena, error);
    return width > 2 * sample->count
               ? OCK_OK
               : ock_factor_of(sample, order, width, 1, arena, &growing->factor, error);
}

static void pick(ock_growing *growing, const ock_model *set)
{
    for (size_t i = 0; i < set->size; i++)
        growing->wanted[growing->place[set->columns[i]] - 1] = true;
    for (size_t index = 0, count = 0; count < set->size; index++) {
        growing->picks[count] = index;
        count += growing->wanted[index];
        growing->wanted[index] = false;
    }
}

static void put_in_column_order(ock_growing *growing, const ock_model *set, ock_model *model)
{
    for (size_t i = 0; i < set->size; i++)
        growing->slopes[growing->picks[i]] = model->slopes[i];
    for (size_t i = 0; i < set->size; i++) {
        const size_t index = growing->place[set->columns[i]] - 1;
        model->columns[i] = set->columns[i];
        model->slopes[i] = growing->slopes[index];
        model->centres[i] = growing->factor.centres[index];
    }
}

/* Whether the picks are the factor's first columns, none of them aliased, as on most of a path. */
static bool is_leading(const ock_growing *growing, size_t size)
{
    const ock_factor *factor = &growing->factor;
    if (size + 1 >= factor->height || (size > 0 && growing->picks[size - 1] != size - 1))
        return false;
    for (size_t j = 0; j < size; j++)
        if (!(fabs(factor->r[j * factor->height + j]) > OCK_ALIASED))
            return false;
    return true;
}

static void swap_with_response(ock_factor *factor, size_t column)
{
    double *const values[] = {factor->centres, factor->offsets, factor->lengths};
    for (size_t k = 0; k < OCK_COUNT(values); k++)
        cblas_dswap(1, values[k] + column, 1, values[k] + factor->width, 1);
    cblas_dswap((int)factor->height, factor->r + column * factor->height, 1,
                factor->r + factor->width * factor->height, 1);
}

/* Their triangle is there already; for a moment the response stands right after it. */
static ock_status solve_leading(ock_factor *factor, size_t size, ock_path *path, ock_error *error)
{
    swap_with_response(factor, size);
    double *residual = factor->r + size * factor->height + size;
    const double kept = *residual;
    const int below = (int)(factor->height - size);
    *residual = sqrt(cblas_ddot(below, residual, 1, residual, 1));
    ock_factor part = *factor;
    part.width = size;
    const ock_status status = ock_factor_solve(&part, 0, path, error);
    *residual = kept;
    swap_with_response(factor, size);
    return status;
}

/* Which of an aliased set is left out depends on the order, so such a set is fitted in its own. */
ock_status ock_growing_fit(ock_growing *growing, const ock_model *set, ock_path *path,
                           ock_error *error)
{
    if (growing->factor.r) {
        OCK_SCOPED(ock_arena, arena);
        ock_factor part;
        pick(growing, set);
        const bool leads = is_leading(growing, set->size);
        if (!leads)
            OCK_TRY(ock_factor_restrict(&growing->factor, growing->picks, set->size, &arena, &part,
                                        error));
        if (leads || part.width == set->size) {
            OCK_TRY(leads ? solve_leading(&growing->factor, set->size, path, error)
                          : ock_factor_solve(&part, 0, path, error));
            put_in_column_order(growing, set, &path->models[path->count - 1]);
            return OCK_OK;
        }
    }
    return ock_least_squares(growing->sample, set->columns, set->size, 1, 0, path, error);
}
