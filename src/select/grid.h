/* The values of λ along a penalised path, for the lasso and ridge alike. */
#ifndef OCK_SELECT_GRID_H
#define OCK_SELECT_GRID_H

#include "base/names.h"
#include "data/sample.h"
#include "model/path.h"

/* A grid goes far past its usual end only to lower the held-out error by this share. */
#define OCK_LEAST_GRID_GAIN 1e-3

/* What the user asked for. Zeroed, it is the default grid. */
typedef struct {
    ock_numbers given; /* in any order; none for an automatic grid */
    /* 0 if `given` is on the mean scale; else its values are this times n times λ. */
    double rss_factor;
    size_t count; /* 0 for 100 */
    double ratio; /* of the last λ to the first; 0 for 1e-4, or 0.01 with more columns than rows */
    double default_ratio; /* unless 0, replaces those two defaults */
} ock_grid_spec;

typedef struct {
    size_t count;
    const double *values; /* descending, on the mean scale; a model's position is its index */
    size_t reserve;       /* further values, after `count`, into which the grid may be extended */
    bool automatic;
} ock_grid;

/* Whether ock_grid_make will need `top`. */
bool ock_grid_is_automatic(const ock_grid_spec *spec, const ock_path *guide);

/* The guide's values if there is a guide, else the given ones, else a geometric sequence down from
 * `top` (Friedman, Hastie and Tibshirani 2010). For the lasso `top` is the least λ that leaves
 * every penalised coefficient at zero; for ridge, 1000 times that. If it is 0 no column can enter,
 * and the grid is that one value. Only the default grid has a reserve. */
ock_status ock_grid_make(const ock_grid_spec *spec, const ock_sample *sample, const ock_path *guide,
                         double top, ock_arena *arena, ock_grid *grid, ock_error *error);

/* Among many columns a fit and its θ raise each other, so that the path leaps from a few columns to
 * saturation. There this gives the sample a dataset whose θ is held at that of the kept columns. */
ock_status ock_grid_hold_theta(const ock_grid_spec *spec, ock_sample *sample, ock_arena *arena,
                               ock_error *error);

/* Whether an automatic path may end at its last model, because that explains over 99.9% of
 * `null_loss` or hardly more than the one before it. These are glmnet's rules. */
bool ock_grid_is_saturated(const ock_path *path, ock_family family, double null_loss);

/* How many more values a path should get, given its models' held-out errors: 0 unless the least
 * error is the last, it is still falling, and the grid has values left. */
size_t ock_grid_extension(const ock_grid *grid, const ock_path *path);

/* Flags the last model of a finished path OCK_AT_LIMIT, unless it is alone or unpenalised, or
 * so little shrunken that no smaller λ would gain much in held-out error, or without that in loss.
 */
void ock_grid_mark_end(ock_path *path, size_t rows);

#endif
