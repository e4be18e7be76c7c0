/* Stepwise search over whole terms (Efroymson 1960; Miller 2002, chapter 3).
 *
 * This header is the folder's interface, and all of select/step is private. Start with step.c,
 * which walks; step/walk.c chooses each move, and step/plain.c weighs the moves by exact fits. The
 * other files are fast paths beside that: neighbours.h for likelihoods, and linear.c for least
 * squares. */
#ifndef OCK_SELECT_STEP_H
#define OCK_SELECT_STEP_H

#include "model/criteria.h"
#include "select/selector.h"

typedef enum { OCK_FORWARD, OCK_BACKWARD, OCK_BOTH_WAYS } ock_direction;

typedef struct {
    ock_direction direction;
    ock_criterion criterion; /* with OCK_CV, aic orders the moves and the search has no stop */
    ock_scale scale;
    size_t max_size; /* OCK_NONE for no limit */
    bool hierarchy, past_stop;
    bool is_short;        /* it ends after a few steps; see `shortened` in selector.h */
    bool every_candidate; /* goes on the trail, not only the moves that are taken */
} ock_step_settings;

/* A model's position is its step or, going backward, its number of terms. Outside tasks and folds
 * the path's trail is the table `steps`, with a row for each move: step, action, term, size, loss,
 * score, taken and, where a taken move's model is on the path, its position. NULL when memory has
 * run out. */
const ock_selector *ock_step_selector(const ock_step_settings *settings, ock_arena *arena);

/* Whether a backward search can start from the model with every column. If not, it starts from
 * where a forward search has used three quarters of the rows' degrees of freedom. */
static inline bool ock_step_starts_full(size_t rows, size_t columns)
{
    return rows > columns + 1;
}

/* A guess at how many steps a search takes. */
size_t ock_step_expected(const ock_step_settings *settings, size_t rows, size_t columns);

/* Whether a linear search first replaces the rows by a triangular factor. */
bool ock_step_compresses(const ock_step_settings *settings, size_t rows, size_t columns);

/* Whether a search in another family weighs its candidates by quasi-Newton steps from the current
 * model, rather than by an exact fit of each. */
bool ock_step_shares_information(ock_family family, size_t classes, size_t rows, size_t columns);

#endif
