#include "support/reference_logistic.h"

#include <math.h>

enum { ORDER = REFERENCE_COLUMNS + 1, MOST_STEPS = 2000 };

typedef struct {
    reference_fit fit;
    double score[ORDER], hessian[ORDER][ORDER];
} point;

/* The curvature of a row far on its wrong side is raised, which keeps the steps finite. */
static point evaluate(const logistic_data *data, unsigned mask, const double *beta)
{
    point at = {0};
    for (int j = 0; j < ORDER; j++)
        at.fit.beta[j] = beta[j];
    for (size_t i = 0; i < data->rows; i++) {
        double x[ORDER] = {1}, linear = beta[0];
        for (int j = 1; j < ORDER; j++) {
            x[j] = mask >> (j - 1) & 1 ? data->x[j - 1][i] : 0;
            linear += beta[j] * x[j];
        }
        const double sign = 2 * data->y[i] - 1, margin = sign * linear;
        const double odds = exp(-fmin(fabs(margin), 200)), rarer = odds / (1 + odds);
        const double miss = margin > 0 ? rarer : 1 - rarer;
        const double curvature = data->w[i] * fmax(rarer * (1 - rarer), 1e-6 * miss);
        at.fit.deviance += 2 * data->w[i] * (log1p(odds) + (margin > 0 ? 0 : -margin));
        for (int j = 0; j < ORDER; j++) {
            at.score[j] += data->w[i] * sign * miss * x[j];
            for (int k = 0; k <= j; k++)
                at.hessian[j][k] += curvature * x[j] * x[k];
        }
    }
    return at;
}

/* Gaussian elimination on the lower triangle. A direction without curvature gets no step. */
static void solve(point at, double *step)
{
    double whole[ORDER];
    for (int j = 0; j < ORDER; j++)
        whole[j] = at.hessian[j][j];
    for (int j = 0; j < ORDER; j++) {
        if (at.hessian[j][j] <= 1e-13 * whole[j])
            at.hessian[j][j] = INFINITY;
        for (int i = j + 1; i < ORDER; i++) {
            const double share = at.hessian[i][j] / at.hessian[j][j];
            at.score[i] -= share * at.score[j];
            for (int k = j + 1; k <= i; k++)
                at.hessian[i][k] -= share * at.hessian[k][j];
        }
    }
    for (int j = ORDER; j-- > 0;) {
        step[j] = at.score[j];
        for (int i = j + 1; i < ORDER; i++)
            step[j] -= at.hessian[i][j] * step[i];
        step[j] /= at.hessian[j][j];
    }
}

/* No coefficient moves by more than 4 in a step, which is halved until the deviance falls. */
reference_fit fit_reference(const logistic_data *data, unsigned mask, reference_fit start)
{
    point at = evaluate(data, mask, start.beta);
    for (int taken = 0; taken < MOST_STEPS; taken++) {
        double step[ORDER], beta[ORDER], longest = 4, promise = 0;
        solve(at, step);
        for (int j = 0; j < ORDER; j++) {
            longest = fmax(longest, fabs(step[j]));
            promise += step[j] * at.score[j];
        }
        if (promise < 1e-9)
            break;
        const double ceiling = at.fit.deviance * (1 + 1e-11), *from = start.beta;
        start = at.fit;
        double length = 4 / longest;
        do {
            for (int j = 0; j < ORDER; j++)
                beta[j] = from[j] + length * step[j];
            at = evaluate(data, mask, beta);
            length /= 2;
        } while (at.fit.deviance > ceiling);
    }
    return at.fit;
}

void reference_score(const logistic_data *data, const double *beta, double *score)
{
    const point at = evaluate(data, ~0U, beta);
    for (int j = 0; j < ORDER; j++)
        score[j] = at.score[j];
}
