#include "select/subset/inverse.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

/* Pivots on an inverse lose about this sum of variance inflation factors, times 1e-16, of what they
 * add to the loss. */
static const double MOST_INFLATION = 1e11;

/* Pivots on A err by about 1e-16 of a model's squared slopes, which can dwarf the loss. With A's
 * diagonal lowered by this much, they can only understate it. */
static const double LOWERING = 1e-14;

/* A term's basis takes at most this many columns, each with this much length outside the others. */
enum { MOST_ORTHONORMAL = 256 };
static const double LEAST_OUTSIDE_TERM = 1e-2;

/* Lengths outside the earlier columns, and a share of the columns. These were found by
 * experiment, and affect only the speed. */
static const double APART = 0.5, DEPENDENT = 1e-4, LEAST_APART = 0.3;
static const double PLAIN_COLUMNS = 30, COLUMNS_A_DEPENDENCY = 2.4;
enum { FEW_MEMBERS = 7 };

void ock_inverse_fork(ock_tree *tree, const ock_node *parent, ock_node *child)
{
    const ock_inverse *from = parent->state;
    ock_inverse *to = child->state;
    *to = *from;
    to->roots.owned[OCK_SIDE_A] = to->roots.owned[OCK_SIDE_V] = false;
    if (!from->formed && !from->rooted)
        return;
    const size_t bytes = OCK_VECTORS * from->frame.stride * sizeof(double);
    to->vectors = ock_tree_workspace(tree, &child->workspaces[OCK_WORKSPACE_VECTORS], bytes);
    to->spare = 0;
    if (to->vectors)
        memcpy(to->vectors, from->vectors, bytes);
}

bool ock_inverse_new_frame(ock_tree *tree, ock_node *node, size_t order, ock_inverse_frame *frame)
{
    ock_inverse *inverse = node->state;
    const size_t stride = ock_padded(order), area = stride * stride;
    const size_t index = stride + ock_padded(tree->problem->width / 4 + 1);
    double *room =
        ock_tree_workspace(tree, &node->workspaces[OCK_WORKSPACE_FRAMES + inverse->spare],
                           (index + 4 * area) * sizeof(double));
    if (!room)
        return false;
    inverse->spare ^= 1;
    double *matrices = room + index;
    *frame = (ock_inverse_frame){.order = order,
                                 .stride = stride,
                                 .matrices = {matrices, matrices + area},
                                 .pivots = {matrices + 2 * area, matrices + 3 * area},
                                 .columns = (size_t *)room,
                                 .slots = (uint16_t *)(room + stride)};
    return true;
}

/* With T the triangle and z the response, sets a side's vectors: those of T'T and T'z, or of TT'
 * and Tz. */
static void measure(const ock_triangle *t, ock_inverse *inverse, size_t side)
{
    double *diagonal = ock_inverse_vector(inverse, 2 * side);
    double *response = ock_inverse_vector(inverse, 2 * side + 1);
    const double *z = t->r + t->order * t->stride;
    for (size_t j = 0; j < t->order; j++)
        for (size_t i = 0; i <= j; i++) {
            const double entry = t->r[j * t->stride + i];
            diagonal[side == OCK_SIDE_A ? j : i] += entry * entry;
            response[side == OCK_SIDE_A ? j : i] += entry * z[side == OCK_SIDE_A ? i : j];
        }
    for (size_t j = t->order; j < inverse->frame.stride; j++)
        diagonal[j] = 1;
}

/* Sets a side's matrix to T'T or TT'. */
static void square(const ock_triangle *t, ock_inverse *inverse, size_t side)
{
    const size_t order = inverse->frame.order, stride = inverse->frame.stride;
    double *product = memset(inverse->frame.matrices[side], 0, stride * stride * sizeof(double));
    cblas_dsyrk(CblasColMajor, CblasUpper, side == OCK_SIDE_A ? CblasTrans : CblasNoTrans,
                (int)order, (int)order, 1, t->r, (int)t->stride, 0, product, (int)stride);
    for (size_t j = 0; j < order; j++)
        for (size_t i = 0; i < j; i++)
            product[i * stride + j] = product[j * stride + i];
}

static bool lay_out(ock_tree *tree, ock_node *node, const ock_triangle *triangle)
{
    ock_inverse *inverse = node->state;
    const size_t bytes = OCK_VECTORS * ock_padded(triangle->order) * sizeof(double);
    inverse->vectors = ock_tree_workspace(tree, &node->workspaces[OCK_WORKSPACE_VECTORS], bytes);
    if (!inverse->vectors || !ock_inverse_new_frame(tree, node, triangle->order, &inverse->frame))
        return false;
    memset(inverse->vectors, 0, bytes);
    for (size_t slot = 0; slot < triangle->order; slot++) {
        inverse->frame.columns[slot] = triangle->columns[slot];
        inverse->frame.slots[triangle->columns[slot]] = (uint16_t)slot;
        ock_inverse_vector(inverse, OCK_LIVE)[slot] = 1;
    }
    return true;
}

/* A term enters whole, so any basis of its span will do. Bounds are tightest for an orthonormal
 * one, and very weak for dummies whose baseline level is rare. Returns the least length that a
 * column had outside those before it. */
static double orthonormalise_terms(ock_tree *tree, const ock_triangle *t)
{
    const ock_column *columns = tree->problem->sample->data->columns;
    double least = 1;
    for (size_t j = 1, first = 0; j < t->order; j++) {
        first = columns[t->columns[j]].term == columns[t->columns[first]].term ? first : j;
        double *column = t->r + j * t->stride, slopes[MOST_ORTHONORMAL], square = 1;
        const int count = (int)(j - first), depth = (int)j + 1, stride = (int)t->stride;
        if (count == 0)
            continue;
        cblas_dgemv(CblasColMajor, CblasTrans, depth, count, 1, t->r + first * t->stride, stride,
                    column, 1, 0, slopes, 1);
        square -= cblas_ddot(count, slopes, 1, slopes, 1);
        if (square < LEAST_OUTSIDE_TERM * LEAST_OUTSIDE_TERM || count == MOST_ORTHONORMAL) {
            first = j; /* the rest of the term starts a basis of its own */
            continue;
        }
        cblas_dgemv(CblasColMajor, CblasNoTrans, depth, count, -1, t->r + first * t->stride, stride,
                    slopes, 1, 1, column, 1);
        cblas_dscal(depth, 1 / cblas_dnrm2(depth, column, 1), column, 1);
        least = fmin(least, sqrt(square));
        tree->work += 200 + (double)(depth * count) / 2;
    }
    return least;
}

void ock_inverse_form(ock_tree *tree, ock_node *node, const ock_triangle *triangle)
{
    ock_inverse *inverse = node->state;
    const int order = (int)triangle->order;
    const size_t step = triangle->stride + 1;
    *inverse = (ock_inverse){.scaled_for = SIZE_MAX};
    size_t weakest = 0;
    for (size_t slot = 1; slot < triangle->order; slot++)
        if (fabs(triangle->r[slot * step]) < fabs(triangle->r[weakest * step]))
            weakest = slot;
    node->pick = triangle->columns[weakest];
    if (fabs(triangle->r[weakest * step]) < OCK_ALIASED || !lay_out(tree, node, triangle))
        return;
    const double magnified = tree->problem->linked ? 1 / orthonormalise_terms(tree, triangle) : 1;
    measure(triangle, inverse, OCK_SIDE_A);
    for (size_t slot = 0; slot < triangle->order; slot++)
        ock_inverse_vector(inverse, OCK_A_DIAGONAL)[slot] -= LOWERING;
    const bool hopeful = pow(triangle->r[weakest * step], 2) * MOST_INFLATION > 1;
    if (hopeful)
        square(triangle, inverse, OCK_SIDE_A);
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', order, triangle->r, (int)triangle->stride);
    measure(triangle, inverse, OCK_SIDE_V);
    tree->work += 3000 + pow(order, 3) / 5;
    const double *factors = ock_inverse_vector(inverse, OCK_V_DIAGONAL);
    const double *response = triangle->r + triangle->order * triangle->stride;
    const double inflation = cblas_dasum(order, factors, 1);
    node->pick =
        triangle->columns[cblas_idamax(order, ock_inverse_vector(inverse, OCK_V_RESPONSE), 1)];
    inverse->formed = hopeful && inflation < MOST_INFLATION;
    inverse->fragile = !inverse->formed;
    if (inverse->formed)
        square(triangle, inverse, OCK_SIDE_V);
    inverse->losses[OCK_SIDE_A] = triangle->loss + cblas_ddot(order, response, 1, response, 1);
    inverse->losses[OCK_SIDE_V] = triangle->loss;
    inverse->rounding =
        (ock_rounding){.origin = triangle->loss,
                       .drift = 4e-15 * (inverse->formed ? inflation : 1),
                       .noise = triangle->noise + 4e-15 * magnified * sqrt(inflation),
                       .total = inverse->losses[OCK_SIDE_A]};
}

/* The columns with a part in a dependency, from its slopes. */
static size_t count_members(const double *slopes, size_t count)
{
    const double largest = fabs(slopes[cblas_idamax((int)count, slopes, 1)]);
    size_t members = 0;
    for (size_t j = 0; j < count; j++)
        members += fabs(slopes[j]) > DEPENDENT * largest;
    return members;
}

/* Many columns stand well apart, and the first dependency has few members; `w` is W by columns. To
 * break them all takes about as long as the plain bound does on PLAIN_COLUMNS, and
 * COLUMNS_A_DEPENDENCY more for each. */
static bool has_many_small_dependencies(const ock_triangle *t, const double *w, size_t stride)
{
    double apart = 0, dependencies = 0;
    for (size_t j = 0; j < t->order; j++) {
        const double outside = fabs(t->r[j * (t->stride + 1)]);
        if (outside < DEPENDENT && dependencies == 0 &&
            count_members(w + j * stride, j + 1) > FEW_MEMBERS)
            return false;
        apart += outside > APART;
        dependencies += outside < DEPENDENT;
    }
    return apart > LEAST_APART * (double)t->order &&
           PLAIN_COLUMNS + COLUMNS_A_DEPENDENCY * dependencies > (double)t->order;
}

/* W must come from solving RW = I. The other inverse, for which WR = I to rounding, would err by
 * the square of the condition number once several columns have left. */
void ock_inverse_take_roots(ock_tree *tree, ock_node *node, const ock_triangle *t,
                            const double *squares, double least_pivot)
{
    ock_inverse *inverse = node->state;
    const size_t order = t->order, stride = inverse->frame.stride;
    double *a =
        memset(inverse->frame.matrices[OCK_SIDE_A], 0, 4 * stride * stride * sizeof(double));
    double *v = inverse->frame.matrices[OCK_SIDE_V] = a + 2 * stride * stride;
    const double *response = t->r + order * t->stride;
    for (size_t j = 0; j < order; j++) {
        cblas_daxpy((int)j + 1, sqrt(squares[j]), t->r + j * t->stride, 1, a + j, (int)stride);
        v[j * stride + j] = 1;
        a[order * stride + j] = v[order * stride + j] = response[j];
    }
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasTrans, CblasNonUnit, (int)order,
                (int)order, 1, a, (int)stride, v, (int)stride);
    for (size_t side = 0; side < OCK_SIDES; side++) {
        const double *root = inverse->frame.matrices[side];
        for (size_t j = 0; j < order; j++) {
            ock_inverse_vector(inverse, 2 * side)[j] =
                cblas_ddot((int)order, root + j, (int)stride, root + j, (int)stride);
            ock_inverse_vector(inverse, 2 * side + 1)[j] =
                cblas_ddot((int)order, root + j, (int)stride, response, 1);
        }
    }
    inverse->rooted = true;
    inverse->roots = (ock_roots){{true, true},
                                 has_many_small_dependencies(t, v, stride),
                                 least_pivot,
                                 a + (order + 1) * stride};
    tree->work += 1000 + pow((double)order, 3) / 5;
}

bool ock_inverse_is_sound(const ock_inverse *inverse)
{
    const double *a = ock_inverse_vector(inverse, OCK_A_DIAGONAL);
    const double *v = ock_inverse_vector(inverse, OCK_V_DIAGONAL);
    const double *live = ock_inverse_vector(inverse, OCK_LIVE);
    double inflation = 0;
#pragma omp simd reduction(+ : inflation)
    for (size_t slot = 0; slot < inverse->frame.order; slot++)
        inflation += a[slot] * v[slot] * live[slot];
    return inflation < 0.9 * MOST_INFLATION;
}
