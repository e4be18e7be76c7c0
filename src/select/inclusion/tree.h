/* The binary tree of all models: each level takes or leaves one term. */
#ifndef OCK_SELECT_INCLUSION_TREE_H
#define OCK_SELECT_INCLUSION_TREE_H

#include "data/sample.h"
#include "kernel/isa.h"
#include "select/inclusion/inclusion.h"

enum {
    OCK_TREE_LANES = 32, /* subtrees that are walked in step, one to a vector lane */
    OCK_TREE_LEVELS = 64 /* at most, so that a set of levels is one word */
};

/* Weights stay within this factor of the reference; smaller ones add nothing to any sum. */
#define OCK_WEIGHT_RANGE 1e150

typedef struct {
    size_t term;
    size_t first, width; /* its free columns */
    uint64_t needs;      /* the levels that must be taken for this one to be */
} ock_tree_level;

/* Columns are centred and have length 1. "Fixed" ones are in every model; "free" ones belong to a
 * level. Columns that no model can hold are in neither group. */
typedef struct {
    size_t level_count;
    ock_tree_level levels[OCK_TREE_LEVELS + 1]; /* one more marks the end of the columns */
    size_t fixed, free;
    size_t *columns;                 /* in the dataset: the fixed, the free and the response */
    const double *centres, *lengths; /* by dataset column */
    double *triangle;                /* the R of their QR factorisation, by columns */

    /* R for the free columns and the response, as D^½ U with U unit triangular. Row i holds d_i
     * and then u_ij for j > i. The last d is the loss. */
    double *factor;
    size_t rows, most_free; /* a model with more free columns is saturated */
    double least_loss, aliased_below;
    double log_priors[OCK_TREE_LEVELS + 1]; /* by levels taken, against the model with none */
    double reference;                       /* to start from; see ock_tree_sums */
    bool perfect;                           /* all the columns together leave no residual */
    /* Every model is allowed, none is aliased, saturated or perfect, and none outweighs the
     * reference by more than OCK_WEIGHT_RANGE. The walk then needs no guards. */
    bool plain;
} ock_model_tree;

/* Which terms are in every model: those kept and, under the hierarchy, all that they require. */
bool *ock_tree_fixed_terms(const ock_dataset *data, bool hierarchy, ock_arena *arena);

/* The levels alone, from each term's number of free columns: at most OCK_TREE_LEVELS are not 0. */
void ock_tree_order(const ock_dataset *data, const size_t *widths, bool hierarchy,
                    ock_model_tree *tree);

/* O(n p²). */
ock_status ock_tree_build(const ock_sample *sample, const bool *fixed, bool hierarchy,
                          ock_model_prior prior, int threads, ock_arena *arena,
                          ock_model_tree *tree, ock_error *error);

/* Sums over models, each weighted by its prior and (reference / (loss n^(k/n)))^(n/2), for its k
 * free columns. Some model reaches the reference, so the whole tree's weights cannot all underflow.
 */
typedef struct {
    double reference, models;
    /* For each free column the sums of its slope and of its presence; last, the weights' sum. */
    double *values;
} ock_tree_sums;

/* Walks the subtrees below up to OCK_TREE_LANES prefixes: the sets taken above level `depth`. */
typedef ock_status ock_tree_walker(const ock_model_tree *tree, const uint64_t *prefixes,
                                   size_t count, size_t depth, ock_tree_sums *sums,
                                   ock_error *error);

OCK_ISA_DECLARE(ock_tree_walker, ock_tree_walk);

#endif
