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

/* Sets `count` values from those of `source` at these rows, of which OCK_NONE is missing. `known`
 * is by the source's label. */
static void gather(ock_table *table, ock_field *field, const ock_field *source, uint32_t *known,
                   const size_t *rows, size_t count, double *values)
{
    for (size_t i = 0; i < count; i++) {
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
    OCK_SCOPED(ock_arena, scratch);
    uint32_t *known = OCK_NEW(&scratch, uint32_t, ock_field_label_count(source));
    ock_field *field = add_field(table, name, source->type);
    table->failed |= scratch.failed;
    if (!table->failed)
        gather(table, field, source, known, rows, table->rows, field->values);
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
enum { CHUNK = 200 };

/* A field of the bank's details, and its copy in the table. */
typedef struct {
    const ock_field *source;
    size_t place;
    uint32_t *known;
} detail;

typedef struct {
    const ock_dataset *data;
    const bool *is_haploid;
    double log_level;
    ock_table *table;
    double *values[FIELDS]; /* NULL where the table lacks the field */
    uint32_t *known_terms;
    size_t detail_count;
    detail *details;
    double numbers[FIELDS][CHUNK];
    size_t slots[CHUNK];
} tabulator;

static void add_details(tabulator *self, ock_arena *scratch)
{
    const ock_table *details = self->data->bank ? self->data->bank->details : NULL;
    self->details = OCK_NEW(scratch, detail, ock_table_fields(details));
    for (size_t f = 0; self->details && f < ock_table_fields(details); f++) {
        const ock_field *source = &details->fields[f];
        if (ock_table_find(self->table, source->name))
            continue;
        self->details[self->detail_count++] =
            (detail){source, self->table->field_count,
                     OCK_NEW(scratch, uint32_t, ock_field_label_count(source))};
        add_field(self->table, source->name, source->type);
    }
}

static void take_test(tabulator *self, size_t i, const ock_test *test, double log_adjusted)
{
    const ock_column *column = &self->data->columns[test->column];
    const char *name =
        test->flags & OCK_TEST_JOINT ? self->data->terms[column->term].name : column->name;
    const double ploidy = self->is_haploid && self->is_haploid[test->column] ? 1 : 2;
    const double log_p = test->log_p > 0 ? 0 : test->log_p, alleles = ploidy * test->rows;
    const double numbers[FIELDS] = {
        [TERM] = use_label(self->table, &self->table->fields[TERM], name,
                           &self->known_terms[place_of(test, false)]),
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
        [MINOR_COUNT] =
            test->alleles < alleles - test->alleles ? test->alleles : alleles - test->alleles,
        [DF] = test->df,
        [RESPONSE] = test->response};
#pragma GCC unroll 16
    for (size_t f = 0; f < FIELDS; f++)
        self->numbers[f][i] = numbers[f];
    self->slots[i] = column->values ? OCK_NONE : column->slot;
}

static void fill_chunk(tabulator *self, const ock_test_list *list, size_t first)
{
    const size_t count = ock_min(CHUNK, list->count - first);
    for (size_t i = 0; i < count; i++)
        take_test(self, i, ock_listed_test(list, first + i), list->log_adjusted[first + i]);
    for (size_t f = 0; f < FIELDS; f++)
        if (self->values[f])
            memcpy(self->values[f] + first, self->numbers[f], count * sizeof(double));
    for (const detail *d = self->details; d != self->details + self->detail_count; d++) {
        ock_field *field = &self->table->fields[d->place];
        gather(self->table, field, d->source, d->known, self->slots, count, field->values + first);
    }
}

ock_status ock_tabulate_tests(const ock_run_context *run, const ock_screen_request *request,
                              ock_test_list list, ock_table *table, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    const ock_dataset *data = &run->design->data;
    tabulator self = {data, request->is_haploid, log(run->job->level), table,
                      .known_terms = OCK_NEW_DENSE(&scratch, uint32_t, 2 * data->column_count)};
    table->rows = table->capacity = list.count;
    for (size_t f = 0; f < FIELDS; f++) {
        if (f == FREQUENCY)
            add_details(&self, &scratch);
        ock_field *field = has_field(f, &request->plan, list)
                               ? add_field(table, fields[f].name, fields[f].type)
                               : NULL;
        self.values[f] = field ? field->values : NULL;
        for (size_t m = 0; field && f == RESPONSE && m < request->response_names.count; m++)
            use_label(table, field, request->response_names.items[m], &(uint32_t){0});
    }
    OCK_CHECK_MEMORY(&scratch, error);
    for (size_t first = 0; first < list.count && !table->failed; first += CHUNK)
        fill_chunk(&self, &list, first);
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
