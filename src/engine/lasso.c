#include "engine/lasso.h"

#include "engine/penalised.h"
#include "select/lasso.h"

static const double rss_factor = 2;

static ock_lasso_settings settings_of(const ock_job *job)
{
    return (ock_lasso_settings){.grid = ock_grid_spec_of(job, rss_factor),
                                .alpha = job->alpha,
                                .relax = job->relax,
                                .grouped = job->grouped,
                                .nonnegative = job->nonnegative,
                                .unstandardised = !job->standardize,
                                .exact_df = ock_chooses_by_df(job)};
}

static ock_status make(const ock_job *job, const ock_choice *choice, const ock_shape *shape,
                       ock_arena *arena, const ock_selector **selector, ock_error *error)
{
    (void)choice;
    (void)shape;
    const ock_lasso_settings settings = settings_of(job);
    if (job->nonnegative && job->grouped)
        return OCK_MISUSE(error, "--nonnegative and --grouped cannot be combined; drop one");
    if (job->nonnegative && job->relax)
        return OCK_MISUSE(error, "--nonnegative cannot be combined with --relax, whose refits may "
                                 "be negative; drop one");
    *selector = ock_lasso_selector(&settings, arena);
    return *selector ? OCK_OK : OCK_NO_MEMORY(error);
}

static ock_status tabulate(ock_run_context *run, const ock_choice *choice, const ock_tuning *tuning,
                           ock_error *error)
{
    OCK_TRY(ock_tabulate_path(run, choice, tuning, rss_factor, NULL, error));
    ock_print_path(run, choice, tuning);
    return OCK_OK;
}

/* The size of the largest model is guessed as that of a path through pure noise. */
static ock_cost active_set_cost(const ock_job *job, const ock_shape *shape)
{
    const double n = (double)shape->rows, fits = (double)shape->fits;
    const double free_classes = shape->classes > 1 ? (double)shape->classes - 1 : 1;
    const double p = (double)shape->columns * free_classes;
    const double lambdas = (double)(job->lambda.count ? job->lambda.count : job->lambda_count);
    const bool gram = ock_lasso_uses_gram(shape->family, shape->rows, shape->columns);
    const bool linear = shape->family->quadratic;
    const double size =
        fmin(p, (linear ? 0.9 : 0.6) * n * sqrt(free_classes) / fmax(job->alpha, 0.25));
    const double busy = fmin(fits, shape->threads), factor = 4.5 * size * size;
    const double steps = lambdas * (linear && job->alpha == 1 ? 2 : 5);
    const double iterations = linear ? 1 : 20; /* as many as separated columns take */
    const double refits =
        job->relax ? lambdas * iterations * size * size * (gram ? size / 10 : n) / 6e10 : 0;
    const double each = gram ? size * size * (size / 4e10 + steps / 6e9)
                             : n * (lambdas * p / 6e10 + size * size / 1e10 + steps * size / 4e9);
    /* What each column costs at each λ however few the rows: most of a short, wide problem. */
    const double upkeep = lambdas * p * (linear ? 8e-9 : 2e-8);
    /* On collinear columns, such as spectra, the same ones enter and leave again and again. */
    const double exchanges = 1e-7 * steps * size;
    const double copies =
        fmin(8 * busy * n * fmin(p, 2 * size), shape->packed ? 1e8 : 1e8 + 2 * n * p);
    const double matrices = n > fits * p / 2 ? fmin(fits, 32) : 0; /* each fold's */
    const double shared = gram ? 8 * p * p * (1 + busy + matrices)
                               : copies + (shape->packed ? busy * n * size / 2 : 2 * n * p);
    return (ock_cost){
        .bytes = shared + busy * (factor + 500 * p + 200 * n + 24 * lambdas * size),
        .seconds =
            (gram ? n * p * p / 3e10 : n * p / 1e9) + fits * (each + upkeep + exchanges + refits),
        .plan = gram ? "active-set Newton steps on each sample's Gram matrix"
                     : "active-set Newton steps on the rows, verified on all columns in batches",
        .caveat = "a path that keeps few columns takes far less",
        .remedy = "use fewer --threads, or pass --screen-top"};
}

/* Refits of sparse columns skip their zeros, and seldom get past a few hundred columns. */
static ock_cost plain_cost(const ock_job *job, const ock_shape *shape)
{
    ock_cost made = ock_proximal_cost(job, shape, job->alpha);
    const double n = (double)shape->rows, p = (double)shape->columns, size = fmin(p, 500);
    const double lambdas = (double)(job->lambda.count ? job->lambda.count : job->lambda_count);
    const double row = (double)shape->nonzeros / n * size / fmax(p, 1);
    if (job->relax && shape->nonzeros > 0)
        made.seconds += (double)shape->fits * lambdas *
                        (n * (size * 3e-9 + row * row * 1e-9) + size * size * size / 2e10);
    return made;
}

static ock_cost cost(const ock_job *job, const ock_shape *shape)
{
    const ock_lasso_settings settings = settings_of(job);
    const bool few =
        shape->family->quadratic && shape->columns <= ock_largest_sparse_gram(shape->entries == 0);
    return ock_lasso_has_active_set(&settings, shape->family) && (shape->nonzeros == 0 || few)
               ? active_set_cost(job, shape)
               : plain_cost(job, shape);
}

const ock_method ock_lasso_method = {.make = make, .tabulate = tabulate, .cost = cost};
