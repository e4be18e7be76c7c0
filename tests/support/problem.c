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
        made->y[i] = ock_random_uniform(&made->random) < ock_mean_response(spec.family, made->y[i]);
}

problem *make_problem(problem_spec spec, ock_arena *arena)
{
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
                     (made->y[i] - ock_mean_response(made->data.family, linear[i])) *
                     (j < model->size ? made->x[model->columns[j] * sample->count + i] : 1);
        assert_within(score, 0, tolerance_per_row * (double)sample->count);
    }
}
