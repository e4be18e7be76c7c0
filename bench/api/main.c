/* What a call through the C API costs beyond the solve, on the shape of the prostate data and on a
 * large one. cmake --build build --target call_cost && build/call_cost [THREADS]
 * With pairs of an option and its value instead, it prints the seconds of that job. */
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/sort.h"
#include "base/util.h"
#include "ockham/ockham.h"

enum { MOST_REPEATS = 201 };

typedef struct {
    const char *command, *layout;
    ock_strided_array x, y;
    size_t repeats;
} shape;

static void require(ock_status status, const ock_error *error)
{
    if (status == OCK_OK)
        return;
    fprintf(stderr, "%s\n", error->message);
    exit(status);
}

/* Returns the seconds of the solve. */
static double call(const shape *of, size_t threads)
{
    ock_error error;
    ock_context *context = ock_context_create();
    ock_data *data = ock_data_create();
    ock_job *job = ock_job_create();
    ock_result *result = NULL;
    require(ock_context_set_threads(context, threads, &error), &error);
    require(ock_data_add_matrix(data, NULL, &of->x, &error), &error);
    require(ock_data_add_matrix(data, (const char *[]){"y"}, &of->y, &error), &error);
    require(ock_job_set(job, "command", of->command, &error), &error);
    require(ock_job_set(job, "response", "y", &error), &error);
    require(ock_job_set_data(job, "data", data, &error), &error);
    require(ock_run_in(context, job, &result, &error), &error);
    const double seconds = ock_result_number(result, "solve_seconds");
    ock_result_destroy(result);
    ock_job_destroy(job);
    ock_data_destroy(data);
    ock_context_destroy(context);
    return seconds;
}

static void measure(const shape *of, size_t threads)
{
    double solves[MOST_REPEATS], extras[MOST_REPEATS];
    for (size_t r = 0; r < of->repeats; r++) {
        const double start = ock_now();
        solves[r] = call(of, threads);
        extras[r] = ock_now() - start - solves[r];
    }
    ock_sort_ascending(of->repeats, solves);
    ock_sort_ascending(of->repeats, extras);
    printf("%-6s %5zu x %3zu %-9s solve %8.3f ms, beyond it %7.3f ms\n", of->command, of->x.rows,
           of->x.columns, of->layout, 1e3 * solves[of->repeats / 2], 1e3 * extras[of->repeats / 2]);
}

static void time_job(size_t pairs, char **words)
{
    ock_error error;
    ock_result *result = NULL;
    const double start = ock_now();
    ock_job *job = ock_job_create();
    for (size_t p = 0; p < pairs; p++)
        require(ock_job_set(job, words[2 * p], words[2 * p + 1], &error), &error);
    require(ock_run(job, &result, &error), &error);
    printf("%g\n", ock_now() - start);
    ock_result_destroy(result);
    ock_job_destroy(job);
}

int main(int count, char **arguments)
{
    if (count > 2) {
        time_job((size_t)count / 2, arguments + 1);
        return 0;
    }
    static const size_t sizes[][3] = {{97, 8, MOST_REPEATS}, {50000, 500, 3}};
    const size_t threads = count > 1 ? strtoul(arguments[1], NULL, 10) : 0;
    for (size_t s = 0; s < OCK_COUNT(sizes); s++) {
        const size_t rows = sizes[s][0], columns = sizes[s][1];
        double *values = malloc(rows * (columns + 1) * sizeof *values);
        if (!values)
            return 1;
        ock_random random = ock_random_stream(1, "call cost", s);
        ock_random_normals(&random, rows * (columns + 1), values);
        const ptrdiff_t size = sizeof *values;
        shape of = {"lasso",
                    "by column",
                    {values, OCK_ELEMENT_DOUBLE, rows, columns, size, size * (ptrdiff_t)rows},
                    {values + rows * columns, OCK_ELEMENT_DOUBLE, rows, 1, size, 0},
                    sizes[s][2]};
        measure(&of, threads);
        of.layout = "by row";
        of.x.row_stride = size * (ptrdiff_t)columns;
        of.x.column_stride = size;
        measure(&of, threads);
        free(values);
    }
    return 0;
}
