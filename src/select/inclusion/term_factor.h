/* A linear model that grows and shrinks a term at a time, with the weights of all its neighbours.
 * It is a Cholesky factor of the correlations, carried through all p columns, so a change of one
 * column takes O(p) for each column before it. */
#ifndef OCK_SELECT_INCLUSION_TERM_FACTOR_H
#define OCK_SELECT_INCLUSION_TERM_FACTOR_H

#include "kernel/isa.h"
#include "select/inclusion/space.h"

/* The model of the first so many columns. Arrays go by column. */
typedef struct {
    double loss;                /* as a share of the response's squares */
    double *lengths, *products; /* of the columns' residuals: squared, and with the response */
    size_t column;              /* the next one... */
    double *row, response;      /* ...and its row of the factor */
} ock_factor_level;

typedef struct {
    const ock_model_space *space;
    ock_correlations correlations;
    ock_factor_level *levels;
    size_t size, fixed_size, most_size; /* in columns */
    size_t count, *terms, *starts;      /* the terms that are not fixed, and their first levels */
    bool *in, *usable;                  /* by term, and by column */
    size_t *widths;                     /* each term's usable columns */
    bool simple;                        /* term t is column t, and there is no hierarchy */
    double floor, penalty; /* log weight = -power/2 log(loss + floor) - penalty size + prior */
    size_t power;
    double *weights, *slopes; /* of the neighbours, by term and by column */
    double *scratch, *block;
    ock_arena *arena; /* it records a failure to grow */
} ock_term_factor;

/* Starts at the model of the fixed terms. */
ock_status ock_term_factor_open(const ock_model_space *space, ock_arena *arena,
                                ock_term_factor *self, ock_error *error);

/* Returns false, and changes nothing, if the model would be aliased or saturated. Only the columns
 * from `first` on, which must include the term's own, are kept up to date. */
bool ock_term_factor_add(ock_term_factor *self, size_t term, size_t first);
/* Removes terms[place]. */
void ock_term_factor_remove(ock_term_factor *self, size_t place);

/* Sets the `weights` of the models that add one of the terms from `first` on, and that term's
 * `slopes` in them. A weight is 0 where there is no such model. Returns the log of their unit,
 * where the present model has the weight 1, and sets how many `models` there are. */
double ock_weigh_additions(ock_term_factor *self, size_t first, double *models);

/* The log weights of the models that lack each of `terms`, against the present one. */
void ock_weigh_removals(ock_term_factor *self, double *log_weights);

/* The log of the present model's weight, against the model of the fixed terms. */
double ock_term_factor_log_weight(const ock_term_factor *self);

/* Adds the present model's slopes times `weight` to the sums. With `additions`, which holds
 * weighted slopes of the columns from `first` on, it gives instead the sum over those larger
 * models. */
void ock_add_slopes(ock_term_factor *self, double weight, const double *additions, size_t first,
                    double *sums);

typedef struct {
    /* Turns a row of the factor, before its scaling, into the next level, from `first` to `end`. */
    void (*eliminate)(size_t first, size_t end, double scale, const ock_factor_level *level,
                      ock_factor_level *next);
    /* The loss on adding each column, or infinity where its squared length is `aliased` or less. */
    void (*add_columns)(size_t first, size_t end, double aliased, const ock_factor_level *level,
                        double *losses, double *slopes);
    /* Replaces the losses by ((least + floor) / (loss + floor))^(power/2). Returns the least. */
    double (*weigh)(size_t count, double floor, size_t power, double *losses, double *models);
} ock_term_factor_kernels;

/* Cross-products tell no smaller shares than these from 0. */
#define OCK_LEAST_SQUARED_LENGTH 1e-11
#define OCK_LEAST_LOSS_SHARE 1e-12

OCK_ISA_DECLARE(const ock_term_factor_kernels, ock_term_factor_loops);

#endif
