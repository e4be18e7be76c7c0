/* A model's predictions, and their loss. */
#ifndef OCK_MODEL_PREDICT_H
#define OCK_MODEL_PREDICT_H

#include "data/gram.h"
#include "model/path.h"

/* The linear predictor at each position of the sample, offset included; with classes, a block of
 * them for each. */
void ock_predict_linear(const ock_model *model, const ock_sample *sample, double *linear);
/* The same without the offset. */
void ock_predict_columns(const ock_model *model, const ock_sample *sample, double *linear);

/* The loss over the weight; NaN for an empty sample, or if memory has run out. Where the sample has
 * its cross-products they replace the rows, unless that would lose digits. */
double ock_mean_loss(const ock_model *model, const ock_sample *sample);

#endif
