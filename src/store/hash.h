/* Hashes of contents (XXH3), which tell inputs apart and reveal damage. */
#ifndef OCK_STORE_HASH_H
#define OCK_STORE_HASH_H

#include <stdint.h>

#include "table/result.h"

/* Each continues from `hash`, which starts as 0. */
uint64_t ock_hash_bytes(uint64_t hash, const void *bytes, size_t size);
/* Depends on the values of those rows alone, not on how text is coded. */
uint64_t ock_hash_rows(uint64_t hash, const ock_field *field, size_t first, size_t count);
/* What ock_hash_rows continues from, for a field of a table. */
uint64_t ock_hash_heading(const ock_table *table, size_t field);
uint64_t ock_hash_table(uint64_t hash, const ock_table *table, int threads);
/* A table's term in the hash of its result, from the sum of its fields' hashes. */
uint64_t ock_hash_of_fields(const char *name, uint64_t sum);
/* Does not depend on the order of the tables. */
uint64_t ock_hash_result(const ock_result *result, int threads);

#endif
