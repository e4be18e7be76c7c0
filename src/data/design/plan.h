/* The state that the stages of building a design share: roles, then rows, then terms. */
#ifndef OCK_DATA_DESIGN_PLAN_H
#define OCK_DATA_DESIGN_PLAN_H

#include "data/design/recipe.h"

/* The columns that serve an option. */
typedef enum {
    OCK_RESPONSE,
    OCK_WEIGHTS,
    OCK_TRAIN,
    OCK_FOLD_IDS,
    OCK_GROUP_IDS,
    OCK_SERVICES
} ock_service;

/* What the options say of one column. */
typedef struct {
    bool serves, use, drop, keep, factor;
    uint8_t degree; /* 0 without --poly */
} ock_marks;

/* The options that name candidates. */
typedef enum { OCK_USE, OCK_DROP, OCK_KEEP } ock_wish;

/* A name that is not in the file, and may be that of a derived term. */
typedef struct {
    ock_wish wish;
    const char *name;
} ock_pending_name;

typedef struct {
    const ock_roles *roles;
    const ock_frame *frame;
    ock_sources sources;
    ock_marks *marks;                /* by source */
    ock_field serving[OCK_SERVICES]; /* `values` is NULL where the option is not given */
    const size_t *bound;             /* by variable: its source */
    ock_pending_name *pending;
    size_t pending_count;
    ock_variable response;
    ock_recipe recipe;
    ock_result *result;
    ock_arena *lasting; /* the design's */
    ock_arena *scratch;
} ock_plan;

/* The fate of a frame's rows. */
typedef struct {
    bool *usable;
    size_t dropped, weightless;
    bool has_gaps;        /* a usable row may lack a predictor */
    const char *gappiest; /* the column that is missing in the most rows, or NULL */
    size_t most_missing;
} ock_row_use;

/* Fills `sources`, `marks`, `serving`, `bound` and the number of variables. */
ock_status ock_plan_roles(ock_plan *plan, ock_error *error);

/* Marks the columns that --use, --drop and --keep name, and fills `pending`. */
ock_status ock_plan_wishes(ock_plan *plan, ock_error *error);
/* Keeps or drops the terms that the pending names stand for. `data` describes `terms`. */
ock_status ock_plan_pending(ock_plan *plan, ock_term *terms, ock_dataset *data, ock_error *error);

/* Checks the values of the serving columns and predictors of a frame, and finds its usable rows. */
ock_status ock_plan_rows(const ock_plan *plan, const ock_frame *frame, const ock_field *serving,
                         const size_t *bound, ock_row_use *use, ock_error *error);
/* Divides the usable rows as --train says, into flags by row. */
ock_status ock_plan_split(const ock_plan *plan, const bool *usable, bool *training, bool *test,
                          ock_error *error);
/* The flagged rows of `data`. `weights` is by row, or NULL. */
ock_status ock_sample_of_rows(const ock_dataset *data, const bool *rows, const double *weights,
                              ock_arena *arena, ock_sample *sample, ock_error *error);

/* Learns the coding of the response and the family from the training rows. */
ock_status ock_plan_response(ock_plan *plan, const bool *training, ock_family *family,
                             ock_error *error);
/* Learns the recipe from the training rows, and describes its columns and terms. */
ock_status ock_plan_terms(ock_plan *plan, const bool *training, ock_dataset *data,
                          ock_column **columns, ock_error *error);

/* Sets the penalty factors of the columns that are not kept. */
ock_status ock_plan_penalties(const ock_plan *plan, const ock_frame *penalties,
                              const ock_dataset *data, ock_column *columns, ock_error *error);

#endif
