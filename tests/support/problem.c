#include "support/problem.h"

#include "model/predict.h"
#include "support/check.h"

static void draw_columns(problem *made, problem_spec spec)
{
    const double rho = spec.correlation;
    ock_random_normals(&made->random, spec.rows * spec.columns, made->x);
    for (size_t i = spec.rows; i < spec.rows * spec.columns; i++)
        made->x[i] = rho * made->x[i - spec.rows] + sqrt(1 - rho * rho) * made->x[i];
}

static void draw_response(problem *made, problem_spec spec)
{
    if (spec.family == OCK_GAUSSIAN)
        ock_random_normals(&made->random, spec.rows, made->y);
    for (size_t j = 0; j < spec.columns; j++) {
        const bool matters = ock_random_below(&made->random, 3) == 0;
        const double slope = matters ? 2 * ock_random_uniform(&made->random) - 1 : 0;
        for (size_t i = 0; i < spec.rows; i++)
            made->y[i] += slope * made->x[j * spec.rows + i];
    }
    for (size_t i = 0; spec.family == OCK_BINOMIAL && i < spec.rows; i++)
        made->y[i] = ock_random_uniform(&made->random) < spec.family->mean(made->y[i]);
}

enum { CLASSES = 3, MOST_TRIALS = 5, STRATA = 2 };

static double draw_count(ock_random *random, double mean)
{
    double count = 0;
    for (double left = mean; (left += log(ock_random_uniform(random))) > 0;)
        count++;
    return count;
}

/* Turns a row's linear predictor into a response, for the families that have more than two. */
static void draw_outcome(problem *made, size_t row, double *trials, double *strata)
{
    ock_family family = made->data.family;
    const double linear = made->y[row], wait = -log(ock_random_uniform(&made->random));
    if (family == &ock_cox) {
        made->y[row] = ceil(20 * wait / exp(linear));
        made->status[row] = ock_random_uniform(&made->random) < 0.7;
        strata[row] = (double)(row % STRATA);
    } else if (family == &ock_multinomial) {
        made->y[row] = fmod(draw_count(&made->random, wait * exp(linear)), CLASSES);
    } else if (family == &ock_binomial_counts) {
        trials[row] = (double)(1 + row % MOST_TRIALS);
        made->y[row] = 0;
        for (size_t t = 0; t <= row % MOST_TRIALS; t++)
            made->y[row] += ock_random_uniform(&made->random) < family->mean(linear);
        made->y[row] /= trials[row];
    } else {
        made->y[row] = draw_count(&made->random, (family->fit_theta ? 9 * wait : 2) * exp(linear));
    }
}

static void draw_outcomes(problem *made, ock_arena *arena)
{
    ock_dataset *data = &made->data;
    double *extra = OCK_NEW(arena, double, data->rows);
    data->classes = data->family->by_class ? CLASSES : 0;
    if (data->family == &ock_cox) {
        data->status = made->status = OCK_NEW(arena, double, data->rows);
        data->strata = extra;
    }
    for (size_t i = 0; i < data->rows; i++)
        draw_outcome(made, i, extra, extra);
    if (data->family == &ock_binomial_counts)
        made->sample.weights = data->trials = extra;
}

void add_offset(problem *made, ock_arena *arena)
{
    double *offset = OCK_NEW(arena, double, made->data.rows);
    for (size_t i = 0; i < made->data.rows; i++)
        offset[i] = 3 + ock_random_uniform(&made->random);
    made->data.offset = offset;
}

problem *make_problem(problem_spec spec, ock_arena *arena)
{
    spec.family = spec.family ? spec.family : OCK_GAUSSIAN;
    problem *made = OCK_NEW(arena, problem, 1);
    made->x = OCK_NEW(arena, double, spec.rows *spec.columns);
    made->y = OCK_NEW(arena, double, spec.rows);
    made->random = ock_random_stream(spec.seed, "test problem", 0);
    draw_columns(made, spec);
    draw_response(made, spec);
    assert_ok(ock_dataset_of_matrix(spec.rows, spec.columns, made->x, made->y, spec.family, arena,
                                    &made->data, &test_error));
    made->columns = (ock_column *)made->data.columns;
    made->terms = (ock_term *)made->data.terms;
    made->parents = OCK_NEW(arena, size_t, 2 * made->data.term_count);
    double *weights = spec.weighted ? OCK_NEW(arena, double, spec.rows) : NULL;
    for (size_t i = 0; weights && i < spec.rows; i++)
        weights[i] = 0.2 + 3 * ock_random_uniform(&made->random);
    made->sample = (ock_sample){.data = &made->data, .count = spec.rows, .weights = weights};
    if (!spec.family->quadratic && !spec.family->binary)
        draw_outcomes(made, arena);
    return made;
}

void add_parent(problem *made, size_t term, size_t parent)
{
    made->terms[term].parents = made->parents + 2 * term;
    made->parents[2 * term + made->terms[term].parent_count++] = parent;
}

void join_terms(problem *made, size_t term, size_t width)
{
    made->terms[term].width = width;
    made->data.term_count -= width - 1;
    for (size_t t = term + 1; t < made->data.term_count; t++)
        made->terms[t] = made->terms[t + width - 1];
    for (size_t t = term; t < made->data.term_count; t++)
        for (size_t j = 0; j < made->terms[t].width; j++)
            made->columns[made->terms[t].first + j].term = t;
}

void assert_scores_vanish(const problem *made, const ock_model *model, const double *linear,
                          double tolerance_per_row)
{
    const ock_sample *sample = &made->sample;
    for (size_t j = 0; j <= model->size; j++) {
        double score = 0;
        for (size_t i = 0; i < sample->count; i++)
            score += ock_sample_weight(sample, i) *
                     (made->y[i] - made->data.family->mean(linear[i])) *
                     (j < model->size ? made->x[model->columns[j] * sample->count + i] : 1);
        assert_within(score, 0, tolerance_per_row * (double)sample->count);
    }
}
