/* Short tables of classes and survival times, where often some rows are separated and others not.
 */
#include "model/glm.h"
#include "support/check.h"
#include "support/problem.h"

static void short_tables_converge_or_have_a_witness(void **state)
{
    (void)state;
    size_t partly_separated = 0;
    for (uint64_t seed = 0; seed < 4000; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, fit);
        ock_family family = seed % 4 ? &ock_multinomial : &ock_cox;
        const size_t rows = 20 + seed % 41, columns = rows / (family->by_class ? 4 : 2) + seed % 5;
        problem *made =
            make_problem((problem_spec){seed, rows, columns, 0.7, family, seed % 3 == 0}, &arena);
        for (size_t i = 0; seed % 5 > 1 && i < rows; i++)
            made->x[i] = i % 9 == 0;
        assert_ok(
            ock_glm_fit(&made->sample, NULL, columns, (ock_glm_options){0}, 0, &fit, &test_error));
        require(!(fit.models->flags & OCK_UNCONVERGED), "seed %zu\n", (size_t)seed);
        partly_separated += fit.models->flags & OCK_SEPARATED && fit.models->loss > 1e-3;
    }
    assert_true(partly_separated > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(short_tables_converge_or_have_a_witness)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
