/* A variable: one column of the input, and what the training rows taught about coding it. */
#ifndef OCK_DATA_DESIGN_VARIABLE_H
#define OCK_DATA_DESIGN_VARIABLE_H

#include "data/design/lookup.h"
#include "data/design/words.h"

enum { OCK_MAX_DEGREE = 50 };

/* Result files hold these numbers. */
typedef enum {
    OCK_NUMERIC,
    OCK_FACTOR,
    OCK_LOGICAL,
    OCK_POLYNOMIAL,
    OCK_POWERS,
    OCK_SPLINE
} ock_coding;

/* A cell that has none of a factor's levels gets their count plus one of these as its level. */
enum { OCK_MISSING_LEVEL, OCK_UNSEEN_LEVEL, OCK_SPECIAL_LEVELS };

/* It gives `width` columns, its parts. */
typedef struct {
    const char *name;  /* of the column or, if `computed`, the arithmetic that gives it */
    const char *label; /* unique, and the start of its columns' names: x, factor(x), ns(x, 3) */
    ock_coding coding;
    bool computed;
    bool indicated; /* a missing number takes `fill`, and the last part is 1 there */
    double fill;
    size_t width;
    ock_numbers recurrence; /* of a polynomial or spline */
    ock_names levels;       /* of a factor or logical */
    /* By level, with the special ones: 0 for the baseline, k for part k - 1, and OCK_NONE for a
     * missing value. A factor of one level has no baseline, and one part, which is constant. */
    const size_t *dummies;
    /* Known only while training: each dummy's level, with NULL for a baseline that is lacking, and
     * the number of levels that share one dummy. */
    const char *const *dummy_names;
    size_t pooled;
} ock_variable;

/* The rows that have a level which the training rows lack. */
typedef struct {
    bool *rows;
    size_t count;
    ock_error first; /* says where */
} ock_unseen;

/* A column of a frame, and the rows of it that matter. */
typedef struct {
    const ock_frame *frame;
    const ock_field *field;
    const bool *rows; /* by row; NULL for all that are not excluded */
} ock_cells;

static inline bool ock_cell_matters(ock_cells cells, size_t row)
{
    return cells.rows ? cells.rows[row] : !cells.frame || !ock_is_excluded(cells.frame, row);
}

static inline bool ock_holds_words(const ock_field *field)
{
    return field->type == OCK_TEXT || field->type == OCK_FLAG;
}

typedef struct {
    char text[256];
} ock_argument;

/* A column's name as it is typed in a shell, after an option that takes a list. */
ock_argument ock_column_argument(const char *name);

/* Whether the field holds only logical words. */
bool ock_is_logical(const ock_field *field);
/* Refuses text, naming the first value that is not a number and then `advice`. */
ock_status ock_require_numbers(ock_cells cells, const char *advice, ock_error *error);
/* Refuses text that is mostly numbers or dates, or is many numbers with one unit. */
ock_status ock_refuse_stray_words(ock_cells cells, const char *advice, ock_error *error);
/* Refuses dates, with the remedies that a predictor has. */
ock_status ock_refuse_dates(ock_cells cells, ock_error *error);
/* Refuses two values that differ only as "USA", "usa" and "USA." do. O(rows). */
ock_status ock_refuse_look_alikes(ock_cells cells, ock_error *error);

/* A value that is not missing, as a level's name. A number is written into `text`. */
const char *ock_value_word(const ock_field *field, double value, char text[OCK_NUMBER_TEXT]);
/* Makes a factor or logical of the levels that the cells hold. O(rows log rows). */
ock_status ock_factor_learn(ock_cells cells, ock_arena *arena, ock_variable *variable,
                            ock_error *error);
/* Refuses a column that has no value in the cells. */
ock_status ock_refuse_empty(ock_cells cells, ock_error *error);
/* The level that a word stands for, or OCK_NONE. */
ock_status ock_factor_find(const ock_variable *variable, const char *word, size_t *level,
                           ock_error *error);
/* Each row's level, which may be a special one where the cell is missing or matters. */
ock_status ock_factor_match(const ock_variable *variable, ock_cells cells, size_t *levels,
                            ock_error *error);
void ock_factor_describe_unseen(const ock_variable *variable, ock_cells cells, size_t row,
                                ock_error *message);

typedef struct {
    const char *baseline; /* NULL for the first level */
    size_t pool_below;    /* levels with fewer rows share a dummy */
    bool missing_is_level;
} ock_dummy_rules;

/* Gives a factor its dummies and width. */
ock_status ock_dummies_learn(ock_cells cells, ock_dummy_rules rules, ock_arena *arena,
                             ock_variable *variable, ock_error *error);
/* Fills zeroed column-major `parts`. Unseen levels are counted, or refused if `unseen` is NULL. */
ock_status ock_dummies_expand(const ock_variable *variable, ock_cells cells, double *parts,
                              ock_unseen *unseen, ock_error *error);

/* Makes the polynomials of degree 1 to `degree` that are orthonormal over the cells. */
ock_status ock_polynomial_learn(ock_cells cells, size_t degree, ock_arena *arena,
                                ock_variable *variable, ock_error *error);
size_t ock_polynomial_recurrence_length(size_t degree);
void ock_polynomial_expand(const ock_variable *variable, size_t rows, const double *values,
                           double *parts);

/* The knots of a natural cubic spline of `width` parts: the range of the cells, and between them
 * the `interior` ones or, with NULL, evenly spaced quantiles. */
ock_status ock_spline_learn(ock_cells cells, size_t width, const double *interior, ock_arena *arena,
                            ock_numbers *learned, ock_error *error);
void ock_spline_expand(ock_numbers knots, size_t rows, const double *values, double *parts);

/* Copies the values that are present in the cells, and returns their number. */
size_t ock_present_values(ock_cells cells, double *values);
/* The sorted distinct values that are present in the cells. The arena records a failure. */
ock_numbers ock_distinct_values(ock_cells cells, ock_arena *arena);

#endif
