#include "study/sweep/noise.h"

#include <math.h>

/* The polar method of Bailey (1994), scaled to variance 1. */
static double draw_t(double df, ock_random *random)
{
    const double radius = sqrt((df - 2) * expm1(-2 * log(ock_random_uniform(random)) / df));
    return radius * cos(2 * M_PI * ock_random_uniform(random));
}

/* The exponential variable at the same quantile as the normal one, less its mean. */
static double skew(double normal)
{
    return -log(erfc(normal / M_SQRT2) / 2) - 1;
}

void ock_shape_noise(ock_noise_law law, const double *column, double spread, ock_random *random,
                     size_t count, double *values)
{
    for (size_t i = 0; i < count; i++) {
        if (law.kind == OCK_NOISE_T)
            values[i] = draw_t(law.df, random);
        else if (law.kind == OCK_NOISE_SKEWED)
            values[i] = skew(values[i]);
        else if (law.kind == OCK_NOISE_HETEROSCEDASTIC)
            values[i] *= fabs(column[i]) / spread;
    }
}
