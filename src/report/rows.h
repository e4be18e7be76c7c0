/* Picks values out of a result's tables, which may come from another version or be odd. */
#ifndef OCK_REPORT_ROWS_H
#define OCK_REPORT_ROWS_H

#include "table/result.h"

/* Some rows of a table, in some order. */
typedef struct {
    const ock_table *table;
    size_t count;
    size_t *rows;
} ock_rows;

/* Every row of the named table; none if it is absent or memory runs out, as with all here. */
ock_rows ock_rows_of(const ock_result *result, const char *table, ock_arena *arena);
/* Those where `field` has this value; all if there is no such field. */
ock_rows ock_rows_where(ock_rows rows, const char *field, double value, ock_arena *arena);
/* The best of `models` at each position; of subsets at several λ, those at the chosen one. */
ock_rows ock_rows_of_best_models(const ock_result *result, ock_arena *arena);
/* The `most` rows whose `keys` (one for each of `rows`) are largest in size, largest first. */
ock_rows ock_rows_largest(ock_rows rows, const double *keys, size_t most, ock_arena *arena);

/* Those that are not the intercept's. */
ock_rows ock_rows_of_slopes(const ock_result *result, const char *table, ock_arena *arena);

/* A number for each row. NULL if the field is absent, text, or missing throughout. */
double *ock_rows_numbers(ock_rows rows, const char *field, ock_arena *arena);
double ock_rows_number(ock_rows rows, const char *field, size_t index);
/* A text field's value, or "". */
const char *ock_rows_text(ock_rows rows, const char *field, size_t index);
/* The row's term, followed by its class if it has one. */
const char *ock_rows_term(ock_rows rows, size_t index, ock_arena *arena);
/* The first index where the flag is set, or OCK_NONE. */
size_t ock_rows_flagged(ock_rows rows, const char *flag);

/* Numbers each row by its values in the named fields, in order of first appearance. Returns how
 * many groups there are. `groups` has room for every row. */
size_t ock_rows_group(ock_rows rows, const char *const *fields, size_t field_count, size_t *groups,
                      ock_arena *arena);

#endif
