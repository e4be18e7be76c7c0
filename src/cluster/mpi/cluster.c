#include "cluster/cluster.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/util.h"
#include "cluster/cores.h"
#include "cluster/launcher.h"
#include "cluster/mpi/ranks.h"
#include "cluster/mpi/scalapack.h"

static bool mpi_is_running(void)
{
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return started && !ended;
}

static int world(int (*ask)(MPI_Comm, int *))
{
    int answer = 0;
    ask(MPI_COMM_WORLD, &answer);
    return answer;
}

/* A launcher kills the other ranks once one has ended with a failure, so the output goes first. */
static void finish_mpi(void)
{
    fflush(NULL);
    if (mpi_is_running())
        MPI_Finalize();
}

/* Whether the launcher's processes do not know of each other, as under another MPI's launcher. */
static bool run_apart(ock_launcher launcher)
{
    return launcher.size > 1 && (!mpi_is_running() || world(MPI_Comm_size) == 1);
}

const char *ock_cluster_slurm_plugin(void)
{
#ifdef OPEN_MPI
    return "pmix";
#else
    return "pmi2";
#endif
}

static ock_status refuse_launch(ock_launcher launcher, ock_error *error)
{
    if (launcher.kind == OCK_SRUN)
        return OCK_MISUSE(error,
                          "each of Slurm's %d tasks would run the whole job on its own; start "
                          "them with srun --mpi=%s, or run one task with srun --ntasks=1",
                          launcher.size, ock_cluster_slurm_plugin());
    char library[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    MPI_Get_library_version(library, &length);
    return OCK_MISUSE(error,
                      "each of the %d processes would run the whole job on its own; start them "
                      "with the launcher of the MPI that Ockham was built with: %.*s",
                      launcher.size, (int)strcspn(library, ",\n"), library);
}

/* A launch allows MPI to start only once, so a shell or script in one could not call twice. */
ock_status ock_cluster_launch(bool even_alone, ock_communicator *everyone, ock_error *error)
{
    const ock_launcher launcher = ock_launcher_of_process();
    int started = 0, level = 0;
    MPI_Initialized(&started);
    if (!started && launcher.connects && (even_alone || launcher.size != 1)) {
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
        atexit(finish_mpi);
    }
    *everyone = (ock_communicator){0};
    if (mpi_is_running())
        *everyone = (ock_communicator){true, MPI_Comm_c2f(MPI_COMM_WORLD)};
    /* A caller that has ended MPI carries on alone. */
    return (!started || everyone->given) && run_apart(launcher) ? refuse_launch(launcher, error)
                                                                : OCK_OK;
}

bool ock_cluster_speaks(void)
{
    if (mpi_is_running() && world(MPI_Comm_size) > 1)
        return world(MPI_Comm_rank) == 0;
    return ock_launcher_of_process().rank == 0;
}

ock_status ock_communicator_check(int handle, ock_error *error)
{
    if (!mpi_is_running())
        return OCK_MISUSE(error, "MPI is not running; call MPI_Init_thread first");
    MPI_Comm given = MPI_Comm_f2c(handle);
    int joins_two_groups = 0;
    if (given && given != MPI_COMM_NULL)
        MPI_Comm_test_inter(given, &joins_two_groups);
    if (!given || given == MPI_COMM_NULL || joins_two_groups)
        return OCK_MISUSE(error, "%d is not what MPI_Comm_c2f gives for an intracommunicator",
                          handle);
    return OCK_OK;
}

/* The ranks of the host, this one included, that may run on this rank's first core. */
static int count_sharers(MPI_Comm host)
{
    cpu_set_t mask;
    CPU_ZERO(&mask);
    sched_getaffinity(0, sizeof mask, &mask);
    int users[CPU_SETSIZE];
    for (int core = 0; core < CPU_SETSIZE; core++)
        users[core] = CPU_ISSET(core, &mask) ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, users, CPU_SETSIZE, MPI_INT, MPI_SUM, host);
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &mask))
            return users[core];
    return 1;
}

static MPI_Comm split_by_host(MPI_Comm all)
{
    MPI_Comm host = MPI_COMM_NULL;
    MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    return host;
}

/* Returns this rank's threads, and sets those of all the host's ranks together. */
static int divide_cores(MPI_Comm all, int *used)
{
    MPI_Comm host = split_by_host(all);
    int host_ranks = 1;
    MPI_Comm_size(host, &host_ranks);
    const int threads = ock_default_threads(count_sharers(host), host_ranks);
    MPI_Allreduce(&threads, used, 1, MPI_INT, MPI_SUM, host);
    MPI_Comm_free(&host);
    return threads;
}

int ock_cluster_default_threads(ock_communicator ranks, ock_buffer *note)
{
    int used = 0, size = 1;
    const int threads =
        ranks.given ? divide_cores(MPI_Comm_f2c(ranks.handle), &used) : ock_default_threads(1, 1);
    if (ranks.given)
        MPI_Comm_size(MPI_Comm_f2c(ranks.handle), &size);
    if (size >= ock_launcher_of_process().size) /* else the caller's other ranks have the rest */
        ock_note_idle_cores(ranks.given ? used : threads, note);
    return threads;
}

static void ranks_free(ock_ranks *ranks)
{
    MPI_Comm_free(&ranks->host);
    MPI_Comm_free(&ranks->all);
    ock_arena arena = ranks->arena;
    ock_arena_free(&arena);
}

/* The ranks move into their own arena, which also holds all that they will ever need. */
static ock_status join(ock_ranks *ranks, ock_executor *executor, ock_error *error)
{
    int *threads = OCK_NEW(&ranks->arena, int, ranks->ranks);
    ranks->base.threads = threads;
    ranks->base.message_slots = OCK_NEW(&ranks->arena, ock_message, 2 * (size_t)executor->threads);
    ranks->spare_piece = OCK_NEW(&ranks->arena, char, OCK_PIECE_BYTES);
    ock_ranks *kept = OCK_NEW(&ranks->arena, ock_ranks, 1);
    ock_scalapack *solver = OCK_NEW(&ranks->arena, ock_scalapack, 1);
    ock_ranks_connect(ranks);
    const ock_status own = ranks->arena.failed ? OCK_NO_MEMORY(error) : OCK_OK;
    OCK_TRY(ranks->base.agree(&ranks->base, OCK_STEP_AGREE, 0, own, error));
    MPI_Allgather(&executor->threads, 1, MPI_INT, threads, 1, MPI_INT, ranks->all);
    *kept = *ranks;
    ock_scalapack_open(kept, solver);
    solver->base.executor = executor;
    executor->solver = &solver->base;
    executor->cluster = &kept->base;
    executor->rank = ranks->rank;
    executor->ranks = ranks->ranks;
    return OCK_OK;
}

ock_status ock_cluster_open(ock_communicator among, int threads, ock_executor *executor,
                            ock_error *error)
{
    *executor = ock_executor_threaded(threads);
    if (!among.given)
        return OCK_OK;
    ock_ranks ranks = {0};
    MPI_Comm_dup(MPI_Comm_f2c(among.handle), &ranks.all);
    MPI_Comm_set_errhandler(ranks.all, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(ranks.all, &ranks.rank);
    MPI_Comm_size(ranks.all, &ranks.ranks);
    ranks.host = split_by_host(ranks.all);
    const ock_status status = ranks.ranks > 1 ? join(&ranks, executor, error) : OCK_OK;
    if (!executor->cluster)
        ranks_free(&ranks);
    return status;
}

void ock_cluster_close(ock_executor *executor)
{
    if (executor->cluster) {
        ock_scalapack_close((const ock_scalapack *)executor->solver);
        ranks_free(ock_ranks_of(executor));
    }
    executor->solver = NULL;
    executor->cluster = NULL;
}

int ock_cluster_host_ranks(const ock_executor *executor)
{
    int count = 1;
    if (executor->cluster)
        MPI_Comm_size(ock_ranks_of(executor)->host, &count);
    return count;
}
