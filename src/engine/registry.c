#include "engine/registry.h"

#include "engine/compare.h"
#include "engine/fit.h"
#include "engine/lasso.h"
#include "engine/predict.h"
#include "engine/ridge.h"
#include "engine/screen.h"
#include "engine/simulate.h"
#include "engine/stability.h"
#include "engine/step.h"
#include "engine/subset.h"
#include "engine/tools.h"

static const ock_entry entries[OCK_COMMAND_COUNT] = {
    [OCK_FIT] = {.method = &ock_fit_method},

    [OCK_SUBSET] = {.method = &ock_subset_method},

    [OCK_STEP] = {.method = &ock_step_method},

    [OCK_LASSO] = {.method = &ock_lasso_method},

    [OCK_RIDGE] = {.method = &ock_ridge_method},

    [OCK_SCREEN] = {.study = &ock_screen_study},

    [OCK_STABILITY] = {.study = &ock_stability_study},

    [OCK_COMPARE] = {.study = &ock_compare_study},

    [OCK_SIMULATE] = {.study = &ock_simulate_study},

    [OCK_PREDICT] = {.tool = ock_predict},

    [OCK_SHOW] = {.tool = ock_show},

    [OCK_REPORT] = {.tool = ock_report},

    [OCK_SBATCH] = {.tool = ock_sbatch},
};

const ock_entry *ock_entry_of(ock_command command)
{
    return &entries[command];
}
