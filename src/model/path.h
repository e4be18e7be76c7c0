/* A path: fitted models in order of complexity. Every selector returns one. */
#ifndef OCK_MODEL_PATH_H
#define OCK_MODEL_PATH_H

#include "base/buffer.h"
#include "family/family.h"
#include "model/tally.h"
#include "table/table.h"

/* The intercept's name in tables. */
#define OCK_INTERCEPT_NAME "(Intercept)"

enum {
    OCK_UNPROVED = 1,      /* a better model of this size may exist; see `bound` */
    OCK_PERFECT = 2,       /* the residuals are zero to rounding, or the model is saturated */
    OCK_SEPARATED = 4,     /* the likelihood has no maximum, so the slopes are not estimates */
    OCK_UNCONVERGED = 8,   /* the solver stopped short of its tolerance */
    OCK_AT_LIMIT = 16,     /* a size limit or the end of the λ grid cut the path off here */
    OCK_FIRTH = 32,        /* separated, and the slopes are those of Firth's fit */
    OCK_ESTIMATED_DF = 64, /* `df` comes from random vectors, so no criterion may choose by it */
    OCK_AT_TOP = 128,      /* OCK_AT_LIMIT, at the largest λ */
    OCK_BY_FALLBACK = 256, /* cross-validation chose it, as the criterion's choice was separated */
};

/* Predicts level + Σ slopes[i] (x[columns[i]] - centres[i]). The centres are the training means, so
 * huge means cost no digits and a missing x adds nothing. */
typedef struct {
    size_t size;
    size_t *columns; /* ascending */
    double *slopes, *centres;
    double level;
    size_t
        classes; /* unless 0, each has `size` of the slopes and, in place of `level`, one of... */
    double *levels;  /* ...these */
    double theta;    /* the family's shape; 0 if it has none */
    size_t position; /* matches models across samples: the size, step or λ index */
    size_t rank;     /* 1, or a runner-up at the same position */
    unsigned flags;
    double loss;               /* RSS or deviance on the training sample */
    double df;                 /* the k of the criteria: the size, unless the fit is shrunken */
    double bound, lambda, kkt; /* NaN where they do not apply */
    ock_tally held_out;
} ock_model;

/* The witness of separation: a combination of these columns predicts this many rows ever better,
 * and leaves the others alone. */
typedef struct {
    size_t rows, count;
    size_t *columns;
} ock_separation;

/* A zeroed path is empty. Models ascend by position, then by rank. */
typedef struct {
    ock_model *models;
    size_t count, capacity;
    bool has_stop;   /* the selector's own rule, rather than the least score, chooses... */
    size_t stop;     /* ...this model */
    ock_table trail; /* optional record of the search; with a name, it joins the result's tables */
    const double *information;             /* optional, of the only model: see model/inference.h */
    ock_separation separation;             /* with it, if that model is separated */
    const struct ock_precision *precision; /* in their place: see model/spread_fit.h */
    const struct ock_ridge_system *system; /* NULL, or what ridge keeps for its posterior */
    const double *spreads; /* NULL, or every column's standard deviation, if it was at hand */
    ock_arena arena;
    bool failed;
} ock_path;

void ock_path_free(ock_path *path);

/* Appends a model of rank 1, with df = size and room for its columns, slopes and centres. The
 * pointer holds until the next is added; NULL on failure. */
ock_model *ock_path_add(ock_path *path, size_t size, size_t position);
/* The same with room for each class, unless `classes` is 0.  */
ock_model *ock_path_add_classes(ock_path *path, size_t size, size_t classes, size_t position);
ock_model *ock_path_add_copy(ock_path *path, const ock_model *model);

/* Copies a fit, but not its place on a path, into a model whose arrays have room for it. */
void ock_model_assign(ock_model *target, const ock_model *source);

/* The best model at the last position not beyond `position`, or else the first model. */
const ock_model *ock_path_at(const ock_path *path, size_t position);

/* The model of one class's linear predictor, which borrows the arrays; without classes, the model.
 */
ock_model ock_model_of_class(const ock_model *model, size_t class);

double ock_model_intercept(const ock_model *model);

/* For messages between ranks; the trail and information are left out. Unpacking appends. */
void ock_path_pack(const ock_path *path, ock_buffer *buffer);
ock_status ock_path_unpack(ock_reader *reader, ock_path *path, ock_error *error);

#endif
