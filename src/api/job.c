/* The parts of a job that only a calling program can set. */
#include "job/job.h"

#include "base/caller.h"

ock_status ock_job_add_column(ock_job *job, const char *name, const double *values, size_t rows,
                              ock_error *error)
{
    OCK_REQUIRE(job && name, error);
    ock_table *table = &job->columns.table;
    if (!values || rows == 0)
        return OCK_MISUSE(error, "column \"%s\" has no values", name);
    if (table->field_count > 0 && rows != table->rows)
        return OCK_MISUSE(error, "column \"%s\" has %zu rows, but the others have %zu", name, rows,
                          table->rows);
    table->rows = table->capacity = rows;
    ock_table_add_field(table, name, OCK_REAL, (double *)values);
    OCK_CHECK_MEMORY(table, error);
    job->columns.source = "the given columns";
    job->given[OCK_INPUT_DATA] = &job->columns;
    return OCK_OK;
}
