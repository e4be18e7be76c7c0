/* A matrix in an HDF5 file, with the vector y. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    read_as_bank(scratch_file("data.h5", bytes, size), NULL, "y");
    return 0;
}
