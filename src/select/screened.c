/* Sure independence screening (Fan and Lv 2008) as a selector. Since it screens whichever sample it
 * is given, no held-out row has a say in which terms a fold's model may hold. */
#include <math.h>

#include "base/sort.h"
#include "base/util.h"
#include "select/screen.h"

typedef struct {
    ock_selector base;
    const ock_selector *inner;
    ock_shortlisting rule;
} screened;

/* By term, and NaN for one that is kept or could not be tested. */
static ock_status find_log_p(const ock_sample *sample, ock_screen_plan plan, ock_executor *executor,
                             double *log_p, ock_error *error)
{
    OCK_SCOPED(ock_tests, tests);
    plan.p_only = true;
    OCK_TRY(ock_test_terms(sample, plan, executor, &tests, error));
    for (size_t t = 0; t < sample->data->term_count; t++)
        log_p[t] = NAN;
    const ock_test *reported = (const ock_test *)tests.reported.data;
    for (size_t i = 0; i < tests.reported.size / sizeof *reported; i++)
        if (!(reported[i].flags & OCK_TEST_PART))
            log_p[sample->data->columns[reported[i].column].term] = reported[i].log_p;
    return OCK_OK;
}

ock_status ock_screen(const ock_sample *sample, ock_testing testing, ock_executor *executor,
                      ock_arena *arena, ock_screening *screening, ock_error *error)
{
    const ock_dataset *data = sample->data;
    double *log_p = OCK_NEW(arena, double, data->term_count);
    double *adjusted = OCK_NEW(arena, double, data->term_count);
    *screening = (ock_screening){.log_p = OCK_NEW(arena, double, data->column_count),
                                 .significant = OCK_NEW(arena, bool, data->column_count)};
    OCK_CHECK_MEMORY(arena, error);
    const ock_screen_plan plan = {testing.statistic, .fixed_dispersion = testing.fixed_dispersion};
    OCK_TRY(find_log_p(sample, plan, executor, log_p, error));
    OCK_TRY(ock_correct(testing.correction, data->term_count, log_p, adjusted, error));
    for (size_t j = 0; j < data->column_count; j++) {
        screening->log_p[j] = log_p[data->columns[j].term];
        screening->significant[j] = adjusted[data->columns[j].term] <= log(testing.level);
        screening->hits += screening->significant[j];
    }
    return OCK_OK;
}

/* A term that could not be tested ranks last. */
static size_t rank_terms(const ock_dataset *data, const double *log_p, ock_keyed *ranked)
{
    size_t count = 0;
    for (size_t t = 0; t < data->term_count; t++)
        if (!data->terms[t].keep)
            ranked[count++] = (ock_keyed){isnan(log_p[t]) ? INFINITY : log_p[t], t};
    ock_sort_keyed(count, ranked);
    return count;
}

ock_status ock_shortlist(const ock_sample *sample, ock_shortlisting rule, ock_executor *executor,
                         ock_arena *arena, ock_sample *narrow, const size_t **origin,
                         ock_error *error)
{
    const ock_dataset *data = sample->data;
    OCK_SCOPED(ock_arena, scratch);
    double *log_p = OCK_NEW(&scratch, double, data->term_count);
    ock_keyed *ranked = OCK_NEW(&scratch, ock_keyed, data->term_count);
    bool *wanted = OCK_NEW(&scratch, bool, data->term_count);
    ock_dataset *part = OCK_NEW(arena, ock_dataset, 1);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_CHECK_MEMORY(arena, error);
    const ock_screen_plan plan = {rule.statistic, .fixed_dispersion = rule.fixed_dispersion};
    OCK_TRY(find_log_p(sample, plan, executor, log_p, error));
    const size_t count = rank_terms(data, log_p, ranked);
    for (size_t i = 0; i < ock_min(rule.top, count); i++)
        wanted[ranked[i].index] = true;
    for (size_t t = data->term_count; t-- > 0;) {
        wanted[t] |= data->terms[t].keep;
        for (size_t i = 0; wanted[t] && i < data->terms[t].parent_count; i++)
            wanted[data->terms[t].parents[i]] = true;
    }
    *narrow = (ock_sample){part, sample->count, sample->rows, sample->weights, .gram = NULL};
    return ock_dataset_restrict(data, wanted, arena, part, origin, error);
}

/* The guide's positions alone: its columns are numbered in another dataset. */
static ock_status outline_guide(const ock_path *guide, ock_path *outline, ock_error *error)
{
    for (size_t m = 0; m < guide->count; m++) {
        ock_model bare = guide->models[m];
        bare.size = 0;
        ock_path_add_copy(outline, &bare);
    }
    OCK_CHECK_MEMORY(outline, error);
    return OCK_OK;
}

static ock_status fit(const ock_selector *selector, const ock_sample *sample, const ock_path *guide,
                      ock_executor *executor, ock_path *path, ock_error *error)
{
    const screened *self = (const screened *)selector;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, outline);
    ock_sample narrow;
    const size_t *origin = NULL;
    OCK_TRY(ock_shortlist(sample, self->rule, executor, &arena, &narrow, &origin, error));
    if (guide)
        OCK_TRY(outline_guide(guide, &outline, error));
    OCK_TRY(self->inner->ops->fit(self->inner, &narrow, guide ? &outline : NULL, executor, path,
                                  error));
    for (ock_model *model = path->models; model != path->models + path->count; model++) {
        /* Models may share one array, so it is not renumbered in place. */
        size_t *columns = OCK_NEW(&path->arena, size_t, model->size);
        OCK_CHECK_MEMORY(&path->arena, error);
        for (size_t j = 0; j < model->size; j++)
            columns[j] = origin[model->columns[j]];
        model->columns = columns;
    }
    /* These describe the shortlist's columns, and would be read as the whole dataset's. */
    path->spreads = NULL;
    path->system = NULL;
    path->precision = NULL;
    return OCK_OK;
}

const ock_selector *ock_screened(const ock_selector *inner, ock_shortlisting rule, ock_arena *arena)
{
    static const ock_selector_ops ops = {.fit = fit};
    screened *self = OCK_NEW(arena, screened, 1);
    if (!self)
        return NULL;
    *self = (screened){{&ops}, inner, rule};
    return &self->base;
}
