/* What the fuzz targets share. A target may refuse its input, but never crash, hang or leak. */
#ifndef TEST_FUZZ_H
#define TEST_FUZZ_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Writes a file of this name in a folder that is removed at exit, and returns its path, which
 * holds until the next call. */
const char *scratch_file(const char *name, const uint8_t *bytes, size_t size);

/* Reads a file as a bank, reads each of its columns, and builds a design. `pheno` may be NULL. */
void read_as_bank(const char *path, const char *pheno, const char *response);

#define must(holds) ((holds) ? (void)0 : abort())

#endif
