/* The models that were not chosen, stored for `predict --model`. */
#ifndef OCK_ENGINE_OTHER_MODELS_H
#define OCK_ENGINE_OTHER_MODELS_H

#include "study/tune.h"
#include "table/result.h"

/* The best model at each position, by its index on a path of penalties and otherwise by its size.
 * Of a huge path, those of the two rules and then the first ones. The result records a failure. */
void ock_store_path(ock_result *result, const ock_dataset *data, const ock_tuning *tuning);

/* One model, by this name. */
void ock_store_named_model(ock_result *result, const ock_dataset *data, const char *name,
                           const ock_model *model, bool chosen);

/* Sets *view to `saved` with the named model in place of the chosen one, and without what only
 * describes that. It borrows from `saved`, and lasts as long as the arena. */
ock_status ock_view_other_model(const ock_result *saved, const char *name, ock_arena *arena,
                                const ock_result **view, ock_error *error);

#endif
