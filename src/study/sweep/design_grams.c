#include "study/sweep/design_grams.h"

#include <cblas.h>

#include "data/shared_grams.h"

typedef struct ock_design_folds {
    struct ock_design_folds *next;
    ock_sample sample;
    ock_splits splits;
    ock_fold_grams grams;
    const size_t *fold_of;
} design_folds;

void ock_design_grams_free(ock_design_grams *grams)
{
    ock_arena_free(&grams->arena);
    *grams = (ock_design_grams){0};
}

/* The columns' part is formed beside a response of zeros, so that not even its rounding depends on
 * which draw came first. The arena records a failure. */
static ock_dataset without_response(const ock_sample *draw, ock_arena *arena)
{
    ock_dataset data = *draw->data;
    data.response = OCK_NEW(arena, double, draw->count);
    return data;
}

/* Sets the response's part of each block. `fold_of` is NULL if one block has all the rows. */
static ock_status set_response(const ock_fixed_columns *fixed, const double *y,
                               const size_t *fold_of, size_t count, ock_gram *blocks,
                               ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t n = fixed->n, p = fixed->p, order = p + 1;
    double *centred = OCK_NEW(&arena, double, n *count), *means = OCK_NEW(&arena, double, count);
    double *products = OCK_NEW(&arena, double, p *count);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t i = 0; i < n; i++)
        means[fold_of ? fold_of[i] : 0] += y[i];
    for (size_t b = 0; b < count; b++)
        means[b] /= blocks[b].weight;
    for (size_t i = 0; i < n; i++) {
        const size_t b = fold_of ? fold_of[i] : 0;
        centred[b * n + i] = y[i] - means[b];
    }
    if (count == 1)
        cblas_dgemv(CblasColMajor, CblasTrans, (int)n, (int)p, 1, fixed->x, (int)n, centred, 1, 0,
                    products, 1);
    else
        cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, (int)p, (int)count, (int)n, 1,
                    fixed->x, (int)n, centred, (int)n, 0, products, (int)p);
    for (size_t b = 0; b < count; b++) {
        double *cross = blocks[b].cross;
        for (size_t j = 0; j < p; j++)
            cross[p * order + j] = cross[j * order + p] =
                cross[j * order + j] > 0 ? products[b * p + j] : 0;
        cross[p * order + p] = cblas_ddot((int)n, centred + b * n, 1, centred + b * n, 1);
        blocks[b].means[p] = means[b];
    }
    return OCK_OK;
}

ock_status ock_design_gram(ock_design_grams *grams, const ock_fixed_columns *fixed, ock_gram *gram,
                           ock_sample *draw, ock_error *error)
{
    if (!gram->cross) {
        const ock_dataset data = without_response(draw, &grams->arena);
        ock_gram made;
        OCK_CHECK_MEMORY(&grams->arena, error);
        OCK_TRY(ock_gram_of(&(ock_sample){.data = &data, .count = draw->count}, 1, &grams->arena,
                            &made, error));
        *gram = made;
    }
    draw->gram = gram;
    return set_response(fixed, draw->data->response, NULL, 1, gram, error);
}

static ock_status add_folds(ock_design_grams *grams, const ock_sample *draw,
                            const ock_scheme *scheme, ock_error *error)
{
    ock_arena *arena = &grams->arena;
    const ock_dataset data = without_response(draw, arena);
    design_folds *folds = OCK_NEW(arena, design_folds, 1);
    OCK_CHECK_MEMORY(arena, error);
    folds->sample = (ock_sample){.data = &data, .count = draw->count};
    OCK_TRY(ock_splits_plan(&folds->sample, scheme, arena, &folds->splits, error));
    if (ock_fold_grams_pay(&folds->splits)) {
        ock_executor executor = ock_executor_nested();
        OCK_TRY(ock_fold_grams_build(&folds->splits, &executor, arena, &folds->grams, error));
        OCK_TRY(ock_splits_folds(&folds->splits, 0, arena, &folds->fold_of, error));
    }
    folds->sample.data = NULL;
    folds->next = grams->folds;
    grams->folds = folds;
    return OCK_OK;
}

ock_status ock_design_fold_grams(ock_design_grams *grams, const ock_fixed_columns *fixed,
                                 const ock_sample *draw, ock_scheme *scheme, ock_error *error)
{
    if (scheme->kind != OCK_FOLDS || scheme->repeats != 1 || scheme->folds >= fixed->n ||
        !ock_keeps_fold_grams(fixed->n, fixed->p, scheme->folds))
        return OCK_OK;
    design_folds *folds = grams->folds;
    while (folds && (folds->splits.scheme.folds != scheme->folds ||
                     folds->splits.scheme.seed != scheme->seed))
        folds = folds->next;
    if (!folds) {
        OCK_TRY(add_folds(grams, draw, scheme, error));
        folds = grams->folds;
    }
    if (!folds->grams.blocks)
        return OCK_OK;
    folds->sample.data = draw->data;
    scheme->formed = &folds->grams;
    return set_response(fixed, draw->data->response, folds->fold_of, folds->splits.folds,
                        folds->grams.blocks, error);
}
