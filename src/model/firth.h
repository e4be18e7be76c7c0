/* Firth's (1993) penalised likelihood, whose maximum is finite under separation too. */
#ifndef OCK_MODEL_FIRTH_H
#define OCK_MODEL_FIRTH_H

#include "model/likelihood.h"
#include "solve/newton.h"

/* `newton` is on this likelihood, has `jeffreys` set, and has been evaluated. */
ock_status ock_firth_maximise(ock_likelihood *likelihood, ock_newton *newton, bool *converged,
                              ock_error *error);

#endif
