#include "kernel/t_tails.h"

#include <math.h>

#include "base/util.h"

/* log(1 + x) up to x = 1/8, as the series of 2 atanh(x / (2 + x)). */
OCK_INLINE double log_of_ratio(double above, double below)
{
    const double s = above / (2 * below + above);
    double sum = 0;
#pragma GCC unroll 7
    for (int power = 13; power > 0; power -= 2)
        sum = sum * (s * s) + 2.0 / power;
    return s * sum;
}

/* The normal deviate with the same tail, by the series of Hill (1970). */
OCK_INLINE double normal_equivalent(double t, double df)
{
    const double a = df - 0.5, inverse = 1 / (48 * a * a), y = a * log_of_ratio(t * t, df);
    const double first = y + 3, second = (((4 * y + 33) * y + 240) * y + 855) * 0.1;
    const double third =
        (((((64 * y + 788) * y + 9801) * y + 89775) * y + 543375) * y + 1788885) * (1.0 / 210);
    return sqrt(y) * (1 + inverse * (first - inverse * (second - inverse * third)));
}

/* Up to z = 8, log P(|Z| > z) is z (h - z / 2), where h is smooth in u = (5 z / 2 - 6) / (z + 6).
 * These interpolate h at 20 Chebyshev points, to within 2e-16. The highest power comes first. */
OCK_INLINE double normal_log_p(double z)
{
    static const double terms[] = {
        -4.7522334230568974e-11, -4.97308344596449e-10,   1.9897976493731493e-09,
        3.6942200528742732e-09,  -2.2230234876798333e-08, 1.4293620043886527e-08,
        1.5447067290444114e-07,  -3.882227349645149e-07,  -2.870367607710805e-07,
        3.96592262884277e-06,    -5.314233748354799e-06,  -1.7562856687770557e-05,
        9.353356456249204e-05,   -3.853264281175933e-05,  -0.000648690095874024,
        0.002581106243896059,    0.0011386709651917903,   -0.033666307416448105,
        0.2533461093456854,      -0.5128227026294697};
    const double u = (2.5 * z - 6) / (z + 6);
    double h = 0;
#pragma GCC unroll 20
    for (size_t i = 0; i < OCK_COUNT(terms); i++)
        h = h * u + terms[i];
    return z * (h - z / 2);
}

void OCK_ISA_NAME(ock_t_tails)(size_t count, const double *t, const double *df, double *log_p)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        const double z = normal_equivalent(t[i], df[i]), found = normal_log_p(z);
        log_p[i] = ((df[i] >= 50) & (t[i] * t[i] <= df[i] / 8) & (z <= 8)) ? found : NAN;
    }
}
