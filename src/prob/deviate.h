/* From a two-sided p-value to the size of the normal deviate that has it. */
#ifndef OCK_PROB_DEVIATE_H
#define OCK_PROB_DEVIATE_H

/* The inverse of ock_normal_log_p. */
double ock_normal_deviate(double log_p);

#endif
