/* The files of --pheno and --covar: tables of responses and covariates for the rows of a bank. */
#ifndef OCK_INPUT_BANK_PHENO_H
#define OCK_INPUT_BANK_PHENO_H

#include "input/read.h"

/* In a file with a column IID, as in PLINK, -9 and NONE are missing. `option` is for messages.
 * A table that is `given` in memory stands for the file. */
ock_status ock_pheno_read(const char *path, const ock_frame *given, const char *option,
                          const ock_read_options *options, ock_frame *pheno, ock_error *error);

/* PLINK reads a response of 0, 1 and 2 alone as missing, control and case. Outside a .fam file it
 * may as well be a count, so there the job must name its family. */
ock_status ock_pheno_recode_status(const ock_roles *roles, bool from_fam, ock_frame *frame,
                                   ock_error *error);

/* Joins both files, either of which may be empty, and reads the response as PLINK codes it. */
ock_status ock_pheno_attach(const ock_read_options *options, ock_frame *pheno, ock_frame *covar,
                            ock_frame *frame, ock_error *error);

#endif
