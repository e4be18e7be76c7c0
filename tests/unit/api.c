/* The public C interface, as a language binding uses it. */
#include <stdio.h>
#include <unistd.h>

#include "ockham/ockham.h"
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

int main(void)
{
    close(mkstemp(path));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(predict_takes_columns_in_memory),
        cmocka_unit_test(commands_refuse_data_they_cannot_use_or_lack),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failures;
}
