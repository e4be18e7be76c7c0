#include "model/classify.h"

#include <stdlib.h>

#include "model/predict.h"

typedef struct {
    double linear, weight; /* the weight is negative for a non-event */
} scored_row;

static int by_linear(const void *left, const void *right)
{
    const double a = ((const scored_row *)left)->linear, b = ((const scored_row *)right)->linear;
    return (a > b) - (a < b);
}

/* The chance that an event outranks a non-event, a tie counting a half (Hanley and McNeil 1982). */
static double area_under_curve(const scored_row *sorted, size_t count)
{
    double events = 0, others = 0, ordered_pairs = 0;
    for (size_t i = 0; i < count;) {
        double tied_events = 0, tied_others = 0;
        const double level = sorted[i].linear;
        do {
            tied_events += fmax(sorted[i].weight, 0);
            tied_others += fmax(-sorted[i].weight, 0);
        } while (++i < count && sorted[i].linear == level);
        ordered_pairs += tied_events * (others + tied_others / 2);
        events += tied_events;
        others += tied_others;
    }
    return events > 0 && others > 0 ? ordered_pairs / (events * others) : NAN;
}

size_t ock_class_probabilities(size_t classes, size_t stride, double *values)
{
    size_t likeliest = 0;
    for (size_t k = 1; k < classes; k++)
        likeliest = values[k * stride] > values[likeliest * stride] ? k : likeliest;
    const double largest = values[likeliest * stride];
    double total = 0;
    for (size_t k = 0; k < classes; k++)
        total += values[k * stride] = exp(values[k * stride] - largest);
    for (size_t k = 0; k < classes; k++)
        values[k * stride] /= total;
    return likeliest;
}

static ock_status classify_many(const ock_model *model, const ock_sample *sample,
                                ock_classification *quality, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    double *linear = OCK_NEW(&arena, double, sample->count * model->classes), wrong = 0;
    OCK_CHECK_MEMORY(&arena, error);
    ock_predict_linear(model, sample, linear);
    for (size_t i = 0; i < sample->count; i++)
        if (ock_class_probabilities(model->classes, sample->count, linear + i) !=
            (size_t)sample->data->response[ock_sample_row(sample, i)])
            wrong += ock_sample_weight(sample, i);
    *quality = (ock_classification){wrong / ock_sample_total_weight(sample), NAN};
    return OCK_OK;
}

ock_status ock_classify(const ock_model *model, const ock_sample *sample,
                        ock_classification *quality, ock_error *error)
{
    if (model->classes > 0)
        return classify_many(model, sample, quality, error);
    OCK_SCOPED(ock_arena, arena);
    double *linear = OCK_NEW(&arena, double, sample->count), wrong = 0;
    scored_row *rows = OCK_NEW(&arena, scored_row, sample->count);
    OCK_CHECK_MEMORY(&arena, error);
    ock_predict_linear(model, sample, linear);
    for (size_t i = 0; i < sample->count; i++) {
        const bool event = sample->data->response[ock_sample_row(sample, i)] != 0;
        const double weight = ock_sample_weight(sample, i);
        rows[i] = (scored_row){linear[i], event ? weight : -weight};
        wrong += (linear[i] > 0) == event ? 0 : weight;
    }
    qsort(rows, sample->count, sizeof *rows, by_linear);
    quality->misclassified = wrong / ock_sample_total_weight(sample);
    quality->auc = area_under_curve(rows, sample->count);
    return OCK_OK;
}
