#include "data/responses.h"

#include <cblas.h>
#include <string.h>

/* Writes the products of `values`, which are by position, with each column, the response and, last,
 * themselves, all about their means. */
static ock_status multiply(const ock_sample *sample, const double *values, double *products,
                           double *mean, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t rows = sample->count, order = sample->gram->order;
    double *weighted = OCK_NEW(&arena, double, rows), *column = OCK_NEW(&arena, double, rows);
    OCK_CHECK_MEMORY(&arena, error);
    double shift = 0;
    for (size_t i = 0; i < rows; i++)
        shift += ock_sample_weight(sample, i) * (values[i] - values[0]);
    *mean = values[0] + shift / sample->gram->weight;
    products[order] = 0;
    for (size_t i = 0; i < rows; i++) {
        weighted[i] = ock_sample_weight(sample, i) * (values[i] - *mean);
        products[order] += weighted[i] * (values[i] - *mean);
    }
    for (size_t j = 0; j < order; j++) {
        const ock_block block = {.count = rows, .width = 1, .first = j};
        ock_sample_tile(sample, block, sample->gram->means + j, NULL, NULL, column, rows);
        const bool is_constant = sample->gram->cross[j * order + j] == 0;
        products[j] = is_constant ? 0 : cblas_ddot((int)rows, column, 1, weighted, 1);
    }
    return OCK_OK;
}

static ock_status copy_gram(const ock_gram *gram, ock_arena *arena, ock_gram *copy,
                            ock_error *error)
{
    OCK_TRY(ock_gram_alloc(gram->order, arena, copy, error));
    copy->weight = gram->weight;
    memcpy(copy->means, gram->means, gram->order * sizeof(double));
    memcpy(copy->cross, gram->cross, gram->order * gram->order * sizeof(double));
    return OCK_OK;
}

static void set_product(ock_gram *gram, size_t column, double product)
{
    const size_t last = gram->order - 1;
    gram->cross[last * gram->order + column] = gram->cross[column * gram->order + last] = product;
}

ock_status ock_with_response(const ock_sample *sample, const double *response, ock_arena *arena,
                             ock_sample *changed, ock_error *error)
{
    ock_dataset *data = ock_arena_copy(arena, sample->data, 1, sizeof *data);
    OCK_CHECK_MEMORY(arena, error);
    data->response = response;
    ock_sample made = *sample;
    made.data = data;
    if (sample->gram) {
        const size_t last = data->column_count;
        ock_gram *gram = OCK_NEW(arena, ock_gram, 1);
        double *products = OCK_NEW(arena, double, last + 2);
        double *scratch = OCK_NEW(arena, double, sample->count);
        OCK_CHECK_MEMORY(arena, error);
        OCK_TRY(copy_gram(sample->gram, arena, gram, error));
        OCK_TRY(multiply(sample, ock_sample_read(&made, last, 0, made.count, scratch), products,
                         &gram->means[last], error));
        for (size_t j = 0; j <= last; j++)
            set_product(gram, j, products[j + (j == last)]);
        made.gram = gram;
    }
    *changed = made;
    return OCK_OK;
}

ock_status ock_line_open(const ock_sample *origin, const double *direction, ock_arena *arena,
                         ock_response_line *line, ock_error *error)
{
    const ock_dataset *data = origin->data;
    *line = (ock_response_line){
        .sample = *origin,
        .origin = origin,
        .direction = direction,
        .response = ock_arena_copy(arena, data->response, data->rows, sizeof(double)),
        .data = *data,
        .products = OCK_NEW(arena, double, origin->gram ? data->column_count + 2 : 0)};
    OCK_CHECK_MEMORY(arena, error);
    line->data.response = line->response;
    line->sample.data = &line->data;
    if (!origin->gram)
        return OCK_OK;
    line->sample.gram = &line->gram;
    OCK_TRY(copy_gram(origin->gram, arena, &line->gram, error));
    return multiply(origin, direction, line->products, &line->mean, error);
}

void ock_line_move(ock_response_line *line, double t)
{
    const ock_sample *origin = line->origin;
    for (size_t i = 0; i < origin->count; i++) {
        const size_t row = ock_sample_row(origin, i);
        line->response[row] = origin->data->response[row] + t * line->direction[i];
    }
    if (!origin->gram)
        return;
    const size_t last = line->data.column_count;
    const double *from = origin->gram->cross + last * (last + 1), *by = line->products;
    for (size_t j = 0; j < last; j++)
        set_product(&line->gram, j, from[j] + t * by[j]);
    set_product(&line->gram, last, from[last] + t * (2 * by[last] + t * by[last + 1]));
    line->gram.means[last] = origin->gram->means[last] + t * line->mean;
}
