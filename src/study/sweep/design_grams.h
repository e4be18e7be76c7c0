/* A design's cross-products, whole and by fold. Those among its columns are formed once, and each
 * draw adds only those with its response: O(n p) in place of O(n p²). */
#ifndef OCK_STUDY_SWEEP_DESIGN_GRAMS_H
#define OCK_STUDY_SWEEP_DESIGN_GRAMS_H

#include "data/gram.h"
#include "study/sweep/population.h"

/* One thread's, for all cells. Zeroed, it is empty. */
typedef struct {
    ock_gram training, validation;
    struct ock_design_folds *folds; /* a list, with one for each scheme */
    ock_arena arena;
} ock_design_grams;

void ock_design_grams_free(ock_design_grams *grams);

/* Gives a draw its cross-products in `gram`, which is one of the two above. */
ock_status ock_design_gram(ock_design_grams *grams, const ock_fixed_columns *fixed, ock_gram *gram,
                           ock_sample *draw, ock_error *error);

/* Gives the scheme the draw's cross-products by fold, where those pay. */
ock_status ock_design_fold_grams(ock_design_grams *grams, const ock_fixed_columns *fixed,
                                 const ock_sample *draw, ock_scheme *scheme, ock_error *error);

#endif
