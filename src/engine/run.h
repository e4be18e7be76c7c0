/* What a command is given, and what each command and method must supply. */
#ifndef OCK_ENGINE_RUN_H
#define OCK_ENGINE_RUN_H

#include "job/job.h"
#include "work/work.h"

typedef struct {
    const ock_job *job;
    const ock_frame *frame; /* NULL in a sweep, as is the design */
    const ock_design *design;
    ock_sample *test;                      /* the design's, for ock_narrow_test_rows to change */
    const struct ock_responses *responses; /* NULL unless a screen has several */
    const ock_frame *response_positions;   /* or NULL */
    const ock_result *earlier;             /* NULL, or on rank 0 the result that this run extends */
    ock_executor *executor;
    ock_result *result; /* only rank 0's is printed */
    ock_arena *arena;   /* lasts as long as the run */
} ock_run_context;

/* The size of a problem, which is known before any data is made or solved. */
typedef struct {
    size_t rows, columns, terms;
    ock_family family;
    bool packed;
    size_t entries;  /* the non-zeros, where the columns are sparse; else 0 */
    size_t nonzeros; /* the same, and also of a table that a penalised path would make sparse */
    size_t fits;     /* the whole sample and every split */
    size_t repeats;  /* how often a study solves it all; 0 outside one */
    int ranks, threads;
    bool path_only; /* the caller chooses from the whole path itself, so nothing is resampled */
    size_t kept_columns;
    const struct ock_responses *responses; /* as in the run */
    size_t rarer_rows; /* those of the rarer class; 0 if the response has no classes */
    size_t classes;    /* 0 unless each has its own coefficients */
} ock_shape;

/* With more than half as many columns as rows, the information criteria choose noise. What a
 * binary response can tell is limited by its rarer class, so only those rows count. */
static inline bool ock_is_wide(const ock_shape *shape)
{
    return 2 * shape->columns > (shape->rarer_rows ? shape->rarer_rows : shape->rows);
}

/* For --dry-run, and to refuse a job that cannot fit. */
typedef struct {
    double bytes;         /* on each rank, beyond the data */
    double seconds;       /* on one core */
    double least_seconds; /* however many workers there are */
    const char *plan;     /* how it would be solved, in a few words */
    const char *caveat;   /* NULL, or why the time is rough */
    const char *remedy;   /* NULL, or what would need less memory */
} ock_cost;

/* A way to fit a path. It is a command of its own, and a part of stability, compare and simulate.
 */
typedef struct {
    /* The criterion when the job names none; NULL for cross-validation. */
    ock_criterion (*default_criterion)(const ock_job *job, const ock_shape *shape);
    /* Refuses, with the reason, a shape that the method cannot handle. */
    ock_status (*make)(const ock_job *job, const ock_choice *choice, const ock_shape *shape,
                       ock_arena *arena, const ock_selector **selector, ock_error *error);
    /* Collective. Adds the method's tables and its part of the readable summary. The table
     * `coefficients` and the summary's size, loss and test_error are there already. */
    ock_status (*tabulate)(ock_run_context *run, const ock_choice *choice, const ock_tuning *tuning,
                           ock_error *error);
    ock_cost (*cost)(const ock_job *job, const ock_shape *shape);
    /* Optional. Improves on the cost for --dry-run, by looking at the data. */
    ock_status (*refine_cost)(ock_run_context *run, ock_cost *cost, ock_error *error);
    bool unpenalised;  /* its coefficients get the usual standard errors and intervals */
    bool single_model; /* its path is the one model of all columns, which leaves nothing to tune */
    bool has_gcv;
} ock_method;

/* A command that is not just one tuned method. */
typedef struct {
    /* Collective. Adds the tables and the readable summary. */
    ock_status (*solve)(ock_run_context *run, ock_error *error);
    ock_cost (*cost)(const ock_job *job, const ock_shape *shape);
    /* Optional. Sets the options whose defaults depend on others, before the job is recorded. */
    ock_status (*fill_defaults)(ock_job *job, ock_arena *arena, ock_error *error);
    /* Optional. Whether the job only adds to that of a finished result of this command, which that
     * version wrote. If so, `note` says what is kept. If not, it is a misuse that says why. */
    ock_status (*extends)(const ock_job *job, const ock_result *earlier, const char *version,
                          ock_buffer *note, ock_error *error);
    /* Optional. Improves on the cost for --dry-run, by looking at the output file. */
    void (*refine_cost)(const ock_job *job, ock_cost *cost);
} ock_study;

/* A method set up from its job: the default criterion settled, and --screen-top put in front. */
typedef struct {
    const ock_method *method;
    const ock_selector *selector;
    ock_choice choice;
} ock_setup;

/* `design` may be NULL. */
ock_status ock_set_up(const ock_job *job, const ock_design *design, const ock_shape *shape,
                      ock_arena *arena, ock_setup *setup, ock_error *error);

/* The job with what is left of its time limit after `spent` seconds; NULL when memory has run out.
 */
const ock_job *ock_job_after(const ock_job *job, double spent, ock_arena *arena);

ock_shape ock_shape_of(const ock_run_context *run);
/* The cost of a job whose command is a method, resampling included. */
ock_cost ock_method_cost(const ock_job *job, const ock_shape *shape);

/* Adds to the last row of `table` the fields of a model that every path's table has: size, loss,
 * each criterion, cv, cv_se, near_best and chosen. */
void ock_put_model(ock_table *table, const ock_choice *choice, const ock_tuning *tuning,
                   size_t model);
/* Adds the model's terms, joined by " + ". */
void ock_put_terms(ock_table *table, const ock_dataset *data, const ock_model *model);

#endif
