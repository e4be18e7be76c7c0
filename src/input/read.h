/* Reads a data file of any supported kind. */
#ifndef OCK_INPUT_READ_H
#define OCK_INPUT_READ_H

#include "data/design.h"

/* Which dimension of an HDF5 matrix, in the order of C and h5py, runs over the rows. */
typedef enum { OCK_ROWS_AUTO, OCK_ROWS_FIRST, OCK_ROWS_LAST } ock_row_axis;

/* Which samples and variants are used. Zero or NULL keeps all. */
typedef struct {
    const char *samples, *extract, *exclude; /* files */
    const char *region;
    double maf, mac, geno;
    bool has_geno;
    size_t autosomes; /* PLINK numbers X, Y, XY and MT after them */
} ock_filters;

/* Whatever is zero or NULL is found from the file. */
typedef struct {
    const char *encoding, *separator, *decimal;
    size_t skip; /* lines above the header */
    bool has_skip;
    bool may_be_empty; /* a header without rows is no error */
    int threads;
    ock_names as_text;   /* fields that stay text even if they look like numbers, such as "007" */
    ock_names na_values; /* more spellings of a missing value */
    const char *pheno, *covar, *matrix, *column_names;
    const ock_frame *given_pheno, *given_covar; /* tables in memory, in place of those files */
    ock_filters filters;
    ock_row_axis row_axis;
    size_t expected_rows; /* tells a matrix's orientation if nothing in its file does */
    bool as_pheno;        /* a table is read as one for --pheno is */
    bool read_once;       /* a matrix's columns need not be kept for reuse */
    bool dry_run;         /* their cache is planned, but not filled */
    int host_ranks;       /* the processes that share this host's memory */
    const ock_roles
        *roles; /* the job's: they say which columns hold labels, and which is the response */
} ock_read_options;

/* The path "-" is standard input, one of several lines is several files, and `options` may be NULL.
 * The frame starts zeroed, and is the caller's to free even after a failure. */
ock_status ock_read_frame(const char *path, const ock_read_options *options, ock_frame *frame,
                          ock_error *error);

#endif
