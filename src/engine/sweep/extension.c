#include "engine/sweep/extension.h"

#include <string.h>

#include "base/util.h"
#include "job/record.h"
#include "study/sweep/stored.h"

/* These only list cells, methods and replicates, or add a table that needs no fit. */
static const char *const growing[] = {"family",
                                      "families",
                                      "mean-count",
                                      "theta",
                                      "classes",
                                      "n",
                                      "p",
                                      "rho",
                                      "correlation",
                                      "noise",
                                      "snr",
                                      "sigma",
                                      "nonzero",
                                      "beta",
                                      "coefficients",
                                      "prevalence",
                                      "censoring",
                                      "degrees",
                                      "paired",
                                      "methods",
                                      "replicates",
                                      "target-se",
                                      "target-measure",
                                      "max-replicates",
                                      "keep-data"};

typedef struct {
    ock_job *earlier, *later; /* both from their records, which give their defaults alike */
} job_pair;

static void job_pair_free(job_pair *jobs)
{
    ock_job_destroy(jobs->earlier);
    ock_job_destroy(jobs->later);
}

static ock_status load_jobs(const ock_job *job, const ock_result *earlier, job_pair *jobs,
                            ock_error *error)
{
    OCK_SCOPED(ock_buffer, record);
    ock_job_write(job, true, &record);
    *jobs = (job_pair){ock_job_create(), ock_job_create()};
    if (!jobs->earlier || !jobs->later || record.failed)
        return OCK_NO_MEMORY(error);
    if (!ock_record_load(&earlier->job, jobs->earlier) || !ock_record_load(&record, jobs->later))
        return OCK_MISUSE(error, "its options cannot be read");
    return OCK_OK;
}

/* Whether a fresh run would go at least as far in each cell as the earlier one did. */
static bool stops_no_sooner(const ock_job *earlier, const ock_job *later, size_t stored)
{
    if (stored <= later->replicates)
        return true;
    return later->target_se > 0 && later->target_se <= earlier->target_se &&
           later->replicates == earlier->replicates && stored <= later->max_replicates &&
           earlier->target_measure && strcmp(later->target_measure, earlier->target_measure) == 0;
}

static ock_status check_replicates(const job_pair *jobs, const ock_stored_sweep *stored,
                                   ock_error *error)
{
    const ock_job *later = jobs->later;
    const size_t most = stored->most_replicates;
    if (!stops_no_sooner(jobs->earlier, later, most))
        return OCK_MISUSE(error, "it has %zu replicates of a cell, and this job %s fewer", most,
                          later->target_se > 0 ? "could stop at" : "asks for");
    if (most > later->replicates && strcmp(later->target_measure, "difference") == 0 &&
        stored->methods[0] != 0)
        return OCK_MISUSE(error, "its target is on the differences from another first method");
    return OCK_OK;
}

/* A default may have moved, as that of --nonzero does with --p, so the value is worth naming. */
static void name_lost_value(const job_pair *jobs, ock_error *error)
{
    const ock_job *earlier = jobs->earlier, *later = jobs->later;
    const struct {
        const char *option;
        ock_numbers earlier, later;
    } lists[] = {{"n", earlier->n, later->n},
                 {"p", earlier->p, later->p},
                 {"nonzero", earlier->nonzero, later->nonzero},
                 {"rho", earlier->rho, later->rho},
                 {"snr", earlier->snr, later->snr},
                 {"sigma", earlier->sigma, later->sigma}};
    for (size_t l = 0; l < OCK_COUNT(lists); l++)
        for (size_t i = 0; i < lists[l].earlier.count; i++) {
            const double value = lists[l].earlier.items[i];
            bool is_listed = false;
            for (size_t k = 0; k < lists[l].later.count; k++)
                is_listed |= lists[l].later.items[k] == value;
            if (is_listed)
                continue;
            const ock_error reason = *error;
            ock_error_set(error, "%s, and was run with --%s %.10g", reason.message, lists[l].option,
                          value);
            return;
        }
}

ock_status ock_sweep_check_extension(const ock_job *job, const ock_sweep *sweep,
                                     const ock_result *earlier, const char *version,
                                     ock_buffer *note, ock_error *error)
{
    OCK_SCOPED(job_pair, jobs);
    OCK_SCOPED(ock_stored_sweep, stored);
    OCK_TRY(load_jobs(job, earlier, &jobs, error));
    const char *option =
        ock_jobs_differ(jobs.later, jobs.earlier, (ock_names){OCK_COUNT(growing), growing});
    if (option)
        return OCK_MISUSE(error, "the two differ in --%s", option);
    if (!ock_can_be_extended(earlier))
        return OCK_MISUSE(error,
                          "Ockham %s wrote it without the sums of its fitted slopes, from which "
                          "bias2, variance and the table slopes would have to go on",
                          version);
    if (strcmp(version, OCK_VERSION) != 0)
        return OCK_MISUSE(error, "its fits are those of Ockham %s, and this version's may differ",
                          version);
    const ock_status matched = ock_stored_sweep_open(sweep, earlier, &stored, error);
    if (matched == OCK_USAGE)
        name_lost_value(&jobs, error);
    OCK_TRY(matched);
    OCK_TRY(check_replicates(&jobs, &stored, error));
    ock_buffer_print(note, "its %zu fits are kept", stored.fits);
    return OCK_OK;
}
