/* Fits a model to a matrix in memory, and predicts two new rows with it.
 *   cc predict.c $(pkg-config --cflags --libs ockham) */
#include <stdio.h>
#include <stdlib.h>

#include <ockham/ockham.h>

static const char *const names[] = {"water", "nitrogen", "yield"};
static const double plots[][3] = {{1, 1, 5.1},  {2, 1, 6.9},  {3, 2, 12.1}, {4, 2, 13.9},
                                  {5, 1, 12.9}, {6, 1, 15.1}, {7, 2, 19.9}, {8, 2, 22.1}};
static const double new_plots[][3] = {{9, 2}, {10, 1}};

static ock_error error;

static void check(ock_status status)
{
    if (status == OCK_OK)
        return;
    fprintf(stderr, "%s\n", error.message);
    exit((int)status);
}

/* Fits the rows, or given a model predicts them. */
static ock_result *run(ock_context *context, const double (*rows)[3], size_t count,
                       const ock_result *model)
{
    const ock_strided_array matrix = {.values = rows,
                                      .type = OCK_ELEMENT_DOUBLE,
                                      .rows = count,
                                      .columns = model ? 2 : 3,
                                      .row_stride = sizeof *rows,
                                      .column_stride = sizeof **rows};
    ock_data *data = ock_data_create();
    ock_job *job = ock_job_create();
    ock_result *result = NULL;
    check(ock_data_add_matrix(data, names, &matrix, &error));
    check(ock_job_set_data(job, "data", data, &error));
    check(ock_job_set(job, "command", model ? "predict" : "subset", &error));
    check(model ? ock_job_set_result(job, model, &error)
                : ock_job_set(job, "response", "yield", &error));
    check(ock_run_in(context, job, &result, &error));
    ock_job_destroy(job);
    ock_data_destroy(data);
    return result;
}

int main(void)
{
    ock_context *context = ock_context_create();
    ock_result *model = run(context, plots, 8, NULL);
    ock_result *predicted = run(context, new_plots, 2, model);
    const ock_table *table = NULL;
    check(ock_result_table(predicted, "predictions", &table, &error));
    for (size_t row = 0; row < ock_table_rows(table); row++)
        printf("%.1f\n", ock_table_number(table, "prediction", row));
    ock_result_destroy(predicted);
    ock_result_destroy(model);
    ock_context_destroy(context);
    return 0;
}
