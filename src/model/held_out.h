/* The loss of models on the rows that their training sample leaves out. */
#ifndef OCK_MODEL_HELD_OUT_H
#define OCK_MODEL_HELD_OUT_H

#include "data/sample.h"
#include "model/path.h"

/* A partial likelihood compares rows with each other, and a small fold has few to compare. So for
 * survival the held-out loss is that of both samples together, less that of the training sample
 * (Verweij and van Houwelingen 1993). One thread at a time may use this. */
typedef struct {
    ock_sample rows; /* whose predictors the loss needs: the held-out ones, or both samples' */
    double weight;   /* of the held-out rows */
    ock_targets targets, training;
    const size_t *training_positions; /* in `rows`; NULL unless it holds both samples */
    double *linear, *residuals, *curvatures;
    bool is_bounded; /* for every model, as ock_predict_held_out does for some */
} ock_held_out;

/* The two samples are of one dataset. */
ock_status ock_held_out_prepare(const ock_sample *training, const ock_sample *held_out,
                                ock_arena *arena, ock_held_out *scoring, ock_error *error);

/* A penalised model that is separated has estimates that diverged, so its predictions are kept 1e-5
 * from the ends of their range, as glmnet keeps probabilities. */
bool ock_is_held_out_bounded(const ock_model *model);
/* The linear predictors, bounded if so. */
void ock_predict_held_out(const ock_model *model, const ock_sample *rows, double *linear);

/* The loss over the held-out weight; NaN if no row is held out. */
double ock_held_out_loss(ock_held_out *scoring, const ock_model *model);
/* The same from the linear predictors of `rows`, offset included. */
double ock_held_out_loss_at(ock_held_out *scoring, const double *linear, double theta);

#endif
