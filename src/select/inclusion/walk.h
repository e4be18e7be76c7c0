/* What the walk's branches and leaves share. Only *_isa.c files include it. */
#ifndef OCK_SELECT_INCLUSION_WALK_H
#define OCK_SELECT_INCLUSION_WALK_H

#include "kernel/isa.h"
#include "select/inclusion/tree.h"

#if defined __AVX512F__
enum { VECTOR_BYTES = 64 };
#elif defined __AVX2__
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif

enum { LANES = OCK_TREE_LANES, VECTORS = LANES * 8 / VECTOR_BYTES };

typedef double vector __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef union {
    _Alignas(64) double at[LANES];
    vector in[VECTORS];
} lanes;

#define EACH_LANE(l) _Pragma("omp simd") for (size_t l = 0; l < LANES; l++) /* NOLINT */

typedef struct {
    lanes *without;  /* the factor below this level when its term is left out... */
    lanes *sums;     /* ...and that branch's sums */
    lanes permitted; /* 1 where the prefix holds those of the term's parents that it could */
} level_space;

typedef struct {
    lanes models, nothing;
    const ock_model_tree *tree;
    uint64_t prefix_levels;
    level_space *space;
    lanes *row;  /* the row being rotated in */
    lanes *sums; /* all of them, so that they can be rescaled together */
    size_t sum_count;
    /* reference (prior² / n^k)^(1/n), or 0 if saturated. A model's is at the number of terms that
     * it takes below the prefix, plus `gain_stride` for each column that they have beyond one. */
    lanes *gains;
    size_t gain_count, gain_stride;
    size_t prefix_size[LANES], prefix_terms[LANES];
    double reference, least_ratio, most_ratio;
    size_t pair_level; /* where only two single columns remain, if anywhere */
    ock_status status;
    ock_error *error;
} walk;

typedef struct {
    size_t level;
    size_t gain;    /* its index in `gains` */
    uint64_t taken; /* below the prefix */
    const lanes *factor;
    const lanes *alive; /* 1, or 0 where no model below is allowed */
} walk_node;

/* 1 in the lanes where the hierarchy allows the level's term. */
static inline const lanes *permitted(const walk *w, size_t level, uint64_t taken)
{
    const uint64_t lacking = w->tree->levels[level].needs & ~w->prefix_levels & ~taken;
    return lacking ? &w->nothing : &w->space[level].permitted;
}

/* Sets `gains` from the reference. */
void OCK_ISA_NAME(ock_walk_set_gains)(walk *w);
/* Each sets the sums of a node: one with no column below it, and one with two single columns. */
void OCK_ISA_NAME(ock_walk_leaf)(walk *w, const walk_node *at, lanes *sums);
void OCK_ISA_NAME(ock_walk_pair)(walk *w, const walk_node *at, lanes *sums);

#endif
