/* Several penalised fits to one sample, each in a lane of a cache line, and the steps that move
 * them together. The objective is half the mean loss, plus the penalty. A "score" is its downhill
 * gradient, or at a kink the shortest subgradient. */
#ifndef OCK_SOLVE_SPARSE_PATH_LANES_H
#define OCK_SOLVE_SPARSE_PATH_LANES_H

#include "kernel/isa.h"
#include "solve/sparse_path.h"

enum { OCK_LINE_BYTES = 64, OCK_MOST_LANES = OCK_LINE_BYTES / sizeof(float) };

typedef union {
    _Alignas(OCK_LINE_BYTES) float floats[OCK_LINE_BYTES / sizeof(float)];
    double doubles[OCK_LINE_BYTES / sizeof(double)];
} ock_line;

/* A standardised column is its entries less `offset`. They are padded to an even number with one in
 * a spare row, after the last. */
typedef struct {
    size_t count;
    const uint32_t *rows;
    const void *values; /* in the lanes' precision; NULL if they are all `largest` */
    size_t column;      /* of the dataset */
    double offset;
    double largest;  /* the entry of greatest size */
    double l1, l2;   /* its penalty factors */
    double emphasis; /* of its score in sums of squares: about 1 over its share of the penalty */
    double unit;     /* turns its score into the units of the optimality conditions */
} ock_lane_column;

/* The columns that may enter, by ascending length so that the loops over them are predictable. */
typedef struct {
    size_t count;
    ock_lane_column *items;
    double least_emphasis, greatest_emphasis; /* the intercept has the latter */
    size_t *place_of; /* by column of the dataset: 1 more than its index in `items`, or 0 */
} ock_lane_columns;

typedef struct {
    ock_line beta, score, direction;
    ock_line inverse; /* of the Hessian's diagonal; where it is 0, β does not move */
} ock_lane_coefficient;

/* How far each lane is from its solution. */
typedef struct {
    double worst[OCK_MOST_LANES];   /* the largest score, in its column's unit */
    double squares[OCK_MOST_LANES]; /* the sum of the squared scores */
} ock_lane_violations;

typedef struct {
    const struct ock_lane_steps *steps;
    size_t width; /* how many lanes there are */
    bool is_single, nonnegative;
    bool has_kinks;   /* l1 is not 0 */
    bool is_logistic; /* if it is cleared, the curvatures stay as they are */
    ock_lane_columns columns;
    ock_lane_coefficient *coefficients; /* by index in `columns` */
    bool *is_working;                   /* likewise; the other coefficients are 0 */
    size_t working_count, *working;

    size_t rows;
    const double *shares, *response, *offset; /* by row; the shares are weights that sum to 1 */
    ock_line *residuals, *change;             /* by row; `change` is 0 between steps */
    ock_line *linear, *curvatures;            /* by row; NULL for a linear model */

    /* By lane. The level is the intercept of the columns without their offsets. */
    double l1[OCK_MOST_LANES], l2[OCK_MOST_LANES], level[OCK_MOST_LANES];
    double residual_sum[OCK_MOST_LANES], residual_squares[OCK_MOST_LANES],
        curvature_sum[OCK_MOST_LANES];
    double momentum[OCK_MOST_LANES];        /* the share of the last direction in the next */
    double scaled_squares[OCK_MOST_LANES];  /* Σ score² inverse */
    double penalty_squares[OCK_MOST_LANES]; /* the squared length of the penalty's gradient */
    ock_lane_violations violations;         /* of the working columns and the intercept */
} ock_lanes;

/* In each new lane, β becomes that of `last`, plus the weight times its change from
 * `earlier`, unless that takes it past 0. */
typedef struct {
    size_t last, earlier;
    bool is_new[OCK_MOST_LANES];
    double weights[OCK_MOST_LANES];
} ock_lane_extrapolation;

typedef const struct ock_lane_steps {
    /* Sets the rows' values and the inverses from the coefficients. */
    void (*evaluate)(ock_lanes *lanes);
    /* Sets the working columns' scores, and the violations. */
    void (*measure)(ock_lanes *lanes);
    /* One step of conjugate gradients in the lanes that are flagged, and then `measure`. */
    void (*step)(ock_lanes *lanes, const bool *moves);
    /* Adds the other columns to the violations. Then flags as working those that would enter some
     * lane at these values of l1, and those that are not 0, and no others. */
    void (*check)(ock_lanes *lanes, const double *entry_l1, ock_lane_violations *violations);
    void (*extrapolate)(ock_lanes *lanes, const ock_lane_extrapolation *how);
} ock_lane_steps;

OCK_ISA_DECLARE(ock_lane_steps, ock_float_lanes);
OCK_ISA_DECLARE(ock_lane_steps, ock_double_lanes);

static inline double ock_lane_get(const ock_lanes *lanes, const ock_line *line, size_t lane)
{
    return lanes->is_single ? line->floats[lane] : line->doubles[lane];
}

static inline void ock_lane_set(const ock_lanes *lanes, ock_line *line, size_t lane, double value)
{
    if (lanes->is_single)
        line->floats[lane] = (float)value;
    else
        line->doubles[lane] = value;
}

/* What the lanes of one sample have in common. A linear model's response is standardised, so that
 * single precision has the range for it. */
typedef struct {
    const ock_column_view *view;
    ock_proximal_settings settings;
    ock_targets targets;
    double origin, spread; /* of the response; 0 and 1 for a logistic model */
} ock_lane_problem;

/* All coefficients are 0. */
ock_status ock_lanes_open(const ock_lane_problem *problem, bool is_single, ock_arena *arena,
                          ock_lanes *lanes, ock_error *error);

/* Lists the columns that are flagged as working. */
void ock_lanes_list_working(ock_lanes *lanes);

/* Gives a lane the model's λ and coefficients, and flags its columns as working. */
void ock_lanes_load(const ock_lane_problem *problem, const ock_sparse_model *model, size_t lane,
                    ock_lanes *lanes);

void ock_lanes_set_lambda(const ock_lane_problem *problem, double lambda, size_t lane,
                          ock_lanes *lanes);

/* Sets the `df` of models of an elastic net or of ridge. */
ock_status ock_lanes_estimate_df(const ock_lane_problem *problem, size_t count,
                                 const ock_sparse_model *models, ock_error *error);

#endif
