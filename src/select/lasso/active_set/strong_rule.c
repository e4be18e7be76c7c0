#include "select/lasso/active_set/strong_rule.h"

#include <cblas.h>
#include <string.h>

#include "base/util.h"
#include "kernel/columns.h"

/* A standardised column that has nothing to do with a change in the residuals moves by a normal
 * multiple of the change's norm. One that is near its threshold also grows with the residuals. */
static const double deviations = 3;

/* As a share of λ. */
static const double close_margin = 0.02;

ock_status ock_strong_rule_init(size_t width, size_t length, const double *penalties,
                                const bool *is_suspect, ock_arena *arena, ock_strong_rule *rule,
                                ock_error *error)
{
    *rule = (ock_strong_rule){.width = width,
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

static double drift(const ock_strong_rule *rule, const double *from, const double *residuals,
                    double l1)
{
    const double now = 1 / l1, then = 1 / rule->l1;
    double squares = 0;
#pragma omp simd reduction(+ : squares) simdlen(8)
    for (size_t i = 0; i < rule->length; i++) {
        const double change = residuals[i] * now - from[i] * then;
        squares += change * change;
    }
    return deviations * sqrt(squares);
}

/* The relative change in the size of the residuals over λ. */
static double growth(const ock_strong_rule *rule, const double *residuals, double l1)
{
    const int length = (int)rule->length;
    const double then = cblas_ddot(length, rule->anchor, 1, rule->anchor, 1);
    return fabs(sqrt(cblas_ddot(length, residuals, 1, residuals, 1) / then) * rule->l1 / l1 - 1);
}

static void look_to(ock_strong_rule *rule, double horizon)
{
    rule->near_count =
        OCK_ISA_PICK(ock_columns)->list_up_to(rule->width, rule->due, horizon, rule->near);
    rule->horizon = horizon;
}

void ock_strong_rule_advance(ock_strong_rule *rule, const double *residuals, double l1)
{
    double step = 1;
    if (l1 > 0 && rule->l1 > 0)
        step = fmin(1, drift(rule, rule->anchor, residuals, l1) + growth(rule, residuals, l1));
    rule->clock += step;
    rule->l1 = l1;
    memcpy(rule->anchor, residuals, rule->length * sizeof(double));
    look_to(rule, rule->clock + 0.7 * step);
    rule->close_count = OCK_NONE;
}

static size_t list_close(const ock_strong_rule *rule, const bool *is_active, size_t *list)
{
    size_t count = 0;
    for (size_t i = 0; i < rule->close_count; i++) {
        list[count] = rule->close[i];
        count += !is_active[rule->close[i]];
    }
    return count;
}

size_t ock_strong_rule_list(ock_strong_rule *rule, const double *residuals, const bool *is_active,
                            size_t *list)
{
    if (rule->close_count != OCK_NONE &&
        drift(rule, rule->mark, residuals, rule->l1) < close_margin / 2)
        return list_close(rule, is_active, list);
    const double ahead = rule->l1 > 0 ? drift(rule, rule->anchor, residuals, rule->l1) : 1;
    const double now = rule->clock + ahead + (ahead > 0 ? close_margin / 4 : 0);
    if (now > rule->horizon)
        look_to(rule, now + ahead / 2);
    size_t due = 0;
    for (size_t i = 0; i < rule->near_count; i++) {
        rule->close[due] = rule->near[i];
        due += rule->due[rule->near[i]] <= now;
    }
    rule->close_count = due;
    const size_t count = list_close(rule, is_active, list);
    memcpy(rule->mark, residuals, rule->length * sizeof(double));
    rule->is_narrow = false;
    if (ahead == 0 || rule->l1 == 0)
        rule->close_count = OCK_NONE;
    return count;
}

void ock_strong_rule_narrow(ock_strong_rule *rule, const size_t *list, size_t count,
                            const double *bounds)
{
    if (rule->close_count == OCK_NONE || rule->is_narrow)
        return;
    size_t kept = 0;
    for (size_t i = 0, next = 0; i < rule->close_count; i++) {
        const size_t j = rule->close[kept] = rule->close[i];
        const bool listed = next < count && list[next] == j;
        kept += !listed || bounds[next] > rule->l1 * (rule->penalties[j] - close_margin);
        next += listed;
    }
    rule->close_count = kept;
    rule->is_narrow = true;
}
