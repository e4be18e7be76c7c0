/* The multinomial deviance and its derivatives. Arrays have a block of rows for each class. */
#ifndef OCK_KERNEL_SOFTMAX_H
#define OCK_KERNEL_SOFTMAX_H

#include <stddef.h>

#include "kernel/isa.h"

typedef struct {
    size_t count, classes;
    const double *response; /* each row's class, from 0 */
    const double *weights;  /* may be NULL */
} ock_class_rows;

typedef struct {
    /* Returns the deviance. With p the probabilities, `residuals` gets w (y - p) and `curvatures`
     * gets w p. `residuals` may be `linear`. */
    double (*evaluate)(ock_class_rows rows, const double *linear, double *residuals,
                       double *curvatures);
    /* For each row, out = w (diag(p) - p p') in. */
    void (*hessian_apply)(ock_class_rows rows, const double *curvatures, const double *in,
                          double *out);
} ock_softmax_kernels;

OCK_ISA_DECLARE(const ock_softmax_kernels, ock_softmax);

#endif
