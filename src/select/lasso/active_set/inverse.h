/* The inverse of a sample's correlation matrix, and from it those of its splits' training rows by
 * Woodbury's identity (Hager 1989). O(p³) once, and O(m p²) for a split that holds out m rows. */
#ifndef OCK_SELECT_LASSO_ACTIVE_SET_INVERSE_H
#define OCK_SELECT_LASSO_ACTIVE_SET_INVERSE_H

#include <pthread.h>

#include "data/gram.h"

/* The first thread that needs the matrix forms it. Start with the first two members set. */
typedef struct ock_shared_inverse {
    const ock_gram *whole;
    pthread_mutex_t lock;
    bool tried;
    const double *matrix;
    ock_arena arena;
} ock_shared_inverse;

/* Both triangles of the inverse for `training`, which has its cross-products and is the whole less
 * `held_out`; that is NULL for the whole itself. It is NULL where columns are nearly dependent. */
ock_status ock_inverse_for(ock_shared_inverse *shared, const ock_sample *training,
                           const ock_sample *held_out, ock_arena *arena, const double **inverse,
                           ock_error *error);

#endif
