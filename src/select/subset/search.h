/* One sample's search, from its first models to its path. */
#ifndef OCK_SELECT_SUBSET_SEARCH_H
#define OCK_SELECT_SUBSET_SEARCH_H

#include "select/subset/local.h"
#include "select/subset/tree.h"

typedef struct {
    double allowance; /* nanoseconds of counted work, of which each stage may take a share */
    double deadline;  /* on ock_now's clock: the search ends */
    double cutoff;    /* a little later: sizes that still have no model go without one */
} ock_limits;

/* A zeroed search may be freed. It must not be moved. */
typedef struct {
    ock_subset_problem problem;
    ock_subset_problem choice; /* the same, for the model that the criterion chooses alone */
    ock_limits limits;
    ock_incumbents incumbents;
    ock_local_search local;
    bool has_stepped; /* stepwise search has made its nominations */
    double spent;     /* nanoseconds of work before the trees */
    double predicted; /* and in those of the open sizes, if they were sampled or counted */

    bool *open;     /* by size: the tree searches it */
    double *bounds; /* by size: no model left unsearched has a smaller loss */
    size_t *queue;  /* NULL, or the sizes as tasks of their own, the quickest first */
    size_t queued;

    bool *attempted; /* NULL, or by size: attempts may search it */
    uint8_t first_goal;
    size_t likely;                      /* 0, or the size to prove first */
    ock_buffer first_news, choice_news; /* what they know of the incumbents */
    bool *proved;                       /* by size: an attempt has searched it in full */
    bool proved_choice; /* no model has a better criterion than the best incumbent */
    ock_arena arena;
} ock_search;

/* Prepares the problem, and finds its first models. */
ock_status ock_search_open(ock_search *search, const ock_sample *sample,
                           const ock_subset_options *options, const ock_path *guide, int threads,
                           ock_error *error);
void ock_search_free(ock_search *search);

/* Samples the tree of one size, against the last incumbents. The probe's bound then holds
 * for every model of that size that is not an incumbent. */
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

/* Whether even a search that is predicted to be quick is left to attempts. */
bool ock_search_is_capped(const ock_search *search);

/* Sets `predicted` for a search that ock_search_plan has taken to be easy. */
ock_status ock_search_predict(ock_search *search, ock_error *error);

/* Under a time limit: hands back the first tasks of the small sizes, or of the `large` ones. */
void ock_search_start_end(const ock_search *search, bool large, ock_task *task);

/* What a search of `search->choice` needs to know. */
void ock_search_brief_choice(const ock_search *search, ock_buffer *news);

/* Whether every model that is asked for is proved, once the trees have been searched. */
bool ock_search_is_complete(const ock_search *search);

/* Raises the bounds of unfinished sizes to what their roots and the proofs show. */
ock_status ock_search_tighten(ock_search *search, ock_error *error);

/* Refits the incumbents, with their ranks, bounds and flags. */
ock_status ock_search_report(const ock_search *search, int threads, ock_path *path,
                             ock_error *error);

#endif
