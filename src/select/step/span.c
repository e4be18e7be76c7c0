#include "select/step/span.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

#include "base/util.h"
#include "linalg/orthogonal.h"
#include "select/step/product_cache.h"

enum { FIRST_CAPACITY = 16 };

static double *enlarged(ock_arena *arena, const double *old, size_t used, size_t count)
{
    double *values = OCK_NEW(arena, double, count);
    if (values && used > 0)
        memcpy(values, old, used * sizeof(double));
    return values;
}

static ock_status reserve(ock_span *span, size_t wanted, ock_error *error)
{
    if (wanted <= span->capacity)
        return OCK_OK;
    ock_arena *arena = span->arena;
    const size_t height = span->normalised.height, width = span->normalised.width,
                 size = span->size;
    const size_t doubled = ock_max(2 * span->capacity, FIRST_CAPACITY);
    const size_t capacity = ock_max(wanted, ock_min(doubled, ock_min(height, width) + 1));
    double *inverse = OCK_NEW(arena, double, capacity *capacity);
    span->fitted = enlarged(arena, span->fitted, size, capacity);
    span->normal = OCK_NEW(arena, double, capacity);
    if (!span->lean) {
        span->basis = enlarged(arena, span->basis, size * height, capacity * height);
        span->coordinates = enlarged(arena, span->coordinates, size * width, capacity * width);
    }
    OCK_CHECK_MEMORY(arena, error);
    for (size_t s = 0; s < size; s++)
        memcpy(inverse + s * capacity, span->inverse + s * span->capacity, size * sizeof(double));
    span->inverse = inverse;
    span->capacity = capacity;
    return OCK_OK;
}

ock_status ock_span_prepare(ock_span *span, ock_error *error)
{
    ock_arena *arena = span->arena;
    const ock_dataset *data = span->normalised.sample->data;
    const size_t height = span->normalised.height, width = span->normalised.width;
    size_t entries = 0;
    for (size_t t = 0; t < data->term_count; t++)
        entries += data->terms[t].width * data->terms[t].width;
    double *remainders = OCK_NEW(arena, double, entries);
    span->columns = OCK_NEW(arena, size_t, width);
    span->slot_of = OCK_NEW(arena, size_t, width);
    span->residual = OCK_NEW(arena, double, height);
    span->alignments = OCK_NEW(arena, double, width);
    span->remainders = OCK_NEW(arena, double *, data->term_count);
    span->work = OCK_NEW(arena, double, height + width + 1);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t t = 0; t < data->term_count; t++) {
        span->remainders[t] = remainders;
        remainders += data->terms[t].width * data->terms[t].width;
    }
    return ock_product_cache_prepare(span, error);
}

static double squares(size_t length, const double *vector)
{
    return cblas_ddot((int)length, vector, 1, vector, 1);
}

static void align(ock_span *span)
{
    ock_normalised_products(&span->normalised, span->residual, span->alignments);
    span->aligned_at = span->loss;
}

static void forget_columns(ock_span *span, bool lean)
{
    if (span->lean != lean)
        span->capacity = 0;
    span->lean = lean;
    span->size = 0;
    for (size_t j = 0; j < span->normalised.width; j++)
        span->slot_of[j] = OCK_NONE;
}

ock_status ock_span_clear(ock_span *span, ock_error *error)
{
    const ock_normalised *normalised = &span->normalised;
    const ock_dataset *data = normalised->sample->data;
    forget_columns(span, false);
    for (size_t t = 0; t < data->term_count; t++) {
        const ock_term *term = &data->terms[t];
        if (term->width == 1) {
            *span->remainders[t] = normalised->lengths[term->first] > 0;
            continue;
        }
        OCK_TRY(reserve(span, term->width, error));
        for (size_t j = 0; j < term->width; j++)
            ock_normalised_read(normalised, term->first + j, span->basis + j * normalised->height);
        cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, (int)term->width,
                    (int)normalised->height, 1, span->basis, (int)normalised->height, 0,
                    span->remainders[t], (int)term->width);
    }
    ock_normalised_read(normalised, normalised->width, span->residual);
    span->loss = squares(normalised->height, span->residual);
    align(span);
    return reserve(span, 1, error);
}

ock_status ock_span_of_factor(ock_span *span, const ock_factor *part, ock_error *error)
{
    const size_t size = part->width;
    forget_columns(span, true);
    OCK_TRY(reserve(span, size + 1, error));
    const double *response = part->r + size * part->height;
    for (size_t i = 0; i < size; i++) {
        for (size_t j = 0; j < size; j++)
            span->inverse[i * span->capacity + j] = part->r[j * part->height + i];
        span->fitted[i] = response[i];
        span->columns[i] = part->columns[i];
        span->slot_of[part->columns[i]] = i;
    }
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'L', 'N', (int)size, span->inverse, (int)span->capacity);
    span->size = size;
    span->loss = response[size] * response[size];
    return OCK_OK;
}

/* Puts what a column has outside the first `count` basis vectors after them, at length 1, and its
 * coordinates in them in `normal`. Returns the length it had, or 0 if the column is aliased. */
static double extend_basis(const ock_span *span, size_t column, size_t count)
{
    const size_t height = span->normalised.height;
    if (count + 1 >= span->normalised.sample->count)
        return 0;
    double *vector = span->basis + count * height;
    ock_normalised_read(&span->normalised, column, vector);
    for (size_t s = 0; s < count; s++)
        span->normal[s] = s < span->size
                              ? span->coordinates[s * span->normalised.width + column]
                              : cblas_ddot((int)height, span->basis + s * height, 1, vector, 1);
    cblas_dgemv(CblasColMajor, CblasNoTrans, (int)height, (int)count, -1, span->basis, (int)height,
                span->normal, 1, 1, vector, 1);
    if (count > 0 && squares(height, vector) < OCK_MOSTLY_OUTSIDE) {
        ock_project_once(height, count, span->basis, vector, span->work);
        cblas_daxpy((int)count, 1, span->work, 1, span->normal, 1);
        ock_normalised_centre(&span->normalised, vector);
    }
    const double length = sqrt(squares(height, vector));
    if (length <= OCK_ALIASED)
        return 0;
    cblas_dscal((int)height, 1 / length, vector, 1);
    return length;
}

/* Moves the basis vector after the last slot out of what remains (sign -1), or back into it. */
static void transfer(ock_span *span, double sign)
{
    const ock_dataset *data = span->normalised.sample->data;
    const size_t height = span->normalised.height, width = span->normalised.width;
    const double *coordinates = span->coordinates + span->size * width;
    const double share = sign * span->fitted[span->size];
    cblas_daxpy((int)height, share, span->basis + span->size * height, 1, span->residual, 1);
    cblas_daxpy((int)width, share, coordinates, 1, span->alignments, 1);
    span->loss = squares(height, span->residual);
    for (size_t t = 0; t < data->term_count; t++) {
        const size_t order = data->terms[t].width;
        const double *own = coordinates + data->terms[t].first;
        for (size_t j = 0; j < order; j++)
            for (size_t i = j; i < order; i++)
                span->remainders[t][j * order + i] += sign * own[i] * own[j];
    }
}

/* Those of the basis vector that extend_basis made of `column`: (x - Q normal) / length. */
static void find_coordinates(const ock_span *span, size_t column, double length)
{
    const size_t width = span->normalised.width;
    double *coordinates = span->coordinates + span->size * width;
    if (!span->cache || length * length < OCK_MOSTLY_OUTSIDE) {
        ock_normalised_products(&span->normalised,
                                span->basis + span->size * span->normalised.height, coordinates);
        return;
    }
    memcpy(coordinates, ock_cached_products(span, column), width * sizeof(double));
    cblas_dgemv(CblasColMajor, CblasNoTrans, (int)width, (int)span->size, -1, span->coordinates,
                (int)width, span->normal, 1, 1, coordinates, 1);
    cblas_dscal((int)width, 1 / length, coordinates, 1);
}

ock_status ock_span_add(ock_span *span, size_t column, ock_error *error)
{
    const size_t size = span->size, height = span->normalised.height;
    OCK_TRY(reserve(span, size + 1, error));
    const double length = extend_basis(span, column, size);
    if (length == 0)
        return OCK_OK;
    const double *vector = span->basis + size * height;
    double *last_row = span->inverse + size * span->capacity;
    for (size_t s = 0; s < size; s++) {
        double *row = span->inverse + s * span->capacity;
        row[size] = -cblas_ddot((int)size, row, 1, span->normal, 1) / length;
        last_row[s] = 0;
    }
    last_row[size] = 1 / length;
    span->fitted[size] = cblas_ddot((int)height, vector, 1, span->residual, 1);
    find_coordinates(span, column, length);
    transfer(span, -1);
    span->columns[size] = column;
    span->slot_of[column] = span->size++;
    /* The alignments' errors are relative to the residual that they were formed from. */
    if (span->loss < 1e-4 * span->aligned_at) {
        ock_project_once(height, span->size, span->basis, span->residual, span->work);
        ock_normalised_centre(&span->normalised, span->residual);
        span->loss = squares(height, span->residual);
        align(span);
    }
    return OCK_OK;
}

/* Mixes `size` vectors that lie one after another by the reflection I - normal normal'. */
static void reflect_vectors(const ock_span *span, size_t length, double *vectors)
{
    const int rows = (int)length, size = (int)span->size;
    cblas_dgemv(CblasColMajor, CblasNoTrans, rows, size, 1, vectors, rows, span->normal, 1, 0,
                span->work, 1);
    cblas_dger(CblasColMajor, rows, size, -1, span->work, 1, span->normal, 1, vectors, rows);
}

/* A column's row of W is the one direction in the span that is orthogonal to all the other
 * columns. A reflection of the basis makes that its last vector, which is then let go. */
void ock_span_remove(ock_span *span, size_t column)
{
    const size_t slot = span->slot_of[column], last = span->size - 1;
    const int size = (int)span->size;
    double *normal = span->normal, *leaving = span->inverse + slot * span->capacity;
    memcpy(normal, leaving, span->size * sizeof(double));
    normal[last] += copysign(sqrt(squares(span->size, normal)), normal[last]);
    cblas_dscal(size, sqrt(2 / squares(span->size, normal)), normal, 1);
    memmove(leaving, span->inverse + last * span->capacity, span->size * sizeof(double));
    for (size_t s = 0; s <= last; s++) {
        double *row = s < last ? span->inverse + s * span->capacity : span->fitted;
        cblas_daxpy(size, -cblas_ddot(size, row, 1, normal, 1), normal, 1, row, 1);
    }
    span->columns[slot] = span->columns[last];
    span->slot_of[span->columns[slot]] = slot;
    span->slot_of[column] = OCK_NONE;
    if (span->lean) {
        span->loss += pow(span->fitted[--span->size], 2);
        return;
    }
    reflect_vectors(span, span->normalised.height, span->basis);
    reflect_vectors(span, span->normalised.width, span->coordinates);
    span->size--;
    transfer(span, 1);
    span->aligned_at = fmax(span->aligned_at, span->loss);
}

ock_status ock_span_try(ock_span *span, const ock_term *term, size_t *size, double *loss,
                        ock_error *error)
{
    const size_t height = span->normalised.height;
    OCK_TRY(reserve(span, span->size + term->width, error));
    *size = span->size;
    for (size_t j = 0; j < term->width; j++)
        *size += extend_basis(span, term->first + j, *size) > 0;
    memcpy(span->work, span->residual, height * sizeof(double));
    ock_project_once(height, *size - span->size, span->basis + span->size * height, span->work,
                     span->normal);
    *loss = squares(height, span->work);
    return OCK_OK;
}
