/* What the bounded sum and the samplers share: the models that they range over, and their sums. */
#ifndef OCK_SELECT_INCLUSION_SPACE_H
#define OCK_SELECT_INCLUSION_SPACE_H

#include "columns/view.h"
#include "select/inclusion/inclusion.h"

/* With more columns their correlations are not stored, but found as they are needed. */
enum { OCK_MOST_STORED_COLUMNS = 8192 };

typedef struct {
    const ock_sample *sample;
    ock_inclusion_settings settings;
    bool g_prior;
    const bool *fixed;    /* by term: it is in every model */
    ock_moments *moments; /* by column, and last of the response */
    double *correlations; /* NULL, or the square matrix of the same */
    double *shares;       /* each row's part of the total weight, with room for a view's padding */
    size_t *columns;      /* 0, 1, 2... */
} ock_model_space;

ock_status ock_model_space_open(const ock_sample *sample, const ock_inclusion_settings *settings,
                                int threads, ock_arena *arena, ock_model_space *space,
                                ock_error *error);

/* The log of the prior odds for one more term, in a model that has `terms` besides the fixed. */
double ock_log_prior_odds(ock_model_prior prior, size_t terms);

/* Whether the hierarchy lets a term enter or leave the model that has the terms flagged `in`. */
bool ock_may_enter(const ock_model_space *space, const bool *in, size_t term);
bool ock_may_leave(const ock_model_space *space, const bool *in, size_t term);

/* One thread's access to the correlations. */
typedef struct {
    const ock_model_space *space;
    ock_column_view view;
    size_t slots, *held; /* the cache: 1 more than the column in each slot */
    double *rows;
} ock_correlations;

ock_status ock_correlations_open(const ock_model_space *space, ock_arena *arena,
                                 ock_correlations *self, ock_error *error);
/* Those of one column with every column. They hold until the next call. */
const double *ock_correlations_of(ock_correlations *self, size_t column);

/* Sums over models, each times its weight over exp(log_unit). */
typedef struct {
    double log_unit, weight, models, level, theta;
    double values[]; /* each term's presence, and then each column's slope */
} ock_model_sums;

static inline size_t ock_model_sums_bytes(const ock_dataset *data)
{
    return sizeof(ock_model_sums) + (data->term_count + data->column_count) * sizeof(double);
}

void ock_model_sums_scale(const ock_dataset *data, double factor, ock_model_sums *sums);

/* Each adds one task's part to zeroed sums. */
typedef ock_status ock_model_summer(const ock_model_space *space, const void *shared, size_t number,
                                    ock_model_sums *sums, ock_error *error);

/* The models whose first term leaves this remainder over OCK_BOUNDED_TASKS. */
enum { OCK_BOUNDED_TASKS = 128 };
ock_model_summer ock_sum_bounded;

/* One chain of either sampler. */
enum { OCK_CHAINS = 16 };
ock_model_summer ock_sample_by_gibbs, ock_sample_by_metropolis;

/* What the chains of ock_sample_by_metropolis share. */
ock_status ock_metropolis_prepare(const ock_model_space *space, ock_executor *executor,
                                  ock_arena *arena, const void **shared, ock_error *error);

/* An index, in proportion to its weight. `total` is their sum. */
size_t ock_draw_index(size_t count, const double *weights, double total, double uniform);

/* Collective. ock_inclusion_sum by any route but the tree of all models. */
ock_status ock_sum_by_tasks(const ock_sample *sample, const ock_inclusion_settings *settings,
                            ock_inclusion_route route, ock_executor *executor, ock_arena *arena,
                            ock_inclusion *inclusion, ock_error *error);

#endif
