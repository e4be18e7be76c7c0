/* Tells the header from titles above it and from data below. */
#ifndef OCK_INPUT_CSV_HEADER_H
#define OCK_INPUT_CSV_HEADER_H

#include "input/csv/preview.h"

/* Refuses a table with no header, or with two. The preview has at least one record. */
ock_status ock_csv_find_header(const ock_preview *taken, ock_previewed_record *header,
                               ock_error *error);

#endif
