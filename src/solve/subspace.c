#include "solve/subspace.h"

#include <cblas.h>

const double *ock_subspace_lift(const ock_subspace *subspace, const double *coefficients)
{
    const int whole = (int)subspace->whole->order;
    cblas_dgemv(CblasColMajor, CblasNoTrans, whole, (int)subspace->base.order, 1, subspace->basis,
                whole, coefficients, 1, 0, subspace->point, 1);
    return subspace->point;
}

static void evaluate(ock_objective *objective, const double *coefficients, ock_derivatives *at)
{
    ock_subspace *self = (ock_subspace *)objective;
    const int whole = (int)self->whole->order, order = (int)objective->order;
    self->whole->ops->evaluate(self->whole, ock_subspace_lift(self, coefficients), &self->at);
    at->value = self->at.value;
    at->moved = self->at.moved;
    at->overshoot = self->at.overshoot;
    cblas_dgemv(CblasColMajor, CblasTrans, whole, order, 1, self->basis, whole, self->at.score, 1,
                0, at->score, 1);
    cblas_dsymm(CblasColMajor, CblasLeft, CblasUpper, whole, order, 1, self->at.information, whole,
                self->basis, whole, 0, self->product, whole);
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, order, order, whole, 1, self->basis, whole,
                self->product, whole, 0, at->information, order);
}

static void accept(ock_objective *objective)
{
    ock_objective *whole = ((ock_subspace *)objective)->whole;
    whole->ops->accept(whole);
}

ock_subspace ock_subspace_make(ock_objective *whole, size_t order, const double *basis,
                               ock_arena *arena)
{
    static const ock_objective_ops ops = {.evaluate = evaluate, .accept = accept};
    const size_t length = whole->order;
    return (ock_subspace){.base = {&ops, order, whole->weight, whole->mean_weight},
                          .whole = whole,
                          .basis = basis,
                          .point = OCK_NEW(arena, double, length),
                          .product = OCK_NEW(arena, double, length *order),
                          .at.score = OCK_NEW(arena, double, length),
                          .at.information = OCK_NEW(arena, double, length *length)};
}
