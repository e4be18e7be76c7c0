/* A stepper holds the current model of a search, and knows what each move would make of it. */
#ifndef OCK_SELECT_STEP_STEPPER_H
#define OCK_SELECT_STEP_STEPPER_H

#include "data/sample.h"
#include "model/path.h"

typedef struct {
    size_t term;
    bool drop;
    size_t size; /* of the model after the move, without its aliased columns */
    double loss;
} ock_move;

typedef struct ock_stepper ock_stepper;

typedef struct {
    /* Makes the current model that of the terms that `in` flags. */
    ock_status (*start)(ock_stepper *stepper, ock_error *error);
    /* Sets each move's size and loss. With `only_best`, a move that is shown to be no better than
     * an earlier one to the same size may get an infinite loss. */
    ock_status (*weigh)(ock_stepper *stepper, ock_move *moves, size_t count, bool only_best,
                        ock_error *error);
    /* Follows a move that has just been made in `in`. */
    ock_status (*follow)(ock_stepper *stepper, const ock_move *move, ock_error *error);
} ock_stepper_ops;

struct ock_stepper {
    const ock_stepper_ops *ops;
    const ock_sample *sample;
    const bool *in; /* by term; the search's */
    int threads;
    ock_arena *arena;
    ock_model model; /* the current one; its arrays have room for the largest */
};

/* Each takes all but `ops` from `base`. */
ock_status ock_plain_stepper(ock_stepper base, ock_stepper **stepper, ock_error *error);

/* Fast path "step.linear", for a quadratic loss. With `compress` the search runs on a triangular
 * factor, and `only_drops` promises that no term will be added after the start. */
ock_status ock_linear_stepper(ock_stepper base, bool compress, bool only_drops,
                              ock_stepper **stepper, ock_error *error);

#endif
