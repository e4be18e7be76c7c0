/* A recipe says how to make a design's columns from any frame: the training file, a test file or
 * the rows given to `predict`. */
#ifndef OCK_DATA_DESIGN_RECIPE_H
#define OCK_DATA_DESIGN_RECIPE_H

#include "data/design/variable.h"

typedef struct {
    size_t variable, part;
} ock_part;

/* A column is one part of a variable, or the product of two. */
typedef struct {
    ock_part first, second; /* second.variable is OCK_NONE if there is just one */
} ock_formula;

typedef struct {
    size_t variable_count, column_count;
    ock_variable *variables;
    ock_formula *formulas; /* by column */
} ock_recipe;

/* Whether the column is used as it was read. */
static inline bool ock_formula_is_plain(const ock_recipe *recipe, ock_formula formula)
{
    return formula.second.variable == OCK_NONE &&
           recipe->variables[formula.first.variable].coding == OCK_NUMERIC;
}

/* Refuses infinite and overflowing values. Where `missing` is not NULL, counts the missing ones. */
ock_status ock_check_values(ock_cells cells, size_t *missing, ock_error *error);

/* Refuses more derived columns than the stated limit, or than memory holds. */
ock_status ock_check_expansion(size_t columns, size_t rows, ock_error *error);

/* Finds each variable in another frame. (*bound)[v] is its source there. */
ock_status ock_recipe_bind(const ock_recipe *recipe, const ock_sources *sources, ock_arena *arena,
                           const size_t **bound, ock_error *error);

/* A variable's parts, column-major. A numeric field is not copied. */
ock_status ock_variable_expand(const ock_variable *variable, ock_cells cells, ock_arena *arena,
                               const double **parts, ock_error *error);

/* Sets each column's `values` or `slot`. Only the flagged rows, or with NULL all, are valid. */
ock_status ock_recipe_apply(const ock_recipe *recipe, const ock_frame *frame, const size_t *bound,
                            const bool *rows, ock_arena *arena, ock_column *columns,
                            ock_error *error);

/* Adds the private tables. They leave out the columns that are used as they were read. */
void ock_recipe_record(const ock_recipe *recipe, const ock_column *columns, ock_result *result);
/* The columns that new rows must keep as text: those with a level that a number would not spell. */
ock_names ock_recipe_text_columns(const ock_result *result, ock_arena *arena);
/* The recipe for just the named columns. It borrows from the result. */
ock_status ock_recipe_recall(const ock_result *result, ock_names columns, ock_arena *arena,
                             ock_recipe *recipe, ock_error *error);

#endif
