/* Text fields in which equal texts share a label. */
#ifndef OCK_INPUT_BANK_LABELS_H
#define OCK_INPUT_BANK_LABELS_H

#include "base/dictionary.h"
#include "table/table.h"

/* The value that stands for a text. `seen` holds the field's labels, in their order. */
static inline double ock_shared_label(ock_table *table, ock_field *field, ock_dictionary *seen,
                                      const char *text, size_t length)
{
    const size_t known = seen->count, number = ock_dictionary_add(seen, text, length);
    table->failed |= seen->failed;
    return number < known ? (double)number : ock_field_add_label(table, field, text, length);
}

#endif
