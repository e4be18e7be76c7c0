#include "kernel/panel_products.h"

#include "base/util.h"

#if defined(__AVX512F__)
#define LANES 8
#elif defined(__AVX2__)
#define LANES 4
#else
#define LANES 2
#endif

/* Tiles are inlined with constant shapes, so that their sums stay in registers. */
#define UNROLLED _Pragma("GCC unroll 16")

typedef double vector __attribute__((vector_size(LANES * 8), aligned(8), may_alias));

/* STRETCH entries of four columns stay in the first cache. DEPTH columns are streamed at once. */
enum { STRETCH = 512, DEPTH = 8, DEEP = 32, PIECE = 96, MOST_SIDES = 52 };

OCK_INLINE double total(vector v)
{
    UNROLLED
    for (size_t half = LANES / 2; half > 0; half /= 2) {
        UNROLLED
        for (size_t lane = 0; lane < half; lane++)
            v[lane] += v[lane + half];
    }
    return v[0];
}

/* A panel with fewer than `height` columns repeats its last, and drops those products. */
OCK_INLINE void dot_tile(size_t height, size_t width, ock_panel many, const double *const *few,
                         double *out, size_t stride)
{
    const double *left[DEPTH];
    vector sums[DEPTH][4];
    UNROLLED
    for (size_t i = 0; i < height; i++) {
        left[i] = many.columns[ock_min(i, many.count - 1)];
        sums[i][0] = sums[i][1] = sums[i][2] = sums[i][3] = (vector){0};
    }
    size_t t = many.start;
    for (; t + LANES <= many.end; t += LANES) {
        UNROLLED
        for (size_t i = 0; i < height; i++) {
            const vector value = *(const vector *)(left[i] + t);
            UNROLLED
            for (size_t j = 0; j < width; j++)
                sums[i][j] += value * *(const vector *)(few[j] + t);
        }
    }
    UNROLLED
    for (size_t i = 0; i < height; i++) {
        UNROLLED
        for (size_t j = 0; j < width; j++)
            if (i < many.count)
                out[j * stride + i] += total(sums[i][j]);
    }
    for (; t < many.end; t++)
        for (size_t j = 0; j < width; j++)
            for (size_t i = 0; i < many.count; i++)
                out[j * stride + i] += many.columns[i][t] * few[j][t];
}

static ock_panel some_columns(ock_panel panel, size_t first, size_t most)
{
    panel.columns += first;
    panel.count = ock_min(most, panel.count - first);
    return panel;
}

static void dots_of_four(ock_panel four, const double *const *few, size_t few_count, double *out,
                         size_t stride)
{
    size_t j = 0;
    /* Only the widest instruction set has the registers for this. */
    for (; LANES == 8 && few_count % 4 == 0 && j < few_count; j += 4)
        dot_tile(4, 4, four, few + j, out + j * stride, stride);
    for (; j + 3 <= few_count && j + 4 != few_count; j += 3)
        dot_tile(4, 3, four, few + j, out + j * stride, stride);
    for (; j < few_count; j += 2)
        dot_tile(4, 2, four, few + j, out + j * stride, stride);
}

static void dots(ock_panel many, const double *const *few, size_t few_count, double *out,
                 size_t stride)
{
    if (few_count == 1) {
        for (size_t i = 0; i < many.count; i += DEPTH)
            dot_tile(DEPTH, 1, some_columns(many, i, DEPTH), few, out + i, stride);
        return;
    }
    for (size_t i = 0; i < many.count; i += 4)
        for (ock_panel four = some_columns(many, i, 4); four.start < many.end;
             four.start += STRETCH) {
            four.end = ock_min(many.end, four.start + STRETCH);
            dots_of_four(four, few, few_count, out + i, stride);
        }
}

/* Does as many steps of `height` vectors as fit, and returns the entry at which it stopped. */
OCK_INLINE size_t combine_tile(size_t height, size_t width, ock_panel many, const double *factors,
                               size_t stride, double *const *sums)
{
    size_t t = many.start;
    for (; t + height * LANES <= many.end; t += height * LANES) {
        vector held[4 * DEPTH];
        UNROLLED
        for (size_t h = 0; h < height * width; h++)
            held[h] = *(vector *)(sums[h / height] + t + h % height * LANES);
        for (size_t i = 0; i < many.count; i++) {
            const vector *column = (const vector *)(many.columns[i] + t);
            UNROLLED
            for (size_t h = 0; h < height * width; h++)
                held[h] += factors[h / height * stride + i] * column[h % height];
        }
        UNROLLED
        for (size_t h = 0; h < height * width; h++)
            *(vector *)(sums[h / height] + t + h % height * LANES) = held[h];
    }
    return t;
}

OCK_INLINE void combine_rows(size_t height, size_t width, ock_panel many, const double *factors,
                             size_t stride, double *const *sums)
{
    many.start = combine_tile(height, width, many, factors, stride, sums);
    many.start = combine_tile(1, width, many, factors, stride, sums);
    for (size_t t = many.start; t < many.end; t++)
        for (size_t j = 0; j < width; j++) {
            double sum = 0;
            for (size_t i = 0; i < many.count; i++)
                sum += factors[j * stride + i] * many.columns[i][t];
            sums[j][t] += sum;
        }
}

#if __has_attribute(noipa)
__attribute__((noipa))
#endif
static void
combine_few(ock_panel few, const double *factors, size_t stride, double *const *sums,
            size_t sum_count)
{
    size_t j = 0;
    for (; j + 4 <= sum_count; j += 4)
        combine_rows(3, 4, few, factors + j * stride, stride, sums + j);
    if (sum_count - j == 3)
        combine_rows(3, 3, few, factors + j * stride, stride, sums + j);
    else if (sum_count - j == 2)
        combine_rows(4, 2, few, factors + j * stride, stride, sums + j);
    else if (sum_count - j == 1)
        combine_rows(4, 1, few, factors + j * stride, stride, sums + j);
}

/* With many sums, a piece of the columns stays in the first cache while it is added to them all. */
static void combine(ock_panel many, const double *factors, size_t stride, double *const *sums,
                    size_t sum_count)
{
    const size_t depth = sum_count > 2 ? DEEP : DEPTH, rows = sum_count > 4 ? PIECE : many.end;
    for (size_t i = 0; i < many.count; i += depth)
        for (ock_panel piece = some_columns(many, i, depth); piece.start < many.end;
             piece.start += rows) {
            piece.end = ock_min(many.end, piece.start + rows);
            combine_few(piece, factors + i, stride, sums, sum_count);
        }
}

OCK_INLINE void rotate_tile(size_t count, double *column, ock_panel others, const double *turns)
{
    double *with[3], by[6];
    for (size_t r = 0; r < count; r++) {
        with[r] = (double *)others.columns[r];
        by[2 * r] = turns[2 * r];
        by[2 * r + 1] = turns[2 * r + 1];
    }
    for (size_t t = others.start; t < others.end; t += LANES) {
        vector own = *(vector *)(column + t);
        UNROLLED
        for (size_t r = 0; r < count; r++) {
            const vector other = *(vector *)(with[r] + t);
            *(vector *)(with[r] + t) = by[2 * r] * other - by[2 * r + 1] * own;
            own = by[2 * r] * own + by[2 * r + 1] * other;
        }
        *(vector *)(column + t) = own;
    }
}

static void rotate(double *column, ock_panel others, const double *turns)
{
    for (size_t r = 0; r < others.count; r += 3) {
        const ock_panel some = some_columns(others, r, 3);
        if (some.count == 3)
            rotate_tile(3, column, some, turns + 2 * r);
        else if (some.count == 2)
            rotate_tile(2, column, some, turns + 2 * r);
        else
            rotate_tile(1, column, some, turns + 2 * r);
    }
}

/* Solves with the small triangle on the diagonal at `first`, and notes minus the solution. */
OCK_INLINE void solve_corner(size_t size, const double *const *columns, const double *reciprocals,
                             size_t first, double *side, double *negated)
{
    double x[DEPTH] = {0};
    UNROLLED
    for (size_t i = 0; i < size; i++)
        x[i] = side[first + i];
    UNROLLED
    for (size_t j = 0; j < size; j++) {
        negated[j] = -(side[first + j] = x[j] * reciprocals[first + j]);
        UNROLLED
        for (size_t i = j + 1; i < size; i++)
            x[i] += negated[j] * columns[first + j][first + i];
    }
}

/* Solves for up to DEEP unknowns from `first`, and takes them out of the rows below. */
static void solve_block(ock_panel lower, const double *reciprocals, size_t first, size_t depth,
                        double *const *sides, size_t side_count)
{
    double negated[MOST_SIDES * DEEP];
    const size_t end = first + depth;
    for (size_t corner = first; corner < end; corner += DEPTH) {
        double *own = negated + (corner - first);
        for (size_t j = 0; j < side_count; j++)
            solve_corner(DEPTH, lower.columns, reciprocals, corner, sides[j], own + j * DEEP);
        if (corner + DEPTH < end)
            combine_few((ock_panel){lower.columns + corner, DEPTH, corner + DEPTH, end}, own, DEEP,
                        sides, side_count);
    }
    if (end < lower.end)
        combine((ock_panel){lower.columns + first, depth, end, lower.end}, negated, DEEP, sides,
                side_count);
}

static void solve_some(ock_panel lower, const double *reciprocals, double *const *sides,
                       size_t side_count)
{
    size_t first = lower.start - lower.start % DEPTH;
    for (; first < lower.end; first += DEEP)
        solve_block(lower, reciprocals, first, ock_min(DEEP, lower.end - first), sides, side_count);
}

static void solve(ock_panel lower, const double *reciprocals, double *const *sides,
                  size_t side_count)
{
    for (size_t j = 0; j < side_count; j += MOST_SIDES)
        solve_some(lower, reciprocals, sides + j, ock_min(MOST_SIDES, side_count - j));
}

/* Each unknown is taken out of the earlier ones at once, so that only one product waits on it. */
OCK_INLINE void solve_corner_transposed(size_t size, ock_panel lower, const double *reciprocals,
                                        size_t first, double *known, double *side)
{
    UNROLLED
    for (size_t back = 1; back <= size; back++) {
        const size_t t = first + size - back;
        const double value = side[t] = (side[t] - known[size - back]) * reciprocals[t];
        UNROLLED
        for (size_t i = 0; i < size - back; i++)
            known[i] += lower.columns[first + i][t] * value;
    }
}

static void solve_transposed(ock_panel lower, const double *reciprocals, double *side)
{
    const double *solved = side;
    for (size_t end = lower.end; end > 0; end -= DEPTH) {
        double known[DEPTH] = {0};
        dot_tile(DEPTH, 1, (ock_panel){lower.columns + end - DEPTH, DEPTH, end, lower.end}, &solved,
                 known, 0);
        solve_corner_transposed(DEPTH, lower, reciprocals, end - DEPTH, known, side);
    }
}

const ock_panel_kernels OCK_ISA_NAME(ock_panel_products) = {dots, combine, rotate, solve,
                                                            solve_transposed};
