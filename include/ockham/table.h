/* Read access to result tables: named, typed fields of equal length. */
#ifndef OCKHAM_TABLE_H
#define OCKHAM_TABLE_H

#include <stddef.h>

#include "ockham/status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ock_table ock_table;

typedef enum { OCK_REAL, OCK_INTEGER, OCK_FLAG, OCK_TEXT } ock_type;

/* A table that is NULL counts as empty. A field past the last has no name, values or labels. */
OCK_PUBLIC const char *ock_table_name(const ock_table *table);
OCK_PUBLIC size_t ock_table_rows(const ock_table *table);
OCK_PUBLIC size_t ock_table_fields(const ock_table *table);
OCK_PUBLIC const char *ock_table_field_name(const ock_table *table, size_t field);
OCK_PUBLIC ock_type ock_table_field_type(const ock_table *table, size_t field);

/* A whole field, one double for each row, whatever its type. NaN is missing, a flag is 0 or 1, and
 * text is an index into the field's labels. Both arrays last as long as the table. */
OCK_PUBLIC const double *ock_table_values(const ock_table *table, size_t field);
/* The labels are UTF-8, and need not be distinct. */
OCK_PUBLIC const char *const *ock_table_labels(const ock_table *table, size_t field);
OCK_PUBLIC size_t ock_table_label_count(const ock_table *table, size_t field);

/* NaN where the value is missing, or there is no such row or numeric field. */
OCK_PUBLIC double ock_table_number(const ock_table *table, const char *field, size_t row);

/* NULL where the value is missing, or there is no such row or text field. */
OCK_PUBLIC const char *ock_table_text(const ock_table *table, const char *field, size_t row);

#ifdef __cplusplus
}
#endif

#endif
