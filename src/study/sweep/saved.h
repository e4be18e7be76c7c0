/* A sweep's running sums as they are kept in its result, for a later run to add to. They are all
 * doubles, the values of the private table `_tallies`. A reader fails on a value that cannot be. */
#ifndef OCK_STUDY_SWEEP_SAVED_H
#define OCK_STUDY_SWEEP_SAVED_H

#include "model/tally.h"
#include "table/table.h"

#define OCK_DAMAGED_SWEEP(error)                                                                   \
    OCK_FAIL(error, "the stored sweep is damaged; pass --overwrite to compute it again")

static inline void ock_save_number(ock_buffer *saved, double value)
{
    OCK_PUT(saved, value);
}

static inline double ock_load_number(ock_reader *saved)
{
    double value = 0;
    OCK_GET(saved, value);
    return value;
}

/* Below `bound`; 0 on failure. */
static inline size_t ock_load_index(ock_reader *saved, size_t bound)
{
    const double value = ock_load_number(saved);
    saved->failed |= !(value >= 0 && value < (double)bound);
    return saved->failed ? 0 : (size_t)value;
}

static inline size_t ock_load_count(ock_reader *saved)
{
    return ock_load_index(saved, (size_t)1 << 53);
}

/* Its weights are all 1. */
static inline void ock_save_tally(ock_buffer *saved, ock_tally tally)
{
    const double values[] = {(double)tally.count, tally.mean, tally.squares};
    OCK_PUT(saved, values);
}

static inline ock_tally ock_load_tally(ock_reader *saved)
{
    ock_tally tally = {.count = ock_load_count(saved)};
    tally.weight = (double)tally.count;
    tally.mean = ock_load_number(saved);
    tally.squares = ock_load_number(saved);
    return tally;
}

/* A row of a stored table, which must have `count` fields. */
static inline ock_status ock_saved_row(const ock_table *table, size_t row, size_t count,
                                       double *values, ock_error *error)
{
    if (!table || table->field_count != count || row >= table->rows)
        return OCK_DAMAGED_SWEEP(error);
    for (size_t f = 0; f < count; f++) {
        ock_field_pass(&table->fields[f], row);
        values[f] = table->fields[f].values[row];
    }
    return OCK_OK;
}

#endif
