#include "input/bank/filters.h"

#include <math.h>
#include <stdlib.h>

#include "base/util.h"
#include "input/bank/alleles.h"
#include "input/bank/lines.h"
#include "input/bank/recoded.h"
#include "input/bank/variants.h"

/* The first reason for which a variant is removed. */
enum { KEPT, NEGATIVE, REGION, EXTRACT, EXCLUDE, GENO, MAF, MAC, REASONS };

/* A share that equals its threshold passes, however it was rounded. */
static const double slack = 1e-12;

typedef struct {
    const ock_filters *filters;
    const double *sex;
    ock_frame *frame;
    size_t autosomes;
    const char **codes; /* of the chromosomes, by label */
    uint8_t *reasons;   /* by slot */
} sieve;

static bool counts_alleles(const ock_filters *filters)
{
    return filters->maf > 0 || filters->mac > 0 || filters->has_geno;
}

bool ock_filters_variants(const ock_filters *filters)
{
    return counts_alleles(filters) || filters->extract || filters->exclude || filters->region;
}

static const char *code_of(const sieve *self, size_t slot)
{
    return self->codes[(size_t)self->frame->bank->details->fields[OCK_CHROMOSOME].values[slot]];
}

static ock_ploidy ploidy_of(const sieve *self, size_t slot)
{
    const char *code = code_of(self, slot);
    if (strcmp(code, "X") == 0)
        return OCK_HAPLOID_IN_MALES;
    if (strcmp(code, "Y") == 0)
        return self->sex ? OCK_ONLY_IN_MALES : OCK_HAPLOID;
    return strcmp(code, "MT") == 0 ? OCK_HAPLOID : OCK_DIPLOID;
}

static void code_chromosomes(sieve *self, const ock_field *field)
{
    const size_t count = ock_field_label_count(field);
    const char *numbered = NULL;
    self->autosomes = ock_count_autosomes(field, self->filters->autosomes);
    for (size_t c = 0; !self->filters->autosomes && c < count; c++) {
        const size_t number =
            strtoul(ock_chromosome_code(ock_field_label(field, c), SIZE_MAX), NULL, 10);
        if (number > OCK_HUMAN_AUTOSOMES)
            numbered = ock_field_label(field, c);
    }
    for (size_t c = 0; c < count; c++)
        self->codes[c] = ock_chromosome_code(ock_field_label(field, c), self->autosomes);
    if (numbered && self->autosomes == OCK_HUMAN_AUTOSOMES)
        OCK_FRAME_NOTE(self->frame,
                       "Chromosome %s is taken to be %s, as in PLINK; for another species, pass "
                       "--autosomes.",
                       numbered, ock_chromosome_code(numbered, self->autosomes));
}

static void remove_if(const sieve *self, size_t slot, bool fails, uint8_t reason)
{
    if (fails && self->reasons[slot] == KEPT)
        self->reasons[slot] = reason;
}

/* Digits, which commas may group. NaN if there are none. */
static double read_position(const char **at)
{
    double position = NAN;
    for (; (**at >= '0' && **at <= '9') || **at == ','; ++*at)
        if (**at != ',')
            position = (isnan(position) ? 0 : 10 * position) + (**at - '0');
    return position;
}

static ock_status apply_region(const sieve *self, const char *region, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    const char *at = strrchr(region, ':');
    const char *name =
        ock_arena_string(&scratch, region, at ? (size_t)(at - region) : strlen(region));
    OCK_CHECK_MEMORY(&scratch, error);
    double bounds[2] = {0, INFINITY};
    for (size_t b = 0; at && b < 2; b++) {
        const bool is_marked = *at == ":-"[b];
        at += is_marked;
        bounds[b] = is_marked ? read_position(&at) : NAN;
    }
    if (!(bounds[0] <= bounds[1]) || (at && *at))
        return OCK_MISUSE(error,
                          "--region takes CHR or CHR:FROM-TO, such as 6:25000000-34000000, "
                          "not \"%s\"",
                          region);
    const char *code = ock_chromosome_code(name, self->autosomes);
    const double *positions = self->frame->bank->details->fields[OCK_POSITION].values;
    for (size_t slot = 0; slot < self->frame->bank->count; slot++)
        remove_if(self, slot,
                  positions[slot] < bounds[0] || positions[slot] > bounds[1] ||
                      strcmp(code_of(self, slot), code) != 0,
                  REGION);
    return OCK_OK;
}

static bool is_listed(ock_dictionary *ids, size_t listed, const char *id)
{
    return ock_dictionary_add(ids, id, strlen(id)) < listed;
}

/* Every word of the file is an ID, or a name that was made for a variant. */
static ock_status apply_list(const sieve *self, const char *path, uint8_t reason, ock_error *error)
{
    static const char spaces[] = " \t\r\n";
    OCK_SCOPED(ock_source, source);
    OCK_SCOPED(ock_dictionary, ids);
    OCK_TRY(ock_source_open(path, NULL, &source, error));
    for (const char *at = source.begin; at < source.end; at++) {
        const size_t length = strcspn(at, spaces);
        if (length > 0)
            ock_dictionary_add(&ids, at, length);
        at += length;
    }
    const ock_bank *bank = self->frame->bank;
    const size_t listed = ids.count;
    for (size_t slot = 0; slot < bank->count; slot++) {
        const char *id = ock_variant_at(bank->details, slot).id, *name = bank->names[slot];
        const bool is_named =
            is_listed(&ids, listed, id) || (name != id && is_listed(&ids, listed, name));
        remove_if(self, slot, is_named == (reason == EXCLUDE), reason);
    }
    OCK_CHECK_MEMORY(&ids, error);
    return OCK_OK;
}

static ock_status apply_counts(const sieve *self, int threads, ock_error *error)
{
    const ock_filters *filters = self->filters;
    OCK_SCOPED(ock_arena, scratch);
    ock_allele_counter counter;
    OCK_TRY(ock_allele_counter_make(self->frame, self->sex, &scratch, &counter, error));
#pragma omp parallel for num_threads(threads > 1 ? threads : 1)
    for (size_t slot = 0; slot < self->frame->bank->count; slot++) {
        if (self->reasons[slot] != KEPT)
            continue;
        const ock_allele_counts counts = ock_count_alleles(&counter, slot, ploidy_of(self, slot));
        const double minor = fmin(counts.copies, counts.total - counts.copies);
        remove_if(self, slot, filters->has_geno && counts.missing_share > filters->geno + slack,
                  GENO);
        remove_if(self, slot, minor < (filters->maf - slack) * counts.total, MAF);
        remove_if(self, slot, minor < filters->mac * (1 - slack), MAC);
    }
    return OCK_OK;
}

/* Returns how many variants are kept. */
static size_t describe_losses(const sieve *self, ock_buffer *text)
{
    static const char *const causes[REASONS] = {
        NULL,   "a negative position", "--region", "--extract", "--exclude", "--geno", "--maf",
        "--mac"};
    size_t counts[REASONS] = {0};
    for (size_t slot = 0; slot < self->frame->bank->count; slot++)
        counts[self->reasons[slot]]++;
    for (size_t reason = KEPT + 1; reason < REASONS; reason++)
        if (counts[reason] > 0)
            ock_buffer_print(text, "%s%zu for %s", text->size ? ", " : "", counts[reason],
                             causes[reason]);
    return counts[KEPT];
}

static ock_status recode(const sieve *self, ock_error *error)
{
    ock_frame *frame = self->frame;
    const ock_bank *bank = frame->bank;
    OCK_SCOPED(ock_buffer, losses);
    const size_t kept = describe_losses(self, &losses);
    if (kept == 0)
        return OCK_FAIL(error, "all %zu variants are removed (%s); loosen the filters", bank->count,
                        ock_buffer_text(&losses));
    if (kept < bank->count)
        OCK_FRAME_NOTE(frame, "%zu of %zu variants are used. Removed: %s.", kept, bank->count,
                       ock_buffer_text(&losses));
    size_t haploid = 0;
    for (size_t slot = 0; slot < bank->count; slot++)
        haploid += self->reasons[slot] == KEPT && ploidy_of(self, slot) >= OCK_HAPLOID;
    if (kept == bank->count && haploid == 0)
        return OCK_OK;
    if (haploid > 0)
        OCK_FRAME_NOTE(frame, "Variants on Y and MT run from 0 to 1, as in plink2: %zu of them. %s",
                       haploid,
                       self->sex ? "Only males have Y." : "With no sex given, all samples have Y.");
    ock_recoding *columns = OCK_NEW(&frame->table.arena, ock_recoding, kept), *next = columns;
    OCK_CHECK_MEMORY(&frame->table.arena, error);
    for (size_t slot = 0; slot < bank->count; slot++)
        if (self->reasons[slot] == KEPT)
            *next++ = (ock_recoding){.slot = slot,
                                     .name = bank->names[slot],
                                     .haploid = ploidy_of(self, slot) >= OCK_HAPLOID,
                                     .males_only = ploidy_of(self, slot) == OCK_ONLY_IN_MALES};
    return ock_recode_bank(kept, columns, self->sex, frame, error);
}

ock_status ock_filter_variants(const ock_read_options *options, const double *sex, ock_frame *frame,
                               ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    const ock_filters *filters = &options->filters;
    const ock_bank *bank = frame->bank;
    const ock_field *fields = bank->details->fields;
    sieve self = {
        .filters = filters,
        .sex = sex,
        .frame = frame,
        .codes = OCK_NEW(&scratch, const char *, ock_field_label_count(&fields[OCK_CHROMOSOME])),
        .reasons = OCK_NEW(&scratch, uint8_t, bank->count)};
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_TRY(ock_variants_name(frame, options->threads > 1 ? options->threads : 1, error));
    code_chromosomes(&self, &fields[OCK_CHROMOSOME]);
    for (size_t slot = 0; slot < bank->count; slot++)
        remove_if(&self, slot, fields[OCK_POSITION].values[slot] < 0, NEGATIVE);
    if (filters->region)
        OCK_TRY(apply_region(&self, filters->region, error));
    if (filters->extract)
        OCK_TRY(apply_list(&self, filters->extract, EXTRACT, error));
    if (filters->exclude)
        OCK_TRY(apply_list(&self, filters->exclude, EXCLUDE, error));
    if (counts_alleles(filters))
        OCK_TRY(apply_counts(&self, options->threads, error));
    return recode(&self, error);
}
