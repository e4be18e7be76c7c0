/* One of the several responses of a screen, coded as a design's own response would be. */
#ifndef OCK_DATA_DESIGN_ONE_OF_MANY_H
#define OCK_DATA_DESIGN_ONE_OF_MANY_H

#include "data/design/variable.h"

typedef struct {
    ock_family family;
    const double *values; /* by row of the cells' frame; valid where they matter */
    const char *event;    /* NULL unless it has two classes */
} ock_coded_response;

/* The cells must be flagged, present and not all alike. */
ock_status ock_code_response(ock_cells cells, const ock_roles *roles, ock_arena *arena,
                             ock_coded_response *coded, ock_error *error);

#endif
