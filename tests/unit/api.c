/* The public C interface, as a language binding uses it. */
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#include "api/data.h"
#include "job/job.h"
#include "support/check.h"

static const double x[] = {1, 2, 3, 4, 5, 6}, y[] = {2, 1, 4, 3, 6, 5};
static const double slope = 14.5 / 17.5;
static char path[] = "/tmp/ockham-api-XXXXXX";

static ock_job *job_on_columns(const char *command)
{
    ock_job *job = ock_job_create();
    assert_ok(ock_job_set(job, "command", command, &test_error));
    assert_ok(ock_job_add_column(job, "x", x, OCK_COUNT(x), &test_error));
    assert_ok(ock_job_add_column(job, "y", y, OCK_COUNT(y), &test_error));
    return job;
}

static void predict_takes_columns_in_memory(void **state)
{
    (void)state;
    ock_job *fit = job_on_columns("fit"), *predict = job_on_columns("predict");
    ock_result *result = NULL;
    assert_ok(ock_job_set(fit, "response", "y", &test_error));
    assert_ok(ock_job_set(fit, "output", path, &test_error));
    assert_ok(ock_run(fit, &result, &test_error));
    ock_result_destroy(result);
    assert_ok(ock_job_set(predict, "result", path, &test_error));
    assert_ok(ock_run(predict, &result, &test_error));
    const ock_table *table = NULL;
    assert_ok(ock_result_table(result, "predictions", &table, &test_error));
    for (size_t row = 0; row < OCK_COUNT(x); row++)
        assert_close(ock_table_number(table, "prediction", row), 3.5 + slope * (x[row] - 3.5),
                     1e-12);
    ock_result_destroy(result);
    ock_job_destroy(fit);
    ock_job_destroy(predict);
}

static void commands_refuse_data_they_cannot_use_or_lack(void **state)
{
    (void)state;
    static const char *const without[] = {"simulate", "show", "report", "sbatch"};
    static const char *const with[] = {"fit",    "subset",    "step",    "lasso",  "ridge",
                                       "screen", "stability", "compare", "predict"};
    ock_result *result = NULL;
    for (size_t c = 0; c < OCK_COUNT(without); c++) {
        ock_job *job = job_on_columns(without[c]);
        assert_refused(ock_run(job, &result, &test_error), "takes no data from memory");
        ock_job_destroy(job);
    }
    for (size_t c = 0; c < OCK_COUNT(with); c++) {
        ock_job *job = ock_job_create();
        assert_ok(ock_job_set(job, "command", with[c], &test_error));
        assert_refused(ock_run(job, &result, &test_error), "needs its");
        ock_job_destroy(job);
    }
}

static ock_strided_array vector_of(const void *values, ock_element_type type, size_t size)
{
    return (ock_strided_array){values, type, OCK_COUNT(x), 1, (ptrdiff_t)size, 0};
}

static ock_data *data_with_response(void)
{
    ock_data *data = ock_data_create();
    const ock_strided_array response = vector_of(y, OCK_ELEMENT_DOUBLE, sizeof *y);
    assert_ok(ock_data_add_matrix(data, (const char *[]){"y"}, &response, &test_error));
    return data;
}

/* `options` holds keys and values in turn, and ends in NULL. */
static ock_job *job_of(const ock_data *data, const char *const *options)
{
    ock_job *job = ock_job_create();
    for (; *options; options += 2)
        assert_ok(ock_job_set(job, options[0], options[1], &test_error));
    assert_ok(ock_job_set_data(job, "data", data, &test_error));
    return job;
}

#define JOB(data, ...) job_of((data), (const char *[]){"command", __VA_ARGS__, NULL})

/* Takes over the job. */
static ock_result *run(ock_job *job)
{
    ock_context *context = ock_context_create();
    ock_result *result = NULL;
    assert_ok(ock_run_in(context, job, &result, &test_error));
    ock_context_destroy(context);
    ock_job_destroy(job);
    return result;
}

static const ock_table *table_of(const ock_result *result, const char *name)
{
    const ock_table *table = NULL;
    assert_ok(ock_result_table(result, name, &table, &test_error));
    return table;
}

static size_t row_of(const ock_table *table, const char *field, const char *text)
{
    size_t row = 0;
    while (row < ock_table_rows(table) && strcmp(ock_table_text(table, field, row), text) != 0)
        row++;
    require(row < ock_table_rows(table), "no row has %s\n", text);
    return row;
}

static double estimate(const ock_result *result, const char *term)
{
    const ock_table *table = table_of(result, "coefficients");
    return ock_table_number(table, "estimate", row_of(table, "term", term));
}

static void every_type_and_layout_gives_the_same_fit(void **state)
{
    (void)state;
    static const float floats[] = {1, 2, 3, 4, 5, 6};
    static const int64_t longs[] = {1, 2, 3, 4, 5, 6};
    static const int32_t interleaved[] = {1, 9, 2, 9, 3, 9, 4, 9, 5, 9, 6, 9};
    static const int16_t reversed[] = {6, 5, 4, 3, 2, 1};
    static const int8_t bytes[] = {1, 2, 3, 4, 5, 6};
    char unaligned[sizeof x + 1];
    memcpy(unaligned + 1, x, sizeof x);
    const ock_strided_array arrays[] = {vector_of(floats, OCK_ELEMENT_FLOAT, 4),
                                        vector_of(longs, OCK_ELEMENT_INT64, 8),
                                        vector_of(interleaved, OCK_ELEMENT_INT32, 8),
                                        {reversed + 5, OCK_ELEMENT_INT16, 6, 1, -2, 0},
                                        vector_of(bytes, OCK_ELEMENT_INT8, 1),
                                        vector_of(bytes, OCK_ELEMENT_UINT8, 1),
                                        vector_of(unaligned + 1, OCK_ELEMENT_DOUBLE, 8)};
    for (size_t a = 0; a < OCK_COUNT(arrays); a++) {
        ock_data *data = data_with_response();
        assert_ok(ock_data_add_matrix(data, NULL, &arrays[a], &test_error));
        ock_result *result = run(JOB(data, "fit", "y", "y"));
        assert_close(estimate(result, "x1"), slope, 1e-12);
        ock_result_destroy(result);
        ock_data_destroy(data);
    }
}

static void columns_of_doubles_are_borrowed_and_rows_transposed(void **state)
{
    (void)state;
    enum { ROWS = 300, COLUMNS = 70 }; /* past a tile each way */
    static double matrix[ROWS * COLUMNS];
    for (size_t i = 0; i < OCK_COUNT(matrix); i++)
        matrix[i] = (double)i;
    const ock_strided_array by_column = {matrix, OCK_ELEMENT_DOUBLE, ROWS, COLUMNS, 8, 8L * ROWS};
    const ock_strided_array by_row = {matrix, OCK_ELEMENT_DOUBLE, ROWS, COLUMNS, 8L * COLUMNS, 8};
    ock_data *data = ock_data_create();
    assert_ok(ock_data_add_matrix(data, NULL, &by_column, &test_error));
    assert_ok(ock_data_add_matrix(data, NULL, &by_row, &test_error));
    for (size_t j = 0; j < COLUMNS; j++) {
        assert_ptr_equal(ock_table_values(&data->frame.table, j), matrix + j * ROWS);
        for (size_t i = 0; i < ROWS; i++)
            assert_true(ock_table_values(&data->frame.table, COLUMNS + j)[i] ==
                        matrix[i * COLUMNS + j]);
    }
    ock_data_destroy(data);
}

static void factors_keep_their_order_and_text_is_sorted(void **state)
{
    (void)state;
    static const int32_t codes[] = {2, 2, 3, 3, 3, INT32_MIN};
    static const char *const levels[] = {"unused", "yes", "no"};
    static const char *const texts[] = {"b", "b", "a", "a", "a", NULL};
    static const uint8_t flags[] = {0, 0, 7, 1, 1, 1};
    const ock_factor_column factor = {vector_of(codes, OCK_ELEMENT_INT32, 4), 1, levels, 3};
    const ock_strided_array logical = vector_of(flags, OCK_ELEMENT_UINT8, 1);
    ock_data *data = data_with_response();
    assert_ok(ock_data_add_factor(data, "f", &factor, &test_error));
    assert_ok(ock_data_add_text(data, "t", texts, OCK_COUNT(texts), &test_error));
    assert_ok(ock_data_add_flags(data, "l", &logical, &test_error));
    const struct {
        const char *column, *term;
        double difference, rows;
    } cases[] = {
        {"f", "fno", 13. / 3 - 1.5, 5}, {"t", "tb", 1.5 - 13. / 3, 5}, {"l", "lTRUE", 3, 6}};
    for (size_t c = 0; c < OCK_COUNT(cases); c++) {
        ock_result *result = run(JOB(data, "fit", "y", "y", "use", cases[c].column));
        assert_close(estimate(result, cases[c].term), cases[c].difference, 1e-12);
        assert_true(ock_result_number(result, "n") == cases[c].rows);
        ock_result_destroy(result);
    }
    ock_data_destroy(data);
}

static ock_data *data_with_x(void)
{
    ock_data *data = data_with_response();
    const ock_strided_array column = vector_of(x, OCK_ELEMENT_DOUBLE, sizeof *x);
    assert_ok(ock_data_add_matrix(data, NULL, &column, &test_error));
    return data;
}

static void test_rows_and_penalty_factors_come_from_memory(void **state)
{
    (void)state;
    ock_data *data = data_with_x(), *penalties = ock_data_create();
    const ock_strided_array half = {&(double){0.5}, OCK_ELEMENT_DOUBLE, 1, 1, 8, 0};
    assert_ok(ock_data_add_matrix(penalties, NULL, &half, &test_error));
    ock_job *job = JOB(data, "fit", "y", "y");
    assert_ok(ock_job_set_data(job, "test", data, &test_error));
    ock_result *result = run(job);
    assert_close(ock_result_number(result, "test_error"), (17.5 - slope * 14.5) / 6, 1e-12);
    ock_result_destroy(result);
    job = JOB(data, "lasso", "y", "y", "lambda", "0.5", "criterion", "bic");
    assert_ok(ock_job_set_data(job, "penalty_factors", penalties, &test_error));
    result = run(job);
    assert_true(estimate(result, "x1") > 0 && estimate(result, "x1") < slope);
    ock_result_destroy(result);
    job = JOB(data, "lasso", "y", "y");
    assert_ok(ock_job_set_data(job, "penalty_factors", data, &test_error));
    assert_refused(ock_run(job, &result, &test_error), "is not a predictor");
    ock_job_destroy(job);
    ock_data_destroy(penalties);
    ock_data_destroy(data);
}

static void assert_predicts(const ock_result *model, const ock_data *data)
{
    ock_job *job = JOB(data, "predict");
    assert_ok(ock_job_set_result(job, model, &test_error));
    ock_result *result = run(job);
    const ock_table *table = table_of(result, "predictions");
    assert_string_equal(ock_table_field_name(table, 1), "prediction");
    for (size_t row = 0; row < OCK_COUNT(x); row++)
        assert_close(ock_table_values(table, 1)[row], 3.5 + slope * (x[row] - 3.5), 1e-12);
    ock_result_destroy(result);
}

static void a_result_predicts_from_memory_from_bytes_and_from_a_file(void **state)
{
    (void)state;
    ock_data *data = data_with_x();
    ock_result *model = run(JOB(data, "fit", "y", "y")), *copy = NULL;
    ock_result *other = run(JOB(data, "fit", "y", "x1"));
    assert_predicts(model, data);
    void *bytes = NULL;
    size_t size = 0;
    assert_ok(ock_result_to_bytes(model, &bytes, &size, &test_error));
    assert_ok(ock_result_from_bytes(bytes, size, &copy, &test_error));
    assert_predicts(copy, data);
    assert_string_equal(ock_result_text(copy), ock_result_text(model));
    assert_string_equal(ock_result_job(copy), ock_result_job(model));
    ock_result_destroy(copy);
    assert_refused(ock_result_from_bytes(bytes, 4, &copy, &test_error), "the saved result is not");
    ((char *)bytes)[size / 2] ^= 1;
    assert_refused(ock_result_from_bytes(bytes, size, &copy, &test_error), "damaged");
    assert_null(copy);
    ock_free(bytes);
    assert_ok(ock_result_save(model, path, 1, &test_error));
    assert_refused(ock_result_save(other, path, 0, &test_error), "overwrite");
    assert_ok(ock_result_load(path, &copy, &test_error));
    assert_predicts(copy, data);
    ock_result_destroy(copy);
    ock_result_destroy(other);
    ock_result_destroy(model);
    ock_data_destroy(data);
}

static void a_sparse_matrix_gives_what_its_dense_form_does(void **state)
{
    (void)state;
    static const double dense[] = {0, 0, 3, 0, 5, 6, 0, 0, 0, 0, 0, 0, 1, 0, 0, 2, 0, 0};
    static const double doubles[] = {3, 5, 6, 1, 2};
    static const int8_t bytes[] = {3, 5, 6, 1, 2};
    static const int32_t starts[] = {0, 3, 3, 5}, rows[] = {2, 4, 5, 0, 3};
    static const int64_t long_starts[] = {0, 3, 3, 5}, long_rows[] = {2, 4, 5, 0, 3};
    const ock_compressed_columns forms[] = {
        {6, 3, 5, starts, rows, OCK_ELEMENT_INT32, doubles, OCK_ELEMENT_DOUBLE},
        {6, 3, 5, long_starts, long_rows, OCK_ELEMENT_INT64, bytes, OCK_ELEMENT_INT8}};
    ock_data *plain = data_with_response();
    const ock_strided_array matrix = {dense, OCK_ELEMENT_DOUBLE, 6, 3, 8, 48};
    assert_ok(ock_data_add_matrix(plain, NULL, &matrix, &test_error));
    static const char *const commands[] = {"fit", "subset", "step", "lasso", "ridge"};
    for (size_t c = 0; c < OCK_COUNT(commands); c++) {
        ock_data *data = data_with_response();
        assert_ok(ock_data_add_sparse(data, NULL, &forms[c % 2], &test_error));
        const ock_nonzeros first = data->frame.bank->nonzeros(data->frame.bank, 0);
        assert_true(c % 2 || (first.rows == rows && first.values == doubles));
        ock_result *expected = run(JOB(plain, commands[c], "y", "y", "criterion", "aic"));
        ock_result *result = run(JOB(data, commands[c], "y", "y", "criterion", "aic"));
        assert_close(estimate(result, "x1"), estimate(expected, "x1"), 1e-7);
        assert_refused(ock_data_add_sparse(data, NULL, forms, &test_error), "already");
        ock_result_destroy(expected);
        ock_result_destroy(result);
        ock_data_destroy(data);
    }
    ock_compressed_columns bad = forms[1];
    bad.row_indices = (const int64_t[]){2, 4, 5 + (1LL << 32), 0, 3};
    assert_refused(ock_data_add_sparse(plain, NULL, &bad, &test_error), "beyond");
    bad.entries = 4;
    assert_refused(ock_data_add_sparse(plain, NULL, &bad, &test_error), "4 entries");
    bad = forms[0];
    bad.values = (const double[]){3, 5, 6, 1, NAN};
    assert_refused(ock_data_add_sparse(plain, NULL, &bad, &test_error), "row 4, column \"x3\"");
    ock_data_destroy(plain);
}

static void tables_and_options_are_listed(void **state)
{
    (void)state;
    ock_result *description = NULL;
    assert_ok(ock_describe_commands(&description, &test_error));
    const ock_table *options = ock_result_table_at(description, 1);
    assert_string_equal(ock_table_name(options), "options");
    assert_null(ock_result_table_at(description, 2));
    const size_t row = row_of(options, "name", "direction");
    assert_string_equal(ock_table_text(options, "choices", row), "forward,backward,both");
    assert_string_equal(ock_table_text(options, "default", row), "both");
    assert_string_equal(ock_table_labels(options, 1)[(size_t)ock_table_values(options, 1)[row]],
                        "word");
    assert_true(ock_table_values(options, 1)[row] < (double)ock_table_label_count(options, 1));
    ock_result_destroy(description);
}

static void the_job_file_repeats_the_job(void **state)
{
    (void)state;
    static const char *const awkward[] = {"a, b", "\"c\": #d"};
    ock_job *job = JOB(NULL, "lasso", "data", "some.csv", "alpha", "0.25"),
            *again = ock_job_create();
    assert_ok(ock_job_set_list(job, "keep", awkward, OCK_COUNT(awkward), &test_error));
    char *text = NULL;
    assert_ok(ock_job_to_yaml(job, &text, &test_error));
    FILE *file = fopen(path, "w");
    require(file, "cannot write %s\n", path);
    fputs(text, file);
    fclose(file);
    assert_ok(ock_job_load(again, path, &test_error));
    assert_true(again->command == OCK_LASSO && again->alpha == 0.25);
    assert_int_equal(again->roles.keep.count, 2);
    assert_string_equal(again->roles.keep.items[0], awkward[0]);
    assert_string_equal(again->roles.keep.items[1], awkward[1]);
    assert_non_null(strstr(text, "data: \"/"));
    ock_free(text);
    ock_job_destroy(again);
    ock_job_destroy(job);
}

static void arguments_are_checked(void **state)
{
    (void)state;
    ock_data *data = data_with_response();
    ock_job *job = ock_job_create();
    ock_result *result = NULL;
    ock_error *error = &test_error;
    assert_int_equal(ock_job_set(NULL, "command", "fit", NULL), OCK_USAGE);
    assert_int_equal(ock_job_set(job, "nosuch", "1", NULL), OCK_USAGE);
    assert_refused(ock_job_set(job, "command", NULL, error), "ock_job_set");
    assert_refused(ock_job_load(job, NULL, error), "ock_job_load");
    assert_refused(ock_job_set_list(job, "keep", (const char *[]){NULL}, 1, error), "NULL");
    assert_refused(ock_job_set_data(job, "output", data, error), "no data from memory");
    assert_refused(ock_run(NULL, &result, error), "ock_run");
    assert_refused(ock_run_in(NULL, job, &result, error), "ock_run_in");
    assert_refused(ock_result_save(NULL, path, 1, error), "ock_result_save");
    ock_strided_array array = {x, OCK_ELEMENT_DOUBLE, 5, 1, 8, 0};
    assert_refused(ock_data_add_matrix(data, NULL, &array, error), "has 5 rows");
    array.rows = (size_t)1 << 31;
    assert_refused(ock_data_add_matrix(data, NULL, &array, error), "the limit");
    array.rows = 6;
    assert_refused(ock_data_add_flags(data, "\xff", &array, error), "UTF-8");
    ock_factor_column factor = {array, 1, (const char *[]){"a", "b", "a"}, 2};
    assert_refused(ock_data_add_factor(data, "f", &factor, error), "row 3");
    factor.level_count = 3;
    assert_refused(ock_data_add_factor(data, "f", &factor, error), "twice");
    const ock_table *table = &data->frame.table;
    assert_int_equal(ock_table_fields(table), 1);
    assert_true(!ock_table_field_name(table, 1) && !ock_table_values(table, 1));
    assert_true(!ock_table_labels(NULL, 0) && !ock_table_text(table, NULL, 0));
    assert_true(isnan(ock_result_number(NULL, "n")) && !ock_result_table_at(NULL, 0));
    ock_job_destroy(job);
    ock_data_destroy(data);
}

static void messages_are_reworded_for_a_call(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"try --max-size 3, or --family poisson.", "try max_size=3, or family=\"poisson\".",
         "try max_size = 3, or family = \"poisson\"."},
        {"--keep names \" --top\"; pass --drop age or --overwrite",
         "`keep` names \" --top\"; pass drop=\"age\" or overwrite=True",
         "`keep` names \" --top\"; pass drop = \"age\" or overwrite = TRUE"},
        {"with --drop b --missing mean, or --drop a",
         "with drop=\"b\", missing=\"mean\", or drop=\"a\"",
         "with drop = \"b\", missing = \"mean\", or drop = \"a\""},
        {"--lambda, --method; check -y", "`lambda_`, `method`; check `y`",
         "`lambda`, `selector`; check `y`"},
        {"(more: --table path) --hierarchy=false", "(more: tables[\"path\"]) hierarchy=False",
         "(more: $tables$path) hierarchy = FALSE"},
        {"try `ockham stability`", "try ockham.stability()", "try method = \"stability\""},
        {"plink2 --keep -1 --unknown `ockham", "plink2 --keep -1 --unknown `ockham",
         "plink2 --keep -1 --unknown `ockham"}};
    for (size_t i = 0; i < OCK_COUNT(cases); i++)
        for (ock_language language = 0; language <= OCK_LANGUAGE_R; language++) {
            char *text = NULL;
            assert_ok(ock_reword(cases[i][0], language, &text, &test_error));
            assert_string_equal(text, cases[i][1 + language]);
            ock_free(text);
        }
}

int main(void)
{
    setlocale(LC_ALL, ""); /* tests/cli/test_platform.py gives it one with a decimal comma */
    close(mkstemp(path));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(predict_takes_columns_in_memory),
        cmocka_unit_test(commands_refuse_data_they_cannot_use_or_lack),
        cmocka_unit_test(every_type_and_layout_gives_the_same_fit),
        cmocka_unit_test(columns_of_doubles_are_borrowed_and_rows_transposed),
        cmocka_unit_test(factors_keep_their_order_and_text_is_sorted),
        cmocka_unit_test(test_rows_and_penalty_factors_come_from_memory),
        cmocka_unit_test(a_result_predicts_from_memory_from_bytes_and_from_a_file),
        cmocka_unit_test(a_sparse_matrix_gives_what_its_dense_form_does),
        cmocka_unit_test(tables_and_options_are_listed),
        cmocka_unit_test(the_job_file_repeats_the_job),
        cmocka_unit_test(messages_are_reworded_for_a_call),
        cmocka_unit_test(arguments_are_checked),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failures;
}
