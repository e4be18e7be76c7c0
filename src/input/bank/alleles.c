#include "input/bank/alleles.h"

#include <math.h>

#include "base/util.h"

ock_status ock_allele_counter_make(const ock_frame *frame, const double *sex, ock_arena *arena,
                                   ock_allele_counter *counter, ock_error *error)
{
    const size_t rows = frame->bank->rows, words = ock_ceil_div(rows, OCK_CALLS_PER_WORD);
    uint8_t *groups = OCK_NEW(arena, uint8_t, rows);
    uint64_t *masks = OCK_NEW(arena, uint64_t, OCK_SAMPLE_GROUPS * words);
    OCK_CHECK_MEMORY(arena, error);
    const ock_field *founder = ock_table_find(&frame->table, "FOUNDER");
    bool any_founder = false;
    for (size_t row = 0; founder && row < rows; row++)
        any_founder |= founder->values[row] != 0 && !ock_is_excluded(frame, row);
    *counter = (ock_allele_counter){.bank = frame->bank, .groups = groups};
    for (size_t row = 0; row < rows; row++) {
        const uint8_t group = (sex && sex[row] == 1 ? OCK_MALES : 0) |
                              (any_founder && founder->values[row] == 0 ? OCK_NONFOUNDERS : 0);
        groups[row] = ock_is_excluded(frame, row) ? OCK_SAMPLE_GROUPS : group;
        if (groups[row] != group)
            continue;
        counter->sizes[group]++;
        masks[group * words + row / OCK_CALLS_PER_WORD] |= 1ULL << 2 * (row % OCK_CALLS_PER_WORD);
    }
    for (size_t g = 0; g < OCK_SAMPLE_GROUPS; g++)
        counter->rows[g] = (ock_packed_rows){.count = rows, .mask = masks + g * words};
    return OCK_OK;
}

/* Adds, by group, the number of values that are present and their sum. */
static void tally(const ock_allele_counter *counter, size_t slot, double *present, double *sums)
{
    enum { BAND = 512 };
    const ock_bank *bank = counter->bank;
    const uint8_t *calls = bank->packed(bank, slot);
    for (size_t g = 0; calls && g < OCK_SAMPLE_GROUPS; g++) {
        double of[3] = {0};
        if (counter->sizes[g] > 0)
            OCK_ISA_PICK(ock_packed)->tally(calls, &counter->rows[g], of);
        present[g] = of[0] + of[1] + of[2];
        sums[g] = of[1] + 2 * of[2];
    }
    for (size_t start = 0; !calls && start < bank->rows; start += BAND) {
        double values[BAND];
        const size_t count = ock_min(BAND, bank->rows - start);
        bank->read(bank, slot, NULL, start, count, values);
        for (size_t i = 0; i < count; i++)
            if (!isnan(values[i])) {
                present[counter->groups[start + i]]++;
                sums[counter->groups[start + i]] += values[i];
            }
    }
}

ock_allele_counts ock_count_alleles(const ock_allele_counter *counter, size_t slot,
                                    ock_ploidy ploidy)
{
    double present[OCK_SAMPLE_GROUPS + 1] = {0}, sums[OCK_SAMPLE_GROUPS + 1] = {0};
    tally(counter, slot, present, sums);
    ock_allele_counts counts = {0};
    double carriers = 0, missing = 0;
    for (size_t g = 0; g < OCK_SAMPLE_GROUPS; g++) {
        if (ploidy == OCK_ONLY_IN_MALES && !(g & OCK_MALES))
            continue;
        carriers += (double)counter->sizes[g];
        missing += (double)counter->sizes[g] - present[g];
        const bool has_two =
            ploidy == OCK_DIPLOID || (ploidy == OCK_HAPLOID_IN_MALES && !(g & OCK_MALES));
        const double copies = g & OCK_NONFOUNDERS ? 0 : has_two ? 2 : 1;
        counts.copies += sums[g] * copies / 2;
        counts.total += present[g] * copies;
    }
    counts.missing_share = carriers > 0 ? missing / carriers : 0;
    return counts;
}
