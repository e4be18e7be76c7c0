#include "select/subset/subtrees.h"

#include <string.h>

#include "base/util.h"
#include "select/subset/warm_start.h"

ock_scope ock_tree_whole(const ock_subset_problem *problem)
{
    return (ock_scope){.low = problem->kept, .high = problem->largest};
}

ock_scope ock_tree_scope(const ock_subset_problem *problem, ock_reader *input)
{
    ock_scope scope = ock_tree_whole(problem);
    if (input->left > 0)
        OCK_GET(input, scope);
    return scope;
}

typedef struct {
    double share;
    size_t bytes;
} subtree_end;

/* An entry ends with its share and size, as they are read backwards. */
uint8_t *ock_tree_set_aside(ock_tree *tree, ock_scope scope, double share, const ock_node *warm)
{
    const size_t start = tree->left.size;
    OCK_PUT(&tree->left, scope);
    ock_buffer_put(&tree->left, tree->fates, tree->problem->width);
    if (warm && tree->has_trunk && warm->applied != OCK_NONE)
        ock_warm_start_put(tree, warm, &tree->left);
    const subtree_end end = {share, tree->left.size - start};
    OCK_PUT(&tree->left, end);
    if (tree->left.failed)
        return NULL;
    uint8_t *fates = (uint8_t *)tree->left.data + start + sizeof scope;
    for (size_t j = 0; tree->set_count > 0 && j < tree->problem->width; j++)
        fates[j] |= (uint8_t)(tree->sets[j] << OCK_FATE_BITS);
    return fates;
}

void ock_tree_deal(ock_tree *tree, const ock_node *node, size_t first, size_t end, double share)
{
    ock_scope scope = node->scope;
    scope.dealt = true;
    scope.reach = first;
    uint8_t *fates = ock_tree_set_aside(tree, scope, node->share * share, NULL);
    for (size_t j = end; fates && j < tree->problem->width; j++)
        if (tree->fates[j] == OCK_FREE)
            fates[j] |= OCK_OUT;
}

/* The subtrees are started from the deepest, as if the search had not been cut. Better models are
 * then found as early as on one thread; from the shallowest, a search does a third more work. */
void ock_tree_hand_back(ock_tree *tree)
{
    for (size_t at = tree->left.size; at > 0;) {
        subtree_end end;
        memcpy(&end, tree->left.data + at - sizeof end, sizeof end);
        at -= sizeof end + end.bytes;
        ock_task_hand_back(tree->task, tree->left.data + at, end.bytes, end.share);
    }
}
