/* Threads take blocks of rows. Every column is taken for numbers until a word turns up in it; the
 * blocks that were begun before the last such discovery are then read a second time. */
#include "input/csv/cells.h"

#include <math.h>
#include <omp.h>
#include <string.h>

#include "base/memory.h"
#include "base/util.h"
#include "input/csv/number.h"
#include "input/csv/string_interner.h"
#include "input/csv/value.h"

enum { BLOCK_BYTES = 1 << 20, COLUMNS_AHEAD = 3 };

typedef struct {
    _Alignas(64) ock_string_interner interner;
    size_t first_word; /* once all threads' words are in one list */
} worker;

typedef struct {
    size_t text_columns; /* that had been discovered when it was begun */
    size_t ragged_row;
    worker *reader;
} block;

typedef struct {
    const ock_csv *csv;
    const ock_csv_rows *rows;
    ock_csv_cells *cells;
    const ock_number_kernels *numbers;
    int threads;
    size_t block_rows, block_count;
    block *blocks;
    worker *workers;
    atomic_size_t text_columns;
} reading;

/* Rows that are read together, a column at a time. */
typedef struct {
    const char *cursors[OCK_LANES];
    size_t count;
    uint32_t ragged; /* a bit for each lane */
} tile;

/* Where a lane waits once its row has no more cells. */
static const char row_end[OCK_SOURCE_PADDING] = "\n";

static ock_cell next_cell(const ock_csv *csv, size_t column, tile *rows, size_t lane)
{
    ock_cell cell;
    const char *next = ock_csv_cell(csv, rows->cursors[lane], &cell);
    const bool absent = csv->separator == ' ' && cell.length == 0 && !cell.quoted;
    const bool is_last = column + 1 == csv->width;
    if (absent || (is_last ? next && ock_csv_extent(csv, next).filled > 0 : !next))
        rows->ragged |= 1U << lane;
    rows->cursors[lane] = next ? next : row_end;
    return cell;
}

static void read_words(const ock_csv *csv, worker *self, size_t column, tile *rows, double *values)
{
    _Static_assert((int)OCK_LANES <= (int)OCK_DICTIONARY_BATCH, "a tile is one batch");
    ock_text_batch plain;
    uint32_t left = ock_csv_plain_cells(csv, column + 1 == csv->width, rows->count, rows->cursors,
                                        plain.texts, plain.lengths);
    ock_intern_plain_cells(&self->interner, column, ((1U << rows->count) - 1) & ~left, &plain,
                           values);
    for (; left; left &= left - 1) {
        const size_t lane = (size_t)__builtin_ctz(left);
        values[lane] = ock_intern_cell(&self->interner, column, next_cell(csv, column, rows, lane));
    }
}

static void read_numbers(reading *all, size_t column, tile *rows, double *values)
{
    const ock_csv *csv = all->csv;
    /* Where commas both separate and mark decimals, only a quoted cell can hold a decimal. */
    ock_number_marks marks = {csv->decimal, csv->separator, csv->separator};
    if (csv->decimal == csv->separator)
        marks.decimal = '0';
    if (column + 1 == csv->width) {
        marks.end = '\n';
        marks.other_end = '\r';
    }
    uint32_t left = all->numbers->lanes(rows->count, rows->cursors, marks, values);
    for (; left; left &= left - 1) {
        const size_t lane = (size_t)__builtin_ctz(left);
        const ock_cell cell = next_cell(csv, column, rows, lane);
        if (ock_cell_is_missing(cell))
            values[lane] = NAN;
        else if (!ock_cell_number(cell, csv->decimal, &values[lane]) &&
                 !atomic_exchange(&all->cells->is_text[column], true))
            all->text_columns++;
    }
}

static void prefetch_run(const double *values, size_t count)
{
    __builtin_prefetch(values, 1);
    __builtin_prefetch(values + count / 2, 1);
    __builtin_prefetch(values + count - 1, 1);
}

/* Returns the first row with too few or too many cells, or OCK_NONE. */
static size_t read_tile(reading *all, worker *self, size_t first, size_t count)
{
    tile rows = {.count = count};
    for (size_t lane = 0; lane < count; lane++)
        rows.cursors[lane] = all->rows->starts[first + lane];
    for (size_t column = 0; column < all->csv->width; column++) {
        double *values = all->cells->values + column * all->rows->count + first;
        if (column + COLUMNS_AHEAD < all->csv->width)
            prefetch_run(values + COLUMNS_AHEAD * all->rows->count, count);
        if (all->cells->is_text[column])
            read_words(all->csv, self, column, &rows, values);
        else
            read_numbers(all, column, &rows, values);
    }
    return rows.ragged ? first + (size_t)__builtin_ctz(rows.ragged) : OCK_NONE;
}

static void read_block(reading *all, size_t index)
{
    const size_t first = index * all->block_rows;
    const size_t end = ock_min(first + all->block_rows, all->rows->count);
    block state = {all->text_columns, OCK_NONE, &all->workers[omp_get_thread_num()]};
    for (size_t row = first; row < end && state.ragged_row == OCK_NONE; row += OCK_LANES)
        state.ragged_row = read_tile(all, state.reader, row, ock_min(OCK_LANES, end - row));
    all->blocks[index] = state;
    ock_source_release(all->csv->source, all->rows->starts[first], all->rows->starts[end]);
}

static ock_status read_stale_blocks(reading *all, ock_error *error)
{
    const size_t text_columns = all->text_columns;
#pragma omp parallel for schedule(dynamic) num_threads(all->threads)
    for (size_t b = 0; b < all->block_count; b++)
        if (!all->blocks[b].reader || all->blocks[b].text_columns != text_columns)
            read_block(all, b);
    for (const block *part = all->blocks; part < all->blocks + all->block_count; part++) {
        if (part->ragged_row != OCK_NONE)
            return ock_csv_refuse_ragged(all->csv, ock_csv_row(all->rows, part->ragged_row), error);
        OCK_CHECK_MEMORY(&part->reader->interner.words, error);
        OCK_CHECK_MEMORY(&part->reader->interner.scratch, error);
    }
    return OCK_OK;
}

static void renumber_block(const reading *all, size_t index, const uint32_t *chosen)
{
    const uint32_t *shared = chosen + all->blocks[index].reader->first_word;
    const size_t first = index * all->block_rows;
    const size_t end = ock_min(first + all->block_rows, all->rows->count);
    for (size_t column = 0; column < all->csv->width; column++) {
        double *values = all->cells->values + column * all->rows->count;
        for (size_t row = all->cells->is_text[column] ? first : end; row < end; row++)
            if (!isnan(values[row]))
                values[row] = shared[(uint32_t)values[row]];
    }
}

/* Puts the threads' words into one list, and gives equal words one number. */
static ock_status merge_words(reading *all, ock_arena *scratch, ock_error *error)
{
    ock_dictionary *words = &all->cells->words;
    *words = all->workers[0].interner.words;
    all->workers[0].interner.words = (ock_dictionary){0};
    for (worker *other = all->workers + 1; other < all->workers + all->threads; other++) {
        other->first_word = words->count;
        ock_dictionary_adopt(words, &other->interner.words);
    }
    OCK_CHECK_MEMORY(words, error);
    if (words->indexed == words->count)
        return OCK_OK;
    uint32_t *chosen = OCK_NEW_DENSE(scratch, uint32_t, words->count);
    if (!chosen || !ock_dictionary_unify(words, all->threads, chosen))
        return OCK_NO_MEMORY(error);
#pragma omp parallel for schedule(dynamic) num_threads(all->threads)
    for (size_t b = 0; b < all->block_count; b++)
        renumber_block(all, b, chosen);
    return OCK_OK;
}

/* A row takes a byte for each cell, so a shorter one is refused before memory is set aside. */
static ock_status check_room(const ock_csv *csv, const ock_csv_rows *rows, ock_error *error)
{
    if (rows->count * csv->width <= (size_t)(csv->source->end - csv->body.at) + 1)
        return OCK_OK;
    size_t row = 0;
    while (row + 1 < rows->count && ock_csv_extent(csv, rows->starts[row]).cells >= csv->width)
        row++;
    return ock_csv_refuse_ragged(csv, ock_csv_row(rows, row), error);
}

static ock_status read_all(reading *all, ock_arena *scratch, ock_error *error)
{
    for (int t = 0; t < all->threads; t++)
        all->workers[t].interner.new_in_a_row = OCK_NEW(scratch, uint16_t, all->csv->width);
    OCK_CHECK_MEMORY(scratch, error);
    OCK_TRY(read_stale_blocks(all, error));
    if (all->text_columns > 0)
        OCK_TRY(read_stale_blocks(all, error));
    return merge_words(all, scratch, error);
}

ock_status ock_csv_read_cells(const ock_csv *csv, const ock_csv_rows *rows, int threads,
                              ock_arena *arena, ock_csv_cells *cells, ock_error *error)
{
    OCK_TRY(check_room(csv, rows, error));
    OCK_SCOPED(ock_arena, scratch);
    const size_t row_bytes = (size_t)(csv->source->end - csv->body.at) / rows->count;
    reading all = {.csv = csv, .rows = rows, .cells = cells, .threads = threads};
    all.numbers = OCK_ISA_PICK(ock_numbers_from_text);
    all.block_rows = OCK_LANES * ock_ceil_div(BLOCK_BYTES, OCK_LANES * row_bytes);
    all.block_count = ock_ceil_div(rows->count, all.block_rows);
    all.blocks = OCK_NEW(&scratch, block, all.block_count);
    all.workers = OCK_NEW(&scratch, worker, (size_t)threads);
    cells->values = OCK_NEW(arena, double, rows->count * csv->width);
    ock_prefer_huge_pages(cells->values, rows->count * csv->width * sizeof(double));
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_CHECK_MEMORY(arena, error);

    const ock_status status = read_all(&all, &scratch, error);
    for (int t = 0; t < threads; t++)
        ock_string_interner_free(&all.workers[t].interner);
    return status;
}

void ock_csv_cells_free(ock_csv_cells *cells)
{
    ock_dictionary_free(&cells->words);
}
