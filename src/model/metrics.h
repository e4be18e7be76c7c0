/* How well predictions do on rows that they were not fitted to. */
#ifndef OCK_MODEL_METRICS_H
#define OCK_MODEL_METRICS_H

#include "model/sandwich.h"

typedef struct {
    ock_sample rows;    /* in any order, and perhaps repeated */
    ock_clusters units; /* independent of each other: a group, or the copies of one row */
    double *linear;     /* by predictor, offset included */
    double *null;       /* the same of the model without columns */
    double *risks;      /* NULL, or what ranks the rows in place of `linear` */
    /* They come from searches on overlapping splits. Each row then also sways the others'
     * predictions, which about doubles the variance where there is little signal. */
    bool is_tuned;
    /* NULL, or each one's split. Tuned models differ in scale, which biases a ranking across them,
     * so pairs are then taken within a split, unless the splits are too small for that. */
    const size_t *splits;
} ock_predictions;

typedef struct {
    const char *name;
    double estimate, lower, upper;
    double baseline; /* of the model without columns */
} ock_metric;

enum { OCK_MOST_METRICS = 4 };

typedef struct {
    size_t count;
    ock_metric items[OCK_MOST_METRICS];
} ock_metrics;

/* One row's chance of each class. Returns the likeliest. */
size_t ock_row_probabilities(const ock_sample *rows, const double *linear, size_t row,
                             double *probabilities);

/* Those that suit the family, with intervals of coverage 1 - level for the luck of these rows. They
 * come from each unit's influence, which for the AUC is the method of DeLong, DeLong and
 * Clarke-Pearson (1988). O(n log n). */
ock_status ock_metrics_of(const ock_predictions *predictions, double level, ock_metrics *metrics,
                          ock_error *error);

#endif
