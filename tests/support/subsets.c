#include "support/subsets.h"

#include <stdlib.h>

#include "base/util.h"
#include "model/glm.h"

enum { MOST_COLUMNS = 23, MOST_BY_ROWS = 18, MOST_TOP = 4, MOST_UNFACTORED = 14 };

/* ---- Brute force ---- */

typedef struct {
    double loss;
    uint32_t columns;
} candidate;

typedef struct {
    const problem *made;
    const ock_subset_options *options;
    size_t rows, width;
    long double *levels; /* for each depth, the columns and the response, orthogonalised */
    double perfect;
    candidate best[MOST_COLUMNS + 1][MOST_TOP];
    size_t counts[MOST_COLUMNS + 1];
} census;

static uint32_t term_bits(const ock_term *term)
{
    return ((1U << term->width) - 1) << term->first;
}

static bool is_allowed(const census *all, uint32_t columns)
{
    const ock_dataset *data = &all->made->data;
    for (const ock_term *term = data->terms; term != data->terms + data->term_count; term++) {
        const uint32_t held = columns & term_bits(term);
        if (held != term_bits(term) && (held || term->keep))
            return false;
        for (size_t p = 0; held && all->options->hierarchy && p < term->parent_count; p++)
            if (!(columns & term_bits(&data->terms[term->parents[p]])))
                return false;
    }
    return true;
}

static double deviance_of(const problem *made, uint32_t columns)
{
    OCK_SCOPED(ock_path, path);
    size_t listed[MOST_COLUMNS], count = 0;
    for (; columns; columns &= columns - 1)
        listed[count++] = (size_t)__builtin_ctz(columns);
    assert_ok(
        ock_glm_fit(&made->sample, listed, count, (ock_glm_options){0}, 0, &path, &test_error));
    return path.models[0].loss;
}

/* Models arrive in column order, so the first of a tie stays ahead. */
static void count_model(census *all, uint32_t columns, size_t size, double loss)
{
    candidate *best = all->best[size];
    const bool linear = all->made->data.family == OCK_GAUSSIAN;
    if ((linear && all->counts[size] == MOST_TOP && loss >= best[MOST_TOP - 1].loss) ||
        !is_allowed(all, columns))
        return;
    loss = linear ? loss : deviance_of(all->made, columns);
    loss = loss <= all->perfect ? 0 : loss;
    size_t at = all->counts[size];
    all->counts[size] += at < MOST_TOP;
    for (; at > 0 && loss < best[at - 1].loss * (1 - 1e-12); at--)
        if (at < MOST_TOP)
            best[at] = best[at - 1];
    if (at < MOST_TOP)
        best[at] = (candidate){loss, columns};
}

static long double dot(size_t rows, const long double *a, const long double *b)
{
    long double sum = 0;
    for (size_t i = 0; i < rows; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Modified Gram-Schmidt in extended precision, over all subsets. */
static void visit(census *all, uint32_t columns, size_t size, size_t next)
{
    const size_t rows = all->rows, area = rows * (all->width + 1);
    long double *x = all->levels + size * area, *y = x + all->width * rows;
    count_model(all, columns, size, (double)dot(rows, y, y));
    for (size_t j = next; j < all->width && size < all->options->max_size; j++) {
        const long double *pivot = x + j * rows, square = dot(rows, pivot, pivot);
        if (square <= 1e-18L)
            continue;
        for (size_t k = j + 1; k <= all->width; k++) {
            const long double slope = dot(rows, pivot, x + k * rows) / square;
            for (size_t i = 0; i < rows; i++)
                x[area + k * rows + i] = x[k * rows + i] - slope * pivot[i];
        }
        visit(all, columns | 1U << j, size + 1, j + 1);
    }
}

/* The same by elimination on the lower triangle of the products, for many sound columns. */
static void visit_products(census *all, double *products, uint32_t columns, size_t size,
                           size_t next)
{
    const size_t order = all->width + 1;
    double *left = products + order * order;
    count_model(all, columns, size, left[-1]);
    for (size_t j = next; j < all->width && size < all->options->max_size; j++) {
        for (size_t k = j + 1; k < order; k++) {
            const double slope = products[k * order + j] / products[j * order + j];
            for (size_t i = j + 1; i <= k; i++)
                left[k * order + i] = products[k * order + i] - slope * products[i * order + j];
        }
        visit_products(all, left, columns | 1U << j, size + 1, j + 1);
    }
}

static void centre(const ock_sample *sample, const double *values, bool scaled, long double *out)
{
    long double mean = 0, weight = 0;
    for (size_t i = 0; i < sample->count; i++) {
        mean += ock_sample_weight(sample, i) * ((long double)values[i] - values[0]);
        weight += ock_sample_weight(sample, i);
    }
    for (size_t i = 0; i < sample->count; i++)
        out[i] = sqrtl(ock_sample_weight(sample, i)) *
                 ((long double)values[i] - values[0] - mean / weight);
    const long double length = sqrtl(dot(sample->count, out, out));
    for (size_t i = 0; scaled && length > 0 && i < sample->count; i++)
        out[i] /= length;
}

static census *take_census(const problem *made, const ock_subset_options *options, ock_arena *arena)
{
    census *all = OCK_NEW(arena, census, 1);
    const size_t rows = made->sample.count, width = made->data.column_count;
    *all = (census){.made = made, .options = options, .rows = rows, .width = width};
    all->levels = OCK_NEW(arena, long double, (width + 2) * (width + 1) * rows);
    for (size_t j = 0; j < width; j++)
        centre(&made->sample, made->x + j * rows, true, all->levels + j * rows);
    long double *y = all->levels + width * rows;
    centre(&made->sample, made->y, false, y);
    all->perfect = made->data.family == OCK_GAUSSIAN ? 1e-22 * (double)dot(rows, y, y) : 1e-6;
    double *products = OCK_NEW(arena, double, (width + 2) * (width + 1) * (width + 1));
    for (size_t k = 0; k <= width; k++)
        for (size_t i = 0; i <= k; i++)
            products[k * (width + 1) + i] =
                (double)dot(rows, all->levels + k * rows, all->levels + i * rows);
    if (width > MOST_BY_ROWS)
        visit_products(all, products, 0, 0, 0);
    else
        visit(all, 0, 0, 0);
    return all;
}

/* ---- Comparing ---- */

uint32_t bits_of(const ock_model *model)
{
    uint32_t columns = 0;
    for (size_t i = 0; i < model->size; i++)
        columns |= 1U << model->columns[i];
    return columns;
}

ock_status search_subsets(const problem *made, const ock_subset_options *options, int threads,
                          ock_path *path)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_selector *selector = ock_subset_selector(options, &arena);
    ock_executor executor = ock_executor_threaded(threads);
    return selector->ops->fit(selector, &made->sample, NULL, &executor, path, &test_error);
}

/* With a `tolerance`, rounding may choose among models that close; without, it may not. */
static void check_model(const census *all, const ock_model *model, size_t size, size_t index,
                        double tolerance, uint64_t seed)
{
    const candidate *wanted = &all->best[size][index];
    require(model->size == size && model->position == size && model->rank == index + 1 &&
                !(model->flags & OCK_UNPROVED) && model->bound == model->loss &&
                fabs(model->loss - wanted->loss) <=
                    fmax(tolerance, 1e-9) * wanted->loss + all->perfect &&
                (tolerance > 0 || bits_of(model) == wanted->columns),
            "seed %d, size %zu, rank %zu: got %x with %.15g, wanted %x with %.15g\n", (int)seed,
            size, index + 1, bits_of(model), model->loss, wanted->columns, wanted->loss);
}

static void check_all_sizes(const census *all, const ock_path *path, double tolerance,
                            uint64_t seed)
{
    size_t m = 0;
    for (size_t size = 0; size <= all->width; size++)
        for (size_t index = 0; index < ock_min(all->counts[size], all->options->top); index++) {
            require(m < path->count, "seed %d: size %zu is missing\n", (int)seed, size);
            check_model(all, &path->models[m++], size, index, tolerance, seed);
        }
    require(m == path->count, "seed %d: %zu models too many\n", (int)seed, path->count - m);
}

static void check_only_best(const census *all, const ock_path *path, double tolerance,
                            uint64_t seed)
{
    const ock_subset_options *options = all->options;
    ock_scorer scorer;
    assert_ok(ock_scorer_of(&all->made->sample, options->scale, 1, &scorer, &test_error));
    double worst = -INFINITY;
    size_t taken[MOST_COLUMNS + 1] = {0};
    for (const ock_model *model = path->models; model != path->models + path->count; model++) {
        check_model(all, model, model->size, taken[model->size]++, tolerance, seed);
        worst = fmax(worst, ock_score(&scorer, options->criterion, fmax(model->loss, all->perfect),
                                      model->df));
    }
    for (size_t size = 0; size <= all->width; size++) {
        if (taken[size] == all->counts[size])
            continue;
        const double loss = fmax(all->best[size][taken[size]].loss, all->perfect);
        require(path->count == options->top &&
                    ock_score(&scorer, options->criterion, loss, (double)size) >= worst - 1e-4,
                "seed %d: size %zu has a better score\n", (int)seed, size);
    }
}

void check_against_brute_force(const problem *made, ock_subset_options options, double tolerance,
                               uint64_t seed)
{
    OCK_SCOPED(ock_arena, arena);
    const census *all = take_census(made, &options, &arena);
    /* The last variant has no bounds, and so visits every model. */
    const bool is_small =
        all->width <= (made->data.family == OCK_GAUSSIAN ? MOST_UNFACTORED : MOST_UNFACTORED / 2);
    for (int variant = 0; variant < (is_small ? 5 : 4); variant++) {
        OCK_SCOPED(ock_path, path);
        options.unfactored = variant == 4;
        options.cold = (options.unfactored ? seed / 2 : (uint64_t)variant) & 1;
        options.only_best = (options.unfactored ? seed / 2 : (uint64_t)variant) & 2;
        options.criterion = (ock_criterion)(seed % OCK_CV);
        assert_ok(search_subsets(made, &options, variant == (int)(seed % 16) ? 2 : 1, &path));
        if (options.only_best)
            check_only_best(all, &path, tolerance, seed);
        else
            check_all_sizes(all, &path, tolerance, seed);
    }
}

problem *draw_subset_problem(uint64_t seed, size_t rows, size_t columns, ock_family family,
                             ock_arena *arena)
{
    static const double correlations[] = {0, 0.5, 0.9, -0.7, 0.99, 0.3, 0.8};
    return make_problem((problem_spec){seed, rows, columns, correlations[seed % 7], family,
                                       .weighted = seed % 4 == 3},
                        arena);
}

ock_subset_options options_for(uint64_t seed)
{
    return (ock_subset_options){.max_size = seed % 5 == 4 ? 2 + seed % 7 : OCK_NONE,
                                .top = seed % 3 == 2 ? 3 : 1};
}

uint64_t count_seeds(uint64_t usual)
{
    const char *factor = getenv("OCKHAM_MORE_SEEDS");
    return factor ? usual * strtoull(factor, NULL, 10) : usual;
}

size_t any_column(problem *made)
{
    return ock_random_below(&made->random, made->data.column_count);
}

void overwrite(problem *made, double a, double b, double noise)
{
    const size_t rows = made->data.rows;
    double *target = made->x + any_column(made) * rows;
    const double *first = made->x + any_column(made) * rows;
    const double *second = made->x + any_column(made) * rows;
    for (size_t i = 0; i < rows; i++)
        target[i] = a * first[i] + b * second[i] + noise * ock_random_uniform(&made->random);
}

void make_terms(problem *made, bool hierarchy)
{
    for (size_t term = 0; term + 3 < made->data.term_count; term++)
        if (ock_random_below(&made->random, 4) == 0)
            join_terms(made, term, 2 + ock_random_below(&made->random, 2));
    for (size_t t = 3; hierarchy && t < made->data.term_count; t++) {
        const size_t count = ock_random_below(&made->random, 3);
        for (size_t p = 0; p < 2; p++) {
            const size_t parent = ock_random_below(&made->random, t);
            if (p < count)
                add_parent(made, t, parent);
        }
    }
}
