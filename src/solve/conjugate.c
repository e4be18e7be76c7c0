#include "solve/conjugate.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

double ock_largest_size(size_t count, const double *values)
{
    return count > 0 ? fabs(values[cblas_idamax((int)count, values, 1)]) : 0;
}

static double size_of(const ock_linear_system *system, const double *residual)
{
    return system->by_length ? sqrt(cblas_ddot((int)system->order, residual, 1, residual, 1))
                             : ock_largest_size(system->order, residual);
}

size_t ock_conjugate_gradients(const ock_linear_system *system, double goal, size_t most,
                               double *residual, double *solution)
{
    const int order = (int)system->order;
    double *direction = memset(system->scratch, 0, system->order * sizeof(double));
    double *work = direction + order, last = INFINITY;
    size_t products = 0;
    while (products < most && size_of(system, residual) > goal) {
        if (system->precondition)
            system->precondition(system->context, residual, work);
        else
            cblas_dcopy(order, residual, 1, work, 1);
        const double squares = cblas_ddot(order, residual, 1, work, 1);
        cblas_daxpby(order, 1, work, 1, squares / last, direction, 1);
        system->multiply(system->context, direction, work);
        products++;
        const double length = squares / cblas_ddot(order, direction, 1, work, 1);
        if (!(length > 0 && isfinite(length)))
            break;
        cblas_daxpy(order, length, direction, 1, solution, 1);
        cblas_daxpy(order, -length, work, 1, residual, 1);
        last = squares;
    }
    return products;
}
