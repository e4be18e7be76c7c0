#include "engine/penalised.h"

#include <string.h>

#include "base/util.h"
#include "report/text.h"

enum { SHOWN_ROWS = 12, LAMBDA_SCALE_RSS = 1 };

ock_grid_spec ock_grid_spec_of(const ock_job *job, double rss_factor)
{
    return (ock_grid_spec){.given = job->lambda,
                           .rss_factor = job->lambda_scale == LAMBDA_SCALE_RSS ? rss_factor : 0,
                           .count = ock_job_is_set(job, "lambda-count") ? job->lambda_count : 0,
                           .ratio = job->lambda_ratio > 0 ? job->lambda_ratio : 0};
}

bool ock_chooses_by_df(const ock_job *job)
{
    return ock_job_is_set(job, "criterion") && job->criterion != OCK_CV;
}

/* A criterion needs a matrix inverted at each λ. A grid that is given may well stop at smaller
 * models than the guess, so it is not refused for their memory. */
static void add_exact_df(const ock_job *job, double alpha, double order, double lambdas,
                         double pass, ock_cost *cost)
{
    const double seconds =
        lambdas * order * (2 * pass + order * order / 2e10) / (alpha > 0 ? 2 : 1);
    if (alpha == 0 || (!job->lambda.count && !(job->lambda_ratio > 0)))
        cost->bytes += 8 * order * order;
    cost->remedy = seconds > cost->seconds ? OCK_EXACT_DF_REMEDY : cost->remedy;
    cost->seconds += seconds;
}

/* The largest model is guessed as that of a path through pure noise. */
ock_cost ock_proximal_cost(const ock_job *job, const ock_shape *shape, double alpha)
{
    static const double passes = 25, per_row = 1.5e-10, per_entry = 1e-9, per_coefficient = 1e-8;
    const double n = (double)shape->rows, p = (double)shape->columns, fits = (double)shape->fits;
    const double lambdas = (double)(job->lambda.count ? job->lambda.count : job->lambda_count);
    const double classes = (double)ock_predictors(shape->classes),
                 entries = (double)shape->nonzeros;
    const double size = fmin(p, (job->grouped ? 2 : 0.8) * n / fmax(alpha, 1e-9));
    const double pass =
        entries > 0 ? entries * classes * per_entry : n * p * sqrt(classes) * per_row;
    /* The sparse solver shares a pass among many values of λ. A default grid also ends before the
     * dense models that take it longest. */
    const bool has_lanes =
        entries > 0 && !job->grouped && (shape->family->quadratic || shape->family->binary);
    const double gain = has_lanes && !job->lambda.count && !(job->lambda_ratio > 0) ? 4 : 1;
    const double columns = entries > 0
                               ? (has_lanes ? 20 * entries + 400 * p + 256 * n : 12 * entries)
                               : fmin(8 * n * p, 2e8 + 2 * n * p);
    const double models = lambdas * size * (16 + 8 * classes) / (alpha > 0 ? 2 : 1);
    const double own =
        columns + models + classes * (400 * p + 300 * n) + 12 * pow(fmin(size * classes, 3000), 2);
    ock_cost cost = {
        .bytes = 4 * models + fmin(fits, shape->threads) * own,
        .seconds = fits * lambdas / gain *
                   (pass + passes * classes *
                               (pass * size / fmax(p, 1) + per_coefficient * (n + size) * classes)),
        .plan = "proximal Newton steps on a working set of the columns",
        .caveat = "a path that keeps few columns takes far less",
        .remedy = "use fewer --threads, or lower --lambda-count"};
    if (ock_chooses_by_df(job) && !job->relax && (alpha < 1 || job->grouped))
        add_exact_df(job, alpha, fmin(size, n) * classes, lambdas, pass, &cost);
    return cost;
}

/* The columns that are in some model of a path. */
typedef struct {
    size_t count;
    size_t *columns;
    size_t *index_of; /* by column */
    ock_moments *moments;
} used_columns;

static ock_status find_used(const ock_run_context *run, const ock_path *path,
                            const ock_moments *known, ock_arena *arena, used_columns *used,
                            ock_error *error)
{
    const ock_sample *sample = &run->design->training;
    const size_t width = sample->data->column_count;
    *used = (used_columns){.columns = OCK_NEW(arena, size_t, width),
                           .index_of = OCK_NEW(arena, size_t, width),
                           .moments = OCK_NEW(arena, ock_moments, width)};
    OCK_CHECK_MEMORY(arena, error);
    for (size_t m = 0; m < path->count; m++)
        for (size_t i = 0; i < path->models[m].size; i++)
            used->index_of[path->models[m].columns[i]] = 1;
    for (size_t j = 0; j < width; j++)
        if (used->index_of[j]) {
            used->index_of[j] = used->count;
            used->columns[used->count++] = j;
        }
    const double weight = ock_sample_total_weight(sample);
    for (size_t u = 0; path->spreads && u < used->count; u++)
        used->moments[u].squares = weight * pow(path->spreads[used->columns[u]], 2);
    if (path->spreads)
        return OCK_OK;
    for (size_t u = 0; known && u < used->count; u++)
        used->moments[u] = known[used->columns[u]];
    const ock_block block = {.width = known ? 0 : used->count, .columns = used->columns};
    return ock_sample_moments(sample, block, run->executor->threads, used->moments, error);
}

/* Of the penalised coefficients on the penalty's scale: the bounds that give the same fit. */
static void put_norms(ock_table *table, const ock_dataset *data, const used_columns *used,
                      double weight, bool standardised, const ock_model *model)
{
    double absolute = 0, squares = 0;
    for (size_t i = 0; i < model->size * ock_predictors(model->classes); i++) {
        const size_t column = model->columns[i % model->size];
        const double spread = sqrt(used->moments[used->index_of[column]].squares / weight);
        const double size = fabs(model->slopes[i]) * (standardised ? spread : 1);
        absolute += data->columns[column].penalty * size;
        squares += data->columns[column].penalty * size * size;
    }
    ock_put_real(table, "l1_norm", absolute);
    ock_put_real(table, "l2_norm", sqrt(squares));
}

static void put_path(ock_run_context *run, const ock_choice *choice, const ock_tuning *tuning,
                     const used_columns *used, double rss_factor)
{
    const double weight = ock_sample_total_weight(&run->design->training);
    ock_table *table = ock_result_add(run->result, "path");
    for (size_t m = 0; m < tuning->path.count; m++) {
        const ock_model *model = &tuning->path.models[m];
        ock_table_add_rows(table, 1);
        ock_put_integer(table, "index", m + 1);
        ock_put_real(table, "lambda", model->lambda);
        ock_put_real(table, "lambda_rss", rss_factor * weight * model->lambda);
        ock_put_model(table, choice, tuning, m);
        ock_put_real(table, "df", model->df);
        put_norms(table, &run->design->data, used, weight, run->job->standardize, model);
        ock_put_real(table, "kkt", model->kkt);
        ock_put_integer(table, "df_estimated", (model->flags & OCK_ESTIMATED_DF) != 0);
    }
}

/* The fields of path_coefficients, which can have millions of rows and so are filled in place. */
typedef struct {
    ock_field *index, *class, *term, *estimate; /* `class` may be NULL */
    size_t rows;
} coefficient_fields;

/* Adds the intercept, if the family has one, and the slopes that are not 0. */
static void put_class(coefficient_fields *fields, const used_columns *used, const ock_model *whole,
                      size_t index, size_t class, bool has_intercept)
{
    const ock_model model = ock_model_of_class(whole, class);
    for (size_t i = !has_intercept; i <= model.size; i++) {
        if (i > 0 && model.slopes[i - 1] == 0)
            continue;
        const size_t row = fields->rows++;
        fields->index->values[row] = (double)index;
        if (fields->class)
            fields->class->values[row] = (double)class;
        fields->term->values[row] = i ? (double)(1 + used->index_of[model.columns[i - 1]]) : 0;
        const double value = i ? model.slopes[i - 1] : ock_model_intercept(&model);
        fields->estimate->values[row] = model.flags & OCK_SEPARATED ? NAN : value;
    }
}

static ock_status put_coefficients(ock_run_context *run, const ock_path *path,
                                   const used_columns *used, ock_error *error)
{
    static const char intercept[] = OCK_INTERCEPT_NAME;
    const ock_dataset *data = &run->design->data;
    const size_t classes = ock_predictors(data->classes);
    const bool has_intercept = !data->family->shift_invariant;
    ock_table *table = ock_result_add(run->result, "path_coefficients");
    size_t rows = path->count * classes * has_intercept;
    for (size_t m = 0; m < path->count; m++)
        for (size_t i = 0; i < path->models[m].size * classes; i++)
            rows += path->models[m].slopes[i] != 0;
    ock_table_add_rows(table, rows);
    ock_table_add_field(table, "index", OCK_INTEGER, NULL);
    if (data->classes > 0)
        ock_table_add_field(table, "class", OCK_TEXT, NULL);
    ock_table_add_field(table, "term", OCK_TEXT, NULL);
    ock_table_add_field(table, "estimate", OCK_REAL, NULL);
    OCK_CHECK_MEMORY(table, error);
    ock_field *term = table->fields + 1 + (data->classes > 0);
    coefficient_fields fields = {table->fields, data->classes > 0 ? term - 1 : NULL, term, term + 1,
                                 0};
    for (size_t k = 0; k < data->classes; k++)
        ock_field_add_label(table, fields.class, data->class_names[k],
                            strlen(data->class_names[k]));
    ock_field_add_label(table, term, intercept, strlen(intercept));
    for (size_t u = 0; u < used->count; u++) {
        const char *name = data->columns[used->columns[u]].name;
        ock_field_add_label(table, term, name, strlen(name));
    }
    for (size_t m = 0; m < path->count * classes; m++)
        put_class(&fields, used, &path->models[m / classes], m / classes + 1, m % classes,
                  has_intercept);
    OCK_CHECK_MEMORY(table, error);
    return OCK_OK;
}

/* For the report, which draws the paths on the standardised scale. */
static void put_spreads(ock_run_context *run, const used_columns *used)
{
    const double weight = ock_sample_total_weight(&run->design->training);
    ock_table *table = ock_result_add(run->result, "_spreads");
    for (size_t u = 0; u < used->count; u++) {
        ock_table_add_rows(table, 1);
        ock_put_text(table, "term", run->design->data.columns[used->columns[u]].name);
        ock_put_real(table, "sd", sqrt(used->moments[u].squares / weight));
    }
}

static void put_summary(ock_run_context *run, const ock_tuning *tuning, double rss_factor)
{
    const ock_model *models = tuning->path.models, *chosen = &models[tuning->chosen];
    const double weight = ock_sample_total_weight(&run->design->training);
    double worst = NAN;
    for (size_t m = 0; m < tuning->path.count; m++)
        worst = fmax(worst, models[m].kkt);
    ock_result_set_number(run->result, "lambda", chosen->lambda);
    ock_result_set_number(run->result, "lambda_rss", rss_factor * weight * chosen->lambda);
    ock_result_set_number(run->result, "df", chosen->df);
    ock_result_set_number(run->result, "df_estimated", (chosen->flags & OCK_ESTIMATED_DF) != 0);
    ock_result_set_number(run->result, "kkt", worst);
    const ock_model *last = &models[tuning->path.count - 1];
    if (last->theta > 0 && last->theta == models->theta && last->loss < models->loss &&
        ock_is_wide(&(ock_shape){.rows = run->design->training.count,
                                 .columns = run->design->data.column_count}))
        ock_result_note(run->result, "With so many columns theta is held at that of the model "
                                     "without the penalised ones, which tends to understate it.");
    if (tuning->least != OCK_NONE)
        ock_result_set_number(run->result, "lambda_min", models[tuning->least].lambda);
    if (tuning->one_se != OCK_NONE)
        ock_result_set_number(run->result, "lambda_1se", models[tuning->one_se].lambda);
}

ock_status ock_tabulate_path(ock_run_context *run, const ock_choice *choice,
                             const ock_tuning *tuning, double rss_factor,
                             const ock_moments *moments, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    used_columns used;
    OCK_TRY(find_used(run, &tuning->path, moments, &arena, &used, error));
    put_path(run, choice, tuning, &used, rss_factor);
    put_summary(run, tuning, rss_factor);
    put_spreads(run, &used);
    return put_coefficients(run, &tuning->path, &used, error);
}

static void print_rule(ock_buffer *text, const char *rule, const ock_tuning *tuning, size_t index)
{
    if (index == OCK_NONE)
        return;
    const ock_model *model = &tuning->path.models[index];
    ock_buffer_print(text, "%s: lambda %.6g, size %zu, error %.6g.\n", rule, model->lambda,
                     model->size, tuning->errors[index].mean);
}

static void print_estimated(ock_buffer *text, const ock_path *path)
{
    size_t count = 0;
    for (size_t m = 0; m < path->count; m++)
        count += (path->models[m].flags & OCK_ESTIMATED_DF) != 0;
    if (count > 0)
        ock_buffer_print(
            text,
            "The df of %zu of the %zu models is an estimate, on which the choice does not rest.\n",
            count, path->count);
}

void ock_print_path(ock_run_context *run, const ock_choice *choice, const ock_tuning *tuning)
{
    ock_buffer *text = &run->result->text;
    const char *score = choice->criterion == OCK_CV ? "" : ock_criterion_names[choice->criterion];
    const char *fields = ock_arena_format(run->arena, "index lambda size df loss%s%s cv cv_se",
                                          *score ? " " : "", score);
    if (!fields)
        return;
    const ock_view view = {
        .fields = fields, .mark = "chosen", .most_rows = SHOWN_ROWS, .thin = true};
    ock_print_table(text, ock_result_find(run->result, "path"), view);
    print_estimated(text, &tuning->path);
    if (tuning->least == OCK_NONE || tuning->path.count == 1)
        return;
    ock_buffer_print(text, "\n");
    print_rule(text, "Least held-out error", tuning, tuning->least);
    print_rule(text, "Within one standard error of it", tuning, tuning->one_se);
}
