/* The perspective relaxation of a node (Frangioni and Gentile 2006; Hazimeh, Mazumder and Saab
 * 2022), solved by coordinate descent on a working set of columns.
 *
 * With m places left, a free column takes a share z ≤ 1 of one and pays P β²/z. The shares sum to
 * m, and to at least 1 over each set that the tree requires a column of. At the best shares,
 * columns fall into blocks: one with s places pays P (Σ|β|)²/s, and a column with a whole place
 * pays P β². A required set is a block with one place, unless it would take more, and the rest are
 * one pool.
 *
 * Nothing here has to be exact. It only finds residuals at which the bound of dual.h is high. */
#ifndef OCK_SELECT_SUBSET_SHRINK_RELAXATION_H
#define OCK_SELECT_SUBSET_SHRINK_RELAXATION_H

#include "kernel/isa.h"
#include "select/subset/shrink/columns.h"
#include "select/subset/tree.h"

/* A member's block: the pool, a required set by its number, or one of these. */
enum { OCK_POOL, OCK_WHOLE_PLACE = OCK_MOST_SETS + 1, OCK_FIXED_IN };

typedef struct {
    size_t column;
    double slope, before; /* now, and before the last step */
    double mean, square;  /* of its stored values, and about that mean, weighted by curvature */
    double product;       /* with the residuals, when it was last visited */
    uint8_t set;          /* the required set that it may satisfy, or 0 */
    uint8_t block;
} ock_member;

typedef struct {
    double mass; /* Σ|β| */
    double places;
} ock_relaxed_block;

/* It must not be moved. */
typedef struct {
    ock_shrink_columns columns;
    size_t places, open_sets;
    bool is_open[OCK_MOST_SETS + 1]; /* by set: none of its columns is in yet */
    ock_member *members;
    size_t count;
    bool *is_member; /* by column */
    ock_relaxed_block blocks[OCK_MOST_SETS + 1];
    double loss, value; /* the value adds the penalty */
    double *linear, *residuals, *curvatures;

    /* A step's quadratic model. Its residuals are `working` + level · `weights`, and sum to 0. */
    double *weights, *working, level, total_weight;
    double *scratch; /* by column */
} ock_relaxation;

/* The arena must last, and records any later failure. */
ock_status ock_relaxation_open(const ock_shrunken *shrunken, ock_arena *arena, ock_relaxation *self,
                               ock_error *error);

/* Empties the working set. */
void ock_relaxation_clear(ock_relaxation *self);
/* Adds a column that is in or free, unless it is a member. */
void ock_relaxation_add(ock_relaxation *self, const ock_tree *tree, size_t column, double slope);
/* Removes the free members that have no slope, and whose products are well short of earning one. */
void ock_relaxation_thin(ock_relaxation *self);

/* Sets the linear predictor from the members' slopes and this intercept, and evaluates it. */
void ock_relaxation_start(ock_relaxation *self, double level);
/* The intercept of the linear predictor. */
double ock_relaxation_level(const ock_relaxation *self);

/* Visits each member once or twice, and evaluates the new point. */
void ock_relaxation_step(ock_relaxation *self);

/* The required set that a column could satisfy, or 0. */
static inline uint8_t ock_open_set(const ock_relaxation *relaxation, const ock_tree *tree,
                                   size_t column)
{
    return relaxation->is_open[tree->sets[column]] ? tree->sets[column] : 0;
}

/* The size of product above which a free column of this set, or with 0 of none, earns a slope. */
static inline double ock_entry_threshold(const ock_relaxation *self, uint8_t set)
{
    const ock_relaxed_block *block = &self->blocks[self->blocks[set].places > 0 ? set : OCK_POOL];
    return self->columns.shrunken->penalty * block->mass / (block->places > 0 ? block->places : 1);
}

typedef struct {
    /* Sets each member's block, and the blocks, to the best for the slopes. Returns the penalty. */
    double (*share_places)(ock_relaxation *self);
    /* Sets the mean and square of the members from `first` on, under the weights. */
    void (*measure)(ock_relaxation *self, size_t first);
    /* Minimises the quadratic model in each member's slope in turn. */
    void (*sweep)(ock_relaxation *self);
} ock_relaxation_kernels;

OCK_ISA_DECLARE(const ock_relaxation_kernels, ock_relaxation_loops);

#endif
