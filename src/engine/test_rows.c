#include "engine/test_rows.h"

#include <math.h>

#include "base/util.h"

static bool can_predict(const ock_dataset *data, const ock_model *model, size_t row)
{
    for (size_t j = 0; j < (model ? model->size : data->column_count); j++) {
        const double *values = data->columns[model ? model->columns[j] : j].values;
        if (values && isnan(values[row]))
            return false;
    }
    return true;
}

ock_status ock_narrow_test_rows(ock_run_context *run, const ock_model *model, ock_error *error)
{
    const bool *unseen = run->design->unseen_rows;
    if (!unseen)
        return OCK_OK;
    OCK_SCOPED(ock_arena, scratch);
    const ock_sample whole = *run->test;
    uint32_t *copies = OCK_NEW(&scratch, uint32_t, whole.count);
    OCK_CHECK_MEMORY(&scratch, error);
    for (size_t i = 0; i < whole.count; i++) {
        const size_t row = ock_sample_row(&whole, i);
        copies[i] = !unseen[row] || can_predict(whole.data, model, row);
    }
    return ock_sample_take(&whole, copies, run->arena, run->test, error);
}

void ock_count_unseen_rows(ock_run_context *run)
{
    const size_t before = (size_t)ock_result_number(run->result, "test_rows");
    const size_t left_out = before - run->test->count;
    if (left_out == 0)
        return;
    ock_result_set_number(run->result, "test_rows", (double)run->test->count);
    ock_result_set_number(run->result, "unseen_rows", (double)left_out);
    ock_result_note(run->result,
                    "Left %zu of %zu test rows out of the test error: each has an unseen level in "
                    "a column that a model uses. --pool-levels or --missing indicator keeps them.",
                    left_out, before);
}
