/* One sample's search, from its first models to its path. */
#ifndef OCK_SELECT_SUBSET_SEARCH_H
#define OCK_SELECT_SUBSET_SEARCH_H

#include "select/subset/tree.h"

/* A zeroed search may be freed. It must not be moved. */
typedef struct {
    ock_subset_problem problem;
    ock_board board;
    bool *open;     /* by size: the tree searches it */
    double *bounds; /* by size: no model left unsearched has a smaller loss */
    size_t
        *queue; /* NULL, or the sizes as tasks of their own, those predicted to be quickest first */
    size_t queued;
    double allowance;      /* of work for each end, if only the ends are searched; else 0 */
    ock_buffer first_news; /* what their judges know */
    bool *proved;          /* by size: an end has searched it in full */
    double deadline;       /* on ock_now's clock */
    ock_arena arena;
} ock_search;

void ock_search_free(ock_search *search);

/* Samples the tree of one size, against the last models on the board. The probe's bound then holds
 * for every model of that size that is not on the board. */
ock_status ock_search_probe(const ock_search *search, size_t size, ock_tree *tree, ock_probe *probe,
                            ock_error *error);

static inline void ock_search_give_up(ock_search *search, size_t size)
{
    search->open[size] = false;
    search->bounds[size] = 0;
}

/* Closes the sizes that the budget does not cover, or under a time limit queues them. The outcome
 * depends on the data and the options alone. */
ock_status ock_search_plan(ock_search *search, ock_error *error);

/* Under a time limit: hands back the first tasks of the small sizes, or of the `large` ones. */
void ock_search_start_end(const ock_search *search, bool large, ock_task *task);

/* Raises the bounds of unfinished sizes to what their roots show. */
ock_status ock_search_tighten(ock_search *search, ock_error *error);

/* Refits the models on the board, with their ranks, bounds and flags. */
ock_status ock_search_report(const ock_search *search, int threads, ock_path *path,
                             ock_error *error);

#endif
