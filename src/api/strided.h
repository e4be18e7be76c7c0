/* A caller's array of any type and layout, as columns of doubles. */
#ifndef OCK_API_STRIDED_H
#define OCK_API_STRIDED_H

#include <stdbool.h>

#include "base/error.h"
#include "ockham/data.h"

/* One column of `count` adjacent elements. */
ock_strided_array ock_strided_vector(const void *values, ock_element_type type, size_t count);

/* Refuses an unknown type, or no values. `name` is for the message. */
ock_status ock_strided_check(const ock_strided_array *array, const char *name, ock_error *error);

/* Whether each column is an array of doubles already. */
bool ock_strided_is_plain(const ock_strided_array *array);

/* Fills a column-major matrix. */
void ock_strided_convert(const ock_strided_array *array, double *columns);

#endif
