/* The score test of a column against a binary response, whose p-value holds for rare values and
 * few events. */
#ifndef OCK_SELECT_SCREEN_SCORE_H
#define OCK_SELECT_SCREEN_SCORE_H

#include "select/screen/null.h"

/* Below this the normal distribution serves. It is just under the 5% point, so that a smaller
 * p-value is always the saddlepoint's. */
#define OCK_NORMAL_SCORES 1.95

/* A column's missing rows would move the null model's log odds a little. It is fitted again if
 * their mean square change is above this. */
#define OCK_MOST_DRIFT 0.01

/* The arrays are by position in the targets. */
typedef struct {
    ock_family family;
    ock_targets targets;
    const double *linear;   /* the null model's predictor */
    const double *values;   /* the column, or NaN */
    const double *adjusted; /* its weighted residual on the kept columns; 0 where it is missing */
} ock_score_data;

/* Sets the test's log_p, and as its statistic the normal deviate with that p-value. O(n). */
ock_status ock_saddlepoint_test(const ock_score_data *data, ock_test *test, ock_error *error);

/* The plain way, for a sample of the null model's kept columns and then the tested one, on the rows
 * where that is present. It leaves the test alone if those rows hold no information. O(n k²). */
ock_status ock_score_test(const ock_null *null, const ock_sample *sample, ock_test *test,
                          ock_error *error);

#endif
