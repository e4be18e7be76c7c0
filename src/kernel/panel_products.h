/* Products of many columns with a few, given as lists of pointers. BLAS would need the columns side
 * by side, and would spend longer packing them than multiplying. */
#ifndef OCK_KERNEL_PANEL_PRODUCTS_H
#define OCK_KERNEL_PANEL_PRODUCTS_H

#include <stddef.h>

#include "kernel/isa.h"

/* Entries `start` .. `end` - 1 of `count` columns. */
typedef struct {
    const double *const *columns;
    size_t count, start, end;
} ock_panel;

typedef struct {
    /* out[j * stride + i] += many[i] · few[j], over the panel's entries. */
    void (*dots)(ock_panel many, const double *const *few, size_t few_count, double *out,
                 size_t stride);
    /* sums[j] += Σ factors[j * stride + i] many[i], over the panel's entries. */
    void (*combine)(ock_panel many, const double *factors, size_t stride, double *const *sums,
                    size_t sum_count);
    /* For each of `others` in turn, (a, b) becomes (c a + s b, c b - s a), where a is `column`, b
     * that other one, and `turns` holds each c and then its s. The panel's entries are whole lines
     * of eight, and may be changed. */
    void (*rotate)(double *column, ock_panel others, const double *turns);
    /* The panel is a lower triangle L, of an order that eight divides, with these reciprocals of
     * its diagonal. Each side x, which is zero before `start`, becomes L⁻¹x. */
    void (*solve)(ock_panel lower, const double *reciprocals, double *const *sides,
                  size_t side_count);
    /* x becomes L⁻ᵀx. */
    void (*solve_transposed)(ock_panel lower, const double *reciprocals, double *side);
} ock_panel_kernels;

OCK_ISA_DECLARE(const ock_panel_kernels, ock_panel_products);

#endif
