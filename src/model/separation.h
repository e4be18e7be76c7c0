/* Looks for a witness that a likelihood has no maximum: a direction of the coefficients along which
 * some rows gain for ever and none loses (Albert and Anderson 1984). */
#ifndef OCK_MODEL_SEPARATION_H
#define OCK_MODEL_SEPARATION_H

#include "model/likelihood.h"
#include "solve/newton.h"

/* `newton` has run until its gains vanished, and suggests the directions to try. `rows` gets the
 * number that gain, 0 if no witness is found. `witness` may be NULL. It costs about as much as a
 * few iterations. */
ock_status ock_find_separation(const ock_likelihood *likelihood, ock_newton *newton,
                               ock_separation *witness, size_t *rows, ock_error *error);

#endif
