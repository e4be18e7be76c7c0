/* Short lists of indices, in any order. */
#ifndef OCK_BASE_INDICES_H
#define OCK_BASE_INDICES_H

#include "base/util.h"

/* The first place that holds `wanted`, or OCK_NONE. O(count). */
static inline size_t ock_place_of(size_t count, const size_t *indices, size_t wanted)
{
    for (size_t place = 0; place < count; place++)
        if (indices[place] == wanted)
            return place;
    return OCK_NONE;
}

#endif
