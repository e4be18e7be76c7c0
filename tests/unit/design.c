#include "data/design.h"
#include "base/random.h"
#include "data/design/words.h"
#include "support/check.h"

#define NAMES(...)                                                                                 \
    ((ock_names){OCK_COUNT(((const char *[]){__VA_ARGS__})), (const char *[]){__VA_ARGS__}})

typedef struct {
    ock_frame frame, other;
    ock_design design;
    ock_result result;
    ock_arena arena;
} scene;

static void scene_free(scene *made)
{
    ock_design_free(&made->design);
    ock_result_free(&made->result);
    ock_frame_free(&made->frame);
    ock_frame_free(&made->other);
    ock_arena_free(&made->arena);
}

static double code_of(ock_table *table, ock_field *field, const char *word)
{
    for (size_t i = 0; i < ock_field_label_count(field); i++)
        if (strcmp(ock_field_label(field, i), word) == 0)
            return (double)i;
    return ock_field_add_label(table, field, word, strlen(word));
}

/* Adds a field from words that spaces separate. */
static void add(ock_frame *frame, const char *name, ock_type type, const char *words)
{
    ock_table *table = &frame->table;
    double *values = OCK_NEW(&table->arena, double, strlen(words));
    ock_field *field = ock_table_add_field(table, name, type, values);
    char *rest = ock_arena_string(&table->arena, words, strlen(words));
    frame->source = "made.csv";
    table->rows = 0;
    for (const char *word; (word = strsep(&rest, " "));)
        values[table->rows++] = strcmp(word, "NA") == 0 ? NAN
                                : type == OCK_TEXT      ? code_of(table, field, word)
                                                        : strtod(word, NULL);
}

static ock_status build(scene *made, ock_roles roles, const ock_frame *test,
                        const ock_frame *penalties)
{
    ock_design_free(&made->design);
    ock_result_free(&made->result);
    roles.response = roles.response ? roles.response : "y";
    roles.family = OCK_FAMILY_AUTO;
    return ock_design_build(&made->frame, test, penalties, &roles, &made->design, &made->result,
                            &test_error);
}

static void assert_columns(const ock_dataset *data, ock_names names)
{
    assert_int_equal(data->column_count, names.count);
    for (size_t j = 0; j < names.count; j++)
        assert_string_equal(data->columns[j].name, names.items[j]);
}

static void add_mixed(ock_frame *frame)
{
    add(frame, "y", OCK_REAL, "1 2 3 5 8 13");
    add(frame, "x", OCK_REAL, "2 7 1 8 2.5 9");
    add(frame, "g", OCK_TEXT, "b A C b A C");
    add(frame, "ok", OCK_FLAG, "1 0 0 1 1 0");
}

static void factors_and_interactions_are_named_as_in_r(void **state)
{
    (void)state;
    OCK_SCOPED(scene, made);
    add_mixed(&made.frame);
    assert_ok(build(&made, (ock_roles){.interactions = true, .keep = NAMES("x:ok")}, NULL, NULL));
    const ock_dataset *data = &made.design.data;
    assert_columns(data, NAMES("x", "gb", "gC", "okTRUE", "x:gb", "x:gC", "x:okTRUE", "gb:okTRUE",
                               "gC:okTRUE"));
    assert_ptr_equal(data->columns[0].values, made.frame.table.fields[1].values);
    assert_null(made.design.training.rows);
    assert_memory_equal(data->columns[4].values, ((double[]){2, 0, 0, 8, 0, 0}),
                        6 * sizeof(double));
    assert_string_equal(data->terms[5].name, "g:ok");
    assert_int_equal(data->terms[5].parents[0], 1);
    assert_int_equal(data->terms[5].parents[1], 2);
    assert_true(data->terms[4].keep && !data->terms[0].keep);
}

static void levels_sort_as_in_an_english_locale(void **state)
{
    (void)state;
    const ock_names sorted =
        NAMES("_x", "<5", ">5", "10", "9", "a", "A", "a b", "ab", "B", "e", "é", "Éa", "eb", "Z");
    for (size_t i = 1; i < sorted.count; i++)
        assert_true(ock_collate(sorted.items[i - 1], sorted.items[i]) < 0);
}

static void a_derived_name_never_repeats_a_column(void **state)
{
    (void)state;
    OCK_SCOPED(scene, made);
    add(&made.frame, "y", OCK_REAL, "1 2 3 5");
    add(&made.frame, "x", OCK_REAL, "10 2 1 2");
    add(&made.frame, "x2", OCK_REAL, "4 2 7 2");
    assert_ok(build(&made, (ock_roles){.factor = NAMES("X")}, NULL, NULL));
    assert_columns(&made.design.data, NAMES("x2.1", "x10", "x2"));
}

static void rows_leave_for_missing_values_and_zero_weights(void **state)
{
    (void)state;
    OCK_SCOPED(scene, made);
    add(&made.frame, "y", OCK_REAL, "NA 2 3 5 8 13 21");
    add(&made.frame, "x", OCK_REAL, "2 NA 1 8 2.5 9 4");
    add(&made.frame, "w", OCK_REAL, "1 1 0 2 3 4 5");
    add(&made.frame, "t", OCK_TEXT, "yes 1 TRUE Yes true 1 no");
    ock_roles roles = {.weights = "w", .train = "t"};
    assert_ok(build(&made, roles, NULL, NULL));
    assert_memory_equal(made.design.training.rows, ((size_t[]){3, 4, 5}), 3 * sizeof(size_t));
    assert_memory_equal(made.design.training.weights, ((double[]){2, 3, 4}), 3 * sizeof(double));
    assert_true(made.design.dropped_rows == 2 && made.design.test.count == 1);
    assert_false(made.design.data.imputes);
    roles.missing = OCK_MISSING_MEAN;
    assert_ok(build(&made, roles, NULL, NULL));
    assert_true(made.design.training.count == 4 && made.design.data.imputes);
    roles.missing = OCK_MISSING_FAIL;
    assert_refused(build(&made, roles, NULL, NULL), "row 1, column \"y\"");
}

static void polynomials_match_r(void **state)
{
    (void)state;
    OCK_SCOPED(scene, made);
    add(&made.frame, "y", OCK_REAL, "1 2 3 5 8");
    add(&made.frame, "x", OCK_REAL, "1000000001 1000000002 1000000003 1000000004 1000000005");
    assert_ok(build(&made, (ock_roles){.poly = NAMES("x:3")}, NULL, NULL));
    const ock_dataset *data = &made.design.data;
    assert_columns(data, NAMES("poly(x, 3)1", "poly(x, 3)2", "poly(x, 3)3"));
    assert_close(data->columns[0].values[0], -2 / sqrt(10), 1e-14);
    assert_close(data->columns[1].values[0], 2 / sqrt(14), 1e-14);
    assert_close(data->columns[2].values[1], 2 / sqrt(10), 1e-14);
    assert_true(data->terms[2].parent_count == 1 && data->terms[2].parents[0] == 1);
    assert_refused(build(&made, (ock_roles){.poly = NAMES("x:5")}, NULL, NULL), "6 distinct");
}

static void degree_twenty_stays_orthonormal_on_skewed_points(void **state)
{
    (void)state;
    enum { ROWS = 50, DEGREE = 20 };
    OCK_SCOPED(scene, made);
    double x[ROWS], y[ROWS];
    ock_random random = ock_random_stream(1, "points", 0);
    ock_random_normals(&random, ROWS, y);
    for (size_t i = 0; i < ROWS; i++)
        x[i] = exp(2 * y[i]);
    ock_table_add_field(&made.frame.table, "x", OCK_REAL, x);
    ock_table_add_field(&made.frame.table, "y", OCK_REAL, y);
    made.frame.table.rows = ROWS;
    assert_ok(build(&made, (ock_roles){.poly = NAMES("x:20")}, NULL, NULL));
    const ock_column *columns = made.design.data.columns;
    for (size_t pair = 0; pair < (size_t)DEGREE * DEGREE; pair++) {
        double product = 0;
        for (size_t i = 0; i < ROWS; i++)
            product += columns[pair / DEGREE].values[i] * columns[pair % DEGREE].values[i];
        assert_within(product, pair / DEGREE == pair % DEGREE, 1e-13);
    }
}

static void recorded_columns_are_rebuilt_exactly(void **state)
{
    (void)state;
    OCK_SCOPED(scene, made);
    add_mixed(&made.frame);
    assert_ok(build(&made, (ock_roles){.interactions = true, .poly = NAMES("x:2")}, NULL, NULL));
    const ock_dataset *data = &made.design.data;
    for (size_t j = 0; j < data->column_count; j++) {
        ock_dataset again;
        assert_ok(ock_design_rebuild(&made.result, NAMES(data->columns[j].name), &made.frame,
                                     &made.arena, &again, &(const bool *){NULL}, &made.result,
                                     &test_error));
        assert_memory_equal(again.columns[0].values, data->columns[j].values, 6 * sizeof(double));
    }
}

static void test_levels_match_whatever_type_the_reader_gave(void **state)
{
    (void)state;
    OCK_SCOPED(scene, made);
    add(&made.frame, "y", OCK_TEXT, "ill well ill well ill well");
    add(&made.frame, "dose", OCK_TEXT, "01 02 3+ 01 02 3+");
    add(&made.frame, "sex", OCK_TEXT, "F M M F F M");
    add(&made.other, "sex", OCK_FLAG, "0 0");
    add(&made.other, "dose", OCK_REAL, "2 1");
    add(&made.other, "y", OCK_TEXT, "well ill");
    const ock_roles roles = {.factor = NAMES("dose")};
    assert_ok(build(&made, roles, &made.other, NULL));
    const ock_dataset *test = made.design.test.data;
    assert_string_equal(ock_result_fact(&made.result, "event"), "well");
    assert_true(test->response[0] == 1 && test->response[1] == 0);
    assert_true(test->columns[0].values[0] == 1 && test->columns[0].values[1] == 0);
    assert_true(test->columns[2].values[0] == 0);
    made.other.table.fields[1].values[1] = 7;
    assert_ok(build(&made, roles, &made.other, NULL));
    assert_true(!made.design.unseen_rows[0] && made.design.unseen_rows[1]);
    assert_true(isnan(made.design.test.data->columns[0].values[1]));
}

static void penalty_factors_go_by_name_or_in_order(void **state)
{
    (void)state;
    OCK_SCOPED(scene, made);
    add_mixed(&made.frame);
    add(&made.other, "gC", OCK_TEXT, "g x");
    add(&made.other, "0.5", OCK_REAL, "3 2");
    assert_ok(build(&made, (ock_roles){.keep = NAMES("x")}, NULL, &made.other));
    const double named[] = {0, 3, 0.5, 1}, listed[] = {4, 5, 5, 6};
    for (size_t j = 0; j < 4; j++)
        assert_true(made.design.data.columns[j].penalty == named[j]);
    ock_frame_free(&made.other);
    add(&made.other, "4", OCK_REAL, "5 6");
    assert_ok(build(&made, (ock_roles){0}, NULL, &made.other));
    for (size_t j = 0; j < 4; j++)
        assert_true(made.design.data.columns[j].penalty == listed[j]);
    made.other.table.fields[0].values[0] = -1;
    assert_refused(build(&made, (ock_roles){0}, NULL, &made.other), "0 or more");
}

static const uint8_t *never_called(const ock_bank *bank, size_t slot)
{
    fail_msg("read %s", bank->names[slot]);
    return NULL;
}

static void genotypes_are_used_without_being_read(void **state)
{
    (void)state;
    enum { COUNT = 100000 };
    OCK_SCOPED(scene, made);
    const char **names = OCK_NEW(&made.arena, const char *, COUNT);
    for (size_t j = 0; j < COUNT; j++)
        names[j] = j % 2 ? "." : ock_arena_format(&made.arena, "rs%zu", j);
    ock_bank *bank = OCK_NEW(&made.arena, ock_bank, 1);
    *bank = (ock_bank){.rows = 6, .count = COUNT, .names = names, .packed = never_called};
    add_mixed(&made.frame);
    made.frame.bank = bank;
    assert_ok(build(&made, (ock_roles){.keep = NAMES("x"), .drop = NAMES("rs0")}, NULL, NULL));
    const ock_dataset *data = &made.design.data;
    assert_true(data->column_count == COUNT && data->imputes);
    assert_true(data->terms[0].keep && !data->columns[1].values && data->columns[1].slot == 1);
    assert_refused(build(&made, (ock_roles){.use = NAMES(".")}, NULL, NULL), "several columns");
    assert_refused(build(&made, (ock_roles){.interactions = true}, NULL, NULL), "the limit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(factors_and_interactions_are_named_as_in_r),
        cmocka_unit_test(levels_sort_as_in_an_english_locale),
        cmocka_unit_test(a_derived_name_never_repeats_a_column),
        cmocka_unit_test(rows_leave_for_missing_values_and_zero_weights),
        cmocka_unit_test(polynomials_match_r),
        cmocka_unit_test(degree_twenty_stays_orthonormal_on_skewed_points),
        cmocka_unit_test(recorded_columns_are_rebuilt_exactly),
        cmocka_unit_test(test_levels_match_whatever_type_the_reader_gave),
        cmocka_unit_test(penalty_factors_go_by_name_or_in_order),
        cmocka_unit_test(genotypes_are_used_without_being_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
