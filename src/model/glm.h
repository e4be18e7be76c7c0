/* The maximum likelihood fit of some columns, in any family: by a QR factor where the loss is
 * quadratic, and otherwise by Newton's method. */
#ifndef OCK_MODEL_GLM_H
#define OCK_MODEL_GLM_H

#include "data/sample.h"
#include "model/path.h"

/* Zeroed options ask for the maximum likelihood fit, from the null model, on one thread. */
typedef struct {
    /* NULL, or a nearby model whose slopes to start from. It may lie in the path that is appended
     * to. It is ignored if it is separated or fits worse than the null model. */
    const ock_model *start;
    /* Adds half the log determinant of the information to the likelihood, which then always has a
     * finite maximum (Firth 1993). The model's loss is still its plain one. See ock_has_firth. */
    bool firth;
    bool only_loss; /* complete separation ends the fit at once, with slopes that mean little */
    bool may_stop;  /* a request to stop ends the fit at its next iteration, with OCK_STOPPED */
    double theta;   /* unless 0, the family's θ is held at this */
    int threads;
    /* NULL, or room for the upper triangular T, column-major and of order size + 1, for which T'T
     * is the Fisher information about the level and then the slopes. With classes the order is that
     * times their number less 1: a block for each class but the first, whose slopes are 0. */
    double *information;
    ock_separation *separation; /* NULL, or where the witness goes; it has room for the columns */
} ock_glm_options;

/* Appends the fit of `count` ascending `columns` (NULL for the first `count`), less any that is
 * aliased with earlier ones. Where a witness shows that the likelihood has no maximum, the model is
 * flagged OCK_SEPARATED, and its loss is the limit that the loss tends to. Otherwise it is the
 * maximum or is flagged OCK_UNCONVERGED. Each iteration takes O(n count²) time. */
ock_status ock_glm_fit(const ock_sample *sample, const size_t *columns, size_t count,
                       ock_glm_options options, size_t position, ock_path *path, ock_error *error);

/* Appends the fit of the columns that have no penalty. */
ock_status ock_fit_unpenalised(const ock_sample *sample, ock_path *path, ock_error *error);

/* A loss under this puts every row on its right side, or every event first in its risk set, and so
 * proves complete separation. Minus infinity in other families, with an offset, and for weighted
 * times. */
double ock_separated_below(const ock_sample *sample);

/* The loss of the model without columns. */
ock_status ock_null_loss(const ock_sample *sample, double *loss, ock_error *error);

#endif
