#include "select/lasso/active_set/watch.h"

#include <cblas.h>
#include <string.h>

#include "base/util.h"
#include "kernel/columns.h"

/* A standardised column that has nothing to do with a change in the residuals moves by a normal
 * multiple of the change's norm. One that is near its threshold also grows with the residuals. */
static const double deviations = 3;

/* As a share of λ. */
static const double close_margin = 0.02;

ock_status ock_watch_init(size_t width, size_t length, const double *penalties,
                          const bool *is_suspect, ock_arena *arena, ock_watch *watch,
                          ock_error *error)
{
    *watch = (ock_watch){.width = width,
                         .length = length,
                         .penalties = penalties,
                         .is_suspect = is_suspect,
                         .anchor = OCK_NEW(arena, double, length),
                         .mark = OCK_NEW(arena, double, length),
                         .close = OCK_NEW(arena, size_t, width + 1),
                         .due = OCK_NEW(arena, double, width),
                         .near = OCK_NEW(arena, size_t, width + 1)};
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

static double drift(const ock_watch *watch, const double *from, const double *residuals, double l1)
{
    const double now = 1 / l1, then = 1 / watch->l1;
    double squares = 0;
#pragma omp simd reduction(+ : squares) simdlen(8)
    for (size_t i = 0; i < watch->length; i++) {
        const double change = residuals[i] * now - from[i] * then;
        squares += change * change;
    }
    return deviations * sqrt(squares);
}

/* The relative change in the size of the residuals over λ. */
static double growth(const ock_watch *watch, const double *residuals, double l1)
{
    const int length = (int)watch->length;
    const double then = cblas_ddot(length, watch->anchor, 1, watch->anchor, 1);
    return fabs(sqrt(cblas_ddot(length, residuals, 1, residuals, 1) / then) * watch->l1 / l1 - 1);
}

static void look_to(ock_watch *watch, double horizon)
{
    watch->near_count =
        OCK_ISA_PICK(ock_columns)->list_up_to(watch->width, watch->due, horizon, watch->near);
    watch->horizon = horizon;
}

void ock_watch_advance(ock_watch *watch, const double *residuals, double l1)
{
    double step = 1;
    if (l1 > 0 && watch->l1 > 0)
        step = fmin(1, drift(watch, watch->anchor, residuals, l1) + growth(watch, residuals, l1));
    watch->clock += step;
    watch->l1 = l1;
    memcpy(watch->anchor, residuals, watch->length * sizeof(double));
    look_to(watch, watch->clock + 0.7 * step);
    watch->close_count = OCK_NONE;
}

static size_t list_close(const ock_watch *watch, const bool *is_active, size_t *list)
{
    size_t count = 0;
    for (size_t i = 0; i < watch->close_count; i++) {
        list[count] = watch->close[i];
        count += !is_active[watch->close[i]];
    }
    return count;
}

size_t ock_watch_list(ock_watch *watch, const double *residuals, const bool *is_active,
                      size_t *list)
{
    if (watch->close_count != OCK_NONE &&
        drift(watch, watch->mark, residuals, watch->l1) < close_margin / 2)
        return list_close(watch, is_active, list);
    const double ahead = watch->l1 > 0 ? drift(watch, watch->anchor, residuals, watch->l1) : 1;
    const double now = watch->clock + ahead + (ahead > 0 ? close_margin / 4 : 0);
    if (now > watch->horizon)
        look_to(watch, now + ahead / 2);
    size_t due = 0;
    for (size_t i = 0; i < watch->near_count; i++) {
        watch->close[due] = watch->near[i];
        due += watch->due[watch->near[i]] <= now;
    }
    watch->close_count = due;
    const size_t count = list_close(watch, is_active, list);
    memcpy(watch->mark, residuals, watch->length * sizeof(double));
    watch->is_narrow = false;
    if (ahead == 0 || watch->l1 == 0)
        watch->close_count = OCK_NONE;
    return count;
}

void ock_watch_narrow(ock_watch *watch, const size_t *list, size_t count, const double *bounds)
{
    if (watch->close_count == OCK_NONE || watch->is_narrow)
        return;
    size_t kept = 0;
    for (size_t i = 0, next = 0; i < watch->close_count; i++) {
        const size_t j = watch->close[kept] = watch->close[i];
        const bool listed = next < count && list[next] == j;
        kept += !listed || bounds[next] > watch->l1 * (watch->penalties[j] - close_margin);
        next += listed;
    }
    watch->close_count = kept;
    watch->is_narrow = true;
}
