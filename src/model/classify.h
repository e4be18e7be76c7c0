/* How well a model tells classes apart. */
#ifndef OCK_MODEL_CLASSIFY_H
#define OCK_MODEL_CLASSIFY_H

#include "data/sample.h"
#include "model/path.h"

typedef struct {
    double misclassified; /* the weighted share of rows that are not of their likeliest class */
    double auc;           /* NaN unless there are two classes, both present */
} ock_classification;

static inline bool ock_has_classes(ock_family family)
{
    return family->binary || family->by_class;
}

/* Turns one row's predictors, which are `stride` apart, into its probabilities. Returns the
 * likeliest class. */
size_t ock_class_probabilities(size_t classes, size_t stride, double *values);

/* O(n size + n log n). */
ock_status ock_classify(const ock_model *model, const ock_sample *sample,
                        ock_classification *quality, ock_error *error);

#endif
