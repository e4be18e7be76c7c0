#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/columns.h"
#include "store/result_file.h"
#include "support/check.h"

static char path[] = "/tmp/ockham-store-XXXXXX";
static const ock_identity identity = {.job = UINT64_MAX - 1, .inputs = 7};

static void assert_same_field(const ock_field *actual, const ock_field *expected, size_t rows)
{
    assert_string_equal(actual->name, expected->name);
    assert_int_equal(actual->type, expected->type);
    for (size_t row = 0; row < rows; row++) {
        assert_int_equal(isnan(actual->values[row]), isnan(expected->values[row]));
        if (isnan(expected->values[row]))
            continue;
        if (expected->type == OCK_TEXT)
            assert_string_equal(ock_field_text(actual, row), ock_field_text(expected, row));
        else
            assert_true(actual->values[row] == expected->values[row]);
    }
}

static size_t assert_survives(ock_result *result)
{
    ock_executor executor = ock_executor_threaded(2);
    OCK_SCOPED(ock_result, back);
    result->complete = true;
    assert_ok(ock_store_write(path, result, identity, NULL, &executor, &test_error));
    assert_ok(ock_store_read(path, &back, &test_error));
    assert_true(back.complete);
    assert_string_equal(ock_buffer_text(&back.text), ock_buffer_text(&result->text));
    assert_string_equal(ock_buffer_text(&back.job), ock_buffer_text(&result->job));
    assert_int_equal(back.table_count, result->table_count);
    for (size_t t = 0; t < result->table_count; t++) {
        const ock_table *expected = &result->tables[t];
        const ock_table *actual = ock_result_find(&back, expected->name);
        require(actual && actual->field_count == expected->field_count, "%s\n", expected->name);
        assert_int_equal(actual->rows, expected->rows);
        for (size_t f = 0; f < expected->field_count; f++)
            assert_same_field(&actual->fields[f], &expected->fields[f], expected->rows);
    }
    struct stat about;
    assert_int_equal(stat(path, &about), 0);
    return (size_t)about.st_size;
}

static void fill_awkwardly(ock_result *result)
{
    const char *const names[] = {"z", "a/b", ".", "..", "", "%2F", "größe", "y", "x", "w", "v"};
    const char *const texts[] = {"NA", "", NULL, "NA.1", "naïve\t\"text\"\n"};
    ock_table *table = ock_result_add(result, "../odd/name");
    for (size_t row = 0; row < OCK_COUNT(texts); row++) {
        ock_table_add_rows(table, 1);
        for (size_t f = 0; f < OCK_COUNT(names); f++)
            ock_put_real(table, names[f], row == 1 ? -INFINITY : 1e-310 * (double)(f + row));
        ock_put_text(table, "text", texts[row]);
        ock_put_integer(table, "small", row);
        ock_put_integer(table, "large", row << 40);
        ock_put_flag(table, "flag", row % 2);
        if (row != 2)
            ock_put_flag(table, "sometimes", row % 2);
    }
    ock_table_add_field(ock_result_add(result, "_private"), "empty", OCK_TEXT, NULL);
    ock_result_add(result, "bare");
    ock_result_set_number(result, "n", 67);
    ock_buffer_print(&result->text, "Readable: σ̂²\n%100000d", 1);
    ock_buffer_print(&result->job, "command: subset\n");
}

static void awkward_names_and_values_survive(void **state)
{
    (void)state;
    OCK_SCOPED(ock_result, result);
    fill_awkwardly(&result);
    assert_survives(&result);
    ock_file_header header;
    assert_ok(ock_store_read_header(path, &header, &test_error));
    assert_true(header.complete && header.same_version);
    assert_memory_equal(&header.identity, &identity, sizeof identity);
}

static void long_tables_survive_and_one_long_cell_pads_no_others(void **state)
{
    (void)state;
    OCK_SCOPED(ock_result, result);
    OCK_SCOPED(ock_buffer, wide);
    ock_buffer_print(&wide, "%50000d", 1);
    ock_table *table = ock_result_add(&result, "tests");
    for (size_t row = 0; row < OCK_BLOCK_ROWS + 77; row++) {
        char name[32];
        snprintf(name, sizeof name, "rs%zu", row);
        ock_table_add_rows(table, 1);
        ock_put_text(table, "term", row % 1000 ? name : NULL);
        ock_put_text(table, "terms", row == 5 ? wide.data : name);
        ock_put_real(table, "p", 1.0 / (double)(row + 1));
        ock_put_integer(table, "n", row);
        ock_put_flag(table, "significant", row % 3 == 0);
    }
    assert_true(assert_survives(&result) < 100 * table->rows);
}

static void overwrite(long offset, const char *bytes)
{
    FILE *file = fopen(path, "r+");
    require(file, "cannot open %s\n", path);
    fseek(file, offset, SEEK_SET);
    fputs(bytes, file);
    fclose(file);
}

static void damaged_and_foreign_files_are_refused(void **state)
{
    (void)state;
    OCK_SCOPED(ock_result, result);
    OCK_SCOPED(ock_result, back);
    fill_awkwardly(&result);
    const size_t size = assert_survives(&result);
    overwrite((long)size / 2, "flipped");
    assert_refused(ock_store_read(path, &back, &test_error), "is damaged");
    assert_int_equal(truncate(path, (off_t)size / 2), 0);
    assert_refused(ock_store_read(path, &back, &test_error), "is damaged");
    overwrite(0, "x,y\n1,2\n");
    assert_refused(ock_store_read(path, &back, &test_error), "not an Ockham result");
    assert_refused(ock_store_read("/", &back, &test_error), "not an Ockham result");
    assert_refused(ock_store_read("absent.h5", &back, &test_error), "No such file");
}

int main(void)
{
    close(mkstemp(path));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(awkward_names_and_values_survive),
        cmocka_unit_test(long_tables_survive_and_one_long_cell_pads_no_others),
        cmocka_unit_test(damaged_and_foreign_files_are_refused)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failures;
}
