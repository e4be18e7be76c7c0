#include "select/grid.h"

#include "base/sort.h"
#include "base/util.h"
#include "model/glm.h"

enum { DEFAULT_COUNT = 100, EXTENSION = 20, FEWEST_MODELS = 5 };
/* Sixteen decades in all, below which a penalty is lost in rounding. */
enum { RESERVE = 300 };

static const double least_gain = 1e-5, most_explained = 0.999;

bool ock_grid_is_automatic(const ock_grid_spec *spec, const ock_path *guide)
{
    return !guide && spec->given.count == 0;
}

static ock_grid given_grid(const ock_grid_spec *spec, const ock_sample *sample, double *values)
{
    const double unit =
        spec->rss_factor != 0 ? spec->rss_factor * ock_sample_total_weight(sample) : 1;
    for (size_t i = 0; i < spec->given.count; i++)
        values[i] = spec->given.items[i] / unit;
    ock_sort_descending(spec->given.count, values);
    size_t distinct = 1;
    for (size_t i = 1; i < spec->given.count; i++)
        if (values[i] != values[distinct - 1])
            values[distinct++] = values[i];
    return (ock_grid){.count = distinct, .values = values};
}

static ock_grid geometric_grid(const ock_grid_spec *spec, const ock_sample *sample, double top,
                               double *values)
{
    ock_grid grid = {.count = 1, .values = values, .automatic = true};
    values[0] = top;
    if (top == 0 || spec->count == 1)
        return grid;
    const double by_shape = sample->count < sample->data->column_count ? 0.01 : 1e-4;
    const double usual = spec->default_ratio != 0 ? spec->default_ratio : by_shape;
    grid.count = spec->count ? spec->count : DEFAULT_COUNT;
    grid.reserve = spec->count || spec->ratio != 0 ? 0 : RESERVE;
    const double step = pow(spec->ratio != 0 ? spec->ratio : usual, 1 / (double)(grid.count - 1));
    for (size_t i = 1; i < grid.count + grid.reserve; i++)
        values[i] = values[i - 1] * step;
    return grid;
}

ock_status ock_grid_make(const ock_grid_spec *spec, const ock_sample *sample, const ock_path *guide,
                         double top, ock_arena *arena, ock_grid *grid, ock_error *error)
{
    const size_t asked = guide ? guide->count : ock_max(spec->given.count, spec->count);
    double *values = OCK_NEW(arena, double, ock_max(asked, DEFAULT_COUNT + RESERVE));
    OCK_CHECK_MEMORY(arena, error);
    if (guide) {
        for (size_t m = 0; m < guide->count; m++)
            values[m] = guide->models[m].lambda;
        *grid = (ock_grid){.count = guide->count, .values = values};
    } else if (spec->given.count > 0) {
        *grid = given_grid(spec, sample, values);
    } else {
        *grid = geometric_grid(spec, sample, top, values);
    }
    return OCK_OK;
}

ock_status ock_grid_hold_theta(const ock_grid_spec *spec, ock_sample *sample, ock_arena *arena,
                               ock_error *error)
{
    bool holds = sample->data->family->fit_theta && 2 * sample->data->column_count > sample->count;
    for (size_t i = 0; i < spec->given.count; i++)
        holds &= spec->given.items[i] > 0;
    if (!holds)
        return OCK_OK;
    OCK_SCOPED(ock_path, kept);
    ock_dataset *data = ock_arena_copy(arena, sample->data, 1, sizeof *data);
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(ock_fit_unpenalised(sample, &kept, error));
    data->held_theta = kept.models->theta;
    sample->data = data;
    return OCK_OK;
}

bool ock_grid_is_saturated(const ock_path *path, ock_family family, double null_loss)
{
    if (path->count < FEWEST_MODELS)
        return false;
    const ock_model *last = &path->models[path->count - 1];
    const double explained = null_loss - last->loss, gain = last[-1].loss - last->loss;
    return explained > most_explained * null_loss ||
           gain < least_gain * (family->quadratic ? explained : null_loss);
}

/* Or the first model, if the path is shorter. */
static const ock_model *a_decade_before(const ock_path *path)
{
    const ock_model *last = &path->models[path->count - 1], *earlier = last;
    while (earlier != path->models && earlier->lambda < 10 * last->lambda)
        earlier--;
    return earlier;
}

static bool last_decade_gained(const ock_path *path)
{
    return a_decade_before(path)->held_out.mean >
           path->models[path->count - 1].held_out.mean * (1 + OCK_LEAST_GRID_GAIN);
}

size_t ock_grid_extension(const ock_grid *grid, const ock_path *path)
{
    if (grid->reserve == 0 || path->count < 2)
        return 0;
    const ock_model *last = &path->models[path->count - 1];
    for (const ock_model *model = path->models; model != last; model++)
        if (!(model->held_out.mean > last->held_out.mean * (1 + least_gain)))
            return 0;
    if (path->count >= 2 * grid->count && !last_decade_gained(path))
        return 0;
    return ock_min(EXTENSION, grid->count + grid->reserve - path->count);
}

static double error_of(const ock_model *model)
{
    return model->held_out.count > 0 ? model->held_out.mean : model->loss;
}

/* A fit that is little shrunken changes in proportion to λ, so a short last step tells what is left
 * to gain. */
static bool has_levelled_off(const ock_path *path, size_t rows)
{
    const ock_model *last = &path->models[path->count - 1];
    const double steps_left = last->lambda / (last[-1].lambda - last->lambda);
    const double error = error_of(last), left = steps_left * (error_of(last - 1) - error);
    return steps_left >= 0.1 && last->df > 0.9 * (double)ock_min(last->size, rows - 1) &&
           left < fmin(OCK_LEAST_GRID_GAIN * error, 0.1 * (error_of(path->models) - error));
}

void ock_grid_mark_end(ock_path *path, size_t rows)
{
    ock_model *last = &path->models[path->count - 1];
    if (path->count > 1 && last->lambda > 0 && !has_levelled_off(path, rows))
        last->flags |= OCK_AT_LIMIT;
}
