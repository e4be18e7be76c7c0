/* What the reader and the writer of result files agree on. */
#ifndef OCK_STORE_LAYOUT_H
#define OCK_STORE_LAYOUT_H

#include <hdf5.h>
#include <stdint.h>

#include "hdf5/lock.h"
#include "table/table.h"

/* Declares an HDF5 identifier that is released on every way out of the scope. A failed call gives
 * a negative one, on which every later call fails too, so one check covers many. */
#define OCK_HID __attribute__((cleanup(ock_hid_release))) hid_t
void ock_hid_release(hid_t *id);

/* The settings for opening any result file. */
hid_t ock_file_access(void);

/* The value of a column's `type` attribute, by ock_type. */
extern const char *const ock_type_words[OCK_TEXT + 1];

/* A name as one step of an HDF5 path: "/", "%" and a leading "." become %2F, %25 and %2E, and the
 * empty name becomes "%". */
void ock_escape_name(ock_buffer *link, const char *name);
void ock_unescape_name(ock_buffer *name, const char *link);

/* UTF-8 text of that many bytes, or of any length with H5T_VARIABLE. */
hid_t ock_text_type(size_t width);

bool ock_set_text_attribute(hid_t owner, const char *name, const char *text);
bool ock_set_integer_attribute(hid_t owner, const char *name, int value);
/* As 16 hexadecimal digits, since R has no 64-bit integers. */
bool ock_set_word_attribute(hid_t owner, const char *name, uint64_t value);

bool ock_get_text_attribute(hid_t owner, const char *name, ock_buffer *text);
bool ock_get_integer_attribute(hid_t owner, const char *name, int *value);
bool ock_get_word_attribute(hid_t owner, const char *name, uint64_t *value);

#endif
