#include "engine/screen/tables.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "input/bank/variants.h"

/* ---- Order ---- */

static size_t place_of(const ock_test *test, bool by_response)
{
    return by_response ? test->response
                       : 2 * (size_t)test->column + !(test->flags & OCK_TEST_JOINT);
}

/* A stable counting sort into `sorted`. */
static ock_status sort_tests(size_t count, const ock_test *const *tests, bool by_response,
                             size_t places, const ock_test **sorted, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    size_t *starts = OCK_NEW_DENSE(&scratch, size_t, places + 1);
    OCK_CHECK_MEMORY(&scratch, error);
    for (size_t i = 0; i < count; i++)
        starts[place_of(tests[i], by_response) + 1]++;
    for (size_t place = 1; place < places; place++)
        starts[place] += starts[place - 1];
    for (size_t i = 0; i < count; i++)
        sorted[starts[place_of(tests[i], by_response)]++] = tests[i];
    return OCK_OK;
}

ock_status ock_list_tests(const ock_tests *tests, size_t columns, size_t responses,
                          ock_arena *arena, ock_test_list *list, ock_error *error)
{
    const ock_test *reported = (const ock_test *)tests->reported.data;
    const size_t count = tests->reported.size / sizeof *reported;
    *list = (ock_test_list){count, OCK_NEW_DENSE(arena, const ock_test *, count),
                            OCK_NEW_DENSE(arena, double, count)};
    OCK_CHECK_MEMORY(arena, error);
    bool is_sorted = responses == 1;
    for (size_t i = 0; i < count; i++) {
        list->tests[i] = &reported[i];
        is_sorted &= i == 0 || reported[i - 1].column <= reported[i].column;
    }
    if (is_sorted)
        return OCK_OK;
    OCK_SCOPED(ock_arena, scratch);
    const ock_test **by_column = OCK_NEW_DENSE(&scratch, const ock_test *, count);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_TRY(sort_tests(count, list->tests, false, 2 * columns, by_column, error));
    return sort_tests(count, by_column, true, responses, list->tests, error);
}

/* ---- The table `tests` ---- */

enum {
    TERM,
    N,
    ESTIMATE,
    SE,
    STATISTIC,
    P,
    MINUS_LOG10_P,
    ADJUSTED,
    SIGNIFICANT,
    FIRTH,
    FREQUENCY, /* the bank's details come before this */
    MINOR_COUNT,
    DF,
    RESPONSE,
    FIELDS
};

static const struct {
    const char *name;
    ock_type type;
} fields[FIELDS] = {{"term", OCK_TEXT},          {"n", OCK_INTEGER},
                    {"estimate", OCK_REAL},      {"se", OCK_REAL},
                    {"statistic", OCK_REAL},     {"p", OCK_REAL},
                    {"minus_log10_p", OCK_REAL}, {"adjusted", OCK_REAL},
                    {"significant", OCK_FLAG},   {"firth", OCK_FLAG},
                    {"frequency", OCK_REAL},     {"minor_count", OCK_REAL},
                    {"df", OCK_INTEGER},         {"response", OCK_TEXT}};

/* A field with room for the table's rows, which holds until the next is added; NULL on failure. */
static ock_field *add_field(ock_table *table, const char *name, ock_type type)
{
    double *values = OCK_NEW_DENSE(&table->arena, double, table->rows);
    table->failed |= !values;
    return values ? ock_table_add_field(table, name, type, values) : NULL;
}

/* The value of a label, which is copied on its first use. `known` starts at 0. */
static double use_label(ock_table *table, ock_field *field, const char *label, uint32_t *known)
{
    if (*known == 0) {
        ock_field_add_label(table, field, label, strlen(label));
        *known = (uint32_t)ock_field_label_count(field);
    }
    return *known - 1;
}

/* Adds the values of `source` at these rows, of which OCK_NONE is missing. */
static void gather_field(ock_table *table, const char *name, const ock_field *source,
                         const size_t *rows)
{
    OCK_SCOPED(ock_arena, scratch);
    uint32_t *known = OCK_NEW(&scratch, uint32_t, ock_field_label_count(source));
    ock_field *field = add_field(table, name, source->type);
    table->failed |= scratch.failed;
    for (size_t row = 0; row < table->rows && !table->failed; row++) {
        const double value = rows[row] == OCK_NONE ? NAN : source->values[rows[row]];
        field->values[row] = source->type != OCK_TEXT || isnan(value)
                                 ? value
                                 : use_label(table, field, ock_field_label(source, (size_t)value),
                                             &known[(size_t)value]);
    }
}

static void add_details(ock_table *table, const ock_dataset *data, ock_test_list list)
{
    const ock_table *details = data->bank ? data->bank->details : NULL;
    OCK_SCOPED(ock_arena, scratch);
    size_t *slots = OCK_NEW_DENSE(&scratch, size_t, details ? list.count : 0);
    table->failed |= scratch.failed;
    if (!details || table->failed)
        return;
    for (size_t row = 0; row < list.count; row++) {
        const ock_column *column = &data->columns[list.tests[row]->column];
        slots[row] = column->values ? OCK_NONE : column->slot;
    }
    for (size_t f = 0; f < details->field_count; f++)
        if (!ock_table_find(table, details->fields[f].name))
            gather_field(table, details->fields[f].name, &details->fields[f], slots);
}

static bool has_field(size_t field, const ock_screen_plan *plan, ock_test_list list)
{
    if (field == FREQUENCY || field == MINOR_COUNT)
        return plan->is_variant;
    /* A response of several classes gets joint tests only, which have no estimate. */
    for (size_t m = 0; field == FIRTH && m < plan->response_count; m++)
        if (ock_has_firth(plan->responses[m].family) && plan->responses[m].classes == 0)
            return true;
    for (size_t row = 0; field == DF && row < list.count; row++)
        if (list.tests[row]->flags & OCK_TEST_JOINT)
            return true;
    return field != FIRTH && field != DF;
}

static void put_numbers(double *const *values, size_t row, const ock_test *test, double ploidy,
                        double log_adjusted, double log_level)
{
    const double log_p = test->log_p > 0 ? 0 : test->log_p, alleles = ploidy * test->rows;
    const double numbers[FIELDS] = {
        [N] = test->rows,
        [ESTIMATE] = test->estimate,
        [SE] = test->se,
        [STATISTIC] = test->statistic,
        [P] = exp(log_p),
        [MINUS_LOG10_P] = fabs(log_p) * M_LOG10E,
        [ADJUSTED] = log_adjusted >= 0 ? 1 : exp(log_adjusted),
        [SIGNIFICANT] = log_adjusted <= log_level,
        [FIRTH] = (test->flags & OCK_TEST_FIRTH) != 0,
        [FREQUENCY] = test->alleles / alleles,
        [MINOR_COUNT] = 2 * test->alleles < alleles ? test->alleles : alleles - test->alleles,
        [DF] = test->df,
        [RESPONSE] = test->response};
    for (size_t f = N; f < FIELDS; f++)
        if (values[f])
            values[f][row] = numbers[f];
}

ock_status ock_tabulate_tests(const ock_run_context *run, const ock_screen_request *request,
                              ock_test_list list, ock_table *table, ock_error *error)
{
    const ock_dataset *data = &run->design->data;
    double *values[FIELDS] = {0};
    table->rows = table->capacity = list.count;
    for (size_t f = 0; f < FIELDS; f++) {
        if (f == FREQUENCY)
            add_details(table, data, list);
        ock_field *field = has_field(f, &request->plan, list)
                               ? add_field(table, fields[f].name, fields[f].type)
                               : NULL;
        values[f] = field ? field->values : NULL;
        for (size_t m = 0; field && f == RESPONSE && m < request->response_names.count; m++)
            use_label(table, field, request->response_names.items[m], &(uint32_t){0});
    }
    OCK_SCOPED(ock_arena, scratch);
    uint32_t *known = OCK_NEW(&scratch, uint32_t, 2 * data->column_count);
    OCK_CHECK_MEMORY(&scratch, error);
    const double log_level = log(run->job->level);
    for (size_t row = 0; row < list.count && !table->failed; row++) {
        const ock_test *test = list.tests[row];
        const ock_column *column = &data->columns[test->column];
        const char *name =
            test->flags & OCK_TEST_JOINT ? data->terms[column->term].name : column->name;
        const double ploidy = request->is_haploid && request->is_haploid[test->column] ? 1 : 2;
        put_numbers(values, row, test, ploidy, list.log_adjusted[row], log_level);
        values[TERM][row] =
            use_label(table, &table->fields[TERM], name, &known[place_of(test, false)]);
    }
    OCK_CHECK_MEMORY(table, error);
    return OCK_OK;
}

/* ---- GWAS-SSF ---- */

/* The format has no code for the pseudoautosomal region, which lies on X. */
static double ssf_chromosome(const char *name, size_t autosomes)
{
    static const char *const codes[] = {"X", "Y", "MT"};
    const char *code = ock_chromosome_code(name, autosomes);
    const size_t index =
        ock_names_find((ock_names){OCK_COUNT(codes), codes}, strcmp(code, "XY") == 0 ? "X" : code);
    char *end = NULL;
    const double number = (double)strtoul(code, &end, 10);
    return index != OCK_NONE ? (double)(autosomes + 1 + index) : *end ? NAN : number;
}

static void add_ssf_chromosomes(ock_table *table, const ock_field *source, const size_t *rows,
                                size_t autosomes)
{
    ock_field *field = add_field(table, "chromosome", OCK_INTEGER);
    for (size_t row = 0; field && row < table->rows; row++) {
        const bool repeats = row > 0 && source->values[rows[row]] == source->values[rows[row - 1]];
        field->values[row] = repeats ? field->values[row - 1]
                                     : ssf_chromosome(ock_field_text(source, rows[row]), autosomes);
    }
}

ock_status ock_tabulate_gwas_ssf(const ock_table *tests, size_t autosomes, ock_table *table,
                                 ock_error *error)
{
    const double *p = tests->fields[P].values, *estimates = tests->fields[ESTIMATE].values;
    const ock_field *chromosomes = ock_table_find(tests, "chromosome");
    OCK_SCOPED(ock_arena, scratch);
    size_t *rows = OCK_NEW_DENSE(&scratch, size_t, tests->rows);
    OCK_CHECK_MEMORY(&scratch, error);
    bool underflows = false;
    for (size_t row = 0; row < tests->rows; row++)
        if (!isnan(estimates[row]) && !isnan(chromosomes->values[row])) {
            rows[table->rows++] = row;
            underflows |= p[row] < DBL_MIN;
        }
    table->capacity = table->rows;
    const char *const names[][2] = {
        {"base_pair_location", "position"},
        {"effect_allele", "allele"},
        {"other_allele", "other_allele"},
        {"beta", "estimate"},
        {"standard_error", "se"},
        {"effect_allele_frequency", "frequency"},
        {underflows ? "neg_log_10_p_value" : "p_value", underflows ? "minus_log10_p" : "p"},
        {"n", "n"},
        {"name", "term"}};
    add_ssf_chromosomes(table, chromosomes, rows, autosomes);
    for (size_t f = 0; f < OCK_COUNT(names); f++)
        gather_field(table, names[f][0], ock_table_find(tests, names[f][1]), rows);
    OCK_CHECK_MEMORY(table, error);
    return OCK_OK;
}
