/* A hash of a result file's bytes, kept just past HDF5's own end. HDF5 has no checksum on its
 * strings and crashes on damaged ones, so the seal is checked before it reads anything. A program
 * that edits or repacks the file drops the seal. */
#ifndef OCK_STORE_SEAL_H
#define OCK_STORE_SEAL_H

#include <stdint.h>

#include "base/buffer.h"

/* Bytes that the seal leaves out, since they are written later and HDF5 only copies them. */
typedef struct {
    uint64_t offset, size;
} ock_byte_range;

/* Seals a file that HDF5 has closed. `spans` is an array of ock_byte_range. False leaves errno. */
bool ock_seal_write(int descriptor, ock_buffer *spans);
/* True also for a file that has no seal, or that an editor has opened and not closed. */
bool ock_seal_is_intact(int descriptor, uint64_t file_size);
/* Whether the file has a seal for that check to go by. */
bool ock_seal_is_present(int descriptor, uint64_t file_size);

#endif
