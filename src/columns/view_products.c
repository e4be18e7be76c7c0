/* The products of columns/view.h. However idle threads cut one, each sum keeps its order. */
#include "columns/view_store.h"
#include "kernel/indicators.h"
#include "kernel/panel_products.h"

/* The fewest that an idle thread takes. */
enum { FEWEST_SHARED_ROWS = 128, FEWEST_SHARED_COLUMNS = 8 };

/* Points at the run of dense columns that starts the list, up to PANEL of them. */
static ock_panel dense_run(const ock_column_view *view, const size_t *columns, size_t count,
                           row_range range, const double **pointers)
{
    size_t size = 0;
    for (; size < ock_min(PANEL, count) && !loaded(view, columns[size])->stored.positions; size++)
        pointers[size] =
            dense_values(view, columns[size], range, view->store->expanded + size * view->chunk);
    return (ock_panel){pointers, size, 0, range.length};
}

static double sum_of(size_t count, const double *values)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

/* Some rows of the listed columns and of `count` vectors, which point at the first of those rows.
 */
typedef struct {
    const ock_column_view *view;
    row_range range;
    ock_column_list list;
    double *const *vectors;
    size_t count;
    const double *factors; /* of a combination */
    double *dots;
} product;

/* Columns that are kept as bits wait until there is a panel of them. */
typedef struct {
    ock_indicator_panel panel;
    size_t places[OCK_INDICATORS_AT_ONCE]; /* in the list */
    double values[OCK_INDICATORS_AT_ONCE];
} waiting_columns;

/* Returns whether the panel is now full. */
static bool join(waiting_columns *waiting, const kept_column *column, size_t place)
{
    const size_t next = waiting->panel.count++;
    waiting->panel.columns[next] = column->bits;
    waiting->places[next] = place;
    waiting->values[next] = column->bit_value;
    __builtin_prefetch(column->bits);
    return waiting->panel.count == OCK_INDICATORS_AT_ONCE;
}

static void add_waiting_dots(const product *all, waiting_columns *waiting)
{
    double sums[OCK_INDICATORS_AT_ONCE];
    for (size_t b = 0; waiting->panel.count > 0 && b < all->count; b++) {
        OCK_ISA_PICK(ock_indicators)->dots(&waiting->panel, all->vectors[b], sums);
        for (size_t i = 0; i < waiting->panel.count; i++)
            all->dots[b * all->list.count + waiting->places[i]] += waiting->values[i] * sums[i];
    }
    waiting->panel.count = 0;
}

static void add_some_dots(const void *context, size_t first, size_t end, void *scratch)
{
    const product *all = context;
    view_copy copy;
    const ock_column_view *view = with_scratch(all->view, scratch, &copy);
    const ock_column_list list = all->list;
    const double *pointers[PANEL], *const *vectors = (const double *const *)all->vectors;
    double totals[MOST_VECTORS];
    bool has_totals = false;
    waiting_columns waiting = {.panel.rows = all->range.length};
    for (size_t i = first; i < end;) {
        const kept_column *kept = loaded(view, list.columns[i]);
        const ock_stored_column *stored = &kept->stored;
        if (!stored->positions) {
            const ock_panel run = dense_run(view, list.columns + i, end - i, all->range, pointers);
            OCK_ISA_PICK(ock_panel_products)
                ->dots(run, vectors, all->count, all->dots + i, list.count);
            i += run.count;
            continue;
        }
        for (size_t b = 0; b < all->count; b++) {
            totals[b] = has_totals ? totals[b] : sum_of(all->range.rows, vectors[b]);
            const double own = kept->bits ? 0 : ock_stored_dot(*stored, vectors[b]);
            all->dots[b * list.count + i] += own - stored->offset * totals[b];
        }
        has_totals = true;
        if (kept->bits && join(&waiting, kept, i))
            add_waiting_dots(all, &waiting);
        i++;
    }
    add_waiting_dots(all, &waiting);
}

/* The same, with idle threads. */
static void add_range_dots(const ock_column_view *view, row_range range, ock_column_list list,
                           double *const *vectors, size_t count, double *out)
{
    product all = {view, range, list, vectors, count, NULL, NULL};
    all.dots = out;
    run_loop(view, (ock_loop){.count = list.count,
                              .step = FEWEST_SHARED_COLUMNS,
                              .item_cost = column_cost(view, range.length) * count,
                              .context = &all,
                              .run = add_some_dots});
}

/* Points at the range's rows of up to MOST_VECTORS vectors from `first`, and returns how many. */
static size_t point_at(ock_vectors vectors, size_t first, row_range range, double **pointers)
{
    const size_t count = ock_min(MOST_VECTORS, vectors.count - first);
    for (size_t b = 0; b < count; b++)
        pointers[b] = vectors.values + (first + b) * vectors.stride + range.start;
    return count;
}

/* The products over the chunks from `first` to `end`. */
typedef struct {
    const ock_column_view *view;
    size_t first, end;
    ock_column_list list;
    ock_vectors vectors;
    double *dots;
} chunk_products;

/* A product with one vector mostly follows a combination of the same columns, and the last of those
 * are still in the cache. So it takes them from the end. */
static void add_dots_backwards(const product *some, size_t first, size_t end, void *scratch)
{
    enum { AT_ONCE = 2 * PANEL };
    for (size_t left = ock_ceil_div(end - first, AT_ONCE); left-- > 0;) {
        const size_t start = first + left * AT_ONCE;
        add_some_dots(some, start, ock_min(start + AT_ONCE, end), scratch);
    }
}

static void add_dots_of_chunks(const void *context, size_t first, size_t end, void *scratch)
{
    const chunk_products *all = context;
    double *parts[MOST_VECTORS];
    for (size_t chunk = all->first; chunk < all->end; chunk++) {
        const row_range range = range_of(all->view, chunk);
        for (size_t b = 0; b < all->vectors.count; b += MOST_VECTORS) {
            const product some = {all->view,
                                  range,
                                  all->list,
                                  parts,
                                  point_at(all->vectors, b, range, parts),
                                  .dots = all->dots + b * all->list.count};
            if (some.count == 1 && !all->view->store->is_sparse)
                add_dots_backwards(&some, first, end, scratch);
            else
                add_some_dots(&some, first, end, scratch);
        }
    }
}

/* Idle threads take some of the columns. */
static void add_dots(chunk_products all, double *out)
{
    all.dots = out;
    const size_t rows = (all.end - all.first) * all.view->chunk;
    run_loop(all.view, (ock_loop){.count = all.list.count,
                                  .step = FEWEST_SHARED_COLUMNS,
                                  .item_cost = column_cost(all.view, rows) * all.vectors.count,
                                  .context = &all,
                                  .run = add_dots_of_chunks});
}

void ock_view_chunk_dots(const ock_column_view *view, size_t chunk, ock_column_list list,
                         ock_vectors vectors, double *out)
{
    add_dots((chunk_products){view, chunk, chunk + 1, list, vectors, NULL}, out);
}

void ock_view_dots(const ock_column_view *view, ock_column_list list, ock_vectors vectors,
                   double *out)
{
    memset(out, 0, list.count * vectors.count * sizeof(double));
    add_dots((chunk_products){view, 0, view->chunks, list, vectors, NULL}, out);
}

static void add_waiting(waiting_columns *waiting, const double *factors, size_t stride,
                        double *const *sums, size_t count)
{
    double own[OCK_INDICATORS_AT_ONCE];
    for (size_t b = 0; waiting->panel.count > 0 && b < count; b++) {
        bool adds = false;
        for (size_t i = 0; i < waiting->panel.count; i++)
            adds |= (own[i] = waiting->values[i] * factors[b * stride + waiting->places[i]]) != 0;
        if (adds)
            OCK_ISA_PICK(ock_indicators)->combine(&waiting->panel, own, sums[b]);
    }
    waiting->panel.count = 0;
}

static void add_columns(const ock_column_view *view, row_range range, ock_column_list list,
                        const double *factors, double *const *sums, size_t count)
{
    const double *pointers[PANEL];
    double offsets[MOST_VECTORS] = {0};
    waiting_columns waiting = {.panel.rows = range.length};
    for (size_t i = 0; i < list.count;) {
        const kept_column *kept = loaded(view, list.columns[i]);
        const ock_stored_column *stored = &kept->stored;
        if (!stored->positions) {
            const ock_panel run =
                dense_run(view, list.columns + i, list.count - i, range, pointers);
            OCK_ISA_PICK(ock_panel_products)->combine(run, factors + i, list.count, sums, count);
            i += run.count;
            continue;
        }
        for (size_t b = 0; b < count; b++) {
            const double factor = factors[b * list.count + i];
            offsets[b] += factor * stored->offset;
            if (factor != 0 && !kept->bits)
                ock_stored_add(*stored, factor, sums[b]);
        }
        if (kept->bits && join(&waiting, kept, i))
            add_waiting(&waiting, factors, list.count, sums, count);
        i++;
    }
    add_waiting(&waiting, factors, list.count, sums, count);
    for (size_t b = 0; b < count; b++)
        for (size_t i = 0; offsets[b] != 0 && i < range.rows; i++)
            sums[b][i] -= offsets[b];
}

static void add_to_some_rows(const void *context, size_t first, size_t end, void *scratch)
{
    const product *all = context;
    view_copy copy;
    const ock_column_view *view = with_scratch(all->view, scratch, &copy);
    const size_t padded_end = end == all->range.rows ? all->range.length : end;
    const row_range range = {all->range.start + first, end - first, padded_end - first};
    double *sums[MOST_VECTORS];
    for (size_t b = 0; b < all->count; b++)
        sums[b] = all->vectors[b] + first;
    add_columns(view, range, all->list, all->factors, sums, all->count);
}

/* Idle threads take some of the rows, unless a column is sparse. */
void ock_view_chunk_combine(const ock_column_view *view, size_t chunk, ock_column_list list,
                            const double *factors, ock_vectors sums)
{
    const row_range range = range_of(view, chunk);
    double *parts[MOST_VECTORS];
    if (!view->store->is_sparse && range.rows > FEWEST_SHARED_ROWS)
        ock_view_load(view, list);
    for (size_t first = 0; first < sums.count; first += MOST_VECTORS) {
        const product all = {view,
                             range,
                             list,
                             parts,
                             point_at(sums, first, range, parts),
                             .factors = factors + first * list.count};
        run_loop(view, (ock_loop){.count = range.rows,
                                  .step = view->store->is_sparse ? view->chunk : FEWEST_SHARED_ROWS,
                                  .item_cost = list.count * all.count,
                                  .context = &all,
                                  .run = add_to_some_rows});
    }
}

void ock_view_combine(const ock_column_view *view, ock_column_list list, const double *factors,
                      ock_vectors sums)
{
    for (size_t chunk = 0; chunk < view->chunks; chunk++)
        ock_view_chunk_combine(view, chunk, list, factors, sums);
}

typedef struct {
    const ock_column_view *view;
    size_t first;
    ock_chunk_visitor *visit;
    const void *context;
} chunk_visit;

static void visit_some(const void *context, size_t first, size_t end, void *scratch)
{
    const chunk_visit *all = context;
    view_copy copy;
    const ock_column_view *view = with_scratch(all->view, scratch, &copy);
    for (size_t chunk = first; chunk < end; chunk++)
        all->visit(all->context, view, all->first + chunk);
}

void ock_view_visit_chunks(const ock_column_view *view, ock_column_list list, size_t first,
                           size_t count, ock_chunk_visitor *visit, const void *context)
{
    ock_view_load(view, list);
    run_loop(view, (ock_loop){.count = count,
                              .step = 1,
                              .item_cost = view->chunk * (list.count + LOADING_COST),
                              .context = &(chunk_visit){view, first, visit, context},
                              .run = visit_some});
}

void ock_view_cross(const ock_column_view *view, ock_column_list list, ock_column_list others,
                    const double *weights, double *out)
{
    const ock_vectors scratch = {view->store->weighted, others.count, view->chunk};
    double *parts[MOST_VECTORS];
    memset(out, 0, others.count * list.count * sizeof(double));
    for (size_t first = 0; first < others.count; first += MOST_VECTORS) {
        const size_t count = ock_min(MOST_VECTORS, others.count - first);
        point_at(scratch, 0, (row_range){0}, parts);
        for (size_t chunk = 0; chunk < view->chunks; chunk++) {
            const row_range range = range_of(view, chunk);
            for (size_t b = 0; b < count; b++)
                ock_view_read_range(view, others.columns[first + b], range, weights, parts[b]);
            add_range_dots(view, range, list, parts, count, out + first * list.count);
        }
    }
}
