/* Tells the user what the witness of a separated model is. */
#ifndef OCK_ENGINE_SEPARATION_H
#define OCK_ENGINE_SEPARATION_H

#include "data/sample.h"
#include "model/path.h"
#include "table/result.h"

/* Adds the table `separation`, the summary's `separated_rows`, and the fact `separation`, such as
 * "rare predicts 59 rows without error". Adds nothing for a witness without rows. */
void ock_record_witness(ock_result *result, const ock_sample *sample,
                        const ock_separation *witness);

/* Appends those words for a model that is flagged separated, from a new fit of the columns that no
 * penalty holds. The buffer records a failure. */
void ock_print_witness(ock_buffer *text, const ock_sample *sample, const ock_model *model);

#endif
