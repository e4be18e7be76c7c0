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

/* A stable counting sort. */
static ock_status sort_tests(ock_test_list *list, bool by_response, size_t places, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    size_t *starts = OCK_NEW_DENSE(&scratch, size_t, places + 1);
    const ock_test **tests = OCK_NEW_DENSE(&scratch, const ock_test *, list->count);
    OCK_CHECK_MEMORY(&scratch, error);
    for (size_t i = 0; i < list->count; i++) {
        tests[i] = ock_listed_test(list, i);
        starts[place_of(tests[i], by_response) + 1]++;
    }
    for (size_t place = 1; place < places; place++)
        starts[place] += starts[place - 1];
    for (size_t i = 0; i < list->count; i++)
        list->tests[starts[place_of(tests[i], by_response)]++] = tests[i];
    return OCK_OK;
}

/* Whether the tests of each response come by column. `last` is zeroed, by response. */
static bool take_stock(const ock_test *tests, uint32_t *last, ock_test_list *list)
{
    bool ascends = true;
    for (size_t i = 0; i < list->count; i++) {
        const ock_test *test = &tests[i];
        list->tests[i] = test;
        list->has_joint |= (test->flags & OCK_TEST_JOINT) != 0;
        list->by_firth += (test->flags & OCK_TEST_FIRTH) != 0;
        ascends &= last[test->response] <= test->column;
        last[test->response] = test->column;
    }
    return ascends;
}

ock_status ock_list_tests(const ock_tests *tests, size_t columns, size_t responses,
                          ock_arena *arena, ock_test_list *list, ock_error *error)
{
    const size_t count = tests->reported.size / sizeof(ock_test);
    *list = (ock_test_list){.count = count,
                            .tests = OCK_NEW_DENSE(arena, const ock_test *, count),
                            .log_adjusted = OCK_NEW_DENSE(arena, double, count)};
    uint32_t *last = OCK_NEW(arena, uint32_t, responses);
    OCK_CHECK_MEMORY(arena, error);
    if (!take_stock((const ock_test *)tests->reported.data, last, list))
        OCK_TRY(sort_tests(list, false, 2 * columns, error));
    return responses > 1 ? sort_tests(list, true, responses, error) : OCK_OK;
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

/* A field with room for the table's capacity, which holds until the next is added; NULL on failure.
 */
static ock_field *add_field(ock_table *table, const char *name, ock_type type)
{
    double *values = OCK_NEW_DENSE(&table->arena, double, table->capacity);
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

/* The values of `source` at these rows, of which OCK_NONE is missing, with their labels in `field`.
 */
static void gather(ock_table *table, ock_field *field, const ock_field *source, const size_t *rows,
                   size_t count, double *values)
{
    OCK_SCOPED(ock_arena, scratch);
    uint32_t *known = OCK_NEW(&scratch, uint32_t, ock_field_label_count(source));
    table->failed |= scratch.failed || !values;
    for (size_t i = 0; i < count && !table->failed; i++) {
        const double value = rows[i] == OCK_NONE ? NAN : source->values[rows[i]];
        const bool is_label = source->type == OCK_TEXT && !isnan(value);
        const size_t label = is_label ? (size_t)(int64_t)value : 0;
        values[i] = !is_label ? value
                    : known[label]
                        ? known[label] - 1
                        : use_label(table, field, ock_field_label(source, label), &known[label]);
    }
}

static void gather_field(ock_table *table, const char *name, const ock_field *source,
                         const size_t *rows)
{
    ock_field *field = add_field(table, name, source->type);
    if (field)
        gather(table, field, source, rows, table->rows, field->values);
}

static bool has_field(size_t field, const ock_screen_plan *plan, ock_test_list list)
{
    if (field == FREQUENCY || field == MINOR_COUNT)
        return plan->is_variant;
    /* A response of several classes gets joint tests only, which have no estimate. */
    for (size_t m = 0; field == FIRTH && m < plan->response_count; m++)
        if (ock_has_firth(plan->responses[m].family) && plan->responses[m].classes == 0)
            return true;
    return field == DF ? list.has_joint : field != FIRTH;
}

/* The table is filled this many rows at a time, a field after another. Its fields start on huge
 * pages, so a row of them would crowd one set of the cache. */
enum { CHUNK = 192 };

/* It needs nothing of the run's inputs. A term's number is that of its label. */
typedef struct {
    ock_row_source source;
    ock_test_list list;
    double log_level;
    double *values[FIELDS]; /* NULL where the table lacks the field */
    size_t term_count;
    uint32_t *terms;                   /* by place_of: one more than the term's number */
    bool *is_haploid;                  /* by term */
    size_t first_detail, detail_count; /* the table's fields that are the bank's */
    double **details;                  /* their values, by term */
    double numbers[FIELDS][CHUNK + 1];
} tabulator;

/* Labels the terms that have a test. `slots` gets their places in the bank. */
static void number_terms(tabulator *self, const ock_dataset *data, const bool *is_haploid,
                         ock_table *table, size_t *slots)
{
    for (size_t row = 0; row < self->list.count && !table->failed; row++) {
        const ock_test *test = ock_listed_test(&self->list, row);
        uint32_t *known = &self->terms[place_of(test, false)];
        if (*known)
            continue;
        const ock_column *column = &data->columns[test->column];
        use_label(table, &table->fields[TERM],
                  test->flags & OCK_TEST_JOINT ? data->terms[column->term].name : column->name,
                  known);
        self->is_haploid[self->term_count] = is_haploid && is_haploid[test->column];
        slots[self->term_count++] = column->values ? OCK_NONE : column->slot;
    }
}

static void add_details(tabulator *self, const ock_table *details, const size_t *slots,
                        ock_table *table, ock_arena *arena)
{
    self->first_detail = table->field_count;
    self->details = OCK_NEW(arena, double *, ock_table_fields(details));
    for (size_t f = 0; self->details && f < ock_table_fields(details); f++) {
        const ock_field *source = &details->fields[f];
        ock_field *field = ock_table_find(table, source->name)
                               ? NULL
                               : add_field(table, source->name, source->type);
        if (!field)
            continue;
        double *values = OCK_NEW_DENSE(arena, double, self->term_count);
        gather(table, field, source, slots, self->term_count, values);
        self->details[self->detail_count++] = values;
    }
}

static void take_test(tabulator *self, size_t i, const ock_test *test, double log_adjusted)
{
    const uint32_t term = self->terms[place_of(test, false)] - 1;
    const double log_p = test->log_p > 0 ? 0 : test->log_p;
    const double alleles = (self->is_haploid[term] ? 1.0 : 2.0) * test->rows;
    const double others = alleles - test->alleles;
    const double numbers[FIELDS] = {[TERM] = term,
                                    [N] = test->rows,
                                    [ESTIMATE] = test->estimate,
                                    [SE] = test->se,
                                    [STATISTIC] = test->statistic,
                                    [P] = exp(log_p),
                                    [MINUS_LOG10_P] = fabs(log_p) * M_LOG10E,
                                    [ADJUSTED] = log_adjusted >= 0 ? 1 : exp(log_adjusted),
                                    [SIGNIFICANT] = log_adjusted <= self->log_level,
                                    [FIRTH] = (test->flags & OCK_TEST_FIRTH) != 0,
                                    [FREQUENCY] = test->alleles / alleles,
                                    [MINOR_COUNT] = test->alleles < others ? test->alleles : others,
                                    [DF] = test->df,
                                    [RESPONSE] = test->response};
#pragma GCC unroll 16
    for (size_t f = 0; f < FIELDS; f++)
        self->numbers[f][i] = numbers[f];
}

/* Puts a chunk of the tests from `first` in the table's rows from `row`, and returns how many. */
static size_t fill_chunk(tabulator *self, const ock_table *table, size_t first, size_t row)
{
    const size_t count = ock_min(CHUNK, self->list.count - first);
    for (size_t i = 0; i < count; i++)
        take_test(self, i, ock_listed_test(&self->list, first + i),
                  self->list.log_adjusted[first + i]);
    for (size_t f = 0; f < FIELDS; f++)
        if (self->values[f])
            memcpy(self->values[f] + row, self->numbers[f], count * sizeof(double));
    for (size_t d = 0; d < self->detail_count; d++) {
        double *values = table->fields[self->first_detail + d].values + row;
        for (size_t i = 0; i < count; i++)
            values[i] = self->details[d][(int64_t)self->numbers[TERM][i]];
    }
    return count;
}

/* The tabulator lies in `arena`. NULL when memory has run out. */
static tabulator *lay_out(const ock_run_context *run, const ock_screen_request *request,
                          ock_test_list list, ock_table *table, ock_arena *arena)
{
    const ock_dataset *data = &run->design->data;
    const size_t most_terms = ock_min(list.count, 2 * data->column_count);
    OCK_SCOPED(ock_arena, scratch);
    size_t *slots = OCK_NEW_DENSE(&scratch, size_t, most_terms);
    tabulator *self = OCK_NEW(arena, tabulator, 1);
    if (!self || !slots)
        return NULL;
    self->list = list;
    self->log_level = log(run->job->level);
    self->terms = OCK_NEW_DENSE(arena, uint32_t, 2 * data->column_count);
    self->is_haploid = OCK_NEW(arena, bool, most_terms);
    for (size_t f = 0; f < FIELDS && !arena->failed; f++) {
        if (f == FREQUENCY)
            add_details(self, data->bank ? data->bank->details : NULL, slots, table, arena);
        ock_field *field = has_field(f, &request->plan, list)
                               ? add_field(table, fields[f].name, fields[f].type)
                               : NULL;
        self->values[f] = field ? field->values : NULL;
        if (field && f == TERM)
            number_terms(self, data, request->is_haploid, table, slots);
    }
    for (size_t m = 0; self->values[RESPONSE] && m < request->response_names.count; m++)
        use_label(table, ock_table_find(table, "response"), request->response_names.items[m],
                  &(uint32_t){0});
    return arena->failed || table->failed ? NULL : self;
}

ock_status ock_tabulate_tests(const ock_run_context *run, const ock_screen_request *request,
                              ock_test_list list, ock_table *table, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    table->rows = table->capacity = list.count;
    tabulator *self = lay_out(run, request, list, table, &scratch);
    if (!self)
        return OCK_NO_MEMORY(error);
    for (size_t first = 0; first < list.count;)
        first += fill_chunk(self, table, first, first);
    return OCK_OK;
}

static size_t fill_on_demand(ock_row_source *source, const ock_table *table, size_t first)
{
    return fill_chunk((tabulator *)source, table, first, 0);
}

ock_status ock_defer_tests(const ock_run_context *run, const ock_screen_request *request,
                           ock_test_list list, ock_tests *tests, ock_arena *arena, ock_table *table,
                           ock_error *error)
{
    table->capacity = CHUNK;
    tabulator *self = lay_out(run, request, list, table, arena);
    if (!self)
        return OCK_NO_MEMORY(error);
    self->source = (ock_row_source){fill_on_demand, tests->reported};
    tests->reported = (ock_buffer){0};
    table->source = &self->source;
    ock_arena_adopt(&table->arena, arena);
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
