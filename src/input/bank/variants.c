#include "input/bank/variants.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/util.h"
#include "input/bank/labels.h"
#include "kernel/packed.h"

ock_variant ock_variant_at(const ock_table *details, size_t slot)
{
    const ock_field *fields = details->fields;
    return (ock_variant){.chromosome = ock_field_text(&fields[OCK_CHROMOSOME], slot),
                         .id = ock_field_text(&fields[OCK_ID], slot),
                         .position = fields[OCK_POSITION].values[slot],
                         .allele = ock_field_text(&fields[OCK_ALLELE], slot),
                         .other_allele = ock_field_text(&fields[OCK_OTHER_ALLELE], slot)};
}

static void add_fields(ock_table *table, size_t capacity)
{
    static const char *const names[] = {"chromosome", "term", "position", "allele", "other_allele"};
    table->capacity = capacity;
    for (size_t f = 0; f < OCK_VARIANT_FIELDS; f++)
        ock_table_add_field(table, names[f], f == OCK_POSITION ? OCK_INTEGER : OCK_TEXT,
                            OCK_NEW_DENSE(&table->arena, double, capacity));
}

static bool is_label(const char *label, ock_cell word)
{
    size_t same = 0;
    while (same < word.length && label[same] == word.text[same])
        same++;
    return same == word.length && label[same] == '\0';
}

/* Chromosomes and alleles are nearly always among the last few seen, which spares their hash. */
static double shared_label(ock_variant_list *list, size_t f, ock_cell word)
{
    ock_recent_label *recent = &list->recent[f][(unsigned char)word.text[0] % OCK_RECENT_LABELS];
    if (recent->label && is_label(recent->label, word))
        return recent->value;
    ock_field *field = &list->table.fields[f];
    recent->value = ock_shared_label(&list->table, field, &list->labels[f], word.text, word.length);
    recent->label = list->table.failed ? NULL : ock_field_label(field, (size_t)recent->value);
    return recent->value;
}

void ock_variant_add_words(ock_variant_list *list, const ock_cell words[OCK_VARIANT_FIELDS],
                           double position, size_t expected)
{
    ock_table *table = &list->table;
    if (table->field_count == 0)
        add_fields(table, expected);
    ock_table_add_rows(table, 1);
#pragma GCC unroll 5
    for (size_t f = 0; f < OCK_VARIANT_FIELDS; f++) {
        if (table->failed)
            return;
        ock_field *field = &table->fields[f];
        field->values[table->rows - 1] =
            f == OCK_POSITION ? position
            : f == OCK_ID     ? ock_field_add_label(table, field, words[f].text, words[f].length)
                              : shared_label(list, f, words[f]);
    }
}

void ock_variant_add(ock_variant_list *list, const ock_variant *variant, size_t expected)
{
    const ock_cell words[] = {[OCK_CHROMOSOME] = ock_word_of(variant->chromosome),
                              [OCK_ID] = ock_word_of(variant->id),
                              [OCK_ALLELE] = ock_word_of(variant->allele),
                              [OCK_OTHER_ALLELE] = ock_word_of(variant->other_allele)};
    ock_variant_add_words(list, words, variant->position, expected);
}

void ock_variants_describe(const ock_variant_list *list, ock_bank *bank)
{
    bank->details = &list->table;
    bank->count = list->table.rows;
    bank->names = (const char *const *)list->table.fields[OCK_ID].labels.data;
}

void ock_variant_list_free(ock_variant_list *list)
{
    ock_table_free(&list->table);
    for (size_t f = 0; f < OCK_VARIANT_FIELDS; f++)
        ock_dictionary_free(&list->labels[f]);
}

/* Flags the variants whose ID is "." or is shared. */
static ock_status find_unnamed(const ock_bank *bank, int threads, bool *unnamed, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    const ock_dictionary ids = {.count = bank->count, .words.data = (char *)bank->names};
    uint32_t *chosen = OCK_NEW_DENSE(&scratch, uint32_t, bank->count);
    if (!chosen || !ock_dictionary_unify(&ids, threads, chosen))
        return OCK_NO_MEMORY(error);
    for (size_t slot = 0; slot < bank->count; slot++)
        if (chosen[slot] != slot || strcmp(bank->names[slot], ".") == 0)
            unnamed[slot] = unnamed[chosen[slot]] = true;
    return OCK_OK;
}

/* Variants that agree in position and alleles too get #2, #3... `uses` counts them by name. */
static const char *new_name(ock_variant variant, ock_dictionary *made, size_t *uses,
                            ock_arena *arena)
{
    const char *name = ock_arena_format(arena, "%s:%.0f:%s:%s", variant.chromosome,
                                        variant.position, variant.other_allele, variant.allele);
    const size_t count = name ? ++uses[ock_dictionary_add(made, name, strlen(name))] : 0;
    return count > 1 ? ock_arena_format(arena, "%s#%zu", name, count) : name;
}

ock_status ock_variants_name(ock_frame *frame, int threads, ock_error *error)
{
    ock_bank *bank = frame->bank;
    ock_arena *arena = &frame->table.arena;
    OCK_SCOPED(ock_arena, scratch);
    OCK_SCOPED(ock_dictionary, taken);
    size_t *uses = OCK_NEW(&scratch, size_t, bank->count);
    bool *unnamed = OCK_NEW(&scratch, bool, bank->count);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_TRY(find_unnamed(bank, threads, unnamed, error));
    if (!memchr(unnamed, true, bank->count))
        return OCK_OK;
    const char **names = ock_arena_copy(arena, bank->names, bank->count, sizeof *names);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t slot = 0; slot < bank->count; slot++)
        if (!unnamed[slot] && strchr(names[slot], ':')) /* it could be a new name too */
            uses[ock_dictionary_add(&taken, names[slot], strlen(names[slot]))] = 1;
    size_t count = 0, last = 0;
    for (size_t slot = 0; slot < bank->count; slot++)
        if (unnamed[slot]) {
            names[slot] = new_name(ock_variant_at(bank->details, slot), &taken, uses, arena);
            last = slot;
            count++;
        }
    OCK_CHECK_MEMORY(&taken, error);
    OCK_CHECK_MEMORY(arena, error);
    bank->names = names;
    OCK_FRAME_NOTE(frame,
                   "Variants whose ID is \".\" or repeated are named by position and alleles, such "
                   "as %s: %zu of %zu.",
                   names[last], count, bank->count);
    return OCK_OK;
}

const char *ock_chromosome_code(const char *name, size_t autosomes)
{
    static const char *const codes[] = {"X", "Y", "XY", "MT", "XY", "XY", "MT"};
    static const char *const words[] = {"X", "Y", "XY", "MT", "PAR1", "PAR2", "M"};
    enum { NUMBERED = 4 };
    name += strncasecmp(name, "chr", 3) == 0 ? 3 : 0;
    char *end = NULL;
    const size_t number = strtoul(name, &end, 10);
    if (*end == '\0' && number > autosomes && number - autosomes <= NUMBERED)
        return codes[number - autosomes - 1];
    for (size_t w = 0; end == name && w < OCK_COUNT(words); w++)
        if (strcasecmp(name, words[w]) == 0)
            return codes[w];
    return name + (name[0] == '0' && name[1]);
}

size_t ock_count_autosomes(const ock_field *chromosomes, size_t given)
{
    enum { LAST_HUMAN_NUMBER = 26 };
    for (size_t c = 0; !given && c < ock_field_label_count(chromosomes); c++)
        if (strtoul(ock_chromosome_code(ock_field_label(chromosomes, c), SIZE_MAX), NULL, 10) >
            LAST_HUMAN_NUMBER)
            return SIZE_MAX;
    return given ? given : OCK_HUMAN_AUTOSOMES;
}

void ock_read_calls(const ock_bank *bank, size_t slot, const size_t *rows, size_t start,
                    size_t count, double *out)
{
    static const double values[4] = {2, NAN, 1, 0};
    OCK_ISA_PICK(ock_packed)->expand(bank->packed(bank, slot), rows, start, count, values, out);
}

void ock_pack_calls(size_t count, const double *values, uint8_t *calls)
{
    for (size_t i = 0; i < count; i++) {
        const unsigned code = isnan(values[i]) + 2 * (values[i] == 1) + 3 * (values[i] == 0);
        calls[i / 4] |= (uint8_t)(code << 2 * (i % 4));
    }
}
