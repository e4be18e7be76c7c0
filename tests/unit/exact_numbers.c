#include <float.h>

#include "base/arena.h"
#include "base/number.h"
#include "base/random.h"
#include "report/cells.h"
#include "support/check.h"

static void assert_reads_back(double value)
{
    OCK_SCOPED(ock_buffer, text);
    ock_put_exact(&text, value);
    char *end = NULL;
    require(strtod(text.data, &end) == value && !*end, "%a was written as %s\n", value, text.data);
    /* Among enough others to take the vector loop. */
    enum { COUNT = 17, PLACE = 3 };
    double values[COUNT];
    ock_text_cell cells[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        values[i] = i == PLACE ? value : 0.5;
    (*OCK_ISA_PICK(ock_number_cells))(COUNT, values, cells);
    assert_int_equal(cells[PLACE].length, text.size);
    assert_memory_equal(cells[PLACE].text, text.data, text.size);
}

static void every_kind_of_double_reads_back(void **state)
{
    (void)state;
    ock_random random = ock_random_stream(1, "numbers", 0);
    for (int i = 0; i < 100000; i++) {
        const union {
            uint64_t bits;
            double value;
        } any = {ock_random_bits(&random)};
        assert_reads_back(isnan(any.value) ? 0 : any.value);
        assert_reads_back(ock_random_uniform(&random) * pow(10, i % 30 - 10));
    }
    for (int exponent = -1074; exponent < 1024; exponent++)
        for (int kind = 0; kind < 2; kind++) {
            const double power = kind ? ldexp(1, exponent) : pow(10, round(exponent * 0.3));
            assert_reads_back(nextafter(power, 0));
            assert_reads_back(power);
            assert_reads_back(nextafter(power, INFINITY));
        }
    assert_reads_back(DBL_MAX);
}

static void short_decimals_stay_short(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "0",       "-7",     "100",   "0.1",     "-2.5",
        "0.0001",  "1e-05",  "1e+15", "1.5e+20", "0.05",
        "123.456", "1e-300", "Inf",   "-Inf",    "0.30000000000000004"};
    for (size_t i = 0; i < OCK_COUNT(texts); i++) {
        OCK_SCOPED(ock_buffer, text);
        ock_put_exact(&text, strtod(texts[i], NULL));
        assert_string_equal(text.data, texts[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kind_of_double_reads_back),
                                       cmocka_unit_test(short_decimals_stay_short)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
