/* A factor's few levels are found among the recent words, and other words in the dictionary. IDs
 * would only crowd both out of the cache, so they are listed without a search. */
#include "input/csv/string_interner.h"

#include <math.h>
#include <string.h>

#include "input/csv/value.h"

/* After this many new words in a row, a column is taken for IDs. */
enum { RUN_OF_IDS = 4096, LONGEST_RECENT = 16 };

static bool holds_ids(const ock_string_interner *self, size_t column)
{
    return self->new_in_a_row[column] >= RUN_OF_IDS;
}

static void count_run(ock_string_interner *self, size_t column, size_t known, size_t looked_up)
{
    uint16_t *run = &self->new_in_a_row[column];
    *run = self->words.count == known + looked_up ? (uint16_t)(*run + looked_up) : 0;
}

double ock_intern_cell(ock_string_interner *self, size_t column, ock_cell cell)
{
    if (ock_cell_is_missing(cell))
        return NAN;
    cell = ock_cell_unescape(cell, &self->scratch);
    if (holds_ids(self, column))
        return (double)ock_dictionary_append(&self->words, cell.text, cell.length);
    const size_t known = self->words.count;
    const size_t number = ock_dictionary_add(&self->words, cell.text, cell.length);
    count_run(self, column, known, 1);
    return (double)number;
}

/* Fills in the text of `word`, and returns its place among the recent ones. */
static inline ock_recent_word *place_of(ock_string_interner *self, const char *text, size_t length,
                                        ock_recent_word *word)
{
    static const int64_t window[4] = {-1, -1};
    for (size_t half = 0; half < 2; half++) {
        uint64_t bytes, mask;
        memcpy(&bytes, text + 8 * half, sizeof bytes);
        memcpy(&mask, (const char *)window + LONGEST_RECENT - length + 8 * half, sizeof mask);
        word->text[half] = bytes & mask;
    }
    const uint64_t hash = word->text[0] * 0x9E3779B97F4A7C15 + word->text[1] * 0xC2B2AE3D27D4EB4F;
    return &self->recent[hash >> (64 - OCK_RECENT_BITS)];
}

static inline bool recall(ock_string_interner *self, const char *text, size_t length,
                          double *number)
{
    if (length > LONGEST_RECENT)
        return false;
    ock_recent_word word;
    const ock_recent_word *held = place_of(self, text, length, &word);
    *number = held->number;
    return held->text[0] == word.text[0] && held->text[1] == word.text[1];
}

static void remember(ock_string_interner *self, const char *text, size_t length, double number)
{
    ock_recent_word word = {.number = number};
    if (length <= LONGEST_RECENT) {
        ock_recent_word *place = place_of(self, text, length, &word);
        *place = word;
    }
}

void ock_intern_plain_cells(ock_string_interner *self, size_t column, uint32_t lanes,
                            ock_text_batch *cells, double *numbers)
{
    const bool ids = holds_ids(self, column);
    size_t lane_of[OCK_DICTIONARY_BATCH], found[OCK_DICTIONARY_BATCH], count = 0, recalled = 0;
    for (; lanes; lanes &= lanes - 1) {
        const size_t lane = (size_t)__builtin_ctz(lanes), length = cells->lengths[lane];
        const char *text = cells->texts[lane];
        if (!ids && recall(self, text, length, &numbers[lane])) {
            recalled++;
        } else if (ock_cell_is_missing((ock_cell){.text = text, .length = length})) {
            numbers[lane] = NAN;
        } else if (ids) {
            numbers[lane] = (double)ock_dictionary_append(&self->words, text, length);
        } else {
            cells->texts[count] = text;
            cells->lengths[count] = length;
            lane_of[count++] = lane;
        }
    }
    if (ids)
        return;
    const size_t known = self->words.count;
    cells->count = count;
    ock_dictionary_add_batch(&self->words, cells, found);
    for (size_t i = 0; i < count; i++) {
        numbers[lane_of[i]] = (double)found[i];
        remember(self, cells->texts[i], cells->lengths[i], (double)found[i]);
    }
    count_run(self, column, known, count + recalled);
}

void ock_string_interner_free(ock_string_interner *self)
{
    ock_dictionary_free(&self->words);
    ock_buffer_free(&self->scratch);
}
