/* Searches whose work is capped, because it is too long or cannot be predicted.
 *
 * A sample can miss a tree's size by orders of magnitude, so the work is counted as it is done, and
 * an attempt gives up when its allowance is spent. The goals follow each other:
 *
 * 1. Every size in one tree, if that looks quick. Success ends the search.
 * 2. The model that the criterion chooses, or else the likely size, if the plan names one.
 * 3. With what is left, two chains go inwards from both ends of the sizes, one size to a task. A
 *    likely size parts them into two such ranges.
 *
 * No task is split or learns from another, so what they prove depends on the data and the options
 * alone. */
#ifndef OCK_SELECT_SUBSET_ATTEMPTS_H
#define OCK_SELECT_SUBSET_ATTEMPTS_H

#include "select/subset/search.h"

/* Closes the sizes to the ordinary tasks, and leaves them to attempts. */
ock_status ock_attempts_plan(ock_search *search, bool looks_quick, ock_error *error);

static inline bool ock_has_attempts(const ock_search *search)
{
    return search->attempted != NULL;
}

/* Hands back the first attempts. */
void ock_attempts_start(const ock_search *search, ock_task *task);

/* What an attempt proved, if not a size or OCK_NONE. */
#define OCK_PROVED_CHOICE (OCK_NONE - 1)
#define OCK_PROVED_ALL (OCK_NONE - 2)

/* Runs a task whose scope has an allowance. Its result is what it proved, and then the models that
 * it found. */
ock_status ock_attempt(const ock_search *search, ock_scope scope, ock_task *task, ock_error *error);

#endif
