#include "input/bank/hdf5/blocks.h"

#include <math.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/util.h"

/* In doubles. Blocks are kept for good up to LASTING; later ones take turns in PASSING. */
static const size_t LEAST_BLOCK = 1 << 18, MOST_BLOCK = 1 << 27;
static const size_t LASTING = (size_t)1 << 29, PASSING = 1 << 24;
/* The fewest columns worth a read of their own from each row of the file. */
enum { LEAST_RUN = 256 };

typedef struct {
    _Atomic(double *) lasting;
    double *passing; /* this and the rest are guarded by the lock */
    size_t users, arrival;
} block;

typedef struct {
    ock_bank bank;
    ock_hdf5_file file;
    const ock_array *matrix;
    size_t row_axis, width, block_count;
    block *blocks;
    omp_lock_t lock, file_lock;
    size_t lasting_room, passing_held, arrivals;
    atomic_bool failed; /* set after `error` */
    ock_error error;
    ock_arena arena;
} matrix_bank;

static void transpose(size_t rows, size_t width, const double *by_row, double *by_column)
{
    enum { BAND = 16 };
    for (size_t top = 0; top < rows; top += BAND)
        for (size_t j = 0; j < width; j++)
            for (size_t i = top; i < ock_min(rows, top + BAND); i++)
                by_column[j * rows + i] = by_row[i * width + j];
}

typedef struct {
    char text[128];
} column_name;

static column_name name_of(const matrix_bank *self, size_t slot)
{
    column_name name;
    if (self->bank.names && self->bank.names[slot])
        snprintf(name.text, sizeof name.text, "%s", self->bank.names[slot]);
    else
        snprintf(name.text, sizeof name.text, "x%zu", slot + 1);
    return name;
}

static ock_status refuse_infinite(const matrix_bank *self, size_t first, size_t count,
                                  const double *values, ock_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (fabs(values[i]) == INFINITY)
            return OCK_FAIL(
                error, "%s row %zu, column \"%s\": the value is infinite; fix it, or write NaN",
                self->file.name, i % self->bank.rows + 1,
                name_of(self, first + i / self->bank.rows).text);
    return OCK_OK;
}

static ock_status read_block(matrix_bank *self, size_t index, double *values, ock_error *error)
{
    const size_t rows = self->bank.rows, first = index * self->width;
    const size_t width = ock_min(self->width, self->bank.count - first);
    ock_slab slab = {.start = {first, first}, .extents = {width, width}};
    slab.start[self->row_axis] = 0;
    slab.extents[self->row_axis] = rows;
    const double *stored = NULL;
    if (!values)
        return OCK_NO_MEMORY(error);
    OCK_TRY(ock_slab_read(&self->file, self->matrix, slab, &stored, error));
    if (self->row_axis == 0)
        transpose(rows, width, stored, values);
    else
        memcpy(values, stored, rows * width * sizeof *values);
    for (size_t j = 0; self->matrix->is_int8 && j < width; j++)
        ock_mark_missing_bytes(rows, values + j * rows);
    return refuse_infinite(self, first, rows * width, values, error);
}

/* Frees the oldest blocks that nobody is reading, until a new one fits. */
static void make_room(matrix_bank *self, size_t size)
{
    while (self->passing_held + size > PASSING) {
        block *oldest = NULL;
        for (block *b = self->blocks; b != self->blocks + self->block_count; b++)
            if (b->passing && b->users == 0 && (!oldest || b->arrival < oldest->arrival))
                oldest = b;
        if (!oldest)
            return;
        free(oldest->passing);
        oldest->passing = NULL;
        self->passing_held -= size;
    }
}

static void load(matrix_bank *self, block *wanted)
{
    if (self->failed || wanted->lasting || wanted->passing)
        return;
    const size_t size = self->width * self->bank.rows;
    const bool lasts = size <= self->lasting_room;
    double *values = malloc(size * sizeof *values);
    if (read_block(self, (size_t)(wanted - self->blocks), values, &self->error) != OCK_OK) {
        free(values);
        self->failed = true;
    } else if (lasts) {
        self->lasting_room -= size;
        wanted->lasting = values;
    } else {
        omp_set_lock(&self->lock);
        make_room(self, size);
        wanted->passing = values;
        wanted->arrival = self->arrivals++;
        self->passing_held += size;
        omp_unset_lock(&self->lock);
    }
}

/* Returns whether the block is in memory, where it stays while it has users. */
static bool count_user(matrix_bank *self, block *used, bool arrives)
{
    omp_set_lock(&self->lock);
    used->users = arrives ? used->users + 1 : used->users - 1;
    const bool present = used->passing;
    omp_unset_lock(&self->lock);
    return present;
}

static void read_column(const ock_bank *bank, size_t slot, const size_t *rows, size_t start,
                        size_t count, double *out)
{
    matrix_bank *self = (matrix_bank *)bank;
    block *holder = &self->blocks[slot / self->width];
    const bool may_leave = !holder->lasting;
    if (may_leave && !count_user(self, holder, true)) {
        omp_set_lock(&self->file_lock);
        load(self, holder);
        omp_unset_lock(&self->file_lock);
    }
    const double *values = holder->lasting ? holder->lasting : holder->passing;
    const double *column = values ? values + slot % self->width * bank->rows : NULL;
    if (column && !rows)
        memcpy(out, column + start, count * sizeof *out);
    else
        for (size_t i = 0; i < count; i++)
            out[i] = column ? column[rows[i]] : NAN;
    if (may_leave)
        count_user(self, holder, false);
}

static ock_status check(const ock_bank *bank, ock_error *error)
{
    const matrix_bank *self = (const matrix_bank *)bank;
    return self->failed ? OCK_FAIL(error, "%s", self->error.message) : OCK_OK;
}

static uint64_t fingerprint(const ock_bank *bank, int threads)
{
    matrix_bank *self = (matrix_bank *)bank;
    omp_set_lock(&self->file_lock);
    const uint64_t hash = ock_hdf5_fingerprint(&self->file, self->matrix, threads);
    omp_unset_lock(&self->file_lock);
    return hash;
}

static void close_matrix(ock_bank *bank)
{
    matrix_bank *self = (matrix_bank *)bank;
    for (size_t b = 0; self->blocks && b < self->block_count; b++) {
        free(self->blocks[b].lasting);
        free(self->blocks[b].passing);
    }
    ock_hdf5_file_free(&self->file);
    omp_destroy_lock(&self->file_lock);
    omp_destroy_lock(&self->lock);
    ock_arena_free(&self->arena);
    free(self);
}

/* Whole chunks, so that none is unpacked twice. */
static size_t choose_width(const matrix_bank *self)
{
    const size_t rows = self->bank.rows,
                 chunk = ock_min(self->matrix->chunk[1 - self->row_axis], self->bank.count);
    const size_t unit = chunk ? chunk : self->row_axis ? 1 : LEAST_RUN;
    const size_t width = unit * ock_max(1, LEAST_BLOCK / rows / unit);
    return ock_max(1, ock_min(ock_min(width, self->bank.count), MOST_BLOCK / rows));
}

/* Lasting blocks take at most a third of this process's share of the memory. */
static void plan_cache(matrix_bank *self, const ock_read_options *options)
{
    const int ranks = options->host_ranks > 1 ? options->host_ranks : 1;
    const double share = ock_memory_limit_of(ranks).bytes / ranks / sizeof(double);
    self->lasting_room = options->read_once ? 0 : (size_t)fmin((double)LASTING, share / 3);
    const size_t size = self->width * self->bank.rows;
    const size_t in_use = size * (size_t)(options->threads > 1 ? options->threads : 1);
    const size_t held =
        ock_min(size * self->block_count, self->lasting_room + ock_max(PASSING, in_use));
    self->bank.cache_bytes = (double)(held + size) * sizeof(double); /* one more is being read */
    if (options->dry_run)
        self->lasting_room = 0;
}

ock_status ock_blocks_open(ock_hdf5_file *file, const ock_array *matrix, size_t row_axis,
                           const ock_read_options *options, ock_bank **bank, ock_error *error)
{
    matrix_bank *self = calloc(1, sizeof *self);
    if (!self)
        return OCK_NO_MEMORY(error);
    omp_init_lock(&self->lock);
    omp_init_lock(&self->file_lock);
    self->bank = (ock_bank){.rows = matrix->extents[row_axis],
                            .count = matrix->extents[1 - row_axis],
                            .read = read_column,
                            .check = check,
                            .fingerprint = fingerprint,
                            .close = close_matrix};
    *bank = &self->bank;
    self->row_axis = row_axis;
    self->matrix = matrix;
    self->file = *file;
    *file = (ock_hdf5_file){0};
    self->width = choose_width(self);
    self->block_count = ock_ceil_div(self->bank.count, self->width);
    plan_cache(self, options);
    self->blocks = OCK_NEW(&self->arena, block, self->block_count);
    OCK_CHECK_MEMORY(&self->arena, error);
    return OCK_OK;
}
