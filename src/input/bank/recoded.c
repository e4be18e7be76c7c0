#include "input/bank/recoded.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/util.h"

typedef struct {
    ock_bank bank;
    ock_bank *base;
    const ock_recoding *columns;
    const double *sex;
    ock_table details;
} recoded;

static bool is_unchanged(const ock_recoding *column)
{
    return column->slot != OCK_NONE && !column->swapped && !column->haploid && !column->males_only;
}

static const uint8_t *packed(const ock_bank *bank, size_t slot)
{
    const recoded *self = (const recoded *)bank;
    const ock_recoding *column = &self->columns[slot];
    return is_unchanged(column) ? self->base->packed(self->base, column->slot) : NULL;
}

static void close_recoded(ock_bank *bank);

/* The value of a sample that has only the counted allele. */
static double largest_value(const ock_bank *bank, size_t slot)
{
    return bank->close == close_recoded && ((const recoded *)bank)->columns[slot].haploid ? 1 : 2;
}

static void read_column(const ock_bank *bank, size_t slot, const size_t *rows, size_t start,
                        size_t count, double *out)
{
    const recoded *self = (const recoded *)bank;
    const ock_recoding *column = &self->columns[slot];
    const bool is_absent = column->slot == OCK_NONE;
    if (!is_absent)
        self->base->read(self->base, column->slot, rows, start, count, out);
    if (is_unchanged(column))
        return;
    const double largest = is_absent ? NAN : largest_value(self->base, column->slot);
    for (size_t i = 0; i < count; i++) {
        const size_t row = rows ? rows[i] : start + i;
        if (is_absent || (column->males_only && self->sex[row] != 1))
            out[i] = NAN;
        else
            out[i] = (column->swapped ? largest - out[i] : out[i]) * (column->haploid ? 0.5 : 1);
    }
}

static ock_status check(const ock_bank *bank, ock_error *error)
{
    const ock_bank *base = ((const recoded *)bank)->base;
    return base->check(base, error);
}

static uint64_t fingerprint(const ock_bank *bank, int threads)
{
    const recoded *self = (const recoded *)bank;
    uint64_t hash = self->base->fingerprint(self->base, threads);
    for (const ock_recoding *c = self->columns; c != self->columns + bank->count; c++) {
        const size_t facts[] = {c->slot, c->swapped, c->haploid, c->males_only};
        hash = XXH3_64bits_withSeed(facts, sizeof facts, hash);
    }
    return self->sex ? XXH3_64bits_withSeed(self->sex, bank->rows * sizeof(double), hash) : hash;
}

static void close_recoded(ock_bank *bank)
{
    recoded *self = (recoded *)bank;
    self->base->close(self->base);
    ock_table_free(&self->details);
    free(self);
}

static void gather_details(recoded *self)
{
    const ock_table *given = self->base->details;
    ock_table *table = &self->details;
    table->rows = table->capacity = self->bank.count;
    for (const ock_field *from = given->fields; from != given->fields + given->field_count;
         from++) {
        ock_field *field = ock_table_add_field(table, from->name, from->type, NULL);
        if (!field)
            return;
        ock_buffer_put(&field->labels, from->labels.data, from->labels.size);
        table->failed |= field->labels.failed;
        for (size_t j = 0; j < table->rows; j++)
            if (self->columns[j].slot != OCK_NONE)
                field->values[j] = from->values[self->columns[j].slot];
    }
}

ock_status ock_recode_bank(size_t count, const ock_recoding *columns, const double *sex,
                           ock_frame *frame, ock_error *error)
{
    recoded *self = calloc(1, sizeof *self);
    if (!self)
        return OCK_NO_MEMORY(error);
    const char **names = OCK_NEW(&self->details.arena, const char *, count);
    self->base = frame->bank;
    self->columns = columns;
    self->sex = sex;
    self->bank = (ock_bank){.rows = self->base->rows,
                            .count = count,
                            .cache_bytes = self->base->cache_bytes,
                            .names = names,
                            .details = &self->details,
                            .read = read_column,
                            .packed = packed,
                            .check = check,
                            .fingerprint = fingerprint,
                            .close = close_recoded};
    frame->bank = &self->bank;
    OCK_CHECK_MEMORY(&self->details.arena, error);
    for (size_t j = 0; j < count; j++)
        names[j] = columns[j].name;
    gather_details(self);
    OCK_CHECK_MEMORY(&self->details, error);
    return OCK_OK;
}
