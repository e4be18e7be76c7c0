/* Weighted tempered Gibbs sampling of linear models (Zanella and Roberts 2019). Every step adds or
 * removes a term, and a visit counts by the reciprocal of its total rate of change. So a strong
 * term is dropped at once for a correlated one, which plain Gibbs sampling would never do. Each
 * visit adds every term's probability given the others. */
#include <math.h>

#include "base/random.h"
#include "base/util.h"
#include "select/inclusion/term_factor.h"

/* A chain weighs about WORK neighbours, in a number of steps between these limits. */
enum { WORK = 2000000, FEWEST_STEPS = 2500, MOST_STEPS = 10000, STEPS_PER_BURN_IN = 10 };

/* The rate at which terms are tried whatever their probability. */
static const double EXPLORATION = 5;
/* Larger odds are cut to this power of e. Such a visit counts for nothing either way. */
static const double LARGEST_LOG_ODDS = 300;

typedef struct {
    ock_term_factor model;
    double *rates, *probabilities; /* by term */
    double *removals;
} chain;

/* Returns their sum. */
static double find_rates(chain *self)
{
    ock_term_factor *model = &self->model;
    const size_t terms = model->space->sample->data->term_count;
    const double base = EXPLORATION / (double)terms;
    double models = 0, total = 0;
    const double unit = exp(fmin(ock_weigh_additions(model, 0, &models), LARGEST_LOG_ODDS));
    for (size_t t = 0; t < terms; t++) {
        const double odds = unit * model->weights[t];
        self->probabilities[t] = odds / (1 + odds);
        self->rates[t] = model->weights[t] > 0 ? odds + base * (1 + odds) : 0;
    }
    ock_weigh_removals(model, self->removals);
    for (size_t place = 0; place < model->count; place++) {
        const size_t t = model->terms[place];
        const bool leaves = ock_may_leave(model->space, model->in, t);
        const double odds = leaves ? exp(fmin(self->removals[place], LARGEST_LOG_ODDS)) : 0;
        self->probabilities[t] = 1 / (1 + odds);
        self->rates[t] = leaves ? 1 + base * (1 + odds) : 0;
    }
    for (size_t t = 0; t < terms; t++)
        total += self->rates[t];
    return total;
}

static void flip(ock_term_factor *model, size_t term)
{
    for (size_t place = 0; place < model->count; place++)
        if (model->terms[place] == term) {
            ock_term_factor_remove(model, place);
            return;
        }
    ock_term_factor_add(model, term, 0);
}

ock_status ock_sample_by_gibbs(const ock_model_space *space, const void *shared, size_t number,
                               ock_model_sums *sums, ock_error *error)
{
    (void)shared;
    OCK_SCOPED(ock_arena, arena);
    const size_t terms = space->sample->data->term_count;
    const size_t steps = ock_max(FEWEST_STEPS, ock_min(MOST_STEPS, WORK / terms));
    ock_random random = ock_random_stream(space->settings.seed, "inclusion chain", number);
    chain self = {.rates = OCK_NEW(&arena, double, terms),
                  .probabilities = OCK_NEW(&arena, double, terms),
                  .removals = OCK_NEW(&arena, double, terms)};
    OCK_TRY(ock_term_factor_open(space, &arena, &self.model, error));
    /* The g-prior shrinks each fit towards that of the fixed terms. */
    const double shrinkage = space->g_prior ? 1 / (double)(space->sample->count + 1) : 0;
    for (size_t step = 0; step < steps; step++) {
        OCK_TRY(ock_check_stop(error));
        const double total = find_rates(&self), weight = total > 0 ? 1 / total : 1;
        OCK_CHECK_MEMORY(&arena, error);
        if (step >= steps / STEPS_PER_BURN_IN) {
            sums->weight += weight;
            sums->models++;
            for (size_t t = 0; t < terms; t++)
                sums->values[t] += weight * self.probabilities[t];
            ock_add_slopes(&self.model, weight * (1 - shrinkage), NULL, 0, sums->values + terms);
        }
        if (total > 0)
            flip(&self.model,
                 ock_draw_index(terms, self.rates, total, ock_random_uniform(&random)));
    }
    while (self.model.count > 0)
        ock_term_factor_remove(&self.model, self.model.count - 1);
    ock_add_slopes(&self.model, sums->weight * shrinkage, NULL, 0, sums->values + terms);
    return OCK_OK;
}
