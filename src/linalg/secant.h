/* Corrects an approximate Hessian by the last few steps of a maximisation (limited-memory BFGS;
 * Nocedal 1980). To get a step: copy the gradient, call ock_secant_before, solve with the
 * approximate Hessian, and call ock_secant_after. O(order) each. */
#ifndef OCK_LINALG_SECANT_H
#define OCK_LINALG_SECANT_H

#include <stdbool.h>
#include <stddef.h>

enum { OCK_SECANT_DEPTH = 8 };

/* Start with `order`, `room` for 2 · OCK_SECANT_DEPTH · order numbers, and the rest zero. */
typedef struct {
    size_t order;
    double *room;
    size_t capacity; /* 0, or the most that `order` may be changed to, which then sizes the room */
    size_t count;
    double curvatures[OCK_SECANT_DEPTH], shares[OCK_SECANT_DEPTH];
} ock_secant;

/* Of a slot below OCK_SECANT_DEPTH and `count`: a step, and the fall in the gradient along it. */
static inline double *ock_secant_step(const ock_secant *secant, size_t slot)
{
    return secant->room + 2 * slot * (secant->capacity ? secant->capacity : secant->order);
}

static inline double *ock_secant_fall(const ock_secant *secant, size_t slot)
{
    return ock_secant_step(secant, slot) + (secant->capacity ? secant->capacity : secant->order);
}

/* Records a step and the gradients at its two ends. Returns false, and records nothing, if the
 * function was not concave there. */
bool ock_secant_record(ock_secant *secant, const double *step, const double *before,
                       const double *after);
void ock_secant_before(ock_secant *secant, double *vector);
void ock_secant_after(const ock_secant *secant, double *vector);

#endif
