/* Each row's part of a Cox model's score (Lin and Wei 1989; Therneau and Grambsch 2000, ch. 7). */
#ifndef OCK_MODEL_RISK_SCORES_H
#define OCK_MODEL_RISK_SCORES_H

#include "data/sample.h"
#include "model/path.h"

/* Fills a column-major matrix, of the sample's rows by the model's columns, with the weighted score
 * residuals. O(n log n + n size). */
ock_status ock_risk_scores(const ock_sample *sample, const ock_model *model,
                           const ock_targets *targets, const double *linear, double *scores,
                           ock_error *error);

#endif
