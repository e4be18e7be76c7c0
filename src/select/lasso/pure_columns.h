/* Fast path "lasso.pure_columns", for relaxed logistic models. A rare indicator whose rows are all
 * of one class has an infinite estimate, and in the limit those rows are fitted exactly. So the
 * rest are fitted without them, from the last such fit, in a few steps. Otherwise each model would
 * diverge anew from the null model, and then search for a witness: 4 times longer on loan data. */
#ifndef OCK_SELECT_LASSO_PURE_COLUMNS_H
#define OCK_SELECT_LASSO_PURE_COLUMNS_H

#include "columns/view.h"
#include "model/path.h"

typedef struct {
    const ock_sample *sample;
    ock_sample sparse; /* the same rows, with any mostly zero columns stored as such */
    ock_column_view view;
    bool applies;
    ock_path finite; /* the fits of the other columns to the other rows */
} ock_pure_columns;

/* It must not be moved after this. */
ock_status ock_pure_columns_open(const ock_sample *sample, ock_pure_columns *self,
                                 ock_error *error);
void ock_pure_columns_free(ock_pure_columns *self);

/* Appends the unpenalised fit of the model's columns, flagged OCK_SEPARATED, or nothing if none of
 * them is pure or the others become aliased. */
ock_status ock_pure_columns_fit(ock_pure_columns *self, const ock_model *shrunken, ock_path *path,
                                ock_error *error);

#endif
