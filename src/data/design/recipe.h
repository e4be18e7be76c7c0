/* A recipe says how to make a design's columns from any frame: the training file, a test file or
 * the rows given to `predict`. */
#ifndef OCK_DATA_DESIGN_RECIPE_H
#define OCK_DATA_DESIGN_RECIPE_H

#include "data/design/variable.h"

/* The part that is one past a factor's last is the dummy of its baseline. */
typedef struct {
    size_t variable, part;
} ock_part;

/* A column is one part of a variable, or the product of several. */
typedef struct {
    size_t count;
    const ock_part *parts;
} ock_product;

typedef struct {
    const char *column, *unit;
} ock_unit;

/* Of the training file's columns that have one. */
typedef struct {
    size_t count;
    ock_unit *items;
} ock_units;

/* The arena records a failure. */
void ock_units_learn(const ock_frame *frame, ock_arena *arena, ock_units *units);
void ock_units_recall(const ock_result *result, ock_arena *arena, ock_units *units);
void ock_units_record(ock_units units, ock_result *result);
/* Refuses a column of new rows whose unit gives its numbers another meaning. */
ock_status ock_check_unit(ock_units units, const ock_sources *sources, const char *column,
                          ock_error *error);

typedef struct {
    size_t variable_count, column_count;
    ock_variable *variables;
    ock_product *products; /* by column */
    ock_units units;
    const char *response; /* the column's name, for a test file; else NULL */
} ock_recipe;

static inline bool ock_variable_is_plain(const ock_variable *variable)
{
    return variable->coding == OCK_NUMERIC && !variable->computed && !variable->indicated;
}

/* Whether the column is used as it was read. */
static inline bool ock_product_is_plain(const ock_recipe *recipe, ock_product product)
{
    return product.count == 1 && ock_variable_is_plain(&recipe->variables[product.parts->variable]);
}

/* Where a frame has the values of each variable. */
typedef struct {
    const ock_frame *frame;
    size_t *sources;     /* by variable; OCK_NONE for one that is computed */
    ock_field *computed; /* by variable */
} ock_binding;

/* NULL for a column of the bank. */
const ock_field *ock_bound_field(const ock_binding *bound, size_t variable);
/* Whether it is a sparse column with no missing, infinite or huge value. O(non-zeros). */
bool ock_bound_is_clean_sparse(const ock_binding *bound, size_t variable);
/* As ock_source_load. */
ock_status ock_bound_load(const ock_binding *bound, size_t variable, ock_arena *arena,
                          ock_field *field, ock_error *error);

/* Refuses infinite and overflowing values. Where `missing` is not NULL, counts the missing ones. */
ock_status ock_check_values(ock_cells cells, size_t *missing, ock_error *error);

/* Refuses more derived columns than the stated limit, or than memory holds. */
ock_status ock_check_expansion(size_t columns, size_t rows, ock_error *error);

/* Finds or computes each variable in another frame. The columns made from it use the arena. */
ock_status ock_recipe_bind(const ock_recipe *recipe, const ock_sources *sources, ock_arena *arena,
                           ock_binding *bound, ock_error *error);

/* A variable's parts, column-major. A numeric field is not copied. */
ock_status ock_variable_expand(const ock_variable *variable, ock_cells cells, ock_arena *arena,
                               const double **parts, ock_unseen *unseen, ock_error *error);

/* Sets each column's `values` or `slot`. Only the flagged rows, or with NULL all, are valid. */
ock_status ock_recipe_apply(const ock_recipe *recipe, const ock_binding *bound, const bool *rows,
                            ock_arena *arena, ock_column *columns, ock_unseen *unseen,
                            ock_error *error);

/* Adds the private tables. They leave out the columns that are used as they were read. */
void ock_recipe_record(const ock_recipe *recipe, const ock_column *columns, ock_result *result);
/* The columns that new rows must keep as text: those with a level that a number would not spell. */
ock_names ock_recipe_text_columns(const ock_result *result, ock_arena *arena);
/* The recipe for just the named columns. It borrows from the result. */
ock_status ock_recipe_recall(const ock_result *result, ock_names columns, ock_arena *arena,
                             ock_recipe *recipe, ock_error *error);

#endif
