/* The bounded sum and the samplers, against a fit of every model. */
#include "base/fast_paths.h"
#include "model/criteria.h"
#include "model/glm.h"
#include "select/inclusion/inclusion.h"
#include "support/check.h"
#include "support/problem.h"

enum { WIDTH = 8 };

typedef struct {
    double weight, models, probabilities[WIDTH], slopes[WIDTH];
} sums;

/* NaN if the set is not allowed. */
static double log_prior(const ock_dataset *data, const ock_inclusion_settings *settings,
                        unsigned set)
{
    size_t count = 0;
    for (size_t t = 0; t < data->term_count; t++) {
        const ock_term *term = &data->terms[t];
        const bool in = set >> t & 1;
        count += in && !term->keep;
        if ((term->keep && !in) ||
            (settings->hierarchy && in && term->parent_count && !(set >> term->parents[0] & 1)))
            return NAN;
    }
    const double k = (double)count, p = (double)settings->prior.candidates,
                 share = settings->prior.share;
    return count > settings->most_terms ? NAN
           : share > 0                  ? k * log(share / (1 - share))
                                        : lgamma(k + 1) + lgamma(p - k + 1);
}

static sums fit_every_model(const problem *made, const ock_inclusion_settings *settings,
                            bool g_prior)
{
    const ock_dataset *data = &made->data;
    const double n = (double)data->rows;
    sums all = {0};
    ock_scorer scorer;
    double null_loss = 0;
    assert_ok(ock_scorer_of(&made->sample, OCK_SCALE_DEVIANCE, 1, &scorer, &test_error));
    assert_ok(ock_null_loss(&made->sample, &null_loss, &test_error));
    for (unsigned set = 0; set < 1U << data->term_count; set++) {
        OCK_SCOPED(ock_path, path);
        size_t columns[WIDTH], count = 0;
        for (size_t j = 0; j < WIDTH; j++)
            if (set >> data->columns[j].term & 1)
                columns[count++] = j;
        assert_ok(ock_glm_fit(&made->sample, columns, count, (ock_glm_options){0}, 0, &path,
                              &test_error));
        const double k = (double)count, loss = path.models->loss;
        const double score =
            g_prior
                ? (n - 1) * log1p(n * loss / null_loss) - (n - 1 - k) * log1p(n)
                : ock_score(&scorer, OCK_BIC, loss, k) - ock_score(&scorer, OCK_BIC, null_loss, 0);
        const double weight = exp(log_prior(data, settings, set) - score / 2);
        if (isnan(weight) || path.models->size < count)
            continue;
        all.weight += weight;
        all.models++;
        for (size_t t = 0; t < data->term_count; t++)
            all.probabilities[t] += (set >> t & 1) * weight;
        for (size_t i = 0; i < count; i++)
            all.slopes[columns[i]] += weight * path.models->slopes[i] * (g_prior ? n / (n + 1) : 1);
    }
    return all;
}

/* By its seed it has identical columns, a factor, a kept term and a hierarchy. */
static problem *problem_of(problem_spec spec, ock_inclusion_settings *settings, ock_arena *arena)
{
    problem *made = make_problem(spec, arena);
    if (spec.seed % 3 == 0)
        memcpy(made->x + 7 * spec.rows, made->x, spec.rows * sizeof(double));
    if (spec.seed & 1)
        join_terms(made, 2, 3);
    made->terms[1].keep = spec.seed & 2;
    settings->hierarchy = spec.seed & 4;
    add_parent(made, 3, 0);
    add_parent(made, 4, 3);
    settings->prior =
        (ock_model_prior){spec.seed % 5 ? 0 : 0.3, made->data.term_count - made->terms[1].keep};
    settings->seed = spec.seed;
    return made;
}

static void assert_agrees(problem_spec spec, ock_inclusion_settings settings)
{
    OCK_SCOPED(ock_arena, arena);
    const problem *made = problem_of(spec, &settings, &arena);
    ock_executor executor = ock_executor_threaded(1);
    ock_inclusion found;
    assert_ok(ock_inclusion_sum(&made->sample, &settings, &executor, &arena, &found, &test_error));
    const bool sampled = settings.sampled || !spec.family->quadratic;
    assert_int_equal(found.errors != NULL, sampled);
    assert_int_equal(found.g_prior, spec.rows < 2 * (size_t)WIDTH);
    const sums all = fit_every_model(made, &settings, found.g_prior);
    assert_true(sampled || found.models == all.models);
    for (size_t t = 0; t < made->data.term_count; t++) {
        const double error = found.errors ? found.errors[t] : 0;
        assert_true(error < 0.02);
        assert_within(found.probabilities[t], all.probabilities[t] / all.weight,
                      sampled ? 4.5 * error + 1e-12 : 1e-10);
    }
    for (size_t j = 0; j < WIDTH && !made->data.classes; j++)
        assert_within(found.average.slopes[j], all.slopes[j] / all.weight, sampled ? 0.04 : 1e-10);
}

static void bounded_sums_are_exact(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 40; seed++) {
        ock_fast_paths_test(seed % 7 < 2 ? "inclusion.gram" : "");
        assert_agrees((problem_spec){seed, 40 + seed / 3, WIDTH, 0.7, &ock_gaussian, seed % 3 == 1},
                      (ock_inclusion_settings){.most_terms = seed / 8});
        assert_int_equal(ock_fast_path_uses("inclusion.gram"), seed % 7 >= 2 && seed / 8 > 1);
    }
}

static void sampled_linear_models_agree_within_their_errors(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++)
        assert_agrees(
            (problem_spec){seed, seed == 1 ? 14 : 60, WIDTH, 0.8, &ock_gaussian, seed % 3 == 1},
            (ock_inclusion_settings){.most_terms = seed % 4 == 2 ? 2 : OCK_NONE, .sampled = true});
}

static void other_families_agree_within_their_errors(void **state)
{
    (void)state;
    static const ock_family families[] = {&ock_binomial, &ock_poisson, &ock_cox, &ock_multinomial};
    for (uint64_t seed = 0; seed < 8; seed++)
        assert_agrees((problem_spec){seed, 100, WIDTH, 0.8, families[seed % 4], false},
                      (ock_inclusion_settings){.most_terms = seed % 3 == 2 ? 2 : OCK_NONE});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounded_sums_are_exact),
        cmocka_unit_test(sampled_linear_models_agree_within_their_errors),
        cmocka_unit_test(other_families_agree_within_their_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
