/* A variable: one column of the input, and what the training rows taught about coding it. */
#ifndef OCK_DATA_DESIGN_VARIABLE_H
#define OCK_DATA_DESIGN_VARIABLE_H

#include "data/design/lookup.h"

enum { OCK_MAX_DEGREE = 50 };

typedef enum { OCK_NUMERIC, OCK_FACTOR, OCK_LOGICAL, OCK_POLYNOMIAL } ock_coding;

/* It gives `width` columns, its parts. */
typedef struct {
    const char *name;
    ock_coding coding;
    size_t width;
    ock_names levels;       /* of a factor or logical; the first is the reference */
    ock_numbers recurrence; /* of a polynomial */
} ock_variable;

/* A column of a frame, and the rows of it that matter. */
typedef struct {
    const ock_frame *frame;
    const ock_field *field;
    const bool *rows; /* by row; NULL for all */
} ock_cells;

static inline bool ock_cell_matters(ock_cells cells, size_t row)
{
    return !cells.rows || cells.rows[row];
}

static inline bool ock_holds_words(const ock_field *field)
{
    return field->type == OCK_TEXT || field->type == OCK_FLAG;
}

/* Whether the field holds only logical words. */
bool ock_is_logical(const ock_field *field);
/* Refuses text, naming the first value that is not a number and then `advice`. */
ock_status ock_require_numbers(ock_cells cells, const char *advice, ock_error *error);
/* Refuses text that is mostly numbers or dates. */
ock_status ock_refuse_stray_words(ock_cells cells, const char *advice, ock_error *error);
/* Refuses dates, with the remedies that a predictor has. */
ock_status ock_refuse_dates(ock_cells cells, ock_error *error);
/* Refuses two values that differ only as "USA", "usa" and "USA." do. O(rows). */
ock_status ock_refuse_look_alikes(ock_cells cells, ock_error *error);

/* Makes a factor or logical of the levels that the cells hold. O(rows log rows). */
ock_status ock_factor_learn(ock_cells cells, ock_arena *arena, ock_variable *variable,
                            ock_error *error);
/* The level that a part stands for. A factor with one level has one part, which is constant. */
size_t ock_factor_level(const ock_variable *variable, size_t part);
/* Fills zeroed column-major `parts` with dummies. An unseen level is refused where it matters. */
ock_status ock_factor_expand(const ock_variable *variable, ock_cells cells, double *parts,
                             ock_error *error);

/* Makes the polynomials of degree 1 to `degree` that are orthonormal over the cells. */
ock_status ock_polynomial_learn(ock_cells cells, size_t degree, ock_arena *arena,
                                ock_variable *variable, ock_error *error);
size_t ock_polynomial_recurrence_length(size_t degree);
void ock_polynomial_expand(const ock_variable *variable, size_t rows, const double *values,
                           double *parts);

/* The sorted distinct values that are present in the cells. The arena records a failure. */
ock_numbers ock_distinct_values(ock_cells cells, ock_arena *arena);

#endif
