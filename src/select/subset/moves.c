/* With M the model, A the other columns' products after M is projected out and a their products
 * with the residual, adding term t lowers the loss by a_t' A_tt⁻¹ a_t. With B the slopes of every
 * column on M and V the inverse of M's products, dropping term g adds E'E to all those products,
 * where E = V_gg^-½ B_g (Goodnight 1979). */
#include "select/subset/moves.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "kernel/dot.h"

/* A column with a smaller share of its square outside the others is taken to be aliased. */
static const double LEAST_PIVOT = 1e-10;

/* A term that may be added. */
typedef struct {
    size_t term, width;
    size_t *columns;   /* those that are not out */
    double *residuals; /* A_tt's lower triangle by rows, and then a_t as one more row */
} entrant;

typedef struct {
    ock_quadratic *quadratic;
    const ock_subset_problem *problem;
    ock_term_move (*best)[OCK_MOVE_KINDS];
    bool *held, *needed; /* by term: it is in the model, and is a parent of one that is */
    entrant *entrants;
    size_t entrant_count;
    double *inverse;  /* V, in the upper triangle */
    double *released; /* E */
    double *scratch;
} move_finder;

static size_t triangle(size_t order)
{
    return order * (order + 1) / 2;
}

/* Sets `to` to `from` plus `sign` times the products of the entrant's columns of `matrix`, which
 * has `height` rows and the response last. */
static void add_products(const move_finder *self, const entrant *term, const double *from,
                         double sign, const double *matrix, size_t height, double *to)
{
    for (size_t i = 0; i <= term->width; i++) {
        const size_t column = i < term->width ? term->columns[i] : self->problem->width;
        for (size_t j = 0; j < ock_min(i + 1, term->width); j++)
            *to++ = *from++ + sign * ock_dot(height, matrix + column * height,
                                             matrix + term->columns[j] * height);
    }
    self->quadratic->work += (double)(triangle(term->width + 1) * (16 + height)) / 3;
}

static double whole_product(const move_finder *self, size_t term, size_t earlier, size_t later)
{
    const ock_term *whole = &self->problem->sample->data->terms[term];
    return self->quadratic
        ->blocks[term][(later - whole->first) * whole->width + earlier - whole->first];
}

/* The fall in loss from adding the term, by a Cholesky factorisation of `rows` in place. Minus
 * infinity if it is aliased. */
static double gain_of(const move_finder *self, const entrant *term, double *rows)
{
    const size_t width = term->width;
    for (size_t i = 0; i <= width; i++) {
        double *row = rows + triangle(i);
        for (size_t j = 0; j < i; j++)
            row[j] = (row[j] - ock_dot(j, row, rows + triangle(j))) * rows[triangle(j) + j];
        if (i == width)
            break;
        const double pivot = row[i] - ock_dot(i, row, row);
        const size_t column = term->columns[i];
        if (!(pivot > LEAST_PIVOT * whole_product(self, term->term, column, column)))
            return -INFINITY;
        row[i] = 1 / sqrt(pivot);
    }
    self->quadratic->work += 15 + (double)(triangle(width) * (60 + width)) / 8;
    return ock_dot(width, rows + triangle(width), rows + triangle(width));
}

static void consider(const move_finder *self, size_t size, ock_term_move move)
{
    ock_term_move *best =
        &self->best[size][move.dropped == OCK_NONE ? OCK_ADDITION : OCK_OTHER_MOVE];
    if (move.rise < best->rise)
        *best = move;
}

/* Whether the term's parents are in the model, once `dropped` has left it. */
static bool has_parents(const move_finder *self, size_t index, size_t dropped)
{
    const ock_term *term = &self->problem->sample->data->terms[index];
    for (size_t p = 0; p < ock_subset_parents(self->problem, term); p++)
        if (self->problem->term_widths[term->parents[p]] > 0 &&
            (!self->held[term->parents[p]] || term->parents[p] == dropped))
            return false;
    return true;
}

/* Considers each addition after a drop of `width` columns, whose E is in self->released. */
static void consider_additions(const move_finder *self, ock_term_move drop, size_t width)
{
    for (const entrant *term = self->entrants; term < self->entrants + self->entrant_count;
         term++) {
        const size_t size = self->quadratic->size - width + term->width;
        if (size > self->problem->largest || !has_parents(self, term->term, drop.dropped))
            continue;
        add_products(self, term, term->residuals, 1, self->released, width, self->scratch);
        const double rise = drop.rise - gain_of(self, term, self->scratch);
        consider(self, size, (ock_term_move){drop.dropped, term->term, rise});
    }
}

/* Of the term whose columns start at place `first` in the model. The products hold B. */
static void consider_drop(const move_finder *self, size_t term, size_t first)
{
    ock_quadratic *quadratic = self->quadratic;
    const size_t size = quadratic->size, order = self->problem->width + 1;
    const int width = (int)self->problem->term_widths[term];
    double *block = self->inverse + first * (size + 1);
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', width, block, (int)size) != 0)
        return;
    LAPACKE_dlacpy_work(LAPACK_COL_MAJOR, 'A', width, (int)order, quadratic->products + first,
                        (int)size, self->released, width);
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasTrans, CblasNonUnit, width, (int)order,
                1, block, (int)size, self->released, width);
    quadratic->work += (double)order * (10 + width * width / 8.0);
    const double *response = self->released + (order - 1) * (size_t)width;
    const ock_term_move drop = {term, OCK_NONE, ock_dot((size_t)width, response, response)};
    consider(self, size - (size_t)width, drop);
    consider_additions(self, drop, (size_t)width);
}

/* The products hold the columns' coordinates in an orthonormal basis of the model. */
static void enrol(move_finder *self, size_t index, ock_arena *arena)
{
    const ock_subset_problem *problem = self->problem;
    const ock_term *whole = &problem->sample->data->terms[index];
    const size_t width = problem->term_widths[index];
    entrant term = {index, 0, OCK_NEW(arena, size_t, width),
                    OCK_NEW(arena, double, triangle(width + 1))};
    if (arena->failed)
        return;
    for (size_t j = whole->first; j < whole->first + whole->width; j++)
        if (problem->fates[j] == OCK_FREE)
            term.columns[term.width++] = j;
    for (size_t i = 0; i < width; i++) {
        for (size_t j = 0; j <= i; j++)
            term.residuals[triangle(i) + j] =
                whole_product(self, index, term.columns[j], term.columns[i]);
        term.residuals[triangle(width) + i] = self->quadratic->responses[term.columns[i]];
    }
    add_products(self, &term, term.residuals, -1, self->quadratic->products, self->quadratic->size,
                 term.residuals);
    self->entrants[self->entrant_count++] = term;
}

/* Puts the Cholesky factor of the model's products in self->inverse. They are raised a little,
 * since separation leaves them singular. */
static bool factor_model(const move_finder *self)
{
    const ock_quadratic *quadratic = self->quadratic;
    const size_t size = quadratic->size;
    for (size_t j = 0; j < size; j++) {
        memcpy(self->inverse + j * size, quadratic->products + quadratic->columns[j] * size,
               size * sizeof(double));
        self->inverse[j * (size + 1)] *= 1 + LEAST_PIVOT / 100;
    }
    return size == 0 ||
           LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)size, self->inverse, (int)size) == 0;
}

static void solve_products(const move_finder *self, CBLAS_TRANSPOSE transpose)
{
    ock_quadratic *quadratic = self->quadratic;
    const int size = (int)quadratic->size, order = (int)self->problem->width + 1;
    if (size > 0)
        cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, transpose, CblasNonUnit, size, order, 1,
                    self->inverse, size, quadratic->products, size);
    quadratic->work += (double)size * size * (order + size) / 12;
}

static void mark_terms(const move_finder *self)
{
    const ock_dataset *data = self->problem->sample->data;
    for (size_t i = 0; i < self->quadratic->size; i++) {
        const ock_term *term = ock_subset_term(self->problem, self->quadratic->columns[i]);
        self->held[term - data->terms] = true;
        for (size_t p = 0; p < ock_subset_parents(self->problem, term); p++)
            self->needed[term->parents[p]] = true;
    }
}

static void consider_drops(const move_finder *self)
{
    const ock_quadratic *quadratic = self->quadratic;
    const int size = (int)quadratic->size;
    solve_products(self, CblasNoTrans);
    if (size == 0 || LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', size, self->inverse, size) != 0)
        return;
    for (size_t i = 0; i < quadratic->size;) {
        const size_t term = self->problem->sample->data->columns[quadratic->columns[i]].term;
        if (self->problem->fates[quadratic->columns[i]] == OCK_FREE && !self->needed[term])
            consider_drop(self, term, i);
        i += self->problem->term_widths[term];
    }
}

ock_status ock_find_moves(ock_quadratic *quadratic, bool may_drop,
                          ock_term_move (*best)[OCK_MOVE_KINDS], ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_subset_problem *problem = quadratic->problem;
    const size_t terms = problem->sample->data->term_count, size = quadratic->size;
    size_t widest = 0;
    for (size_t t = 0; t < terms; t++)
        if (problem->term_widths[t] <= problem->largest)
            widest = ock_max(widest, problem->term_widths[t]);
    move_finder self = {.quadratic = quadratic,
                        .problem = problem,
                        .best = best,
                        .held = OCK_NEW(&arena, bool, terms),
                        .needed = OCK_NEW(&arena, bool, terms),
                        .entrants = OCK_NEW(&arena, entrant, terms),
                        .inverse = OCK_NEW(&arena, double, size *size),
                        .released = OCK_NEW(&arena, double, widest *(problem->width + 1)),
                        .scratch = OCK_NEW(&arena, double, triangle(widest + 1))};
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t s = 0; s <= problem->largest; s++)
        best[s][OCK_ADDITION].rise = best[s][OCK_OTHER_MOVE].rise = INFINITY;
    if (!factor_model(&self))
        return OCK_OK;
    mark_terms(&self);
    solve_products(&self, CblasTrans);
    for (size_t t = 0; t < terms; t++)
        if (!self.held[t] && problem->term_widths[t] > 0 && problem->term_widths[t] <= widest &&
            has_parents(&self, t, OCK_NONE))
            enrol(&self, t, &arena);
    OCK_CHECK_MEMORY(&arena, error);
    consider_additions(&self, (ock_term_move){OCK_NONE, OCK_NONE, 0}, 0);
    if (may_drop)
        consider_drops(&self);
    return OCK_OK;
}

void ock_apply_move(const ock_subset_problem *problem, const size_t *columns, size_t size,
                    ock_term_move move, size_t *moved)
{
    const ock_dataset *data = problem->sample->data;
    const ock_term none = {0}, *added = move.added == OCK_NONE ? &none : &data->terms[move.added];
    size_t next = added->first;
    for (size_t i = 0; i <= size; i++) {
        for (; next < added->first + added->width && (i == size || next < columns[i]); next++)
            if (problem->fates[next] == OCK_FREE)
                *moved++ = next;
        if (i < size && data->columns[columns[i]].term != move.dropped)
            *moved++ = columns[i];
    }
}
