/* Screening: a test of each term against each response, adjusted for the kept terms.
 *
 * Start with screen/by_fit.c, the plain path, which tests any term in any family by a whole fit,
 * and screen/score.c, which gives a binary response its p-values. screen/screen.c makes tasks of
 * blocks of columns. The rest are fast paths for single columns, which begin in
 * screen/projection.c. Every header in that folder is private. */
#ifndef OCK_SELECT_SCREEN_H
#define OCK_SELECT_SCREEN_H

#include "prob/corrections.h"
#include "select/selector.h"

/* They differ only for a binary response, where the first is the score test. */
typedef enum { OCK_STATISTIC_AUTO, OCK_STATISTIC_WALD } ock_statistic;

enum {
    OCK_TEST_FIRTH = 1, /* the plain fit is separated, so the estimate is Firth's */
    OCK_TEST_JOINT = 2, /* of several coefficients, by F or the likelihood ratio: no estimate */
    OCK_TEST_PART = 4,  /* one coefficient of a joint test; it does not count as a test */
};

/* A test uses the rows where its term is present. The numbers are NaN if the term is constant or
 * aliased on those rows, or leaves no degree of freedom. */
typedef struct {
    double estimate, se, statistic, log_p;
    double alleles;  /* of a variant: the sum of its values */
    uint32_t column; /* in a joint test, the term's first */
    uint32_t response, rows;
    uint16_t df, flags;
} ock_test;

typedef struct {
    ock_family family;
    const double *values; /* by row of the dataset; NaN leaves a row out for this response */
    size_t classes;
    double from, to; /* with `positions`, it is tested against the columns in this range */
} ock_response;

/* A zeroed plan tests the dataset's own response, and reports everything. */
typedef struct {
    ock_statistic statistic;
    bool fixed_dispersion;  /* overdispersed counts keep their family's standard errors */
    bool p_only;            /* estimates may be left out */
    double report_below;    /* unless 0, only tests with at most this p-value are reported */
    bool robust;            /* Wald's tests, with sandwich standard errors... */
    const double *clusters; /* ...and NULL, or each row's cluster */
    size_t response_count;
    const ock_response *responses;
    /* These are by column, or NULL. */
    const bool *is_variant;
    const double *positions;
    const bool *takes_extra; /* it is also adjusted for... */
    const double *extra;     /* ...this covariate, by row */
} ock_screen_plan;

enum { OCK_DEVIATE_BINS = 2048, OCK_BINS_PER_UNIT = 256 };

/* Of all tests, reported or not. */
typedef struct {
    uint64_t tested, untested;
    /* With `report_below`: the tests by the normal deviate of their p-value. */
    uint64_t by_deviate[OCK_DEVIATE_BINS];
} ock_test_counts;

/* Zeroed, it is empty. */
typedef struct {
    ock_buffer reported; /* of ock_test, in an order that depends on the inputs alone */
    ock_test_counts counts;
} ock_tests;

void ock_tests_free(ock_tests *tests);

/* Collective. With k kept columns, a fast test takes O(n k) time, and a plain one O(n k²). */
ock_status ock_test_terms(const ock_sample *sample, ock_screen_plan plan, ock_executor *executor,
                          ock_tests *tests, ock_error *error);

/* How a screen decides. */
typedef struct {
    ock_statistic statistic;
    ock_correction correction;
    double level;
    bool fixed_dispersion;
} ock_testing;

/* By column; those of one term share its test. A kept column's log_p is NaN. */
typedef struct {
    double *log_p;
    bool *significant;
    size_t hits; /* the significant columns */
} ock_screening;

/* Collective. Tests the terms against the sample's response, and corrects for their number. */
ock_status ock_screen(const ock_sample *sample, ock_testing testing, ock_executor *executor,
                      ock_arena *arena, ock_screening *screening, ock_error *error);

typedef struct {
    size_t top;
    ock_statistic statistic;
    bool fixed_dispersion;
} ock_shortlisting;

/* Collective. The same rows of a dataset with only the kept terms, the `top` terms with the
 * smallest p-values, and their parents. (*origin)[j] is the index in the whole of its column j. */
ock_status ock_shortlist(const ock_sample *sample, ock_shortlisting rule, ock_executor *executor,
                         ock_arena *arena, ock_sample *narrow, const size_t **origin,
                         ock_error *error);

/* The selector that hands `inner` the shortlist of each sample. NULL when memory has run out. */
const ock_selector *ock_screened(const ock_selector *inner, ock_shortlisting rule,
                                 ock_arena *arena);

#endif
