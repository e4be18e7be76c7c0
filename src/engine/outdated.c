#include "engine/outdated.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "engine/problem.h"
#include "job/record.h"
#include "store/output.h"

/* A fault is NULL, or why a result of version 0.1.0 may be wrong. CHANGELOG.md lists the same. */

static const char *fault_in_reading(const ock_result *stored, const ock_problem *problem)
{
    static const char *const counts[] = {"n", "p", "dropped_rows", "test_rows"};
    for (size_t i = 0; problem->run.design && i < OCK_COUNT(counts); i++)
        if (fmax(ock_result_number(stored, counts[i]), 0) !=
            fmax(ock_result_number(problem->run.result, counts[i]), 0))
            return "read the inputs differently";
    return NULL;
}

static bool varies_by_rounding(const double *values, size_t rows)
{
    static const double rounding = 1e-12;
    double least = INFINITY, most = -INFINITY;
    for (size_t row = 0; row < rows; row++) {
        least = fmin(least, values[row]);
        most = fmax(most, values[row]);
    }
    return most > least && most - least <= rounding * fabs(most);
}

static const char *fault_in_columns(const ock_problem *problem)
{
    if (!problem->run.design)
        return NULL;
    const ock_table *table = &problem->run.frame->table;
    for (size_t f = 0; f < table->field_count; f++)
        if (table->fields[f].type == OCK_REAL &&
            varies_by_rounding(table->fields[f].values, table->rows))
            return "could fit a column that is constant but for rounding";
    const ock_job *job = &problem->job;
    const ock_dataset *data = &problem->design.data;
    const bool screens = job->command == OCK_SCREEN || job->screen_top > 0 ||
                         (job->command == OCK_STABILITY && strstr(job->method, "screen"));
    for (size_t t = 0; screens && t < data->term_count; t++)
        if (data->terms[t].width > 1 && !data->terms[t].keep)
            return "screened factors differently";
    return NULL;
}

static const char *fault_in_search(const ock_result *stored, const ock_job *job)
{
    const ock_table *notes = ock_result_find(stored, "notes");
    bool unproved =
        ock_result_number(stored, "unproved_models") > 0 ||
        ock_result_number(stored, "subset_fits_proved") < ock_result_number(stored, "subset_fits");
    /* `stability` counts its unproved draws only in a note. */
    for (size_t row = 0; job->command == OCK_STABILITY && notes && row < notes->rows; row++) {
        const char *note = ock_table_text(notes, "note", row);
        unproved |= note && strstr(note, "unproved") && strstr(job->method, "subset");
    }
    return unproved ? "could miss good models in a search that it did not prove" : NULL;
}

/* The default grid ended at 200 values, and ridge's could end on a plateau. */
static const char *fault_in_grid(const ock_result *stored, const ock_job *job)
{
    enum { LONGEST_GRID = 200 };
    const ock_table *path = ock_result_find(stored, "path");
    if (!path || path->rows == 0 || job->lambda.count > 0 || job->lambda_ratio > 0 ||
        ock_job_is_set(job, "lambda-count"))
        return NULL;
    const size_t last = path->rows - 1;
    const double size = ock_table_number(path, "size", last);
    const bool plateau = job->command == OCK_RIDGE && size < ock_result_number(stored, "n") &&
                         2 * ock_table_number(path, "df", last) < size;
    return path->rows >= LONGEST_GRID || plateau ? "could end the grid of lambda too soon" : NULL;
}

static const char *fault_in_choice(const ock_job *job)
{
    if (job->command == OCK_COMPARE)
        return "did not compare the methods with the null model";
    if (job->inclusion && job->screen_top > 0)
        return "left the screening out of the inclusion probabilities";
    if (job->inclusion && ock_job_is_set(job, "max-size"))
        return "left --max-size out of the inclusion probabilities";
    /* The draws of `stability` and the splits of a sweep's --rule min use no standard error. */
    const bool holds_out = job->holdout > 0 && job->repeats > 1;
    const bool uses_error = job->command == OCK_STABILITY
                                ? holds_out && (job->bootstrap || job->halves)
                                : holds_out || job->bootstrap;
    const bool reports_error = job->command != OCK_SIMULATE || job->rule == OCK_RULE_ONE_SE;
    return uses_error && reports_error ? "gave too small a cv_se for these splits" : NULL;
}

static const char *find_fault(const ock_result *stored, const ock_problem *problem)
{
    const ock_job *job = &problem->job;
    const char *const faults[] = {fault_in_choice(job), fault_in_search(stored, job),
                                  fault_in_grid(stored, job), fault_in_columns(problem)};
    for (size_t i = 0; i < OCK_COUNT(faults); i++)
        if (faults[i])
            return faults[i];
    return NULL;
}

/* The faults that can also change a job's default family and criterion. */
static const char *find_fault_in_setup(const ock_result *stored, const ock_problem *problem,
                                       bool same_inputs)
{
    if (!same_inputs)
        return "had other inputs, or read them differently";
    if (ock_result_fact_is(stored, "family", "binomial"))
        return "could get logistic fits wrong";
    return fault_in_reading(stored, problem);
}

const char *ock_review_result(void *context, const char *path, const ock_file_header *header,
                              bool same_inputs)
{
    static const char *const settled[] = {"family", "criterion"};
    ock_problem *problem = context;
    OCK_SCOPED(ock_result, stored);
    ock_error cause;
    if (ock_store_read_for(path, OCK_NO_LONG_TABLE, &stored, &cause) != OCK_OK)
        return "exists, and is not a result file that this Ockham can read";
    const bool suspect = strcmp(header->version, "0.1.0") == 0;
    const char *fault = suspect ? find_fault_in_setup(&stored, problem, same_inputs) : NULL;
    const ock_names ignored = {fault ? OCK_COUNT(settled) : 0, settled};
    if (!ock_records_agree(&stored.job, &problem->run.result->job, ignored))
        return OCK_ANOTHER_JOB;
    if (suspect && !fault)
        fault = find_fault(&stored, problem);
    if (!fault)
        return same_inputs ? NULL : "is from other inputs";
    const char *objection =
        ock_arena_format(&problem->arena, "is out of date: Ockham %s %s", header->version, fault);
    return objection ? objection : "is out of date";
}
