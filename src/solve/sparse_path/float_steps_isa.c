/* The same steps in single precision, which has twice as many lanes. */
#define OCK_SINGLE_LANES
#include "solve/sparse_path/steps_isa.c" /* NOLINT(bugprone-suspicious-include) */
