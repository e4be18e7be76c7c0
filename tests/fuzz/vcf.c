/* A VCF or BCF file. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    read_as_bank(scratch_file("data.vcf", bytes, size), NULL, "v1");
    return 0;
}
