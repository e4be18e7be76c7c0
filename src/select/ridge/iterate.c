/* Folds by Lanczos's reduction, which needs only products with their matrices. The plain path is
 * the full reduction of linear.c. With ten folds "ridge.lanczos", from the cross-products, is 2.6
 * times faster on 2,000 × 1,500, and from sparse columns 5 times on word counts; "ridge.passes",
 * from the data, 2.7 times on 1,000 × 20,000. */
#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/fast_paths.h"
#include "base/util.h"
#include "kernel/ridge.h"
#include "linalg/lanczos.h"
#include "select/ridge/linear.h"

/* The full reduction takes as long as about order / 2 Lanczos steps with the matrix at hand, and
 * forming it too as long as order / 14 passes over the data. No fewer than FEWEST_STEPS do. */
enum { ORDER_PER_STEP = 2, ORDER_PER_PASS = 14, FEWEST_STEPS = 20, LEAST_ORDER = 128 };

/* The solutions in Lanczos's basis, a column for each λ. */
static ock_status find_shares(const ock_lanczos *lanczos, ock_numbers lambdas, ock_arena *arena,
                              double **shares, ock_error *error)
{
    *shares = OCK_NEW(arena, double, lanczos->matrix.order *lambdas.count);
    ock_shifted factors;
    OCK_TRY(ock_shifted_factor(lanczos->matrix, lambdas, arena, &factors, error));
    ock_shifted_solve(&factors, lanczos->right, *shares);
    return OCK_OK;
}

static ock_status set_coefficients(const ock_lanczos *lanczos, ock_ridge_split *part,
                                   ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t count = part->fits.lambdas.count;
    const int order = (int)lanczos->order, steps = (int)lanczos->matrix.order;
    double *solutions = OCK_NEW(&arena, double, lanczos->order *count), *shares = NULL;
    OCK_TRY(find_shares(lanczos, part->fits.lambdas, &arena, &shares, error));
    OCK_CHECK_MEMORY(&arena, error);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, order, (int)count, steps, 1,
                lanczos->basis, order, shares, steps, 0, solutions, order);
    return ock_ridge_set_coefficients(&part->problem, solutions, &part->fits, error);
}

static double least_lambda(const ock_ridge_split *part)
{
    return part->fits.lambdas.items[part->fits.lambdas.count - 1];
}

/* ---- From the cross-products as they are, which spares a scaled copy ---- */

/* `slopes`, 0 where a column is not penalised, and `sums` go by the cross-products' columns. */
static void apply_primal(const ock_ridge_problem *problem, const ock_lanczos *lanczos,
                         double *slopes, double *sums)
{
    const ock_gram *gram = problem->sample.gram;
    const int width = (int)problem->penalised, kept = (int)problem->unpenalised;
    for (size_t j = 0; j < problem->penalised; j++)
        slopes[problem->columns[j]] = problem->scales[j] * lanczos->vector[j];
    cblas_dsymv(CblasColMajor, CblasLower, (int)gram->order - 1, 1, gram->cross, (int)gram->order,
                slopes, 1, 0, sums, 1);
    for (size_t j = 0; j < problem->penalised; j++)
        lanczos->product[j] = problem->scales[j] * sums[problem->columns[j]];
    if (kept == 0)
        return;
    cblas_dgemv(CblasColMajor, CblasNoTrans, kept, width, 1, problem->overlaps, kept,
                lanczos->vector, 1, 0, sums, 1);
    cblas_dgemv(CblasColMajor, CblasTrans, kept, width, -1, problem->overlaps, kept, sums, 1, 1,
                lanczos->product, 1);
}

/* ---- From sparse columns ---- */

/* out = PZ in. */
static void multiply(const ock_ridge_problem *problem, const ock_column_view *view,
                     const double *in, double *out)
{
    memset(out, 0, view->length * sizeof(double));
    ock_view_combine(view, (ock_column_list){problem->penalised, problem->columns}, in,
                     ock_one_vector(out));
    for (size_t i = 0; i < problem->sample.count; i++)
        out[i] *= (problem->roots ? problem->roots[i] : 1) / sqrt(problem->weight);
    ock_ridge_project(problem, 1, out);
}

/* out = Z'P in. It overwrites `in`. */
static void multiply_transposed(const ock_ridge_problem *problem, const ock_column_view *view,
                                double *in, double *out)
{
    ock_ridge_project(problem, 1, in);
    for (size_t i = 0; i < problem->sample.count; i++)
        in[i] *= (problem->roots ? problem->roots[i] : 1) / sqrt(problem->weight);
    ock_view_dots(view, (ock_column_list){problem->penalised, problem->columns}, ock_one_vector(in),
                  out);
}

static void apply_sparse(const ock_ridge_problem *problem, const ock_column_view *view,
                         const ock_lanczos *lanczos, double *by_column, double *by_row)
{
    if (problem->dual) {
        memcpy(by_row, lanczos->vector, problem->sample.count * sizeof(double));
        multiply_transposed(problem, view, by_row, by_column);
        multiply(problem, view, by_column, by_row);
        memcpy(lanczos->product, by_row, problem->sample.count * sizeof(double));
    } else {
        multiply(problem, view, lanczos->vector, by_row);
        multiply_transposed(problem, view, by_row, lanczos->product);
    }
}

/* From whichever of those two the split has. */
static ock_status iterate_alone(ock_ridge_split *part, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_ridge_problem *problem = &part->problem;
    const ock_gram *gram = problem->sample.gram;
    const size_t order = ock_ridge_order(problem), columns = problem->sample.data->column_count;
    if (order < LEAST_ORDER || !ock_fast_path("ridge.lanczos"))
        return OCK_OK;
    ock_column_view view = {.length = columns + 1};
    if (!gram)
        OCK_TRY(ock_ridge_view(problem, &problem->sample, SIZE_MAX, &arena, &view, error));
    double *slopes = OCK_NEW(&arena, double, columns + 1),
           *sums = OCK_NEW(&arena, double, view.length);
    double *right = NULL;
    ock_lanczos lanczos;
    OCK_TRY(ock_ridge_right_side(problem, &arena, &right, error));
    OCK_TRY(ock_lanczos_start(order, right, least_lambda(part), order / ORDER_PER_STEP, &arena,
                              &lanczos, error));
    while (lanczos.vector) {
        OCK_TRY(ock_check_stop(error));
        if (gram)
            apply_primal(problem, &lanczos, slopes, sums);
        else
            apply_sparse(problem, &view, &lanczos, slopes, sums);
        ock_lanczos_advance(&lanczos);
    }
    if (!lanczos.converged)
        return OCK_OK;
    OCK_TRY(set_coefficients(&lanczos, part, error));
    part->assessed = true;
    return ock_ridge_losses(problem, &part->fits, &part->held_out, part->losses, error);
}

/* ---- By passes over the data ---- */

/* Its vectors are laid out by the dataset's rows, with 0 outside the sample, so that columns are
 * used where they lie. A pass thus also predicts the held-out rows, and no coefficients are needed.
 */
typedef struct {
    const ock_ridge_problem *problem;
    const ock_sample *held_out;
    ock_lanczos lanczos;
    double *by_row, *sums;
    double *direction;   /* the γ of the newest basis vector */
    double *predictions; /* of the held-out rows, by basis vector */
    size_t next;         /* the penalised column that the pass will reach next */
} dual_solve;

typedef struct {
    ock_sample span; /* all rows up to the whole sample's last */
    bool gappy;      /* a value in them may be missing */
    double *scratch; /* room for a bundle of columns */
    dual_solve solves[OCK_SPLITS_PER_PASS];
} passes;

/* Adds `sign` times the held-out rows' Uθ for this [γ; t], which it turns into [γ; θ]. */
static void add_unpenalised(const passes *all, const dual_solve *at, double sign, double *out)
{
    const ock_ridge_problem *problem = at->problem;
    const size_t count = at->held_out->count;
    ock_ridge_complete(problem, 1, at->direction);
    for (size_t j = problem->penalised; j < problem->size; j++) {
        const ock_block block = {.count = count, .width = 1, .first = problem->columns[j]};
        ock_sample_tile(at->held_out, block, problem->centres + j, problem->scales + j, NULL,
                        all->scratch, count);
        cblas_daxpy((int)count, sign * at->direction[j], all->scratch, 1, out, 1);
        at->direction[j] = 0;
    }
}

static void before_pass(dual_solve *at, size_t rows)
{
    const ock_ridge_problem *problem = at->problem;
    const ock_sample *sample = &problem->sample;
    double *projected = at->lanczos.product;
    memcpy(projected, at->lanczos.vector, sample->count * sizeof *projected);
    ock_ridge_project(problem, 1, projected);
    memset(at->by_row, 0, rows * sizeof(double));
    memset(at->sums, 0, rows * sizeof(double));
    for (size_t i = 0; i < sample->count; i++)
        at->by_row[ock_sample_row(sample, i)] +=
            projected[i] * (problem->roots ? problem->roots[i] : 1);
    at->next = 0;
}

static void after_pass(const passes *all, dual_solve *at)
{
    const ock_ridge_problem *problem = at->problem;
    double *predictions = at->predictions + at->lanczos.matrix.order * at->held_out->count;
    for (size_t i = 0; i < at->held_out->count; i++)
        predictions[i] = at->sums[ock_sample_row(at->held_out, i)];
    add_unpenalised(all, at, 1, predictions);
    for (size_t i = 0; i < problem->sample.count; i++)
        at->lanczos.product[i] = at->sums[ock_sample_row(&problem->sample, i)] *
                                 (problem->roots ? problem->roots[i] : 1);
    ock_ridge_project(problem, 1, at->lanczos.product);
    ock_lanczos_advance(&at->lanczos);
}

/* The bundle holds the dataset's columns from `first`. Those that the split lacks get no weight. */
static void take_bundle(dual_solve *at, size_t rows, size_t first, ock_bundle bundle)
{
    const ock_ridge_problem *problem = at->problem;
    size_t end = at->next;
    for (; end < problem->penalised && problem->columns[end] < first + OCK_BUNDLE; end++) {
        bundle.centres[problem->columns[end] - first] = problem->centres[end];
        bundle.weights[problem->columns[end] - first] = problem->scales[end] * problem->scales[end];
    }
    double products[OCK_BUNDLE];
    OCK_ISA_PICK(ock_ridge)->project(rows, &bundle, at->by_row, at->sums, products);
    for (size_t j = at->next; j < end; j++)
        at->direction[j] = problem->scales[j] * products[problem->columns[j] - first];
    at->next = end;
}

/* A pass is bound by memory, so each column is fetched once for all splits, and each of them
 * fetches its share of the next. */
static void pass_over(const passes *all, dual_solve *const *solves, size_t count)
{
    const ock_dataset *data = all->span.data;
    const size_t rows = all->span.count, last = data->column_count - 1;
    for (size_t first = 0; first <= last; first += OCK_BUNDLE) {
        ock_bundle bundle = {.gappy = all->gappy, .upcoming_count = rows / count};
        for (size_t j = 0; j < OCK_BUNDLE; j++) {
            const double *next = data->columns[ock_min(first + OCK_BUNDLE + j, last)].values;
            bundle.values[j] = ock_sample_read(&all->span, ock_min(first + j, last), 0, rows,
                                               all->scratch + j * rows);
            bundle.upcoming[j] = next ? next : bundle.values[j];
        }
        for (size_t k = 0; k < count; k++) {
            take_bundle(solves[k], rows, first, bundle);
            for (size_t j = 0; j < OCK_BUNDLE; j++)
                bundle.upcoming[j] += bundle.upcoming_count;
        }
    }
}

static ock_status run_passes(passes *all, ock_error *error)
{
    for (;;) {
        dual_solve *open[OCK_SPLITS_PER_PASS];
        size_t count = 0;
        for (size_t k = 0; k < OCK_SPLITS_PER_PASS; k++)
            if (all->solves[k].lanczos.vector)
                open[count++] = &all->solves[k];
        if (count == 0)
            return OCK_OK;
        OCK_TRY(ock_check_stop(error));
        for (size_t k = 0; k < count; k++)
            before_pass(open[k], all->span.count);
        pass_over(all, open, count);
        for (size_t k = 0; k < count; k++)
            after_pass(all, open[k]);
    }
}

static ock_status start_solve(const ock_ridge_split *part, size_t rows, ock_arena *arena,
                              dual_solve *at, ock_error *error)
{
    const ock_ridge_problem *problem = &part->problem;
    const size_t count = problem->sample.count;
    const size_t most_steps =
        ock_ridge_order(problem) * ock_min(count, rows) / rows / ORDER_PER_PASS;
    if (most_steps < FEWEST_STEPS || (part->needs_coefficients && !problem->dual) ||
        !ock_fast_path("ridge.passes"))
        return OCK_OK;
    at->problem = problem;
    at->held_out = &part->held_out;
    at->direction = OCK_NEW(arena, double, problem->size);
    at->predictions = OCK_NEW(arena, double, most_steps * part->held_out.count);
    at->by_row = OCK_NEW(arena, double, rows);
    at->sums = OCK_NEW(arena, double, rows);
    return ock_lanczos_start(count, problem->response, least_lambda(part), most_steps, arena,
                             &at->lanczos, error);
}

static ock_status assess_solve(const passes *all, const dual_solve *at, ock_ridge_split *part,
                               ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_ridge_problem *problem = at->problem;
    const ock_sample *held_out = at->held_out;
    const size_t rows = held_out->count, steps = at->lanczos.matrix.order;
    const size_t width = problem->penalised, kept = problem->unpenalised;
    const double root = sqrt(problem->weight);
    double *response = OCK_NEW(&arena, double, rows), *errors = all->scratch, *shares = NULL;
    OCK_TRY(find_shares(&at->lanczos, part->fits.lambdas, &arena, &shares, error));
    for (size_t i = 0; i < rows; i++)
        response[i] = held_out->data->response[ock_sample_row(held_out, i)] - problem->origin;
    memset(at->direction, 0, width * sizeof(double));
    memcpy(at->direction + width, problem->overlaps + width * kept, kept * sizeof(double));
    add_unpenalised(all, at, -root, response);
    for (size_t s = 0; s < part->fits.lambdas.count; s++) {
        memcpy(errors, response, rows * sizeof *errors);
        cblas_dgemv(CblasColMajor, CblasNoTrans, (int)rows, (int)steps, -root, at->predictions,
                    (int)rows, shares + s * steps, 1, 1, errors, 1);
        for (size_t i = 0; i < rows; i++)
            part->losses[s] += ock_sample_weight(held_out, i) * errors[i] * errors[i];
    }
    part->assessed = true;
    return part->needs_coefficients ? set_coefficients(&at->lanczos, part, error) : OCK_OK;
}

ock_status ock_ridge_iterate(const ock_sample *whole, ock_ridge_split *parts, size_t count,
                             ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    passes all = {
        .span = {.data = whole->data, .count = ock_sample_row(whole, whole->count - 1) + 1}};
    all.gappy = whole->data->imputes || whole->rows;
    all.scratch = OCK_NEW(&arena, double, OCK_BUNDLE *ock_max(all.span.count, whole->count));
    for (size_t k = 0; k < count; k++)
        if (!parts[k].assessed)
            OCK_TRY(parts[k].problem.sample.gram || ock_has_nonzeros(whole->data)
                        ? iterate_alone(&parts[k], error)
                        : start_solve(&parts[k], all.span.count, &arena, &all.solves[k], error));
    OCK_TRY(run_passes(&all, error));
    for (size_t k = 0; k < count; k++)
        if (all.solves[k].lanczos.converged)
            OCK_TRY(assess_solve(&all, &all.solves[k], &parts[k], error));
    return OCK_OK;
}
