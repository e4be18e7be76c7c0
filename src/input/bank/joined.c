#include "input/bank/joined.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/util.h"
#include "input/bank/labels.h"
#include "input/bank/samples.h"
#include "input/bank/variants.h"

typedef struct {
    size_t first;    /* of its slots */
    size_t *rows;    /* by row of the whole, its own or OCK_NONE; NULL if they are the same */
    uint8_t **calls; /* with `rows`: by slot, its calls in the order of the whole, or NULL */
} placement;

typedef struct {
    ock_bank bank;
    size_t count;
    ock_frame *parts;
    placement *places;
    uint32_t *owners; /* by slot, its part */
    ock_variant_list variants;
    ock_arena arena;
} joined;

static const uint8_t *packed(const ock_bank *bank, size_t slot)
{
    const joined *self = (const joined *)bank;
    const placement *place = &self->places[self->owners[slot]];
    const ock_bank *own = self->parts[self->owners[slot]].bank;
    return place->calls ? place->calls[slot - place->first] : own->packed(own, slot - place->first);
}

/* A bank reads rows in ascending order, so this takes the whole column and picks from it. */
static void read_reordered(const ock_bank *own, size_t slot, const size_t *order,
                           const size_t *rows, size_t start, size_t count, double *out)
{
    double *column = count > own->rows / 16 ? malloc(own->rows * sizeof *column) : NULL;
    if (column)
        own->read(own, slot, NULL, 0, own->rows, column);
    for (size_t i = 0; i < count; i++) {
        const size_t row = order[rows ? rows[i] : start + i];
        if (row == OCK_NONE)
            out[i] = NAN;
        else if (column)
            out[i] = column[row];
        else
            own->read(own, slot, NULL, row, 1, &out[i]);
    }
    free(column);
}

static void read_column(const ock_bank *bank, size_t slot, const size_t *rows, size_t start,
                        size_t count, double *out)
{
    const joined *self = (const joined *)bank;
    const placement *place = &self->places[self->owners[slot]];
    const ock_bank *own = self->parts[self->owners[slot]].bank;
    if (!place->rows)
        own->read(own, slot - place->first, rows, start, count, out);
    else if (bank->packed && packed(bank, slot))
        ock_read_calls(bank, slot, rows, start, count, out);
    else
        read_reordered(own, slot - place->first, place->rows, rows, start, count, out);
}

static ock_status check(const ock_bank *bank, ock_error *error)
{
    const joined *self = (const joined *)bank;
    for (size_t p = 0; p < self->count; p++)
        OCK_TRY(self->parts[p].bank->check(self->parts[p].bank, error));
    return OCK_OK;
}

static uint64_t fingerprint(const ock_bank *bank, int threads)
{
    const joined *self = (const joined *)bank;
    uint64_t hash = 0;
    for (size_t p = 0; p < self->count; p++) {
        const uint64_t own = self->parts[p].bank->fingerprint(self->parts[p].bank, threads);
        hash = XXH3_64bits_withSeed(&own, sizeof own, hash);
        if (self->places[p].rows)
            hash = XXH3_64bits_withSeed(self->places[p].rows, bank->rows * sizeof(size_t), hash);
    }
    return hash;
}

static void close_joined(ock_bank *bank)
{
    joined *self = (joined *)bank;
    for (size_t p = 0; self->parts && p < self->count; p++)
        ock_frame_free(&self->parts[p]);
    ock_variant_list_free(&self->variants);
    ock_arena_free(&self->arena);
    free(self);
}

ock_status ock_joined_start(size_t count, ock_frame *frame, ock_frame **parts, ock_error *error)
{
    joined *self = calloc(1, sizeof *self);
    if (!self)
        return OCK_NO_MEMORY(error);
    self->bank = (ock_bank){
        .read = read_column, .check = check, .fingerprint = fingerprint, .close = close_joined};
    frame->bank = &self->bank;
    self->count = count;
    self->places = OCK_NEW(&self->arena, placement, count);
    *parts = self->parts = OCK_NEW(&self->arena, ock_frame, count);
    OCK_CHECK_MEMORY(&self->arena, error);
    return OCK_OK;
}

/* Fills the gaps of the whole table's field of that name. Returns how many values disagree. */
static size_t merge_field(const ock_field *from, size_t count, const size_t *targets,
                          ock_table *table)
{
    OCK_SCOPED(ock_dictionary, seen);
    ock_field *field = ock_table_find(table, from->name);
    if (!field && !(field = ock_table_add_field(table, from->name, from->type, NULL)))
        return 0;
    if (field->type != from->type)
        return count;
    for (size_t label = 0; label < ock_field_label_count(field); label++)
        ock_dictionary_add(&seen, ock_field_label(field, label),
                           strlen(ock_field_label(field, label)));
    size_t conflicts = 0;
    for (size_t row = 0; row < count; row++) {
        const char *text = from->type == OCK_TEXT ? ock_field_text(from, row) : NULL;
        const double value =
            text ? ock_shared_label(table, field, &seen, text, strlen(text)) : from->values[row];
        double *held = &field->values[targets[row]];
        *held = isnan(*held) ? value : *held;
        conflicts += !isnan(value) && *held != value;
    }
    return conflicts;
}

/* Sets `targets` to the row of the whole for each of the part's, and adds rows for new samples. */
static ock_status match_part(const ock_frame *part, ock_frame *frame, size_t *targets,
                             ock_error *error)
{
    const size_t rows = part->table.rows;
    const ock_ids own = ock_ids_of(frame), given = ock_ids_of(part);
    for (size_t row = 0; row < rows; row++)
        targets[row] = frame->table.rows ? row : OCK_NONE;
    if (own.individual && given.individual)
        OCK_TRY(ock_match_samples(own, given, false, targets, error));
    else if (frame->table.rows > 0 && frame->table.rows != rows)
        return OCK_FAIL(error,
                        "%s has %zu rows, but %s has %zu; give them the same rows, or put IDs "
                        "named IID in both",
                        part->source, rows, frame->source, frame->table.rows);
    else if (frame->table.rows > 0)
        OCK_FRAME_NOTE(frame, "The rows of %s are taken to be those of %s, since one has no IDs.",
                       part->source, frame->source);
    size_t next = frame->table.rows;
    for (size_t row = 0; row < rows; row++)
        targets[row] = targets[row] == OCK_NONE ? next++ : targets[row];
    ock_table_add_rows(&frame->table, next - frame->table.rows);
    OCK_CHECK_MEMORY(&frame->table, error);
    return OCK_OK;
}

static ock_status merge_part(const ock_frame *part, ock_frame *frame, size_t *targets,
                             ock_error *error)
{
    ock_buffer_put(&frame->notes, part->notes.data, part->notes.size);
    OCK_TRY(match_part(part, frame, targets, error));
    const ock_ids ids = ock_ids_of(part);
    for (size_t f = 0; f < part->table.field_count; f++) {
        const ock_field *field = &part->table.fields[f];
        if (strcmp(field->name, "FID") == 0 && !ids.family)
            continue;
        const size_t conflicts = merge_field(field, part->table.rows, targets, &frame->table);
        if (conflicts > 0)
            OCK_FRAME_NOTE(frame,
                           "In %s, %zu values of \"%s\" differ from an earlier file's, "
                           "which are used.",
                           part->source, conflicts, field->name);
    }
    OCK_CHECK_MEMORY(&frame->table, error);
    return OCK_OK;
}

/* Calls are packed again in the new order, so that they keep their fast arithmetic. */
static ock_status repack(joined *self, const ock_bank *own, placement *place, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    const size_t rows = self->bank.rows, stride = ock_ceil_div(rows, 4);
    double *values = OCK_NEW(&scratch, double, rows);
    place->calls = OCK_NEW(&self->arena, uint8_t *, own->count);
    uint8_t *next = ock_arena_alloc(&self->arena, own->count, stride);
    if (!values || self->arena.failed)
        return OCK_NO_MEMORY(error);
    for (size_t slot = 0; slot < own->count; slot++) {
        if (!own->packed(own, slot))
            continue;
        read_reordered(own, slot, place->rows, NULL, 0, rows, values);
        ock_pack_calls(rows, values, next);
        place->calls[slot] = next;
        next += stride;
        self->bank.cache_bytes += (double)stride;
    }
    return OCK_OK;
}

static ock_status place_rows(joined *self, size_t p, const size_t *targets, ock_frame *frame,
                             ock_error *error)
{
    const ock_bank *own = self->parts[p].bank;
    const size_t rows = self->bank.rows;
    size_t in_place = 0;
    for (size_t row = 0; row < own->rows; row++)
        in_place += targets[row] == row;
    if (in_place == rows)
        return OCK_OK;
    if (own->rows < rows)
        OCK_FRAME_NOTE(frame, "%s lacks %zu of the %zu samples, so their values there are missing.",
                       self->parts[p].source, rows - own->rows, rows);
    placement *place = &self->places[p];
    place->rows = OCK_NEW(&self->arena, size_t, rows);
    OCK_CHECK_MEMORY(&self->arena, error);
    for (size_t row = 0; row < rows; row++)
        place->rows[row] = OCK_NONE;
    for (size_t row = 0; row < own->rows; row++)
        place->rows[targets[row]] = row;
    return own->packed ? repack(self, own, place, error) : OCK_OK;
}

static ock_status list_columns(joined *self, ock_error *error)
{
    const size_t count = self->bank.count;
    const char **names = OCK_NEW(&self->arena, const char *, count);
    self->owners = OCK_NEW(&self->arena, uint32_t, count);
    OCK_CHECK_MEMORY(&self->arena, error);
    self->bank.names = names;
    for (size_t p = 0, slot = 0; p < self->count; p++) {
        const ock_bank *own = self->parts[p].bank;
        for (size_t j = 0; j < own->count; j++, slot++) {
            self->owners[slot] = (uint32_t)p;
            names[slot] = own->names ? own->names[j] : NULL;
            if (!own->packed)
                continue;
            const ock_variant variant = ock_variant_at(own->details, j);
            ock_variant_add(&self->variants, &variant, count);
        }
    }
    OCK_CHECK_MEMORY(&self->variants.table, error);
    if (self->parts[0].bank->packed) {
        self->bank.packed = packed;
        ock_variants_describe(&self->variants, &self->bank);
    }
    return OCK_OK;
}

ock_status ock_joined_finish(ock_frame *frame, ock_error *error)
{
    joined *self = (joined *)frame->bank;
    OCK_SCOPED(ock_arena, scratch);
    size_t **targets = OCK_NEW(&scratch, size_t *, self->count);
    frame->source = self->parts[0].source;
    for (size_t p = 0; p < self->count; p++) {
        const ock_frame *part = &self->parts[p];
        size_t *own = OCK_NEW(&scratch, size_t, part->table.rows);
        OCK_CHECK_MEMORY(&scratch, error);
        targets[p] = own;
        OCK_TRY(merge_part(part, frame, own, error));
        self->places[p].first = self->bank.count;
        self->bank.count += part->bank->count;
        self->bank.cache_bytes += part->bank->cache_bytes;
    }
    self->bank.rows = frame->table.rows;
    for (size_t p = 0; p < self->count; p++)
        OCK_TRY(place_rows(self, p, targets[p], frame, error));
    return list_columns(self, error);
}
