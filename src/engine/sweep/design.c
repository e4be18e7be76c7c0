#include "engine/sweep/design.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/util.h"
#include "study/sweep/population.h"

static const char drawn_response[] = "(drawn response)";

/* A design is built around a response, so arbitrary values stand in for those to be drawn. */
static ock_status add_response(const ock_frame *frame, ock_arena *arena, ock_frame *whole,
                               ock_error *error)
{
    const size_t rows = frame->table.rows, count = frame->table.field_count;
    ock_field *fields = OCK_NEW(arena, ock_field, count + 1);
    double *values = OCK_NEW(arena, double, rows);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t f = 0; f < count; f++)
        fields[f] = frame->table.fields[f];
    for (size_t row = 0; row < rows; row++)
        values[row] = sin((double)row);
    fields[count] = (ock_field){.name = drawn_response, .type = OCK_REAL, .values = values};
    *whole = *frame;
    whole->table.fields = fields;
    whole->table.field_count = whole->table.field_capacity = count + 1;
    return OCK_OK;
}

/* Centring changes neither a slope nor a risk, and puts a missing value at its column's mean. */
static ock_status copy_columns(const ock_sample *sample, ock_arena *arena, ock_fixed_columns *fixed,
                               ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    const size_t n = sample->count, p = sample->data->column_count;
    const ock_block all = {.count = n, .width = p};
    ock_moments *moments = OCK_NEW(&scratch, ock_moments, p);
    double *means = OCK_NEW(&scratch, double, p), *x = OCK_NEW(arena, double, n *p);
    double *spreads = OCK_NEW(arena, double, p);
    const char **names = OCK_NEW(arena, const char *, p);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(ock_sample_moments(sample, all, 1, moments, error));
    for (size_t j = 0; j < p; j++) {
        means[j] = moments[j].mean;
        spreads[j] = sqrt(moments[j].squares / (double)n);
        names[j] = ock_arena_format(arena, "%s", sample->data->columns[j].name);
    }
    ock_sample_tile(sample, all, means, NULL, NULL, x, n);
    *fixed = (ock_fixed_columns){n, p, x, spreads, names};
    OCK_CHECK_MEMORY(arena, error);
    return sample->data->bank ? sample->data->bank->check(sample->data->bank, error) : OCK_OK;
}

static ock_status check_size(const ock_frame *frame, const ock_sample *sample, ock_error *error)
{
    const size_t columns = sample->data->column_count;
    const double bytes = (double)sample->count * (double)columns * sizeof(double);
    if (columns == 0)
        return OCK_FAIL(error, "--design: %s has no column to use", frame->source);
    if (bytes > ock_memory_limit_of(1).bytes)
        return OCK_FAIL(error,
                        "--design: the %zu rows and %zu columns of %s need %.1f GB of memory, "
                        "which is more than there is; choose columns with -x or --extract",
                        sample->count, columns, frame->source, bytes / 1e9);
    return OCK_OK;
}

ock_status ock_sweep_take_design(const ock_frame *frame, const ock_roles *roles, ock_arena *arena,
                                 ock_job *job, ock_result *result, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    OCK_SCOPED(ock_design, design);
    OCK_SCOPED(ock_result, record);
    ock_frame whole;
    ock_roles own = *roles;
    own.response = drawn_response;
    own.family = ock_family_word(&ock_gaussian);
    own.split_factors = true;
    own.keeps_most_rows = !ock_job_is_set(job, "missing");
    OCK_TRY(add_response(frame, &scratch, &whole, error));
    OCK_TRY(ock_design_build(&whole, NULL, NULL, &own, &design, &record, error));
    OCK_TRY(check_size(frame, &design.training, error));
    const ock_table *notes = ock_result_find(&record, "notes");
    for (size_t row = 0; notes && row < notes->rows; row++)
        ock_result_note(result, "%s", ock_field_text(notes->fields, row));
    ock_result_set_number(result, "dropped_rows", (double)design.dropped_rows);
    ock_result_set_fact(result, "design", frame->source);
    ock_fixed_columns *fixed = OCK_NEW(arena, ock_fixed_columns, 1);
    OCK_CHECK_MEMORY(arena, error);
    job->fixed_columns = fixed;
    return copy_columns(&design.training, arena, fixed, error);
}
