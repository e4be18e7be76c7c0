/* A row's leave-one-out residual is its residual over 1 - h, where h is its leverage (Allen 1974).
 * Both come from the row's vector v in the reduced system: its row of PZ if that is primal, or else
 * its unit vector less the part that the intercept and Q explain. O(order²) for each row. */
#include <cblas.h>
#include <math.h>

#include "base/util.h"
#include "select/ridge/linear.h"

enum { CHUNK = 256 };

static const double least_slack = 1e-9;

typedef struct {
    const ock_ridge_problem *problem;
    const ock_matrix *matrix;
    ock_shifted factors;
    double *solutions; /* rotated */
    ock_tally *tallies;
    bool solved;
} leaving;

static ock_stretch chunk_at(const leaving *job, size_t number)
{
    return ock_stretch_at(number, CHUNK, job->problem->sample.count);
}

static void fill_primal(const ock_ridge_problem *problem, ock_stretch chunk, double *vectors)
{
    double column[CHUNK];
    for (size_t j = 0; j < problem->penalised; j++) {
        ock_ridge_tile(problem, chunk, (ock_stretch){j, 1}, column, CHUNK);
        for (size_t i = 0; i < chunk.count; i++)
            vectors[i * problem->penalised + j] = column[i];
    }
}

static void fill_dual(const ock_ridge_problem *problem, ock_stretch chunk, double *vectors)
{
    const size_t rows = problem->sample.count;
    const double *roots = problem->roots;
    for (size_t i = 0; i < chunk.count; i++) {
        const double share = (roots ? roots[chunk.first + i] : 1) / problem->weight;
        for (size_t k = 0; k < rows; k++)
            vectors[i * rows + k] = -share * (roots ? roots[k] : 1);
        vectors[i * rows + chunk.first + i] += 1;
    }
    ock_ridge_project(problem, chunk.count, vectors);
}

/* Turns v'x and v'(T + λI)⁻¹v, for each λ, into the squared error in `forms`; NaN if h is 1. */
static void find_errors(const leaving *job, size_t position, const double *products, double *forms)
{
    const ock_ridge_problem *problem = job->problem;
    const double share = ock_sample_weight(&problem->sample, position) / problem->weight;
    const double *basis = problem->basis + (problem->unpenalised ? position : 0);
    const int stride = (int)problem->sample.count;
    const double free =
        1 - share - cblas_ddot((int)problem->unpenalised, basis, stride, basis, stride);
    for (size_t s = 0; s < job->factors.count; s++) {
        const double slack = problem->dual ? free : free - forms[s];
        const double residual = problem->dual ? products[s] / forms[s]
                                              : (problem->response[position] - products[s]) / slack;
        forms[s] = slack > least_slack ? residual * residual / share : NAN;
    }
}

static ock_status run_chunk(void *context, ock_task *task, ock_error *error)
{
    const leaving *job = context;
    OCK_SCOPED(ock_arena, arena);
    const ock_stretch chunk = chunk_at(job, task->number);
    const size_t order = job->matrix->rows, count = job->factors.count;
    const int lead = (int)ock_max(order, 1);
    double *vectors = OCK_NEW(&arena, double, order *chunk.count);
    double *products = OCK_NEW(&arena, double, count *chunk.count);
    double *forms = OCK_NEW(&arena, double, count), *scratch = OCK_NEW(&arena, double, count);
    OCK_CHECK_MEMORY(&arena, error);
    (job->problem->dual ? fill_dual : fill_primal)(job->problem, chunk, vectors);
    OCK_TRY(job->matrix->solver->rotate(job->matrix, true,
                                        (ock_right_sides){chunk.count, vectors, 0}, error));
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, (int)count, (int)chunk.count, (int)order,
                1, job->solutions, lead, vectors, lead, 0, products, (int)count);
    for (size_t i = 0; i < chunk.count; i++) {
        ock_shifted_forms(&job->factors, vectors + i * order, scratch, forms);
        find_errors(job, chunk.first + i, products + i * count, forms);
        ock_buffer_put(task->result, forms, count * sizeof *forms);
    }
    return OCK_OK;
}

static ock_status take_chunk(void *context, size_t number, ock_reader *result, ock_error *error)
{
    (void)error;
    leaving *job = context;
    const ock_stretch chunk = chunk_at(job, number);
    for (size_t i = chunk.first; i < chunk.first + chunk.count; i++)
        for (size_t s = 0; s < job->factors.count; s++) {
            double squared = 0;
            OCK_GET(result, squared);
            job->solved &= !isnan(squared);
            ock_tally_add(&job->tallies[s], squared, ock_sample_weight(&job->problem->sample, i));
        }
    return OCK_OK;
}

ock_status ock_ridge_leave_one_out(const ock_ridge_problem *problem, const ock_reduction *reduction,
                                   ock_numbers lambdas, ock_executor *executor, ock_model *models,
                                   bool *solved, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    leaving job = {.problem = problem,
                   .matrix = &reduction->matrix,
                   .solutions = OCK_NEW(&arena, double, reduction->matrix.rows *lambdas.count),
                   .tallies = OCK_NEW(&arena, ock_tally, lambdas.count),
                   .solved = true};
    OCK_TRY(ock_shifted_factor(reduction->tridiagonal, lambdas, &arena, &job.factors, error));
    ock_shifted_solve(&job.factors, reduction->right, job.solutions);
    const ock_work work = {.label = "leave-one-out",
                           .count = ock_ceil_div(problem->sample.count, CHUNK),
                           .context = &job,
                           .run = run_chunk,
                           .transient = true};
    OCK_TRY(ock_solver_map(job.matrix->solver, executor, &work, take_chunk, error));
    *solved = job.solved;
    for (size_t s = 0; job.solved && s < lambdas.count; s++)
        models[s].held_out = job.tallies[s];
    return OCK_OK;
}
