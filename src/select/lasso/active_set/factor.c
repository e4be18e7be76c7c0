#include "select/lasso/active_set/factor.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "kernel/panel_products.h"

enum { LINE = 8, BLOCK = OCK_APPEND_BLOCK };

/* A larger factor may never be filled, so its pages are left to be touched one by one. */
enum { MOST_DENSE = 2500 };

void ock_active_factor_free(ock_active_factor *factor)
{
    ock_arena_free(&factor->arena);
}

void ock_active_factor_clear(ock_active_factor *factor)
{
    memset(factor->reciprocals, 0, factor->extent * sizeof(double));
    factor->size = factor->extent = 0;
}

/* The places up to a whole line count as holes, whatever their rows hold. */
static size_t padded(const ock_active_factor *factor)
{
    return ock_round_up(factor->extent, LINE);
}

static ock_panel triangle(const ock_active_factor *factor, size_t start)
{
    const size_t order = padded(factor);
    return (ock_panel){(const double *const *)factor->columns, order, start, order};
}

/* Moves the columns together, within the factor or into a larger one. */
static void close_holes(const ock_active_factor *from, ock_active_factor *to)
{
    const size_t size = from->size, *place = from->place;
    for (size_t j = 0; j < size; j++) {
        const double *source = from->columns[place[j]];
        double *target = to->columns[j];
        for (size_t i = j; i < size; i++)
            target[i] = source[place[i]];
        to->reciprocals[j] = from->reciprocals[place[j]];
    }
    for (size_t j = 0; j < size; j++)
        to->place[j] = j;
    for (size_t j = size; j < to->extent; j++)
        to->reciprocals[j] = 0;
    to->size = to->extent = size;
}

static ock_status grow(ock_active_factor *factor, size_t needed, ock_error *error)
{
    const size_t roomy = ock_max(4 * needed, 128), full = factor->limit + factor->limit / 16;
    const size_t wanted = needed > full ? needed + needed / 4 : 2 * roomy > full ? full : roomy;
    const size_t capacity = (ock_ceil_div(wanted, LINE) | 1) * LINE;
    const size_t cells = capacity * (capacity + LINE) / 2;
    OCK_SCOPED(ock_active_factor, larger);
    ock_arena *arena = &larger.arena;
    double *storage = capacity <= MOST_DENSE ? OCK_NEW_DENSE(arena, double, cells)
                                             : OCK_NEW(arena, double, cells);
    larger.place = OCK_NEW(arena, size_t, capacity);
    larger.columns = OCK_NEW(arena, double *, capacity);
    larger.removed = OCK_NEW(arena, size_t, capacity);
    larger.reciprocals = OCK_NEW(arena, double, capacity);
    larger.half = OCK_NEW(arena, double, capacity);
    larger.sides = OCK_NEW(arena, double, ock_min(BLOCK, capacity) * capacity);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j < capacity; j++) {
        const size_t skipped = j - j % LINE;
        larger.columns[j] = storage - skipped;
        storage += capacity - skipped;
    }
    larger.limit = factor->limit;
    larger.dependent = factor->dependent;
    larger.capacity = capacity;
    close_holes(factor, &larger);
    const ock_active_factor smaller = *factor;
    *factor = larger;
    larger = smaller;
    return OCK_OK;
}

ock_status ock_active_factor_reserve(ock_active_factor *factor, size_t count, ock_error *error)
{
    if (factor->size + count > factor->capacity)
        return grow(factor, factor->size + count, error);
    if (factor->extent + count > factor->capacity ||
        factor->extent - factor->size > factor->size / 12)
        close_holes(factor, factor);
    return OCK_OK;
}

/* Factors the lower triangle of `schur` in place, passing over the columns that are left out. */
static void factor_corner(size_t count, double *schur, const double *diagonal, double dependent,
                          bool *kept)
{
    const double least_pivot = dependent / 100;
    for (size_t j = 0; j < count; j++) {
        double *column = schur + j * count;
        kept[j] |= column[j] > dependent * diagonal[j];
        if (!kept[j])
            continue;
        column[j] = sqrt(fmax(column[j], fmax(least_pivot * diagonal[j], 1e-300)));
        const double reciprocal = 1 / column[j];
        for (size_t i = j + 1; i < count; i++)
            column[i] *= reciprocal;
        for (size_t later = j + 1; later < count; later++)
            for (size_t i = later; i < count; i++)
                schur[later * count + i] -= column[later] * column[i];
    }
}

static void write_rows(ock_active_factor *factor, size_t count, double *const *sides,
                       const double *schur, const bool *kept)
{
    size_t picks[BLOCK], added = 0;
    for (size_t j = 0; j < count; j++)
        if (kept[j])
            picks[added++] = j;
    const size_t first = factor->extent;
    for (size_t t = 0; t < first; t++) {
        for (size_t i = 0; t + LINE < first && i < added + LINE - 1; i += LINE)
            __builtin_prefetch(factor->columns[t + LINE] + first + ock_min(i, added - 1), 1);
        for (size_t i = 0; i < added; i++)
            factor->columns[t][first + i] = sides[picks[i]][t];
    }
    for (size_t j = 0; j < added; j++) {
        for (size_t i = j; i < added; i++)
            factor->columns[first + j][first + i] = schur[picks[j] * count + picks[i]];
        factor->reciprocals[first + j] = 1 / factor->columns[first + j][first + j];
        factor->place[factor->size++] = factor->extent++;
    }
}

/* Carries the forward solve on through the new rows. */
static void extend_half(ock_active_factor *factor, size_t count, const double *const *rows,
                        const double *corner, const double *side, const bool *kept)
{
    double known[BLOCK] = {0}, *next = factor->half + factor->extent;
    OCK_ISA_PICK(ock_panel_products)
        ->dots((ock_panel){rows, count, 0, factor->extent}, rows + count, 1, known, 0);
    for (size_t j = 0; j < count; j++) {
        if (!kept[j])
            continue;
        const double value = *next++ = (side[j] - known[j]) / corner[j * count + j];
        for (size_t i = j + 1; i < count; i++)
            known[i] += corner[j * count + i] * value;
    }
}

static void spread(const ock_active_factor *factor, const double *values, double *by_place)
{
    memset(by_place, 0, padded(factor) * sizeof(double));
    for (size_t i = 0; i < factor->size; i++)
        by_place[factor->place[i]] = values[i];
}

void ock_active_factor_append(ock_active_factor *factor, size_t count, const double *products,
                              const double *side, bool *kept)
{
    const ock_panel_kernels *kernels = OCK_ISA_PICK(ock_panel_products);
    const size_t size = factor->size, stride = size + count;
    double *sides[BLOCK + 1], diagonal[BLOCK], schur[BLOCK * BLOCK];
    for (size_t j = 0; j < count; j++) {
        sides[j] = factor->sides + j * factor->capacity;
        spread(factor, products + j * stride, sides[j]);
        diagonal[j] = products[j * stride + size + j];
    }
    sides[count] = factor->half;
    if (side)
        spread(factor, side, factor->half);
    kernels->solve(triangle(factor, 0), factor->reciprocals, sides, count + (side != NULL));
    memset(schur, 0, count * count * sizeof(double));
    const double *const *solved = (const double *const *)sides;
    for (size_t j = 0; j < count; j += 12)
        kernels->dots((ock_panel){solved + j, count - j, 0, factor->extent}, solved + j,
                      ock_min(12, count - j), schur + j * count + j, count);
    for (size_t j = 0; j < count; j++)
        for (size_t i = j; i < count; i++)
            schur[j * count + i] = products[j * stride + size + i] - schur[j * count + i];
    factor_corner(count, schur, diagonal, factor->dependent, kept);
    if (side)
        extend_half(factor, count, solved, schur, side + size, kept);
    write_rows(factor, count, sides, schur, kept);
}

void ock_active_factor_pose(ock_active_factor *factor, const double *side)
{
    size_t start = 0;
    spread(factor, side, factor->half);
    while (start < factor->extent && factor->half[start] == 0)
        start++;
    OCK_ISA_PICK(ock_panel_products)
        ->solve(triangle(factor, start), factor->reciprocals, &factor->half, 1);
}

/* Rotates the removed columns' remains into column `t`, which clears their entries in its row. */
static void absorb(ock_active_factor *factor, size_t t, const size_t *removed, size_t count)
{
    double *column = factor->columns[t], *half = factor->half, *spills[LINE], turns[2 * LINE];
    double diagonal = column[t], squares = diagonal * diagonal;
    for (size_t r = 0; r < count; r++) {
        spills[r] = factor->columns[removed[r]];
        squares += spills[r][t] * spills[r][t];
        const double length = sqrt(squares), reciprocal = factor->reciprocals[t] = 1 / length;
        const double cosine = turns[2 * r] = diagonal * reciprocal;
        const double sine = turns[2 * r + 1] = spills[r][t] * reciprocal;
        const double own = half[t], other = half[removed[r]];
        half[t] = cosine * own + sine * other;
        half[removed[r]] = cosine * other - sine * own;
        diagonal = length;
    }
    const ock_panel below = {(const double *const *)spills, count, t - t % LINE, padded(factor)};
    OCK_ISA_PICK(ock_panel_products)->rotate(column, below, turns);
    for (size_t r = 0; r < count; r++)
        spills[r][t] = 0;
}

void ock_active_factor_remove(ock_active_factor *factor, size_t count, const size_t *indices,
                              const double *values)
{
    size_t *removed = factor->removed, kept = 0;
    for (size_t i = 0, r = 0; i < factor->size; i++)
        if (r < count && indices[r] == i)
            removed[r++] = factor->place[i];
        else
            factor->place[kept++] = factor->place[i];
    factor->size = kept;
    for (size_t t = 0, passed = 0; t < factor->extent; t++) {
        double *column = factor->columns[t];
        const double *later = factor->columns[ock_min(t + LINE, factor->extent - 1)];
        for (size_t r = passed; r < count; r++) {
            __builtin_prefetch(later + removed[r], 1);
            factor->half[t] += values[r] * column[removed[r]];
            column[removed[r]] = 0;
        }
        if (passed < count && removed[passed] == t) {
            factor->reciprocals[t] = 0;
            passed++;
        }
        for (size_t r = 0; r < passed && factor->reciprocals[t] != 0; r += LINE)
            absorb(factor, t, removed + r, ock_min(LINE, passed - r));
    }
}

void ock_active_factor_solve(const ock_active_factor *factor, double *x)
{
    memcpy(factor->sides, factor->half, padded(factor) * sizeof(double));
    OCK_ISA_PICK(ock_panel_products)
        ->solve_transposed(triangle(factor, 0), factor->reciprocals, factor->sides);
    for (size_t i = 0; i < factor->size; i++)
        x[i] = factor->sides[factor->place[i]];
}

void ock_active_factor_column(const ock_active_factor *factor, size_t index, double *column)
{
    const size_t row = factor->place[index];
    double *sum = memset(factor->sides, 0, padded(factor) * sizeof(double));
    for (size_t first = 0; first <= row; first += LINE) {
        ock_panel panel = triangle(factor, first);
        double entries[LINE];
        panel.columns += first;
        panel.count = ock_min(LINE, row + 1 - first);
        for (size_t t = 0; t < panel.count; t++)
            entries[t] = panel.columns[t][row];
        OCK_ISA_PICK(ock_panel_products)->combine(panel, entries, 0, &sum, 1);
    }
    for (size_t i = 0; i < factor->size; i++)
        column[i] = sum[factor->place[i]];
}

double ock_active_factor_trace(const ock_active_factor *factor, const double *weights)
{
    double trace = 0, *sides[BLOCK];
    for (size_t first = 0; first < factor->size; first += BLOCK) {
        const size_t count = ock_min(BLOCK, factor->size - first), start = factor->place[first];
        for (size_t j = 0; j < count; j++) {
            sides[j] =
                memset(factor->sides + j * factor->capacity, 0, padded(factor) * sizeof(double));
            sides[j][factor->place[first + j]] = 1;
        }
        OCK_ISA_PICK(ock_panel_products)
            ->solve(triangle(factor, start), factor->reciprocals, sides, count);
        for (size_t j = 0; j < count; j++)
            for (size_t t = start; t < factor->extent; t++)
                trace += weights[first + j] * sides[j][t] * sides[j][t];
    }
    return trace;
}
