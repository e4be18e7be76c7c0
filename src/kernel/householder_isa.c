#include "kernel/householder.h"

#include <math.h>
#include <string.h>

#include "kernel/dot.h"

static void reflect_one(size_t length, const double *normal, double scale, double *a)
{
    const double pull = scale * ock_dot(length, normal, a);
#pragma omp simd
    for (size_t i = 0; i < length; i++)
        a[i] -= pull * normal[i];
}

/* Four sums at once hide the latency of each. */
static void reflect_four(size_t length, const double *normal, double scale, double *a,
                         size_t stride)
{
    double *b = a + stride, *c = b + stride, *d = c + stride;
    double on_a = 0, on_b = 0, on_c = 0, on_d = 0;
#pragma omp simd reduction(+ : on_a, on_b, on_c, on_d)
    for (size_t i = 0; i < length; i++) {
        on_a += normal[i] * a[i];
        on_b += normal[i] * b[i];
        on_c += normal[i] * c[i];
        on_d += normal[i] * d[i];
    }
#pragma omp simd
    for (size_t i = 0; i < length; i++) {
        const double v = normal[i];
        a[i] -= scale * on_a * v;
        b[i] -= scale * on_b * v;
        c[i] -= scale * on_c * v;
        d[i] -= scale * on_d * v;
    }
}

/* Golub and Van Loan (2013), section 5.1. O(length count). */
double OCK_ISA_NAME(ock_householder)(size_t length, double *pivot, double least, size_t count,
                                     double *others, size_t stride)
{
    const double norm = sqrt(ock_dot(length, pivot, pivot));
    if (norm <= least || length == 1)
        return norm;
    const double image = -copysign(norm, pivot[0]);
    pivot[0] -= image;
    const double scale = -1 / (image * pivot[0]);
    size_t j = 0;
    for (; j + 4 <= count; j += 4)
        reflect_four(length, pivot, scale, others + j * stride, stride);
    for (; j < count; j++)
        reflect_one(length, pivot, scale, others + j * stride);
    memset(pivot, 0, length * sizeof *pivot);
    pivot[0] = image;
    return norm;
}
