/* Formulas: each is built on a small table, and its columns must come out the same when they are
 * rebuilt from the record, as `predict` does. */
#include "fuzz.h"

#include <math.h>
#include <string.h>

#include "input/read.h"

static const char table[] = "y,x,z,g,h,ok,a b\n"
                            "1.5,1,0.5,a,u,TRUE,3\n2.5,2,NA,b,v,FALSE,1\n0.5,3,-2,c,u,TRUE,4\n"
                            "4,4,1,a,NA,TRUE,1\n3,5,7,b,v,FALSE,5\n6,6,0,c,v,FALSE,9\n"
                            "5,7,3,a,u,TRUE,2\n9,8,2,d,u,FALSE,6\n";

static void check_rebuilt(const ock_frame *frame, const ock_design *design, ock_result *result)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_dataset *data = &design->data;
    const char **names = OCK_NEW(&arena, const char *, data->column_count);
    ock_dataset again;
    ock_error error;
    must(names);
    for (size_t j = 0; j < data->column_count; j++)
        names[j] = data->columns[j].name;
    if (ock_design_rebuild(result, (ock_names){data->column_count, names}, frame, &arena, &again,
                           &(const bool *){NULL}, result, &error) != OCK_OK) {
        must(design->dropped_rows > 0); /* only a dropped row can overflow now */
        return;
    }
    for (size_t j = 0; j < data->column_count; j++)
        for (size_t i = 0; i < design->training.count; i++) {
            const size_t row = ock_sample_row(&design->training, i);
            const double value = data->columns[j].values[row];
            must(isfinite(value) && value == again.columns[j].values[row]);
        }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static ock_frame frame;
    OCK_SCOPED(ock_buffer, text);
    OCK_SCOPED(ock_result, result);
    OCK_SCOPED(ock_design, design);
    ock_error error;
    if (frame.table.rows == 0)
        must(ock_read_frame(scratch_file("data.csv", (const uint8_t *)table, strlen(table)),
                            &(ock_read_options){0}, &frame, &error) == OCK_OK);
    ock_buffer_put(&text, bytes, size);
    const ock_roles roles = {.formula = ock_buffer_text(&text),
                             .missing = size % 2 ? OCK_MISSING_INDICATOR : OCK_MISSING_DROP,
                             .pool_levels = size % 3,
                             .family = OCK_FAMILY_AUTO};
    if (ock_design_build(&frame, NULL, NULL, &roles, &design, &result, &error) == OCK_OK)
        check_rebuilt(&frame, &design, &result);
    return 0;
}
