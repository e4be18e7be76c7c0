/* Counts of a variant's alleles, as plink2 --freq and --missing make them. */
#ifndef OCK_INPUT_BANK_ALLELES_H
#define OCK_INPUT_BANK_ALLELES_H

#include "data/design.h"
#include "kernel/packed.h"

/* From OCK_HAPLOID on, nobody has two copies. */
typedef enum { OCK_DIPLOID, OCK_HAPLOID_IN_MALES, OCK_HAPLOID, OCK_ONLY_IN_MALES } ock_ploidy;

enum { OCK_MALES = 1, OCK_NONFOUNDERS = 2, OCK_SAMPLE_GROUPS = 4 };

/* The samples that are not excluded, in groups that those two flags number. */
typedef struct {
    const ock_bank *bank;
    const uint8_t *groups; /* by row; OCK_SAMPLE_GROUPS if it is excluded */
    size_t sizes[OCK_SAMPLE_GROUPS];
    ock_packed_rows rows[OCK_SAMPLE_GROUPS];
} ock_allele_counter;

/* `sex` may be NULL. The frame's field FOUNDER is 0 for a sample with a parent; if all have one,
 * all count as founders. */
ock_status ock_allele_counter_make(const ock_frame *frame, const double *sex, ock_arena *arena,
                                   ock_allele_counter *counter, ock_error *error);

typedef struct {
    double copies, total; /* of the counted allele and of both, in founders */
    double missing_share; /* of all the samples that have the chromosome */
} ock_allele_counts;

/* The bank's values run from 0 to 2 whatever the ploidy. Any thread may call this. */
ock_allele_counts ock_count_alleles(const ock_allele_counter *counter, size_t slot,
                                    ock_ploidy ploidy);

#endif
