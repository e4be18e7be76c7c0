/* Guesses which inactive columns are worth checking, in the spirit of the strong rules (Tibshirani
 * et al. 2012). A clock runs as fast as any gradient is likely to move relative to λ, and a column
 * falls due when the clock has used up the margin that it had at its last check. A wrong guess
 * costs only time, since every solution is verified on all columns. */
#ifndef OCK_SELECT_LASSO_ACTIVE_SET_STRONG_RULE_H
#define OCK_SELECT_LASSO_ACTIVE_SET_STRONG_RULE_H

#include <math.h>

#include "base/arena.h"

typedef struct {
    size_t width, length;
    const double *penalties;
    const bool *is_suspect; /* such a column is always due */
    double clock, l1;
    double *anchor; /* the residuals when the clock was last moved */
    double *due;
    size_t *near, near_count; /* all that fall due before the horizon */
    double horizon;
    double *mark;               /* the residuals at the last full look since the clock moved */
    size_t *close, close_count; /* those that were active or all but due then; or OCK_NONE */
    bool is_narrow;
} ock_strong_rule;

/* For `width` columns, and residuals of this length. */
ock_status ock_strong_rule_init(size_t width, size_t length, const double *penalties,
                                const bool *is_suspect, ock_arena *arena, ock_strong_rule *rule,
                                ock_error *error);

/* Moves the clock on to these residuals and this penalty. */
void ock_strong_rule_advance(ock_strong_rule *rule, const double *residuals, double l1);

/* Lists the inactive columns that are due at these residuals, in order. */
size_t ock_strong_rule_list(ock_strong_rule *rule, const double *residuals, const bool *is_active,
                            size_t *list);

/* After such a list, given bounds on its gradients: unless the residuals move much, the next list
 * needs only the columns that came close. */
void ock_strong_rule_narrow(ock_strong_rule *rule, const size_t *list, size_t count,
                            const double *bounds);

/* Notes the size of a column's gradient, or a bound on it, at about the clock's residuals. */
static inline void ock_strong_rule_note(ock_strong_rule *rule, size_t column, double gradient)
{
    const double penalty = rule->penalties[column];
    if (rule->is_suspect[column])
        rule->due[column] = 0;
    else if (rule->l1 > 0)
        rule->due[column] =
            rule->clock + (penalty - fabs(gradient) / rule->l1) / (penalty > 1 ? penalty : 1);
}

#endif
