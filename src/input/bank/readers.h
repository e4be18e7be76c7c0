/* A reader for each kind of file that becomes a bank. */
#ifndef OCK_INPUT_BANK_READERS_H
#define OCK_INPUT_BANK_READERS_H

#include "input/read.h"

/* Sets the frame's bank, and fills its table with what the file says of each row, such as the text
 * fields FID and IID. A column's name, or all of them, may be NULL. `pheno` is empty without
 * --pheno; it only helps to tell a matrix's rows from its columns. */
typedef ock_status ock_bank_reader(const char *path, const ock_read_options *options,
                                   const ock_frame *pheno, ock_frame *frame, ock_error *error);

ock_bank_reader ock_plink_read, ock_vcf_read, ock_matrix_read, ock_market_read;

/* The `check` of a bank whose reads cannot fail. */
static inline ock_status ock_check_nothing(const ock_bank *bank, ock_error *error)
{
    (void)bank, (void)error;
    return OCK_OK;
}

#endif
