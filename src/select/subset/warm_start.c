#include "select/subset/warm_start.h"

#include "base/util.h"
#include "select/subset/inverse.h"

static const size_t carried[] = {OCK_DOUBT, OCK_DUAL, OCK_TOP_MODE};

void ock_warm_start_put(const ock_tree *tree, const ock_node *node, ock_buffer *task)
{
    const ock_inverse *inverse = node->state;
    if (!inverse->formed || inverse->level == 0)
        return;
    OCK_PUT(task, inverse->level);
    for (size_t j = 0; j < tree->problem->width; j++)
        for (size_t v = 0; tree->fates[j] == OCK_FREE && v < OCK_COUNT(carried); v++) {
            const float value =
                (float)ock_inverse_vector(inverse, carried[v])[inverse->frame.slots[j]];
            OCK_PUT(task, value);
        }
}

void ock_warm_start_get(const ock_tree *tree, ock_node *node, ock_reader *task)
{
    ock_inverse *inverse = node->state;
    if (!inverse->formed ||
        task->left != sizeof inverse->level + tree->free * OCK_COUNT(carried) * sizeof(float))
        return;
    OCK_GET(task, inverse->level);
    for (size_t j = 0; j < tree->problem->width; j++)
        for (size_t v = 0; tree->fates[j] == OCK_FREE && v < OCK_COUNT(carried); v++) {
            float value = 0;
            OCK_GET(task, value);
            ock_inverse_vector(inverse, carried[v])[inverse->frame.slots[j]] = value;
        }
}
