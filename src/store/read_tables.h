/* Reads the tables of a finished result file, and checks them against its checksum. */
#ifndef OCK_STORE_READ_TABLES_H
#define OCK_STORE_READ_TABLES_H

#include "store/layout.h"
#include "table/result.h"

/* `wanted` is the `table` of ock_store_read_for. A damaged file is no failure, but clears `intact`.
 */
ock_status ock_read_tables(hid_t file, const char *wanted, ock_result *result, bool *intact,
                           ock_error *error);

#endif
