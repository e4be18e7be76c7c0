/* All that follows the choice of a model: its performance, its tests and its diagnostics. */
#ifndef OCK_ENGINE_INFERENCE_H
#define OCK_ENGINE_INFERENCE_H

#include "engine/run.h"

/* Collective. The table `coefficients` must be there. Sets the summary's `inference_seconds`. */
ock_status ock_infer(ock_run_context *run, const ock_setup *setup, const ock_tuning *tuning,
                     ock_error *error);

#endif
