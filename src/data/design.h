/* From a table as it was read to a dataset: roles of columns, factors, terms, rows in use. */
#ifndef OCK_DATA_DESIGN_H
#define OCK_DATA_DESIGN_H

#include "base/names.h"
#include "data/sample.h"
#include "table/result.h"

/* A table as it was read. A reader makes a field OCK_REAL if all its values are numbers or missing,
 * OCK_FLAG if all are logical words, and otherwise OCK_TEXT with one label for each distinct value,
 * in order of first appearance. The bank, if there is one, has the same rows. */
typedef struct {
    const char *source; /* the file's name, for messages */
    ock_table table;
    const double *lines; /* each row's line in the file, or NULL */
    bool has_row_names;  /* the first field holds them: it had no name in the header */
    ock_bank *bank;
    const bool *excluded; /* NULL, or by row: whether it is to be passed over altogether */
    ock_names covariates; /* fields that are kept, unless --keep names some of them */
    ock_buffer notes;     /* the reader's, each ending in a NUL; they go into the result */
} ock_frame;

void ock_frame_free(ock_frame *frame);

static inline bool ock_is_excluded(const ock_frame *frame, size_t row)
{
    return frame->excluded && frame->excluded[row];
}

/* The first note after NULL, and NULL after the last. */
const char *ock_frame_next_note(const ock_frame *frame, const char *note);

#define OCK_FRAME_NOTE(frame, ...)                                                                 \
    (ock_buffer_print(&(frame)->notes, __VA_ARGS__), ock_buffer_put(&(frame)->notes, "", 1))

typedef enum {
    OCK_MISSING_DROP,
    OCK_MISSING_MEAN,
    OCK_MISSING_FAIL,
    OCK_MISSING_INDICATOR
} ock_missing;
typedef enum { OCK_EFRON, OCK_BRESLOW } ock_ties;
enum { OCK_FAMILY_AUTO };

/* A file that a list of columns names as @FILE. */
typedef struct {
    const char *entry;          /* with its @ */
    const char *text, *failure; /* its contents, or else why it cannot be read */
} ock_list_file;

/* What the user said about columns and rows. Names that were not given are NULL. */
typedef struct {
    const char *response, *weights, *train, *fold_column, *group_column, *cluster, *id;
    const char *formula, *event;
    const char *offset, *exposure, *trials, *status, *strata;
    ock_ties ties;
    ock_names use, drop, keep, factor;
    ock_names poly;      /* each as NAME:DEGREE */
    ock_names reference; /* each as NAME=LEVEL */
    size_t pool_levels;
    size_t list_file_count;
    const ock_list_file *list_files;
    bool split_factors, interactions;
    ock_missing missing;
    int family;           /* an index of ock_family_words */
    bool own_rows;        /* for screening: a candidate's missing value drops no row */
    bool keeps_most_rows; /* dropping over half of them for missing predictors is refused */
} ock_roles;

/* A column that cannot be used as it is. */
typedef struct {
    const char *column, *reason; /* the reason is a whole message */
    bool droppable;              /* --drop would take it out */
} ock_refusal;

typedef struct {
    const char *column;
    size_t rows; /* that lack it */
} ock_gap;

/* All the columns for which a design was refused. */
typedef struct {
    bool needed;
    size_t refusal_count, gap_count;
    const ock_refusal *refusals;
    const ock_gap *gaps; /* the worst first; --missing indicator would take them */
    size_t rows;         /* that have a response */
    size_t lost_rows;    /* of those, to the gaps; 0 if they were to be imputed */
} ock_attention;

/* The samples point into the design, so it must not be moved. */
typedef struct {
    ock_dataset data, test_data;
    ock_sample training;
    ock_sample test; /* its count is 0 if there are no test rows */
    const double *fold_ids, *group_ids,
        *cluster_ids;           /* clusters are groups, unless those are given */
    double cases;               /* in a table of counts without groups or folds; else 0 */
    const ock_field *row_names; /* of `data`: those of --id, else the file's own, else NULL */
    /* NULL, or by row of `test_data`: it has an unseen level, and the run does not impute. A model
     * cannot predict such a row if one of its columns is NaN there. */
    const bool *unseen_rows;
    size_t dropped_rows;
    ock_attention attention;
    ock_arena arena;
} ock_design;

/* `test` and `penalties` (a table of names and penalty factors) may be NULL. Both frames must
 * outlive the design. Records in `result` the summary's counts of rows and cells, the facts
 * response, family and event, the table `factors`, any notes, and private tables from which
 * `predict` can rebuild the same columns on new rows. */
ock_status ock_design_build(const ock_frame *frame, const ock_frame *test,
                            const ock_frame *penalties, const ock_roles *roles, ock_design *design,
                            ock_result *result, ock_error *error);
void ock_design_free(ock_design *design);

/* The allele that a genotype counts; NULL for any other column. */
const char *ock_counted_allele(const ock_bank *bank, const ock_column *column);

/* The named columns of the design that `saved` records, on the rows of another frame. The dataset
 * has neither terms nor a response, and NaN where a value is missing. Unseen levels and imputed
 * cells are counted in the notes of `result`. `lacking` flags the rows with an unseen level, or a
 * missing value outside the bank. */
ock_status ock_design_rebuild(const ock_result *saved, ock_names names, const ock_frame *frame,
                              ock_arena *arena, ock_dataset *data, const bool **lacking,
                              ock_result *result, ock_error *error);
/* Whether the run that made this result filled in missing values. */
bool ock_design_imputed(const ock_result *saved);

/* The column `id` if it is not NULL and the frame's table has it, else the row names, else NULL. */
const ock_field *ock_row_names(const ock_frame *frame, const char *id);
/* Sets the field `name` in the table's last row, unless `names` is NULL. */
void ock_put_row_name(ock_table *table, const ock_field *names, size_t row);

#endif
