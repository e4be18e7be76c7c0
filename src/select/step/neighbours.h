/* Fast path "step.neighbours": weighs the models one term away from the current one by quasi-Newton
 * steps that share its information. It needs a loss without a shape, and at most a few classes. */
#ifndef OCK_SELECT_STEP_NEIGHBOURS_H
#define OCK_SELECT_STEP_NEIGHBOURS_H

#include "select/step/candidate_fits.h"
#include "select/step/stepper.h"

typedef struct ock_neighbours ock_neighbours;

/* Sets *neighbours to NULL where the fast path does not apply. */
ock_status ock_neighbours_open(const ock_stepper *stepper, ock_neighbours **neighbours,
                               ock_error *error);

/* Before the stepper fits its model: gives the room for that fit's information. */
ock_status ock_neighbours_reserve(ock_neighbours *neighbours, double **information,
                                  ock_error *error);
/* After it. O(n size²). */
void ock_neighbours_follow(ock_neighbours *neighbours);

/* Sets the size and loss of up to OCK_MOST_CANDIDATES moves, whose losses are NaN. It stays NaN for
 * one that is nearly aliased or slow to converge. `to_beat` is NULL, or the least loss yet of an
 * addition of one column; another that is shown to be no better gets an infinite loss. */
ock_status ock_neighbours_weigh(const ock_neighbours *neighbours, ock_move *moves, size_t count,
                                const double *to_beat, ock_error *error);

#endif
