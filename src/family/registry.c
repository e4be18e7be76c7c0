/* The list of families. */
#include <string.h>

#include "family/family.h"

const ock_family ock_families[] = {&ock_gaussian, &ock_binomial, &ock_binomial_counts,
                                   &ock_poisson,  &ock_negbin,   &ock_multinomial,
                                   &ock_cox,      NULL};

ock_family ock_family_named(const char *name)
{
    const ock_family *family = ock_families;
    while (*family && !(name && strcmp((*family)->name, name) == 0))
        family++;
    return *family;
}
