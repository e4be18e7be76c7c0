/* A program that calls the library between MPI calls of its own. tests/cli/test_ranks.py runs it
 * under mpirun; alone it shows that the library leaves MPI unstarted. */
#include <mpi.h>
#include <stdbool.h>

#include "ockham/ockham.h"
#include "support/check.h"

/* By Open MPI's launcher, or MPICH's. */
static bool is_launched(void)
{
    return getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMI_SIZE");
}

static void jobs_run_one_after_another(void **state)
{
    (void)state;
    static const double x[] = {1, 2, 3, 4, 5, 6}, y[] = {2, 1, 4, 3, 6, 5};
    ock_job *job = ock_job_create();
    assert_ok(ock_job_set(job, "command", "fit", &test_error));
    assert_ok(ock_job_set(job, "cv", "3", &test_error));
    assert_ok(ock_job_add_column(job, "x", x, OCK_COUNT(x), &test_error));
    assert_ok(ock_job_add_column(job, "y", y, OCK_COUNT(y), &test_error));
    for (int round = 0; round < 2; round++) {
        ock_result *result = NULL;
        assert_ok(ock_job_set(job, "response", "absent", &test_error));
        assert_refused(ock_run(job, &result, &test_error), "absent");
        assert_ok(ock_job_set(job, "response", "y", &test_error));
        assert_ok(ock_run(job, &result, &test_error));
        assert_close(ock_result_number(result, "loss"), 17.5 - 14.5 * 14.5 / 17.5, 1e-12);
        ock_result_destroy(result);
    }
    ock_job_destroy(job);
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    assert_true(!ended && started == is_launched());
}

/* Each rank has a communicator, and data, of its own; then all share one. */
static void a_context_uses_only_the_given_ranks(void **state)
{
    (void)state;
    ock_context *context = ock_context_create();
    int rank = 0;
    if (!is_launched()) {
        assert_refused(ock_context_set_communicator(context, 0, &test_error), "not running");
        ock_context_destroy(context);
        return;
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    assert_refused(ock_context_set_communicator(context, MPI_Comm_c2f(MPI_COMM_NULL), &test_error),
                   "intracommunicator");
    for (int round = 0; round < 3; round++) {
        const double x[] = {1, 2, 3, 4}, scale = round < 2 ? rank + 1 : 1;
        const double y[] = {scale, 3 * scale, 2 * scale, 4 * scale};
        ock_job *job = ock_job_create();
        ock_result *result = NULL;
        assert_ok(ock_job_set(job, "command", "fit", &test_error));
        assert_ok(ock_job_set(job, "response", "y", &test_error));
        assert_ok(ock_job_set(job, "bootstrap", "20", &test_error));
        assert_ok(ock_job_add_column(job, "x", x, OCK_COUNT(x), &test_error));
        assert_ok(ock_job_add_column(job, "y", y, OCK_COUNT(y), &test_error));
        const int handle = MPI_Comm_c2f(round == 1 ? MPI_COMM_SELF : MPI_COMM_WORLD);
        if (round > 0)
            assert_ok(ock_context_set_communicator(context, handle, &test_error));
        /* A collective call would hang, since the ranks run different numbers of jobs. */
        for (int repeat = 0; repeat <= (round < 2 ? rank : 0); repeat++) {
            assert_ok(ock_run_in(context, job, &result, &test_error));
            if (round < 2 || rank == 0)
                assert_close(ock_result_number(result, "loss"), 1.8 * scale * scale, 1e-12);
            ock_result_destroy(result);
        }
        ock_job_destroy(job);
    }
    ock_context_destroy(context);
}

int main(int count, char **arguments)
{
    const bool launched = is_launched();
    int level = 0;
    if (launched)
        MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &level);
    const struct CMUnitTest tests[] = {cmocka_unit_test(jobs_run_one_after_another),
                                       cmocka_unit_test(a_context_uses_only_the_given_ranks)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (launched)
        MPI_Finalize();
    return failures;
}
