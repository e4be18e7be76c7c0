/* Guesses the size of a plain search from two paths down its tree. */
#include "select/subset/plain/node.h"

/* Drops the costliest slots until every size is closed, and takes them from the node's free ones.
 * If t must go, and s columns are to be taken, a size's tree has about C(s - 2 + t, t) nodes. */
static double chain_work(const ock_plain_task *task, node *from, double most_work)
{
    dropping out;
    node at = *from;
    double counts[OCK_MOST_PLAIN], work = 0;
    const double each = node_work(count_of(at.free));
    for (size_t size = at.low; size <= at.high; size++)
        counts[size] = 1;
    for (size_t t = 1; work < most_work && at.free; t++) {
        const double cost = highest_cost(&at);
        bool open = false;
        work = 0;
        for (size_t size = at.low; size <= at.high; size++) {
            const double left = task->gaps[size] - at.out->v.change;
            if (left > 0)
                counts[size] *= 1 + (double)(size - 2) / (double)t * fmin(1, left / cost);
            open |= left > cost;
            work += counts[size] * each;
        }
        from->free = at.free &= ~((uint64_t)1 << slot_of(cost));
        task->tree->work += 50;
        if (!open)
            break;
        leave_out(&at, slot_of(cost), &out);
    }
    return work;
}

/* Chains grow longer as the costliest columns are taken in, so a second one goes without them. */
double OCK_ISA_NAME(ock_plain_predict)(const ock_plain_task *task, double most_work)
{
    gathering root;
    node at = start(task, &root);
    const size_t count = count_of(at.free);
    const double first = chain_work(task, &at, most_work);
    if (first >= most_work)
        return first;
    while (2 * (count - count_of(at.free)) + 2 < at.high)
        at.free &= ~((uint64_t)1 << slot_of(highest_cost(&at)));
    return sqrt(first * fmax(first, chain_work(task, &at, most_work * most_work / first)));
}
