/* Test rows that a model cannot predict, for a level that the training rows lack. */
#ifndef OCK_ENGINE_TEST_ROWS_H
#define OCK_ENGINE_TEST_ROWS_H

#include "engine/run.h"
#include "model/path.h"

/* Takes them out of the design's test sample. Call it for each model before scoring any, so that
 * all share their rows. NULL stands for the model of every column. */
ock_status ock_narrow_test_rows(ock_run_context *run, const ock_model *model, ock_error *error);

/* Counts the rows that were taken out, in the summary and a note. */
void ock_count_unseen_rows(ock_run_context *run);

#endif
