/* The p-values of many t statistics at once. */
#ifndef OCK_KERNEL_T_TAILS_H
#define OCK_KERNEL_T_TAILS_H

#include <stddef.h>

#include "kernel/isa.h"

/* log P(|T| > |t|), to 2e-13 of its size or better, by series that need no library call. NaN where
 * they do not hold: under 50 degrees of freedom, and far in the tail. ock_t_log_p serves there. */
typedef void ock_t_tail_kernel(size_t count, const double *t, const double *df, double *log_p);

OCK_ISA_DECLARE(ock_t_tail_kernel, ock_t_tails);

#endif
