#include "base/random.h"
#include "report/figures/axis.h"
#include "report/page.h"
#include "support/check.h"

static const ock_figure *figure_named(const ock_gallery *gallery, const char *name)
{
    for (size_t f = 0; f < gallery->count; f++)
        if (strcmp(gallery->figures[f].name, name) == 0)
            return &gallery->figures[f];
    return NULL;
}

static size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void text_is_escaped_and_cut(void **state)
{
    (void)state;
    OCK_SCOPED(ock_buffer, out);
    ock_markup_text(&out, "<a b='\"'>&\x1B\xFF体", OCK_NONE);
    ock_markup_text(&out, "|abc", 4);
    ock_markup_text(&out, "|体重体重", 4);
    assert_string_equal(out.data, "&#60;a b=&#39;&#34;&#39;&#62;&#38;\uFFFD\uFFFD体|abc|体…");
    assert_string_equal(ock_markup_number(-1234567.8).text, "−1,234,568");
    assert_string_equal(ock_markup_number(0.000123456).text, "0.0001235");
    assert_string_equal(ock_markup_number(NAN).text, "NA");
}

static void ticks_are_round_and_apart(void **state)
{
    (void)state;
    const ock_ticks fifths = ock_axis_ticks(&(ock_axis){.has_range = true, .high = 1}, 0.1);
    assert_int_equal(fifths.count, 6);
    assert_string_equal(ock_tick_label(fifths.values[3]).text, "0.6");
    ock_random random = ock_random_stream(1, "axes", 0);
    for (size_t trial = 0; trial < 3000; trial++) {
        ock_axis axis = {
            .scale = (ock_axis_scale[]){OCK_AXIS_LINEAR, OCK_AXIS_ROOT, OCK_AXIS_LOG}[trial % 3]};
        const double high = pow(10, 40 * ock_random_uniform(&random) - 20);
        ock_axis_include(&axis, high);
        ock_axis_include(&axis, axis.scale == OCK_AXIS_ROOT
                                    ? 0
                                    : high / (1 + pow(10, 9 * ock_random_uniform(&random) - 3)));
        const ock_ticks ticks = ock_axis_ticks(&axis, 0.1);
        assert_in_range(ticks.count, 2, 12);
        for (size_t t = 1; t < ticks.count; t++)
            assert_true(ock_axis_position(&axis, ticks.values[t]) -
                            ock_axis_position(&axis, ticks.values[t - 1]) >=
                        0.05);
    }
}

/* Strengths that fill the whole plot are the worst case for its size. */
static void a_million_tests_make_a_small_page(void **state)
{
    (void)state;
    OCK_SCOPED(ock_result, result);
    OCK_SCOPED(ock_gallery, gallery);
    OCK_SCOPED(ock_buffer, page);
    ock_random random = ock_random_stream(1, "tests", 0);
    ock_result_set_fact(&result, "command", "screen");
    ock_table *tests = ock_result_add(&result, "tests");
    for (size_t row = 0; row < 1000000; row++) {
        const double strength = row == 777 ? 101 : 100 * ock_random_uniform(&random);
        ock_table_add_rows(tests, 1);
        ock_put_text(tests, "term", row == 777 ? "strongest" : NULL);
        ock_put_real(tests, "minus_log10_p", strength);
        ock_put_flag(tests, "significant", strength > 7);
    }
    assert_ok(ock_draw_figures(&result, &gallery, &test_error));
    assert_ok(ock_write_page(&result, &gallery, &page, &test_error));
    assert_in_range(page.size, 100000, 3000000);
    assert_non_null(strstr(figure_named(&gallery, "manhattan")->svg, ">strongest<"));
    assert_non_null(strstr(page.data, "Of 1,000,000 terms"));
}

static void a_name_with_a_plus_stays_one_term(void **state)
{
    (void)state;
    OCK_SCOPED(ock_result, result);
    OCK_SCOPED(ock_gallery, gallery);
    ock_table *columns = ock_result_add(&result, "_columns"),
              *models = ock_result_add(&result, "models");
    ock_table_add_rows(columns, 1);
    ock_put_text(columns, "column", "a + b");
    ock_table_add_rows(models, 1);
    ock_put_text(models, "terms", "c + a + b");
    assert_ok(ock_draw_figures(&result, &gallery, &test_error));
    const char *svg = figure_named(&gallery, "terms")->svg;
    assert_true(strstr(svg, ">a + b<") && strstr(svg, ">c<"));
    assert_int_equal(occurrences(svg, "z' fill="), 2);
}

static const char *const numbers[] = {"size",
                                      "rank",
                                      "aic",
                                      "bic",
                                      "cv",
                                      "cv_se",
                                      "cv_min",
                                      "cv_1se",
                                      "chosen",
                                      "proved",
                                      "step",
                                      "score",
                                      "taken",
                                      "index",
                                      "lambda",
                                      "estimate",
                                      "statistic",
                                      "p",
                                      "minus_log10_p",
                                      "significant",
                                      "position",
                                      "probability",
                                      "test_error",
                                      "n",
                                      "snr",
                                      "mspe",
                                      "mspe_se",
                                      "variance",
                                      "x",
                                      "truth",
                                      "lower",
                                      "upper",
                                      "sd",
                                      "unit",
                                      "observed",
                                      "prediction",
                                      "risk",
                                      "weight",
                                      "test",
                                      "fitted",
                                      "standardized",
                                      "leverage"};

static void fill_with_odd_values(ock_random *random, ock_table *table)
{
    static const char *const texts[] = {"term", "terms", "action", "method", "chromosome"};
    static const char *const words[] = {NULL, "", "add", "a + b", "<script>", " + "};
    static const double values[] = {0,      1,     1,      1,         2,   3,        -1,       0.5,
                                    1e-310, 1e308, -1e308, 1 + 1e-15, NAN, INFINITY, -INFINITY};
    const uint64_t present = ock_random_bits(random) | ock_random_bits(random) << 1;
    for (size_t rows = ock_random_below(random, 7); rows > 0; rows--) {
        ock_table_add_rows(table, 1);
        for (size_t f = 0; f < OCK_COUNT(numbers); f++)
            if (present >> f & 1)
                ock_put_real(table, numbers[f],
                             values[ock_random_below(random, OCK_COUNT(values))]);
        for (size_t f = 0; f < OCK_COUNT(texts); f++)
            ock_put_text(table, texts[f], words[ock_random_below(random, OCK_COUNT(words))]);
    }
}

static void odd_tables_give_sound_figures(void **state)
{
    (void)state;
    static const char *const tables[] = {
        "coefficients", "models",    "steps",   "path",      "path_coefficients",
        "tests",        "inclusion", "methods", "cells",     "bands",
        "_spreads",     "_effects",  "_scored", "residuals", "performance"};
    static const char *const commands[] = {"subset", "screen", "stability", "compare", "simulate"};
    size_t drawn = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        OCK_SCOPED(ock_result, result);
        OCK_SCOPED(ock_gallery, gallery);
        OCK_SCOPED(ock_buffer, page);
        ock_random random = ock_random_stream(seed, "tables", 0);
        ock_result_set_fact(&result, "command", commands[seed % OCK_COUNT(commands)]);
        for (size_t t = 0; t < OCK_COUNT(tables); t++)
            fill_with_odd_values(&random, ock_result_add(&result, tables[t]));
        assert_ok(ock_draw_figures(&result, &gallery, &test_error));
        assert_ok(ock_write_page(&result, &gallery, &page, &test_error));
        assert_true(!strstr(page.data, "<script") && !strstr(page.data, "'nan") &&
                    !strstr(page.data, "'-nan") && !strstr(page.data, ",nan"));
        drawn += gallery.count;
    }
    assert_true(drawn > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_escaped_and_cut),
        cmocka_unit_test(ticks_are_round_and_apart),
        cmocka_unit_test(a_million_tests_make_a_small_page),
        cmocka_unit_test(a_name_with_a_plus_stays_one_term),
        cmocka_unit_test(odd_tables_give_sound_figures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
