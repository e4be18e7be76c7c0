/* A PLINK set. The input is the phenotype, .fam, .bim and .bed files, with "~" between them. */
#include "fuzz.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const char *const names[] = {"pheno.txt", "set.fam", "set.bim", "set.bed"};
    char paths[4][128];
    const bool has_pheno = size > 0 && bytes[0] != '~';
    for (size_t part = 0; part < 4; part++) {
        const uint8_t *end = part < 3 ? memchr(bytes, '~', size) : bytes + size;
        if (!end)
            return 0;
        snprintf(paths[part], sizeof paths[part], "%s",
                 scratch_file(names[part], bytes, (size_t)(end - bytes)));
        size -= (size_t)(end - bytes) + (part < 3);
        bytes = end + (part < 3);
    }
    read_as_bank(paths[3], has_pheno ? paths[0] : NULL, has_pheno ? "y" : "PHENO1");
    return 0;
}
