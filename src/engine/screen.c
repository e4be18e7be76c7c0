#include "engine/screen.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "report/text.h"
#include "select/screen.h"

enum { LEAST_SHOWN = 10, MOST_SHOWN = 25 };

enum { TERM, N, ESTIMATE, SE, STATISTIC, P, MINUS_LOG10_P, ADJUSTED, SIGNIFICANT, FIRTH, FIELDS };

static const struct {
    const char *name;
    ock_type type;
} fields[FIELDS] = {{"term", OCK_TEXT},          {"n", OCK_INTEGER},
                    {"estimate", OCK_REAL},      {"se", OCK_REAL},
                    {"statistic", OCK_REAL},     {"p", OCK_REAL},
                    {"minus_log10_p", OCK_REAL}, {"adjusted", OCK_REAL},
                    {"significant", OCK_FLAG},   {"firth", OCK_FLAG}};

/* Takes the field's values from the start of `room`, and moves that on. */
static double *add_field(ock_table *table, const char *name, ock_type type, double **room)
{
    double *values = *room;
    *room += table->rows;
    return ock_table_add_field(table, name, type, values) ? values : NULL;
}

/* `columns` are those of the table's rows. */
static void put_tests(ock_table *table, const ock_dataset *data, const size_t *columns,
                      const ock_screening *found, double **room)
{
    double *values[FIELDS] = {0};
    for (size_t f = 0; f < (data->family == OCK_BINOMIAL ? FIELDS : FIRTH); f++)
        values[f] = add_field(table, fields[f].name, fields[f].type, room);
    for (size_t row = 0; row < table->rows && !table->failed; row++) {
        const size_t j = columns[row];
        const ock_test *test = &found->tests[j];
        const char *name = data->columns[j].name;
        const double log_p = test->log_p > 0 ? 0 : test->log_p;
        values[TERM][row] = ock_field_add_label(table, &table->fields[TERM], name, strlen(name));
        values[N][row] = (double)test->rows;
        values[ESTIMATE][row] = test->estimate;
        values[SE][row] = test->se;
        values[STATISTIC][row] = test->estimate / test->se;
        values[P][row] = exp(log_p);
        values[MINUS_LOG10_P][row] = fabs(log_p) * M_LOG10E;
        values[ADJUSTED][row] = found->log_adjusted[j] >= 0 ? 1 : exp(found->log_adjusted[j]);
        values[SIGNIFICANT][row] = found->significant[j];
        if (values[FIRTH])
            values[FIRTH][row] = (double)test->by_firth;
    }
}

static void put_detail(ock_table *table, const ock_dataset *data, const size_t *columns,
                       const ock_field *detail, double **room)
{
    double *values = add_field(table, detail->name, detail->type, room);
    if (!values)
        return;
    for (size_t i = 0; i < ock_field_label_count(detail); i++) {
        const char *label = ock_field_label(detail, i);
        ock_field_add_label(table, &table->fields[table->field_count - 1], label, strlen(label));
    }
    for (size_t row = 0; row < table->rows; row++) {
        const ock_column *column = &data->columns[columns[row]];
        values[row] = column->values ? NAN : detail->values[column->slot];
    }
}

static ock_status tabulate(ock_run_context *run, const ock_screening *found, ock_table *table,
                           ock_error *error)
{
    const ock_dataset *data = &run->design->data;
    OCK_SCOPED(ock_arena, scratch);
    size_t *columns = OCK_NEW(&scratch, size_t, data->column_count);
    OCK_CHECK_MEMORY(&scratch, error);
    for (size_t j = 0; j < data->column_count; j++)
        if (!data->terms[data->columns[j].term].keep)
            columns[table->rows++] = j;
    if (table->rows == 0)
        return OCK_MISUSE(error, "there is no column to test: all are in --keep or --drop");
    table->capacity = table->rows;
    const ock_table *details = data->bank ? data->bank->details : NULL;
    const size_t most_fields = FIELDS + (details ? details->field_count : 0);
    double *room = OCK_NEW_DENSE(&table->arena, double, table->rows *most_fields);
    OCK_CHECK_MEMORY(&table->arena, error);
    put_tests(table, data, columns, found, &room);
    for (size_t f = 0; details && f < details->field_count; f++)
        if (!ock_table_find(table, details->fields[f].name))
            put_detail(table, data, columns, &details->fields[f], &room);
    OCK_CHECK_MEMORY(table, error);
    return OCK_OK;
}

static void record(ock_run_context *run, const ock_screening *found, size_t rows)
{
    ock_result *result = run->result;
    const double level = run->job->level, log_level = log(level);
    size_t nominal = 0, by_firth = 0;
    for (size_t j = 0; j < run->design->data.column_count; j++) {
        nominal += found->tests[j].log_p <= log_level;
        by_firth += found->tests[j].by_firth;
    }
    ock_result_set_fact(result, "correction", ock_correction_names[run->job->correction]);
    ock_result_set_number(result, "level", level);
    ock_result_set_number(result, "tests", (double)found->tested);
    ock_result_set_number(result, "untested", (double)(rows - found->tested));
    ock_result_set_number(result, "significant", (double)found->hits);
    ock_result_set_number(result, "uncorrected", (double)nominal);
    ock_result_set_number(result, "expected_by_chance", level * (double)found->tested);
    if (run->design->data.family == OCK_BINOMIAL)
        ock_result_set_number(result, "firth", (double)by_firth);
    ock_buffer_print(&result->text,
                     "%zu of %zu tests have p <= %g, where chance alone would give about %.*f.\n",
                     nominal, found->tested, level, level * (double)found->tested < 100 ? 2 : 0,
                     level * (double)found->tested);
    if (run->job->correction != OCK_UNCORRECTED)
        ock_buffer_print(&result->text, "Significant after the %s correction: %zu.\n",
                         ock_correction_names[run->job->correction], found->hits);
    if (rows > found->tested)
        ock_buffer_print(&result->text, "Not tested, being constant, aliased or too sparse: %zu.\n",
                         rows - found->tested);
    if (by_firth > 0)
        ock_buffer_print(&result->text, "Tested by Firth's fit, as the classes separate: %zu.\n",
                         by_firth);
}

static void print_strongest(ock_buffer *text, const ock_table *table, size_t hits)
{
    const size_t most = ock_min(MOST_SHOWN, ock_max(LEAST_SHOWN, hits));
    const double *strength = table->fields[MINUS_LOG10_P].values;
    size_t rows[MOST_SHOWN + 1], count = 0;
    for (size_t row = 0; row < table->rows; row++) {
        size_t place = count;
        for (; place > 0 && strength[row] > strength[rows[place - 1]]; place--)
            rows[place] = rows[place - 1];
        rows[place] = row;
        count += count < most && !isnan(strength[row]);
    }
    if (count == 0)
        return;
    const bool underflows = table->fields[P].values[rows[0]] < 1e-300;
    ock_print_table(text, table,
                    (ock_view){.fields = underflows
                                             ? "term chromosome position allele n estimate se "
                                               "statistic minus_log10_p"
                                             : "term chromosome position allele n estimate se "
                                               "statistic p adjusted",
                               .rows = rows,
                               .row_count = count});
    if (count < table->rows)
        ock_buffer_print(text, "These are the strongest %zu; --table tests gives all.\n", count);
}

static ock_status solve(ock_run_context *run, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_screening found;
    OCK_TRY(ock_screen(&run->design->training, (ock_correction)run->job->correction,
                       run->job->level, run->executor, &arena, &found, error));
    ock_table *table = ock_result_add(run->result, "tests");
    OCK_TRY(tabulate(run, &found, table, error));
    record(run, &found, table->rows);
    print_strongest(&run->result->text, table, found.hits);
    return OCK_OK;
}

ock_cost ock_screen_cost(const ock_job *job, const ock_shape *shape)
{
    const double rows = (double)shape->rows, order = (double)job->roles.keep.count + 2;
    const bool logistic = shape->family == OCK_BINOMIAL;
    const double per_row = (shape->packed ? 2e-10 + 4e-11 * order : 1.5e-9 + 8e-11 * order) +
                           (logistic ? 1.7e-9 + 2e-10 * order : 0);
    return (ock_cost){
        .bytes = 320 * (double)shape->columns + 8 * rows * (6 * order + 12 * shape->threads),
        .seconds = (double)shape->columns * (1e-6 + rows * per_row),
        .plan = "blocks of columns as tasks, each set against the model of the kept terms",
        .caveat = logistic ? "strong effects and separated columns take longer" : NULL,
        .remedy = "screen part of the columns at a time"};
}

const ock_study ock_screen_study = {.solve = solve, .cost = ock_screen_cost};
