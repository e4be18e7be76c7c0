#include "input/bank/cohort.h"

#include <math.h>
#include <strings.h>

#include "base/util.h"
#include "input/bank/recoded.h"

/* From the worst to the best. */
typedef enum { DIFFERENT, SWAPPED, SAME } agreement;

/* PLINK writes 0 or . for an allele that no sample has. */
static bool is_unknown(const char *text)
{
    return !text || strcmp(text, "0") == 0 || strcmp(text, ".") == 0;
}

/* 1 if they are known to be equal, 0 if either is unknown, and otherwise -2. */
static int likeness(const char *a, const char *b, bool by_case)
{
    return is_unknown(a) || is_unknown(b) ? 0 : (by_case ? strcmp : strcasecmp)(a, b) == 0 ? 1 : -2;
}

/* Bases may be in either case, but alleles such as D and d have only that to tell them apart. */
static bool needs_case(const ock_variant *variant)
{
    return likeness(variant->allele, variant->other_allele, false) > 0;
}

/* The regions that X shares with Y may be filed under either X or XY. */
static const char *chromosome_of(const ock_variant *variant)
{
    if (!variant->chromosome)
        return NULL;
    const char *code = ock_chromosome_code(variant->chromosome, OCK_HUMAN_AUTOSOMES);
    return strcmp(code, "XY") == 0 ? "X" : code;
}

/* Positions differ between genome builds, so they decide only where an allele is unknown. */
static agreement compare(const ock_variant *wanted, const ock_variant *found)
{
    const bool by_case = needs_case(wanted) || needs_case(found);
    const int same = likeness(wanted->allele, found->allele, by_case) +
                     likeness(wanted->other_allele, found->other_allele, by_case);
    const int swapped = likeness(wanted->allele, found->other_allele, by_case) +
                        likeness(wanted->other_allele, found->allele, by_case);
    const bool has_moved =
        wanted->position > 0 && found->position > 0 && wanted->position != found->position;
    const int needed = has_moved ? 2 : 0;
    if (likeness(chromosome_of(wanted), chromosome_of(found), false) < 0)
        return DIFFERENT;
    return same >= needed && same >= swapped ? SAME : swapped >= needed ? SWAPPED : DIFFERENT;
}

/* Numbers the wanted variants by a key, and chains those that share one. */
typedef struct {
    ock_dictionary keys;
    ock_buffer key;
    size_t *first, *next; /* by key and by variant: one more than a variant's index, or 0 */
    size_t key_count;
} catalogue;

static void catalogue_free(catalogue *self)
{
    ock_dictionary_free(&self->keys);
    ock_buffer_free(&self->key);
}

/* OCK_NONE if the variant has no such key. */
static size_t key_number(catalogue *self, const ock_variant *variant, bool by_position)
{
    if (!by_position)
        return ock_dictionary_add(&self->keys, variant->id, strlen(variant->id));
    if (!(variant->position > 0) || is_unknown(chromosome_of(variant)))
        return OCK_NONE;
    ock_buffer_clear(&self->key);
    ock_buffer_print(&self->key, "%s:%zu", chromosome_of(variant), (size_t)variant->position);
    self->keys.failed |= self->key.failed;
    return ock_dictionary_add(&self->keys, ock_buffer_text(&self->key), self->key.size);
}

typedef struct {
    size_t count;
    const ock_variant *wanted;
    const ock_bank *bank;
    ock_recoding *columns;
    uint8_t *agreements;
    bool *has_namesake;
    size_t found;
} search;

static void offer(search *self, size_t j, size_t slot, const ock_variant *variant)
{
    const agreement agrees = compare(&self->wanted[j], variant);
    if (agrees <= self->agreements[j])
        return;
    self->found += self->agreements[j] == DIFFERENT;
    self->agreements[j] = (uint8_t)agrees;
    self->columns[j].slot = slot;
    self->columns[j].swapped = agrees == SWAPPED;
}

/* Looks for the variants that have not been found yet. O(variants), but for the first MOST_SHARED
 * of those that share a position. */
static ock_status look(search *self, bool by_position, ock_error *error)
{
    enum { MOST_SHARED = 256 };
    OCK_SCOPED(ock_arena, scratch);
    OCK_SCOPED(catalogue, known);
    known.first = OCK_NEW(&scratch, size_t, self->count);
    known.next = OCK_NEW(&scratch, size_t, self->count);
    OCK_CHECK_MEMORY(&scratch, error);
    for (size_t j = 0; j < self->count; j++) {
        const size_t key =
            self->agreements[j] ? OCK_NONE : key_number(&known, &self->wanted[j], by_position);
        if (key == OCK_NONE)
            continue;
        known.next[j] = known.first[key];
        known.first[key] = j + 1;
    }
    known.key_count = known.keys.count;
    for (size_t slot = 0; known.key_count > 0 && slot < self->bank->count; slot++) {
        ock_variant variant = ock_variant_at(self->bank->details, slot);
        variant.id = is_unknown(variant.id) ? self->bank->names[slot] : variant.id;
        const size_t key = key_number(&known, &variant, by_position);
        size_t link = key < known.key_count ? known.first[key] : 0;
        for (size_t seen = 0; link && seen < MOST_SHARED; link = known.next[link - 1], seen++) {
            self->has_namesake[link - 1] |= !by_position;
            offer(self, link - 1, slot, &variant);
        }
    }
    OCK_CHECK_MEMORY(&known.keys, error);
    return OCK_OK;
}

ock_status ock_cohort_align(size_t count, const ock_variant *wanted, ock_frame *frame,
                            ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    search self = {.count = count,
                   .wanted = wanted,
                   .bank = frame->bank,
                   .columns = OCK_NEW(&frame->table.arena, ock_recoding, count),
                   .agreements = OCK_NEW(&scratch, uint8_t, count),
                   .has_namesake = OCK_NEW(&scratch, bool, count)};
    if (scratch.failed || frame->table.arena.failed)
        return OCK_NO_MEMORY(error);
    for (size_t j = 0; j < count; j++)
        self.columns[j] = (ock_recoding){.slot = OCK_NONE, .name = wanted[j].id};
    OCK_TRY(look(&self, false, error));
    const size_t by_id = self.found;
    OCK_TRY(look(&self, true, error));
    size_t swapped = 0, namesakes = 0;
    for (size_t j = 0; j < count; j++) {
        swapped += self.columns[j].swapped;
        namesakes += self.has_namesake[j] && self.columns[j].slot == OCK_NONE;
    }
    if (by_id < count || swapped > 0)
        OCK_FRAME_NOTE(frame,
                       "Of %zu variants, %zu were matched by ID and %zu by position, %zu of them "
                       "with swapped alleles; %zu are absent and take their training mean.",
                       count, by_id, self.found - by_id, swapped, count - self.found);
    if (namesakes > 0)
        OCK_FRAME_NOTE(frame,
                       "%zu of the absent variants have their ID here, but with other alleles or "
                       "another chromosome. Check the strand and the genome build.",
                       namesakes);
    return ock_recode_bank(count, self.columns, NULL, frame, error);
}

ock_status ock_cohort_align_with(const ock_bank *training, ock_frame *frame, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    ock_variant *wanted = OCK_NEW(&scratch, ock_variant, training->count);
    OCK_CHECK_MEMORY(&scratch, error);
    for (size_t slot = 0; slot < training->count; slot++) {
        wanted[slot] = ock_variant_at(training->details, slot);
        wanted[slot].id = training->names[slot];
    }
    return ock_cohort_align(training->count, wanted, frame, error);
}

bool ock_variant_is_absent(const ock_bank *aligned, size_t slot)
{
    return isnan(aligned->details->fields[OCK_POSITION].values[slot]);
}
