/* Harrell's concordance, of which the area under the ROC curve is a special case. */
#ifndef OCK_MODEL_RANKED_PAIRS_H
#define OCK_MODEL_RANKED_PAIRS_H

#include "family/family.h"

/* The weighted share of comparable pairs in which the row that fails first has the higher risk, a
 * tie counting a half; NaN if there are none. `influences` gets each row's weight times the share's
 * derivative by that weight. O(n log n). */
ock_status ock_concordant_share(const ock_targets *times, const double *risks, double *share,
                                double *influences, ock_error *error);

#endif
