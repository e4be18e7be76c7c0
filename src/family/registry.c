/* The list of families. */
#include <string.h>

#include "family/family.h"

/* The family NAME is the constant ock_NAME. */
#define EACH_FAMILY(DO) DO(gaussian) DO(binomial) DO(poisson) DO(negbin) DO(multinomial) DO(cox)

#define DECLARE(name) extern const struct ock_family ock_##name;
#define ADDRESS(name) &ock_##name,
#define WORD(name) #name,

EACH_FAMILY(DECLARE) /* NOLINT(readability-redundant-declaration) */

const ock_family ock_families[] = {EACH_FAMILY(ADDRESS)(&ock_binomial_counts), NULL};
const char *const ock_family_words[] = {"auto", EACH_FAMILY(WORD) NULL};

ock_family ock_family_named(const char *name)
{
    const ock_family *family = ock_families;
    while (*family && !(name && strcmp((*family)->name, name) == 0))
        family++;
    return *family;
}

ock_family ock_family_of_word(int word)
{
    return ock_family_named(ock_family_words[word]);
}

int ock_family_word(ock_family family)
{
    int word = 0;
    while (ock_family_words[word + 1] && strcmp(ock_family_words[word], family->name) != 0)
        word++;
    return word;
}
