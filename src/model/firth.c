#include "model/firth.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { MOST_ITERATIONS = 1000 };

/* Of the gain that a step promises: the aim, what will do once rounding stops the promises from
 * shrinking, and what will do once rounding in the determinant hides every gain. */
static const double TOLERANCE = 1e-18, STALLED_TOLERANCE = 1e-14, HIDDEN_TOLERANCE = 1e-8;

static void evaluate_pseudo_data(ock_likelihood *likelihood, ock_newton *newton)
{
    likelihood->leverage_root = newton->root;
    likelihood->base.ops->evaluate(&likelihood->base, newton->coefficients, &newton->at);
    likelihood->leverage_root = NULL;
    ock_newton_factorise(newton);
}

/* The pseudo-data's information ignores how the leverages change, so secants correct it. The
 * penalised likelihood need not be concave; where it is not, the steps are stretched. */
ock_status ock_firth_maximise(ock_likelihood *likelihood, ock_newton *newton, bool *converged,
                              ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t order = likelihood->base.order;
    ock_secant secant = {.order = order,
                         .room = OCK_NEW(&arena, double, order * 2 * OCK_SECANT_DEPTH)};
    double *last_score = OCK_NEW(&arena, double, order), last_promise = INFINITY, stretch = 1;
    OCK_CHECK_MEMORY(&arena, error);
    memset(newton->step, 0, order * sizeof(double));
    *converged = true;
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        evaluate_pseudo_data(likelihood, newton);
        const bool concave = ock_secant_record(&secant, newton->step, last_score, newton->at.score);
        memcpy(last_score, newton->at.score, order * sizeof(double));
        const double promise = ock_newton_propose(newton, &secant);
        if (promise <= TOLERANCE || (promise <= STALLED_TOLERANCE && promise >= last_promise))
            return OCK_OK;
        stretch = concave || iteration == 0 ? 1 : 2 * stretch;
        cblas_dscal((int)order, stretch, newton->step, 1);
        const double length = ock_newton_descend(newton);
        last_promise = promise;
        if (length == 0)
            break;
        cblas_dscal((int)order, length, newton->step, 1);
        stretch *= length;
    }
    *converged = last_promise <= HIDDEN_TOLERANCE;
    return OCK_OK;
}
