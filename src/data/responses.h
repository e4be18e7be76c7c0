/* New responses for the same predictors. What is known of the predictors, their cross-products, is
 * carried over, so a method that works from those never reads the columns again. */
#ifndef OCK_DATA_RESPONSES_H
#define OCK_DATA_RESPONSES_H

#include "data/gram.h"

/* The sample with another response, which is by row of the dataset and is borrowed. If the sample
 * has cross-products, so has the new one, for O(n p) work in place of O(n p²). */
ock_status ock_with_response(const ock_sample *sample, const double *response, ock_arena *arena,
                             ock_sample *changed, ock_error *error);

/* The responses y + t d, for any t. One thread uses a line at a time, and it must not be moved. */
typedef struct {
    ock_sample sample; /* with the response at the last t */
    const ock_sample *origin;
    const double *direction;
    double *response;
    ock_dataset data;
    ock_gram gram;
    double *products; /* of d with each column, y and itself, about the means */
    double mean;      /* of d */
} ock_response_line;

/* `direction` is d, by position. The sample may not repeat a row. O(n p). */
ock_status ock_line_open(const ock_sample *origin, const double *direction, ock_arena *arena,
                         ock_response_line *line, ock_error *error);
/* O(n + p). */
void ock_line_move(ock_response_line *line, double t);

#endif
