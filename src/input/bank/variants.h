/* The table of details that a bank of genotypes has, with a row for each variant. */
#ifndef OCK_INPUT_BANK_VARIANTS_H
#define OCK_INPUT_BANK_VARIANTS_H

#include "base/dictionary.h"
#include "data/design.h"
#include "input/bank/lines.h"

/* Its fields, in this order. The ID is the file's; the bank's names are made unique. */
enum { OCK_CHROMOSOME, OCK_ID, OCK_POSITION, OCK_ALLELE, OCK_OTHER_ALLELE, OCK_VARIANT_FIELDS };

/* A column counts the copies of `allele`. */
typedef struct {
    const char *chromosome, *id;
    double position;
    const char *allele, *other_allele;
} ock_variant;

ock_variant ock_variant_at(const ock_table *details, size_t slot);

enum { OCK_RECENT_LABELS = 32 };

typedef struct {
    const char *label;
    double value;
} ock_recent_label;

/* A zeroed list is empty. */
typedef struct {
    ock_table table;
    ock_dictionary labels[OCK_VARIANT_FIELDS];
    ock_recent_label recent[OCK_VARIANT_FIELDS][OCK_RECENT_LABELS]; /* by their first letter */
} ock_variant_list;

/* `expected` rows are reserved at the first call, and cost no memory until they are filled. The
 * table records a failure. */
void ock_variant_add(ock_variant_list *list, const ock_variant *variant, size_t expected);
/* The same from a word for each field but the position. */
void ock_variant_add_words(ock_variant_list *list, const ock_cell words[OCK_VARIANT_FIELDS],
                           double position, size_t expected);
/* Makes the list a bank's details, and their IDs its names. */
void ock_variants_describe(const ock_variant_list *list, ock_bank *bank);
void ock_variant_list_free(ock_variant_list *list);

/* Renames each variant whose ID is "." or is shared, as CHROMOSOME:POSITION:OTHER_ALLELE:ALLELE. */
ock_status ock_variants_name(ock_frame *frame, int threads, ock_error *error);

enum { OCK_HUMAN_AUTOSOMES = 22 };

/* `given`, unless it is 0. Then a number beyond the human ones shows that 23 to 26 are autosomes
 * too, which gives SIZE_MAX. */
size_t ock_count_autosomes(const ock_field *chromosomes, size_t given);

/* The name without "chr", and X, Y, XY or MT for each spelling of those. PLINK numbers them in that
 * order after the autosomes. */
const char *ock_chromosome_code(const char *name, size_t autosomes);

/* Expands packed calls; the `read` of a bank whose `packed` never gives NULL. */
void ock_read_calls(const ock_bank *bank, size_t slot, const size_t *rows, size_t start,
                    size_t count, double *out);
/* Fills zeroed `calls` from values that are 0, 1, 2 or NaN. */
void ock_pack_calls(size_t count, const double *values, uint8_t *calls);

#endif
