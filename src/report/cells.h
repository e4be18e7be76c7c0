/* The cells of a text table, made a column at a time. */
#ifndef OCK_REPORT_CELLS_H
#define OCK_REPORT_CELLS_H

#include <stdint.h>

#include "base/number.h"
#include "kernel/isa.h"

enum { OCK_MOST_CELLS = 64 };

/* Text without a NUL, in room that one move copies. A number never reaches the last byte. */
typedef struct {
    char text[OCK_EXACT_ROOM - 1];
    uint8_t length;
} ock_text_cell;

/* What ock_write_exact gives, for up to OCK_MOST_CELLS values, in a quarter of the time. */
typedef void ock_number_cells_kernel(size_t count, const double *values, ock_text_cell *cells);

OCK_ISA_DECLARE(ock_number_cells_kernel, ock_number_cells);

#endif
