#include "prob/deviate.h"

#define MATHLIB_STANDALONE
#include <Rmath.h>

double ock_normal_deviate(double log_p)
{
    enum { UPPER_TAIL = 0, LOGGED = 1 };
    return log_p >= 0 ? 0 : qnorm(log_p - M_LN2, 0, 1, UPPER_TAIL, LOGGED);
}
