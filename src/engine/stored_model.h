/* The chosen model in a result's private tables, from which `predict` works. */
#ifndef OCK_ENGINE_STORED_MODEL_H
#define OCK_ENGINE_STORED_MODEL_H

#include "data/sample.h"
#include "model/covariance.h"
#include "model/path.h"

typedef struct {
    ock_model model; /* of the rebuilt columns, in order */
    const char **names, **alleles;
    const char **class_names;
    ock_family family;
    bool has_covariance;
    ock_covariance covariance;
    const ock_table *baseline; /* of a survival model, if it is the chosen one */
} ock_stored_model;

/* Adds a row for the level and one for each column. */
void ock_put_slopes(ock_table *table, const ock_dataset *data, const ock_model *model);

/* The result records a failure. */
void ock_store_model(ock_result *result, const ock_sample *training, const ock_model *model);

/* The model borrows from `saved`, whose file is named `path` in messages. */
ock_status ock_load_model(const char *path, const ock_result *saved, ock_arena *arena,
                          ock_stored_model *stored, ock_error *error);

/* The chance of lasting beyond `time`. Past the stratum's last training time it stays as it was
 * there. O(log rows). */
double ock_stored_survival(const ock_stored_model *stored, double stratum, double linear,
                           double time);

#endif
