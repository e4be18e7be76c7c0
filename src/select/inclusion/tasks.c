/* Runs the bounded sum or a sampler's chains as tasks, and turns their sums into the answer. */
#include <math.h>

#include "base/util.h"
#include "select/inclusion/space.h"

/* Models that no chain reached may hold about this many draws' worth of any probability. */
static const double UNSEEN_DRAWS = 10;

typedef struct {
    ock_model_space space;
    ock_model_summer *summer;
    const void *shared;
    bool sampled;
    ock_model_sums *total, *part;
    double *squares; /* of the chains' probabilities, about the mean of those so far */
} summing;

static ock_status run_task(void *context, ock_task *task, ock_error *error)
{
    const summing *self = context;
    OCK_SCOPED(ock_arena, arena);
    const size_t bytes = ock_model_sums_bytes(self->space.sample->data);
    ock_model_sums *sums = ock_arena_alloc(&arena, 1, bytes);
    OCK_CHECK_MEMORY(&arena, error);
    OCK_TRY(self->summer(&self->space, self->shared, task->number, sums, error));
    ock_buffer_put(task->result, sums, bytes);
    return OCK_OK;
}

/* Chains count alike. */
static ock_status take_task(void *context, size_t number, ock_reader *result, ock_error *error)
{
    (void)error;
    const summing *self = context;
    const ock_dataset *data = self->space.sample->data;
    ock_model_sums *total = self->total, *part = self->part;
    ock_reader_get(result, part, ock_model_sums_bytes(data));
    const double log_unit = fmax(total->log_unit, part->log_unit), before = (double)number;
    ock_model_sums_scale(data, exp(total->log_unit - log_unit), total);
    ock_model_sums_scale(data, self->sampled ? 1 / part->weight : exp(part->log_unit - log_unit),
                         part);
    for (size_t t = 0; self->sampled && number > 0 && t < data->term_count; t++)
        self->squares[t] +=
            pow(part->values[t] - total->values[t] / before, 2) * before / (before + 1);
    total->log_unit = log_unit;
    total->weight += part->weight;
    total->models += part->models;
    total->level += part->level;
    total->theta += part->theta;
    for (size_t i = 0; i < data->term_count + data->column_count; i++)
        total->values[i] += part->values[i];
    return OCK_OK;
}

/* A linear model's slopes were summed in units of the correlations. */
static void set_average(const summing *self, ock_model *average)
{
    const ock_dataset *data = self->space.sample->data;
    const ock_moments *moments = self->space.moments, response = moments[data->column_count];
    const bool linear = data->family->quadratic;
    average->level = linear ? response.mean : data->classes ? NAN : self->total->level;
    average->theta = self->total->theta;
    for (size_t j = 0; j < data->column_count; j++) {
        const double scale =
            moments[j].squares > 0 ? sqrt(response.squares / moments[j].squares) : 0;
        const double slope = self->total->values[data->term_count + j];
        average->columns[j] = j;
        average->centres[j] = moments[j].mean;
        average->slopes[j] = linear ? slope * scale : data->classes ? NAN : slope;
    }
}

static ock_status conclude(const summing *self, ock_arena *arena, ock_inclusion *inclusion,
                           ock_error *error)
{
    const ock_dataset *data = self->space.sample->data;
    const size_t width = data->column_count;
    *inclusion =
        (ock_inclusion){.probabilities = OCK_NEW(arena, double, data->term_count),
                        .errors = self->sampled ? OCK_NEW(arena, double, data->term_count) : NULL,
                        .average = {.size = width,
                                    .columns = OCK_NEW(arena, size_t, width),
                                    .slopes = OCK_NEW(arena, double, width),
                                    .centres = OCK_NEW(arena, double, width)},
                        .models = self->total->models,
                        .g_prior = self->space.g_prior};
    OCK_CHECK_MEMORY(arena, error);
    ock_model_sums_scale(data, 1 / self->total->weight, self->total);
    set_average(self, &inclusion->average);
    for (size_t t = 0; t < data->term_count; t++) {
        inclusion->probabilities[t] = self->space.fixed[t] ? 1 : fmin(self->total->values[t], 1);
        if (self->sampled && !self->space.fixed[t])
            inclusion->errors[t] = sqrt(self->squares[t] / (OCK_CHAINS * (OCK_CHAINS - 1)) +
                                        pow(UNSEEN_DRAWS / inclusion->models, 2));
    }
    for (size_t j = 0; j < width; j++)
        if (self->space.moments[j].squares > 0)
            inclusion->expected_size += inclusion->probabilities[data->columns[j].term];
    return OCK_OK;
}

ock_status ock_sum_by_tasks(const ock_sample *sample, const ock_inclusion_settings *settings,
                            ock_inclusion_route route, ock_executor *executor, ock_arena *arena,
                            ock_inclusion *inclusion, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    const ock_dataset *data = sample->data;
    const bool sampled = route == OCK_SAMPLED_MODELS, linear = data->family->quadratic;
    summing self = {.summer = !sampled ? ock_sum_bounded
                              : linear ? ock_sample_by_gibbs
                                       : ock_sample_by_metropolis,
                    .sampled = sampled,
                    .total = ock_arena_alloc(&scratch, 1, ock_model_sums_bytes(data)),
                    .part = ock_arena_alloc(&scratch, 1, ock_model_sums_bytes(data)),
                    .squares = OCK_NEW(&scratch, double, data->term_count)};
    OCK_TRY(
        ock_model_space_open(sample, settings, executor->threads, &scratch, &self.space, error));
    self.space.g_prior = sampled && linear && settings->most_terms == OCK_NONE &&
                         2 * data->column_count > sample->count;
    if (!linear)
        OCK_TRY(ock_metropolis_prepare(&self.space, executor, &scratch, &self.shared, error));
    const size_t parts =
        settings->most_terms < 2 ? 1 : ock_min(OCK_BOUNDED_TASKS, data->term_count);
    const ock_work work = {.label = sampled ? "chains" : "small models",
                           .count = sampled ? OCK_CHAINS : parts,
                           .context = &self,
                           .run = run_task};
    OCK_TRY(ock_work_map(executor, &work, take_task, error));
    return executor->rank == 0 ? conclude(&self, arena, inclusion, error) : OCK_OK;
}
