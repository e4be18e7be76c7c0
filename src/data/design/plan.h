/* The state that the stages of building a design share: roles, then rows, then terms. */
#ifndef OCK_DATA_DESIGN_PLAN_H
#define OCK_DATA_DESIGN_PLAN_H

#include "data/design/recipe.h"
#include "data/formula/formula.h"

/* The columns that serve an option. */
typedef enum {
    OCK_RESPONSE,
    OCK_OFFSET,
    OCK_EXPOSURE,
    OCK_TRIALS,
    OCK_STATUS,
    OCK_STRATA,
    OCK_WEIGHTS,
    OCK_TRAIN,
    OCK_FOLD_IDS,
    OCK_GROUP_IDS,
    OCK_CLUSTER_IDS,
    OCK_SERVICES
} ock_service;

/* What the options say of one column. */
typedef struct {
    bool serves, use, drop, keep, factor;
    uint8_t degree;     /* 0 without --poly */
    uint32_t reference; /* 0, or one more than the index of its entry in --reference */
} ock_marks;

/* How a variable of the formula is to be coded. */
typedef struct {
    const ock_expression *input; /* a column's name, or arithmetic */
    ock_coding coding;           /* OCK_NUMERIC leaves it to the values */
    size_t width;
    const double *knots; /* the interior ones of a spline, or NULL */
    bool from_dot;
} ock_request;

/* The options that name candidates. */
typedef enum { OCK_USE, OCK_DROP, OCK_KEEP } ock_selection_option;

/* A name that is not in the file, and may be that of a derived term. */
typedef struct {
    ock_selection_option option;
    const char *name;
} ock_pending_name;

typedef struct {
    const ock_roles *roles;
    const ock_frame *frame;
    ock_sources sources;
    ock_marks *marks;                     /* by source */
    ock_field serving[OCK_SERVICES];      /* `values` is NULL where the option is not given */
    size_t serving_sources[OCK_SERVICES]; /* OCK_NONE where no one column serves */
    const ock_expression *serving_nodes[OCK_SERVICES]; /* NULL, or the arithmetic that does */
    size_t id_source;                                  /* or OCK_NONE */
    bool has_classes;                                  /* the response is called a factor */
    const char **baselines;                            /* by entry of --reference */
    ock_binding bound;
    bool needs_recipe; /* for every column, as a test file or penalty factors do */
    /* Genotypes that are used as they were read. They follow the recipe's columns and have no
     * variable, which would be the peak of a screen's memory. */
    const size_t *plain_sources;
    size_t plain_count;
    ock_missing missing; /* the roles', until that is refused: then what would work */
    const bool *offered; /* by row: marked for training, whether usable or not */

    const ock_expression *right_side; /* this and the next three belong to --formula */
    bool has_dot;
    ock_formula formula;
    ock_request *requests; /* by variable; NULL without a formula */

    ock_buffer refusals; /* an array of ock_refusal */
    ock_attention attention;
    ock_pending_name *pending;
    size_t pending_count;
    const char *first_class; /* NULL, or the response's level in --reference */
    ock_variable response, status, strata;
    size_t event_level; /* of the status */
    ock_recipe recipe;
    ock_result *result;
    ock_arena *lasting; /* the design's */
    ock_arena *scratch;
} ock_plan;

static inline void ock_plan_free(ock_plan *plan)
{
    ock_buffer_free(&plan->refusals);
}

/* Those of the variable's column; none if it is computed. */
static inline ock_marks ock_plan_marks(const ock_plan *plan, size_t variable)
{
    const size_t source = plan->bound.sources[variable];
    return source == OCK_NONE ? (ock_marks){0} : plan->marks[source];
}

/* The level that --reference gives a variable, or NULL. */
static inline const char *ock_plan_reference(const ock_plan *plan, size_t variable)
{
    const size_t entry = ock_plan_marks(plan, variable).reference;
    return entry ? plan->baselines[entry - 1] : NULL;
}

/* The fate of a frame's rows. */
typedef struct {
    bool *usable;
    size_t dropped, weightless;
    size_t answered; /* the rows that lack nothing but predictors */
    size_t lost;     /* of those, the ones that are dropped */
    size_t *missing; /* by variable: the rows that lack it; only usable ones, if it is imputed */
    bool *overflows; /* by variable: it has an infinite or huge value, and is yet to be refused */
    size_t imputed;  /* the cells of usable rows that take a mean or an indicator */
    bool unread;     /* some columns of the bank were not searched for missing values */
    bool has_gaps;   /* a usable row may lack a predictor */
    const char *gappiest; /* the column that is missing in the most rows, or NULL */
    size_t most_missing;
} ock_row_use;

/* Fills `sources`, `marks`, `serving`, `bound` and the number of variables. */
ock_status ock_plan_roles(ock_plan *plan, ock_error *error);

/* Lets a column, or arithmetic on columns, serve. */
ock_status ock_plan_serve(ock_plan *plan, ock_service service, const ock_expression *input,
                          ock_error *error);
/* Parses --formula, and lets its left side serve. */
ock_status ock_plan_formula_response(ock_plan *plan, ock_error *error);
/* Fills `formula`, `requests` and `bound`. A dot stands for the columns `others`. */
ock_status ock_plan_formula_variables(ock_plan *plan, ock_names others, ock_error *error);

/* Marks the columns that --use, --drop and --keep name, and fills `pending`. */
ock_status ock_plan_selection(ock_plan *plan, ock_error *error);
/* Keeps or drops the terms that the pending names stand for. `data` describes `terms`. */
ock_status ock_plan_pending(ock_plan *plan, ock_term *terms, ock_dataset *data, ock_error *error);

/* Checks the values of the serving columns and predictors of a frame, and finds its usable rows. */
ock_status ock_plan_rows(const ock_plan *plan, const ock_binding *bound, const ock_field *serving,
                         ock_row_use *use, ock_error *error);
/* Divides the usable rows as --train says, into flags by row, and fills `offered`. */
ock_status ock_plan_split(ock_plan *plan, const bool *usable, bool *training, bool *test,
                          ock_error *error);

/* Keeps the message in `error` as the reason why a variable cannot be used. */
ock_status ock_plan_refuse(ock_plan *plan, size_t variable, ock_error *error);
/* If too much is missing, keeps that as a reason, and finds the rows of --missing indicator. */
ock_status ock_plan_check_gaps(ock_plan *plan, ock_row_use *use, ock_error *error);
/* Fails if any reason was kept, and then completes `attention`. */
ock_status ock_plan_check_attention(ock_plan *plan, ock_error *error);

/* The flagged rows of `data`. `weights` is by row, or NULL. */
ock_status ock_sample_of_rows(const ock_dataset *data, const bool *rows, const double *weights,
                              ock_arena *arena, ock_sample *sample, ock_error *error);

/* Learns the family, its classes and the coding of the response from the training rows. */
ock_status ock_plan_response(ock_plan *plan, const bool *training, ock_dataset *data,
                             ock_error *error);
/* Learns the recipe's variables from the training rows. */
ock_status ock_plan_variables(ock_plan *plan, const bool *training, const ock_row_use *use,
                              ock_error *error);
/* Lays out the recipe's columns, and describes them and their terms. */
ock_status ock_plan_terms(ock_plan *plan, ock_dataset *data, ock_column **columns,
                          ock_error *error);

/* Sets the penalty factors of the columns that are not kept. */
ock_status ock_plan_penalties(const ock_plan *plan, const ock_frame *penalties,
                              const ock_dataset *data, ock_column *columns, ock_error *error);

#endif
