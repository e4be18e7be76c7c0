/* A Matrix Market file. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    read_as_bank(scratch_file("data.mtx", bytes, size), NULL, "x1");
    return 0;
}
