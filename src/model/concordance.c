#include "model/concordance.h"

#include <math.h>
#include <stdlib.h>

#include "model/predict.h"

typedef struct {
    double stratum, time, linear, weight;
    bool event;
    size_t rank; /* from 1, by stratum and then predictor */
} subject;

static int compare(double a, double b)
{
    return (a > b) - (a < b);
}

static int by_predictor(const void *left, const void *right)
{
    const subject *a = left, *b = right;
    return a->stratum != b->stratum ? compare(a->stratum, b->stratum)
                                    : compare(a->linear, b->linear);
}

/* The last stratum and the latest time come first, and at one time the censored rows. */
static int by_outlasting(const void *left, const void *right)
{
    const subject *a = left, *b = right;
    if (a->stratum != b->stratum)
        return compare(b->stratum, a->stratum);
    return a->time != b->time ? compare(b->time, a->time) : a->event - b->event;
}

/* `tree` holds weights by rank, as a Fenwick tree. */
static double weight_up_to(const double *tree, size_t rank)
{
    double sum = 0;
    for (; rank > 0; rank &= rank - 1)
        sum += tree[rank];
    return sum;
}

/* Each group of tied rows meets those before it in the tree, where earlier strata rank higher. */
static double concordant_share(const subject *rows, size_t count, double *tree)
{
    double concordant = 0, pairs = 0, outlasting = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        outlasting = first > 0 && rows[first].stratum == rows[first - 1].stratum ? outlasting : 0;
        for (; end < count && by_outlasting(&rows[first], &rows[end]) == 0; end++) {
            const double weight = rows[end].event ? rows[end].weight : 0;
            const size_t rank = rows[end].rank;
            concordant += weight * (weight_up_to(tree, rank - 1) + weight_up_to(tree, rank)) / 2;
            pairs += weight * outlasting;
        }
        for (size_t i = first; i < end; i++) {
            outlasting += rows[i].weight;
            for (size_t at = rows[i].rank; at <= count; at += at & -at)
                tree[at] += rows[i].weight;
        }
    }
    return pairs > 0 ? concordant / pairs : NAN;
}

ock_status ock_concordance(const ock_model *model, const ock_sample *sample, double *concordance,
                           ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_dataset *data = sample->data;
    double *linear = OCK_NEW(&arena, double, sample->count);
    double *tree = OCK_NEW(&arena, double, sample->count + 1);
    subject *rows = OCK_NEW(&arena, subject, sample->count);
    OCK_CHECK_MEMORY(&arena, error);
    ock_predict_linear(model, sample, linear);
    for (size_t i = 0; i < sample->count; i++) {
        const size_t row = ock_sample_row(sample, i);
        rows[i] = (subject){data->strata ? data->strata[row] : 0, data->response[row], linear[i],
                            ock_sample_weight(sample, i), .event = data->status[row] != 0};
    }
    qsort(rows, sample->count, sizeof *rows, by_predictor);
    for (size_t i = 0; i < sample->count; i++)
        rows[i].rank =
            i > 0 && by_predictor(&rows[i - 1], &rows[i]) == 0 ? rows[i - 1].rank : i + 1;
    qsort(rows, sample->count, sizeof *rows, by_outlasting);
    *concordance = concordant_share(rows, sample->count, tree);
    return OCK_OK;
}
