/* Working rows for a node whose plain fit gives no bound.
 *
 * Leaving out rows, or keeping columns that a model lacks, can only lower a deviance. So bounds
 * still hold on the rows where the classes overlap (Albert and Anderson 1984), and with the columns
 * that are in, or that depend on others, merged into one orthogonal basis. They stay tight until a
 * merged column is left out. */
#ifndef OCK_SELECT_SUBSET_GLM_OVERLAP_H
#define OCK_SELECT_SUBSET_GLM_OVERLAP_H

#include "select/subset/glm/trial.h"

/* Fits the node's columns on such rows, which it makes in `workspace` unless the plain ones will
 * do. Unless the trial is bounded, only its `bound` may be used. O(n width²) for each of about
 * twenty steps. */
ock_trial_outcome ock_fit_overlap(ock_tree *tree, ock_workspace *workspace, double ceiling,
                                  ock_trial *trial);

#endif
