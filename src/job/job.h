/* A job: one command and its options, from the command line, a YAML file or the C API. */
#ifndef OCK_JOB_JOB_H
#define OCK_JOB_JOB_H

#include "data/design.h"
#include "ockham/ockham.h"
#include "study/tune.h"

typedef enum {
    OCK_FIT,
    OCK_SUBSET,
    OCK_STEP,
    OCK_LASSO,
    OCK_RIDGE,
    OCK_SCREEN,
    OCK_STABILITY,
    OCK_COMPARE,
    OCK_SIMULATE,
    OCK_PREDICT,
    OCK_SHOW,
    OCK_REPORT,
    OCK_SBATCH,
    OCK_COMMAND_COUNT
} ock_command;

enum { OCK_MAX_OPTIONS = 192 };

/* The tables that a job reads, and the option that names the file of each. */
enum {
    OCK_INPUT_DATA,
    OCK_INPUT_TEST,
    OCK_INPUT_PENALTIES,
    OCK_INPUT_RESPONSES,
    OCK_INPUT_POSITIONS,
    OCK_INPUT_DESIGN, /* is read in place of the data */
    OCK_INPUT_PHENO,  /* this and the rest are joined to the data or the test rows */
    OCK_INPUT_COVAR,
    OCK_INPUT_TEST_PHENO,
    OCK_INPUT_TEST_COVAR,
    OCK_INPUT_COUNT
};
extern const char *const ock_input_options[OCK_INPUT_COUNT];

/* Each member is set by one row of the table in options.c, which also holds its default. An int
 * is the index of a word in that row. Text that was not given is NULL. */
struct ock_job {
    ock_command command; /* OCK_COMMAND_COUNT until it is set */
    const char *data, *result, *job_file;

    ock_roles roles;
    enum { OCK_DISPERSION_AUTO, OCK_DISPERSION_FIXED } dispersion;
    ock_numbers times;
    const char *model;
    const char *test, *pheno, *matrix, *encoding, *separator, *decimal;
    const char *covar, *test_pheno, *test_covar, *column_names;
    const char *samples, *extract, *exclude, *region;
    double maf, mac, geno;
    size_t autosomes;
    ock_names na_values;
    size_t skip;
    int row_axis;

    ock_criterion criterion;
    ock_scale scale;
    ock_rule rule;
    size_t cv; /* 0 for leave-one-out */
    size_t bootstrap, repeats, seed;
    double holdout;

    size_t min_size, max_size, top;
    ock_names shrink; /* see job/shrinkage.h */
    bool only_best, nested, hierarchy, inclusion;
    const char *prior;
    double time_limit;
    int direction;
    bool past_stop;

    double alpha, lambda_ratio;
    bool relax, grouped, nonnegative, standardize;
    ock_numbers lambda;
    size_t lambda_count;
    int lambda_scale;
    const char *penalty_factors;

    int correction;
    double level;
    int statistic;
    double report_below;
    const char *responses, *response_positions;
    size_t cis;
    size_t screen_top;
    enum { OCK_INFER_AUTO, OCK_INFER_SELECTIVE, OCK_INFER_NAIVE, OCK_INFER_NONE } inference;
    bool robust, diagnostics;

    const char *method;
    size_t halves, per_draw;
    double threshold;

    ock_numbers n, p, rho, snr, sigma, nonzero, curve, degrees;
    ock_names families, beta, coefficients, correlation, noise;
    const char *design;
    const struct ock_fixed_columns *fixed_columns; /* of that file, once the engine has read it */
    ock_numbers prevalence, censoring;
    double mean_count, theta;
    size_t classes;
    bool paired, keep_estimates;
    size_t replicates, max_replicates, keep_data;
    double target_se;
    const char *target_measure;
    ock_names methods; /* each a name, or a YAML mapping: see ock_job_for_method */
    const char *tune;

    const char *output, *table, *figures;
    bool overwrite, dry_run, quiet;
    bool prints_only; /* no option: the caller prints the text or `table`, and keeps nothing */
    size_t threads;
    int distribute;

    size_t nodes, ranks_per_node, max_requeues;
    const char *wall_time, *partition, *account, *memory, *qos, *log, *mail;
    const char *directives, *setup, *array_data; /* one on each line */
    ock_names array_seeds;
    bool requeue;
    const char *for_script[OCK_MAX_OPTIONS]; /* sbatch: values that override its job file, by row */

    /* What the C API hands over in place of files; NULL where it has not. */
    const ock_frame *given[OCK_INPUT_COUNT];
    const ock_result *given_result;
    ock_frame columns; /* of ock_job_add_column */
    bool is_set[OCK_MAX_OPTIONS];
    ock_arena arena;
};

/* ock_job_set for a copy of a job, which must leave the original's memory alone. */
ock_status ock_job_set_in(ock_job *job, const char *key, const char *value, ock_arena *arena,
                          ock_error *error);

/* Withdraws the options that disagree with those that `overriding` flags, by index in the table. */
ock_status ock_job_settle_rivals(ock_job *job, const bool *overriding, ock_error *error);

/* A job file JOB.yaml that solves something writes JOB.h5 in the current folder, unless it names
 * another output. */
ock_status ock_job_default_output(ock_job *job, const char *job_file, ock_error *error);

/* Whether the options given belong to the command and agree with each other. */
ock_status ock_job_check(const ock_job *job, ock_error *error);

/* Appends the options that decide the result, as YAML. Without the paths it identifies the job
 * wherever its files lie. */
void ock_job_write(const ock_job *job, bool with_paths, ock_buffer *yaml);

/* Whether the user set the option with this long name. */
bool ock_job_is_set(const ock_job *job, const char *option);

/* Whether the job holds in memory what that option would name a file of. */
bool ock_job_holds(const ock_job *job, const char *option);
/* Whether it has that input at all, in a file or in memory. */
bool ock_job_has_input(const ock_job *job, const char *option);
/* Whether the option is unset, or set to the value that it has anyway. */
bool ock_job_has_default(const ock_job *job, const char *option);

/* The resampling that the job asks for, or ten folds. */
ock_scheme ock_job_scheme(const ock_job *job, const ock_design *design);
/* Whether the user set any resampling option. */
bool ock_job_resamples(const ock_job *job);

/* The row of `compare` with the intercept and the kept terms alone. */
#define OCK_NULL_METHOD "null"

/* One entry of --methods or --method as a job of its own. */
typedef struct {
    const char *label;         /* for the tables */
    ock_job job;               /* its command is the method; it borrows from the outer job */
    bool own[OCK_MAX_OPTIONS]; /* the options that its mapping sets, by index in the table */
} ock_method_job;

/* An entry is fit, subset, step, forward, backward, lasso, relaxed, ridge or screen, or a mapping
 * such as {method: lasso, name: enet, alpha: 0.5}, whose options override the outer job's. */
ock_status ock_job_for_method(const ock_job *outer, const char *entry, ock_arena *arena,
                              ock_method_job *method, ock_error *error);

#endif
