/* The squared error from cross-products, which are used in place and scaled as they are read. */
#include <string.h>

#include "base/util.h"
#include "kernel/panel_products.h"
#include "select/lasso/active_set/smooth.h"

typedef struct {
    ock_smooth base;
    const double *cross, *response; /* the response's column of `cross` */
    size_t order;
    double *units;    /* turn a product with the residuals into a gradient */
    bool is_current;  /* the inactive columns' gradient is that of the present point */
    double *previous; /* the gradient at the last call of `foresee` */
    const double **pointers;
    size_t *listed;
    double *factors, *sums; /* OCK_BATCH rows of scratch */
} gram_smooth;

static void whole_gradient(gram_smooth *self)
{
    ock_smooth *base = &self->base;
    for (size_t i = 0; i < base->active_count; i++) {
        const size_t j = base->active[i];
        self->pointers[i] = self->cross + j * self->order;
        self->factors[i] = -base->beta[j] * base->scales[j];
    }
    memcpy(self->sums, self->response, base->width * sizeof(double));
    const ock_panel active = {self->pointers, base->active_count, 0, base->width};
    OCK_ISA_PICK(ock_panel_products)->combine(active, self->factors, 0, &self->sums, 1);
}

static void listed_gradient(gram_smooth *self, size_t count)
{
    ock_smooth *base = &self->base;
    for (size_t j = 0; j < base->width; j++)
        self->factors[j] = -base->beta[j] * base->scales[j];
    for (size_t i = 0; i < count; i++) {
        self->pointers[i] = self->cross + self->listed[i] * self->order;
        self->sums[i] = self->response[self->listed[i]];
    }
    const double *slopes = self->factors;
    const ock_panel listed = {self->pointers, count, 0, base->width};
    OCK_ISA_PICK(ock_panel_products)->dots(listed, &slopes, 1, self->sums, 0);
    for (size_t i = 0; i < count; i++)
        base->gradient[self->listed[i]] = self->sums[i] * self->units[self->listed[i]];
}

/* Reads the active columns of the matrix or the inactive ones, whichever are fewer. */
static void update_inactive(gram_smooth *self)
{
    ock_smooth *base = &self->base;
    if (self->is_current)
        return;
    self->is_current = true;
    if (2 * base->active_count < base->width) {
        whole_gradient(self);
        for (size_t j = 0; j < base->width; j++)
            if (!base->is_active[j])
                base->gradient[j] = self->sums[j] * self->units[j];
        return;
    }
    size_t count = 0;
    for (size_t j = 0; j < base->width; j++) {
        self->listed[count] = j;
        count += !base->is_active[j];
    }
    if (count > 0)
        listed_gradient(self, count);
}

static double move(ock_smooth *base, bool measure)
{
    gram_smooth *self = (gram_smooth *)base;
    self->is_current = measure;
    if (measure) {
        whole_gradient(self);
        for (size_t j = 0; j < base->width; j++)
            base->gradient[j] = self->sums[j] * self->units[j];
    }
    double explained = 0;
    for (size_t i = 0; i < base->active_count; i++) {
        const size_t j = base->active[i];
        explained += base->beta[j] * (self->response[j] * self->units[j] + base->gradient[j]);
    }
    return (base->spread * base->spread - explained) / 2;
}

static double top(ock_smooth *base)
{
    update_inactive((gram_smooth *)base);
    return ock_steepest(base);
}

static size_t foresee(ock_smooth *base, double l1, double slack, double ahead, ock_entrant *found)
{
    gram_smooth *self = (gram_smooth *)base;
    update_inactive(self);
    const size_t count = ock_list_entrants(base, self->previous, l1, slack, ahead, found);
    memcpy(self->previous, base->gradient, base->width * sizeof(double));
    return count;
}

static size_t violators(ock_smooth *base, double l1, double slack, ock_entrant *found)
{
    update_inactive((gram_smooth *)base);
    return ock_list_entrants(base, base->gradient, l1, slack, 0, found);
}

static void fix_hessian(ock_smooth *base)
{
    (void)base;
}

static void hessian(ock_smooth *base, const size_t *columns, size_t listed, size_t count,
                    double *products)
{
    const gram_smooth *self = (gram_smooth *)base;
    for (size_t c = 0; c < count; c++) {
        const size_t j = columns[listed - count + c];
        const double *cross = self->cross + j * self->order, unit = self->units[j];
        for (size_t i = 0; i < listed; i++)
            products[c * listed + i] = cross[columns[i]] * base->scales[columns[i]] * unit;
    }
}

/* Lists the columns that are active at some point, with minus each point's slopes as factors. */
static size_t gather_slopes(gram_smooth *self, const ock_point *points, size_t count)
{
    const size_t width = self->base.width;
    size_t used = 0, *index_of = self->listed;
    memset(index_of, 0, width * sizeof *index_of);
    for (size_t b = 0; b < count; b++)
        for (size_t i = 0; i < points[b].count; i++)
            index_of[points[b].columns[i]] = 1;
    for (size_t j = 0; j < width; j++)
        if (index_of[j]) {
            self->pointers[used] = self->cross + j * self->order;
            index_of[j] = used++;
        }
    memset(self->factors, 0, count * used * sizeof(double));
    for (size_t b = 0; b < count; b++)
        for (size_t i = 0; i < points[b].count; i++) {
            const size_t j = points[b].columns[i];
            self->factors[b * used + index_of[j]] = -points[b].beta[i] * self->base.scales[j];
        }
    return used;
}

static void check_points(ock_smooth *base, ock_point *points, size_t count)
{
    gram_smooth *self = (gram_smooth *)base;
    const size_t width = base->width, used = gather_slopes(self, points, count);
    double *sums[OCK_BATCH];
    for (size_t b = 0; b < count; b++)
        sums[b] = memcpy(self->sums + b * width, self->response, width * sizeof(double));
    const ock_panel active = {self->pointers, used, 0, width};
    OCK_ISA_PICK(ock_panel_products)->combine(active, self->factors, used, sums, count);
    for (size_t b = 0; b < count; b++) {
        for (size_t j = 0; j < width; j++)
            sums[b][j] *= self->units[j];
        ock_point_check(base, 0, (ock_column_list){width, NULL}, sums[b], &points[b]);
    }
}

/* The solver has seen every inactive gradient, so only rounding is in doubt. That adds up along the
 * path, and the last point shows it. */
static void verify(ock_smooth *base, ock_point *points, size_t count)
{
    ock_point *last = &points[count - 1];
    if (base->only_predicts)
        check_points(base, last, 1);
    if (!base->only_predicts || last->error > last->tolerance)
        check_points(base, points, count);
}

static const ock_smooth_ops ops = {move,        top,     foresee, violators,
                                   fix_hessian, hessian, NULL,    verify};

ock_status ock_smooth_of_gram(const ock_sample *sample, const ock_gram *gram, ock_arena *arena,
                              ock_smooth **smooth, ock_error *error)
{
    const size_t order = gram->order, width = order - 1;
    gram_smooth *self = OCK_NEW(arena, gram_smooth, 1);
    OCK_CHECK_MEMORY(arena, error);
    *self = (gram_smooth){.cross = gram->cross,
                          .response = gram->cross + width * order,
                          .order = order,
                          .units = OCK_NEW(arena, double, width),
                          .previous = OCK_NEW(arena, double, width),
                          .pointers = OCK_NEW(arena, const double *, width),
                          .listed = OCK_NEW(arena, size_t, width),
                          .factors = OCK_NEW(arena, double, OCK_BATCH *width),
                          .sums = OCK_NEW(arena, double, OCK_BATCH *width)};
    ock_smooth *base = *smooth = &self->base;
    OCK_TRY(ock_smooth_init(sample, &ops, arena, base, error));
    base->weight = gram->weight;
    *base->levels = gram->means[width];
    base->spread = sqrt(self->response[width] / gram->weight);
    base->row_cost = 1;
    for (size_t j = 0; j < width; j++) {
        const double squares = gram->cross[j * order + j];
        base->centres[j] = gram->means[j];
        base->scales[j] = squares > 0 ? sqrt(gram->weight / squares) : 0;
        self->units[j] = base->scales[j] / gram->weight;
    }
    return OCK_OK;
}
