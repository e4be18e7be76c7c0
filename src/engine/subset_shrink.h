/* `subset --shrink`: best subsets with a ridge term. */
#ifndef OCK_ENGINE_SUBSET_SHRINK_H
#define OCK_ENGINE_SUBSET_SHRINK_H

#include "engine/run.h"

extern const ock_method ock_shrunken_subset_method;

#endif
