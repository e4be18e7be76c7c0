#include "engine/step.h"

#include <string.h>

#include "base/util.h"
#include "report/text.h"
#include "select/step.h"

/* Over this many terms, the candidates that were not taken are kept only if they can be seen. */
enum { FEW_TERMS = 200, MOST_PRINTED = 18 };

static ock_criterion default_criterion(const ock_job *job, const ock_shape *shape)
{
    (void)job;
    return ock_is_wide(shape) ? OCK_CV : OCK_AIC;
}

static ock_step_settings settings_of(const ock_job *job, ock_criterion criterion,
                                     const ock_shape *shape)
{
    const bool shown = job->output || (job->table && strcmp(job->table, "steps") == 0);
    return (ock_step_settings){.direction = (ock_direction)job->direction,
                               .criterion = criterion,
                               .scale = job->scale,
                               .max_size =
                                   ock_job_is_set(job, "max-size") ? job->max_size : OCK_NONE,
                               .hierarchy = job->hierarchy,
                               .past_stop = job->past_stop,
                               .every_candidate = shown || shape->terms <= FEW_TERMS};
}

static ock_status make(const ock_job *job, const ock_choice *choice, const ock_shape *shape,
                       ock_arena *arena, const ock_selector **selector, ock_error *error)
{
    const ock_step_settings settings = settings_of(job, choice->criterion, shape);
    *selector = ock_step_selector(&settings, arena);
    return *selector ? OCK_OK : OCK_NO_MEMORY(error);
}

static void put_models(ock_run_context *run, const ock_choice *choice, const ock_tuning *tuning)
{
    ock_table *table = ock_result_add(run->result, "models");
    for (size_t m = 0; m < tuning->path.count; m++) {
        ock_table_add_rows(table, 1);
        ock_put_integer(table, "position", tuning->path.models[m].position);
        ock_put_model(table, choice, tuning, m);
        ock_put_terms(table, &run->design->data, &tuning->path.models[m]);
    }
}

/* The moves that were taken, each beside its model's held-out error. */
static void print_walk(ock_run_context *run, const ock_tuning *tuning)
{
    const ock_table *trail = &tuning->path.trail;
    const ock_field *taken = ock_table_find(trail, "taken");
    OCK_SCOPED(ock_table, walk);
    walk.name = "steps";
    for (size_t row = 0; row < trail->rows; row++) {
        if (taken->values[row] != 1)
            continue;
        const char *term = ock_table_text(trail, "term", row);
        const double position = ock_table_number(trail, "position", row);
        ock_table_add_rows(&walk, 1);
        ock_put_integer(&walk, "step", (size_t)ock_table_number(trail, "step", row));
        ock_put_text(&walk, "action", ock_table_text(trail, "action", row));
        ock_put_text(&walk, "term", term ? term : "");
        ock_put_integer(&walk, "size", (size_t)ock_table_number(trail, "size", row));
        ock_put_real(&walk, "loss", ock_table_number(trail, "loss", row));
        ock_put_real(&walk, "score", ock_table_number(trail, "score", row));
        if (isnan(position))
            continue;
        const size_t model =
            (size_t)(ock_path_at(&tuning->path, (size_t)position) - tuning->path.models);
        ock_put_real(&walk, "cv", tuning->errors[model].mean);
        ock_put_real(&walk, "cv_se", tuning->errors[model].se);
        ock_put_flag(&walk, "chosen", model == tuning->chosen);
    }
    ock_print_table(&run->result->text, &walk,
                    (ock_view){.fields = "step action term size loss score cv cv_se",
                               .mark = "chosen",
                               .most_rows = MOST_PRINTED,
                               .near_mark = true});
}

static ock_status tabulate(ock_run_context *run, const ock_choice *choice, const ock_tuning *tuning,
                           ock_error *error)
{
    const ock_shape shape = ock_shape_of(run);
    if (run->job->direction == OCK_BACKWARD && !ock_job_is_set(run->job, "screen-top") &&
        !ock_step_starts_full(shape.rows, shape.columns))
        ock_result_note(run->result,
                        "%zu rows are too few for the model with all %zu columns, so the backward "
                        "search starts from a large model that a forward search found.",
                        shape.rows, shape.columns);
    put_models(run, choice, tuning);
    print_walk(run, tuning);
    return ock_result_check_memory(run->result, error);
}

static ock_cost cost(const ock_job *job, const ock_shape *shape)
{
    const ock_step_settings settings = settings_of(
        job, ock_job_is_set(job, "criterion") ? job->criterion : default_criterion(job, shape),
        shape);
    const double n = (double)shape->rows, p = (double)shape->columns, fits = (double)shape->fits;
    const double steps = (double)ock_step_expected(&settings, shape->rows, shape->columns);
    const double busy = fmin(fits, shape->threads);
    const double trail = settings.every_candidate ? 16 * steps * (double)shape->terms : 0;
    ock_cost made = {.bytes = 8 * (trail + busy * 2 * steps * (n + p)),
                     .seconds = fits * steps * n * p * (shape->packed ? 2e-10 : 5e-10),
                     .plan = "one pass over the columns for each step",
                     .caveat = "the number of steps depends on the data",
                     .remedy = "lower --max-size"};
    if (!shape->family->quadratic) {
        made.seconds = (8 + fits) * steps * n * p * (3e-9 + steps / 1e10);
        made.plan = "quasi-Newton fits of the candidates around the current model";
        const double classes = (double)ock_predictors(shape->classes);
        made.seconds *= classes * fmax(classes - 1, 1);
        if (!ock_step_shares_information(shape->family, shape->classes, shape->rows,
                                         shape->columns)) {
            made.seconds += fits * steps * p * (4e-6 + 2e-8 * n * classes);
            made.plan = "an exact fit of each candidate";
        }
    } else if (ock_step_compresses(&settings, shape->rows, shape->columns)) {
        made.bytes = 8 * (trail + (fmin(fits, 32) + 3 * busy) * p * p + busy * 4 * steps * p);
        made.seconds = n * p * (p / 3e10 + 2e-9) + fits * p * p * (p / 5e10 + steps / 3e9);
        made.plan = "updates of a triangular factor, after one pass over the data";
    }
    return made;
}

const ock_method ock_step_method = {default_criterion, make, tabulate, cost, .unpenalised = true};
