#include "select/subset/listing.h"

#include <cblas.h>

static const double DOUBLE_MARGIN = 1e-13;

/* A set with a smaller share of a square left is nearly dependent. */
static const double LEAST_PIVOT = 1e-10;

static void multiply_viewed(const ock_listing *listing, ock_slots some, ock_slots others,
                            double *out)
{
    const size_t count = some.end - some.first, width = others.end - others.first;
    ock_view_cross(listing->view, (ock_column_list){width, listing->columns + others.first},
                   (ock_column_list){count, listing->columns + some.first}, listing->shares, out);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, (int)width, (int)count, (int)listing->rows,
                -1, listing->coordinates + others.first, (int)listing->stride,
                listing->coordinates + some.first, (int)listing->stride, 1, out, (int)width);
}

void ock_listing_multiply(const ock_listing *listing, ock_slots some, ock_slots others, double *out)
{
    const size_t width = others.end - others.first, stride = ock_padded(width);
    if (listing->view)
        multiply_viewed(listing, some, (ock_slots){others.first, others.first + stride}, out);
    else
        cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, (int)width,
                    (int)(some.end - some.first), (int)listing->rows, 1,
                    listing->x + others.first * listing->stride, (int)listing->stride,
                    listing->x + some.first * listing->stride, (int)listing->stride, 0, out,
                    (int)stride);
}

static double product(const ock_listing *listing, size_t later, size_t earlier)
{
    if (listing->products)
        return listing->products[later * listing->stride + earlier];
    if (listing->view) {
        double value = 0;
        multiply_viewed(listing, (ock_slots){later, later + 1}, (ock_slots){earlier, earlier + 1},
                        &value);
        return value;
    }
    return cblas_ddot((int)listing->rows, listing->x + later * listing->stride, 1,
                      listing->x + earlier * listing->stride, 1);
}

void ock_listing_confirm(ock_tree *tree, const ock_listing *listing, const size_t *slots,
                         size_t size)
{
    if (ock_listing_gave_up(listing))
        return;
    if (listing->patience)
        --*listing->patience;
    double a[OCK_MOST_LISTED][OCK_MOST_LISTED], c[OCK_MOST_LISTED];
    double fall = ock_needed_fall(tree, listing, size);
    size_t columns[OCK_MOST_LISTED];
    for (size_t i = 0; i < size; i++) {
        columns[i] = listing->columns[slots[i]];
        c[i] = listing->responses[slots[i]];
        a[i][i] = listing->squares[slots[i]] * (1 - DOUBLE_MARGIN) - listing->blur;
        for (size_t j = 0; j < i; j++)
            a[i][j] = product(listing, slots[j], slots[i]);
    }
    for (size_t j = 0; j < size && fall > 0; j++) {
        if (listing->patience && !(a[j][j] > LEAST_PIVOT * listing->squares[slots[j]])) {
            *listing->patience = 0;
            return;
        }
        fall = a[j][j] > 0 ? fall - c[j] * c[j] / a[j][j] : 0;
        for (size_t i = j + 1; i < size; i++) {
            c[i] -= a[i][j] / a[j][j] * c[j];
            for (size_t k = j + 1; k <= i; k++)
                a[i][k] -= a[i][j] / a[j][j] * a[k][j];
        }
    }
    if (fall <= 0)
        ock_tree_offer_with(tree, columns, size);
}

double ock_listing_work(size_t count, size_t size)
{
    double sets = 1;
    for (size_t i = 0; i < size; i++)
        sets *= (double)(count + 5 - i) / (double)(i + 1);
    return 100 + (double)(count * count) / 8 + sets / 12;
}
