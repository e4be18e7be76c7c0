/* A model of genotypes on a second cohort, by `predict` or --test. */
#ifndef OCK_ENGINE_SCORING_H
#define OCK_ENGINE_SCORING_H

#include "engine/run.h"

/* After a run on genotypes, adds the private table `_variants`, which says where the variants of
 * its stored model are. Refuses test rows that lack too much of that model. */
ock_status ock_record_variants(ock_run_context *run, ock_error *error);

/* Aligns a frame of genotypes with the variants of a stored model, whose columns are `names`, and
 * refuses it if it lacks too much of them. With `covariates_optional`, any other column that the
 * frame lacks is added as missing, and *lacks_covariates is set. The frame borrows from `saved`. */
ock_status ock_prepare_cohort(const ock_result *saved, ock_names names, const ock_model *model,
                              bool covariates_optional, ock_frame *frame, bool *lacks_covariates,
                              ock_error *error);

/* By row, the sum of slope times value over the model's variants, a missing call counting as its
 * training mean. NULL without genotypes; the arena records a failure. */
const double *ock_genotype_scores(const ock_model *model, const ock_dataset *data,
                                  ock_arena *arena);
/* Puts FID, IID and score into the table's last row. */
void ock_put_score(ock_table *table, const ock_frame *frame, const double *scores, size_t row);

#endif
