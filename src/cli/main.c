/* The program: a job from the command line, one call of the library, and its result printed. */
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/fast_paths.h"
#include "cli/arguments.h"
#include "cli/progress.h"
#include "cli/signals.h"
#include "cluster/cluster.h"
#include "engine/observed.h"
#include "linalg/blas.h"
#include "report/text.h"

static ock_status print_result(const ock_job *job, const ock_result *result, ock_error *error)
{
    const ock_table *table = ock_result_find(result, "notes");
    for (size_t row = 0; table && !job->quiet && row < table->rows; row++)
        say("note: ", ock_table_text(table, "note", row));
    const char *name = job->table ? job->table : job->command == OCK_PREDICT ? "predictions" : NULL;
    if (!name || (job->dry_run && !ock_result_find(result, name))) {
        fputs(ock_result_text(result), stdout);
        return OCK_OK;
    }
    table = ock_result_find(result, "warnings");
    for (size_t row = 0; table && row < table->rows; row++)
        say("warning: ", ock_table_text(table, "warning", row));
    OCK_TRY(ock_result_table(result, name, &table, error));
    return ock_write_tsv(table, stdout, error);
}

/* Open MPI 4's mpirun takes `--tune WORD` for its own wherever it stands, and every rank would
 * then look for a file of MPI settings by that name. */
static void reclaim_tune(const ock_job *job)
{
    static const char variable[] = "OMPI_MCA_mca_base_envar_file_prefix";
    const char *file = getenv(variable);
    if (file && job->tune && strcmp(file, job->tune) == 0)
        unsetenv(variable);
}

static ock_status execute(int count, char **arguments, ock_job *job, ock_error *error)
{
    OCK_SCOPED(ock_buffer, answer);
    const ock_status parsed = parse_arguments(count, arguments, job, &answer, error);
    if (parsed == OCK_OK && answer.size > 0) {
        fputs(ock_cluster_speaks() ? answer.data : "", stdout);
        return OCK_OK;
    }
    if (parsed == OCK_OK && job->command <= OCK_SIMULATE)
        catch_signals();
    reclaim_tune(job);
    /* Even after a mistake, so that no rank ends before the first has told of it. */
    ock_communicator everyone;
    OCK_TRY(ock_cluster_launch(false, &everyone, error));
    OCK_TRY(parsed);
    if (!ock_cluster_speaks())
        stop_silently();
    progress_line line;
    const ock_observer observer = progress_observer(&line);
    ock_result *result = NULL;
    const ock_resources resources = {.ranks = everyone, .observer = job->quiet ? NULL : &observer};
    job->prints_only = true;
    const ock_status status = ock_run_with(job, resources, &result, error);
    release_signals();
    const ock_status printed =
        result && ock_cluster_speaks() ? print_result(job, result, error) : OCK_OK;
    ock_result_destroy(result);
    return printed != OCK_OK ? printed : status;
}

int main(int count, char **arguments)
{
#ifdef M_TRIM_THRESHOLD
    /* One task after another asks for the same large arrays. Fresh pages cost more than reuse. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
#endif
    const char *plain = getenv("OCKHAM_PLAIN");
    if (plain)
        ock_fast_paths_test(plain);
    /* Some builds of BLIS hide the function that sets this. */
    setenv("BLIS_NUM_THREADS", "1", true);
    ock_blas_use_one_thread();

    ock_error error;
    ock_job *job = ock_job_create();
    ock_status status = job ? execute(count, arguments, job, &error) : OCK_NO_MEMORY(&error);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == OCK_OK)
        status = OCK_FAIL(&error, "cannot write to standard output: %s", strerror(errno));
    if (status != OCK_OK && ock_cluster_speaks())
        say("", error.message);
    ock_job_destroy(job);
    OCK_SCOPED(ock_buffer, taken);
    ock_fast_paths_report(&taken);
    fputs(ock_buffer_text(&taken), stderr);
    return (int)status;
}
