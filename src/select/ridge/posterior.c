/* Ridge is the posterior mean under independent normal priors on the standardised coefficients
 * (Lindley and Smith 1972), and the posterior covariance of γ is σ² (A + λI)⁻¹ over the total
 * weight, with A the primal matrix. A Cholesky factor of the primal or dual system gives the
 * quadratic forms of that inverse in O(order²) each. */
#include <cblas.h>
#include <math.h>

#include "base/util.h"
#include "model/predict.h"
#include "select/ridge.h"
#include "select/ridge/system.h"

enum { CHUNK = 256 };

typedef struct {
    const ock_ridge_problem *problem;
    double lambda;
    ock_matrix factor;
    double *by_column; /* the dataset's columns, and last the intercept */
} posterior;

/* Gives v'(A + λI)⁻¹v from |L⁻¹v|² if the system is primal, and else from |L⁻¹PZv|² and |v|². */
static double form_of(const posterior *job, const double *solved, double squares)
{
    const double length = cblas_ddot((int)job->factor.rows, solved, 1, solved, 1);
    return job->problem->dual ? fmax(squares - length, 0) / job->lambda : length;
}

/* Task 0 has the unpenalised columns and the intercept, and each other a chunk of the penalised. */
static ock_stretch chunk_at(const posterior *job, size_t number)
{
    const ock_ridge_problem *problem = job->problem;
    if (number == 0)
        return (ock_stretch){problem->penalised, problem->unpenalised};
    return ock_stretch_at(number - 1, CHUNK, problem->penalised);
}

static ock_status find_penalised(const posterior *job, ock_task *task, ock_error *error)
{
    const ock_ridge_problem *problem = job->problem;
    OCK_SCOPED(ock_arena, arena);
    const size_t order = job->factor.rows;
    const ock_stretch chunk = chunk_at(job, task->number);
    const ock_right_sides vectors = {chunk.count, OCK_NEW(&arena, double, order *chunk.count),
                                     problem->dual ? 0 : chunk.first};
    OCK_CHECK_MEMORY(&arena, error);
    if (problem->dual)
        ock_ridge_tile(problem, (ock_stretch){0, order}, chunk, vectors.values, order);
    for (size_t j = 0; !problem->dual && j < chunk.count; j++)
        vectors.values[j * order + chunk.first + j] = 1;
    OCK_TRY(job->factor.solver->solve_lower(&job->factor, vectors, error));
    for (size_t j = 0; j < chunk.count; j++) {
        const double scale = problem->scales[chunk.first + j];
        const double variance = scale * scale * form_of(job, vectors.values + j * order, 1);
        OCK_PUT(task->result, variance);
    }
    return OCK_OK;
}

/* The unpenalised slopes and the intercept are sums a'γ + b'θ. With h = R⁻ᵀb that is
 * (a - Z'Qh)'γ plus a part of variance |h|² that is independent of γ. Leaves [a - Z'Qh; h]. */
static void fill_sums(const ock_ridge_problem *problem, double *sums)
{
    const size_t width = problem->penalised, kept = problem->unpenalised, size = problem->size;
    for (size_t k = 0; k < kept; k++)
        sums[k * size + width + k] = problem->scales[width + k];
    for (size_t j = 0; j < size; j++)
        sums[kept * size + j] = problem->centres[j] * problem->scales[j];
    for (size_t k = 0; kept > 0 && k <= kept; k++) {
        double *sum = sums + k * size;
        cblas_dtrsv(CblasColMajor, CblasUpper, CblasTrans, CblasNonUnit, (int)kept,
                    problem->triangle, (int)problem->most_unpenalised, sum + width, 1);
        cblas_dgemv(CblasColMajor, CblasTrans, (int)kept, (int)width, -1, problem->overlaps,
                    (int)kept, sum + width, 1, 1, sum, 1);
    }
}

static ock_status find_unpenalised(const posterior *job, ock_task *task, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_ridge_problem *problem = job->problem;
    const size_t width = problem->penalised, kept = problem->unpenalised, size = problem->size;
    const size_t order = job->factor.rows;
    double *sums = OCK_NEW(&arena, double, size *(kept + 1));
    double *column = OCK_NEW(&arena, double, order);
    const ock_right_sides vectors = {kept + 1, OCK_NEW(&arena, double, order *(kept + 1)), 0};
    OCK_CHECK_MEMORY(&arena, error);
    fill_sums(problem, sums);
    for (size_t j = 0; problem->dual && j < width; j++) {
        ock_ridge_tile(problem, (ock_stretch){0, order}, (ock_stretch){j, 1}, column, order);
        cblas_dger(CblasColMajor, (int)order, (int)kept + 1, 1, column, 1, sums + j, (int)size,
                   vectors.values, (int)order);
    }
    for (size_t k = 0; !problem->dual && k <= kept; k++)
        cblas_dcopy((int)width, sums + k * size, 1, vectors.values + k * order, 1);
    OCK_TRY(job->factor.solver->solve_lower(&job->factor, vectors, error));
    for (size_t k = 0; k <= kept; k++) {
        const double *sum = sums + k * size;
        const double variance =
            (k == kept ? 1 / problem->weight : 0) +
            cblas_ddot((int)kept, sum + width, 1, sum + width, 1) +
            form_of(job, vectors.values + k * order, cblas_ddot((int)width, sum, 1, sum, 1));
        OCK_PUT(task->result, variance);
    }
    return OCK_OK;
}

static ock_status run_chunk(void *context, ock_task *task, ock_error *error)
{
    return (task->number == 0 ? find_unpenalised : find_penalised)(context, task, error);
}

static ock_status take_chunk(void *context, size_t number, ock_reader *result, ock_error *error)
{
    (void)error;
    posterior *job = context;
    const ock_stretch chunk = chunk_at(job, number);
    for (size_t j = chunk.first; j < chunk.first + chunk.count; j++)
        OCK_GET(result, job->by_column[job->problem->columns[j]]);
    if (number == 0)
        OCK_GET(result, job->by_column[job->problem->sample.data->column_count]);
    return OCK_OK;
}

/* `columns` says where the system's dataset has each of the model's; NULL if in the same order. */
static ock_status find_variances(const ock_ridge_system *system, double lambda, size_t size,
                                 const size_t *columns, ock_executor *executor, double *variances,
                                 ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t intercept = system->problem.sample.data->column_count;
    posterior job = {.problem = &system->problem,
                     .lambda = lambda,
                     .by_column = OCK_NEW(&arena, double, intercept + 1)};
    OCK_CHECK_MEMORY(&arena, error);
    OCK_TRY(ock_ridge_working_matrix(system, executor, &arena, &job.factor, error));
    for (size_t j = 0; j <= intercept; j++)
        job.by_column[j] = NAN;
    for (size_t i = 0; i < job.factor.rows; i++) {
        double *diagonal = ock_matrix_at(&job.factor, i, i);
        if (diagonal)
            *diagonal += lambda;
    }
    bool definite = false;
    OCK_TRY(job.factor.solver->cholesky(&job.factor, &definite, error));
    /* Each rank may have factored its own copy, and all must go the same way. */
    ock_error cause = {""};
    definite = ock_executor_agree(executor, definite ? OCK_OK : OCK_FAILED, &cause) == OCK_OK;
    const ock_work work = {.label = "posterior",
                           .count = 1 + ock_ceil_div(system->problem.penalised, CHUNK),
                           .context = &job,
                           .run = run_chunk,
                           .transient = true};
    if (definite)
        OCK_TRY(ock_solver_map(job.factor.solver, executor, &work, take_chunk, error));
    variances[0] = job.by_column[intercept];
    for (size_t j = 0; j < size; j++)
        variances[1 + j] = job.by_column[columns ? columns[j] : j];
    return OCK_OK;
}

/* Laplace's approximation is the posterior of a linear model whose weights are the curvatures. The
 * penalty factors make up for the change that those weights bring to the standardising. */
static ock_status weigh_by_curvature(const ock_sample *whole, const ock_model *model,
                                     ock_arena *arena, ock_sample *part, ock_column *columns,
                                     ock_error *error)
{
    const ock_block block = {.width = model->size};
    ock_targets targets = ock_sample_targets(whole, arena);
    double *linear = OCK_NEW(arena, double, whole->count);
    double *curvatures = OCK_NEW(arena, double, whole->count);
    ock_moments *before = OCK_NEW(arena, ock_moments, model->size);
    ock_moments *after = OCK_NEW(arena, ock_moments, model->size);
    OCK_CHECK_MEMORY(arena, error);
    targets.theta = model->theta;
    ock_predict_linear(model, whole, linear);
    whole->data->family->evaluate(&targets, linear, linear, curvatures);
    for (size_t i = 0; i < whole->count; i++)
        curvatures[i] = fmax(curvatures[i], 1e-30 * ock_sample_weight(whole, i));
    OCK_TRY(ock_sample_moments(part, block, 1, before, error));
    part->weights = curvatures;
    OCK_TRY(ock_sample_moments(part, block, 1, after, error));
    for (size_t j = 0; j < model->size; j++)
        columns[j].penalty *= after[j].squares > 0 ? before[j].squares / after[j].squares : 1;
    return OCK_OK;
}

ock_status ock_ridge_posterior(const ock_sample *sample, const ock_model *model,
                               const ock_ridge_system *system, ock_distribute distribute,
                               ock_executor *executor, double *variances, ock_error *error)
{
    for (size_t j = 0; j <= model->size; j++)
        variances[j] = NAN;
    if (!ock_is_by_row(sample->data->family))
        return OCK_OK;
    if (system && model->lambda > 0)
        return find_variances(system, model->lambda, model->size, model->columns, executor,
                              variances, error);
    OCK_SCOPED(ock_arena, arena);
    ock_column *columns = OCK_NEW(&arena, ock_column, model->size);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t j = 0; j < model->size; j++)
        columns[j] = sample->data->columns[model->columns[j]];
    ock_dataset data = *sample->data;
    data.columns = columns;
    data.column_count = model->size;
    data.term_count = 0;
    ock_sample part = {&data, sample->count, sample->rows, sample->weights, NULL};
    if (!data.family->quadratic)
        OCK_TRY(weigh_by_curvature(sample, model, &arena, &part, columns, error));
    ock_ridge_system own = {0};
    OCK_TRY(ock_ridge_pose(&part, executor->threads, &arena, &own.problem, error));
    own.matrix.solver = ock_solver_for(executor, distribute, ock_ridge_order(&own.problem));
    return find_variances(&own, model->lambda, model->size, NULL, executor, variances, error);
}
