#include "select/subset/unfactored.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "linalg/orthogonal.h"
#include "select/subset/columns.h"
#include "select/subset/inverse.h"

/* A smaller square outside the basis is too rough to show that a column is not aliased. */
static const double ROUGH_SQUARE = 1e-8;
/* With this square a column passes every test of a listing. */
static const double VANISHING = 1e-30;

typedef struct {
    ock_tree *tree;
    size_t height, rank;
    double *basis; /* the constant and the columns that are in; then room for two vectors */
    double *work;
    double least_pivot;
} span;

/* Reads a column to the place after the basis, and returns its length outside that. */
static double read_outside(const span *self, size_t column, double *vector)
{
    ock_subset_read(self->tree->problem, column, vector);
    self->tree->work += (double)(self->height * (2 + self->rank)) / 2;
    return ock_project_out(self->height, self->rank, self->basis, vector, self->work);
}

/* Returns false if the columns that are in are aliased. */
static bool form_basis(span *self)
{
    const ock_subset_problem *problem = self->tree->problem;
    memcpy(self->basis, problem->unfactored->roots, self->height * sizeof(double));
    self->rank = 1;
    for (size_t j = 0; j < problem->width; j++) {
        if (self->tree->fates[j] != OCK_IN)
            continue;
        double *vector = self->basis + self->rank * self->height;
        const double length = read_outside(self, j, vector);
        if (length <= OCK_ALIASED)
            return false;
        cblas_dscal((int)self->height, 1 / length, vector, 1);
        self->least_pivot = fmin(self->least_pivot, length);
        self->rank++;
    }
    return true;
}

/* What is left of each column's square, less the possible errors of its products with the three
 * columns of a model. Rounding leaves a little of a huge mean, which is the first coordinate. */
static void find_squares(const span *self, const ock_listing *listing, double *squares)
{
    double *vector = self->basis + self->rank * self->height;
    for (size_t slot = 0; slot < listing->count; slot++) {
        const double *own = listing->coordinates + slot;
        double square = 1 - own[0] * own[0];
        for (size_t k = 1; k < self->rank; k++)
            square -= own[k * listing->stride] * own[k * listing->stride];
        if (square < ROUGH_SQUARE &&
            read_outside(self, listing->columns[slot], vector) <= OCK_ALIASED)
            ock_tree_decide(self->tree, listing->columns[slot], OCK_OUT);
        squares[slot] = fmax(square - OCK_MOST_TILED * OCK_PRODUCT_BLUR, VANISHING);
    }
}

/* The last is repeated to fill the padding. */
static size_t *list_free(const ock_tree *tree, ock_arena *arena)
{
    size_t *columns = OCK_NEW(arena, size_t, ock_padded(tree->free));
    for (size_t j = 0, slot = 0; columns && slot < ock_padded(tree->free); j++)
        if (slot >= tree->free) {
            columns[slot] = columns[slot - 1];
            slot++;
        } else if (tree->fates[j] == OCK_FREE) {
            columns[slot++] = j;
        }
    return columns;
}

bool ock_measure_unfactored(ock_tree *tree, ock_arena *arena, ock_listing *listing)
{
    const ock_subset_problem *problem = tree->problem;
    const ock_unfactored *source = problem->unfactored;
    const size_t padded = ock_padded(tree->free), vectors = tree->in + 2;
    span self = {tree, problem->sample->count,
                 .basis = ock_subset_new_vectors(problem, vectors, arena),
                 .work = OCK_NEW(arena, double, vectors), .least_pivot = 1};
    double *weighted = ock_subset_new_vectors(problem, vectors, arena);
    double *products =
        ock_tree_workspace(tree, &tree->workspace, (vectors + 1) * padded * sizeof(double));
    *listing = (ock_listing){.count = tree->free,
                             .columns = list_free(tree, arena),
                             .view = ock_view_share(&source->view, arena),
                             .shares = source->shares,
                             .coordinates = products,
                             .rows = vectors - 1,
                             .stride = padded};
    if (arena->failed)
        ock_acceptance_fail(tree->acceptance, OCK_NO_MEMORY(tree->acceptance->error));
    if (arena->failed || !products || !form_basis(&self))
        return false;
    const double left = read_outside(&self, problem->width, self.basis + self.rank * self.height);
    for (size_t k = 0; k < vectors; k++)
        for (size_t i = 0; i < self.height; i++)
            weighted[k * self.height + i] = self.basis[k * self.height + i] * source->roots[i];
    ock_view_dots(listing->view, (ock_column_list){padded, listing->columns},
                  (ock_vectors){weighted, vectors, self.height}, products);
    tree->work += (double)padded * (20 + source->product_work * (double)(vectors + 4));
    find_squares(&self, listing, products + vectors * padded);
    listing->responses = products + self.rank * padded;
    listing->squares = products + vectors * padded;
    listing->loss = left * (left * (1 - 1e-13) - 4e-15 / self.least_pivot);
    return true;
}
