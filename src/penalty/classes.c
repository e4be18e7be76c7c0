#include "penalty/classes.h"

#include "base/sort.h"

static void subtract(ock_class_slopes model, size_t index, double shift)
{
    for (size_t k = 0; k < model.classes; k++)
        model.slopes[k * model.size + index] -= shift;
}

void ock_centre_at_mean(ock_class_slopes model, size_t index)
{
    double sum = 0;
    for (size_t k = 0; k < model.classes; k++)
        sum += model.slopes[k * model.size + index];
    subtract(model, index, sum / (double)model.classes);
}

void ock_centre_at_median(ock_class_slopes model, size_t index, double *scratch)
{
    size_t used = 0;
    for (size_t k = 0; k < model.classes; k++)
        used += (scratch[k] = model.slopes[k * model.size + index]) != 0;
    if (2 * used < model.classes)
        return;
    const double lower = ock_select(model.classes, scratch, (model.classes - 1) / 2);
    subtract(model, index, (lower + ock_select(model.classes, scratch, model.classes / 2)) / 2);
}

void ock_centre_intercepts(ock_class_slopes model)
{
    double sum = 0;
    for (size_t k = 0; k < model.classes; k++) {
        sum += model.levels[k];
        for (size_t i = 0; i < model.size; i++)
            sum -= model.slopes[k * model.size + i] * model.centres[i];
    }
    for (size_t k = 0; k < model.classes; k++)
        model.levels[k] -= sum / (double)model.classes;
}
