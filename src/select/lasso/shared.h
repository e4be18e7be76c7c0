/* What the fits of a sample and of its parts have in common, and one such fit. */
#ifndef OCK_SELECT_LASSO_SHARED_H
#define OCK_SELECT_LASSO_SHARED_H

#include "data/shared_grams.h"
#include "select/lasso/trace.h"

/* It points into itself, so it must not be moved. */
typedef struct {
    const ock_lasso_settings *settings;
    ock_sample
        whole; /* with its cross-products, or with sparse columns, exactly if they are used */
    bool by_active_set;
    ock_shared_grams grams;
    ock_quantised_columns quantised; /* without columns if they are few */
    size_t cache_bytes;              /* for each thread */
    ock_arena arena;
} ock_lasso_shared;

bool ock_lasso_shares_gram(const ock_lasso_settings *settings, const ock_sample *sample);

/* Collective. `splits` may be NULL. */
ock_status ock_lasso_share(const ock_lasso_settings *settings, const ock_sample *sample,
                           const ock_splits *splits, ock_executor *executor,
                           ock_lasso_shared *shared, ock_error *error);
void ock_lasso_shared_free(ock_lasso_shared *shared);

typedef enum { OCK_TO_REPORT, OCK_TO_FOLLOW_GUIDE, OCK_TO_SCORE } ock_lasso_purpose;

/* `sample` is the whole or a split's training rows. */
ock_status ock_lasso_open(const ock_lasso_shared *shared, const ock_sample *sample,
                          ock_lasso_purpose purpose, ock_trace *trace, ock_error *error);

/* The same for the whole sample, outside any task. On large data it uses the executor's threads. */
ock_status ock_lasso_open_whole(const ock_lasso_shared *shared, ock_lasso_purpose purpose,
                                const ock_executor *executor, ock_trace *trace, ock_error *error);

#endif
