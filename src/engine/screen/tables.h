/* The tables of a screen. */
#ifndef OCK_ENGINE_SCREEN_TABLES_H
#define OCK_ENGINE_SCREEN_TABLES_H

#include "engine/screen/request.h"

/* The reported tests, by response and then by column, a joint test before its parts. */
typedef struct {
    size_t count;
    const ock_test **tests;
    double *log_adjusted;
    size_t by_firth; /* how many have Firth's estimate */
    bool has_joint;
} ock_test_list;

/* For a loop over the list. With many responses, neighbours in it lie far apart in memory. */
static inline const ock_test *ock_listed_test(const ock_test_list *list, size_t index)
{
    enum { AHEAD = 24 };
    const ock_test *later = list->tests[index + AHEAD < list->count ? index + AHEAD : index];
    __builtin_prefetch(later);
    __builtin_prefetch(&later->flags);
    return list->tests[index];
}

/* O(tests + columns + responses). The corrections are left for the caller to fill. */
ock_status ock_list_tests(const ock_tests *tests, size_t columns, size_t responses,
                          ock_arena *arena, ock_test_list *list, ock_error *error);

ock_status ock_tabulate_tests(const ock_run_context *run, const ock_screen_request *request,
                              ock_test_list list, ock_table *table, ock_error *error);

/* The same with a row source, in a third of the memory. The table takes over the reported tests and
 * the arena of their list. */
ock_status ock_defer_tests(const ock_run_context *run, const ock_screen_request *request,
                           ock_test_list list, ock_tests *tests, ock_arena *arena, ock_table *table,
                           ock_error *error);

/* The tested variants of one response, in the GWAS Catalog's format GWAS-SSF 1.0. */
ock_status ock_tabulate_gwas_ssf(const ock_table *tests, size_t autosomes, ock_table *table,
                                 ock_error *error);

#endif
