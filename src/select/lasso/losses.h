/* The held-out losses of a whole path, as matrix products. */
#ifndef OCK_SELECT_LASSO_LOSSES_H
#define OCK_SELECT_LASSO_LOSSES_H

#include "data/sample.h"
#include "model/path.h"

/* Each model's ock_held_out_loss. They must share their centres, as those of one sample do. */
ock_status ock_path_losses(const ock_path *path, const ock_sample *training,
                           const ock_sample *held_out, double *losses, ock_error *error);

#endif
