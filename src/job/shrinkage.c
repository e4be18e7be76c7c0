#include "job/shrinkage.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/sort.h"
#include "base/util.h"

/* A lone slope of a linear model is divided by 1 + λ, so these span a quarter of it to nearly all.
 */
static const double automatic[] = {3, 1, 0.3, 0.1, 0.02, 0.002};
/* Outside these, the penalty or the loss is lost in the rounding of the other. */
static const double LEAST_LAMBDA = 1e-10, MOST_LAMBDA = 1e6;

static ock_status parse_lambda(const char *text, double *lambda, ock_error *error)
{
    char *end = NULL;
    *lambda = strtod(text, &end);
    if (end != text && *end == '\0' &&
        (*lambda == 0 || (*lambda >= LEAST_LAMBDA && *lambda <= MOST_LAMBDA)))
        return OCK_OK;
    return OCK_MISUSE(error, "--shrink takes 0, numbers from %g to %g, or auto alone, not \"%s\"",
                      LEAST_LAMBDA, MOST_LAMBDA, text);
}

ock_status ock_job_shrinkages(const ock_job *job, ock_shrinkages *lambdas, ock_error *error)
{
    const ock_names given = job->shrink;
    *lambdas = (ock_shrinkages){.count = 1};
    if (given.count == 1 && strcasecmp(given.items[0], "auto") == 0) {
        lambdas->count = OCK_COUNT(automatic);
        memcpy(lambdas->values, automatic, sizeof automatic);
        return OCK_OK;
    }
    if (given.count > OCK_MOST_SHRINKAGES)
        return OCK_MISUSE(error, "--shrink takes at most %d values, not %zu", OCK_MOST_SHRINKAGES,
                          given.count);
    for (size_t i = 0; i < given.count; i++)
        OCK_TRY(parse_lambda(given.items[i], &lambdas->values[i], error));
    ock_sort_descending(given.count, lambdas->values);
    for (size_t i = 1; i < given.count; i++)
        if (lambdas->values[i] < lambdas->values[lambdas->count - 1])
            lambdas->values[lambdas->count++] = lambdas->values[i];
    return OCK_OK;
}

bool ock_job_shrinks(const ock_job *job)
{
    ock_shrinkages lambdas;
    ock_error reported_by_check;
    return job->command == OCK_SUBSET &&
           ock_job_shrinkages(job, &lambdas, &reported_by_check) == OCK_OK && lambdas.values[0] > 0;
}
